#include "gen/count/fit.h"

/* Hardware gets a few records wrong, but in another build most addresses have moved. */
static const double most_quiet_share = 0.01, most_usable_share = 0.1;

/* A run also breaks where one record is missing, as after a signal or a switch of tasks. */
static const double run_tolerance = 5;

/* Makes the address PK_OUTSIDE unless an instruction starts there. */
static struct pk_error *check_address(struct pk_code *code, uint64_t *address,
                                      uint32_t *instruction, enum pk_verdict *verdict) {
    *instruction = PK_NONE;
    *verdict = PK_NO_EVIDENCE;
    if (*address != PK_OUTSIDE)
        PK_TRY(pk_code_at(code, *address, instruction));
    if (*instruction != PK_NONE) {
        *verdict = PK_FITS;
        return NULL;
    }
    if (*address != PK_OUTSIDE && pk_code_covers(code, *address))
        *verdict = PK_MISFITS;
    *address = PK_OUTSIDE;
    return NULL;
}

static enum pk_verdict judge_branch(const struct pk_code *code, uint32_t instruction, uint64_t to,
                                    enum pk_verdict landing) {
    const struct pk_code_instruction source = code->instructions.items[instruction];
    if (source.flow == PK_FLOW_RETURN || source.is_indirect)
        return landing == PK_MISFITS ? PK_MISFITS : PK_FITS;
    /* Arm's SPE and some aggregators report branches not taken. */
    if (pk_code_target(code, instruction) == to ||
        (source.flow == PK_FLOW_CONDITIONAL && source.address + source.size == to))
        return PK_FITS;
    /* A kernel rewrites its own jumps, calls and nops, and is interrupted within itself. */
    if (code->is_kernel)
        return landing;
    /* Signals and system calls leave the binary from any instruction. */
    return to == PK_OUTSIDE ? PK_NO_EVIDENCE : PK_MISFITS;
}

struct pk_error *pk_check_trace(struct pk_code *code, uint64_t from, uint64_t to, uint64_t end,
                                struct pk_checked_trace *trace) {
    *trace = (struct pk_checked_trace){from, to, end, PK_FLOW_NEXT};
    uint32_t source, other;
    enum pk_verdict landing, ending;
    PK_TRY(check_address(code, &trace->from, &source, &trace->branch));
    PK_TRY(check_address(code, &trace->to, &other, &landing));
    if (source != PK_NONE) {
        trace->flow = code->instructions.items[source].flow;
        trace->branch = judge_branch(code, source, to, landing);
    }
    if (end == PK_NO_END)
        return NULL;
    PK_TRY(check_address(code, &trace->end, &other, &ending));
    if (landing == PK_NO_EVIDENCE || ending == PK_NO_EVIDENCE)
        return NULL;
    bool can_run = false;
    if (landing == PK_FITS && ending == PK_FITS)
        PK_TRY(pk_code_falls_through(code, to, end, &can_run));
    trace->run = can_run ? PK_FITS : PK_MISFITS;
    return NULL;
}

static void add_evidence(struct pk_evidence_count *sum, enum pk_verdict verdict, uint64_t count) {
    if (verdict != PK_NO_EVIDENCE)
        sum->all = pk_saturating_add(sum->all, count);
    if (verdict == PK_MISFITS)
        sum->misfits = pk_saturating_add(sum->misfits, count);
}

void pk_fit_add_trace(struct pk_recording_fit *fit, const struct pk_checked_trace *trace,
                      uint64_t count) {
    add_evidence(&fit->branches, trace->branch, count);
    add_evidence(&fit->runs, trace->run, count);
}

struct pk_error *pk_fit_add_counts(struct pk_recording_fit *fit, struct pk_code *code,
                                   const struct pk_event_counts *counts, bool by_addresses) {
    for (size_t i = 0; by_addresses && i < counts->addresses.count; i++) {
        struct pk_pair sample = counts->addresses.items[i];
        uint32_t instruction;
        enum pk_verdict verdict;
        PK_TRY(check_address(code, &sample.key, &instruction, &verdict));
        add_evidence(&fit->addresses, verdict, sample.value);
    }
    for (size_t i = 0; !by_addresses && i < counts->traces.count; i++) {
        const struct pk_branch_trace *const trace = &counts->traces.items[i];
        struct pk_checked_trace checked;
        PK_TRY(pk_check_trace(code, trace->from, trace->to, trace->end, &checked));
        pk_fit_add_trace(fit, &checked, trace->count);
    }
    return NULL;
}

struct pk_error *pk_judge_misfit(double share, struct pk_error *misfit,
                                 const struct pk_reporter *reporter) {
    if (share > most_usable_share)
        return misfit;
    pk_warn(share > most_quiet_share ? reporter : NULL, misfit);
    return NULL;
}

static double share_of(struct pk_evidence_count count) {
    return count.all ? (double)count.misfits / (double)count.all : 0;
}

struct pk_error *pk_judge_fit(const struct pk_recording_fit *fit, const struct pk_code *code,
                              const char *path, const struct pk_reporter *reporter) {
    static const char other_build[] = "use the very build that was recorded";
    const struct {
        double share, tolerance;
        const char *what, *remedy;
    } measures[] = {
        {share_of(fit->branches), 1, "branches", other_build},
        {share_of(fit->addresses), 1, "sampled addresses", other_build},
        /* In a kernel, runs cross the calls that it has turned into nops. */
        {code->is_kernel ? 0 : share_of(fit->runs), run_tolerance, "runs between branches",
         "use the very build that was recorded, and record every kind of branch (-j any)"},
    };
    size_t worst = 0;
    for (size_t i = 1; i < PK_COUNT_OF(measures); i++)
        if (measures[i].share / measures[i].tolerance >
            measures[worst].share / measures[worst].tolerance)
            worst = i;
    return pk_judge_misfit(
        measures[worst].share / measures[worst].tolerance,
        pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), measures[worst].remedy,
                     "%.1f%% of its %s do not fit the code of %s", 100 * measures[worst].share,
                     measures[worst].what, code->path),
        reporter);
}
