/*
 * Where the profiled binary lies in each process, as time passes. Only its own mappings are kept,
 * so a process's state is tiny, and each change simply makes a new version of it.
 */
#ifndef PK_EVENTS_MAPPINGS_H
#define PK_EVENTS_MAPPINGS_H

#include "base/interner.h"
#include "base/map.h"
#include "events/census.h"

enum { PK_MOST_MAPPINGS = 256 }; /* Of the profiled binary, at once, in one process. */

/* What perf calls the kernel. The name of its mapping goes on with that of a symbol. */
#define PK_KERNEL_NAME "[kernel.kallsyms]"

/* Run-time addresses from `start` to before `end` are link-time ones plus `bias`. */
struct pk_mapping {
    uint64_t start, end, bias;
};

/* Disjoint mappings, by rising address. */
struct pk_space {
    const struct pk_mapping *mappings;
    size_t count;
};

struct pk_space_version {
    uint64_t time;
    struct pk_space space;
};

struct pk_process {
    PK_VECTOR(struct pk_space_version) versions;
};

/* Executable memory that no file of a program backs. */
struct pk_anonymous_code {
    uint64_t start, end;
    uint32_t pid;
};

/* Set `request` and `path` in a zeroed one. Changes must come in order of time. */
struct pk_mappings {
    const struct pk_event_request *request;
    const char *path;         /* Of the recording. */
    struct pk_census *census; /* If set, it gets the changes instead. */
    PK_VECTOR(struct pk_process) processes;
    struct pk_map process_by_pid;
    PK_VECTOR(struct pk_mapping) anywhere; /* The latest of all processes together. */
    PK_VECTOR(struct pk_mapping) scratch;
    struct pk_arena arena;

    struct pk_map pid_by_thread; /* From text, for each process and thread that a record names. */
    struct pk_anonymous_code last_anonymous;

    bool has_target;           /* Some process has mapped the binary, or a copy of its code. */
    bool has_target_file;      /* Not only a copy. */
    bool has_rebuilt_target;   /* A file of its name had another build ID. */
    struct pk_interner others; /* The paths of the other files. */
};

/* The part by which build IDs are compared: perf keeps 20 bytes, and used to pad with zeros. */
struct pk_str pk_significant_build_id(struct pk_bytes id);

/* The last part of a mapping's path, without the mark of a deleted file. */
struct pk_str pk_mapped_file_name(struct pk_str path);

PK_NODISCARD struct pk_error *pk_mappings_map(struct pk_mappings *mappings, uint64_t time,
                                              uint32_t pid, const struct pk_mmap_event *event);
PK_NODISCARD struct pk_error *pk_mappings_fork(struct pk_mappings *mappings, uint64_t time,
                                               uint32_t pid, uint32_t parent);
PK_NODISCARD struct pk_error *pk_mappings_exec(struct pk_mappings *mappings, uint64_t time,
                                               uint32_t pid);

PK_NODISCARD struct pk_error *pk_mappings_note_thread(struct pk_mappings *mappings, uint32_t pid,
                                                      uint32_t thread);

/* Whether a process that is not wanted has the binary at the same addresses as one that is. */
bool pk_mappings_are_shared(const struct pk_mappings *mappings);

/* Until a process maps the binary, takes it to lie at its link-time addresses in all of them. */
PK_NODISCARD struct pk_error *pk_mappings_assume_unmoved(struct pk_mappings *mappings);

/* False if nothing is known of the process at that time. */
bool pk_mappings_of(const struct pk_mappings *mappings, uint64_t time, uint32_t pid,
                    struct pk_space *space);

/* For samples that name no process, and for the kernel. Holds until the next change. */
static inline struct pk_space pk_mappings_anywhere(const struct pk_mappings *mappings) {
    return (struct pk_space){mappings->anywhere.items, mappings->anywhere.count};
}

/*
 * Turns the sample's addresses into link-time ones. False if all of them are outside. Unless the
 * binary is the kernel, the kernel's branches and frames are removed.
 */
bool pk_space_translate(struct pk_space space, bool is_kernel, struct pk_event_sample *sample);

void pk_mappings_deinit(struct pk_mappings *mappings);

#endif
