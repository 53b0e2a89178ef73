/*
 * One file of the output folder. Clients rely on llvm-cov's layout: the index at the top, and the
 * page of /a/b.c at coverage/a/b.c.html.
 */
#ifndef PK_COVERAGE_LLVM_SHOW_PAGE_H
#define PK_COVERAGE_LLVM_SHOW_PAGE_H

#include "base/output.h"
#include "coverage/llvm/show/style.h"

/* A zeroed page is closed. */
struct pk_llvm_page {
    struct pk_output output;
    struct pk_arena arena;
    size_t depth; /* How many folders lie between it and the top. */
};

/* The place of a source's page, from the top. A path that ends in a slash has a folder's index. */
PK_NODISCARD struct pk_error *pk_llvm_page_name(const struct pk_llvm_look *look,
                                                struct pk_str source, struct pk_arena *arena,
                                                struct pk_str *name);

/* Makes the folders that lead to it. Commit its output to keep it. */
PK_NODISCARD struct pk_error *
pk_llvm_open_page(struct pk_llvm_page *page, const struct pk_llvm_look *look, struct pk_str name);

PK_NODISCARD struct pk_error *pk_llvm_open_source_page(struct pk_llvm_page *page,
                                                       const struct pk_llvm_look *look,
                                                       struct pk_str source);

void pk_llvm_page_close(struct pk_llvm_page *page);

#endif
