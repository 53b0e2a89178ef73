#include "sample/write.h"

#include <inttypes.h>
#include <math.h>

#include "sample/formats/encoders.h"

static void warn_if_lost(const struct pk_sample_write_options *options, bool is_lost,
                         const char *what) {
    if (is_lost)
        pk_warn(options->reporter,
                pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, "write extbinary to keep everything",
                             "the %s encoding cannot hold %s",
                             options->encoding == PK_SAMPLE_TEXT ? "text" : "binary", what));
}

static void warn_of_losses(const struct pk_sample *profile,
                           const struct pk_sample_write_options *options) {
    if (options->encoding == PK_SAMPLE_EXTBINARY)
        return;
    const struct pk_sample_traits traits = profile->traits;
    warn_if_lost(options, profile->symbols.strings.count, "the symbol list");
    warn_if_lost(options, traits.is_partial, "the mark of a partial profile");
    warn_if_lost(options, pk_sample_has_hashed_names(profile),
                 "MD5 names; they become numbers, which a compiler will not match");
    if (options->encoding == PK_SAMPLE_TEXT)
        return;
    warn_if_lost(options, traits.is_preinlined, "the pre-inliner's decisions");
    warn_if_lost(options, traits.has_fs_discriminators,
                 "the mark of flow-sensitive discriminators");
    warn_if_lost(options, profile->tables[PK_SAMPLE_VTABLES].rows.count, "vtable counts");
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
    static pk_sample_write_fn *const writers[] = {[PK_SAMPLE_EXTBINARY] = pk_sample_write_extbinary,
                                                  [PK_SAMPLE_TEXT] = pk_sample_write_text,
                                                  [PK_SAMPLE_BINARY] = pk_sample_write_binary};
    const struct pk_sample_traits traits = profile->traits;
    if (options->encoding == PK_SAMPLE_BINARY && (traits.has_contexts || traits.has_probes))
        return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, "write extbinary or text",
                            "the binary encoding cannot hold %s",
                            traits.has_contexts ? "calling contexts" : "probe checksums");
    if (options->encoding == PK_SAMPLE_BINARY && pk_sample_has_hashed_names(profile))
        return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, "write extbinary",
                            "the binary encoding cannot hold MD5 names");
    warn_of_losses(profile, options);
    pk_sample_write_fn *const write = writers[options->encoding];
    return options->size_limit ? write_within_limit(profile, options, write, out)
                               : write(profile, options, out);
}
