#include "sample/write.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "sample/formats/formats.h"

const struct pk_sample_format *pk_sample_format_of(enum pk_encoding encoding) {
    for (const struct pk_format *const *row = pk_sample_kind.formats; *row; row++)
        if (((const struct pk_sample_format *)*row)->encoding == encoding)
            return (const struct pk_sample_format *)*row;
    return &pk_extbinary_format;
}

static struct pk_error *check_features(const struct pk_sample *profile,
                                       const struct pk_sample_format *format,
                                       const struct pk_reporter *reporter) {
    const struct pk_sample_traits traits = profile->traits;
    const struct {
        enum pk_sample_feature feature;
        bool is_present;
        const char *what;
        const char *remedy;      /* Where it is refused. */
        const char *consequence; /* Where it is lost. */
    } features[] = {
        {PK_SAMPLE_CONTEXTS, traits.has_contexts, "calling contexts",
         "write extbinary or text, or pass --convert-sample-profile-layout=nest"},
        {PK_SAMPLE_PROBES, traits.has_probes, "probe checksums", "write extbinary or text"},
        {PK_SAMPLE_SYMBOLS, profile->symbols.strings.count, "the symbol list"},
        {PK_SAMPLE_PARTIAL_MARK, traits.is_partial, "the mark of a partial profile"},
        {PK_SAMPLE_MD5_NAMES, pk_sample_has_hashed_names(profile), "MD5 names", "write extbinary",
         "; they become numbers, which a compiler will not match"},
        {PK_SAMPLE_PREINLINING, traits.is_preinlined, "the pre-inliner's decisions"},
        {PK_SAMPLE_FS_MARK, traits.has_fs_discriminators,
         "the mark of flow-sensitive discriminators", "write extbinary or text"},
        {PK_SAMPLE_VTABLE_COUNTS, profile->tables[PK_SAMPLE_VTABLES].rows.count, "vtable counts"},
    };
    for (size_t i = 0; i < PK_COUNT_OF(features); i++)
        if (features[i].is_present && format->refuses & features[i].feature)
            return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, features[i].remedy,
                                "the %s encoding cannot hold %s", format->name, features[i].what);
    for (size_t i = 0; i < PK_COUNT_OF(features); i++)
        if (features[i].is_present && format->loses & features[i].feature)
            pk_warn(reporter,
                    pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE,
                                 "write extbinary to keep everything",
                                 "the %s encoding cannot hold %s%s", format->name, features[i].what,
                                 features[i].consequence ? features[i].consequence : ""));
    return NULL;
}

static void warn_if_ignored(const struct pk_sample_write_options *options, bool is_ignored,
                            const char *name, const char *encoding) {
    if (!is_ignored)
        return;
    char remedy[64];
    snprintf(remedy, sizeof remedy, "write %s to use it", encoding);
    pk_warn(options->reporter,
            pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, remedy, "--%s is ignored", name));
}

static void check_options(const struct pk_sample_write_options *options,
                          const struct pk_sample_format *format) {
    const char *const extbinary = pk_extbinary_format.name;
    warn_if_ignored(options, options->uses_md5 && !format->has_sections, "use-md5", extbinary);
    warn_if_ignored(options, options->compresses && !format->has_sections, "compress-all-sections",
                    extbinary);
    warn_if_ignored(options, options->splits_layout && !format->can_split, "split-layout",
                    extbinary);
    warn_if_ignored(options, options->gcov_version && format != &pk_gcc_format, "gcov-version",
                    pk_gcc_format.name);
}

/* Leaves the `count` hottest in `view`'s own list of functions. `heat_ranks` goes by node. */
static void keep_hottest(struct pk_sample *view, const uint32_t *heat_ranks, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < view->functions.count; i++)
        if (heat_ranks[view->functions.items[i]] < count)
            view->functions.items[kept++] = view->functions.items[i];
    view->functions.count = kept;
}

/* Shrinks by the square of the excess, as LLVM does, so that both keep the same functions. */
static struct pk_error *write_within_limit(const struct pk_sample *profile,
                                           const struct pk_sample_write_options *options,
                                           pk_sample_write_fn *write, struct pk_writer *out) {
    PK_AUTO_FREE uint32_t *functions = NULL;
    PK_AUTO_FREE uint32_t *heat_ranks = NULL;
    PK_TRY(pk_sample_hottest_first(profile, &functions));
    PK_TRY(pk_allocate(&heat_ranks, profile->nodes.count));
    for (uint32_t rank = 0; rank < profile->functions.count; rank++)
        heat_ranks[functions[rank]] = rank;
    for (size_t i = 0; i < profile->functions.count; i++)
        functions[i] = profile->functions.items[i];
    struct pk_sample view = *profile;
    view.functions.items = functions;

    PK_CLEANUP(pk_writer_deinit) struct pk_writer attempt = {0};
    do {
        attempt.size = 0;
        PK_TRY(write(&view, options, &attempt));
        PK_TRY(pk_writer_flush(&attempt));
        if (attempt.size <= options->size_limit) {
            pk_write(out, attempt.data, attempt.size);
            return NULL;
        }
        const double share = (double)options->size_limit / (double)attempt.size;
        const size_t guess = (size_t)round((double)view.functions.count * share * share);
        keep_hottest(&view, heat_ranks, pk_min(pk_max(guess, 1), view.functions.count - 1));
    } while (view.functions.count);
    return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "raise --output-size-limit",
                        "not even the hottest function fits the limit of %" PRIu64 " bytes",
                        options->size_limit);
}

struct pk_error *pk_sample_write(const struct pk_sample *profile,
                                 const struct pk_sample_write_options *options,
                                 struct pk_writer *out) {
    const struct pk_sample_format *const format = pk_sample_format_of(options->encoding);
    check_options(options, format);
    PK_TRY(check_features(profile, format, options->reporter));
    return options->size_limit ? write_within_limit(profile, options, format->write, out)
                               : format->write(profile, options, out);
}
