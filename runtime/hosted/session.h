/*
 * The life of one module's profile: when it is in a file, and what each of compiler-rt's calls
 * means now that counts reach the file as they happen. The functions here need the process's mutex
 * and pk_rt_lock(), but the two that other modules call need no lock.
 */
#ifndef PK_RUNTIME_SESSION_H
#define PK_RUNTIME_SESSION_H

#include <stdio.h>

#include "runtime/hosted/file_name.h"

/* Who chose the file name, in rising order of precedence. */
enum pk_rt_namer {
    PK_RT_UNNAMED,
    PK_RT_NAMED_BY_BUILD,
    PK_RT_NAMED_BY_ENVIRONMENT,
    PK_RT_NAMED_BY_OTHER_MODULE,
    PK_RT_NAMED_BY_MODULE,
};

/* Counts follow the name to the new file. Those that were written on request also stay behind. */
void pk_rt_session_name(const char *pattern, enum pk_rt_namer namer);
const struct pk_rt_place *pk_rt_session_place(void);

/* Writes to a stream instead, or with null, to the named file again. */
void pk_rt_session_use_stream(FILE *stream, bool merges);

/* From now on the file is kept up to date. Without this, it is written only on request. */
void pk_rt_session_start(void);

/* Makes the file complete. A later reset will not take back what it holds now. */
int pk_rt_session_write(void);

/* As writing, but nothing more is recorded until a reset. */
int pk_rt_session_dump(void);

/* Drops what has not been written, and records nothing more until a reset. */
void pk_rt_session_stop(void);

void pk_rt_session_reset(void);

void pk_rt_session_before_fork(void);
void pk_rt_session_after_fork(bool has_failed);
void pk_rt_session_forked(void); /* In the child. */

int pk_rt_session_descriptor_at(const struct pk_rt_place *place);

/* For the guard against truncation. It takes no lock. */
bool pk_rt_session_rescue(const void *address);

/* At exit, or when the module is unloaded. */
void pk_rt_session_finish(bool may_be_unloading);

#endif
