/* Turns the text of a YAML profile into the model. reader.c does what comes before and after. */
#ifndef PK_BOLT_FORMATS_YAML_PARSER_H
#define PK_BOLT_FORMATS_YAML_PARSER_H

#include "bolt/formats/yaml/model.h"
#include "yaml/parts.h"

/* The descriptors may come last, so a node's `guid` is still the number of its descriptor. */
struct pk_yaml_parsed {
    struct pk_yaml_profile profile;
    PK_VECTOR(struct pk_pair) descriptors; /* Each is a GUID and its checksum. */
    bool is_marked;                        /* It ends in `...`. */
};

/* Fills a zeroed `parsed`. */
PK_NODISCARD struct pk_error *pk_yaml_parse(const char *path, const struct pk_yaml_part *part,
                                            struct pk_yaml_parsed *parsed);

/*
 * The same result from threads, which each take about `part_size` bytes of the file's text at a
 * time. If that is damaged or cannot be cut, returns false and leaves `parsed` zeroed.
 */
bool pk_yaml_parse_in_parts(const struct pk_file *file, struct pk_str text, size_t part_size,
                            uint64_t threads, struct pk_yaml_parsed *parsed);

static inline void pk_yaml_parsed_deinit(struct pk_yaml_parsed *parsed) {
    pk_yaml_profile_deinit(&parsed->profile);
    pk_vector_deinit(&parsed->descriptors);
}

#endif
