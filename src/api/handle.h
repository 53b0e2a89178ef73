/* What stands behind the public interface's handles and structures. */
#ifndef PK_API_HANDLE_H
#define PK_API_HANDLE_H

#include <profkit/profkit.h>

#include "bolt/merge/merge.h"
#include "instr/profile.h"
#include "sample/profile.h"

/* Of the three profiles, those of the other kinds stay empty. */
struct pk_profile {
    enum pk_kind kind;
    uint32_t threads;
    struct pk_instr_profile instr;
    struct pk_sample sample;
    struct pk_bolt_profile bolt;
    PK_VECTOR(struct pk_profile_function) functions;
    struct pk_arena names;
};

bool pk_profile_has_counts(const struct pk_profile *profile);

/* Fills `functions`. */
PK_NODISCARD struct pk_error *pk_profile_list_functions(struct pk_profile *profile);

/*
 * Copies a caller's options, which may be null or from another release, over zeroed ones of our
 * size. Fails if they set a field that we do not know.
 */
PK_NODISCARD struct pk_error *pk_copy_options(void *ours, size_t size, const void *theirs);

#endif
