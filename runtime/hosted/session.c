#include "runtime/hosted/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/module.h"
#include "runtime/hosted/fork.h"
#include "runtime/hosted/guest.h"
#include "runtime/hosted/mirror.h"
#include "runtime/hosted/pages.h"
#include "runtime/hosted/process.h"
#include "runtime/hosted/replace.h"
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

static bool has_lease(void) { return session.lease.mapping.data != NULL; }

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
        pk_rt_say(
            "LLVM Profile Error: No profile can be written: the instrumented objects mix more "
            "than one raw version, or come from an LLVM before " PK_OLDEST_RUNTIME_LLVM_TEXT
            " or after " PK_NEWEST_LLVM_TEXT ". Compile them "
            "all with one compiler, or put each compiler's in a shared library of its own.",
            NULL);
    return module && module->profile->counters.size;
}

/* A child that counts in its parent's segment ends nothing. */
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
    PK_RT_TRY(pk_rt_lease_begin(&session.lease, session.is_started, &previous));
    session.place = session.lease.place;
    return 0;
}

static void end_previous(const struct pk_rt_profile *kept) {
    previous.has_counters &= !session.lease.has_counters;
    if (previous.mapping.data)
        pk_rt_lease_end(&previous, (struct pk_rt_ending){kept, .keeps_counts = true});
    if (!session.lease.is_handle_borrowed)
        pk_rt_handle_close(&previous.handle);
}

/* The old lease, or what is left of it, stays if there is no new one. */
static int renew_lease(const struct pk_rt_profile *kept) {
    const int error = begin_lease();
    if (error) {
        session.lease = previous;
        previous.mapping = (struct pk_rt_span){0};
        previous.has_counters = false;
    } else {
        end_previous(kept);
    }
    return error;
}

/*
 * A program that names its own file later has no use for this one, so the failure is reported only
 * if the name came from outside. Either way, there is another try at the end.
 */
static void follow_counts(const struct pk_rt_profile *kept) {
    const int error = renew_lease(kept);
    if (error && has_lease())
        pk_rt_lease_end(&session.lease, (struct pk_rt_ending){kept, .keeps_counts = true});
    forget_written();
    if (error != ENODEV && session.namer == PK_RT_NAMED_BY_ENVIRONMENT)
        report(error);
}

static void end_with_written(bool keeps_counts) {
    if (has_lease())
        pk_rt_lease_end(&session.lease, (struct pk_rt_ending){written(), keeps_counts});
    forget_written();
}

/* Every use of the lease starts here, since the file may have been truncated at any time. */
static bool is_still_recording(void) {
    if (!is_recording())
        return false;
    bool has_lost_some;
    if (has_lease() && !pk_rt_lease_check(&session.lease, &has_lost_some)) {
        if (has_lost_some)
            pk_rt_say(
                "LLVM Profile Warning: \"", session.place.path + session.place.name_start,
                "\" was truncated while this process ran, which erased its counts up to then. "
                "Put %m or %p in LLVM_PROFILE_FILE to keep programs apart.",
                NULL);
        forget_written();
        if (session.is_started)
            follow_counts(NULL);
    }
    return true;
}

/* What the program has asked for is not to be corrected if it is killed. */
static void exempt_from_correction(bool has_inheritance) {
    struct pk_rt_seat *const seat = pk_rt_seat_of(session.lease.self);
    if (seat) {
        seat->is_exempt = true;
        seat->has_inheritance &= has_inheritance;
    }
}

/* As in compiler-rt, only the first instrumented program of a process tree starts a file afresh. */
static void discard_earlier_run(void) {
    static const char variable[] = "__LLVM_PROFILE_RT_INIT_ONCE";
    if (getenv(variable))
        return;
    setenv(variable, variable, 1);
    if (!session.name_error && !session.place.is_pool)
        pk_rt_discard_earlier_run(&session.place);
}

void pk_rt_session_name(const char *pattern, enum pk_rt_namer namer) {
    if (namer < session.namer)
        return;
    const bool is_first = session.namer == PK_RT_UNNAMED;
    session.namer = namer;
    if (!is_first && strcmp(pattern, session.pattern) == 0)
        return;
    const bool has_counts = is_still_recording();
    *stpncpy(session.pattern, pattern, sizeof session.pattern - 1) = '\0';
    session.name_error = pk_rt_place_init(&session.place, session.pattern);
    if (is_first)
        discard_earlier_run();
    if (!has_counts)
        return;
    if (session.is_started)
        follow_counts(written());
    else
        end_with_written(true);
}

const struct pk_rt_place *pk_rt_session_place(void) { return &session.place; }

void pk_rt_session_use_stream(FILE *stream, bool merges) {
    const bool has_counts = is_still_recording();
    session.stream = stream;
    session.stream_merges = merges;
    if (has_counts && (stream || (session.is_started && !has_lease())))
        follow_counts(written());
}

void pk_rt_session_start(void) {
    if (session.is_started)
        return;
    const bool has_counts = is_still_recording();
    session.is_started = true;
    if (!has_counts)
        return;
    if (!pk_rt_pages_can_be_mapped())
        pk_rt_say("LLVM Profile Warning: The linker put other data in the counters' pages, so they "
                  "will be saved only at a normal exit. Put profkit's link flags last, and have "
                  "any linker script keep the alignment of __llvm_prf_cnts and __llvm_prf_bits.",
                  NULL);
    follow_counts(NULL);
}

static void warn_of_unsaved_values(void) {
    size_t budget = SIZE_MAX;
    pk_rt_choose_all_values(pk_rt_module(), &budget);
    if (budget != SIZE_MAX)
        pk_rt_say(
            "LLVM Profile Warning: A child process has saved its counts but not its value "
            "profiles, since the profile file was closed or could not grow. Leave the "
            "descriptor open, or put %m in LLVM_PROFILE_FILE and let it write to that folder.",
            NULL);
}

/* `error` is why no lease could be had. */
static int write_without_lease(int error) {
    if (error == ENODEV)
        return session.stream ? pk_rt_write_to_stream(session.stream, session.stream_merges)
                              : pk_rt_append_to_path(pk_rt_place_path(&session.place));
    if (!pk_rt_guest_add_to_host())
        return error;
    warn_of_unsaved_values();
    return 0;
}

static bool is_displaced(void) {
    return has_lease() && pk_rt_handle_is_displaced(&session.lease.handle, &session.lease.place);
}

/* Makes it so if the values have room. */
static bool is_up_to_date(void) {
    return session.lease.has_counters && !pk_rt_module()->has_lost_some &&
           (!pk_rt_module()->has_had_some || pk_rt_mirror_flush());
}

int pk_rt_session_write(void) {
    if (!is_still_recording())
        return pk_rt_module() ? 0 : ENOTSUP;
    const bool has_moved = is_displaced();
    /* A file that the program has moved away stays as it was last written. */
    const int error = !has_moved && is_up_to_date() ? 0 : renew_lease(has_moved ? written() : NULL);
    if (error)
        return report(write_without_lease(error));
    exempt_from_correction(true);
    forget_written();
    return report(take_snapshot(&session.written_memory, &session.written, true));
}

static int end_with_everything(struct pk_rt_ending ending) {
    const int failure = has_lease() && !is_displaced() ? 0 : renew_lease(written());
    if (failure && !has_lease())
        return write_without_lease(failure);
    struct pk_rt_span memory = {0};
    struct pk_rt_profile snapshot = {0};
    if (!is_up_to_date())
        PK_RT_TRY(take_snapshot(&memory, &snapshot, !session.lease.has_counters));
    ending.kept = &snapshot;
    const int error = pk_rt_lease_end(&session.lease, ending);
    pk_rt_put_memory(memory);
    return failure ? failure : error;
}

static int write_last(struct pk_rt_ending ending) {
    int error = end_with_everything(ending);
    if (error == ESTALE)
        error = end_with_everything(ending);
    forget_written();
    return report(error);
}

int pk_rt_session_dump(void) {
    if (!is_still_recording())
        return pk_rt_module() ? 0 : ENOTSUP;
    const int error = write_last((struct pk_rt_ending){.keeps_counts = true});
    session.is_dumped = true;
    return error;
}

void pk_rt_session_stop(void) {
    if (!is_still_recording())
        return;
    end_with_written(true);
    session.is_dumped = true;
}

void pk_rt_session_reset(void) {
    session.is_dumped = false;
    if (!is_still_recording()) {
        if (!has_lease())
            pk_rt_module_clear();
        return;
    }
    if (written())
        end_with_written(false);
    exempt_from_correction(false);
    pk_rt_module_clear();
    if (has_lease())
        pk_rt_all_values_changed();
    else if (session.is_started)
        follow_counts(NULL);
}

void pk_rt_session_before_fork(void) {
    if (!session.lease.has_counters)
        return;
    const bool is_own = is_still_recording();
    if (!session.lease.has_counters)
        return;
    int error = pk_rt_fork_prepare(&session.lease, is_own);
    /* The program has closed the file. If that one cannot be opened again, another may be. */
    if (is_own && (error == EACCES || error == ESTALE) && renew_lease(written()) == 0) {
        forget_written();
        error = pk_rt_fork_prepare(&session.lease, is_own);
    }
    if (error)
        pk_rt_fork_prepare_to_share(&session.lease);
}

void pk_rt_session_after_fork(bool has_failed) { pk_rt_fork_in_parent(&session.lease, has_failed); }

void pk_rt_session_forked(void) {
    forget_written();
    if (pk_rt_module() && pk_rt_fork_in_child(&session.lease))
        session.pid = getpid();
}

int pk_rt_session_descriptor_at(const struct pk_rt_place *place) {
    struct stat status;
    return pk_rt_places_are_same(place, &session.lease.place) &&
                   pk_rt_handle_is_held(&session.lease.handle, &status) && status.st_nlink
               ? session.lease.handle.fd
               : 0;
}

bool pk_rt_session_rescue(const void *address) {
    return pk_rt_file_rescue(address) || pk_rt_lease_rescue(&session.lease, address) ||
           pk_rt_lease_rescue(&previous, address) || pk_rt_guest_rescue(address);
}

/* Every function may have been left out, as in a Rust test without cases. Scripts expect a file. */
static bool owes_empty_profile(void) {
    return pk_rt_module() && !pk_rt_module()->profile->counters.size && session.is_started &&
           !session.name_error && !session.is_dumped;
}

static int write_empty_profile(void) {
    struct pk_rt_handle handle = {0};
    struct pk_rt_file file;
    int error = pk_rt_file_open(&file, &handle, &session.place, true);
    if (error == ENODEV || (!error && !file.bytes.size))
        error = pk_rt_append_to_path(pk_rt_place_path(&session.place));
    pk_rt_file_unlock(&file);
    pk_rt_handle_close(&handle);
    return error;
}

void pk_rt_session_finish(bool may_be_unloading) {
    if (owes_empty_profile())
        report(write_empty_profile());
    if (!is_still_recording()) {
        if (has_lease() && session.lease.is_shared)
            warn_of_unsaved_values();
    } else if (session.is_started) {
        write_last((struct pk_rt_ending){.ends_run = !may_be_unloading});
    } else {
        end_with_written(true);
    }
    session.is_finished = true;
    if (may_be_unloading) {
        pk_rt_lease_abandon(&session.lease, false);
        pk_rt_guest_end();
    }
    pk_rt_handle_close(&session.lease.handle);
    pk_rt_roster_leave();
}
