#include "coverage/project/roll.h"

#include "symbol/demangle.h"

void pk_roll_add(struct pk_roll *roll, struct pk_str name) {
    if (roll->count < PK_ROLL_LENGTH)
        pk_write_format(&roll->text, "%s%.*s", roll->count ? ", " : "", PK_STR_ARG(name));
    roll->count++;
}

void pk_roll_add_function(struct pk_roll *roll, struct pk_str name) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    pk_roll_add(roll, roll->count < PK_ROLL_LENGTH ? pk_demangle(name, &scratch) : name);
}

struct pk_error *pk_roll_error(struct pk_roll *roll, struct pk_place place, const char *cause,
                               const char *remedy) {
    if (roll->count > PK_ROLL_LENGTH)
        pk_write_format(&roll->text, " and %zu more", roll->count - PK_ROLL_LENGTH);
    pk_write_char(&roll->text, '\0');
    PK_TRY(pk_writer_flush(&roll->text));
    return pk_error_new(PK_ERROR_INCOMPATIBLE, place, remedy, "%s: %s", cause,
                        (const char *)roll->text.data);
}

void pk_roll_warn(struct pk_roll *roll, const struct pk_reporter *reporter, const char *cause,
                  const char *remedy) {
    if (roll->count)
        pk_warn(reporter, pk_roll_error(roll, PK_NOWHERE, cause, remedy));
}

void pk_roll_deinit(struct pk_roll *roll) { pk_writer_deinit(&roll->text); }
