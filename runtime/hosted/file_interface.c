/* The part of compiler-rt's interface that deals with files, and the hook for exit. */
#include <stdlib.h>
#include <string.h>

#include "runtime/core/module.h"
#include "runtime/hosted/fork_hooks.h"
#include "runtime/hosted/guard.h"
#include "runtime/hosted/session.h"
#include "runtime/hosted/unloading.h"

static int serve(enum pk_rt_request request) {
    int error = 0;
    if (request <= PK_RT_PREPARE_FORK)
        pk_rt_lock();
    switch (request) {
    case PK_RT_WRITE:
        error = pk_rt_session_write();
        break;
    case PK_RT_DUMP:
        error = pk_rt_session_dump();
        break;
    case PK_RT_RESET:
        pk_rt_session_reset();
        break;
    case PK_RT_TAKE_SHARED_NAME:
        pk_rt_session_name(pk_rt_process()->pattern, PK_RT_NAMED_BY_OTHER_MODULE);
        break;
    case PK_RT_PREPARE_FORK:
        pk_rt_session_before_fork();
        return 0;
    case PK_RT_FORKED_PARENT:
    case PK_RT_FORK_FAILED:
        pk_rt_session_after_fork(request == PK_RT_FORK_FAILED);
        break;
    case PK_RT_FORKED_CHILD:
        pk_rt_session_forked();
        break;
    }
    pk_rt_unlock();
    return error;
}

static struct pk_rt_member member = {serve, pk_rt_session_rescue, pk_rt_handle_bus_error,
                                     pk_rt_session_descriptor_at};
static bool has_joined;

static void limit_values_by_environment(void) {
    const char *const text = getenv("LLVM_VP_MAX_NUM_VALS_PER_SITE");
    const uint64_t limit = text ? pk_rt_number_at(text) : 0;
    if (pk_rt_module() && limit <= PK_MOST_VALUES_PER_SITE)
        pk_rt_module()->site_limit = (uint8_t)limit;
}

static void take_given_name(void) {
    const char *const from_environment = getenv("LLVM_PROFILE_FILE");
    if (*pk_rt_process()->pattern)
        pk_rt_session_name(pk_rt_process()->pattern, PK_RT_NAMED_BY_OTHER_MODULE);
    else if (from_environment && *from_environment)
        pk_rt_session_name(from_environment, PK_RT_NAMED_BY_ENVIRONMENT);
    else if (__llvm_profile_filename && *__llvm_profile_filename)
        pk_rt_session_name(__llvm_profile_filename, PK_RT_NAMED_BY_BUILD);
    else
        pk_rt_session_name(PK_RT_DEFAULT_NAME, PK_RT_NAMED_BY_BUILD);
}

/* Takes the process's mutex, as a member of it. `pattern`, unless null, is the module's own name.
 */
static void enter_process(const char *pattern) {
    pk_rt_fork_hooks_register(&member);
    pk_rt_lock_process();
    pk_rt_lock();
    if (pattern)
        pk_rt_session_name(pattern, PK_RT_NAMED_BY_MODULE);
    if (!has_joined) {
        has_joined = true;
        pk_rt_process_join(&member);
        limit_values_by_environment();
        take_given_name();
    }
    pk_rt_unlock();
}

static void leave_process(void) { pk_rt_mutex_unlock(&pk_rt_process()->mutex); }

static int ask_all(enum pk_rt_request request) {
    enter_process(NULL);
    const int error = pk_rt_process_ask_all(request);
    leave_process();
    return error ? -1 : 0;
}

/* For what concerns this module alone. */
static void enter_module(void) {
    enter_process(NULL);
    pk_rt_lock();
}

static void leave_module(void) {
    pk_rt_unlock();
    leave_process();
}

void __llvm_profile_initialize_file(void) {
    enter_module();
    take_given_name(); /* The program may have changed the environment. */
    leave_module();
}

int profkit_start(void) {
    enter_module();
    pk_rt_guard_join(&member);
    pk_rt_session_start();
    leave_module();
    return 0;
}

int __llvm_profile_register_write_file_atexit(void) { return profkit_start(); }

void __llvm_profile_initialize(void) { profkit_start(); }
PK_RT_TAKE_WRAPPED(__llvm_profile_initialize);

/* After the module's atexit() handlers and other destructors, so that they are counted too. */
__attribute__((destructor(PK_RT_OUTERMOST))) static void finish(void) {
    const bool may_free = pk_rt_may_free_memory();
    if (has_joined) {
        enter_process(NULL);
        pk_rt_lock();
        pk_rt_session_finish(may_free);
        pk_rt_unlock();
        pk_rt_process_leave(&member);
        pk_rt_guard_leave(&member);
        leave_process();
    }
    if (may_free) {
        pk_rt_module_release();
        pk_rt_process_release();
    }
}

int __llvm_profile_write_file(void) { return ask_all(PK_RT_WRITE); }

int __llvm_profile_dump(void) { return ask_all(PK_RT_DUMP); }

void __llvm_profile_reset_counters(void) {
    /* A program that keeps the runtime from starting may never want a file. */
    if (has_joined)
        ask_all(PK_RT_RESET);
    else
        serve(PK_RT_RESET);
}

void __llvm_profile_set_filename(const char *pattern) {
    pattern = pattern ? pattern : PK_RT_DEFAULT_NAME;
    enter_process(pattern);
    *stpncpy(pk_rt_process()->pattern, pattern, PK_RT_PATH_SIZE) = '\0';
    pk_rt_process_ask_all(PK_RT_TAKE_SHARED_NAME);
    leave_process();
}

int __llvm_profile_set_file_object(FILE *stream, int merges) {
    enter_module();
    pk_rt_session_use_stream(stream, merges);
    leave_module();
    return 0;
}

void __llvm_profile_set_dumped(void) {
    enter_module();
    pk_rt_session_stop();
    leave_module();
}

static void copy_name(char copy[static PK_RT_PATH_SIZE]) {
    enter_module();
    const struct pk_rt_place *const place = pk_rt_session_place();
    const char *const name = place->path + place->name_start;
    memcpy(copy, name, strlen(name) + 1);
    leave_module();
}

/* The caller may free the result, as with compiler-rt. */
const char *__llvm_profile_get_filename(void) {
    char *const name = malloc(PK_RT_PATH_SIZE);
    if (name)
        copy_name(name);
    return name ? name : "";
}

const char *__llvm_profile_get_path_prefix(void) {
    static char prefix[PK_RT_PATH_SIZE];
    copy_name(prefix);
    char *const slash = strrchr(prefix, '/');
    *(slash ? slash + 1 : prefix) = '\0';
    return prefix;
}

int __llvm_profile_is_continuous_mode_enabled(void) { return pk_rt_session_place()->is_continuous; }

/* Weak, as compiler-rt's gcov code may be linked beside us, and brings its own. */
__attribute__((weak)) void __llvm_profile_set_dir_mode(unsigned mode) {
    pk_rt_directory_mode = mode;
}

__attribute__((weak)) unsigned __llvm_profile_get_dir_mode(void) { return pk_rt_directory_mode; }
