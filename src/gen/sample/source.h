/*
 * Where instructions come from, in a profile's terms: an instance of a function, and a line counted
 * from that function's first. An instance is a function as compiled, or a call inlined into one.
 */
#ifndef PK_GEN_SAMPLE_SOURCE_H
#define PK_GEN_SAMPLE_SOURCE_H

#include "gen/count/program.h"
#include "gen/count/trie.h"
#include "sample/profile.h"

struct pk_position {
    uint32_t instance; /* PK_NONE where there is no debug information. */
    uint32_t discriminator;
    uint16_t line;
    bool lacks_first_line; /* Then `line` counts from the start of the file. */
    bool is_known;
};

/* Set `program` and `profile` in a zeroed one. */
struct pk_source {
    struct pk_program *program;
    struct pk_sample *profile; /* Numbers the names. */
    /* A site is the call's in the parent: its probe, or its line and whole discriminator. */
    struct pk_trie instances;
    struct pk_map instance_by_scope;
    PK_VECTOR(struct pk_position) positions; /* By instruction. */
};

PK_NODISCARD struct pk_error *pk_source_instance(struct pk_source *source, uint32_t scope,
                                                 uint32_t *instance);

PK_NODISCARD struct pk_error *pk_source_locate(struct pk_source *source, uint32_t instruction);

PK_NODISCARD static inline struct pk_error *
pk_source_position(struct pk_source *source, uint32_t instruction, struct pk_position *position) {
    if (instruction >= source->positions.count || !source->positions.items[instruction].is_known)
        PK_TRY(pk_source_locate(source, instruction));
    *position = source->positions.items[instruction];
    return NULL;
}

/* For an address that may not be an instruction's. */
PK_NODISCARD struct pk_error *pk_source_position_at(struct pk_source *source, uint64_t address,
                                                    struct pk_position *position);

/* Keeps the part of a site's discriminator that the compiler looks up. */
uint64_t pk_source_base_site(const struct pk_source *source, uint64_t site);

static inline uint64_t pk_position_site(struct pk_position position) {
    return pk_site(position.line, position.discriminator);
}

/* Appends the instance's callers and then itself, at `site`. All get base sites. */
PK_NODISCARD struct pk_error *pk_source_frames(const struct pk_source *source, uint32_t instance,
                                               uint64_t site, struct pk_frames *frames);

void pk_source_deinit(struct pk_source *source);

#endif
