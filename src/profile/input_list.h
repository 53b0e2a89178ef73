/* Gathers a job's input files from arguments, directories and lists. */
#ifndef PK_PROFILE_INPUT_LIST_H
#define PK_PROFILE_INPUT_LIST_H

#include "base/arena.h"
#include "base/vector.h"
#include "profile/input.h"

/* A zeroed list is empty. */
struct pk_input_list {
    const char *output; /* If set, directories are listed without this file. */
    PK_VECTOR(struct pk_input) inputs;
    PK_VECTOR(struct pk_file) pipes; /* These can be read only once, so they are kept. */
    struct pk_arena paths;
    bool has_read_standard_input;
};

/*
 * A directory stands for every file below it, in order of name, but for the output and unfinished
 * temporaries. A missing file is an error.
 */
PK_NODISCARD struct pk_error *pk_inputs_add_path(struct pk_input_list *list, const char *path,
                                                 uint64_t weight);

/* WEIGHT,PATH */
PK_NODISCARD struct pk_error *pk_inputs_add_weighted(struct pk_input_list *list, const char *text);

/* A file with a [WEIGHT,]PATH on each line. */
PK_NODISCARD struct pk_error *pk_inputs_add_list(struct pk_input_list *list, const char *list_path);

/* Opens a file that comes with the inputs. Standard input can serve only one of them all. */
PK_NODISCARD struct pk_error *pk_inputs_open_once(struct pk_input_list *list, const char *path,
                                                  struct pk_file *file);

void pk_inputs_deinit(struct pk_input_list *list);

#endif
