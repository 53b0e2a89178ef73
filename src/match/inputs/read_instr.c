/*
 * The compiler counts only the edges outside a spanning tree of the graph. The others follow, leaf
 * by leaf, because what enters a block leaves it. A longjmp or an exit breaks that rule, so a count
 * that comes out negative is taken as zero, as the compiler takes it.
 */
#include <math.h>

#include "match/inputs/readers.h"

/* The edges into a block, or those out of it. */
struct edge_sum {
    double known;
    uint32_t unknown;
};

struct equation {
    struct edge_sum in, out;
    bool is_known;
};

struct edge_solver {
    struct pk_match_program *program;
    struct equation *equations; /* By block. */
    bool *is_known;             /* By edge. */
    PK_VECTOR(uint32_t) changed;
};

static void solver_deinit(struct edge_solver *solver) {
    free(solver->equations);
    free(solver->is_known);
    pk_vector_deinit(&solver->changed);
}

static struct pk_error *set_edge(struct edge_solver *solver, uint32_t number, double count) {
    struct pk_match_edge *const edge = &solver->program->edges.items[number];
    if (solver->is_known[number])
        return NULL;
    solver->is_known[number] = true;
    edge->count = fmax(count, 0);
    struct edge_sum *const sums[] = {&solver->equations[edge->from].out,
                                     &solver->equations[edge->to].in};
    for (size_t i = 0; i < PK_COUNT_OF(sums); i++) {
        sums[i]->known += edge->count;
        sums[i]->unknown--;
    }
    PK_TRY(pk_vector_push(&solver->changed, edge->from));
    return pk_vector_push(&solver->changed, edge->to);
}

static struct pk_error *solve_block(struct edge_solver *solver, uint32_t number) {
    struct pk_match_program *const program = solver->program;
    struct pk_match_block *const block = &program->blocks.items[number];
    struct equation *const equation = &solver->equations[number];
    const bool has_arrivals =
        !equation->in.unknown && number != program->bodies.items[block->body].entry;
    const bool has_departures =
        !equation->out.unknown && pk_group(&program->successors, number).count;
    if (!equation->is_known && !has_arrivals && !has_departures)
        return NULL;
    if (!equation->is_known)
        block->count = has_departures ? equation->out.known : equation->in.known;
    equation->is_known = true;
    if (equation->out.unknown == 1)
        PK_FOR_GROUP (edge, &program->successors, number)
            PK_TRY(set_edge(solver, edge, block->count - equation->out.known));
    if (equation->in.unknown == 1)
        PK_FOR_GROUP (edge, &program->predecessors, number)
            PK_TRY(set_edge(solver, edge, block->count - equation->in.known));
    return NULL;
}

static struct pk_error *solve_changed(struct edge_solver *solver) {
    while (solver->changed.count)
        PK_TRY(solve_block(solver, solver->changed.items[--solver->changed.count]));
    return NULL;
}

/*
 * Some edges cannot take a counter, and count as zero. They are, most likely first: those to a
 * shared landing pad, the default of a coroutine's switch, and those of a computed goto.
 */
enum { TO_LANDING_PAD, SWITCH_DEFAULT, ANY_EDGE };

static unsigned uncounted_kind(const struct pk_match_program *program, uint32_t number) {
    const struct pk_match_edge *const edge = &program->edges.items[number];
    const struct pk_group siblings = pk_group(&program->successors, edge->from);
    if (program->blocks.items[edge->to].is_doomed)
        return TO_LANDING_PAD;
    return siblings.count > 2 && siblings.items[0] == number ? SWITCH_DEFAULT : ANY_EDGE;
}

static struct pk_error *solve(struct edge_solver *solver) {
    struct pk_match_program *const program = solver->program;
    for (uint32_t i = 0; i < program->blocks.count; i++) {
        PK_TRY(solve_block(solver, i));
        PK_TRY(solve_changed(solver));
    }
    for (unsigned kind = TO_LANDING_PAD; kind <= ANY_EDGE; kind++) {
        for (uint32_t i = 0; i < program->edges.count; i++) {
            if (uncounted_kind(program, i) == kind)
                PK_TRY(set_edge(solver, i, 0));
            PK_TRY(solve_changed(solver));
        }
    }
    for (size_t i = 0; i < program->blocks.count; i++) {
        const struct equation *const equation = &solver->equations[i];
        double *const count = &program->blocks.items[i].count;
        *count = fmax(*count, fmax(equation->in.known, equation->out.known));
    }
    return NULL;
}

static struct pk_error *take_counters(struct edge_solver *solver,
                                      const struct pk_instrumentation *instrumentation,
                                      const struct pk_match_record *record,
                                      const uint64_t *counters) {
    for (uint32_t i = 0; i < record->point_count; i++) {
        const struct pk_match_point point = instrumentation->points.items[record->first_point + i];
        if (point.kind != PK_POINT_COUNTER)
            continue;
        const double count = counters ? (double)counters[point.index] : 0;
        if (point.block != PK_NONE) {
            solver->program->blocks.items[point.block].count = count;
            solver->equations[point.block].is_known = true;
        } else if (point.edge != PK_NONE) {
            PK_TRY(set_edge(solver, point.edge, count));
        }
    }
    return NULL;
}

double pk_record_weight(const struct pk_instr_profile *profile,
                        const struct pk_instr_record *record) {
    double sum = 0;
    for (uint32_t i = 0; !pk_instr_is_pseudo(profile, record) && i < record->counter_count; i++)
        sum += (double)pk_instr_counters(profile, record)[i];
    return sum;
}

static struct pk_error *find_records(struct pk_match_program *program,
                                     struct pk_instrumentation *instrumentation,
                                     const struct pk_instr_profile *profile) {
    for (uint32_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        const double weight = pk_record_weight(profile, record);
        program->recorded += weight;
        uint32_t number;
        PK_TRY(pk_program_function(program, pk_record_guid(record->md5, record->hash), record->name,
                                   &number));
        struct pk_match_function *const function = &program->functions.items[number];
        struct pk_match_record *const expected =
            function->root == PK_NONE
                ? NULL
                : &instrumentation->records.items[program->instances.items[function->root].body];
        if (expected && expected->counter_count == record->counter_count)
            expected->found = i;
        else
            function->misfit += weight;
    }
    return NULL;
}

static struct pk_error *add_targets(struct pk_match_program *program) {
    for (uint32_t i = 0; i < program->calls.count; i++) {
        const struct pk_match_call *const call = &program->calls.items[i];
        const double count = program->blocks.items[call->block].count;
        if (call->callee != PK_NONE && count > 0)
            PK_TRY(pk_vector_push(&program->targets,
                                  (struct pk_match_target){count, 0, call->site, i, call->callee}));
    }
    return NULL;
}

struct pk_error *pk_program_read_instr(struct pk_match_program *program,
                                       struct pk_instrumentation *instrumentation,
                                       const struct pk_instr_profile *profile) {
    PK_TRY(find_records(program, instrumentation, profile));
    PK_CLEANUP(solver_deinit) struct edge_solver solver = {program};
    PK_TRY(pk_allocate(&solver.equations, program->blocks.count));
    PK_TRY(pk_allocate(&solver.is_known, program->edges.count));
    for (size_t i = 0; i < program->edges.count; i++) {
        solver.equations[program->edges.items[i].from].out.unknown++;
        solver.equations[program->edges.items[i].to].in.unknown++;
    }
    for (size_t i = 0; i < instrumentation->records.count; i++) {
        const struct pk_match_record *const record = &instrumentation->records.items[i];
        const struct pk_instr_record *const found =
            record->found == PK_NONE ? NULL : &profile->records.items[record->found];
        const bool has_counts = found && !pk_instr_is_pseudo(profile, found);
        PK_TRY(take_counters(&solver, instrumentation, record,
                             has_counts ? pk_instr_counters(profile, found) : NULL));
    }
    PK_TRY(solve(&solver));
    return add_targets(program);
}
