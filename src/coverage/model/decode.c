#include "coverage/model/function.h"

#include <inttypes.h>

#include "coverage/model/decisions.h"
#include "coverage/model/expressions.h"

/* A region's first number, if it refers to no count, has this bit or else its kind above it. */
enum { EXPANSION_BIT = 1 << PK_COV_TAG_BITS, KIND_SHIFT = PK_COV_TAG_BITS + 1 };
enum { SMALLEST_REGION_SIZE = 5, MOST_PARTS = 1 << 29 };

#define GAP_BIT (UINT64_C(1) << 31) /* Of the end column. */

/* An expansion has no count of its own. It takes that of the first thing in its part. */
struct opening {
    uint64_t count;
    uint32_t region; /* If that is an expansion too, or else PK_NONE. */
};

struct pk_cov_scratch {
    struct pk_cov_expressions expressions;
    PK_VECTOR(struct pk_cov_mark) marks;
    PK_VECTOR(struct opening) openings; /* For each part. */
    PK_VECTOR(uint32_t) walk;           /* The parts, each after the one that expands to it. */
    bool has_decisions;
};

/* One entry of a part's list, of any kind. */
struct entry {
    struct pk_cov_mark mark;
    uint64_t references[2]; /* To its count, and a branch's count for false. */
};

static struct pk_error *read_kind(struct pk_cursor *cursor, size_t part_count,
                                  struct entry *entry) {
    const struct pk_place place = pk_cursor_place(cursor);
    struct pk_cov_mark *const mark = &entry->mark;
    const uint64_t head = pk_read_uleb128(cursor), rest = head >> KIND_SHIFT;
    entry->references[0] = entry->references[1] = 0;
    if (pk_cov_tag_of(head) != PK_COV_TAG_ZERO) {
        mark->kind = PK_COV_CODE;
        entry->references[0] = head;
        return NULL;
    }
    if (head & EXPANSION_BIT) {
        if (rest >= part_count)
            return pk_error_damaged(place, "a macro expands to file %" PRIu64 " of %zu", rest,
                                    part_count);
        mark->kind = PK_COV_EXPANSION;
        mark->expanded_part = (uint32_t)rest;
        return NULL;
    }
    if (rest == PK_COV_EXPANSION || rest == PK_COV_GAP || rest > PK_COV_CONDITION)
        return pk_error_damaged(place, "a region is of the unknown kind %" PRIu64, rest);
    mark->kind = (enum pk_cov_kind)rest;
    if (rest == PK_COV_BRANCH || rest == PK_COV_CONDITION) {
        entry->references[0] = pk_read_uleb128(cursor);
        entry->references[1] = pk_read_uleb128(cursor);
    }
    if (rest == PK_COV_CONDITION) {
        mark->condition.id = pk_read_uleb128(cursor);
        mark->condition.next[true] = pk_read_uleb128(cursor);
        mark->condition.next[false] = pk_read_uleb128(cursor);
    } else if (rest == PK_COV_DECISION) {
        mark->decision.bitmap_index = pk_read_uleb128(cursor);
        mark->decision.condition_count = pk_read_uleb128(cursor);
    }
    return NULL;
}

/* `line` is where the entry before this one starts, and moves on. */
static struct pk_error *read_extent(struct pk_cursor *cursor, uint64_t *line,
                                    struct pk_cov_mark *mark) {
    const struct pk_place place = pk_cursor_place(cursor);
    const uint64_t line_step = pk_read_uleb128(cursor);
    uint64_t column = pk_read_uleb128(cursor);
    const uint64_t line_count = pk_read_uleb128(cursor);
    uint64_t end_column = pk_read_uleb128(cursor);
    PK_TRY(pk_cursor_check(cursor, "a function's regions"));
    if ((line_step | column | line_count | end_column) > UINT32_MAX)
        return pk_error_damaged(place, "a region's position is too large");
    *line += line_step;
    if (*line + line_count > PK_COV_LAST_LINE)
        return pk_error_new(PK_ERROR_LIMIT, place,
                            "split the source file, or build again if the binary is damaged",
                            "a region ends on line %" PRIu64 ", and the limit is %d",
                            *line + line_count, PK_COV_LAST_LINE);
    if (end_column & GAP_BIT) {
        mark->kind = PK_COV_GAP;
        end_column &= ~GAP_BIT;
    }
    if (!column && !end_column) {
        column = 1;
        end_column = UINT32_MAX;
    }
    mark->start = pk_cov_position((uint32_t)*line, (uint32_t)column);
    mark->end = pk_cov_position((uint32_t)(*line + line_count), (uint32_t)end_column);
    return mark->start > mark->end ? pk_error_damaged(place, "a region ends before it starts")
                                   : NULL;
}

static struct pk_error *add_entry(struct pk_cov_function *function, struct entry *entry,
                                  uint64_t count) {
    struct pk_cov_scratch *const scratch = function->scratch;
    struct pk_cov_mark *const mark = &entry->mark;
    if (mark->kind < PK_COV_BRANCH) {
        const uint32_t expanded = mark->kind == PK_COV_EXPANSION ? mark->expanded_part : 0;
        function->regions.items[function->regions.count++] = (struct pk_cov_region){
            mark->start, mark->end, count, mark->part, expanded % MOST_PARTS, mark->kind & 7U};
        if (mark->kind != PK_COV_EXPANSION)
            return NULL;
    } else if (mark->kind == PK_COV_DECISION) {
        scratch->has_decisions = true;
    } else {
        mark->condition.branch = (uint32_t)function->branches.count;
        function->branches.items[function->branches.count++] = (struct pk_cov_branch){
            .start = mark->start,
            .end = mark->end,
            .counts = {pk_cov_evaluate(&scratch->expressions, entry->references[1]), count},
            .part = mark->part,
            .kind = (uint8_t)mark->kind,
            .is_folded = {pk_cov_tag_of(entry->references[1]) == PK_COV_TAG_ZERO,
                          pk_cov_tag_of(entry->references[0]) == PK_COV_TAG_ZERO}};
        if (mark->kind == PK_COV_BRANCH)
            return NULL;
    }
    return pk_vector_push(&scratch->marks, *mark);
}

static struct pk_error *read_part(struct pk_cov_function *function, struct pk_cursor *cursor,
                                  uint32_t number) {
    struct pk_cov_scratch *const scratch = function->scratch;
    const uint64_t entry_count = pk_read_uleb128(cursor);
    pk_cursor_has(cursor, entry_count, SMALLEST_REGION_SIZE);
    PK_TRY(pk_cursor_check(cursor, "a function's regions"));
    PK_TRY(pk_vector_reserve(&function->regions, entry_count));
    PK_TRY(pk_vector_reserve(&function->branches, entry_count));

    const uint32_t first_region = (uint32_t)function->regions.count;
    const uint32_t first_branch = (uint32_t)function->branches.count;
    struct opening opening = {0, PK_NONE};
    struct entry entry = {.mark.part = number};
    for (uint64_t i = 0, line = 0; i < entry_count; i++) {
        PK_TRY(read_kind(cursor, function->files.count, &entry));
        PK_TRY(read_extent(cursor, &line, &entry.mark));
        const uint64_t count = pk_cov_evaluate(&scratch->expressions, entry.references[0]);
        if (i == 0)
            opening = (struct opening){count, entry.mark.kind == PK_COV_EXPANSION ? first_region
                                                                                  : PK_NONE};
        PK_TRY(add_entry(function, &entry, count));
    }
    PK_TRY(pk_vector_push(&scratch->openings, opening));
    return pk_vector_push(
        &function->parts,
        (struct pk_cov_part){first_region, (uint32_t)function->regions.count - first_region,
                             first_branch, (uint32_t)function->branches.count - first_branch,
                             PK_NONE, PK_NONE});
}

/* Lists the parts from the roots down. One that lies in a circle is never reached. */
static void walk_parts(const struct pk_cov_function *function) {
    struct pk_cov_scratch *const scratch = function->scratch;
    struct pk_cov_part *const parts = function->parts.items;
    for (uint32_t part = 0; part < function->parts.count; part++)
        if (parts[part].expansion == PK_NONE)
            scratch->walk.items[scratch->walk.count++] = part;
    for (size_t i = 0; i < scratch->walk.count; i++) {
        const struct pk_cov_part *const part = &parts[scratch->walk.items[i]];
        for (uint32_t at = part->first_region; at < part->first_region + part->region_count; at++) {
            const struct pk_cov_region *const region = &function->regions.items[at];
            if (region->kind != PK_COV_EXPANSION)
                continue;
            parts[region->expanded_part].outermost_expansion = i ? part->outermost_expansion : at;
            scratch->walk.items[scratch->walk.count++] = region->expanded_part;
        }
    }
}

static struct pk_error *link_expansions(struct pk_cov_function *function, struct pk_place place) {
    struct pk_cov_scratch *const scratch = function->scratch;
    struct pk_cov_region *const regions = function->regions.items;
    for (uint32_t i = 0; i < function->regions.count; i++) {
        if (regions[i].kind != PK_COV_EXPANSION)
            continue;
        struct pk_cov_part *const part = &function->parts.items[regions[i].expanded_part];
        if (part->expansion != PK_NONE)
            return pk_error_damaged(place, "two macros of a function share one expansion");
        part->expansion = i;
    }
    PK_TRY(pk_vector_reserve(&scratch->walk, function->parts.count));
    walk_parts(function);
    if (scratch->walk.count < function->parts.count)
        return pk_error_damaged(place, "a function's macros expand to each other");
    function->body = scratch->walk.items[0];
    for (size_t i = scratch->walk.count; i--;) {
        const uint32_t expansion = function->parts.items[scratch->walk.items[i]].expansion;
        const struct opening opening = scratch->openings.items[scratch->walk.items[i]];
        if (expansion != PK_NONE)
            regions[expansion].count =
                opening.region == PK_NONE ? opening.count : regions[opening.region].count;
    }
    return NULL;
}

static void clear(struct pk_cov_function *function) {
    struct pk_cov_scratch *const scratch = function->scratch;
    function->parts.count = function->regions.count = function->branches.count = 0;
    function->decisions.count = function->conditions.count = function->truths.count = 0;
    function->body = 0;
    function->has_lost_decision = false;
    scratch->marks.count = scratch->openings.count = scratch->walk.count = 0;
    scratch->has_decisions = false;
}

struct pk_error *pk_cov_decode(struct pk_cov_function *function,
                               const struct pk_cov_mapping *mapping,
                               const struct pk_cov_record *record,
                               const struct pk_cov_counts *counts) {
    if (!function->scratch)
        PK_TRY(pk_allocate(&function->scratch, 1));
    struct pk_cov_scratch *const scratch = function->scratch;
    clear(function);
    struct pk_cursor cursor = pk_cov_record_cursor(mapping, record);
    const struct pk_place place = pk_cursor_place(&cursor);
    PK_TRY(
        pk_cov_read_record_files(&mapping->units.items[record->unit], &cursor, &function->files));
    if (function->files.count > MOST_PARTS)
        return pk_error_new(PK_ERROR_LIMIT, place, "split the function",
                            "a function has more than %d macro expansions", MOST_PARTS);
    PK_TRY(pk_cov_read_expressions(&scratch->expressions, &cursor, counts));
    for (uint32_t part = 0; part < function->files.count; part++)
        PK_TRY(read_part(function, &cursor, part));
    if (scratch->expressions.is_damaged)
        return pk_error_damaged(place, "a counter expression is missing, or refers to itself");
    if (scratch->marks.count)
        PK_TRY(link_expansions(function, place));
    if (!function->parts.items[function->body].region_count)
        return pk_error_damaged(place, "a function has no regions");

    function->count = function->regions.items[0].count;
    function->uses_counters = scratch->expressions.uses_counters;
    function->lacks_counts = scratch->expressions.lacks_counter;
    function->has_negative_count = scratch->expressions.has_negative_count;
    return scratch->has_decisions
               ? pk_cov_add_decisions(function, scratch->marks.items, scratch->marks.count, counts)
               : NULL;
}

void pk_cov_function_deinit(struct pk_cov_function *function) {
    struct pk_cov_scratch *const scratch = function->scratch;
    if (scratch) {
        pk_cov_expressions_deinit(&scratch->expressions);
        pk_vector_deinit(&scratch->marks);
        pk_vector_deinit(&scratch->openings);
        pk_vector_deinit(&scratch->walk);
        free(scratch);
    }
    pk_vector_deinit(&function->files);
    pk_vector_deinit(&function->parts);
    pk_vector_deinit(&function->regions);
    pk_vector_deinit(&function->branches);
    pk_vector_deinit(&function->decisions);
    pk_vector_deinit(&function->conditions);
    pk_vector_deinit(&function->truths);
    *function = (struct pk_cov_function){0};
}
