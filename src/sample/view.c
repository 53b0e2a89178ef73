#include "sample/view.h"

#include "sample/profile.h"

static void print_site(const char *noun, uint64_t site, enum pk_site_role role,
                       struct pk_writer *out) {
    if (role != PK_SITE_OF_LINE)
        pk_write_text(out, role == PK_SITE_OF_VTABLE ? "vtable at " : "call at ");
    pk_write_text(out, noun);
    pk_sample_print_site(out, site);
}

static void print_line(uint64_t site, enum pk_site_role role, struct pk_writer *out) {
    print_site("line +", site, role, out);
}

static void print_probe(uint64_t site, enum pk_site_role role, struct pk_writer *out) {
    print_site("probe ", site, role, out);
}

struct pk_legend pk_sample_legend(const void *model) {
    static const char *const descriptions[2][2] = {
        {"Line-based sample profile", "Line-based sample profile with calling contexts"},
        {"Probe-based sample profile", "Probe-based sample profile with calling contexts"}};
    const struct pk_sample_traits traits = ((const struct pk_sample *)model)->traits;
    return (struct pk_legend){descriptions[traits.has_probes][traits.has_contexts],
                              "samples",
                              traits.has_probes ? "probes" : "lines",
                              .has_entries = true,
                              .has_threshold = true,
                              .print_site = traits.has_probes ? print_probe : print_line};
}

struct pk_error *pk_sample_visit(const void *model, const struct pk_visitor *visitor) {
    const struct pk_sample *const profile = model;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    for (size_t i = 0; i < profile->functions.count; i++) {
        const uint32_t number = profile->functions.items[i];
        const struct pk_sample_node *const node = &profile->nodes.items[number];
        const struct pk_function_view function = {pk_sample_context(profile, number, &scratch),
                                                  node->checksum, node->total, node->head};
        PK_TRY(visitor->function(visitor->context, &function));
    }
    return pk_writer_flush(&scratch);
}
