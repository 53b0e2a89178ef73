#include "gen/bolt/origins.h"

#include "base/number.h"
#include "base/search.h"
#include "gen/bolt/places.h"

struct file_namer {
    struct pk_origins *origins;
    struct pk_writer name;
    struct pk_interner stems;
    struct pk_map uses; /* By stem. */
};

static void namer_deinit(struct file_namer *namer) {
    pk_writer_deinit(&namer->name);
    pk_interner_deinit(&namer->stems);
    pk_map_deinit(&namer->uses);
}

static struct pk_error *intern_name(struct file_namer *namer, struct pk_interner *into,
                                    uint32_t *number) {
    PK_TRY(pk_writer_flush(&namer->name));
    return pk_intern(into, (struct pk_str){(const char *)namer->name.data, namer->name.size},
                     number);
}

/*
 * `helper/2` is the second `helper` by address, and BOLT has moved them. `helper/util.c/1` still
 * holds. Where even the files share a name, the order of the symbols tells the original's order.
 */
static struct pk_error *name_by_file(struct file_namer *namer, const struct pk_symbol *symbol) {
    struct pk_origins *const origins = namer->origins;
    namer->name.size = 0;
    pk_write_format(&namer->name, "%.*s/%.*s/", PK_STR_ARG(symbol->name), PK_STR_ARG(symbol->file));
    uint32_t stem, name;
    PK_TRY(intern_name(namer, &namer->stems, &stem));
    PK_TRY(pk_map_add(&namer->uses, stem, 1));
    const uint32_t fragment = pk_image_fragment_at(origins->image, symbol->address);
    if (fragment == PK_NONE || origins->names[fragment].size ||
        origins->image->fragments.items[fragment].address != symbol->address)
        return NULL;
    pk_write_decimal(&namer->name, *pk_map_find(&namer->uses, stem));
    PK_TRY(intern_name(namer, &origins->made_names, &name));
    origins->names[fragment] = origins->made_names.strings.items[name];
    return NULL;
}

static struct pk_error *name_fragments(struct pk_origins *origins) {
    const struct pk_image *const image = origins->image;
    PK_TRY(pk_allocate(&origins->names, image->fragments.count));
    PK_CLEANUP(namer_deinit) struct file_namer namer = {origins};
    for (size_t i = 0; i < image->symbols.count; i++) {
        const struct pk_symbol *const symbol = &image->symbols.items[i];
        if (symbol->is_local && symbol->type == PK_SYMBOL_FUNCTION && symbol->file.size)
            PK_TRY(name_by_file(&namer, symbol));
    }
    for (size_t i = 0; i < image->fragments.count; i++)
        if (!origins->names[i].size)
            origins->names[i] = image->fragments.items[i].name;
    for (size_t i = 0; i < image->fragments.count; i++) {
        const struct pk_translated_part *const part =
            pk_translation_part(&origins->table, image->fragments.items[i].address);
        const uint32_t hot =
            part ? pk_image_fragment_at(image, origins->table.parts.items[part->function].address)
                 : PK_NONE;
        if (hot != PK_NONE)
            origins->names[i] = origins->names[hot];
    }
    return NULL;
}

static uint64_t block_key(const struct pk_translated_part *part, uint64_t origin) {
    return (uint64_t)part->function << 32 | (uint32_t)origin;
}

static struct pk_error *list_original_blocks(struct pk_origins *origins) {
    const struct pk_translation *const table = &origins->table;
    for (size_t i = 0; i < table->parts.count; i++) {
        const struct pk_translated_part *const part = &table->parts.items[i];
        for (uint32_t j = part->first_block; j < part->first_block + part->block_count; j++)
            if (table->blocks.items[j].hash)
                PK_TRY(pk_vector_push(
                    &origins->original_blocks,
                    (struct pk_pair){block_key(part, table->blocks.items[j].origin), j}));
    }
    return pk_sort_pairs(origins->original_blocks.items, origins->original_blocks.count);
}

/*
 * BOLT cuts a block into pieces to promote or inline a call. A step between them is no edge of the
 * original, and would cost the function its whole profile. A real loop leads backwards.
 */
static bool is_step_within_block(const struct pk_origins *origins,
                                 const struct pk_translated_part *part,
                                 const struct pk_fdata_record *record) {
    if (!part || !part->block_count || !pk_fdata_is_local(record) ||
        record->to.offset < record->from.offset)
        return false;
    const struct pk_pair *const blocks = origins->original_blocks.items;
    const size_t count = origins->original_blocks.count;
    return pk_pairs_upper_bound(blocks, count, block_key(part, record->from.offset)) ==
           pk_pairs_upper_bound(blocks, count, block_key(part, record->to.offset));
}

struct pk_error *pk_origins_init(struct pk_origins *origins, const struct pk_image *image) {
    origins->image = image;
    const struct pk_object *const holder =
        pk_object_holder(image->object, PK_ROLE_BOLT_TRANSLATION);
    const struct pk_section *const note = pk_object_section(holder, PK_ROLE_BOLT_TRANSLATION);
    if (!note)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(image->object->path),
                            "run llvm-bolt with --enable-bat; or give this recording to `profkit "
                            "match`, with this file as --old-binary",
                            "BOLT has already rewritten this binary, and left no table that "
                            "translates its addresses back");
    PK_TRY(pk_translation_decode(&origins->table, pk_object_cursor(holder, note->bytes)));
    PK_TRY(list_original_blocks(origins));
    return name_fragments(origins);
}

/* `changes` holds, for each block, the runs that start in it less those that end in it. */
static struct pk_error *take_run(const struct pk_origins *origins, struct pk_code *code,
                                 struct pk_branch_trace *trace, unsigned __int128 *changes,
                                 struct pk_bolt_tally *tally) {
    const struct pk_image *const image = origins->image;
    const uint32_t fragment = pk_image_fragment_at(image, trace->to);
    const uint32_t last_fragment = pk_image_fragment_at(image, trace->end);
    const struct pk_translated_part *const part =
        fragment == PK_NONE || last_fragment == PK_NONE
            ? NULL
            : pk_translation_part(&origins->table, image->fragments.items[fragment].address);
    if (!part)
        return NULL;
    const uint64_t start = trace->to - part->address, end = trace->end - part->address;
    bool fits = fragment == last_fragment && start <= end;
    trace->end = PK_NO_END;
    if (fits)
        PK_TRY(pk_code_falls_through(code, trace->to, part->address + end, &fits));
    if (!fits) {
        tally->misfit_runs = pk_saturating_add(tally->misfit_runs, trace->count);
        return NULL;
    }
    /* A return goes on from its call, which may end the block before. */
    const bool is_return = start && pk_bolt_is_return(image, trace);
    const uint32_t first = pk_translation_block_at(&origins->table, part, start - is_return);
    if (first != PK_NONE) {
        changes[first] += trace->count;
        changes[pk_translation_block_at(&origins->table, part, end)] -= trace->count;
    }
    return NULL;
}

static struct pk_error *add_fall_throughs(const struct pk_origins *origins,
                                          const struct pk_translated_part *part,
                                          const unsigned __int128 *changes,
                                          struct pk_fdata *profile) {
    const struct pk_translated_block *const blocks = origins->table.blocks.items;
    unsigned __int128 count = 0;
    for (uint32_t i = part->first_block; i < part->first_block + part->block_count; i++) {
        count += changes[i];
        if (!count)
            continue;
        struct pk_fdata_record record = {.count =
                                             count > UINT64_MAX ? UINT64_MAX : (uint64_t)count};
        PK_TRY(pk_fdata_place(profile,
                              origins->names[pk_image_fragment_at(origins->image, part->address)],
                              blocks[i].origin, &record.from));
        record.to = (struct pk_fdata_place){blocks[i + 1].origin, record.from.name, true};
        if (!is_step_within_block(origins, part, &record))
            PK_TRY(pk_fdata_add(&profile->code, &record));
    }
    return NULL;
}

struct pk_error *pk_origins_take_runs(const struct pk_origins *origins, struct pk_code *code,
                                      struct pk_event_counts *counts, struct pk_fdata *profile,
                                      struct pk_bolt_tally *tally) {
    PK_AUTO_FREE unsigned __int128 *changes = NULL;
    PK_TRY(pk_allocate(&changes, origins->table.blocks.count));
    for (size_t i = 0; i < counts->traces.count; i++)
        PK_TRY(take_run(origins, code, &counts->traces.items[i], changes, tally));
    for (size_t i = 0; i < origins->table.parts.count; i++)
        PK_TRY(add_fall_throughs(origins, &origins->table.parts.items[i], changes, profile));
    return NULL;
}

static struct pk_error *translate_place(const struct pk_origins *origins,
                                        const struct pk_fdata *recorded, bool is_source,
                                        struct pk_fdata *profile, struct pk_fdata_place *place,
                                        const struct pk_translated_part **part) {
    uint64_t address;
    *part = NULL;
    if (!pk_bolt_address(recorded, origins->image, *place, &address))
        return pk_fdata_place(profile, (struct pk_str){0}, 0, place);
    *part = pk_translation_part(&origins->table, address - place->offset);
    return pk_fdata_place(profile, origins->names[pk_image_fragment_at(origins->image, address)],
                          *part ? pk_translate(&origins->table, *part, place->offset, is_source)
                                : place->offset,
                          place);
}

struct pk_error *pk_origins_translate(const struct pk_origins *origins,
                                      const struct pk_fdata *recorded, struct pk_fdata *profile) {
    profile->is_from_bolted_binary = true;
    profile->has_plain_samples = recorded->has_plain_samples;
    for (size_t i = 0; i < recorded->code.records.count; i++) {
        struct pk_fdata_record record = recorded->code.records.items[i];
        const struct pk_translated_part *part;
        PK_TRY(translate_place(origins, recorded, !recorded->has_plain_samples, profile,
                               &record.from, &part));
        PK_TRY(translate_place(origins, recorded, false, profile, &record.to, &part));
        if (recorded->has_plain_samples || !is_step_within_block(origins, part, &record))
            PK_TRY(pk_fdata_add(&profile->code, &record));
    }
    return NULL;
}

void pk_origins_deinit(struct pk_origins *origins) {
    pk_translation_deinit(&origins->table);
    pk_vector_deinit(&origins->original_blocks);
    pk_free_pointer(&origins->names);
    pk_interner_deinit(&origins->made_names);
}
