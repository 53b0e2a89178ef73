/* The text encoding. text_lexer.h shows its lines. */
#include "sample/formats/encoders.h"

static void begin_line(struct pk_writer *out, size_t depth, uint64_t site) {
    pk_write_repeated(out, ' ', depth);
    pk_sample_print_site(out, site);
    pk_write_text(out, ": ");
}

static void write_pair(const struct pk_sample *profile, uint32_t name, uint64_t count,
                       struct pk_writer *out) {
    pk_write_str(out, pk_sample_name_text(profile, name));
    pk_write_char(out, ':');
    pk_write_decimal(out, count);
}

static void write_vtables(const struct pk_sample *profile, struct pk_sample_rows vtables,
                          size_t depth, struct pk_writer *out) {
    if (!vtables.count)
        return;
    begin_line(out, depth, vtables.items[0].site);
    pk_write_text(out, "vtables ");
    for (size_t i = 0; i < vtables.count; i++) {
        write_pair(profile, vtables.items[i].name, vtables.items[i].count, out);
        pk_write_char(out, ' ');
    }
    pk_write_char(out, '\n');
}

static void write_lines(const struct pk_sample *profile, uint32_t node, size_t depth,
                        struct pk_writer *out) {
    const struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
    struct pk_sample_rows calls = pk_sample_rows(profile, PK_SAMPLE_CALLS, node);
    struct pk_sample_rows vtables = pk_sample_rows(profile, PK_SAMPLE_VTABLES, node);
    for (size_t i = 0; i < lines.count; i++) {
        const uint64_t site = lines.items[i].site;
        begin_line(out, depth, site);
        pk_write_decimal(out, lines.items[i].count);
        const struct pk_sample_rows targets = pk_sample_take_site(&calls, site);
        for (size_t j = 0; j < targets.count; j++) {
            pk_write_char(out, ' ');
            write_pair(profile, targets.items[j].name, targets.items[j].count, out);
        }
        pk_write_char(out, '\n');
        write_vtables(profile, pk_sample_take_site(&vtables, site), depth, out);
    }
}

/* Takes the vtables up to `last_site`, and writes those that no line has written. */
static void write_other_vtables(const struct pk_sample *profile, struct pk_sample_rows *vtables,
                                struct pk_sample_rows *lines, uint64_t last_site, size_t depth,
                                struct pk_writer *out) {
    while (vtables->count && vtables->items->site <= last_site) {
        const uint64_t site = vtables->items->site;
        const struct pk_sample_rows here = pk_sample_take_site(vtables, site);
        if (!pk_sample_take_site(lines, site).count)
            write_vtables(profile, here, depth, out);
    }
}

static void write_metadata(struct pk_writer *out, size_t depth, const char *key, uint64_t value) {
    pk_write_repeated(out, ' ', depth);
    pk_write_text(out, key);
    pk_write_decimal(out, value);
    pk_write_char(out, '\n');
}

static void write_body(const struct pk_sample *profile, uint32_t node, size_t depth,
                       struct pk_writer *out) {
    const struct pk_sample_node *const nodes = profile->nodes.items;
    write_lines(profile, node, depth, out);

    struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
    struct pk_sample_rows vtables = pk_sample_rows(profile, PK_SAMPLE_VTABLES, node);
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    for (size_t i = 0; i < inlinees.count; i++) {
        const struct pk_sample_node *const inlinee = &nodes[inlinees.items[i]];
        if (inlinee->site)
            write_other_vtables(profile, &vtables, &lines, inlinee->site - 1, depth, out);
        begin_line(out, depth, inlinee->site);
        write_pair(profile, inlinee->name, inlinee->total, out);
        pk_write_char(out, '\n');
        write_body(profile, inlinees.items[i], depth + 1, out);
    }
    write_other_vtables(profile, &vtables, &lines, UINT64_MAX, depth, out);

    if (profile->traits.has_probes)
        write_metadata(out, depth, "!CFGChecksum: ", nodes[node].checksum);
    if (nodes[node].attributes)
        write_metadata(out, depth, "!Attributes: ", nodes[node].attributes);
}

struct pk_error *pk_sample_write_text(const struct pk_sample *profile,
                                      const struct pk_sample_write_options *options,
                                      struct pk_writer *out) {
    PK_TRY(pk_sample_check_text_names(profile));
    PK_AUTO_FREE uint32_t *functions = NULL;
    PK_TRY(pk_sample_hottest_first(profile, &functions));
    if (profile->traits.has_fs_discriminators)
        pk_write_text(out, PK_SAMPLE_FS_COMMENT "\n");
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct pk_sample_node *const function = &profile->nodes.items[functions[i]];
        if (profile->traits.has_contexts)
            pk_write_char(out, '[');
        pk_sample_print_context(out, profile, functions[i]);
        pk_write_text(out, profile->traits.has_contexts ? "]:" : ":");
        pk_write_decimal(out, function->total);
        pk_write_char(out, ':');
        pk_write_decimal(out, function->head);
        pk_write_char(out, '\n');
        write_body(profile, functions[i], 1, out);
        if (options->splits_layout && !pk_sample_inlinees(profile, functions[i]).count)
            pk_write_text(out, " !Flat\n");
    }
    return NULL;
}
