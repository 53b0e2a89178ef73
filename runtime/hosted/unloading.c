#include "runtime/hosted/unloading.h"

#include <stdlib.h>

#include "runtime/hosted/notes.h"
#include "runtime/hosted/system.h"

/*
 * The order of two events tells them apart. At exit, a library's atexit() handlers run before its
 * destructors; at dlclose, after. But that holds only for a library that dlopen has loaded. One
 * that finds threads running as it starts is taken to be such a library.
 */
static bool has_come_among_threads, has_run_handlers, is_being_closed;

static void note_handlers(void) { has_run_handlers = true; }

__attribute__((constructor(PK_RT_OUTERMOST))) static void note_loading(void) {
    has_come_among_threads = &pk_rt_libc_has_one_thread && !pk_rt_is_single_threaded() &&
                             !pk_rt_module_is_program() && atexit(note_handlers) == 0;
}

__attribute__((destructor)) static void note_order(void) {
    is_being_closed = has_come_among_threads && !has_run_handlers;
}

bool pk_rt_may_free_memory(void) {
    return is_being_closed || (pk_rt_is_single_threaded() && !pk_rt_module_is_program());
}
