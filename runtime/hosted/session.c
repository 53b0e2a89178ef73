#include "runtime/hosted/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/module.h"
#include "runtime/hosted/lease.h"
#include "runtime/hosted/mirror.h"
#include "runtime/hosted/pages.h"
#include "runtime/hosted/process.h"
#include "runtime/hosted/stream.h"

static struct {
    enum pk_rt_namer namer;
    char pattern[PK_RT_PATH_SIZE + 1];
    struct pk_rt_place place;
    int name_error;
    FILE *stream;
    bool stream_merges;

    bool is_started, is_dumped, is_finished;
    pid_t pid;
    struct pk_rt_lease lease;
    /* The module as last written on request, while that is in the lease's segment. */
    struct pk_rt_span written_memory;
    struct pk_rt_profile written;
} session;

static bool has_lease(void) { return session.lease.claim.mapping.data != NULL; }

static bool is_first_error(void) {
    return !__atomic_exchange_n(&pk_rt_process()->has_reported_error, true, __ATOMIC_RELAXED);
}

static int report(int error) {
    if (!error || !is_first_error())
        return error;
    const char *const name = session.place.path + session.place.name_start;
    const char *const cause =
        error == EBADMSG ? "It is damaged, or is another program's profile" : strerror(error);
    if (session.stream)
        pk_rt_say("LLVM Profile Error: Failed to write to the program's FILE: ", cause, NULL);
    else
        pk_rt_say("LLVM Profile Error: Failed to write file \"", name, "\": ", cause,
                  " (LLVM_PROFILE_FILE can name another place)", NULL);
    return error;
}

static bool has_profile(void) {
    const struct pk_rt_values *const module = pk_rt_module();
    if (!module && is_first_error())
        pk_rt_say("LLVM Profile Error: The runtime is for another version of LLVM. Link with "
                  "`profkit link-flags --llvm=N`, where N is the compiler's version.",
                  NULL);
    return module && module->profile->counters.size;
}

/* A child that was made without fork handlers counts in its parent's segment, and ends nothing. */
static bool is_recording(void) {
    return !session.is_dumped && !session.is_finished && has_profile() &&
           (!has_lease() || session.pid == getpid());
}

static void forget_written(void) {
    pk_rt_put_memory(session.written_memory);
    session.written_memory = (struct pk_rt_span){0};
}

static const struct pk_rt_profile *written(void) {
    return session.written_memory.data ? &session.written : NULL;
}

/* Copies the module's value blocks to new memory, and with `is_whole` all the rest too. */
static int take_snapshot(struct pk_rt_span *memory, struct pk_rt_profile *profile, bool is_whole) {
    const struct pk_rt_values *const module = pk_rt_module();
    size_t budget = SIZE_MAX;
    const size_t values_size = pk_rt_module_sites() ? pk_rt_choose_all_values(module, &budget) : 0;
    const size_t size = values_size + (is_whole ? pk_rt_size_without_values(module->profile) : 0);
    *profile = (struct pk_rt_profile){0};
    *memory = (struct pk_rt_span){0};
    if (!size)
        return 0;
    if (!(*memory = pk_rt_get_memory(size)).data)
        return ENOMEM;
    struct pk_rt_span rest = profile->values = (struct pk_rt_span){memory->data, size};
    const struct pk_value_sink sink = pk_rt_memory_sink(&rest);
    if (is_whole && pk_rt_write_profile(module, &sink))
        pk_rt_profile_parse(profile, profile->values);
    else if (!is_whole)
        pk_rt_write_values(module, &sink);
    if (module->has_lost_some)
        report(ENOMEM);
    return 0;
}

/* The lease that is giving way to a new one. It is too large for a signal handler's stack. */
static struct pk_rt_lease previous;

/* Takes a lease for the present name and all the present counts. */
static int begin_lease(void) {
    previous = session.lease;
    session.lease = (struct pk_rt_lease){session.place};
    session.pid = getpid();
    if (session.stream || session.name_error)
        return session.stream ? ENODEV : session.name_error;
    return pk_rt_lease_begin(&session.lease, session.is_started, &previous);
}

static void end_previous(const struct pk_rt_profile *kept) {
    previous.has_counters &= !session.lease.has_counters;
    if (previous.claim.mapping.data)
        pk_rt_lease_end(&previous, kept, true);
}

/*
 * A program that names its own file later has no use for this one, so the failure is reported only
 * if the name came from outside. Either way, there is another try at the end.
 */
static void follow_counts(const struct pk_rt_profile *kept) {
    const int error = begin_lease();
    end_previous(kept);
    forget_written();
    if (error != ENODEV && session.namer == PK_RT_NAMED_BY_ENVIRONMENT)
        report(error);
}

static void end_with_written(bool keeps_counts) {
    if (has_lease())
        pk_rt_lease_end(&session.lease, written(), keeps_counts);
    forget_written();
}

/* As in compiler-rt, only the first instrumented program of a process tree starts a file afresh. */
static void discard_earlier_run(void) {
    static const char variable[] = "__LLVM_PROFILE_RT_INIT_ONCE";
    if (getenv(variable))
        return;
    setenv(variable, variable, 1);
    if (!session.name_error && !session.place.is_pool)
        pk_rt_file_discard(&session.place);
}

void pk_rt_session_name(const char *pattern, enum pk_rt_namer namer) {
    if (namer < session.namer)
        return;
    const bool is_first = session.namer == PK_RT_UNNAMED;
    session.namer = namer;
    if (!is_first && strcmp(pattern, session.pattern) == 0)
        return;
    *stpncpy(session.pattern, pattern, sizeof session.pattern - 1) = '\0';
    session.name_error = pk_rt_place_init(&session.place, session.pattern, false);
    if (!is_recording())
        return;
    if (is_first)
        discard_earlier_run();
    if (session.is_started)
        follow_counts(written());
    else
        end_with_written(true);
}

const struct pk_rt_place *pk_rt_session_place(void) { return &session.place; }

void pk_rt_session_use_stream(FILE *stream, bool merges) {
    session.stream = stream;
    session.stream_merges = merges;
    if (is_recording() && (stream || (session.is_started && !has_lease())))
        follow_counts(written());
}

void pk_rt_session_start(void) {
    if (session.is_started)
        return;
    session.is_started = true;
    if (!is_recording())
        return;
    if (!pk_rt_pages_can_be_mapped())
        pk_rt_say("LLVM Profile Warning: The linker put other data in the counters' pages, so they "
                  "will be saved only at a normal exit. Put profkit's link flags last, and have "
                  "any linker script keep the alignment of __llvm_prf_cnts and __llvm_prf_bits.",
                  NULL);
    follow_counts(NULL);
}

static int write_without_lease(void) {
    return session.stream ? pk_rt_write_to_stream(session.stream, session.stream_merges)
                          : pk_rt_append_to_path(pk_rt_place_path(&session.place));
}

/* For when the segment cannot be brought up to date where it is. */
static int renew_lease(bool is_in_place) {
    const int error = begin_lease();
    if (error) {
        session.lease = previous;
        return error;
    }
    /* A file that the program has moved away stays as it was last written. */
    end_previous(is_in_place ? NULL : written());
    return 0;
}

int pk_rt_session_write(void) {
    if (!is_recording())
        return pk_rt_module() ? 0 : ENOTSUP;
    const bool is_in_place = has_lease() && pk_rt_lease_is_in_place(&session.lease);
    const bool is_up_to_date = is_in_place && session.lease.has_counters &&
                               (!pk_rt_module_sites() || pk_rt_mirror_flush());
    const int error = is_up_to_date ? 0 : renew_lease(is_in_place);
    if (error)
        return report(error == ENODEV ? write_without_lease() : error);
    forget_written();
    return report(take_snapshot(&session.written_memory, &session.written, true));
}

static int end_with_everything(bool keeps_counts) {
    const int failure = has_lease() ? 0 : begin_lease();
    if (failure)
        return failure == ENODEV ? write_without_lease() : failure;
    struct pk_rt_span memory;
    struct pk_rt_profile snapshot;
    PK_RT_TRY(take_snapshot(&memory, &snapshot, !session.lease.has_counters));
    const int error = pk_rt_lease_end(&session.lease, &snapshot, keeps_counts);
    pk_rt_put_memory(memory);
    return error;
}

static int write_last(bool keeps_counts) {
    int error = end_with_everything(keeps_counts);
    if (error == ESTALE)
        error = end_with_everything(keeps_counts);
    forget_written();
    return report(error);
}

int pk_rt_session_dump(void) {
    if (!is_recording())
        return pk_rt_module() ? 0 : ENOTSUP;
    const int error = write_last(true);
    session.is_dumped = true;
    return error;
}

void pk_rt_session_stop(void) {
    if (!is_recording())
        return;
    end_with_written(true);
    session.is_dumped = true;
}

void pk_rt_session_reset(void) {
    session.is_dumped = false;
    if (!is_recording()) {
        if (!has_lease())
            pk_rt_module_clear();
        return;
    }
    if (written())
        end_with_written(false);
    pk_rt_module_clear();
    if (has_lease())
        pk_rt_all_values_changed();
    else if (session.is_started)
        follow_counts(NULL);
}

void pk_rt_session_forked(void) {
    const bool was_mapped = session.lease.has_counters;
    pk_rt_lease_abandon(&session.lease, false);
    forget_written();
    if (was_mapped)
        pk_rt_values_clear(pk_rt_module());
    else
        pk_rt_module_clear();
    session.name_error = pk_rt_place_init(&session.place, session.pattern, true);
    if (session.is_started && is_recording())
        follow_counts(NULL);
}

/*
 * The linker may have dropped every instrumented function, as in a Rust test without cases. Scripts
 * still expect a file. The oldest readers could not step over it to a profile that is added later.
 */
static bool owes_empty_profile(void) {
    const struct pk_rt_profile *const profile = pk_rt_module() ? pk_rt_module()->profile : NULL;
    return profile && !profile->counters.size && profile->names.size &&
           profile->layout->first_llvm >= 16 && session.is_started && !session.name_error;
}

static int write_empty_profile(void) {
    struct pk_rt_file file;
    int error = pk_rt_file_open(&file, &session.place, true);
    if (error == ENODEV || (!error && !file.status.st_size))
        error = pk_rt_append_to_path(file.path);
    pk_rt_file_close(&file);
    return error;
}

void pk_rt_session_finish(void) {
    if (owes_empty_profile())
        report(write_empty_profile());
    if (is_recording()) {
        if (session.is_started)
            write_last(false);
        else
            end_with_written(true);
    }
    session.is_finished = true;
}
