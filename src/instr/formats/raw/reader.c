#include "instr/formats/raw/reader.h"

#include "instr/formats/formats.h"
#include "instr/formats/raw/addresses.h"
#include "instr/formats/raw/fingerprint.h"
#include "instr/formats/raw/traces.h"
#include "instr/variant.h"

/* A segment that has an owner may be changing. */
static struct pk_error *find_values(struct pk_raw_file *file, struct pk_raw_run *run,
                                    struct pk_cursor *cursor, const struct pk_reporter *reporter) {
    const size_t block_count = run->module->blocks.count;
    if (!run->part.owner || !block_count)
        return pk_raw_find_values(run, cursor, reporter);
    PK_TRY(pk_vector_extend(&file->copies, 1));
    struct pk_live_copy *const copy = &file->copies.items[file->copies.count - 1];
    PK_TRY(pk_copy_live_blocks(*cursor, block_count, copy));
    struct pk_cursor copied =
        pk_cursor_over(cursor->path, (struct pk_bytes){copy->bytes.items, copy->bytes.count});
    copied.swap = cursor->swap;
    pk_read_bytes(cursor, copy->bytes.count);
    return pk_raw_find_values(run, copy->bytes.count ? &copied : cursor, reporter);
}

struct pk_error *pk_raw_file_init(struct pk_raw_file *file, const char *path,
                                  const struct pk_file *source, pk_find_module_fn *find_module,
                                  void *context, const struct pk_reporter *reporter) {
    *file = (struct pk_raw_file){0};
    for (struct pk_cursor cursor = pk_cursor_over(path, source->bytes); pk_raw_has_part(&cursor);) {
        PK_TRY(pk_vector_extend(&file->runs, 1));
        struct pk_raw_run *const run = &file->runs.items[file->runs.count - 1];
        PK_TRY(pk_raw_read_part(&cursor, &run->part));
        run->part.file = source;
        pk_raw_take_fingerprint(&run->part);
        PK_TRY(find_module(context, &run->part, &run->module));
        PK_TRY(find_values(file, run, &cursor, reporter));
        PK_TRY(pk_raw_find_box(&run->part, &cursor));

        /* A module without functions carries the runtime's default flags, which say nothing. */
        const struct pk_instr_profile *const shape = &run->module->shape;
        if (!file->has_records) {
            file->variant = shape->variant;
            file->has_records = shape->records.count > 0;
        } else if (shape->records.count) {
            PK_TRY(pk_variant_check_compatible(shape->variant, run->part.place, file->variant,
                                               "an earlier module in this file"));
            file->variant |= shape->variant;
        }
    }
    return NULL;
}

static struct pk_error *append_counters(const struct pk_raw_part *part,
                                        struct pk_instr_profile *profile) {
    const unsigned size = pk_raw_counter_size(part->variant);
    PK_TRY(pk_vector_reserve(&profile->counters, part->counters.size / size));
    for (size_t offset = 0; offset < part->counters.size; offset += size) {
        const uint8_t *const counter = part->counters.data + offset;
        profile->counters.items[profile->counters.count++] =
            size == 1 ? *counter == 0 : pk_load64(counter, part->records.target.swap);
    }
    return pk_vector_append(&profile->bitmaps, part->bitmap.data, part->bitmap.size);
}

static struct pk_error *add_empty_sites(struct pk_instr_profile *profile, size_t up_to) {
    while (profile->site_ends.count < up_to)
        PK_TRY(pk_vector_push(&profile->site_ends, (uint32_t)profile->values.count));
    return NULL;
}

static struct pk_error *append_values(const struct pk_raw_run *run,
                                      struct pk_instr_profile *profile) {
    const struct pk_raw_module *const module = run->module;
    const size_t base = profile->site_ends.count;
    PK_CLEANUP(pk_raw_addresses_deinit) struct pk_raw_addresses addresses = {0};
    PK_TRY(pk_raw_addresses_init(&addresses, module, &run->part));
    for (size_t i = 0; i < run->seen.count; i++) {
        const struct pk_seen_site site = run->seen.items[i];
        PK_TRY(add_empty_sites(profile, base + site.number));
        PK_TRY(pk_vector_reserve(&profile->values, site.count));
        pk_raw_resolve_site(&addresses, site, profile->values.items + profile->values.count);
        profile->values.count += site.count;
        PK_TRY(pk_vector_push(&profile->site_ends, (uint32_t)profile->values.count));
    }
    return add_empty_sites(profile, base + module->site_count);
}

struct pk_error *pk_raw_append_run(const struct pk_raw_run *run, struct pk_instr_profile *profile) {
    const struct pk_instr_profile *const shape = &run->module->shape;
    for (size_t i = 0; i < shape->records.count; i++) {
        struct pk_instr_record record = shape->records.items[i];
        record.first_counter += (uint32_t)profile->counters.count;
        record.first_bitmap_byte += (uint32_t)profile->bitmaps.count;
        record.first_site += (uint32_t)profile->site_ends.count;
        PK_TRY(pk_arena_copy(&profile->arena, record.name, &record.name));
        PK_TRY(pk_vector_push(&profile->records, record));
    }
    PK_TRY(append_counters(&run->part, profile));
    PK_TRY(append_values(run, profile));
    PK_TRY(pk_instr_copy_names(profile, &profile->vtable_names, shape->vtable_names.items,
                               shape->vtable_names.count));
    PK_TRY(pk_instr_copy_names(profile, &profile->build_ids, shape->build_ids.items,
                               shape->build_ids.count));
    profile->sources.raw_versions |= shape->sources.raw_versions;
    return pk_instr_check_size(profile, run->part.place.path);
}

void pk_raw_file_deinit(struct pk_raw_file *file) {
    for (size_t i = 0; i < file->copies.count; i++)
        pk_vector_deinit(&file->copies.items[i].bytes);
    pk_vector_deinit(&file->copies);
    for (size_t i = 0; i < file->runs.count; i++)
        pk_vector_deinit(&file->runs.items[i].seen);
    pk_vector_deinit(&file->runs);
}

/* The modules of one file, each made afresh. */
struct fresh_modules {
    const struct pk_raw_options *options;
    PK_VECTOR(struct pk_raw_module *) made;
};

static struct pk_error *make_module(void *context, const struct pk_raw_part *part,
                                    const struct pk_raw_module **module) {
    struct fresh_modules *const modules = context;
    PK_TRY(pk_vector_reserve(&modules->made, 1));
    struct pk_raw_module *made;
    PK_TRY(pk_allocate(&made, 1));
    modules->made.items[modules->made.count++] = made;
    *module = made;
    return pk_raw_module_init(made, part, modules->options);
}

static void free_modules(struct fresh_modules *modules) {
    for (size_t i = 0; i < modules->made.count; i++) {
        pk_raw_module_deinit(modules->made.items[i]);
        free(modules->made.items[i]);
    }
    pk_vector_deinit(&modules->made);
}

static struct pk_error *read_runs(const char *path, const struct pk_raw_options *options,
                                  const struct pk_reporter *reporter,
                                  struct pk_instr_profile *profile) {
    PK_CLEANUP(free_modules) struct fresh_modules modules = {.options = options};
    PK_CLEANUP(pk_raw_file_deinit) struct pk_raw_file file = {0};
    PK_TRY(pk_raw_file_init(&file, path, &profile->file, make_module, &modules, reporter));
    profile->variant = file.variant;
    for (size_t i = 0; i < file.runs.count; i++)
        PK_TRY(pk_raw_append_run(&file.runs.items[i], profile));
    return pk_raw_read_traces(&file, profile);
}

static struct pk_error *read_file(const struct pk_instr_source *source,
                                  struct pk_instr_profile *profile) {
    PK_TRY(read_runs(source->path, &(const struct pk_raw_options){0, source->binaries.correlator},
                     source->reporter, profile));
    /* All of it has been copied, and programs may be waiting for the file's lock. */
    pk_file_close(&profile->file);
    return NULL;
}

static enum pk_likeness sniff(const struct pk_glance *glance) {
    struct pk_raw_target target;
    return glance->bytes.size >= 8 && pk_raw_target_from_magic(glance->bytes.data, &target)
               ? pk_likeness_of_magic(glance)
               : PK_UNLIKE;
}

static void describe(struct pk_cursor in, struct pk_writer *out) {
    struct pk_raw_target target;
    if (!pk_raw_target_from_magic(pk_read_bytes(&in, 8).data, &target))
        return;
    in.swap = target.swap;
    const struct pk_raw_layout *const layout =
        pk_raw_layout_for(pk_read_u64(&in) & PK_VERSION_MASK);
    if (!layout)
        return;
    const struct pk_release_range writers = pk_releases_writing_raw(layout->version);
    pk_write_format(out, ", version %u, from LLVM %u", layout->version, writers.first->llvm);
    if (writers.last != writers.first)
        pk_write_format(out, " to %u", writers.last->llvm);
    pk_write_text(out, "; compilers read it after `profkit merge`");
}

const struct pk_instr_format pk_raw_format = {{&pk_instr_kind, "a raw instrumented profile",
                                               .sniff = sniff, .describe = describe,
                                               .is_irreplaceable = true},
                                              read_file};
