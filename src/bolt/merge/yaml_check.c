#include "bolt/merge/yaml_check.h"

#include <inttypes.h>

#include "bolt/merge/parts.h"

bool pk_yaml_has_build_id(const struct pk_yaml_header *header) {
    return header->build_id.size && !pk_str_is(header->build_id, "<unknown>");
}

static struct pk_error *check_headers(const struct pk_yaml_header *sum,
                                      const struct pk_yaml_header *added, const char *path) {
    if (pk_yaml_has_build_id(sum) && pk_yaml_has_build_id(added) &&
        !pk_str_equal(sum->build_id, added->build_id))
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(path, added->build_id_line),
                            PK_BOLT_BUILDS_REMEDY,
                            "of a different build: its build ID is %.*s, and earlier inputs' %.*s",
                            PK_STR_ARG(added->build_id), PK_STR_ARG(sum->build_id));
    const unsigned sorts = PK_YAML_BRANCHES | PK_YAML_PLAIN_SAMPLES;
    if ((sum->flags & sorts) && (added->flags & sorts) && ((sum->flags ^ added->flags) & sorts))
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(path, added->flags_line),
                            "merge the two sorts apart, and prefer the branch data",
                            "branch data cannot be mixed with plain samples");
    if (sum->is_in_dfs_order != added->is_in_dfs_order || sum->uses_xxh3 != added->uses_xxh3)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(path, added->line),
                            "write all the profiles with one release of BOLT and the same options",
                            "dfs-order or hash-func differs from the earlier inputs'");
    return NULL;
}

static struct pk_error *differs(const char *path, uint32_t line, struct pk_str name,
                                const char *what) {
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(path, line), PK_BOLT_BUILDS_REMEDY,
                        "of a different build: %.*s has another %s than in the earlier inputs",
                        PK_STR_ARG(name), what);
}

static bool trees_agree(const struct pk_yaml_function *a, const struct pk_yaml_function *b) {
    if (a->guid && b->guid && (a->guid != b->guid || a->checksum != b->checksum))
        return false;
    return !a->nodes.count || !b->nodes.count ||
           (a->nodes.count == b->nodes.count &&
            memcmp(a->nodes.items, b->nodes.items, a->nodes.count * sizeof *a->nodes.items) == 0);
}

static struct pk_error *check_function(const struct pk_yaml_function *sum,
                                       const struct pk_yaml_function *added, struct pk_str name,
                                       const char *path) {
    if (sum->hash != added->hash)
        return differs(path, added->line, name, "hash");
    if (sum->block_total != added->block_total)
        return differs(path, added->line, name, "number of blocks");
    if (sum->id != added->id)
        return differs(path, added->line, name, "fid");
    if (!trees_agree(sum, added))
        return differs(path, added->line, name, "inline tree");
    for (size_t i = 0, j = 0; i < sum->blocks.count && j < added->blocks.count;) {
        const struct pk_yaml_block *const a = &sum->blocks.items[i];
        const struct pk_yaml_block *const b = &added->blocks.items[j];
        if (a->id == b->id && (a->hash != b->hash || a->instructions != b->instructions))
            return differs(path, b->line, name, "block here");
        i += a->id <= b->id;
        j += b->id <= a->id;
    }
    return NULL;
}

struct pk_error *pk_yaml_check_fit(const struct pk_yaml_profile *sum, const struct pk_map *ids,
                                   const struct pk_yaml_profile *added, const char *path) {
    PK_TRY(check_headers(&sum->header, &added->header, path));
    if (sum->schema != PK_YAML_ANY_SCHEMA && added->schema != PK_YAML_ANY_SCHEMA &&
        sum->schema != added->schema)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(path, added->schema_line),
                            "write all the profiles with one release of BOLT",
                            "the probes are in another schema than the earlier inputs'");
    for (size_t i = 0; i < added->functions.count; i++) {
        const struct pk_yaml_function *const function = &added->functions.items[i];
        const struct pk_str name = added->names.strings.items[i];
        const uint32_t known = pk_interner_find(&sum->names, name);
        if (known != PK_NONE)
            PK_TRY(check_function(&sum->functions.items[known], function, name, path));
        else if (pk_map_find(ids, function->id))
            return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(path, function->line),
                                PK_BOLT_BUILDS_REMEDY,
                                "of a different build: fid %u is not %.*s in the earlier inputs",
                                function->id, PK_STR_ARG(name));
    }
    for (size_t i = 0; i < added->checksums.pairs.count; i++) {
        const struct pk_pair pair = added->checksums.pairs.items[i];
        const uint64_t *const known = pk_map_find(&sum->checksums, pair.key);
        if (known && *known != pair.value)
            return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(path, added->checksums_line),
                                PK_BOLT_BUILDS_REMEDY,
                                "of a different build: GUID 0x%" PRIX64
                                " has another checksum than in the earlier inputs",
                                pair.key);
    }
    return NULL;
}
