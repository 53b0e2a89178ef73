#include "runtime/hosted/confinement.h"

#include <sys/prctl.h>
#include <sys/stat.h>

/* A container has a filter from the start. To add another, a program gives up new privileges. */
static int filter_state(void) {
    const int mode = prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L);
    return mode > 0 ? 1 + prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) : 0;
}

static struct {
    int filter;
    struct stat root;
} when_free;

void pk_rt_note_freedom(void) {
    when_free.filter = filter_state();
    stat("/", &when_free.root);
}

bool pk_rt_is_confined(void) {
    struct stat root;
    return filter_state() != when_free.filter || stat("/", &root) ||
           root.st_dev != when_free.root.st_dev || root.st_ino != when_free.root.st_ino;
}
