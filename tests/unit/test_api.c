/* The public interface, with nothing but its own header. */
#include <profkit/profkit.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "unit.h"

/* No function's type mentions the flags, so abidiff does not see the release's values. */
_Static_assert(PK_OPEN_SKIP_INVALID == 1 && PK_OPEN_SPARSE == 2 && PK_SAVE_TEXT == 1 &&
                   PK_SAVE_COMPRESS == 2 && PK_SAVE_MD5_NAMES == 4,
               "the flags keep their values");

static const char instrumented[] = "cold\n1\n1\n0\nf\n7\n2\n5\n3\ng\n9\n1\n20\n";
static const char sampled[] = "[main:3 @ f]:30:2\n 1: 30\n[main]:4:1\n 3: 4\n";
static const char branches[] = "1 f 4 1 f 8 0 25\n1 main 2 1 f 0 0 3\n";

static struct pk_profile *open_text(const char *text) {
    struct pk_profile *profile = NULL;
    assert_null(pk_profile_open_memory("text", text, strlen(text), NULL, &profile));
    return profile;
}

static struct pk_profile_function function_at(const struct pk_profile *profile, size_t number) {
    struct pk_profile_function function = {.size = sizeof function};
    assert_null(pk_profile_get_function(profile, number, &function));
    return function;
}

static void expect_failure(struct pk_error *error, enum pk_cause cause, const char *text) {
    assert_non_null(error);
    assert_int_equal(pk_error_cause(error), cause);
    assert_non_null(strstr(pk_error_message(error), text));
    pk_error_free(error);
}

static void every_kind_is_merged_saved_and_opened_again(void **state) {
    (void)state;
    static const struct {
        const char *text, *hottest;
        enum pk_profile_kind kind;
        uint64_t total, entries;
    } cases[] = {
        {instrumented, "g", PK_PROFILE_INSTRUMENTED, 20, 20},
        {sampled, "main:3 @ f", PK_PROFILE_SAMPLE, 30, 2},
        {branches, "f", PK_PROFILE_BOLT, 25, 3},
    };
    for (size_t i = 0; i < 2 * (sizeof cases / sizeof *cases); i++) {
        struct pk_merger *merger = NULL;
        assert_null(pk_merger_new(&merger));
        char *const text = strdup(cases[i / 2].text);
        assert_null(pk_merger_add_memory(merger, "once", text, strlen(text), 1));
        assert_null(pk_merger_add_memory(merger, "twice", text, strlen(text), 2));
        struct pk_profile *merged = NULL, *reopened = NULL;
        assert_null(pk_merger_run(merger, NULL, &merged));
        pk_merger_free(merger);
        free(text);

        void *data = NULL;
        size_t size = 0;
        const struct pk_save_options options = {sizeof options, i % 2 ? PK_SAVE_TEXT : 0};
        assert_null(pk_profile_save_memory(merged, &options, &data, &size));
        assert_null(pk_profile_open_memory("saved", data, size, NULL, &reopened));
        free(data);
        assert_int_equal(pk_profile_kind_of(reopened), cases[i / 2].kind);
        assert_int_equal(pk_profile_function_count(reopened), pk_profile_function_count(merged));
        const struct pk_profile_function function = function_at(reopened, 0);
        assert_string_equal(function.name, cases[i / 2].hottest);
        assert_int_equal(function.total, 3 * cases[i / 2].total);
        assert_int_equal(function.entries, 3 * cases[i / 2].entries);
        pk_profile_free(merged);
        pk_profile_free(reopened);
    }
}

static void counters_are_lent(void **state) {
    (void)state;
    struct pk_profile *const profile = open_text(instrumented);
    struct pk_profile_function function = function_at(profile, 1);
    assert_int_equal(function.hash, 7);
    assert_int_equal(function.counter_count, 2);
    assert_memory_equal(function.counters, ((const uint64_t[]){5, 3}), 16);
    expect_failure(pk_profile_get_function(profile, 3, &function), PK_CAUSE_USAGE, "has 3");
    pk_profile_free(profile);
}

static void count_warning(void *count, const struct pk_error *warning) {
    assert_non_null(pk_error_message(warning));
    ++*(int *)count;
}

static void a_bad_input_is_named_or_skipped(void **state) {
    (void)state;
    static const char *const good[] = {instrumented, sampled, branches};
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        struct pk_merger *merger = NULL;
        assert_null(pk_merger_new(&merger));
        assert_null(pk_merger_add_memory(merger, "good", good[i], strlen(good[i]), 1));
        assert_null(pk_merger_add_file(merger, "no such file", 1));
        expect_failure(pk_merger_add_file(merger, "light", 0), PK_CAUSE_USAGE, "light: a weight");
        expect_failure(pk_merger_add_file(merger, "-", 1), PK_CAUSE_USAGE, "-: not a regular file");
        struct pk_profile *profile = NULL;
        expect_failure(pk_merger_run(merger, NULL, &profile), PK_CAUSE_SYSTEM, "no such file: ");
        assert_null(profile);

        int warnings = 0;
        const struct pk_open_options options = {sizeof options, PK_OPEN_SKIP_INVALID,
                                                .warn = count_warning, .warn_context = &warnings};
        assert_null(pk_merger_run(merger, &options, &profile));
        assert_int_equal(warnings, 2);
        pk_profile_free(profile);
        pk_merger_free(merger);
    }
    struct pk_profile *profile = NULL;
    expect_failure(pk_profile_open_memory("nothing", NULL, 0, NULL, &profile), PK_CAUSE_UNSUPPORTED,
                   "an empty file");
}

static void options_may_be_from_another_release(void **state) {
    (void)state;
    struct {
        struct pk_open_options known;
        uint64_t later;
    } options = {{sizeof options, PK_OPEN_SPARSE}};
    const size_t size = strlen(instrumented);
    struct pk_profile *profile = NULL;
    assert_null(pk_profile_open_memory("text", instrumented, size, &options.known, &profile));
    assert_int_equal(pk_profile_function_count(profile), 2);

    options.later = 1;
    expect_failure(pk_profile_open_memory("text", instrumented, size, &options.known, &profile),
                   PK_CAUSE_UNSUPPORTED, "does not know");
    struct pk_save_options save = {0};
    expect_failure(pk_profile_save(profile, "unwritten", &save), PK_CAUSE_USAGE, "their size");
    save = (struct pk_save_options){sizeof save, PK_SAVE_MD5_NAMES};
    expect_failure(pk_profile_save(profile, "unwritten", &save), PK_CAUSE_USAGE, "does not apply");
    save = (struct pk_save_options){sizeof save, .llvm = 99};
    expect_failure(pk_profile_save(profile, "unwritten", &save), PK_CAUSE_USAGE, "99");
    assert_int_not_equal(remove("unwritten"), 0);
    pk_profile_free(profile);
}

static void opening_and_saving_keeps_every_trace(void **state) {
    (void)state;
    enum { TRACES = 150, LONGEST = 10050 };
    char *text = NULL;
    size_t text_size = 0;
    FILE *const out = open_memstream(&text, &text_size);
    fprintf(out, ":temporal_prof_traces\n# Num Temporal Profile Traces:\n%d\n", TRACES);
    fprintf(out, "# Temporal Profile Trace Stream Size:\n%d\n", TRACES);
    for (int trace = 0; trace < TRACES; trace++) {
        fprintf(out, "# Weight:\n%d\n", trace + 1);
        for (int i = 0; i < (trace ? 1 : LONGEST); i++)
            fprintf(out, "f%d,", i);
        fputc('\n', out);
    }
    fputc('\n', out);
    fclose(out);

    struct pk_profile *const profile = open_text(text);
    void *data = NULL;
    size_t size = 0;
    const struct pk_save_options options = {sizeof options, PK_SAVE_TEXT};
    assert_null(pk_profile_save_memory(profile, &options, &data, &size));
    assert_int_equal(size, text_size);
    assert_memory_equal(data, text, size);
    free(data);
    free(text);
    pk_profile_free(profile);
}

struct shrinking {
    int fd;
    char *text;
    size_t size;
    _Atomic bool is_done;
};

static void *keep_truncating(void *context) {
    struct shrinking *const file = context;
    while (!file->is_done)
        if (ftruncate(file->fd, 0) != 0 || pwrite(file->fd, file->text, file->size, 0) < 0)
            break;
    return NULL;
}

/* A mapped file would raise SIGBUS here. */
static void a_file_may_shrink_while_it_is_read(void **state) {
    (void)state;
    enum { FUNCTIONS = 20000, ATTEMPTS = 20 };
    char path[] = "shrinking-XXXXXX";
    struct shrinking file = {.fd = mkstemp(path)};
    FILE *const out = open_memstream(&file.text, &file.size);
    for (int i = 0; i < FUNCTIONS; i++)
        fprintf(out, "function_%d\n1\n1\n%d\n", i, i);
    fclose(out);
    struct pk_merger *merger = NULL;
    assert_null(pk_merger_new(&merger));
    assert_null(pk_merger_add_file(merger, path, 1));

    assert_int_equal(write(file.fd, file.text, file.size), file.size);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_truncating, &file), 0);
    for (int i = 0; i < 2 * ATTEMPTS; i++) {
        struct pk_profile *profile = NULL;
        struct pk_error *const error =
            i % 2 ? pk_profile_open(path, NULL, &profile) : pk_merger_run(merger, NULL, &profile);
        assert_true(error ? strstr(pk_error_message(error), path) != NULL : profile != NULL);
        pk_error_free(error);
        pk_profile_free(profile);
    }
    file.is_done = true;
    pthread_join(thread, NULL);

    /* An open profile holds no lock that a running program would wait for. */
    struct pk_profile *profile = NULL;
    assert_null(pk_profile_open(path, NULL, &profile));
    assert_int_equal(pk_profile_function_count(profile), FUNCTIONS);
    assert_int_equal(lockf(file.fd, F_TLOCK, 0), 0);
    pk_profile_free(profile);
    pk_merger_free(merger);
    close(file.fd);
    free(file.text);
    assert_int_equal(remove(path), 0);
}

static void saving_no_counts_does_not_replace_some(void **state) {
    (void)state;
    struct pk_profile *const good = open_text(instrumented), *const idle =
                                                                 open_text("f\n1\n1\n0\n");
    assert_null(pk_profile_save(idle, "saved.profdata", NULL));
    assert_null(pk_profile_save(good, "saved.profdata", NULL));
    expect_failure(pk_profile_save(idle, "saved.profdata", NULL), PK_CAUSE_INCOMPATIBLE,
                   "no counts");
    assert_int_equal(remove("saved.profdata"), 0);
    pk_profile_free(good);
    pk_profile_free(idle);
}

static void a_filter_may_leave_nothing(void **state) {
    (void)state;
    const char *const texts[] = {instrumented, sampled, branches};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        struct pk_profile *profile = open_text(texts[i]), *none = NULL, *again = NULL;
        const struct pk_filter_options options = {sizeof options, .keep = "absent"};
        assert_null(pk_profile_filter(profile, &options, &none));
        assert_null(pk_profile_filter(none, NULL, &again));
        assert_int_equal(pk_profile_function_count(again), 0);
        assert_int_equal(pk_profile_kind_of(again), pk_profile_kind_of(profile));
        double overlap = 1;
        assert_null(pk_profile_overlap(profile, none, NULL, &overlap));
        assert_true(overlap == 0);
        pk_profile_free(again);
        pk_profile_free(none);
        pk_profile_free(profile);
    }
}

static void jobs_refuse_what_does_not_apply(void **state) {
    (void)state;
    struct pk_profile *samples = open_text(sampled), *edges = open_text(branches), *made = NULL;
    struct pk_binary *binary = NULL;
    struct pk_recordings *recordings = NULL;
    assert_null(pk_binary_open("/proc/self/exe", &binary));
    assert_null(pk_recordings_new(&recordings));
    expect_failure(pk_profile_overlap(samples, edges, NULL, &(double){0}), PK_CAUSE_INCOMPATIBLE,
                   "cannot be compared");
    expect_failure(pk_profile_order(samples, NULL, NULL, &(char *){0}), PK_CAUSE_INCOMPATIBLE,
                   "no temporal traces");
    expect_failure(pk_profile_match(edges, NULL, binary, NULL, &made, NULL), PK_CAUSE_USAGE,
                   "binary");
    expect_failure(pk_profile_generate(binary, recordings, NULL, &made), PK_CAUSE_USAGE, "empty");
    assert_null(pk_recordings_add_memory(recordings, "nothing", NULL, 0));
    struct pk_generate_options options = {sizeof options, PK_PROFILE_BOLT};
    expect_failure(pk_profile_generate(binary, recordings, &options, &made), PK_CAUSE_INCOMPATIBLE,
                   "nothing: the file is empty");
    options.flags = PK_GENERATE_IGNORE_STACKS;
    expect_failure(pk_profile_generate(binary, recordings, &options, &made), PK_CAUSE_USAGE,
                   "does not apply");
    assert_null(made);
    pk_recordings_free(recordings);
    pk_binary_free(binary);
    pk_profile_free(edges);
    pk_profile_free(samples);
}

static void a_binary_that_was_replaced_is_refused(void **state) {
    (void)state;
    char folder[] = "/tmp/profkit-test-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/app", folder);
    assert_int_equal(symlink("/proc/self/exe", path), 0);
    struct pk_binary *binary = NULL;
    assert_null(pk_binary_open(path, &binary));
    assert_int_equal(unlink(path) | symlink("/bin/sh", path), 0);
    struct pk_profile *const profile = open_text(instrumented);
    expect_failure(pk_profile_order(profile, binary, NULL, &(char *){0}), PK_CAUSE_INCOMPATIBLE,
                   "has changed");
    assert_int_equal(unlink(path) | rmdir(folder), 0);
    pk_profile_free(profile);
    pk_binary_free(binary);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_is_merged_saved_and_opened_again),
        cmocka_unit_test(counters_are_lent),
        cmocka_unit_test(a_bad_input_is_named_or_skipped),
        cmocka_unit_test(options_may_be_from_another_release),
        cmocka_unit_test(opening_and_saving_keeps_every_trace),
        cmocka_unit_test(a_file_may_shrink_while_it_is_read),
        cmocka_unit_test(saving_no_counts_does_not_replace_some),
        cmocka_unit_test(a_filter_may_leave_nothing),
        cmocka_unit_test(jobs_refuse_what_does_not_apply),
        cmocka_unit_test(a_binary_that_was_replaced_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
