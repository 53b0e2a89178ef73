/* Recovers every graph of an ELF file, and counts a run of code through each function. */
#include "code/cfg/cfg.h"
#include "fuzz.h"
#include "gen/bolt/convert.h"
#include "memory_file.h"

static void check_graph(const struct pk_cfg *graph) {
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        const struct pk_cfg_edge *const edge = &graph->edges.items[i];
        if (pk_cfg_edge_between(graph, edge->from, edge->to) != i ||
            pk_cfg_block_at(graph, edge->source) != edge->from)
            abort();
    }
}

static struct pk_error *recover(const char *path) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open(&object, path));
    PK_CLEANUP(pk_image_deinit) struct pk_image image = {0};
    PK_TRY(pk_image_init(&image, &object));
    PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
    for (uint32_t i = 0; i < image.fragments.count; i++) {
        if (!pk_image_is_function(&image, i))
            continue;
        PK_CLEANUP(pk_cfg_deinit) struct pk_cfg graph = {0};
        PK_TRY(pk_cfg_init(&graph, &image, i));
        check_graph(&graph);
        const uint64_t start = image.fragments.items[i].address;
        PK_TRY(pk_vector_push(&counts.traces,
                              (struct pk_branch_trace){start, start + 8, start + 24, 1}));
    }
    PK_CLEANUP(pk_fdata_deinit) struct pk_fdata profile = {0};
    struct pk_bolt_tally tally = {0};
    pk_bolt_impute_ends(&image, &counts);
    return pk_bolt_from_traces(&image, &counts, 1, &profile, &tally);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PK_CLEANUP(memory_file_close)
    struct memory_file file = memory_file_of((struct pk_bytes){data, size});
    pk_error_free(recover(file.path));
    return 0;
}
