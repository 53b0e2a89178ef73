/*
 * A process that has changed its root would find another file under our file's name, and one that
 * has given itself a seccomp filter may be killed for looking.
 */
#ifndef PK_RUNTIME_CONFINEMENT_H
#define PK_RUNTIME_CONFINEMENT_H

#include <stdbool.h>

/* Call this when a name has just been opened, which shows that names work as things stand. */
void pk_rt_note_freedom(void);

/* Whether the process has confined itself since then. */
bool pk_rt_is_confined(void);

#endif
