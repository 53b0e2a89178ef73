#include "code/probe_listing.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/output.h"
#include "code/probes.h"

static const char *const type_names[] = {
    [PK_PROBE_BLOCK] = "block",
    [PK_PROBE_INDIRECT_CALL] = "indirect call",
    [PK_PROBE_DIRECT_CALL] = "direct call",
};

static struct pk_probe_descriptor describe(const struct pk_probes *probes, uint32_t node) {
    const struct pk_probe_node *const item = &probes->nodes.items[node];
    return item->descriptor == PK_NONE
               ? (struct pk_probe_descriptor){.guid = item->guid, .name = pk_str_of("<unnamed>")}
               : probes->descriptors.items[item->descriptor];
}

/* Returns the first node past the subtree, as write_json() does. */
static uint32_t write_text(const struct pk_probes *probes, uint32_t index, size_t indent,
                           struct pk_writer *out) {
    const struct pk_probe_node *const node = &probes->nodes.items[index];
    const struct pk_probe_tree *const tree = &probes->trees.items[node->tree];
    const struct pk_probe_descriptor function = describe(probes, index);
    pk_write_repeated(out, ' ', indent);
    if (node->parent != PK_NONE)
        pk_write_format(out, "%" PRIu32 ": ", node->call_site);
    pk_write_str(out, function.name);
    pk_write_format(out, " (GUID %" PRIu64 ", checksum %" PRIu64 ")%s\n", function.guid,
                    function.checksum,
                    tree->is_placed || indent ? "" : ", at offsets from a missing symbol");
    for (uint32_t i = 0; i < node->probe_count; i++) {
        const struct pk_probe *const probe = &probes->probes.items[node->first_probe + i];
        pk_write_repeated(out, ' ', indent + 2);
        pk_write_decimal(out, probe->id);
        if (probe->discriminator)
            pk_write_format(out, ".%" PRIu32, probe->discriminator);
        pk_write_format(out, ": %s at 0x%" PRIx64 "%s\n", type_names[probe->type], probe->address,
                        pk_probe_is_dangling(probe) ? ", dangling" : "");
    }
    uint32_t next = index + 1;
    for (uint32_t i = 0; i < node->child_count; i++)
        next = write_text(probes, next, indent + 2, out);
    return next;
}

static uint32_t write_json(const struct pk_probes *probes, uint32_t index, struct pk_json *json) {
    const struct pk_probe_node *const node = &probes->nodes.items[index];
    const struct pk_probe_descriptor function = describe(probes, index);
    pk_json_begin_object(json, NULL);
    pk_json_string(json, "name", function.name);
    pk_json_number(json, "guid", function.guid);
    pk_json_number(json, "checksum", function.checksum);
    if (node->parent == PK_NONE)
        pk_json_bool(json, "placed", probes->trees.items[node->tree].is_placed);
    else
        pk_json_number(json, "call_site", node->call_site);
    pk_json_begin_array(json, "probes");
    for (uint32_t i = 0; i < node->probe_count; i++) {
        const struct pk_probe *const probe = &probes->probes.items[node->first_probe + i];
        pk_json_begin_object(json, NULL);
        pk_json_number(json, "id", probe->id);
        pk_json_number(json, "discriminator", probe->discriminator);
        pk_json_string(json, "type", pk_str_of(type_names[probe->type]));
        pk_json_number(json, "address", probe->address);
        if (pk_probe_is_dangling(probe))
            pk_json_bool(json, "dangling", true);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
    pk_json_begin_array(json, "inlined");
    uint32_t next = index + 1;
    for (uint32_t i = 0; i < node->child_count; i++)
        next = write_json(probes, next, json);
    pk_json_end_array(json);
    pk_json_end_object(json);
    return next;
}

static bool section_holds(const struct pk_object *object, enum pk_section_role role,
                          const struct pk_writer *encoded) {
    return pk_str_equal(pk_bytes_as_str(pk_object_section(object, role)->bytes),
                        pk_bytes_as_str(pk_writer_bytes(encoded)));
}

static struct pk_error *verify(const struct pk_object *object, const struct pk_probes *probes) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer descriptors = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer forest = {0};
    pk_probes_encode(probes, &descriptors, &forest);
    PK_TRY(pk_writer_flush(&descriptors));
    PK_TRY(pk_writer_flush(&forest));
    if (section_holds(object, PK_ROLE_PROBE_DESCRIPTORS, &descriptors) &&
        section_holds(object, PK_ROLE_PROBES, &forest))
        return NULL;
    return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(object->path),
                        "they were not written by clang for a little-endian target",
                        "encoding its probes again gives other bytes");
}

static struct pk_error *list(const struct pk_object *object, const struct pk_probes *probes,
                             const struct pk_probe_listing *listing) {
    PK_AUTO_VECTOR(uint32_t) roots = {0};
    const struct pk_str wanted = pk_str_of(listing->function ? listing->function : "");
    for (size_t i = 0; i < probes->trees.count; i++)
        if (pk_str_contains(describe(probes, probes->trees.items[i].root).name, wanted))
            PK_TRY(pk_vector_push(&roots, probes->trees.items[i].root));
    if (listing->function && !roots.count)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(object->path),
                            "give part of a mangled name; a function that is always inlined is "
                            "listed under its callers",
                            "no function with probes matches `%s`", listing->function);

    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, listing->output));
    if (listing->format == PK_PROBES_AS_JSON) {
        struct pk_json json = {.out = &output.writer, .indent = 2};
        pk_json_begin_array(&json, NULL);
        for (size_t i = 0; i < roots.count; i++)
            write_json(probes, roots.items[i], &json);
        pk_json_end_array(&json);
    } else {
        for (size_t i = 0; i < roots.count; i++)
            write_text(probes, roots.items[i], 0, &output.writer);
    }
    return pk_output_commit(&output);
}

struct pk_error *pk_list_probes(const char *binary, const struct pk_probe_listing *listing) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open(&object, binary));
    PK_CLEANUP(pk_symbols_deinit) struct pk_symbols symbols = {0};
    PK_TRY(pk_object_read_symbols(&object, &symbols));
    PK_CLEANUP(pk_probes_deinit) struct pk_probes probes = {0};
    PK_TRY(pk_probes_read(&probes, &object, &symbols, NULL));
    if (listing->verifies)
        PK_TRY(verify(pk_probe_file(&object), &probes));
    return list(&object, &probes, listing);
}
