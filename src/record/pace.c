#include "record/pace.h"

#include <sys/syscall.h>

#include "base/hash.h"
#include "base/number.h"

/* Fitted to the exact profiles of nine programs. docs/performance.md has the method. */
enum {
    /* More than the pipeline's length, because such branches mostly wait for a chain of loads. */
    WORK_PER_MISPREDICTION = 250,
    WORK_PER_INDIRECT_BRANCH = 30,
    WORK_PER_RECENT_PAGE = 200,
    /* It stands for the misses in all of the page's lines, and now and then for a page fault. */
    WORK_PER_COLD_PAGE = 2200,
    /* The way into the kernel and back. */
    WORK_PER_LIGHT_CALL = 300,
    /* A call that does more, or sleeps, leaves the caches cold for the code that follows it. */
    WORK_PER_HEAVY_CALL = 4000,
};

uint32_t pk_page_cost(struct pk_recent_pages *recent, uint64_t start) {
    uint64_t *const slot = &recent->starts[pk_hash_u64(start) % PK_RECENT_PAGES];
    const bool is_recent = *slot == start;
    *slot = start;
    return is_recent ? WORK_PER_RECENT_PAGE : WORK_PER_COLD_PAGE;
}

uint32_t pk_call_cost(long number) {
    switch (number) {
    case SYS_getpid:
    case SYS_getppid:
    case SYS_gettid:
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_getgid:
    case SYS_getegid:
    case SYS_getrusage:
    case SYS_clock_gettime:
    case SYS_rt_sigprocmask:
    case SYS_rt_sigaction:
    case SYS_lseek:
    case SYS_fcntl:
        return WORK_PER_LIGHT_CALL;
    default:
        return WORK_PER_HEAVY_CALL;
    }
}

/* The tables leave the caches between bursts, so this many lookups are fetched at once. */
enum { BATCH = 16 };

/* Each branch shifts a history left by this much, so the three remember 1, 6 and 32 branches. */
static const unsigned history_shifts[PK_PACE_HISTORIES] = {64, 11, 2};

struct lookup {
    struct pk_pace_entry *entries[PK_PACE_HISTORIES];
    uint16_t tags[PK_PACE_HISTORIES];
    uint16_t actual;
};

static struct lookup look_up(struct pk_pace *pace, const struct pk_taken *taken) {
    const uint64_t branch = pk_hash_pair(taken->from, taken->to);
    struct lookup lookup = {.actual = (uint16_t)branch};
    for (size_t i = 0; i < PK_PACE_HISTORIES; i++) {
        const uint64_t hash = pk_hash_u64(pace->histories[i]);
        lookup.entries[i] = &pace->tables[i][hash % PK_PACE_ENTRIES];
        lookup.tags[i] = (uint16_t)(hash >> 48);
        __builtin_prefetch(lookup.entries[i]);
        pace->histories[i] = (pace->histories[i] << (history_shifts[i] - 1) << 1) ^ branch;
    }
    return lookup;
}

/* As in TAGE, the longest history that is known decides, and only a wrong guess adds entries. */
static bool predict(const struct lookup *lookup) {
    bool is_right = false;
    for (size_t i = 0; i < PK_PACE_HISTORIES; i++)
        if (lookup->entries[i]->history == lookup->tags[i])
            is_right = lookup->entries[i]->next == lookup->actual;
    const bool repeats = lookup->entries[0]->next == lookup->actual;
    for (size_t i = 0; i < (is_right ? 1 : PK_PACE_HISTORIES); i++)
        *lookup->entries[i] = (struct pk_pace_entry){lookup->tags[i], lookup->actual};
    return is_right || repeats;
}

static uint64_t cost_of_branches(struct pk_pace *pace, const struct pk_taken *branches,
                                 size_t count) {
    uint64_t cost = 0;
    for (size_t first = 0; first < count; first += BATCH) {
        struct lookup lookups[BATCH];
        const size_t size = pk_min(count - first, BATCH);
        for (size_t i = 0; i < size; i++)
            lookups[i] = look_up(pace, &branches[first + i]);
        for (size_t i = 0; i < size; i++) {
            const uint32_t kind = branches[first + i].kind;
            if (!predict(&lookups[i]))
                cost += WORK_PER_MISPREDICTION;
            if (kind == PK_TAKEN_INDIRECT_JUMP || kind == PK_TAKEN_INDIRECT_CALL)
                cost += WORK_PER_INDIRECT_BRANCH;
        }
    }
    return cost;
}

uint64_t pk_pace_charge(struct pk_pace *pace, struct pk_burst *burst, size_t first,
                        uint64_t limit) {
    const uint64_t time =
        burst->work_done + cost_of_branches(pace, burst->branches + first, burst->count - first);
    if (time <= limit)
        return time;
    const uint64_t within = first + ((burst->count - first) * limit / time);
    const uint64_t samples = 1 + (within / PK_BRANCHES_PER_SAMPLE);
    if (samples * PK_BRANCHES_PER_SAMPLE < burst->count) {
        burst->count = samples * PK_BRANCHES_PER_SAMPLE;
        burst->end = PK_BURST_COMPLETE;
    }
    return time;
}
