#include "report/subject.h"

#include <inttypes.h>

#include "report/sources.h"
#include "sample/merge/merge.h"

/* A nested profile may also hold an instance's counts under its own function. */
static void drop_duplicates(struct pk_sample *counts) {
    struct pk_sample_node *const nodes = counts->nodes.items;
    for (size_t node = 0; node < counts->nodes.count; node++)
        if (nodes[node].is_inlined && (nodes[node].attributes & PK_SAMPLE_DUPLICATED_INTO_BASE ||
                                       !nodes[nodes[node].parent].has_profile))
            nodes[node].has_profile = false;
    for (size_t kind = 0; kind < PK_SAMPLE_TABLES; kind++) {
        struct pk_sample_table *const table = &counts->tables[kind];
        for (size_t i = 0; i < table->rows.count; i++)
            if (!nodes[table->rows.items[i].node].has_profile)
                table->rows.items[i].node = PK_NONE;
    }
}

static struct pk_error *read_samples(struct pk_subject *subject, const struct pk_input *input,
                                     const struct pk_reporter *reporter) {
    static const char *const descriptions[2][2] = {
        {"Line-based sample profile", "Line-based sample profile with calling contexts"},
        {"Probe-based sample profile", "Probe-based sample profile with calling contexts"}};
    PK_TRY(pk_sample_load(input, &(struct pk_sample_read_options){.reporter = reporter},
                          &subject->counts));
    drop_duplicates(&subject->counts);
    const struct pk_sample_traits traits = subject->counts.traits;
    subject->description = descriptions[traits.has_probes][traits.has_contexts];
    subject->unit = "samples";
    subject->lines = traits.has_probes ? "probes" : "lines";
    subject->has_entries = true;
    return NULL;
}

struct pk_error *pk_subject_read(struct pk_subject *subject, const struct pk_input *input,
                                 const struct pk_reporter *reporter) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    const struct pk_input opened = {input->path, 1, file.bytes};
    subject->path = input->path;
    subject->kind = pk_format_kind(pk_detect_format(file.bytes));
    switch (subject->kind) {
    case PK_KIND_INSTR:
        PK_TRY(pk_subject_read_instr(subject, &opened, reporter));
        break;
    case PK_KIND_SAMPLE:
        PK_TRY(read_samples(subject, &opened, reporter));
        break;
    case PK_KIND_BOLT:
        PK_TRY(pk_subject_read_bolt(subject, &opened, reporter));
        break;
    case PK_KIND_NONE:
        return pk_error_wrong_format(input->path, file.bytes, PK_KIND_NONE);
    }
    return pk_sample_freeze(&subject->counts);
}

struct pk_error *pk_subject_pair(struct pk_subject *subject, struct pk_subject *base,
                                 const struct pk_reporter *reporter) {
    if (subject->kind != base->kind || strcmp(subject->unit, base->unit) != 0)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(base->path),
                            "compare profiles that were collected in the same way",
                            "this %s profile has %s, but the %s profile %s has %s",
                            pk_kind_name(base->kind), base->unit, pk_kind_name(subject->kind),
                            subject->path, subject->unit);
    PK_TRY(pk_sample_resolve_hashes(&subject->counts, &base->counts, reporter));
    return pk_sample_resolve_hashes(&base->counts, &subject->counts, reporter);
}

void pk_subject_print_site(const struct pk_subject *subject, enum pk_sample_table_kind table,
                           uint64_t site, struct pk_writer *out) {
    if (subject->kind == PK_KIND_INSTR) {
        pk_subject_print_value_site(site, out);
    } else if (subject->is_by_block) {
        pk_write_format(out, "call in block %" PRIu32, pk_site_line(site));
    } else if (subject->kind == PK_KIND_BOLT) {
        pk_write_format(out, "call at +0x%" PRIx64, site);
    } else {
        pk_write_text(out, table == PK_SAMPLE_CALLS ? "call at " : "vtable at ");
        pk_write_text(out, subject->counts.traits.has_probes ? "probe " : "line +");
        pk_sample_print_site(out, site);
    }
}

void pk_subject_deinit(struct pk_subject *subject) { pk_sample_deinit(&subject->counts); }
