#include "gen/count/estimate.h"

#include "base/number.h"

/* Scales counts up, so that dividing a few samples does not round them all to one value. */
enum { SCALE = 16 };

struct samples {
    const struct pk_pair *next, *end;
};

static struct pk_error *find_jump_targets(const struct pk_code *code, struct pk_code_run run,
                                          struct pk_map *targets) {
    for (uint32_t i = run.first; i < run.end; i++) {
        const enum pk_flow flow = code->instructions.items[i].flow;
        if (flow == PK_FLOW_JUMP || flow == PK_FLOW_CONDITIONAL)
            PK_TRY(pk_map_add(targets, pk_code_target(code, i), 1));
    }
    return NULL;
}

static struct pk_error *add_block(const struct pk_code *code, uint32_t first, uint32_t last,
                                  uint64_t samples, struct pk_tally *tally,
                                  struct pk_gen_report *report) {
    const struct pk_code_instruction *const all = code->instructions.items;
    const uint64_t count = pk_max(pk_saturating_multiply(samples, SCALE) / (last - first + 1), 1);
    report->ranges = pk_saturating_add(report->ranges, count);
    PK_TRY(
        pk_vector_push(&tally->ranges, (struct pk_tally_row){all[first].address, all[last].address,
                                                             count, PK_NONE}));
    for (uint32_t i = first; i <= last; i++) {
        const uint64_t target = all[i].flow == PK_FLOW_CALL ? pk_code_target(code, i) : 0;
        if (target && pk_code_covers(code, target))
            PK_TRY(pk_vector_push(&tally->branches,
                                  (struct pk_tally_row){all[i].address, target, count, PK_NONE}));
    }
    return NULL;
}

/* Takes the samples that lie before the region's end. */
static struct pk_error *add_region(const struct pk_code *code, struct pk_code_run run,
                                   struct samples *samples, struct pk_tally *tally,
                                   struct pk_gen_report *report) {
    PK_CLEANUP(pk_map_deinit) struct pk_map targets = {0};
    PK_TRY(find_jump_targets(code, run, &targets));
    uint64_t sum = 0;
    for (uint32_t first = run.first, i = first; i < run.end; i++) {
        const struct pk_code_instruction at = code->instructions.items[i];
        for (; samples->next < samples->end && samples->next->key < at.address + at.size;
             samples->next++)
            sum = pk_saturating_add(sum, samples->next->value);
        const bool goes_on = at.flow == PK_FLOW_NEXT || at.flow == PK_FLOW_CALL;
        if (goes_on && i + 1 < run.end && !pk_map_find(&targets, at.address + at.size))
            continue;
        if (sum)
            PK_TRY(add_block(code, first, i, sum, tally, report));
        sum = 0;
        first = i + 1;
    }
    return NULL;
}

struct pk_error *pk_estimate_blocks(struct pk_code *code, const struct pk_event_counts *counts,
                                    struct pk_tally *tally, struct pk_gen_report *report) {
    struct samples samples = {counts->addresses.items,
                              counts->addresses.items + counts->addresses.count};
    while (samples.next < samples.end) {
        const struct pk_pair *const first = samples.next;
        struct pk_code_run run;
        PK_TRY(pk_code_region(code, first->key, &run));
        PK_TRY(add_region(code, run, &samples, tally, report));
        if (samples.next == first)
            report->events.outside =
                pk_saturating_add(report->events.outside, samples.next++->value);
    }
    return NULL;
}
