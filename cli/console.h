/* Everything that goes to standard error: errors, warnings, notes and the progress line. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <stdbool.h>

#include "base/reporter.h"

struct console {
    struct pk_reporter reporter;
    uint64_t last_remedy_hash; /* A run of like warnings needs the remedy only once. */
    double next_progress_time;
    bool is_terminal;
    bool shows_progress;
};

void console_init(struct console *console);

void console_print_error(struct console *console, const struct pk_error *error);

/* Erases the progress line. */
void console_deinit(struct console *console);

#endif
