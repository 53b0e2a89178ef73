/* The text of source files, by line. Each thread keeps its own. */
#ifndef PK_COVERAGE_LLVM_SHOW_TEXTS_H
#define PK_COVERAGE_LLVM_SHOW_TEXTS_H

#include "base/map.h"
#include "coverage/llvm/coverage.h"

struct pk_llvm_text {
    struct pk_file file;
    PK_VECTOR(struct pk_str) lines; /* Without their endings. */
};

/* A zeroed one is empty. */
struct pk_llvm_texts {
    struct pk_map places; /* In `loaded`, by the number of the file. */
    PK_VECTOR(struct pk_llvm_text *) loaded;
    size_t size;
    PK_VECTOR(struct pk_pair) unreadable; /* The number of a file, and an errno value. */
};

/* `*text` is null if the file cannot be read. It is lent until the texts are trimmed. */
PK_NODISCARD struct pk_error *pk_llvm_find_text(struct pk_llvm_texts *texts,
                                                const struct pk_llvm_coverage *coverage,
                                                uint32_t file, const struct pk_llvm_text **text);

/* Forgets the texts if they have grown large. */
void pk_llvm_trim_texts(struct pk_llvm_texts *texts);

void pk_llvm_texts_deinit(struct pk_llvm_texts *texts);

#endif
