/* Tasks that are prepared side by side, and finished in order. */
#include <sched.h>
#include <stdbool.h>

#include "base/pipeline.h"
#include "unit.h"

enum { TASKS = 2000, NEVER = TASKS };

struct job {
    size_t unprepared, unfinished; /* The tasks that fail. */
    bool is_prepared[TASKS];
    size_t finished;
};

static struct pk_error *failure(const char *what) {
    return pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE, NULL, "%s", what);
}

static struct pk_error *prepare(void *context, size_t task, unsigned worker) {
    struct job *const job = context;
    if ((task + worker) % 97 == 0)
        sched_yield();
    job->is_prepared[task] = true;
    return task == job->unprepared ? failure("unprepared") : NULL;
}

static struct pk_error *finish(void *context, size_t task) {
    struct job *const job = context;
    if (task != job->finished++ || !job->is_prepared[task])
        return failure("out of turn");
    return task == job->unfinished ? failure("unfinished") : NULL;
}

TEST(tasks_finish_in_order_and_the_first_error_wins) {
    for (uint64_t threads = 1; threads <= 8; threads++) {
        struct job job = {NEVER, NEVER};
        assert_ok(pk_pipeline(threads, TASKS, prepare, finish, &job));
        assert_int_equal(job.finished, TASKS);
        job = (struct job){.unprepared = 501, .unfinished = 500};
        assert_fails_with(pk_pipeline(threads, TASKS, prepare, finish, &job), "unfinished");
        job = (struct job){.unprepared = 500, .unfinished = 501};
        assert_fails_with(pk_pipeline(threads, TASKS, prepare, finish, &job), "unprepared");
        assert_int_equal(job.finished, 500);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_finish_in_order_and_the_first_error_wins)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
