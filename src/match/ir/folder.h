/* All the dumps of one build. */
#ifndef PK_MATCH_IR_FOLDER_H
#define PK_MATCH_IR_FOLDER_H

#include "match/ir/dump.h"
#include "profile/input_list.h"

/* A zeroed folder is empty. */
struct pk_ir_folder {
    struct pk_input_list files;
    PK_VECTOR(struct pk_ir_dump) dumps; /* In order of their paths. */
    uint64_t version_word;              /* The oldest raw version among them, with their flags. */
};

/*
 * Reads every file below `path`, as text, gzip or zstd. Fails unless there is instrumented code,
 * all of it counted in one way, and no module is there twice.
 */
PK_NODISCARD struct pk_error *pk_ir_folder_read(struct pk_ir_folder *folder, const char *path,
                                                uint64_t threads);

void pk_ir_folder_deinit(struct pk_ir_folder *folder);

#endif
