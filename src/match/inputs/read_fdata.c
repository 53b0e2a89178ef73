#include <math.h>

#include "match/inputs/readers.h"
#include "symbol/guid.h"

/* Hardware gets a few records wrong. Beyond this share, a function's profile is of other code. */
static const double most_misfit = 0.2;

/* What a name in the profile stands for. */
struct named_code {
    uint64_t start;
    uint32_t fragment, body; /* PK_NONE if nothing. */
};

struct fdata_reader {
    struct pk_match_program *program;
    const struct pk_image *image;
    const struct pk_fdata *profile;
    struct named_code *names;
    double *arrivals, *calls; /* By block; of its first call. */
    double *fitting, *misfit; /* By body. */
};

static void reader_deinit(struct fdata_reader *reader) {
    free(reader->names);
    free(reader->arrivals);
    free(reader->calls);
    free(reader->fitting);
    free(reader->misfit);
}

struct location {
    uint64_t address;
    uint32_t body, block;
};

static struct pk_error *find_names(struct fdata_reader *reader) {
    const struct pk_interner *const names = &reader->profile->names;
    PK_TRY(pk_allocate(&reader->names, names->strings.count));
    for (size_t i = 0; i < names->strings.count; i++) {
        uint64_t start;
        reader->names[i] =
            pk_image_find(reader->image, names->strings.items[i], &start)
                ? (struct named_code){start, pk_image_fragment_at(reader->image, start),
                                      pk_program_body_at(reader->program, reader->image, start)}
                : (struct named_code){0, PK_NONE, PK_NONE};
    }
    return NULL;
}

static struct location locate(const struct fdata_reader *reader, struct pk_fdata_place place) {
    if (!place.is_symbol || reader->names[place.name].body == PK_NONE)
        return (struct location){0, PK_NONE, PK_NONE};
    const struct named_code named = reader->names[place.name];
    const uint64_t address = named.start + place.offset;
    return (struct location){address, named.body,
                             pk_image_fragment_at(reader->image, address) == named.fragment
                                 ? pk_program_block_at(reader->program, named.body, address)
                                 : PK_NONE};
}

static bool starts_block(const struct pk_match_program *program, struct location at) {
    return at.block != PK_NONE && program->blocks.items[at.block].address == at.address;
}

static uint32_t find_call(const struct pk_match_program *program, struct location at) {
    const struct pk_group calls = pk_group(&program->block_calls, at.block);
    size_t low = 0, high = calls.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (program->calls.items[calls.items[middle]].address < at.address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < calls.count && program->calls.items[calls.items[low]].address == at.address
               ? calls.items[low]
               : PK_NONE;
}

static bool count_edge(struct fdata_reader *reader, const struct pk_fdata_record *record,
                       struct location from, struct location to) {
    struct pk_match_program *const program = reader->program;
    if (from.block == PK_NONE || !starts_block(program, to))
        return false;
    const uint32_t number = pk_program_edge_between(program, from.block, to.block);
    if (number == PK_NONE)
        return false;
    /* A recursive call from the first block is no loop. */
    if (to.block == program->bodies.items[to.body].entry && find_call(program, from) != PK_NONE)
        return false;
    program->edges.items[number].count += (double)record->count;
    program->edges.items[number].mispredicted += (double)record->mispredicted;
    reader->arrivals[to.block] += (double)record->count;
    return true;
}

static void count_entry(struct fdata_reader *reader, struct location to, double count) {
    struct pk_match_program *const program = reader->program;
    if (!starts_block(program, to))
        return;
    const struct pk_match_body *const body = &program->bodies.items[to.body];
    if (to.block == body->entry)
        program->instances.items[body->root].entries += count;
    if (to.block == body->entry || program->blocks.items[to.block].is_source)
        reader->arrivals[to.block] += count;
}

/* Older profiles list returns, and the code between a call and the next branch. */
static bool is_harmless(const struct pk_match_program *program, struct location from,
                        struct location to) {
    return from.block != PK_NONE && (from.block == to.block || from.body != to.body) &&
           (from.block == to.block || program->blocks.items[from.block].is_sink);
}

static struct pk_error *count_branch(struct fdata_reader *reader,
                                     const struct pk_fdata_record *record, struct location from,
                                     bool *fits) {
    struct pk_match_program *const program = reader->program;
    const struct location to = locate(reader, record->to);
    *fits = count_edge(reader, record, from, to);
    if (*fits)
        return NULL;
    const uint32_t number = from.block == PK_NONE ? PK_NONE : find_call(program, from);
    if (number == PK_NONE) {
        *fits = from.body == PK_NONE ? !record->from.is_symbol
                                     : !program->bodies.items[from.body].block_count ||
                                           is_harmless(program, from, to);
        if (from.block == PK_NONE)
            count_entry(reader, to, (double)record->count);
        return NULL;
    }
    const struct pk_match_call *const call = &program->calls.items[number];
    const uint32_t callee = to.body == PK_NONE ? PK_NONE : program->bodies.items[to.body].root;
    *fits =
        !call->target || callee == call->callee || callee == PK_NONE || to.address == call->target;
    if (!*fits)
        return NULL;
    count_entry(reader, to, (double)record->count);
    if (number == pk_group(&program->block_calls, from.block).items[0])
        reader->calls[from.block] += (double)record->count;
    return pk_vector_push(&program->targets,
                          (struct pk_match_target){(double)record->count,
                                                   (double)record->mispredicted, call->site, number,
                                                   call->target ? call->callee : callee});
}

static bool count_sample(struct fdata_reader *reader, const struct pk_fdata_record *record,
                         struct location at) {
    if (at.block != PK_NONE)
        reader->arrivals[at.block] += pk_count_from_samples(
            record->count, reader->program->blocks.items[at.block].instructions);
    return at.block != PK_NONE || !record->from.is_symbol ||
           (at.body != PK_NONE && !reader->program->bodies.items[at.body].block_count);
}

static struct pk_error *count_record(struct fdata_reader *reader,
                                     const struct pk_fdata_record *record) {
    const struct location from = locate(reader, record->from);
    const double count = (double)record->count;
    bool fits;
    if (reader->profile->has_plain_samples)
        fits = count_sample(reader, record, from);
    else
        PK_TRY(count_branch(reader, record, from, &fits));
    reader->program->recorded += count;
    if (from.body != PK_NONE) {
        (fits ? reader->fitting : reader->misfit)[from.body] += count;
    } else if (!fits) {
        const struct pk_str name = pk_fdata_name(reader->profile, record->from);
        uint32_t function;
        PK_TRY(pk_program_function(reader->program, pk_name_md5(name), name, &function));
        reader->program->functions.items[function].misfit += count;
    }
    return NULL;
}

static struct pk_error *count_block(struct fdata_reader *reader, uint32_t number, bool is_kept) {
    struct pk_match_program *const program = reader->program;
    double departures = 0;
    PK_FOR_GROUP (i, &program->successors, number) {
        program->edges.items[i].count *= is_kept;
        departures += program->edges.items[i].count;
    }
    const double count =
        is_kept ? fmax(fmax(reader->arrivals[number], departures), reader->calls[number]) : 0;
    program->blocks.items[number].count = count;
    if (program->has_edge_counts || count == 0)
        return NULL;
    PK_FOR_GROUP (i, &program->block_calls, number) {
        const struct pk_match_call *const call = &program->calls.items[i];
        if (call->callee == PK_NONE || call->is_conditional)
            continue;
        program->instances.items[call->callee].entries += count;
        PK_TRY(pk_vector_push(&program->targets,
                              (struct pk_match_target){count, 0, call->site, i, call->callee}));
    }
    return NULL;
}

static struct pk_error *count_body(struct fdata_reader *reader, uint32_t number) {
    struct pk_match_program *const program = reader->program;
    const struct pk_match_body *const body = &program->bodies.items[number];
    const double all = reader->fitting[number] + reader->misfit[number];
    const bool is_kept = reader->misfit[number] <= most_misfit * all;
    program->functions.items[program->instances.items[body->root].function].misfit +=
        is_kept ? reader->misfit[number] : all;
    program->instances.items[body->root].entries *= is_kept;
    for (uint32_t i = 0; i < body->block_count; i++)
        PK_TRY(count_block(reader, body->first_block + i, is_kept));
    return NULL;
}

/* A function that was entered from code without a profile has no record of it. */
static void complete_entries(struct pk_match_program *program, const struct pk_match_body *body) {
    if (body->entry == PK_NONE)
        return;
    double entries = program->blocks.items[body->entry].count;
    PK_FOR_GROUP (i, &program->predecessors, body->entry)
        entries -= program->edges.items[i].count;
    double *const known = &program->instances.items[body->root].entries;
    *known = fmax(*known, entries);
}

struct pk_error *pk_program_read_fdata(struct pk_match_program *program,
                                       const struct pk_image *image,
                                       const struct pk_fdata *profile) {
    PK_CLEANUP(reader_deinit) struct fdata_reader reader = {program, image, profile};
    PK_TRY(find_names(&reader));
    PK_TRY(pk_allocate(&reader.arrivals, program->blocks.count));
    PK_TRY(pk_allocate(&reader.calls, program->blocks.count));
    PK_TRY(pk_allocate(&reader.fitting, program->bodies.count));
    PK_TRY(pk_allocate(&reader.misfit, program->bodies.count));
    program->has_edge_counts = !profile->has_plain_samples;
    for (size_t i = 0; i < profile->code.records.count; i++)
        PK_TRY(count_record(&reader, &profile->code.records.items[i]));
    for (uint32_t i = 0; i < program->bodies.count; i++)
        PK_TRY(count_body(&reader, i));
    for (uint32_t i = 0; i < program->bodies.count; i++)
        complete_entries(program, &program->bodies.items[i]);
    for (size_t i = 0; i < program->targets.count; i++) {
        struct pk_match_target *const target = &program->targets.items[i];
        if (program->blocks.items[program->calls.items[target->call].block].count == 0)
            target->count = 0;
    }
    return NULL;
}
