#include "gen/bolt/yaml.h"

#include "base/number.h"
#include "base/search.h"

/* Beyond this share of the counts, the YAML would mislead BOLT about what is hot. */
static const double most_left_out = 0.1;

/* What one of the fdata's names stands for. */
struct named_function {
    const struct pk_translated_part *part; /* Null if BOLT did not rewrite it. */
    uint32_t id;                           /* Zero if the YAML will not list it. */
    PK_VECTOR(struct pk_pair) blocks;      /* Origin, and number in the table; by origin. */
    PK_VECTOR(struct pk_pair) exits;       /* Origin, and number of a record that starts there. */
    uint64_t *arrivals;                    /* By place in `blocks`. */
    uint64_t executions, external_entries;
};

struct yaml_builder {
    const struct pk_origins *origins;
    const struct pk_fdata *profile;
    struct pk_yaml_profile *yaml;
    struct named_function *functions; /* By the number of the name. */
};

static void builder_deinit(struct yaml_builder *builder) {
    for (size_t i = 0; builder->functions && i < builder->profile->names.strings.count; i++) {
        pk_vector_deinit(&builder->functions[i].blocks);
        pk_vector_deinit(&builder->functions[i].exits);
        free(builder->functions[i].arrivals);
    }
    free(builder->functions);
}

static void add(uint64_t *sum, uint64_t count) { *sum = pk_saturating_add(*sum, count); }

static struct pk_error *list_blocks(const struct pk_translation *table,
                                    struct named_function *function) {
    for (uint32_t part = function->part->function; part != PK_NONE;
         part = table->parts.items[part].next_part) {
        const uint32_t first = table->parts.items[part].first_block;
        for (uint32_t i = first; i < first + table->parts.items[part].block_count; i++)
            /* BOLT gives no hash to a block that it made itself. */
            if (table->blocks.items[i].hash)
                PK_TRY(pk_vector_push(&function->blocks,
                                      (struct pk_pair){table->blocks.items[i].origin, i}));
    }
    PK_TRY(pk_sort_pairs(function->blocks.items, function->blocks.count));
    return pk_allocate(&function->arrivals, function->blocks.count);
}

static struct pk_error *find_function(struct yaml_builder *builder, uint32_t fragment) {
    const struct pk_origins *const origins = builder->origins;
    const struct pk_fragment *const code = &origins->image->fragments.items[fragment];
    const uint32_t name = pk_interner_find(&builder->profile->names, origins->names[fragment]);
    const struct pk_translated_part *const part =
        pk_translation_part(&origins->table, code->address);
    const bool is_hot = part && part == &origins->table.parts.items[part->function];
    if (name == PK_NONE || builder->functions[name].id || !(is_hot || code->is_stub))
        return NULL;
    builder->functions[name] = (struct named_function){part, fragment + 1};
    return part ? list_blocks(&origins->table, &builder->functions[name]) : NULL;
}

static struct pk_error *find_functions(struct yaml_builder *builder) {
    PK_TRY(pk_allocate(&builder->functions, builder->profile->names.strings.count));
    for (uint32_t i = 0; i < builder->origins->image->fragments.count; i++)
        PK_TRY(find_function(builder, i));
    return NULL;
}

/* The place in `blocks` of the one that holds `offset`, or PK_NONE. */
static uint32_t block_at(const struct named_function *function, uint64_t offset) {
    return (uint32_t)pk_pairs_upper_bound(function->blocks.items, function->blocks.count, offset) -
           1;
}

static const struct pk_translated_block *table_block(const struct yaml_builder *builder,
                                                     const struct named_function *function,
                                                     uint32_t block) {
    return &builder->origins->table.blocks.items[function->blocks.items[block].value];
}

static void count_entry(struct named_function *callee, const struct pk_fdata_record *record) {
    if (!record->to.offset)
        add(&callee->executions, record->count);
    if (!record->to.offset && !record->from.is_symbol)
        add(&callee->external_entries, record->count);
    const uint32_t block = block_at(callee, record->to.offset);
    if (block != PK_NONE && callee->blocks.items[block].key == record->to.offset)
        add(&callee->arrivals[block], record->count);
}

static struct pk_error *sort_records(struct yaml_builder *builder) {
    const struct pk_fdata *const profile = builder->profile;
    PK_AUTO_VECTOR(struct pk_pair)
    order = {0}; /* By target, which orders the exits of one place. */
    for (size_t i = 0; i < profile->code.records.count; i++) {
        const struct pk_fdata_place to = profile->code.records.items[i].to;
        const uint64_t callee = to.is_symbol ? builder->functions[to.name].id : 0;
        PK_TRY(pk_vector_push(&order, (struct pk_pair){callee << 32 | (uint32_t)to.offset, i}));
    }
    PK_TRY(pk_sort_pairs(order.items, order.count));
    for (size_t i = 0; i < order.count; i++) {
        const struct pk_fdata_record *const record =
            &profile->code.records.items[order.items[i].value];
        /* BOLT cut the first block in two. As a call, this step would make the function stale. */
        if (!profile->has_plain_samples && !record->to.offset &&
            pk_fdata_places_equal(record->from, record->to))
            continue;
        if (!profile->has_plain_samples && record->to.is_symbol && !pk_fdata_is_local(record))
            count_entry(&builder->functions[record->to.name], record);
        if (record->from.is_symbol)
            PK_TRY(pk_vector_push(&builder->functions[record->from.name].exits,
                                  (struct pk_pair){record->from.offset, order.items[i].value}));
    }
    return NULL;
}

/* BOLT numbers a function's other entry points from 1. */
static uint32_t entry_number(const struct yaml_builder *builder,
                             const struct named_function *callee, uint64_t offset) {
    for (uint32_t i = 0; offset && callee->part && i < callee->part->entry_count; i++)
        if (builder->origins->table.entries.items[callee->part->first_entry + i] == offset)
            return i + 1;
    return 0;
}

static struct pk_error *add_exit(const struct yaml_builder *builder,
                                 const struct named_function *function,
                                 const struct pk_fdata_record *record, uint64_t block_start,
                                 struct pk_yaml_function *out, struct pk_yaml_block *block) {
    if (builder->profile->has_plain_samples) {
        add(&block->samples, record->count);
        return NULL;
    }
    if (pk_fdata_is_local(record)) {
        block->successors.count++;
        return pk_vector_push(
            &out->successors,
            (struct pk_yaml_successor){
                record->count, record->mispredicted,
                table_block(builder, function, block_at(function, record->to.offset))->id});
    }
    struct pk_yaml_call call = {record->count, record->mispredicted,
                                (uint32_t)(record->from.offset - block_start)};
    if (record->to.is_symbol) {
        call.callee = builder->functions[record->to.name].id;
        call.entry = entry_number(builder, &builder->functions[record->to.name], record->to.offset);
    }
    block->calls.count++;
    return pk_vector_push(&out->calls, call);
}

/*
 * The table can lack a block that BOLT folded into a conditional tail call. Its exits would pass
 * for those of the block before, and one wrong exit costs the function its whole profile.
 */
static bool has_known_end(const struct yaml_builder *builder, const struct named_function *function,
                          uint32_t block) {
    const uint32_t next = block + 1 < function->blocks.count
                              ? table_block(builder, function, block + 1)->id
                              : function->part->block_total;
    return next <= table_block(builder, function, block)->id + 1;
}

static struct pk_error *add_blocks(const struct yaml_builder *builder,
                                   struct named_function *function, struct pk_yaml_function *out) {
    PK_TRY(pk_sort_pairs(function->exits.items, function->exits.count));
    const struct pk_pair *const exits = function->exits.items;
    size_t next = 0;
    for (uint32_t i = 0; i < function->blocks.count; i++) {
        const struct pk_translated_block *const known = table_block(builder, function, i);
        struct pk_yaml_block block = {known->hash, function->arrivals[i], .id = known->id,
                                      .calls = {(uint32_t)out->calls.count},
                                      .successors = {(uint32_t)out->successors.count}};
        const bool is_sure = has_known_end(builder, function, i);
        for (; next < function->exits.count && block_at(function, exits[next].key) == i; next++)
            if (is_sure)
                PK_TRY(add_exit(builder, function,
                                &builder->profile->code.records.items[exits[next].value],
                                known->origin, out, &block));
        if (block.executions || block.samples || block.calls.count || block.successors.count)
            PK_TRY(pk_vector_push(&out->blocks, block));
    }
    return NULL;
}

/* BOLT builds no graph for a stub, nor for code that it cannot follow, and checks no hash there. */
static struct pk_error *add_function(struct yaml_builder *builder, uint32_t name) {
    struct named_function *const function = &builder->functions[name];
    struct pk_yaml_profile *const yaml = builder->yaml;
    if (function->blocks.count && function->blocks.items[0].key)
        return pk_error_damaged(pk_in_file(builder->origins->image->object->path),
                                "BOLT's address translation table lacks the first block of %s",
                                builder->profile->names.strings.items[name].data);
    uint32_t number;
    PK_TRY(pk_intern(&yaml->names, builder->profile->names.strings.items[name], &number));
    PK_TRY(pk_vector_push(&yaml->functions,
                          (struct pk_yaml_function){
                              .hash = function->part ? function->part->hash : 0,
                              .executions = function->executions,
                              .external_entries = function->external_entries,
                              .id = function->id,
                              .block_total = function->part ? function->part->block_total : 0}));
    return add_blocks(builder, function, &yaml->functions.items[number]);
}

static struct pk_error *judge_left_out(const struct yaml_builder *builder,
                                       const struct pk_reporter *reporter) {
    const struct pk_fdata *const profile = builder->profile;
    double all = 0, left_out = 0, most = 0;
    size_t count = 0, hottest = 0;
    for (size_t name = 0; name < profile->names.strings.count; name++) {
        const struct named_function *const function = &builder->functions[name];
        double own = 0;
        for (size_t i = 0; i < function->exits.count; i++)
            own += (double)profile->code.records.items[function->exits.items[i].value].count;
        all += own;
        if (function->id || own == 0)
            continue;
        left_out += own;
        count++;
        if (own > most) {
            most = own;
            hottest = name;
        }
    }
    if (!count)
        return NULL;
    struct pk_error *const error = pk_error_new(
        PK_ERROR_UNSUPPORTED, pk_in_file(builder->origins->image->object->path),
        "use the fdata, which has them, or run llvm-bolt with -lite=0",
        "YAML cannot hold %.2f%% of the counts: BOLT left no hashes for the functions that it did "
        "not rewrite, such as %s (%zu in all)",
        100 * left_out / all, profile->names.strings.items[hottest].data, count);
    if (left_out > most_left_out * all)
        return error;
    pk_warn(reporter, error);
    return NULL;
}

static struct pk_error *keep_text(struct pk_yaml_profile *yaml, struct pk_writer *text,
                                  struct pk_str *kept) {
    PK_TRY(pk_writer_flush(text));
    PK_TRY(pk_arena_copy(&yaml->text, (struct pk_str){(const char *)text->data, text->size}, kept));
    text->size = 0;
    return NULL;
}

static struct pk_error *fill_header(const struct yaml_builder *builder) {
    const struct pk_object *const object = builder->origins->image->object;
    const struct pk_fdata *const profile = builder->profile;
    struct pk_yaml_header *const header = &builder->yaml->header;
    *header = (struct pk_yaml_header){.origin = pk_str_of("perf data aggregator"),
                                      .flags = profile->has_plain_samples ? PK_YAML_PLAIN_SAMPLES
                                                                          : PK_YAML_BRANCHES,
                                      .uses_xxh3 = true};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer text = {0};
    pk_write_text(&text, object->path);
    PK_TRY(keep_text(builder->yaml, &text, &header->binary_name));
    pk_write_text(&text, object->build_id.size ? "" : "<unknown>");
    pk_write_hex_bytes(&text, object->build_id);
    PK_TRY(keep_text(builder->yaml, &text, &header->build_id));
    for (size_t i = 0; profile->has_plain_samples && i < profile->events.strings.count; i++)
        pk_write_format(&text, "%s%s", i ? "," : "", profile->events.strings.items[i].data);
    return keep_text(builder->yaml, &text, &header->events);
}

struct pk_error *pk_origins_to_yaml(const struct pk_origins *origins,
                                    const struct pk_fdata *profile,
                                    const struct pk_reporter *reporter,
                                    struct pk_yaml_profile *yaml) {
    PK_CLEANUP(builder_deinit) struct yaml_builder builder = {origins, profile, yaml};
    PK_TRY(fill_header(&builder));
    PK_TRY(find_functions(&builder));
    PK_TRY(sort_records(&builder));
    PK_TRY(judge_left_out(&builder, reporter));
    for (uint32_t name = 0; name < profile->names.strings.count; name++)
        if (builder.functions[name].id)
            PK_TRY(add_function(&builder, name));
    return NULL;
}
