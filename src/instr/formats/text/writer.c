#include "base/number.h"
#include "instr/formats/formats.h"
#include "instr/formats/text/format.h"

static void write_number_line(struct pk_writer *out, const char *comment, uint64_t number) {
    pk_write_text(out, comment);
    pk_write_decimal(out, number);
    pk_write_char(out, '\n');
}

static struct pk_site stored_part(struct pk_site site) {
    site.count = (uint32_t)pk_min(site.count, PK_MOST_VALUES_PER_SITE);
    return site;
}

static void write_site(struct pk_site site, enum pk_value_kind kind,
                       const struct pk_name_table *names, struct pk_writer *out) {
    write_number_line(out, "", site.count);
    for (uint32_t i = 0; i < site.count; i++) {
        if (kind == PK_VALUE_MEMOP_SIZE) {
            pk_write_decimal(out, site.values[i].value);
        } else {
            const struct pk_str name = pk_name_table_find(names, site.values[i].value);
            pk_write_str(out, name.size ? name : pk_str_of(PK_EXTERNAL_SYMBOL));
        }
        write_number_line(out, ":", site.values[i].count);
    }
}

static void write_value_sites(const struct pk_instr_profile *profile,
                              const struct pk_instr_record *record,
                              const struct pk_name_table *names, struct pk_writer *out) {
    static const char *const comments[PK_VALUE_KINDS] = {"# ValueKind = IPVK_IndirectCallTarget:\n",
                                                         "# ValueKind = IPVK_MemOPSize:\n",
                                                         "# ValueKind = IPVK_VTableTarget:\n"};
    unsigned kind_count = 0;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        kind_count += record->site_counts[kind] > 0;
    if (kind_count)
        write_number_line(out, "# Num Value Kinds:\n", kind_count);
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        if (!record->site_counts[kind])
            continue;
        write_number_line(out, comments[kind], kind);
        write_number_line(out, "# NumValueSites:\n", record->site_counts[kind]);
        for (uint32_t site = 0; site < record->site_counts[kind]; site++)
            write_site(stored_part(pk_instr_site(profile, record, kind, site)), kind, names, out);
    }
}

void pk_instr_text_write_record(const struct pk_instr_profile *profile,
                                const struct pk_instr_record *record,
                                const struct pk_name_table *names, struct pk_writer *out) {
    pk_write_str(out, record->name);
    write_number_line(out, "\n# Func Hash:\n", record->hash);
    write_number_line(out, "# Num Counters:\n", record->counter_count);
    pk_write_text(out, "# Counter Values:\n");
    const uint64_t *const counters = pk_instr_counters(profile, record);
    for (uint32_t i = 0; i < record->counter_count; i++)
        write_number_line(out, "", counters[i]);

    const struct pk_bytes bitmap = pk_instr_bitmap(profile, record);
    if (bitmap.size) {
        write_number_line(out, "# Num Bitmap Bytes:\n$", bitmap.size);
        pk_write_text(out, "# Bitmap Byte Values:\n");
        for (size_t i = 0; i < bitmap.size; i++)
            pk_write_format(out, "0x%x\n", bitmap.data[i]);
        pk_write_char(out, '\n');
    }
    write_value_sites(profile, record, names, out);
    pk_write_char(out, '\n');
}

static void write_flags(uint64_t variant, struct pk_writer *out) {
    if (variant & PK_VARIANT_CONTEXT_SENSITIVE)
        pk_write_text(out, "# CSIR level Instrumentation Flag\n:csir\n");
    else if (variant & PK_VARIANT_IR)
        pk_write_text(out, "# IR level Instrumentation Flag\n:ir\n");
    if (variant & PK_VARIANT_ENTRY_FIRST)
        pk_write_text(out, "# Always instrument the function entry block\n:entry_first\n");
    if (variant & PK_VARIANT_LOOP_ENTRIES)
        pk_write_text(out, "# Always instrument the loop entry blocks\n:instrument_loop_entries\n");
    if (variant & PK_VARIANT_BYTE_COVERAGE)
        pk_write_text(out, "# Instrument block coverage\n:single_byte_coverage\n");
    if (variant & PK_VARIANT_ENTRY_ONLY)
        pk_write_text(out, PK_ENTRY_ONLY_COMMENT "\n");
}

static void write_traces(const struct pk_instr_profile *profile, const struct pk_name_table *names,
                         struct pk_writer *out) {
    pk_write_text(out, ":temporal_prof_traces\n");
    write_number_line(out, "# Num Temporal Profile Traces:\n", profile->traces.count);
    write_number_line(out, "# Temporal Profile Trace Stream Size:\n", profile->trace_stream_size);
    for (size_t i = 0; i < profile->traces.count; i++) {
        const struct pk_trace *const trace = &profile->traces.items[i];
        write_number_line(out, "# Weight:\n", trace->weight);
        for (size_t j = 0; j < trace->functions.count; j++) {
            pk_write_str(out, pk_name_table_find(names, trace->functions.items[j]));
            pk_write_char(out, ',');
        }
        pk_write_char(out, '\n');
    }
    pk_write_char(out, '\n');
}

static struct pk_error *unwritable(struct pk_str name, const char *why) {
    return pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                        "write an indexed profile, or rename it with --remapping-file",
                        "text cannot hold the name '%.*s', which %s", PK_STR_ARG(name), why);
}

/* Any name may start a line, and lines are trimmed. */
static struct pk_error *check_line_start(struct pk_str name) {
    if (!name.size || pk_str_trim(name).size != name.size || memchr(name.data, '\n', name.size) ||
        memchr(name.data, '\r', name.size) || memchr(name.data, '\0', name.size))
        return unwritable(name,
                          "is empty, has a line break or a null byte, or has blanks at an end");
    return name.data[0] == '#' ? unwritable(name, "would be read as a comment") : NULL;
}

static struct pk_error *check_function_name(struct pk_str name) {
    PK_TRY(check_line_start(name));
    if (pk_parse_literal(pk_str_trim(pk_str_skip(name, name.data[0] == '$')), &(uint64_t){0}) ||
        pk_instr_text_is_flag(name))
        return unwritable(name, "would be read as a number or a flag");
    return NULL;
}

/* Without flags, the first name starts the file. */
static struct pk_error *check_first_name(struct pk_str name) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer start = {0};
    pk_write_str(&start, name);
    pk_write_text(&start, "\n1\n1\n");
    PK_TRY(pk_writer_flush(&start));
    if (pk_str_starts_with(name, "\xef\xbb\xbf") ||
        pk_detect_format(pk_writer_bytes(&start)) != &pk_instr_text_format.common)
        return unwritable(name, "starts as another encoding does");
    return NULL;
}

static struct pk_error *check_targets(struct pk_site site, const struct pk_name_table *names,
                                      size_t *nameless) {
    for (uint32_t i = 0; i < site.count; i++) {
        const struct pk_str name = pk_name_table_find(names, site.values[i].value);
        *nameless += site.values[i].value && !name.size;
        if (name.size)
            PK_TRY(check_line_start(name));
        if (pk_str_is(name, PK_EXTERNAL_SYMBOL))
            return unwritable(name, "stands for an unknown target");
    }
    return NULL;
}

/* Counts the references that have no name to be written by. */
static struct pk_error *check_names(const struct pk_instr_profile *profile,
                                    const struct pk_name_table *names, size_t *nameless) {
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        PK_TRY(check_function_name(record->name));
        if (!i && !profile->variant)
            PK_TRY(check_first_name(record->name));
        for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
            for (uint32_t s = 0; kind != PK_VALUE_MEMOP_SIZE && s < record->site_counts[kind]; s++)
                PK_TRY(check_targets(stored_part(pk_instr_site(profile, record, kind, s)), names,
                                     nameless));
    }
    for (size_t i = 0; i < profile->traces.count; i++) {
        const struct pk_trace *const trace = &profile->traces.items[i];
        for (size_t j = 0; j < trace->functions.count; j++) {
            const struct pk_str name = pk_name_table_find(names, trace->functions.items[j]);
            *nameless += !name.size;
            if (name.size)
                PK_TRY(check_line_start(name));
            if (pk_str_contains(name, pk_str_of(",")))
                return unwritable(name, "has a comma and is in a trace");
        }
    }
    return NULL;
}

static struct pk_error *write_records(const struct pk_instr_profile *profile,
                                      const struct pk_name_table *names, struct pk_writer *out) {
    const struct pk_instr_record *const records = profile->records.items;
    PK_AUTO_VECTOR(struct pk_pair) namesakes = {0};
    for (size_t first = 0, end = 0; first < profile->records.count; first = end) {
        namesakes.count = 0;
        for (; end < profile->records.count && pk_instr_same_name(&records[first], &records[end]);
             end++)
            PK_TRY(pk_vector_push(&namesakes, (struct pk_pair){records[end].hash, end}));
        PK_TRY(pk_sort_pairs(namesakes.items, namesakes.count));
        for (size_t i = 0; i < namesakes.count; i++)
            pk_instr_text_write_record(profile, &records[namesakes.items[i].value], names, out);
    }
    return pk_writer_flush(out);
}

struct pk_error *pk_instr_text_write(const struct pk_instr_profile *profile,
                                     const struct pk_reporter *reporter, struct pk_writer *out) {
    PK_CLEANUP(pk_name_table_deinit) struct pk_name_table names = {0};
    if (profile->values.count || profile->traces.count)
        PK_TRY(pk_name_table_add_profile(&names, profile));
    size_t nameless = 0;
    PK_TRY(check_names(profile, &names, &nameless));
    if (nameless)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, "an indexed profile keeps it",
                             "the text loses the identity of %zu call targets, vtables or "
                             "traced functions whose names no input has",
                             nameless));
    write_flags(profile->variant, out);
    if (profile->variant & PK_VARIANT_TEMPORAL)
        write_traces(profile, &names, out);
    return write_records(profile, &names, out);
}
