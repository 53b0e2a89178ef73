#include "fleet/table.h"

#include <stdio.h>

#include "base/json.h"
#include "events/listing.h"

enum { MOST_LOSSES_LISTED = 20, MOST_HOSTS_LISTED = 3, KEY_WIDTH = 16 };

struct span_text {
    char text[24];
};

static struct span_text format_span(uint64_t seconds) {
    static const struct {
        uint64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    size_t unit = 0;
    while (unit + 1 < PK_COUNT_OF(units) && seconds < units[unit].seconds)
        unit++;
    struct span_text span;
    snprintf(span.text, sizeof span.text, seconds < 100 * units[0].seconds ? "%.3g%c" : "%.0f%c",
             pk_share(seconds, units[unit].seconds), units[unit].letter);
    return span;
}

static uint64_t age_of(const struct pk_fleet_summary *summary, uint64_t time) {
    return summary->sum->newest - pk_min(time, summary->sum->newest);
}

static const char *build_problem(const struct pk_fleet_build *build) {
    if (build->fate == PK_BUILD_FOREIGN)
        return "another program";
    if (build->fate == PK_BUILD_THIN)
        return "too few samples to be matched";
    if (build->problem)
        return build->problem->message;
    return build->key.size ? "not among the binaries" : "recorded without a build ID";
}

static const char *cause_of(const struct pk_fleet_loss *loss) {
    if (loss->build)
        return loss->entry->state == PK_ENTRY_NO_BUILD && loss->build->file
                   ? "not among the binaries when it was counted"
                   : build_problem(loss->build);
    return loss->entry->state == PK_ENTRY_EMPTY ? "no sample is in a build of the program"
                                                : loss->entry->problem.data;
}

static void write_build(const struct pk_fleet_summary *summary, const struct pk_fleet_build *build,
                        struct pk_writer *out) {
    pk_write_format(out, "%-*.*s  %10zu  %6.1f%%  %6s  ", KEY_WIDTH, KEY_WIDTH,
                    build->key.size ? build->key.data : "?", build->recordings, 100 * build->share,
                    format_span(age_of(summary, build->newest)).text);
    if (build->fate == PK_BUILD_USED)
        pk_write_format(out, "%6.1f%%  %s\n", 100 * build->matched, build->file);
    else if (build->fate == PK_BUILD_FADED)
        pk_write_format(out, "%7s  %s\n", "faded", build->file);
    else
        pk_write_format(out, "%7s  %s: %s\n", build->fate == PK_BUILD_LOST ? "lost" : "",
                        build->program.data, build_problem(build));
    if (build->fate == PK_BUILD_LOST && build->problem && build->problem->remedy)
        pk_write_format(out, "  note: %s\n", build->problem->remedy);
}

static void write_losses(const struct pk_fleet_summary *summary, struct pk_writer *out) {
    pk_write_text(out, summary->lost.count ? "\nLost:\n" : "");
    for (size_t i = 0; i < pk_min(summary->lost.count, MOST_LOSSES_LISTED); i++) {
        const struct pk_fleet_loss *const loss = &summary->lost.items[i];
        pk_write_format(out, "  %s: ", loss->entry->recording.data);
        if (loss->share < 1)
            pk_write_format(out, "%.3g%% of it: ", 100 * loss->share);
        if (loss->build && loss->build->key.size)
            pk_write_format(out, "build %s: ", loss->build->key.data);
        pk_write_format(out, "%s\n", cause_of(loss));
    }
    if (summary->lost.count > MOST_LOSSES_LISTED)
        pk_write_format(out, "  and %zu more, which --json lists\n",
                        summary->lost.count - MOST_LOSSES_LISTED);
}

void pk_fleet_write_table(const struct pk_fleet_summary *summary, struct pk_writer *out) {
    pk_write_format(out, "%-*s  Recordings  Samples     Age  Matched  Binary\n", KEY_WIDTH,
                    "Build");
    for (size_t i = 0; i < summary->builds.count; i++)
        write_build(summary, &summary->builds.items[i], out);
    pk_write_format(out, "\nUsed %zu of %zu recordings", pk_losses_usable(&summary->losses),
                    summary->losses.inputs);
    if (summary->from_cache)
        pk_write_format(out, " (%zu from the cache)", summary->from_cache);
    pk_write_format(out, ", and matched %.1f%% of their counts.\n", 100 * summary->matched);
    if (summary->hosts.count && summary->sum->half_life)
        pk_write_format(out, "Samples fade by half every %s before %s.\n",
                        format_span(summary->sum->half_life).text,
                        pk_format_time(summary->sum->newest).text);
    for (size_t i = 0; i < pk_min(summary->hosts.count, MOST_HOSTS_LISTED); i++) {
        if (!i)
            pk_write_format(out, "Hosts: %zu. Largest:", summary->hosts.count);
        pk_write_format(out, "%s %s %.1f%%", i ? "," : "", summary->hosts.items[i].name.data,
                        100 * summary->hosts.items[i].share);
    }
    pk_write_text(out, summary->hosts.count ? ".\n" : "");
    write_losses(summary, out);
}

static void write_build_json(const struct pk_fleet_summary *summary,
                             const struct pk_fleet_build *build, struct pk_json *json) {
    static const char *const fates[] = {[PK_BUILD_USED] = "used",
                                        [PK_BUILD_FADED] = "faded",
                                        [PK_BUILD_LOST] = "lost",
                                        [PK_BUILD_FOREIGN] = "foreign",
                                        [PK_BUILD_THIN] = "thin"};
    pk_json_begin_object(json, NULL);
    pk_json_string(json, "build_id", build->key);
    pk_json_string(json, "ran_as", build->program);
    if (build->file)
        pk_json_string(json, "binary", pk_str_of(build->file));
    pk_json_string(json, "state", pk_str_of(fates[build->fate]));
    pk_json_number(json, "recordings", build->recordings);
    pk_json_number(json, "samples", build->samples);
    pk_json_real(json, "share", build->share);
    pk_json_number(json, "age_seconds", age_of(summary, build->newest));
    pk_json_number(json, "oldest_age_seconds", age_of(summary, build->oldest));
    if (build->fate == PK_BUILD_USED)
        pk_json_real(json, "matched", build->matched);
    else if (build->fate == PK_BUILD_LOST)
        pk_json_string(json, "cause", pk_str_of(build_problem(build)));
    pk_json_end_object(json);
}

void pk_fleet_write_json(const struct pk_fleet_summary *summary, struct pk_writer *out) {
    struct pk_json json = {out, 2};
    pk_json_begin_object(&json, NULL);
    pk_json_number(&json, "recordings", summary->losses.inputs);
    pk_json_number(&json, "used", pk_losses_usable(&summary->losses));
    pk_json_number(&json, "from_cache", summary->from_cache);
    pk_json_real(&json, "matched", summary->matched);
    pk_json_number(&json, "half_life_seconds", summary->sum->half_life);
    pk_json_string(&json, "newest", pk_str_of(pk_format_time(summary->sum->newest).text));
    pk_json_begin_array(&json, "builds");
    for (size_t i = 0; i < summary->builds.count; i++)
        write_build_json(summary, &summary->builds.items[i], &json);
    pk_json_end_array(&json);
    pk_json_begin_array(&json, "hosts");
    for (size_t i = 0; i < summary->hosts.count; i++) {
        pk_json_begin_object(&json, NULL);
        pk_json_string(&json, "name", summary->hosts.items[i].name);
        pk_json_number(&json, "recordings", summary->hosts.items[i].recordings);
        pk_json_real(&json, "share", summary->hosts.items[i].share);
        pk_json_end_object(&json);
    }
    pk_json_end_array(&json);
    pk_json_begin_array(&json, "lost");
    for (size_t i = 0; i < summary->lost.count; i++) {
        const struct pk_fleet_loss *const loss = &summary->lost.items[i];
        pk_json_begin_object(&json, NULL);
        pk_json_string(&json, "recording", loss->entry->recording);
        if (loss->build)
            pk_json_string(&json, "build_id", loss->build->key);
        pk_json_real(&json, "share", loss->share);
        pk_json_string(&json, "cause", pk_str_of(cause_of(loss)));
        pk_json_end_object(&json);
    }
    pk_json_end_array(&json);
    pk_json_end_object(&json);
    pk_write_char(out, '\n');
}
