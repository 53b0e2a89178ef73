/* A table of files as an HTML page. */
#ifndef PK_COVERAGE_LLVM_SHOW_HTML_INDEX_H
#define PK_COVERAGE_LLVM_SHOW_HTML_INDEX_H

#include "coverage/llvm/listing.h"
#include "coverage/llvm/show/page.h"

/* The folders with an index, from the outermost down to one. Each is a length of that one's path.
 */
struct pk_llvm_trail {
    size_t *items;
    size_t count, capacity;
};

/* `trail` is empty for the index of all files. */
PK_NODISCARD struct pk_error *pk_llvm_write_html_index(struct pk_llvm_page *page,
                                                       const struct pk_llvm_look *look,
                                                       const struct pk_llvm_listing *listing,
                                                       const struct pk_llvm_trail *trail);

/* A page that leads on to the index of `folder`. */
PK_NODISCARD struct pk_error *pk_llvm_write_html_redirection(struct pk_llvm_page *page,
                                                             const struct pk_llvm_look *look,
                                                             struct pk_str folder);

#endif
