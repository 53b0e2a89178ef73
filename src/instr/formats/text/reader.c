#include <strings.h>

#include "base/interner.h"
#include "base/lines.h"
#include "base/number.h"
#include "instr/formats/formats.h"
#include "instr/formats/text/format.h"
#include "symbol/guid.h"

struct text_reader {
    struct pk_lines lines;
    struct pk_str line; /* The current line; empty at the end of the file. */
    struct pk_instr_profile *profile;
    /* Traces and value sites repeat names, and MD5 is slow. */
    struct pk_interner referred[2]; /* Functions, then vtables. */
    PK_VECTOR(uint64_t) referred_md5s[2];
};

static void reader_deinit(struct text_reader *reader) {
    for (size_t i = 0; i < PK_COUNT_OF(reader->referred); i++) {
        pk_interner_deinit(&reader->referred[i]);
        pk_vector_deinit(&reader->referred_md5s[i]);
    }
}

static void advance(struct text_reader *reader) {
    if (!pk_lines_next_content(&reader->lines, &reader->line))
        reader->line = (struct pk_str){0};
}

static struct pk_error *unexpected(const struct text_reader *reader, const char *expected) {
    if (!reader->line.size)
        return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&reader->lines),
                            "check that the file was written and copied whole",
                            "the file ends where %s is expected", expected);
    /* Any text that is no other kind of profile comes here. */
    const bool is_surely_a_profile = reader->profile->variant || reader->profile->records.count;
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&reader->lines),
                        is_surely_a_profile
                            ? "correct the line, or the count that comes before it"
                            : "check that the file is a profile, or correct the line",
                        "expected %s, not '%.*s'", expected, PK_STR_ARG(reader->line));
}

static struct pk_error *read_decimal(struct text_reader *reader, const char *what, uint64_t most,
                                     uint64_t *value) {
    if (!pk_parse_decimal(reader->line, value) || *value > most)
        return unexpected(reader, what);
    advance(reader);
    return NULL;
}

static struct pk_error *read_literal(struct text_reader *reader, const char *what, uint64_t most,
                                     uint64_t *value) {
    if (!pk_parse_literal(reader->line, value) || *value > most)
        return unexpected(reader, what);
    advance(reader);
    return NULL;
}

static struct pk_error *refer_to(struct text_reader *reader, struct pk_str name, bool is_vtable,
                                 uint64_t *md5) {
    uint32_t number;
    PK_TRY(pk_intern(&reader->referred[is_vtable], name, &number));
    if (number == reader->referred_md5s[is_vtable].count) {
        struct pk_instr_profile *const profile = reader->profile;
        PK_TRY(pk_vector_push(&reader->referred_md5s[is_vtable], pk_name_md5(name)));
        struct pk_name_list *const names =
            is_vtable ? &profile->vtable_names : &profile->other_names;
        PK_TRY(pk_vector_push(names, name));
    }
    *md5 = reader->referred_md5s[is_vtable].items[number];
    return NULL;
}

static struct pk_error *read_trace(struct text_reader *reader, struct pk_trace *trace) {
    PK_TRY(read_literal(reader, "the weight of a trace", UINT64_MAX, &trace->weight));
    uint64_t number;
    if (!reader->line.size || pk_instr_text_is_flag(reader->line) ||
        pk_parse_decimal(reader->line, &number))
        return unexpected(reader, "the functions of a trace, with commas between");
    for (struct pk_str name, rest = reader->line; rest.size;) {
        pk_str_split(rest, ',', &name, &rest);
        name = pk_str_trim(name);
        if (name.size) {
            uint64_t md5;
            PK_TRY(refer_to(reader, name, false, &md5));
            PK_TRY(pk_vector_push(&trace->functions, md5));
        }
    }
    advance(reader);
    return NULL;
}

static struct pk_error *read_traces(struct text_reader *reader) {
    struct pk_instr_profile *const profile = reader->profile;
    uint64_t count, stream_size;
    PK_TRY(read_literal(reader, "the number of traces", UINT32_MAX, &count));
    if (pk_parse_literal(reader->line, &stream_size) && stream_size < count)
        return unexpected(reader, "a stream size no smaller than the number of traces");
    PK_TRY(read_literal(reader, "the size of the trace stream", UINT64_MAX, &stream_size));
    profile->trace_stream_size = pk_saturating_add(profile->trace_stream_size, stream_size);
    for (; count; count--) {
        PK_TRY(pk_vector_extend(&profile->traces, 1));
        PK_TRY(read_trace(reader, &profile->traces.items[profile->traces.count - 1]));
    }
    return NULL;
}

struct flag {
    const char *name;
    uint64_t sets, clears;
};

static const struct flag *find_flag(struct pk_str line) {
    static const struct flag flags[] = {
        {":fe", 0, 0},
        {":ir", PK_VARIANT_IR, 0},
        {":csir", PK_VARIANT_IR | PK_VARIANT_CONTEXT_SENSITIVE, 0},
        {":entry_first", PK_VARIANT_ENTRY_FIRST, 0},
        {":not_entry_first", 0, PK_VARIANT_ENTRY_FIRST},
        {":instrument_loop_entries", PK_VARIANT_LOOP_ENTRIES, 0},
        {":single_byte_coverage", PK_VARIANT_BYTE_COVERAGE, 0},
        {":temporal_prof_traces", PK_VARIANT_TEMPORAL, 0},
    };
    for (size_t i = 0; pk_str_starts_with(line, ":") && i < PK_COUNT_OF(flags); i++)
        if (line.size == strlen(flags[i].name) &&
            strncasecmp(line.data, flags[i].name, line.size) == 0)
            return &flags[i];
    return NULL;
}

bool pk_instr_text_is_flag(struct pk_str line) { return find_flag(line) != NULL; }

static bool is_marked_entry_only(struct pk_lines lines) {
    struct pk_str line = {0};
    while (!line.size && pk_lines_next(&lines, &line))
        line = pk_str_trim(line);
    return pk_str_is(line, PK_ENTRY_ONLY_COMMENT);
}

static struct pk_error *read_flag(struct text_reader *reader, const struct flag *flag) {
    reader->profile->variant = (reader->profile->variant | flag->sets) & ~flag->clears;
    if (flag->sets == PK_VARIANT_BYTE_COVERAGE && is_marked_entry_only(reader->lines))
        reader->profile->variant |= PK_VARIANT_ENTRY_ONLY;
    advance(reader);
    return flag->sets == PK_VARIANT_TEMPORAL ? read_traces(reader) : NULL;
}

/* A name may start with a colon too, but then its hash follows. */
static bool is_unknown_flag(const struct text_reader *reader) {
    struct pk_lines ahead = reader->lines;
    struct pk_str next;
    return pk_str_starts_with(reader->line, ":") &&
           !(pk_lines_next_content(&ahead, &next) && pk_parse_literal(next, &(uint64_t){0}));
}

static struct pk_error *read_value(struct text_reader *reader, uint64_t kind,
                                   struct pk_value *value) {
    struct pk_str target, count;
    if (!pk_str_split_last(reader->line, ':', &target, &count) || !target.size ||
        !pk_parse_decimal(pk_str_trim(count), &value->count))
        return unexpected(reader, "VALUE:COUNT");
    value->value = 0;
    if (kind == PK_VALUE_MEMOP_SIZE && !pk_parse_decimal(pk_str_trim(target), &value->value))
        return unexpected(reader, "SIZE:COUNT");
    if (kind != PK_VALUE_MEMOP_SIZE && !pk_str_is(target, PK_EXTERNAL_SYMBOL))
        PK_TRY(refer_to(reader, target, kind == PK_VALUE_VTABLE, &value->value));
    advance(reader);
    return NULL;
}

/* One kind's sites, held until all kinds are read, as they may come in any order. */
struct kind_sites {
    PK_VECTOR(uint32_t) ends;
    PK_VECTOR(struct pk_value) values;
};

struct all_sites {
    struct kind_sites kinds[PK_VALUE_KINDS];
};

static void all_sites_deinit(struct all_sites *all) {
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        pk_vector_deinit(&all->kinds[kind].ends);
        pk_vector_deinit(&all->kinds[kind].values);
    }
}

static struct pk_error *read_kind(struct text_reader *reader, struct all_sites *all) {
    uint64_t kind, site_count;
    if (pk_parse_decimal(reader->line, &kind) && kind < PK_VALUE_KINDS &&
        all->kinds[kind].ends.count)
        return unexpected(reader, "a value kind that the function has not had yet");
    PK_TRY(read_decimal(reader, "a value kind from 0 to 2", PK_VALUE_KINDS - 1, &kind));
    PK_TRY(read_decimal(reader, "the number of value sites", INT32_MAX, &site_count));
    struct kind_sites *const sites = &all->kinds[kind];
    for (; site_count; site_count--) {
        uint64_t value_count;
        PK_TRY(read_decimal(reader, "the number of values at a site", INT32_MAX, &value_count));
        for (; value_count; value_count--) {
            struct pk_value value;
            PK_TRY(read_value(reader, kind, &value));
            PK_TRY(pk_vector_push(&sites->values, value));
        }
        PK_TRY(pk_vector_push(&sites->ends, (uint32_t)sites->values.count));
    }
    return NULL;
}

static struct pk_error *read_value_sites(struct text_reader *reader,
                                         struct pk_instr_record *record) {
    uint64_t kind_count;
    if (!pk_parse_decimal(reader->line, &kind_count))
        return NULL;
    if (kind_count == 0 || kind_count > PK_VALUE_KINDS)
        return unexpected(reader, "a function's name, or from 1 to 3 value kinds");
    advance(reader);
    PK_CLEANUP(all_sites_deinit) struct all_sites all = {0};
    for (; kind_count; kind_count--)
        PK_TRY(read_kind(reader, &all));

    struct pk_instr_profile *const profile = reader->profile;
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const struct kind_sites *const sites = &all.kinds[kind];
        record->site_counts[kind] = (uint32_t)sites->ends.count;
        for (size_t i = 0; i < sites->ends.count; i++)
            PK_TRY(pk_vector_push(&profile->site_ends,
                                  (uint32_t)profile->values.count + sites->ends.items[i]));
        PK_TRY(pk_vector_append(&profile->values, sites->values.items, sites->values.count));
    }
    return NULL;
}

static struct pk_error *read_bitmap(struct text_reader *reader, struct pk_instr_record *record) {
    /* Swift's names start with a dollar sign too. */
    uint64_t size;
    if (!pk_str_starts_with(reader->line, "$") ||
        !pk_parse_literal(pk_str_trim(pk_str_skip(reader->line, 1)), &size))
        return NULL;
    advance(reader);
    for (; size; size--, record->bitmap_size++) {
        uint64_t byte;
        PK_TRY(read_literal(reader, "a bitmap byte", UINT8_MAX, &byte));
        PK_TRY(pk_vector_push(&reader->profile->bitmaps, (uint8_t)byte));
    }
    return NULL;
}

static struct pk_error *read_record(struct text_reader *reader) {
    struct pk_instr_profile *const profile = reader->profile;
    const struct pk_str name = reader->line;
    /* Files that were joined with cat would otherwise yield a function called ":ir". */
    if (find_flag(name))
        return unexpected(reader, "a function's name (flags come only at the top)");
    advance(reader);
    uint64_t hash, count;
    PK_TRY(read_literal(reader, "a function's hash", UINT64_MAX, &hash));
    if (pk_parse_decimal(reader->line, &count) && count == 0)
        return unexpected(reader, "at least one counter");
    PK_TRY(read_decimal(reader, "the number of counters", INT32_MAX, &count));

    struct pk_instr_record *record;
    PK_TRY(pk_instr_begin_record(profile, name, pk_name_md5(name), hash, &record));
    record->counter_count = (uint32_t)count;
    for (; count; count--) {
        uint64_t counter;
        PK_TRY(read_decimal(reader, "a counter from 0 to 2^64 - 1", UINT64_MAX, &counter));
        PK_TRY(pk_vector_push(&profile->counters, counter));
    }
    PK_TRY(read_bitmap(reader, record));
    return read_value_sites(reader, record);
}

static struct pk_error *read_file(const struct pk_instr_source *source,
                                  struct pk_instr_profile *profile) {
    PK_CLEANUP(reader_deinit) struct text_reader reader = {.profile = profile};
    PK_TRY(pk_lines_init(&reader.lines, source->path, profile->file.bytes));
    profile->sources.has_text = true;
    advance(&reader);
    for (const struct flag *flag; (flag = find_flag(reader.line));)
        PK_TRY(read_flag(&reader, flag));
    if (is_unknown_flag(&reader))
        return unexpected(&reader, "a flag such as :ir, :fe or :csir");
    while (reader.line.size)
        PK_TRY(read_record(&reader));
    return pk_instr_check_size(profile, source->path);
}

/* A name, a hash and a number of counters. A file that starts with a flag is not told so. */
static enum pk_likeness sniff(const struct pk_glance *glance) {
    struct pk_lines rest = glance->rest;
    struct pk_str hash, count;
    if (glance->line.size && pk_lines_next_content(&rest, &hash) &&
        pk_parse_literal(hash, &(uint64_t){0}) && pk_lines_next_content(&rest, &count) &&
        pk_str_is_digits(count))
        return PK_LIKE_BY_SHAPE;
    return glance->is_plain ? PK_LIKE_ANY_TEXT : PK_UNLIKE;
}

const struct pk_instr_format pk_instr_text_format = {
    {&pk_instr_kind, "an instrumented profile in text", .sniff = sniff,
     .use = "compilers read it after `profkit merge`", .is_catch_all = true},
    read_file};
