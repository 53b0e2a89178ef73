/*
 * Which indexed version to write. A compiler reads its own version and all older ones, so older is
 * safer, up to two limits: an old version may have no place for some data, and the version tells
 * clang's front end how to hash and count each function.
 */
#ifndef PK_INSTR_FORMATS_INDEXED_VERSION_H
#define PK_INSTR_FORMATS_INDEXED_VERSION_H

#include "base/reporter.h"
#include "instr/profile.h"

/* Fails for a release that we cannot write for. */
PK_NODISCARD struct pk_error *pk_indexed_check_llvm(uint64_t llvm);

/*
 * The version for release `llvm`, or if that is zero for the compilers that the profile came from.
 * Fails if the version cannot hold the profile; warns if a compiler will misread part of it.
 */
PK_NODISCARD struct pk_error *pk_indexed_choose_version(const struct pk_instr_profile *profile,
                                                        uint64_t llvm,
                                                        const struct pk_reporter *reporter,
                                                        uint32_t *version);

/* A merge keeps this in the profile's sources, where pk_indexed_choose_version() looks for it. */
struct pk_front_end_hashes pk_study_front_end_hashes(const struct pk_instr_profile *profile);

#endif
