/*
 * Table-driven options, spelled as LLVM's tools spell them: one dash or two, `=VALUE` or a separate
 * value, `--flag=false`, options after arguments, and no abbreviations. The same tables give
 * --help.
 *
 * As in LLVM, a later setting overrides an earlier one, but here with a warning. An option that
 * names or selects input is never overridden: it is a list, or a second value is refused.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/optional.h"
#include "base/vector.h"

struct string_list {
    const char **items;
    size_t count;
    size_t capacity;
};

enum option_type {
    OPTION_REFUSED, /* Stores nothing: giving it is an error, and `help` says what to do instead. */
    OPTION_FLAG,
    OPTION_NUMBER,
    OPTION_REAL,
    OPTION_STRING,
    OPTION_LIST,   /* Collects a value each time it is given. */
    OPTION_CHOICE, /* Stores one of `choices`; or, with none, takes no value and stores `sets`. */
    OPTION_OPTIONAL_FLAG,
    OPTION_OPTIONAL_NUMBER,
    OPTION_OPTIONAL_REAL,
};

struct option_choice {
    const char *name; /* Null ends the list. */
    int value;
};

struct option {
    const char *name; /* Null ends the table. */
    const char *help;
    enum option_type type;
    size_t offset;
    const char *alias;
    const char *value_name;
    const struct option_choice *choices;
    int sets;
    uint64_t most;        /* The largest number accepted, if not zero. */
    bool takes_arguments; /* A list whose values are all the arguments that follow it. */
};

/* Where an option is stored. The field's type decides how the value is parsed. */
#define STORED_IN(structure, field)                                                                \
    .offset = offsetof(structure, field), .type = _Generic(((structure *)0)->field,                \
                                              bool: OPTION_FLAG,                                   \
                                              uint64_t: OPTION_NUMBER,                             \
                                              double: OPTION_REAL,                                 \
                                              const char *: OPTION_STRING,                         \
                                              struct string_list: OPTION_LIST,                     \
                                              int: OPTION_CHOICE,                                  \
                                              unsigned: OPTION_CHOICE,                             \
                                              struct pk_optional_flag: OPTION_OPTIONAL_FLAG,       \
                                              struct pk_optional_number: OPTION_OPTIONAL_NUMBER,   \
                                              struct pk_optional_real: OPTION_OPTIONAL_REAL)

/* A table of options and the structure that they are stored in. */
struct option_group {
    const char *title;
    const struct option *options;
    size_t size;
    const void *defaults; /* Null for all zeros. */
};

enum { MOST_OPTION_GROUPS = 8 };

/* An option that was given, and a bit for each group that has an option of that name. */
struct given_option {
    const char *name;
    unsigned groups;
    const char *value;
    bool names_file;
};

struct parsed_options {
    const struct option_group *groups[MOST_OPTION_GROUPS];
    void *values[MOST_OPTION_GROUPS];
    size_t group_count;
    struct string_list arguments;
    const struct option *argument_taker; /* Once such an option has been given. */
    PK_VECTOR(struct given_option) given;
    PK_VECTOR(struct pk_error *) warnings;
    bool wants_help;
    bool wants_version;
};

PK_NODISCARD struct pk_error *options_add_group(struct parsed_options *parsed,
                                                const struct option_group *group);

/* With `stop_at_argument`, everything from the first argument on is an argument. */
PK_NODISCARD struct pk_error *options_parse(struct parsed_options *parsed,
                                            const struct string_list *words, bool stop_at_argument);

/* The structure of `group`, which must have been added. */
const void *options_values(const struct parsed_options *parsed, const struct option_group *group);

bool options_were_given(const struct parsed_options *parsed, const char *name);

bool option_takes_value(const struct option *option);

void options_deinit(struct parsed_options *parsed);

/* An error in the command line itself. */
PK_NODISCARD PK_RETURNS_NONNULL PK_PRINTF(2) struct pk_error *usage_error(const char *remedy,
                                                                          const char *format, ...);

#endif
