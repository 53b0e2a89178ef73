#include "gen/bolt/graphs.h"

#include <inttypes.h>

#include "code/cfg/cfg.h"
#include "profile/filter.h"

struct graph_printer {
    struct pk_writer *out;
    const struct pk_image *image;
    const struct pk_probes *probes;
    const struct pk_cfg *graph;
    uint32_t fragment; /* The one being printed. Places in it are given without its name. */
};

static void print_place(const struct graph_printer *printer, uint64_t address) {
    const uint32_t number = pk_image_fragment_at(printer->image, address);
    if (number == PK_NONE) {
        pk_write_text(printer->out, "[unknown]");
        return;
    }
    const struct pk_fragment *const fragment = &printer->image->fragments.items[number];
    if (number != printer->fragment)
        pk_write_str(printer->out, fragment->name);
    if (number == printer->fragment || address != fragment->address)
        pk_write_format(printer->out, "+0x%" PRIx64, address - fragment->address);
}

static void print_if(const struct graph_printer *printer, bool condition, const char *word) {
    if (condition)
        pk_write_format(printer->out, " %s", word);
}

static void print_call(const struct graph_printer *printer, const struct pk_cfg_call *call) {
    pk_write_text(printer->out, call->is_tail ? "    tail-call " : "    call ");
    print_place(printer, call->address);
    pk_write_text(printer->out, " -> ");
    print_place(printer, call->target);
    if (call->landing_pad != PK_NONE) {
        pk_write_text(printer->out, " unwinds-to ");
        print_place(printer, printer->graph->blocks.items[call->landing_pad].address);
    }
    if (call->probe < printer->probes->probes.count)
        pk_write_format(printer->out, " probe %" PRIu32,
                        printer->probes->probes.items[call->probe].id);
    pk_write_char(printer->out, '\n');
}

static void print_edge(const struct graph_printer *printer, const struct pk_cfg_edge *edge) {
    static const char *const kinds[] = {
        [PK_EDGE_FALL_THROUGH] = "next", [PK_EDGE_TAKEN] = "jump", [PK_EDGE_TABLE] = "case"};
    pk_write_format(printer->out, "    %s ", kinds[edge->kind]);
    print_place(printer, edge->source);
    pk_write_text(printer->out, " -> ");
    print_place(printer, printer->graph->blocks.items[edge->to].address);
    print_if(printer, edge->is_dead, "dead");
    print_if(printer, edge->is_hidden, "hidden");
    pk_write_char(printer->out, '\n');
}

static void print_probes(const struct graph_printer *printer, const struct pk_cfg_block *block) {
    const struct pk_probes *const probes = printer->probes;
    pk_write_text(printer->out, "    probes");
    for (uint32_t i = 0; i < block->probe_count; i++) {
        const struct pk_probe *const probe =
            &probes->probes.items[probes->by_address.items[block->first_probe + i].value];
        const struct pk_probe_node *const node = &probes->nodes.items[probe->node];
        pk_write_char(printer->out, ' ');
        if (node->parent != PK_NONE && node->descriptor != PK_NONE) {
            pk_write_str(printer->out, probes->descriptors.items[node->descriptor].name);
            pk_write_char(printer->out, ':');
        }
        pk_write_decimal(printer->out, probe->id);
    }
    pk_write_char(printer->out, '\n');
}

static void print_block(const struct graph_printer *printer, const struct pk_cfg_block *block) {
    pk_write_text(printer->out, "  block ");
    print_place(printer, block->address);
    print_if(printer, block->is_entry, "entry");
    print_if(printer, block->is_landing_pad, "landing-pad");
    print_if(printer, block->is_address_taken, "address-taken");
    print_if(printer, block->is_padding, "padding");
    print_if(printer, block->returns, "returns");
    pk_write_char(printer->out, '\n');
    if (block->probe_count && printer->probes->probes.count)
        print_probes(printer, block);
    for (uint32_t i = 0; i < block->call_count; i++)
        print_call(printer, &printer->graph->calls.items[block->first_call + i]);
    for (uint32_t i = 0; i < block->edge_count; i++)
        print_edge(printer, &printer->graph->edges.items[block->first_edge + i]);
}

static struct pk_error *print_function(struct graph_printer printer, uint32_t function) {
    PK_CLEANUP(pk_cfg_deinit) struct pk_cfg graph = {0};
    PK_TRY(pk_cfg_init(&graph, printer.image, function));
    pk_cfg_attach_probes(&graph, printer.probes);
    printer.graph = &graph;
    printer.fragment = PK_NONE;
    for (size_t i = 0; i < graph.blocks.count; i++) {
        const struct pk_cfg_block *const block = &graph.blocks.items[i];
        if (block->fragment != printer.fragment) {
            printer.fragment = block->fragment;
            const struct pk_fragment *const fragment =
                &printer.image->fragments.items[block->fragment];
            pk_write_text(printer.out, block->fragment == function ? "function " : "fragment ");
            pk_write_str(printer.out, fragment->name);
            pk_write_format(printer.out, " at 0x%" PRIx64, fragment->address);
            print_if(&printer, graph.has_invalid_code, "with invalid code");
            pk_write_char(printer.out, '\n');
        }
        print_block(&printer, block);
    }
    return NULL;
}

struct pk_error *pk_print_graphs(const struct pk_image *image, const char *pattern,
                                 struct pk_writer *out) {
    PK_CLEANUP(pk_filter_deinit) struct pk_filter filter = {0};
    PK_TRY(pk_filter_init(&filter, pattern, NULL));
    PK_CLEANUP(pk_probes_deinit) struct pk_probes probes = {0};
    if (pk_has_probes(image->object))
        PK_TRY(pk_probes_read(&probes, image->object, &image->symbols, NULL));
    for (uint32_t i = 0; i < image->fragments.count; i++)
        if (pk_image_is_function(image, i) &&
            pk_filter_keeps(&filter, image->fragments.items[i].name))
            PK_TRY(print_function((struct graph_printer){out, image, &probes}, i));
    return pk_writer_flush(out);
}
