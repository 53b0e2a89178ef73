/* The terminal colours of llvm-cov's text. */
#ifndef PK_COVERAGE_LLVM_COLOR_H
#define PK_COVERAGE_LLVM_COLOR_H

#include "base/writer.h"

enum pk_llvm_color {
    PK_LLVM_PLAIN = 0,
    PK_LLVM_RED = 31,
    PK_LLVM_GREEN = 32,
    PK_LLVM_YELLOW = 33,
    PK_LLVM_MAGENTA = 35,
    PK_LLVM_CYAN = 36,
    PK_LLVM_ON_RED = 41,
    PK_LLVM_ON_CYAN = 46,
};

static inline void pk_llvm_begin_color(struct pk_writer *out, enum pk_llvm_color color) {
    if (color) {
        pk_write_text(out, "\033[0;");
        pk_write_decimal(out, color);
        pk_write_char(out, 'm');
    }
}

static inline void pk_llvm_end_color(struct pk_writer *out, enum pk_llvm_color color) {
    if (color)
        pk_write_text(out, "\033[0m");
}

static inline void pk_llvm_write_colored(struct pk_writer *out, enum pk_llvm_color color,
                                         struct pk_str text) {
    pk_llvm_begin_color(out, color);
    pk_write_str(out, text);
    pk_llvm_end_color(out, color);
}

#endif
