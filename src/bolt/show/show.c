#include "bolt/show/show.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "bolt/listing.h"
#include "bolt/options.h"
#include "bolt/read.h"

struct bolt_report {
    struct pk_bolt_profile profile;
    struct pk_listing listing;
    size_t function_total, functions_with_probes;
    struct pk_ranking functions;     /* Those to list. */
    PK_VECTOR(struct pk_pair) edges; /* Those to list, as the value of each pair. */
};

static void report_deinit(struct bolt_report *report) {
    pk_bolt_profile_deinit(&report->profile);
    pk_listing_deinit(&report->listing);
    pk_vector_deinit(&report->functions);
    pk_vector_deinit(&report->edges);
}

static struct pk_str name_of(const struct bolt_report *report, uint32_t function) {
    return report->listing.edges->names.strings.items[function];
}

static struct pk_error *choose_functions(struct bolt_report *report, const char *wanted,
                                         bool *is_chosen, uint64_t most) {
    const struct pk_listing *const listing = &report->listing;
    PK_AUTO_FREE uint64_t *heat = NULL;
    PK_TRY(pk_allocate(&heat, listing->functions.count));
    for (uint32_t i = 0; i < listing->functions.count; i++) {
        heat[i] = listing->functions.items[i].counts[PK_EDGE_LOCAL];
        is_chosen[i] = !wanted || pk_str_contains(name_of(report, i), pk_str_of(wanted));
    }
    struct pk_ranking *const ranking = &report->functions;
    PK_TRY(pk_listing_rank(listing, heat, ranking));
    report->function_total = ranking->count;
    ranking->count = 0;
    for (size_t i = 0; i < report->function_total && ranking->count < most; i++)
        if (is_chosen[ranking->items[i]])
            ranking->items[ranking->count++] = ranking->items[i];
    return NULL;
}

static struct pk_error *choose_edges(struct bolt_report *report, const bool *is_chosen,
                                     uint64_t most) {
    const struct pk_fdata_table *const table = &report->listing.edges->code;
    for (size_t i = 0; i < table->records.count; i++)
        if (is_chosen[table->records.items[i].from.name])
            PK_TRY(pk_vector_push(&report->edges,
                                  (struct pk_pair){~table->records.items[i].count, i}));
    PK_TRY(pk_sort_pairs(report->edges.items, report->edges.count));
    report->edges.count = pk_min(report->edges.count, most);
    return NULL;
}

static struct pk_error *make_report(struct bolt_report *report, const struct pk_inspection *request,
                                    const struct pk_bolt_show_options *show) {
    PK_TRY(pk_bolt_read(request->inputs, request->reporter, &report->profile));
    PK_TRY(pk_listing_init(&report->listing, &report->profile));
    for (size_t i = 0; i < report->profile.yaml.functions.count; i++) {
        const struct pk_yaml_function *const function = &report->profile.yaml.functions.items[i];
        report->functions_with_probes += function->nodes.count || function->guid;
    }
    const uint64_t usual = request->function ? UINT64_MAX : PK_BOLT_USUAL_TOP;
    const uint64_t top = show->top.given ? show->top.value : usual;
    PK_AUTO_FREE bool *is_chosen = NULL;
    PK_TRY(pk_allocate(&is_chosen, report->listing.functions.count));
    PK_TRY(choose_functions(report, request->function, is_chosen,
                            show->shows_all_functions ? UINT64_MAX : top));
    return choose_edges(report, is_chosen, show->shows_counts ? UINT64_MAX : top);
}

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void print_place(struct pk_writer *out, const struct bolt_report *report,
                        struct pk_fdata_place place, bool is_named) {
    if (is_named)
        pk_write_str(out, name_of(report, place.name));
    if (report->listing.is_by_block && place.offset)
        pk_write_format(out, "%sblock %" PRIu64, is_named ? " " : "", place.offset - 1);
    else if (place.offset)
        pk_write_format(out, "+0x%" PRIx64, place.offset);
}

static void print_totals(struct pk_writer *out, const struct bolt_report *report) {
    const struct pk_listing *const listing = &report->listing;
    const struct pk_yaml_header *const header = &report->profile.yaml.header;
    pk_write_format(out, "Format: BOLT %s, %s%s\n", listing->is_by_block ? "YAML" : "fdata",
                    listing->edges->has_plain_samples ? "plain samples" : "branch data",
                    listing->edges->is_from_bolted_binary ? ", of a binary that BOLT rewrote" : "");
    if (listing->is_by_block)
        pk_write_format(out, "Binary: %.*s\nBuild ID: %.*s\nFunctions with probes: %zu\n",
                        PK_STR_ARG(header->binary_name), PK_STR_ARG(header->build_id),
                        report->functions_with_probes);
    pk_write_format(out, "Total functions: %zu\n", report->function_total);
    if (listing->edges->has_plain_samples)
        pk_write_format(out, "Total samples: %" PRIu64 "\n", listing->totals[PK_EDGE_LOCAL]);
    else
        pk_write_format(out,
                        "Total edges: %zu\nTotal branches: %" PRIu64 "\nTotal calls: %" PRIu64
                        "\nMispredicted: %" PRIu64 "\n",
                        listing->edges->code.records.count, listing->totals[PK_EDGE_LOCAL],
                        listing->totals[PK_EDGE_CALL], listing->mispredicted);
    if (listing->edges->loads.records.count)
        pk_write_format(out, "Memory records: %zu\n", listing->edges->loads.records.count);
}

static void print_text(struct pk_writer *out, const struct bolt_report *report) {
    const struct pk_listing *const listing = &report->listing;
    const bool is_sampled = listing->edges->has_plain_samples;
    print_totals(out, report);
    if (report->functions.count)
        pk_write_format(out, "\nHottest functions:\n%14s %7s %14s  Function\n",
                        is_sampled ? "Samples" : "Branches", "Share", "Entries");
    for (size_t i = 0; i < report->functions.count; i++) {
        const uint32_t number = report->functions.items[i];
        const struct pk_listed_function *const function = &listing->functions.items[number];
        pk_write_format(out, "%14" PRIu64 " %6.2f%% %14" PRIu64 "  ",
                        function->counts[PK_EDGE_LOCAL],
                        percent(function->counts[PK_EDGE_LOCAL], listing->totals[PK_EDGE_LOCAL]),
                        function->entries);
        pk_write_str(out, name_of(report, number));
        pk_write_char(out, '\n');
    }
    if (report->edges.count)
        pk_write_format(out, "\nHottest %s:\n%14s %14s  %s\n", is_sampled ? "places" : "edges",
                        "Count", "Mispredicted", is_sampled ? "Place" : "Edge");
    for (size_t i = 0; i < report->edges.count; i++) {
        const struct pk_fdata_record *const edge =
            &listing->edges->code.records.items[report->edges.items[i].value];
        pk_write_format(out, "%14" PRIu64 " %14" PRIu64 "  ", edge->count, edge->mispredicted);
        print_place(out, report, edge->from, true);
        if (!is_sampled) {
            pk_write_text(out, " -> ");
            print_place(out, report, edge->to, !pk_fdata_is_local(edge));
        }
        pk_write_char(out, '\n');
    }
}

static void print_json_place(struct pk_json *json, const char *key,
                             const struct bolt_report *report, struct pk_fdata_place place) {
    pk_json_begin_object(json, key);
    pk_json_string(json, "function", name_of(report, place.name));
    if (!report->listing.is_by_block)
        pk_json_number(json, "offset", place.offset);
    else if (place.offset)
        pk_json_number(json, "block", place.offset - 1);
    pk_json_end_object(json);
}

static void print_json_lists(struct pk_json *json, const struct bolt_report *report) {
    const struct pk_listing *const listing = &report->listing;
    const bool is_sampled = listing->edges->has_plain_samples;
    pk_json_begin_array(json, "functions");
    for (size_t i = 0; i < report->functions.count; i++) {
        const uint32_t number = report->functions.items[i];
        const struct pk_listed_function *const function = &listing->functions.items[number];
        pk_json_begin_object(json, NULL);
        pk_json_string(json, "name", name_of(report, number));
        pk_json_number(json, is_sampled ? "samples" : "branches", function->counts[PK_EDGE_LOCAL]);
        pk_json_number(json, "calls", function->counts[PK_EDGE_CALL]);
        pk_json_number(json, "entries", function->entries);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
    pk_json_begin_array(json, "edges");
    for (size_t i = 0; i < report->edges.count; i++) {
        const struct pk_fdata_record *const edge =
            &listing->edges->code.records.items[report->edges.items[i].value];
        pk_json_begin_object(json, NULL);
        print_json_place(json, "from", report, edge->from);
        if (!is_sampled)
            print_json_place(json, "to", report, edge->to);
        pk_json_number(json, "count", edge->count);
        pk_json_number(json, "mispredicted", edge->mispredicted);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
}

static void print_json(struct pk_writer *out, const struct bolt_report *report) {
    const struct pk_listing *const listing = &report->listing;
    struct pk_json json = {out, 2};
    pk_json_begin_object(&json, NULL);
    pk_json_string(&json, "format", pk_str_of(listing->is_by_block ? "bolt-yaml" : "fdata"));
    pk_json_bool(&json, "plain_samples", listing->edges->has_plain_samples);
    if (listing->is_by_block) {
        pk_json_string(&json, "binary", report->profile.yaml.header.binary_name);
        pk_json_string(&json, "build_id", report->profile.yaml.header.build_id);
        pk_json_number(&json, "functions_with_probes", report->functions_with_probes);
    }
    pk_json_number(&json, "total_functions", report->function_total);
    pk_json_number(&json, "total_edges", listing->edges->code.records.count);
    pk_json_number(&json, listing->edges->has_plain_samples ? "total_samples" : "total_branches",
                   listing->totals[PK_EDGE_LOCAL]);
    pk_json_number(&json, "total_calls", listing->totals[PK_EDGE_CALL]);
    pk_json_number(&json, "mispredicted", listing->mispredicted);
    print_json_lists(&json, report);
    pk_json_end_object(&json);
}

struct pk_error *pk_bolt_show(const struct pk_inspection *inspection, struct pk_writer *out) {
    PK_CLEANUP(report_deinit) struct bolt_report report = {0};
    PK_TRY(make_report(&report, inspection, inspection->options));
    (inspection->is_json ? print_json : print_text)(out, &report);
    return NULL;
}
