/* Parsing is nearly all of the work, so inputs are parsed a few at a time and added in order. */
#include "bolt/merge/parts.h"
#include "bolt/merge/yaml_check.h"
#include "bolt/merge/yaml_sum.h"

struct yaml_merger {
    const struct pk_merge_job *job;
    struct pk_yaml_profile *sum;
    unsigned threads_each;
    struct pk_map ids;
    struct pk_interner origins, events;
    bool has_header;
};

static struct pk_error *rename_functions(const struct pk_merge_job *job, const char *path,
                                         struct pk_yaml_profile *profile) {
    PK_CLEANUP(pk_interner_deinit) struct pk_interner old = profile->names;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    profile->names = (struct pk_interner){0};
    for (size_t i = 0; i < old.strings.count; i++) {
        struct pk_str name;
        uint32_t number;
        PK_TRY(pk_bolt_rename(job, old.strings.items[i], &scratch, &name));
        PK_TRY(pk_intern(&profile->names, name, &number));
        if (number != i)
            return pk_error_new(PK_ERROR_USAGE, pk_at_line(path, profile->functions.items[i].line),
                                "give each function a name of its own",
                                "the remapping names two functions %.*s", PK_STR_ARG(name));
    }
    return NULL;
}

static struct pk_error *parse(const void *sum, struct pk_intake *intake, void *slot) {
    const struct yaml_merger *const merger = sum;
    const struct pk_merge_job *const job = merger->job;
    const struct pk_input *const input = intake->input;
    struct pk_yaml_profile *const profile = slot;
    PK_TRY(pk_bolt_check_format(intake, &pk_bolt_yaml_format));
    PK_TRY(
        pk_yaml_read(profile, input->path, &intake->file, merger->threads_each, &intake->reporter));
    for (size_t i = 0; input->weight != 1 && i < profile->functions.count; i++)
        pk_yaml_function_scale(&profile->functions.items[i], input->weight);
    return pk_remap_is_set(job->remap) ? rename_functions(job, input->path, profile) : NULL;
}

static struct pk_error *check_fit(const void *sum, size_t input, const void *slot) {
    const struct yaml_merger *const merger = sum;
    return merger->has_header
               ? pk_yaml_check_fit(merger->sum, &merger->ids, slot, merger->job->inputs[input].path)
               : NULL;
}

/* Adds the parts of `list`, which `separator` divides, that are new. */
static struct pk_error *add_parts(struct pk_interner *parts, struct pk_str list, char separator) {
    for (struct pk_str part; list.size;) {
        pk_str_split(list, separator, &part, &list);
        uint32_t number;
        if (pk_str_trim(part).size)
            PK_TRY(pk_intern(parts, pk_str_trim(part), &number));
    }
    return NULL;
}

static struct pk_error *join_parts(const struct pk_interner *parts, const char *separator,
                                   struct pk_arena *arena, struct pk_str *joined) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer text = {0};
    for (size_t i = 0; i < parts->strings.count; i++) {
        pk_write_text(&text, i ? separator : "");
        pk_write_str(&text, parts->strings.items[i]);
    }
    PK_TRY(pk_writer_flush(&text));
    return pk_arena_copy(arena, pk_bytes_as_str(pk_writer_bytes(&text)), joined);
}

static struct pk_error *add_header(struct yaml_merger *merger, const struct pk_yaml_header *added,
                                   const char *path) {
    struct pk_yaml_header *const sum = &merger->sum->header;
    const struct pk_place place = pk_at_line(path, added->line);
    if (!merger->has_header) {
        *sum = (struct pk_yaml_header){.is_in_dfs_order = added->is_in_dfs_order,
                                       .uses_xxh3 = added->uses_xxh3};
        PK_TRY(pk_arena_copy(&merger->sum->text, added->binary_name, &sum->binary_name));
    } else if (!pk_str_equal(sum->binary_name, added->binary_name) &&
               !(pk_yaml_has_build_id(sum) && pk_yaml_has_build_id(added))) {
        pk_warn(merger->job->reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, place, "link with --build-id to be sure",
                             "this is a profile of %.*s, and the first input one of %.*s",
                             PK_STR_ARG(added->binary_name), PK_STR_ARG(sum->binary_name)));
    }
    if (!merger->has_header || (!pk_yaml_has_build_id(sum) && pk_yaml_has_build_id(added)))
        PK_TRY(pk_arena_copy(&merger->sum->text, added->build_id, &sum->build_id));
    merger->has_header = true;
    sum->flags |= added->flags;

    const size_t known_events = merger->events.strings.count;
    PK_TRY(add_parts(&merger->events, added->events, ','));
    if (known_events && merger->events.strings.count > known_events)
        pk_bolt_warn_of_other_event(merger->job, place);
    return add_parts(&merger->origins, added->origin, ';');
}

/* May move the function's lists out. */
static struct pk_error *add_function(struct yaml_merger *merger, struct pk_str name,
                                     struct pk_yaml_function *function) {
    struct pk_yaml_profile *const sum = merger->sum;
    uint32_t number;
    PK_TRY(pk_vector_reserve(&sum->functions, 1));
    PK_TRY(pk_intern(&sum->names, name, &number));
    if (number < sum->functions.count)
        return pk_yaml_function_add(&sum->functions.items[number], function);
    sum->functions.items[sum->functions.count++] = *function;
    *function = (struct pk_yaml_function){0};
    return pk_map_insert(&merger->ids, sum->functions.items[number].id, number);
}

static struct pk_error *add_profile(void *sum, size_t input, void *slot) {
    struct yaml_merger *const merger = sum;
    struct pk_yaml_profile *const added = slot;
    PK_TRY(add_header(merger, &added->header, merger->job->inputs[input].path));
    if (added->schema != PK_YAML_ANY_SCHEMA)
        merger->sum->schema = added->schema;
    for (size_t i = 0; i < added->functions.count; i++)
        if (pk_bolt_keeps(merger->job, added->names.strings.items[i]))
            PK_TRY(add_function(merger, added->names.strings.items[i], &added->functions.items[i]));
    for (size_t i = 0; i < added->checksums.pairs.count; i++) {
        const struct pk_pair pair = added->checksums.pairs.items[i];
        if (!pk_map_find(&merger->sum->checksums, pair.key))
            PK_TRY(pk_map_insert(&merger->sum->checksums, pair.key, pair.value));
    }
    return NULL;
}

static void release_slot(void *slot) { pk_yaml_profile_deinit(slot); }

static void merger_deinit(struct yaml_merger *merger) {
    pk_map_deinit(&merger->ids);
    pk_interner_deinit(&merger->origins);
    pk_interner_deinit(&merger->events);
}

struct pk_error *pk_yaml_merge(const struct pk_merge_job *job, struct pk_losses *losses,
                               struct pk_yaml_profile *merged) {
    const struct pk_bolt_schedule schedule = pk_bolt_schedule(job, PK_YAML_PART_SIZE);
    PK_CLEANUP(merger_deinit) struct yaml_merger merger = {job, merged, schedule.threads_each};
    const struct pk_ordered_steps steps = {schedule.inputs_at_once,
                                           sizeof(struct pk_yaml_profile),
                                           parse,
                                           check_fit,
                                           add_profile,
                                           release_slot};
    PK_TRY(pk_add_in_order(job, &steps, &merger, losses));
    for (size_t i = 0; i < merged->functions.count; i++) {
        if (pk_yaml_function_is_saturated(&merged->functions.items[i])) {
            pk_bolt_warn_of_overflow(job, merged->names.strings.items[i]);
            break;
        }
    }
    PK_TRY(join_parts(&merger.origins, "; ", &merged->text, &merged->header.origin));
    return join_parts(&merger.events, ",", &merged->text, &merged->header.events);
}
