/*
 * A program built with -profile-correlate writes only counters. The rest of its profile stays in
 * the binary: in two sections that are never loaded, or as annotations in its DWARF.
 */
#ifndef PK_CORRELATE_CORRELATE_H
#define PK_CORRELATE_CORRELATE_H

#include "instr/formats/raw/module.h"
#include "object/object.h"

struct pk_binary_search {
    const char *const *paths;
    size_t path_count;
    const char *const *directories; /* Each holds .build-id/xx/yyyy.debug files. */
    size_t directory_count;
};

/* Checks that each of the named binaries can be used. `search` must outlive the correlator. */
PK_NODISCARD struct pk_error *pk_correlator_init(struct pk_correlator *correlator,
                                                 const struct pk_binary_search *search);

/* Fails if the binary is not instrumented. */
PK_NODISCARD struct pk_error *pk_counters_section(const struct pk_object *object,
                                                  const struct pk_section **section);

/* Appends the functions that the binary's DWARF describes. */
PK_NODISCARD struct pk_error *pk_read_annotations(const struct pk_object *object,
                                                  struct pk_raw_functions *functions);

/* What `show --debug-info=FILE` prints when it has no profile. */
PK_NODISCARD struct pk_error *pk_print_annotations(const char *path, bool with_names,
                                                   bool with_size, struct pk_writer *out);

#endif
