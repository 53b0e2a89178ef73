/*
 * libprofkit opens, inspects, merges and writes LLVM's instrumented, sample and BOLT profiles.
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

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
