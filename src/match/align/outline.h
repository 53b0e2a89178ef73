/* A function as a sequence of its sites, by rising ID, gathered from all of its instances. */
#ifndef PK_MATCH_ALIGN_OUTLINE_H
#define PK_MATCH_ALIGN_OUTLINE_H

#include "match/model/program.h"

struct pk_slot {
    struct pk_sketch code;
    struct pk_sketch company; /* How far off the IDs of the sites next to it in the graph are. */
    uint64_t callee;          /* The leaf of its name; zero if there is none or it is unknown. */
    uint32_t id;
    uint8_t code_size, company_size;
    bool is_present; /* An ID that was optimized away keeps its place, so that distances hold. */
    bool is_call;
    bool has_code;
};

struct pk_outline {
    struct pk_slot *items;
    size_t count, capacity;
};

/* Fills an empty outline, which is a vector. */
PK_NODISCARD struct pk_error *pk_outline_init(struct pk_outline *outline,
                                              const struct pk_match_program *program,
                                              uint32_t function);

/* Outlines that are kept, by function. Zeroed, it is empty. */
struct pk_outlines {
    PK_VECTOR(struct pk_outline) kept;
    struct pk_map by_function;
};

PK_NODISCARD struct pk_error *pk_outlines_keep(struct pk_outlines *outlines,
                                               const struct pk_match_program *program,
                                               uint32_t function);

/* As pk_outline_init(), but quick for a function whose outline is kept. */
PK_NODISCARD struct pk_error *pk_outlines_get(const struct pk_outlines *outlines,
                                              const struct pk_match_program *program,
                                              uint32_t function, struct pk_outline *outline);

void pk_outlines_deinit(struct pk_outlines *outlines);

/* Equal for slots that look the same. */
uint64_t pk_slot_hash(const struct pk_slot *slot);

#endif
