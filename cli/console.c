#include "cli/console.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"

static const double quiet_seconds = 1.0, seconds_between_updates = 0.1;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + ((double)time.tv_nsec * 1e-9);
}

static void erase_progress(struct console *console) {
    if (console->shows_progress)
        fputs("\r\33[K", stderr);
    console->shows_progress = false;
}

static void print_message(struct console *console, const char *severity,
                          const struct pk_error *error) {
    erase_progress(console);
    fprintf(stderr, "%s: %s\n", severity, error->message);
    const uint64_t hash = error->remedy ? pk_hash_bytes(error->remedy, strlen(error->remedy)) : 0;
    if (error->remedy && hash != console->last_remedy_hash)
        fprintf(stderr, "note: %s\n", error->remedy);
    console->last_remedy_hash = hash;
}

static void print_warning(void *context, const struct pk_error *warning) {
    print_message(context, "warning", warning);
}

static void print_progress(void *context, size_t done, size_t total) {
    struct console *const console = context;
    if (done == total) {
        erase_progress(console);
    } else if (console->is_terminal && now() >= console->next_progress_time) {
        fprintf(stderr, "\r%zu of %zu inputs (%zu%%)\33[K", done, total, done * 100 / total);
        console->shows_progress = true;
        console->next_progress_time = now() + seconds_between_updates;
    }
}

void console_init(struct console *console) {
    *console = (struct console){
        .reporter = {.warn = print_warning, .progress = print_progress, .context = console},
        .next_progress_time = now() + quiet_seconds,
        .is_terminal = isatty(STDERR_FILENO) != 0,
    };
}

void console_print_error(struct console *console, const struct pk_error *error) {
    print_message(console, "error", error);
}

void console_deinit(struct console *console) { erase_progress(console); }
