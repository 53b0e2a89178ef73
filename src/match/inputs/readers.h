/*
 * Each reader adds to a program. A binary comes first, if there is one. Then fdata counts its
 * blocks, once they are indexed; YAML and sample profiles bring roots of their own, and use the
 * binary only to check their checksums and to recognize their probes. IR takes the place of a
 * binary for an instrumented profile.
 */
#ifndef PK_MATCH_INPUTS_READERS_H
#define PK_MATCH_INPUTS_READERS_H

#include "bolt/formats/fdata/model.h"
#include "bolt/formats/yaml/model.h"
#include "code/cfg/image.h"
#include "instr/profile.h"
#include "match/ir/folder.h"
#include "sample/profile.h"

/* Sites are probes or, if `program->has_lines`, lines. `image` must outlive the program. */
PK_NODISCARD struct pk_error *pk_program_read_binary(struct pk_match_program *program,
                                                     const struct pk_image *image,
                                                     uint64_t threads);

/* The body that holds `address`, in a program that was read from `image`; or PK_NONE. */
uint32_t pk_program_body_at(const struct pk_match_program *program, const struct pk_image *image,
                            uint64_t address);

PK_NODISCARD struct pk_error *pk_program_read_fdata(struct pk_match_program *program,
                                                    const struct pk_image *image,
                                                    const struct pk_fdata *profile);

/* `profile` must outlive the program. */
PK_NODISCARD struct pk_error *pk_program_read_yaml(struct pk_match_program *program,
                                                   const struct pk_yaml_profile *profile,
                                                   const char *path);

/* Fills `instances` with the instance of each of the profile's nodes. */
PK_NODISCARD struct pk_error *pk_program_read_sample(struct pk_match_program *program,
                                                     const struct pk_sample *profile,
                                                     uint32_t *instances);

/* Fills and indexes a zeroed program. The folder's dumps are used up. */
PK_NODISCARD struct pk_error *pk_program_read_ir(struct pk_match_program *program,
                                                 struct pk_instrumentation *instrumentation,
                                                 struct pk_ir_folder *folder);

/* Counts the blocks, edges and calls of a program that was read from IR. */
PK_NODISCARD struct pk_error *pk_program_read_instr(struct pk_match_program *program,
                                                    struct pk_instrumentation *instrumentation,
                                                    const struct pk_instr_profile *profile);

/* The sum of a record's counters. Zero if it only marks its function as hot or warm. */
double pk_record_weight(const struct pk_instr_profile *profile,
                        const struct pk_instr_record *record);

/* Plain samples fall on instructions, so a block's share of them grows with its length. */
static inline double pk_count_from_samples(uint64_t samples, uint32_t instructions) {
    const double usual_length = 10;
    return (double)samples * usual_length / (instructions ? instructions : 1);
}

#endif
