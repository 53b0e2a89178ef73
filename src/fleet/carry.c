#include "fleet/carry.h"

#include "gen/bolt/generate.h"
#include "gen/generate.h"
#include "match/job.h"
#include "sample/write.h"

static const double fewest_samples = 4;

/* Fewer may all lie in one function that has changed. */
static const double fewest_telling_samples = 100;

struct carriage {
    const struct pk_fleet_job *job;
    const struct pk_stored_build *old, *new;
    struct pk_event_counts counts;
    struct pk_input input; /* Only names the counts. */
    struct pk_fleet_build *build;
};

static void carriage_deinit(struct carriage *carriage) {
    pk_event_counts_deinit(&carriage->counts);
}

static struct pk_gen_inputs inputs_of(const struct carriage *carriage) {
    return (struct pk_gen_inputs){
        carriage->old->path, &carriage->input, 1, .counted = &carriage->counts,
        .events = {.threads = carriage->job->threads, .reporter = carriage->job->reporter}};
}

static struct pk_error *generate_fdata(const struct carriage *carriage, struct pk_writer *out) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open_with(&object, carriage->old->path, carriage->old->debug_path));
    PK_CLEANUP(pk_image_deinit) struct pk_image image = {0};
    PK_TRY(pk_image_init(&image, &object));
    PK_CLEANUP(pk_fdata_deinit) struct pk_fdata profile = {0};
    PK_TRY(pk_count_into_fdata(&(struct pk_fdata_job){inputs_of(carriage)}, &image, &profile,
                               &(struct pk_bolt_tally){0}));
    if (!profile.code.records.count)
        return pk_object_error_stripped(&object, "symbols for the code that ran",
                                        "add its debug file to --binaries");
    PK_TRY(pk_fdata_write(&profile, carriage->job->threads, out));
    return pk_writer_flush(out);
}

static struct pk_error *generate_sample(const struct carriage *carriage, struct pk_writer *out) {
    struct pk_gen_options options = PK_GEN_DEFAULTS;
    options.inputs = inputs_of(carriage);
    options.debug_binary = carriage->old->debug_path;
    options.least_density = 0; /* One build is only a part of the profile. */
    PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
    PK_TRY(pk_generate(&options, &profile, &(struct pk_gen_report){0}));
    PK_TRY(
        pk_sample_write(&profile, &(struct pk_sample_write_options){PK_ENCODING_EXTBINARY}, out));
    return pk_writer_flush(out);
}

/* fdata is matched straight from the counts, and a sample profile once it has been made. */
static struct pk_error *match(const struct carriage *carriage, bool is_fdata,
                              struct pk_writer *out) {
    struct pk_match_job job = {.profile = carriage->input,
                               .counted = is_fdata ? &carriage->counts : NULL,
                               .old_binary = carriage->old->path,
                               .new_binary = carriage->new->path,
                               .old_debug_file = carriage->old->debug_path,
                               .new_debug_file = carriage->new->debug_path,
                               .threads = carriage->job->threads,
                               .reporter = carriage->job->reporter};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer stale = {0};
    if (!is_fdata)
        PK_TRY(generate_sample(carriage, &stale));
    job.profile.bytes = pk_writer_bytes(&stale);
    PK_CLEANUP(pk_match_result_deinit) struct pk_match_result result = {0};
    struct pk_error *const error = pk_match(&job, &result);
    if (result.is_unrelated)
        carriage->build->fate = PK_BUILD_FOREIGN;
    PK_TRY(error);
    carriage->build->matched = pk_matched_share(result.report.shares);
    PK_TRY(pk_match_write(&result, out, job.reporter));
    return pk_writer_flush(out);
}

static struct pk_error *convert(const struct carriage *carriage, struct pk_writer *out) {
    if (carriage->old->rival_path)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(carriage->old->path),
                            "keep one of them, with only the recordings that are of it",
                            "%s has the same build ID but other code, so nothing tells which ran",
                            carriage->old->rival_path);
    const bool is_fdata = carriage->job->encoding == PK_ENCODING_FDATA;
    if (carriage->old != carriage->new)
        return match(carriage, is_fdata, out);
    carriage->build->matched = 1;
    return (is_fdata ? generate_fdata : generate_sample)(carriage, out);
}

struct pk_error *pk_fleet_carry(const struct pk_fleet_job *job, struct pk_store *store,
                                const struct pk_fleet_sum *sum, struct pk_fleet_build *build,
                                struct pk_writer *out) {
    if (build->fate != PK_BUILD_USED)
        return NULL;
    PK_CLEANUP(carriage_deinit) struct carriage carriage = {job, .build = build};
    PK_TRY(pk_store_find_whole(store, store->new_key.text, &carriage.new));
    PK_TRY(pk_store_find_whole(store, build->key.data, &carriage.old));
    if (!carriage.old) {
        build->fate = PK_BUILD_LOST;
        return NULL;
    }
    build->file = carriage.old->path;
    PK_TRY(pk_fleet_sum_faded(sum, build->key, &carriage.counts));
    /* The few hottest branches that outlast fading say too little to be matched. */
    if (!carriage.counts.traces.count || (build->faded_samples < fewest_samples &&
                                          2 * build->faded_samples < (double)build->samples)) {
        build->fate = PK_BUILD_FADED;
        return NULL;
    }
    PK_CLEANUP(pk_writer_deinit) struct pk_writer name = {0};
    pk_write_format(&name, "the samples of %s%c", build->file, 0);
    PK_TRY(pk_writer_flush(&name));
    carriage.input = (struct pk_input){(const char *)name.data, 1};
    struct pk_error *const error = convert(&carriage, out);
    if (error && !pk_is_fault_of_input(error))
        return error;
    build->problem = error;
    if (error && error->code == PK_ERROR_INCOMPATIBLE &&
        build->faded_samples < fewest_telling_samples)
        build->fate = PK_BUILD_THIN;
    else if (error && build->fate == PK_BUILD_USED)
        build->fate = PK_BUILD_LOST;
    return NULL;
}
