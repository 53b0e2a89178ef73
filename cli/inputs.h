/* Gathers a command's input files from arguments, directories and lists. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "base/arena.h"
#include "base/vector.h"
#include "profile/format.h"
#include "profile/input.h"

/* A zeroed list is empty. */
struct input_list {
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
PK_NODISCARD struct pk_error *inputs_add_path(struct input_list *list, const char *path,
                                              uint64_t weight);

/* WEIGHT,PATH */
PK_NODISCARD struct pk_error *inputs_add_weighted(struct input_list *list, const char *text);

/* A file with a [WEIGHT,]PATH on each line. */
PK_NODISCARD struct pk_error *inputs_add_list(struct input_list *list, const char *list_path);

/* Opens a file that comes with the inputs. Standard input can serve only one of them all. */
PK_NODISCARD struct pk_error *inputs_open_once(struct input_list *list, const char *path,
                                               struct pk_file *file);

void inputs_deinit(struct input_list *list);

/* Either path may be null. */
bool is_same_file(const char *path, const char *other);

/* For an output of another kind than the inputs. Any of the paths may be null. */
PK_NODISCARD struct pk_error *refuse_to_replace(const char *output, const char *const *inputs,
                                                size_t count);

#endif
