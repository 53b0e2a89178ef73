/* Parses runs of functions side by side, and joins them. */
#include "base/parallel.h"
#include "bolt/formats/yaml/parser.h"

struct parted_profile {
    const struct pk_file *file;
    struct pk_yaml_parts parts;
    struct pk_yaml_parsed *parsed; /* For each part. */
    struct pk_yaml_profile joined;
    struct pk_map ids; /* Of the joined functions. */
};

static struct pk_error *parse_part(void *context, size_t part, unsigned worker) {
    (void)worker;
    const struct parted_profile *const parted = context;
    PK_TRY(pk_yaml_parse("", &parted->parts.items[part], &parted->parsed[part]));
    pk_file_release(parted->file, pk_str_as_bytes(parted->parts.items[part].body));
    return NULL;
}

/* Nobody reads it: the parser finds the same fault in the whole text, and says where. */
static struct pk_error *contradiction(void) {
    return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE, NULL, "two parts contradict each other");
}

static struct pk_error *join_functions(struct parted_profile *parted,
                                       struct pk_yaml_profile *part) {
    struct pk_yaml_profile *const joined = &parted->joined;
    if (joined->schema == PK_YAML_ANY_SCHEMA) {
        joined->schema = part->schema;
        joined->schema_line = part->schema_line;
    } else if (part->schema != PK_YAML_ANY_SCHEMA && part->schema != joined->schema) {
        return contradiction();
    }
    for (size_t i = 0; i < part->functions.count; i++) {
        struct pk_yaml_function *const function = &part->functions.items[i];
        uint32_t number;
        PK_TRY(pk_intern(&joined->names, part->names.strings.items[i], &number));
        if (number != joined->functions.count || pk_map_find(&parted->ids, function->id))
            return contradiction();
        PK_TRY(pk_map_insert(&parted->ids, function->id, 0));
        PK_TRY(pk_vector_push(&joined->functions, *function));
        *function = (struct pk_yaml_function){0};
    }
    pk_vector_deinit(&part->functions);
    pk_interner_deinit(&part->names);
    return NULL;
}

static struct pk_error *parse_and_join(struct parted_profile *parted, uint64_t threads,
                                       struct pk_yaml_parsed *whole) {
    const size_t count = parted->parts.count;
    PK_TRY(pk_allocate(&parted->parsed, count));
    PK_TRY(pk_parallel_for(threads, count, parse_part, parted));
    for (size_t i = 0; i < count; i++)
        PK_TRY(join_functions(parted, &parted->parsed[i].profile));
    /* The last part has seen all that comes before and after the functions. */
    *whole = parted->parsed[count - 1];
    whole->profile.schema = parted->joined.schema;
    whole->profile.schema_line = parted->joined.schema_line;
    whole->profile.functions = parted->joined.functions;
    whole->profile.names = parted->joined.names;
    parted->parsed[count - 1] = (struct pk_yaml_parsed){0};
    parted->joined = (struct pk_yaml_profile){0};
    return NULL;
}

static void parted_profile_deinit(struct parted_profile *parted) {
    for (size_t i = 0; parted->parsed && i < parted->parts.count; i++)
        pk_yaml_parsed_deinit(&parted->parsed[i]);
    free(parted->parsed);
    pk_vector_deinit(&parted->parts);
    pk_yaml_profile_deinit(&parted->joined);
    pk_map_deinit(&parted->ids);
}

bool pk_yaml_parse_in_parts(const struct pk_file *file, struct pk_str text, size_t part_size,
                            uint64_t threads, struct pk_yaml_parsed *parsed) {
    PK_CLEANUP(parted_profile_deinit) struct parted_profile parted = {file};
    struct pk_error *error = pk_yaml_cut(text, "functions", part_size, &parted.parts);
    if (!error && parted.parts.count)
        error = parse_and_join(&parted, threads, parsed);
    const bool is_parsed = !error && parted.parts.count;
    pk_error_free(error);
    return is_parsed;
}
