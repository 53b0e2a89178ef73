#include "report/subject.h"

#include "instr/kind.h"
#include "report/allocations.h"
#include "sample/kind.h"
#include "sample/measure.h"
#include "sample/merge/merge.h"

uint64_t pk_subject_entries(const struct pk_subject *subject, uint32_t node) {
    const uint64_t head = subject->counts.nodes.items[node].head;
    return head || subject->kind != &pk_sample_kind ? head
                                                    : pk_sample_entry_count(&subject->counts, node);
}

/* A nested profile may also hold an instance's counts under its own function. Only its call stays.
 */
static struct pk_error *drop_duplicates(struct pk_subject *subject) {
    struct pk_sample *const counts = &subject->counts;
    struct pk_sample_node *const nodes = counts->nodes.items;
    for (uint32_t i = 0; i < counts->nodes.count; i++) {
        if (!nodes[i].is_inlined)
            continue;
        const struct pk_sample_node *const parent = &nodes[nodes[i].parent];
        const bool is_duplicate = nodes[i].attributes & PK_SAMPLE_DUPLICATED_INTO_BASE;
        if (is_duplicate && parent->has_profile)
            PK_TRY(pk_vector_push(&subject->other_calls,
                                  (struct pk_subject_call){parent->name, nodes[i].name,
                                                           pk_subject_entries(subject, i), true}));
        if (is_duplicate || !parent->has_profile)
            nodes[i].has_profile = false;
    }
    for (size_t kind = 0; kind < PK_SAMPLE_TABLES; kind++) {
        struct pk_sample_table *const table = &counts->tables[kind];
        for (size_t i = 0; i < table->rows.count; i++)
            if (!nodes[table->rows.items[i].node].has_profile)
                table->rows.items[i].node = PK_NONE;
    }
    return NULL;
}

struct filling {
    struct pk_subject *subject;
    struct pk_sample *counts;
    PK_VECTOR(uint32_t) nodes; /* By the number of the function. */
};

static void filling_deinit(struct filling *filling) { pk_vector_deinit(&filling->nodes); }

/* The trie allows no null byte in a name, so the name ends there. */
static struct pk_error *add_name(struct pk_sample *counts, struct pk_str text, uint32_t *name) {
    struct pk_str rest;
    pk_str_split(text, '\0', &text, &rest);
    return pk_sample_name(counts, text, name);
}

static struct pk_error *add_function(void *context, const struct pk_function_view *function) {
    struct filling *const filling = context;
    uint32_t name, node = PK_NONE;
    if (!function->is_repeat) {
        PK_TRY(add_name(filling->counts, function->name, &name));
        PK_TRY(pk_sample_root(filling->counts, name, &node));
        pk_sample_add_totals(filling->counts, node, 0, function->entries);
    }
    return pk_vector_push(&filling->nodes, node);
}

static struct pk_error *add_line(void *context, size_t function, uint64_t site, uint64_t count) {
    const struct filling *const filling = context;
    return pk_sample_add_line(filling->counts, filling->nodes.items[function], site, count);
}

/* Unlike pk_sample_add_call(), it makes no line. */
static struct pk_error *add_target(void *context, size_t function, uint64_t site,
                                   struct pk_str name, uint64_t count) {
    const struct filling *const filling = context;
    if (function == PK_UNKNOWN_CALLER) {
        struct pk_subject_call call = {.count = count};
        PK_TRY(add_name(filling->counts, pk_str_of("[unknown]"), &call.caller));
        PK_TRY(add_name(filling->counts, name, &call.callee));
        return pk_vector_push(&filling->subject->other_calls, call);
    }
    struct pk_sample_row row = {site, count, filling->nodes.items[function]};
    PK_TRY(add_name(filling->counts, name, &row.name));
    return pk_sample_add_row(filling->counts, PK_SAMPLE_CALLS, row);
}

static struct pk_error *fill(struct pk_subject *subject, const void *model) {
    subject->legend = subject->kind->legend(model);
    PK_CLEANUP(filling_deinit) struct filling filling = {subject, &subject->counts};
    return subject->kind->visit(
        model, &(const struct pk_visitor){add_function, add_line, add_target, &filling});
}

/* A file may hold counters, a heap profile or both. */
static struct pk_error *read_instrumented(struct pk_subject *subject, struct pk_bytes bytes,
                                          const struct pk_instr_source *source) {
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {.file.bytes = bytes};
    PK_TRY(pk_instr_parse(source, &profile));
    subject->heap = profile.heap;
    profile.heap = (struct pk_memprof){0};
    if (!subject->heap.is_present)
        return fill(subject, &profile);
    if (!subject->heap.raw.version)
        PK_TRY(pk_symbolizer_add_names(source->binaries.symbolizer, &subject->heap));
    for (size_t i = 0; i < profile.records.count; i++)
        PK_TRY(pk_memprof_add_name(&subject->heap, profile.records.items[i].md5,
                                   profile.records.items[i].name));
    subject->is_of_heap = !profile.records.count;
    return subject->is_of_heap
               ? pk_count_allocations(&subject->heap, &subject->counts, &subject->legend)
               : fill(subject, &profile);
}

static struct pk_error *read_other(struct pk_subject *subject, struct pk_bytes bytes,
                                   const struct pk_reporter *reporter) {
    PK_CLEANUP(pk_any_profile_deinit) struct pk_any_profile profile = {0};
    PK_TRY(pk_any_profile_init(&profile, subject->kind));
    PK_TRY(profile.kind->read(&(const struct pk_input){subject->path, 1, bytes}, reporter,
                              profile.model));
    if (profile.kind != &pk_sample_kind)
        return fill(subject, profile.model);
    subject->legend = profile.kind->legend(profile.model);
    pk_sample_move(&subject->counts, profile.model);
    return drop_duplicates(subject);
}

struct pk_error *pk_subject_read(struct pk_subject *subject, const struct pk_input *input,
                                 struct pk_symbolizer *symbolizer,
                                 const struct pk_reporter *reporter) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    *subject = (struct pk_subject){input->path, pk_detect_format(file.bytes)->kind};
    if (!subject->kind)
        return pk_error_wrong_format(input->path, file.bytes, NULL);
    const struct pk_instr_source source = {input->path, {.symbolizer = symbolizer}, reporter};
    PK_TRY(subject->kind == &pk_instr_kind ? read_instrumented(subject, file.bytes, &source)
                                           : read_other(subject, file.bytes, reporter));
    return pk_sample_freeze(&subject->counts);
}

/* Spelling names out numbers them anew, so the other calls are carried over by their hashes. */
static struct pk_error *spell_out(struct pk_subject *subject, const struct pk_sample *names,
                                  const struct pk_reporter *reporter) {
    struct pk_sample *const counts = &subject->counts;
    if (!pk_sample_has_hashed_names(counts))
        return NULL;
    PK_AUTO_VECTOR(struct pk_pair) hashes = {0}; /* Of each call's caller and callee. */
    for (size_t i = 0; i < subject->other_calls.count; i++) {
        const struct pk_subject_call call = subject->other_calls.items[i];
        PK_TRY(pk_vector_push(&hashes, (struct pk_pair){pk_sample_name_md5(counts, call.caller),
                                                        pk_sample_name_md5(counts, call.callee)}));
    }
    PK_TRY(pk_sample_resolve_hashes(counts, names, reporter));
    PK_CLEANUP(pk_map_deinit) struct pk_map numbers = {0};
    for (uint32_t name = 0; hashes.count && name < pk_sample_name_count(counts); name++)
        if (!pk_map_find(&numbers, pk_sample_name_md5(counts, name)))
            PK_TRY(pk_map_insert(&numbers, pk_sample_name_md5(counts, name), name));
    size_t kept = 0;
    for (size_t i = 0; i < hashes.count; i++) {
        const struct pk_subject_call call = subject->other_calls.items[i];
        const uint64_t *const caller = pk_map_find(&numbers, hashes.items[i].key);
        const uint64_t *const callee = pk_map_find(&numbers, hashes.items[i].value);
        if (caller && callee)
            subject->other_calls.items[kept++] = (struct pk_subject_call){
                (uint32_t)*caller, (uint32_t)*callee, call.count, call.is_inlined};
    }
    subject->other_calls.count = kept;
    return NULL;
}

struct pk_error *pk_subject_pair(struct pk_subject *subject, struct pk_subject *base,
                                 const struct pk_reporter *reporter) {
    if (subject->kind != base->kind || strcmp(subject->legend.unit, base->legend.unit) != 0)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(base->path),
                            "compare profiles that were collected in the same way",
                            "this %s profile has %s, but the %s profile %s has %s",
                            base->kind->name, base->legend.unit, subject->kind->name, subject->path,
                            subject->legend.unit);
    PK_TRY(spell_out(subject, &base->counts, reporter));
    return pk_sample_resolve_hashes(&base->counts, &subject->counts, reporter);
}

void pk_subject_deinit(struct pk_subject *subject) {
    pk_sample_deinit(&subject->counts);
    pk_vector_deinit(&subject->other_calls);
    pk_memprof_deinit(&subject->heap);
}
