#include "gen/bolt/places.h"
#include "match/outputs/writers.h"

static struct pk_error *add_branch(struct pk_fdata *profile, const struct pk_image *image,
                                   uint64_t from, uint64_t to, double count, double mispredicted) {
    return pk_whole_count(count)
               ? pk_bolt_add_branch(profile, image, from, to, pk_whole_count(count),
                                    pk_whole_count(mispredicted))
               : NULL;
}

struct pk_error *pk_program_to_fdata(const struct pk_match_program *program,
                                     const struct pk_image *image, struct pk_fdata *profile) {
    for (size_t i = 0; i < program->edges.count; i++) {
        const struct pk_match_edge *const edge = &program->edges.items[i];
        if (!edge->is_hidden)
            PK_TRY(add_branch(profile, image, edge->source, program->blocks.items[edge->to].address,
                              edge->count, edge->mispredicted));
    }
    PK_AUTO_FREE double *called = NULL;
    PK_TRY(pk_allocate(&called, program->bodies.count));
    for (size_t i = 0; i < program->targets.count; i++) {
        const struct pk_match_target *const target = &program->targets.items[i];
        const struct pk_match_call *const call = &program->calls.items[target->call];
        uint64_t to = call->target;
        if (target->callee != PK_NONE) {
            const uint32_t body = program->instances.items[target->callee].body;
            to = to ? to : program->bodies.items[body].address;
            called[body] += to == program->bodies.items[body].address ? target->count : 0;
        }
        PK_TRY(add_branch(profile, image, call->address, to, target->count, target->mispredicted));
    }
    /* BOLT counts a function's entries by its calls, so those that no call explains get one. */
    for (size_t i = 0; i < program->bodies.count; i++) {
        const struct pk_match_body *const body = &program->bodies.items[i];
        PK_TRY(add_branch(profile, image, 0, body->address,
                          program->instances.items[body->root].entries - called[i], 0));
    }
    return NULL;
}
