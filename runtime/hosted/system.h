/*
 * The runtime's use of the system. A program may dump its profile from a signal handler, and may
 * have instrumented its own allocator, so memory comes from mmap() and nothing goes through stdio.
 * In hosted/, a function that returns int gives zero or an errno value.
 */
#ifndef PK_RUNTIME_SYSTEM_H
#define PK_RUNTIME_SYSTEM_H

#include <signal.h>

#include "runtime/core/platform.h"

/* The largest page that the target's kernels use. */
#if defined(__x86_64__) || defined(__i386__)
#define PK_RT_LARGEST_PAGE 4096
#else
#define PK_RT_LARGEST_PAGE 65536
#endif

/* The priority of the first constructor and last destructor that a program may have. */
#define PK_RT_OUTERMOST 101

#define PK_RT_QUOTED(text) #text
#define PK_RT_TEXT_OF(macro) PK_RT_QUOTED(macro)

#define PK_RT_TRY(...)                                                                             \
    do {                                                                                           \
        const int failure_ = (__VA_ARGS__);                                                        \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

size_t pk_rt_page_size(void);

/* Puts zeroed private memory in place of whatever is mapped there. */
bool pk_rt_blank_out(struct pk_rt_span pages);

/* Two failures come with a fatal signal, which this takes while a lock has it blocked. */
int pk_rt_without_its_signal(int error);

/* An offset of PK_RT_NO_OFFSET writes at the file's position. */
#define PK_RT_NO_OFFSET SIZE_MAX
int pk_rt_write_at(int fd, const void *bytes, size_t size, size_t offset);
int pk_rt_resize(int fd, size_t size);

/* Makes those two fail, or work again. */
void pk_rt_forbid_writes(bool are_forbidden);

/* Decimal numbers. libc's functions for these go by other names in other libcs. */
uint64_t pk_rt_number_at(const char *text);
char *pk_rt_put_number(char *to, uint64_t number); /* As stpcpy(). */
enum { PK_RT_NUMBER_SIZE = 21 };

/* Prints its arguments, up to a null one, as one line on standard error. */
__attribute__((sentinel)) void pk_rt_say(const char *first, ...);

/* A lock whose holder cannot be interrupted or cancelled, and which leaves errno as it was. */
struct pk_rt_mutex {
    pid_t holder; /* A child takes over a lock that it finds held by its parent. */
    int saved_errno, saved_cancel_state;
    sigset_t saved_signals;
};

void pk_rt_mutex_lock(struct pk_rt_mutex *mutex);
void pk_rt_mutex_unlock(struct pk_rt_mutex *mutex);

/* Sleeps for about a tenth of a millisecond. */
void pk_rt_nap(void);

#endif
