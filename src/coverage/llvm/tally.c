#include "coverage/llvm/tally.h"

#include "coverage/model/lines.h"

static void note(struct pk_llvm_function_tally *tally, enum pk_llvm_measure measure,
                 uint32_t amount, uint64_t count) {
    tally->total[measure] += amount;
    tally->covered[measure] += count ? amount : 0;
}

void pk_llvm_tally_decision(const struct pk_cov_function *function,
                            const struct pk_cov_decision *decision, uint32_t *covered,
                            uint32_t *total) {
    for (uint32_t i = 0; i < decision->condition_count; i++) {
        const struct pk_cov_condition *const condition =
            &function->conditions.items[decision->first_condition + i];
        *total += !condition->is_folded;
        *covered += !condition->is_folded && condition->pair[0];
    }
}

/* Regions and branches count in macros too, but lines and decisions only in the body. */
struct pk_error *pk_llvm_tally_function(const struct pk_cov_function *function,
                                        struct pk_cov_segments *segments,
                                        struct pk_llvm_function_tally *tally) {
    *tally = (struct pk_llvm_function_tally){0};
    for (size_t i = 0; i < function->regions.count; i++)
        note(tally, PK_LLVM_REGIONS, function->regions.items[i].kind == PK_COV_CODE,
             function->regions.items[i].count);

    PK_TRY(pk_cov_build_part_segments(segments, function, function->body));
    for (struct pk_cov_lines run = pk_cov_lines_of(segments); pk_cov_lines_next(&run);)
        if (run.is_mapped)
            note(tally, PK_LLVM_LINES, run.last - run.first + 1, run.count);

    for (size_t i = 0; i < function->branches.count; i++) {
        const struct pk_cov_branch *const branch = &function->branches.items[i];
        if (branch->part == function->body ||
            function->parts.items[branch->part].outermost_expansion != PK_NONE)
            for (unsigned outcome = 0; outcome < 2; outcome++)
                note(tally, PK_LLVM_BRANCHES, !branch->is_folded[outcome], branch->counts[outcome]);
    }
    for (size_t i = 0; i < function->decisions.count; i++)
        if (function->decisions.items[i].part == function->body)
            pk_llvm_tally_decision(function, &function->decisions.items[i],
                                   &tally->covered[PK_LLVM_CONDITIONS],
                                   &tally->total[PK_LLVM_CONDITIONS]);
    return NULL;
}

void pk_llvm_add_function_tally(struct pk_llvm_tally *sum,
                                const struct pk_llvm_function_tally *tally) {
    for (unsigned measure = 0; measure < PK_LLVM_FUNCTION_MEASURES; measure++) {
        sum->covered[measure] += tally->covered[measure];
        sum->total[measure] += tally->total[measure];
    }
}

void pk_llvm_add_tally(struct pk_llvm_tally *sum, const struct pk_llvm_tally *tally) {
    for (unsigned measure = 0; measure < PK_LLVM_MEASURES; measure++) {
        sum->covered[measure] += tally->covered[measure];
        sum->total[measure] += tally->total[measure];
    }
}
