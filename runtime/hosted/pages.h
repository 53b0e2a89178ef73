/*
 * Mapping the module's counters and bitmap onto a file, where they lie. That needs pages that hold
 * nothing else, and no compile flag asks for them. So the runtime adds an empty, page-aligned piece
 * to each section. That aligns the section's start, and its end too if the runtime is linked last.
 */
#ifndef PK_RUNTIME_PAGES_H
#define PK_RUNTIME_PAGES_H

#include "runtime/core/platform.h"

bool pk_rt_pages_can_be_mapped(void);

/* `start` is where a filled segment begins in the file. It must be prepared first. */
int pk_rt_pages_prepare(int fd, size_t start);
int pk_rt_pages_map(int fd, size_t start);

bool pk_rt_pages_hold(const void *address);

/* Makes the pages private again, if they were mapped, with the counts as they are or blank. */
void pk_rt_pages_unmap(bool keeps_counts);

#endif
