#include "sample/show/dump.h"

static void begin_site(struct pk_json *json, uint64_t site) {
    pk_json_begin_object(json, NULL);
    pk_json_number(json, "line", pk_site_line(site));
    if (pk_site_discriminator(site))
        pk_json_number(json, "discriminator", pk_site_discriminator(site));
}

static void dump_calls(const struct pk_sample *profile, struct pk_sample_rows calls,
                       struct pk_json *json) {
    if (!calls.count)
        return;
    pk_json_begin_array(json, "calls");
    for (size_t i = 0; i < calls.count; i++) {
        pk_json_begin_object(json, NULL);
        pk_json_string(json, "function", pk_sample_name_text(profile, calls.items[i].name));
        pk_json_number(json, "samples", calls.items[i].count);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
}

static void dump_rows(const struct pk_sample *profile, uint32_t node,
                      enum pk_sample_table_kind table, struct pk_json *json) {
    const struct pk_sample_rows rows = pk_sample_rows(profile, table, node);
    struct pk_sample_rows calls = pk_sample_rows(profile, PK_SAMPLE_CALLS, node);
    if (!rows.count)
        return;
    pk_json_begin_array(json, table == PK_SAMPLE_LINES ? "body" : "vtables");
    for (size_t i = 0; i < rows.count; i++) {
        begin_site(json, rows.items[i].site);
        pk_json_number(json, "samples", rows.items[i].count);
        if (table == PK_SAMPLE_LINES)
            dump_calls(profile, pk_sample_take_site(&calls, rows.items[i].site), json);
        else
            pk_json_string(json, "vtable", pk_sample_name_text(profile, rows.items[i].name));
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
}

static void dump_details(const struct pk_sample *profile, uint32_t node, struct pk_writer *scratch,
                         struct pk_json *json) {
    const struct pk_sample_node *const instance = &profile->nodes.items[node];
    if (profile->traits.has_contexts && !instance->is_inlined)
        pk_json_string(json, "context", pk_sample_context(profile, node, scratch));
    if (instance->checksum)
        pk_json_number(json, "checksum", instance->checksum);
    if (instance->attributes)
        pk_json_number(json, "attributes", instance->attributes);
    dump_rows(profile, node, PK_SAMPLE_VTABLES, json);
}

void pk_sample_dump_function_json(const struct pk_sample *profile, uint32_t node,
                                  struct pk_writer *scratch, struct pk_json *json) {
    const struct pk_sample_node *const instance = &profile->nodes.items[node];
    pk_json_begin_object(json, NULL);
    pk_json_string(json, "name", pk_sample_name_text(profile, instance->name));
    pk_json_number(json, "total", instance->total);
    if (!instance->is_inlined)
        pk_json_number(json, "head", instance->head);
    if (scratch)
        dump_details(profile, node, scratch, json);
    dump_rows(profile, node, PK_SAMPLE_LINES, json);

    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    if (inlinees.count) {
        pk_json_begin_array(json, "callsites");
        for (size_t i = 0; i < inlinees.count; i++) {
            begin_site(json, profile->nodes.items[inlinees.items[i]].site);
            pk_json_begin_array(json, "samples");
            pk_sample_dump_function_json(profile, inlinees.items[i], scratch, json);
            pk_json_end_array(json);
            pk_json_end_object(json);
        }
        pk_json_end_array(json);
    }
    pk_json_end_object(json);
}
