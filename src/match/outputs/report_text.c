/* The report on a match as text and as JSON. */
#include "base/json.h"
#include "base/number.h"
#include "base/sort.h"
#include "match/outputs/report.h"

static const struct {
    const char *text, *json;
} bases[] = {[PK_BY_PROBES] = {"pseudo probes", "probes"},
             [PK_BY_LINES] = {"debug lines and instructions", "lines"},
             [PK_BY_IR] = {"the compiler's IR", "ir"}};

struct ranking {
    struct pk_pair *items; /* The values are rows. */
    size_t count, capacity;
};

static struct pk_error *rank_losses(const struct pk_match_report *report, uint64_t top,
                                    struct ranking *ranking) {
    for (size_t i = 0; i < report->rows.count; i++) {
        const struct pk_match_shares shares = report->rows.items[i].shares;
        /* In hundredths of a percent, so that what would print as zero is left out. */
        const double loss = 1e4 * (shares.inferred + shares.lost);
        if (loss >= 0.5)
            PK_TRY(pk_vector_push(ranking, (struct pk_pair){~(uint64_t)(1e6 * loss), i}));
    }
    PK_TRY(pk_sort_pairs(ranking->items, ranking->count));
    ranking->count = pk_min(ranking->count, top);
    return NULL;
}

static void print_sources(struct pk_writer *out, const struct pk_match_report *report) {
    if (report->sources.count)
        pk_write_format(out, "\n%-9s %7s %12s  From, to\n", "Source", "Scale", "Entries");
    for (size_t i = 0; i < report->sources.count; i++) {
        const struct pk_match_source *const source = &report->sources.items[i];
        pk_write_format(out, "%-9s %7.4f %12.0f  ", source->kind, source->scale, source->entries);
        pk_write_str(out, source->from);
        pk_write_text(out, " -> ");
        pk_write_str(out, source->to);
        pk_write_text(out, source->is_changed ? " (source changed)\n" : "\n");
    }
}

struct pk_error *pk_match_report_text(const struct pk_match_report *report, uint64_t top,
                                      struct pk_writer *out) {
    const struct pk_match_shares all = report->shares;
    if (report->dropped >= 0)
        pk_write_format(out,
                        "The compiler would have dropped%s %.1f%% of the old profile's counts\n",
                        report->basis == PK_BY_LINES ? " or misplaced" : "", 100 * report->dropped);
    pk_write_format(out, "Matched %.1f%% of the counts, by %s\n", 100 * pk_matched_share(all),
                    bases[report->basis].text);
    pk_write_format(out,
                    "  %5.1f%% exactly\n  %5.1f%% loosely\n  %5.1f%% inferred\n  %5.1f%% lost\n",
                    100 * all.exact, 100 * all.loose, 100 * all.inferred, 100 * all.lost);
    pk_write_format(out, "Functions that ran: %zu (", report->functions);
    if (report->basis != PK_BY_LINES)
        pk_write_format(out, "%zu changed, ", report->changed);
    pk_write_format(out, "%zu renamed, %zu gone)\n", report->renamed, report->removed);
    if (report->basis != PK_BY_IR)
        pk_write_format(out, "Calls: %zu newly inlined, %zu no longer inlined\n",
                        report->inlined_calls, report->outlined_calls);
    PK_AUTO_FREE struct ranking losses = {0};
    PK_TRY(rank_losses(report, top, &losses));
    if (losses.count)
        pk_write_format(out, "\n%8s %8s %8s  Function\n", "Inferred", "Lost", "Matched");
    for (size_t i = 0; i < losses.count; i++) {
        const struct pk_match_row *const row = &report->rows.items[losses.items[i].value];
        pk_write_format(out, "%7.2f%% %7.2f%% %7.2f%%  ", 100 * row->shares.inferred,
                        100 * row->shares.lost, 100 * pk_matched_share(row->shares));
        pk_write_str(out, row->name);
        pk_write_format(out, " (%s)\n", pk_match_reason_text(row->reason));
    }
    print_sources(out, report);
    return NULL;
}

static void write_shares(struct pk_json *json, struct pk_match_shares shares) {
    pk_json_real(json, "matched", pk_matched_share(shares));
    pk_json_real(json, "exact", shares.exact);
    pk_json_real(json, "loose", shares.loose);
    pk_json_real(json, "inferred", shares.inferred);
    pk_json_real(json, "lost", shares.lost);
}

static void write_source(struct pk_json *json, const struct pk_match_source *source) {
    pk_json_begin_object(json, NULL);
    pk_json_string(json, "kind", pk_str_of(source->kind));
    pk_json_string(json, "from", source->from);
    pk_json_string(json, "to", source->to);
    pk_json_real(json, "scale", source->scale);
    pk_json_real(json, "entries", source->entries);
    pk_json_bool(json, "source_changed", source->is_changed);
    pk_json_end_object(json);
}

struct pk_error *pk_match_report_json(const struct pk_match_report *report, uint64_t top,
                                      struct pk_writer *out) {
    PK_AUTO_FREE struct ranking losses = {0};
    PK_TRY(rank_losses(report, top, &losses));
    struct pk_json json = {out, 2};
    pk_json_begin_object(&json, NULL);
    pk_json_string(&json, "matched_by", pk_str_of(bases[report->basis].json));
    if (report->dropped >= 0)
        pk_json_real(&json, "dropped_if_stale", report->dropped);
    write_shares(&json, report->shares);
    pk_json_number(&json, "functions", report->functions);
    pk_json_number(&json, "changed_functions", report->changed);
    pk_json_number(&json, "renamed_functions", report->renamed);
    pk_json_number(&json, "removed_functions", report->removed);
    pk_json_number(&json, "inlined_calls", report->inlined_calls);
    pk_json_number(&json, "outlined_calls", report->outlined_calls);
    pk_json_begin_array(&json, "losses");
    for (size_t i = 0; i < losses.count; i++) {
        const struct pk_match_row *const row = &report->rows.items[losses.items[i].value];
        pk_json_begin_object(&json, NULL);
        pk_json_string(&json, "name", row->name);
        pk_json_string(&json, "reason", pk_str_of(pk_match_reason_text(row->reason)));
        write_shares(&json, row->shares);
        pk_json_end_object(&json);
    }
    pk_json_end_array(&json);
    pk_json_begin_array(&json, "sources");
    for (size_t i = 0; i < report->sources.count; i++)
        write_source(&json, &report->sources.items[i]);
    pk_json_end_array(&json);
    pk_json_end_object(&json);
    return NULL;
}
