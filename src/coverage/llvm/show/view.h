/* Walks the lines of a file or a function, and has a style write each with its insets. */
#ifndef PK_COVERAGE_LLVM_SHOW_VIEW_H
#define PK_COVERAGE_LLVM_SHOW_VIEW_H

#include "base/in_order.h"
#include "coverage/llvm/show/style.h"
#include "coverage/llvm/show/texts.h"

/* One thread's memory for views. Set the first two members, and zero the rest. */
struct pk_llvm_viewer {
    const struct pk_llvm_coverage *coverage;
    const struct pk_llvm_look *look;
    struct pk_turn *turn; /* Where to write. */
    struct pk_llvm_texts texts;
    struct pk_writer scratch;
    struct pk_llvm_instance instance;
    PK_VECTOR(struct pk_llvm_view *) views; /* For each level of nesting. */
};

static inline struct pk_llvm_pen pk_llvm_pen_of(struct pk_llvm_viewer *viewer) {
    return (struct pk_llvm_pen){viewer->look, &viewer->turn->out, &viewer->scratch};
}

/*
 * The file's functions, sorted so that the instantiations of one are neighbours. Each pair is a
 * start and the number of a function. Those that have only one instantiation are left out.
 */
struct pk_llvm_instantiations {
    struct pk_pair *items;
    size_t count, capacity;
};

PK_NODISCARD struct pk_error *pk_llvm_list_instantiations(const struct pk_llvm_coverage *coverage,
                                                          const struct pk_llvm_file *file,
                                                          struct pk_llvm_instantiations *list);

PK_NODISCARD struct pk_error *pk_llvm_view_file(struct pk_llvm_viewer *viewer,
                                                const struct pk_llvm_file *file,
                                                const struct pk_llvm_text *text, bool has_name);

/* `text` is that of its file. */
PK_NODISCARD struct pk_error *pk_llvm_view_function(struct pk_llvm_viewer *viewer,
                                                    const struct pk_llvm_function *function,
                                                    const struct pk_llvm_text *text);

void pk_llvm_viewer_deinit(struct pk_llvm_viewer *viewer);

#endif
