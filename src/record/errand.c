#include "record/errand.h"

#include <pthread.h>

#include "record/clock.h"

/* Longer than a busy scheduler mostly keeps a thread waiting. */
enum { PATIENCE = 20 * PK_MILLISECOND };

static void *run_errand(void *untyped_errand) {
    const struct pk_errand *const errand = untyped_errand;
    errand->run(errand->context);
    return NULL;
}

static bool ends_within(pthread_t helper, uint64_t time) {
    const uint64_t end = pk_clock_read(CLOCK_REALTIME) + time;
    const struct timespec deadline = {(time_t)(end / PK_SECOND), (long)(end % PK_SECOND)};
    return pthread_timedjoin_np(helper, NULL, &deadline) == 0;
}

bool pk_errand_run(struct pk_errand errand, struct pk_tracer *tracer, pid_t thread) {
    pthread_t helper;
    const bool may_hold_pager = errand.has_siblings || tracer->holds.count > 1;
    if (!may_hold_pager || pthread_create(&helper, NULL, run_errand, &errand) != 0) {
        errand.run(errand.context);
        return true;
    }
    if (ends_within(helper, PATIENCE))
        return true;
    pk_tracer_release(tracer, thread);
    do
        pk_tracer_release_all(tracer);
    while (!ends_within(helper, PK_MILLISECOND));
    return false;
}
