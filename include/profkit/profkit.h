/*
 * libprofkit opens, inspects, merges, filters, compares and writes LLVM's instrumented, sample and
 * BOLT profiles. With a binary, it also makes profiles from recordings, carries them to another
 * build, and orders functions.
 *
 * A function that can fail returns an error, which the caller frees, or null on success; on failure
 * its outputs are untouched. The library never prints or exits, and has no global state. A profile
 * does not change once made, so any number of threads may use it at once.
 *
 * A structure of options starts with its own size, so that it can grow. Zero is the default for
 * every other field, and a null pointer for all of them:
 *
 *     struct pk_save_options options = {.size = sizeof options, .llvm = 19};
 */
#ifndef PROFKIT_PROFKIT_H
#define PROFKIT_PROFKIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The release of the library that is running, such as "0.1.0". */
const char *pk_version(void);

/* Errors */

struct pk_error;

enum pk_cause {
    PK_CAUSE_NO_MEMORY = 1,
    PK_CAUSE_SYSTEM = 2,       /* A system call failed. */
    PK_CAUSE_MALFORMED = 3,    /* An input is damaged or breaks its format. */
    PK_CAUSE_UNSUPPORTED = 4,  /* An input is valid, but not of a kind that we handle. */
    PK_CAUSE_INCOMPATIBLE = 5, /* Inputs do not fit each other, or the chosen output. */
    PK_CAUSE_LIMIT = 6,        /* A documented limit on size or nesting was passed. */
    PK_CAUSE_USAGE = 7         /* The call itself is wrong. */
};

enum pk_cause pk_error_cause(const struct pk_error *error);

/* The file, the place in it and what is wrong. */
const char *pk_error_message(const struct pk_error *error);

/* What to do about it, or null. */
const char *pk_error_remedy(const struct pk_error *error);

/* Accepts null, as every _free function does. */
void pk_error_free(struct pk_error *error);

/* Told of what does not stop the work, by one thread at a time. The warning is only lent. */
typedef void pk_warning_fn(void *context, const struct pk_error *warning);

/* Opening and merging. The content tells the kind of profile and its format. */

struct pk_profile;

enum pk_open_flag {
    PK_OPEN_SKIP_INVALID = 1, /* Warn of an input that cannot be used; fail only if all are so. */
    PK_OPEN_SPARSE = 2        /* Leave out the instrumented functions that never ran. */
};

struct pk_open_options {
    size_t size;
    uint32_t flags;   /* Of enum pk_open_flag. */
    uint32_t threads; /* By default, one for each processor. The result does not depend on it. */
    uint64_t seed;    /* Decides which 100 temporal traces a merge of several inputs keeps. */
    pk_warning_fn *warn;
    void *warn_context;
};

struct pk_error *pk_profile_open(const char *path, const struct pk_open_options *options,
                                 struct pk_profile **profile);

/* `name` stands for a path in messages. The profile does not refer to `data` afterwards. */
struct pk_error *pk_profile_open_memory(const char *name, const void *data, size_t size,
                                        const struct pk_open_options *options,
                                        struct pk_profile **profile);

void pk_profile_free(struct pk_profile *profile);

/* A list of inputs of one kind. They are read by pk_merger_run(), side by side. */
struct pk_merger;

struct pk_error *pk_merger_new(struct pk_merger **merger);

/* An input counts as if it were added `weight` times, which is at least 1. */
struct pk_error *pk_merger_add_file(struct pk_merger *merger, const char *path, uint64_t weight);

/* `data` is not copied: it must stay as it is until pk_merger_run() returns. */
struct pk_error *pk_merger_add_memory(struct pk_merger *merger, const char *name, const void *data,
                                      size_t size, uint64_t weight);

struct pk_error *pk_merger_run(const struct pk_merger *merger,
                               const struct pk_open_options *options, struct pk_profile **profile);

void pk_merger_free(struct pk_merger *merger);

/* Inspecting */

enum pk_profile_kind { PK_PROFILE_INSTRUMENTED = 1, PK_PROFILE_SAMPLE = 2, PK_PROFILE_BOLT = 3 };

enum pk_profile_kind pk_profile_kind_of(const struct pk_profile *profile);

/* Its pointers hold for as long as the profile does. */
struct pk_profile_function {
    size_t size;              /* Set it before the call. */
    const char *name;         /* Not demangled. A calling context reads "main:3 @ foo". */
    uint64_t hash;            /* Of its control flow. Zero where the format has none. */
    uint64_t total;           /* The sum of its counters, samples or outgoing branches. */
    uint64_t entries;         /* How often it was entered. Zero where the profile does not tell. */
    const uint64_t *counters; /* Of an instrumented function. */
    size_t counter_count;
};

size_t pk_profile_function_count(const struct pk_profile *profile);

/* Functions are numbered from zero, by falling total. */
struct pk_error *pk_profile_get_function(const struct pk_profile *profile, size_t number,
                                         struct pk_profile_function *function);

/* Writing */

enum pk_save_flag {
    PK_SAVE_TEXT = 1,     /* In place of indexed or extensible binary. BOLT's are always text. */
    PK_SAVE_COMPRESS = 2, /* For a sample profile in extensible binary, as is the next. */
    PK_SAVE_MD5_NAMES = 4
};

struct pk_save_options {
    size_t size;
    uint32_t flags; /* Of enum pk_save_flag. */
    uint32_t llvm;  /* The release to read an instrumented profile; by default, its producer. */
    pk_warning_fn *warn;
    void *warn_context;
};

/* Whatever is at `path` is replaced only by a complete file, and counts never by none. */
struct pk_error *pk_profile_save(const struct pk_profile *profile, const char *path,
                                 const struct pk_save_options *options);

/* Release `*data` with free(). */
struct pk_error *pk_profile_save_memory(const struct pk_profile *profile,
                                        const struct pk_save_options *options, void **data,
                                        size_t *size);

/* Filtering and comparing */

/* The patterns are POSIX extended expressions, and may match any part of a name. */
struct pk_filter_options {
    size_t size;
    const char *keep; /* Only the functions that match. By default, all. */
    const char *drop; /* Of those, not the ones that match. */
    pk_warning_fn *warn;
    void *warn_context;
};

/* Makes a new profile, as `profkit merge --function --no-function` does. */
struct pk_error *pk_profile_filter(const struct pk_profile *profile,
                                   const struct pk_filter_options *options,
                                   struct pk_profile **filtered);

struct pk_compare_options {
    size_t size;
    pk_warning_fn *warn;
    void *warn_context;
};

/*
 * How alike two profiles of one kind are, from 0 to 1, whatever their scale. It is the first figure
 * of `profkit overlap`: the overlap of counters or edges, or the similarity of sample profiles.
 */
struct pk_error *pk_profile_overlap(const struct pk_profile *base, const struct pk_profile *test,
                                    const struct pk_compare_options *options, double *overlap);

/*
 * A program or shared library. Each call that takes one maps the file for itself, so threads may
 * share it. A call fails if the file has changed since it was opened.
 */

struct pk_binary;

struct pk_error *pk_binary_open(const char *path, struct pk_binary **binary);

/* In hexadecimal. Empty if it has none. */
const char *pk_binary_build_id(const struct pk_binary *binary);

void pk_binary_free(struct pk_binary *binary);

/* Generating */

/* A list of perf.data files, or of the text of perf script. They add up. */
struct pk_recordings;

struct pk_error *pk_recordings_new(struct pk_recordings **recordings);

/* The file is read by pk_profile_generate(). */
struct pk_error *pk_recordings_add_file(struct pk_recordings *recordings, const char *path);

/* `data` is not copied: it must stay as it is until pk_profile_generate() returns. */
struct pk_error *pk_recordings_add_memory(struct pk_recordings *recordings, const char *name,
                                          const void *data, size_t size);

void pk_recordings_free(struct pk_recordings *recordings);

enum pk_generate_flag {
    PK_GENERATE_IGNORE_BUILD_ID = 1, /* Find the binary in the recordings by its name alone. */
    PK_GENERATE_IGNORE_STACKS = 2,   /* For a sample profile: make no calling contexts. */
    PK_GENERATE_IGNORE_PROBES = 4    /* For a sample profile: go by lines. */
};

struct pk_generate_options {
    size_t size;
    uint32_t kind;        /* PK_PROFILE_SAMPLE, which is the default, or PK_PROFILE_BOLT. */
    uint32_t flags;       /* Of enum pk_generate_flag. */
    const uint32_t *pids; /* If there are any, only these processes' samples are used. */
    uint32_t pid_count;
    uint32_t threads;
    const char *debug_file; /* For a sample profile. By default it is looked for. */
    pk_warning_fn *warn;
    void *warn_context;
};

/* As `profkit gen`. Fails if the recordings are not of this very binary. */
struct pk_error *pk_profile_generate(const struct pk_binary *binary,
                                     const struct pk_recordings *recordings,
                                     const struct pk_generate_options *options,
                                     struct pk_profile **profile);

/* Matching */

struct pk_carry_options {
    size_t size;
    uint32_t kind; /* PK_PROFILE_SAMPLE or PK_PROFILE_BOLT. By default, that of the profile. */
    uint32_t threads;
    pk_warning_fn *warn;
    void *warn_context;
};

/* Where the counts of a matched profile come from. The four shares add up to 1. */
struct pk_carried_shares {
    size_t size;     /* Set it before the call. */
    double exact;    /* From source that has not changed. */
    double loose;    /* From source that was aligned, or a profile that was divided. */
    double inferred; /* From the flow around them. */
    double lost;     /* Old counts that have no place in the new binary. */
};

/*
 * Carries a sample or BOLT profile of one build to another, as `profkit match` does. `old_binary`
 * may be null if the profile has pseudo probes. `shares` may be null.
 */
struct pk_error *pk_profile_match(const struct pk_profile *profile,
                                  const struct pk_binary *old_binary,
                                  const struct pk_binary *new_binary,
                                  const struct pk_carry_options *options,
                                  struct pk_profile **matched, struct pk_carried_shares *shares);

/* Ordering */

struct pk_layout_options {
    size_t size;
    uint32_t page_size; /* Of the target, in bytes. By default 4096. */
    uint32_t threads;
    pk_warning_fn *warn;
    void *warn_context;
};

/*
 * Makes a linker's ordering file from the temporal traces of an instrumented profile, as `profkit
 * order` does. `binary` is the program to be relinked, and may be null. Release `*text`, which ends
 * in a null byte, with free().
 */
struct pk_error *pk_profile_order(const struct pk_profile *profile, const struct pk_binary *binary,
                                  const struct pk_layout_options *options, char **text);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
