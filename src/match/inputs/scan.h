/*
 * The machine half of one function, as rows that count from zero and have no sites yet. Scanning
 * needs no part of the program, so threads scan functions while one of them adds the results.
 */
#ifndef PK_MATCH_INPUTS_SCAN_H
#define PK_MATCH_INPUTS_SCAN_H

#include "code/arch/fingerprint.h"
#include "code/cfg/image.h"
#include "match/model/program.h"

/* What a call into a fragment of the image reaches. */
struct pk_scan_callee {
    uint64_t leaf; /* Of its function's name. */
    uint32_t root;
};

struct pk_scanner {
    const struct pk_image *image;
    struct pk_fingerprinter printer;
    struct pk_scan_callee *callees; /* By fragment. */
};

struct pk_scan_instruction {
    uint8_t size;
    uint8_t features[2];                              /* For a sketch, unless it is incidental. */
    bool is_incidental : 1, is_call : 1, is_last : 1; /* Of its block. */
};

/* A zeroed scan is empty. */
struct pk_scan {
    PK_VECTOR(struct pk_match_block) blocks;
    PK_VECTOR(struct pk_match_edge) edges;
    PK_VECTOR(struct pk_match_call) calls;
    PK_VECTOR(struct pk_scan_instruction) instructions;
    uint32_t entry;
};

/* Leaves the scan empty unless a function with code starts at `address`. */
PK_NODISCARD struct pk_error *pk_scan_init(struct pk_scan *scan, const struct pk_scanner *scanner,
                                           uint64_t address);

void pk_scan_deinit(struct pk_scan *scan);

#endif
