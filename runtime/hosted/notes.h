/* ELF notes of loaded modules. They are found through program headers, and need no symbols. */
#ifndef PK_RUNTIME_NOTES_H
#define PK_RUNTIME_NOTES_H

#include <link.h>

#include "runtime/core/platform.h"

/* The contents of the module's first note of that owner and type, or nothing. */
struct pk_rt_span pk_rt_find_note(const struct dl_phdr_info *module, const char *owner,
                                  uint32_t type);

/* Whether this copy of the runtime is the program's, and not a shared library's. */
bool pk_rt_module_is_program(void);

#endif
