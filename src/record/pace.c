#include "record/pace.h"

#include "base/hash.h"

/* Some 18 cycles, at four instructions in each. */
enum { WORK_PER_MISPREDICTION = 72 };

/* Each branch shifts a history left by this much, so the three remember 1, 6 and 32 branches. */
static const unsigned history_shifts[PK_PACE_HISTORIES] = {64, 11, 2};

/* As in TAGE, the longest history that is known decides, and only a wrong guess adds entries. */
static bool predict(struct pk_pace *pace, const uint64_t *histories, uint16_t actual) {
    struct pk_pace_entry *entries[PK_PACE_HISTORIES];
    uint16_t tags[PK_PACE_HISTORIES];
    bool is_right = false;
    for (size_t i = 0; i < PK_PACE_HISTORIES; i++) {
        const uint64_t hash = pk_hash_u64(histories[i]);
        entries[i] = &pace->tables[i][hash % PK_PACE_ENTRIES];
        tags[i] = (uint16_t)(hash >> 48);
        if (entries[i]->history == tags[i])
            is_right = entries[i]->next == actual;
    }
    const bool repeats = entries[0]->next == actual;
    for (size_t i = 0; i < (is_right ? 1 : PK_PACE_HISTORIES); i++)
        *entries[i] = (struct pk_pace_entry){tags[i], actual};
    return is_right || repeats;
}

static uint64_t count_mispredictions(struct pk_pace *pace, const struct pk_burst *burst, size_t first) {
    uint64_t histories[PK_PACE_HISTORIES] = {0}, count = 0;
    for (size_t i = first; i < burst->count; i++) {
        const uint64_t branch = pk_hash_pair(burst->branches[i].from, burst->branches[i].to);
        count += !predict(pace, histories, (uint16_t)branch);
        for (size_t j = 0; j < PK_PACE_HISTORIES; j++)
            histories[j] = (histories[j] << (history_shifts[j] - 1) << 1) ^ branch;
    }
    return count;
}

uint64_t pk_pace_charge(struct pk_pace *pace, struct pk_burst *burst, size_t first) {
    const uint64_t time =
        burst->work_done + (WORK_PER_MISPREDICTION * count_mispredictions(pace, burst, first));
    if (time <= burst->work)
        return time;
    const uint64_t within = first + ((burst->count - first) * burst->work / time);
    const uint64_t samples = 1 + (within / PK_BRANCHES_PER_SAMPLE);
    if (samples * PK_BRANCHES_PER_SAMPLE < burst->count) {
        burst->count = samples * PK_BRANCHES_PER_SAMPLE;
        burst->end = PK_BURST_COMPLETE;
    }
    return time;
}
