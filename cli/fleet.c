/* `profkit fleet`: from a fleet's recordings to a profile of the build that ships next. */
#include <math.h>
#include <unistd.h>

#include "base/replace.h"
#include "cli/command.h"
#include "cli/losses.h"
#include "fleet/table.h"
#include "profile/input_list.h"

enum table_format { TABLE_TEXT, TABLE_JSON };

struct fleet_options {
    struct pk_fleet_job job;
    struct string_list stores, input_lists, weighted_inputs;
    const char *half_life;
    struct loss_options losses;
    enum table_format table_format;
};

#define FIELD(name) STORED_IN(struct fleet_options, name)

static const struct option_choice formats[] = {{"extbinary", PK_ENCODING_EXTBINARY},
                                               {"text", PK_ENCODING_TEXT},
                                               {"fdata", PK_ENCODING_FDATA},
                                               {0}};

static const struct option_choice table_formats[] = {
    {"text", TABLE_TEXT}, {"json", TABLE_JSON}, {0}};

static const struct option options[] = {
    {"binary", "The build to make a profile for", FIELD(job.binary), .value_name = "FILE"},
    {"binaries", "A folder of past builds and their debug files, under any names", FIELD(stores),
     .value_name = "DIR"},
    {"output", "Write the profile to FILE", FIELD(job.output), .alias = "o", .value_name = "FILE"},
    {"format", "fdata is for BOLT, the others for clang (default: extbinary; fdata for *.fdata)",
     FIELD(job.encoding), .choices = formats},
    {"input-files", "Read recordings from FILE, a [WEIGHT,]PATH on each line", FIELD(input_lists),
     .alias = "f", .value_name = "FILE"},
    {"weighted-input", "Count PATH's samples WEIGHT times", FIELD(weighted_inputs),
     .value_name = "WEIGHT,PATH"},
    {"half-life", "Samples this much older count half: 90m, 12h, 7d (default), 2w or none",
     FIELD(half_life), .value_name = "TIME"},
    {"cache", "Keep each recording's counts here, for later runs", FIELD(job.cache),
     .value_name = "DIR"},
    LOSS_OPTIONS,
    {"min-matched", "Fail if less of the counts is matched to the new build",
     FIELD(job.least_matched_percent), .value_name = "PERCENT", .most = 100},
    {"max-host-share", "Fail if one host has more of the samples", FIELD(job.most_host_percent),
     .value_name = "PERCENT", .most = 100},
    {"show-format", "How to print the table", FIELD(table_format), .choices = table_formats},
    {"json", "The same as --show-format=json", FIELD(table_format), .sets = TABLE_JSON},
    {"partial", "Write the sum so far, which a later run takes among its recordings",
     FIELD(job.is_partial)},
    {"num-threads", "Threads to use (default: one for each processor)", FIELD(job.threads),
     .alias = "j"},
    {0},
};

static const struct fleet_options defaults = {.half_life = "7d"};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *parse_half_life(const char *text, uint64_t *seconds) {
    static const char letters[] = "smhdw";
    static const double units[] = {1, 60, 3600, 86400, 604800}, longest = 1e15;
    *seconds = 0;
    if (strcmp(text, "none") == 0)
        return NULL;
    char *end;
    const double number = strtod(text, &end);
    const char *const letter = strlen(end) == 1 ? strchr(letters, *end) : NULL;
    const double span = letter ? number * units[letter - letters] : 0;
    if (!(span >= 1 && span <= longest))
        return usage_error("give a number and s, m, h, d or w, such as 7d; or none",
                           "--half-life cannot be '%s'", text);
    *seconds = (uint64_t)llround(span);
    return NULL;
}

static struct pk_error *check(const struct pk_fleet_job *job, const struct parsed_options *parsed) {
    static const char *const of_last_step[] = {"format",      "failure-mode",   "max-lost",
                                               "min-matched", "max-host-share", "show-format",
                                               "json"};
    for (size_t i = 0; job->is_partial && i < PK_COUNT_OF(of_last_step); i++)
        if (options_were_given(parsed, of_last_step[i]))
            return usage_error("give it to the run that makes the profile",
                               "--%s does not apply to a partial sum", of_last_step[i]);
    if (!job->binary)
        return usage_error("add --binary FILE", "the new build is not named");
    return job->output ? NULL : usage_error("add -o FILE", "the output is not named");
}

static struct pk_error *print_table(const void *context, const struct pk_fleet_summary *summary) {
    const struct fleet_options *const given = context;
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer out = strcmp(given->job.output, "-") == 0
                               ? pk_writer_to_fd(STDERR_FILENO, "standard error")
                               : pk_writer_to_fd(STDOUT_FILENO, "standard output");
    (given->table_format == TABLE_JSON ? pk_fleet_write_json : pk_fleet_write_table)(summary, &out);
    return pk_writer_flush(&out);
}

/* A partial sum's recordings were listed elsewhere, and one that has gone since is only lost. */
static struct pk_error *add_argument(struct pk_input_list *list, const char *path,
                                     bool is_partial) {
    if (is_partial && strcmp(path, "-") != 0 && access(path, F_OK) != 0)
        return pk_vector_push(&list->inputs, (struct pk_input){path, 1});
    return pk_inputs_add_path(list, path, 1);
}

static struct pk_error *run(struct invocation *invocation) {
    const struct parsed_options *const parsed = &invocation->options;
    const struct fleet_options *const given = options_values(parsed, &group);
    struct pk_fleet_job job = given->job;
    PK_TRY(check(&job, parsed));
    PK_TRY(parse_half_life(given->half_life, &job.half_life));
    PK_TRY(pk_refuse_to_replace(job.output, given->input_lists.items, given->input_lists.count));
    PK_CLEANUP(pk_inputs_deinit) struct pk_input_list list = {.output = job.output};
    for (size_t i = 0; i < parsed->arguments.count; i++)
        PK_TRY(add_argument(&list, parsed->arguments.items[i], job.is_partial));
    for (size_t i = 0; i < given->weighted_inputs.count; i++)
        PK_TRY(pk_inputs_add_weighted(&list, given->weighted_inputs.items[i]));
    for (size_t i = 0; i < given->input_lists.count; i++)
        PK_TRY(pk_inputs_add_list(&list, given->input_lists.items[i]));
    if (!list.inputs.count)
        return usage_error("name recordings or folders of them, or list them with -f",
                           "there are no recordings");
    if (job.encoding == PK_ENCODING_DEFAULT && pk_has_extension(job.output, "fdata"))
        job.encoding = PK_ENCODING_FDATA;
    job.inputs = list.inputs.items;
    job.input_count = list.inputs.count;
    job.stores = given->stores.items;
    job.store_count = given->stores.count;
    job.loss_policy = loss_policy_of(&given->losses, parsed);
    job.reporter = invocation->reporter;
    job.on_summary = print_table;
    job.context = given;
    return pk_fleet(&job);
}

const struct command fleet_command = {
    .name = "fleet",
    .purpose = "Make one profile of a new build from the recordings of many hosts and builds",
    .arguments = "RECORDING|DIRECTORY...",
    .example = "profkit fleet --binaries=releases --binary=app -o app.prof recordings/",
    .groups = {&group},
    .run = run,
};
