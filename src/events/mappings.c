#include "events/mappings.h"

#include "base/number.h"

enum { LONGEST_RECORDED_BUILD_ID = 20, PAGE_SIZE = 4096, HUGE_PAGE_SIZE = 2 << 20 };

struct pk_str pk_significant_build_id(struct pk_bytes id) {
    id.size = pk_min(id.size, LONGEST_RECORDED_BUILD_ID);
    while (id.size && !id.data[id.size - 1])
        id.size--;
    return pk_bytes_as_str(id);
}

struct pk_str pk_mapped_file_name(struct pk_str path) {
    const struct pk_str deleted = pk_str_of(" (deleted)");
    if (path.size > deleted.size &&
        pk_str_equal(pk_str_skip(path, path.size - deleted.size), deleted))
        path.size -= deleted.size;
    struct pk_str directory, name;
    return pk_str_split_last(path, '/', &directory, &name) ? name : path;
}

static bool has_target_name(const struct pk_event_target *target, struct pk_str path) {
    if (target->is_kernel)
        return pk_str_starts_with(path, PK_KERNEL_NAME);
    const struct pk_str name = pk_mapped_file_name(path);
    return pk_str_equal(name, pk_mapped_file_name(pk_str_of(target->path))) ||
           (target->real_path &&
            pk_str_equal(name, pk_mapped_file_name(pk_str_of(target->real_path))));
}

static bool is_target(struct pk_mappings *mappings, const struct pk_mmap_event *event) {
    const struct pk_event_target *const target = mappings->request->target;
    const struct pk_str ours = pk_significant_build_id(target->build_id);
    const struct pk_str theirs = pk_significant_build_id(event->build_id);
    if (pk_str_starts_with(event->path, PK_KERNEL_NAME) != target->is_kernel)
        return false;
    if (!ours.size || !theirs.size)
        return has_target_name(target, event->path);
    if (pk_str_equal(ours, theirs))
        return true;
    mappings->has_rebuilt_target |= has_target_name(target, event->path);
    return false;
}

/* The first mapping that ends past `address`, or the count. */
static size_t first_past(struct pk_space space, uint64_t address) {
    size_t low = 0, high = space.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (space.mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool overlaps(struct pk_space space, uint64_t start, uint64_t end) {
    const size_t first = first_past(space, start);
    return first < space.count && space.mappings[first].start < end;
}

/* Joins neighbours, as code that is patched is mapped anew page by page. */
static struct pk_error *push_scratch(struct pk_mappings *mappings, struct pk_mapping next) {
    struct pk_mapping *const last =
        mappings->scratch.count ? &mappings->scratch.items[mappings->scratch.count - 1] : NULL;
    if (!last || last->end != next.start || last->bias != next.bias)
        return pk_vector_push(&mappings->scratch, next);
    last->end = next.end;
    return NULL;
}

/* Leaves in `scratch` what `space` becomes when `added` replaces what it overlaps. */
static struct pk_error *overlay(struct pk_mappings *mappings, struct pk_space space,
                                struct pk_mapping added, bool is_kept) {
    mappings->scratch.count = 0;
    size_t i = 0;
    for (; i < space.count && space.mappings[i].start < added.start; i++) {
        struct pk_mapping below = space.mappings[i];
        below.end = pk_min(below.end, added.start);
        PK_TRY(push_scratch(mappings, below));
    }
    if (is_kept)
        PK_TRY(push_scratch(mappings, added));
    for (i = first_past(space, added.end); i < space.count; i++) {
        struct pk_mapping above = space.mappings[i];
        above.start = pk_max(above.start, added.end);
        PK_TRY(push_scratch(mappings, above));
    }
    return NULL;
}

static struct pk_error *add_anywhere(struct pk_mappings *mappings, struct pk_mapping added) {
    const struct pk_space space = pk_mappings_anywhere(mappings);
    if (overlaps(space, added.start, added.end)) {
        PK_TRY(overlay(mappings, space, added, true));
        mappings->anywhere.count = 0;
        return pk_vector_append(&mappings->anywhere, mappings->scratch.items,
                                mappings->scratch.count);
    }
    const size_t place = first_past(space, added.start);
    PK_TRY(pk_vector_extend(&mappings->anywhere, 1));
    struct pk_mapping *const slot = &mappings->anywhere.items[place];
    memmove(slot + 1, slot, (space.count - place) * sizeof *slot);
    *slot = added;
    return NULL;
}

static struct pk_error *set_space(struct pk_mappings *mappings, uint64_t time, uint32_t pid,
                                  struct pk_space space) {
    if (!pk_map_find(&mappings->process_by_pid, pid)) {
        PK_TRY(pk_vector_extend(&mappings->processes, 1));
        PK_TRY(pk_map_insert(&mappings->process_by_pid, pid, mappings->processes.count - 1));
    }
    struct pk_process *const process =
        &mappings->processes.items[*pk_map_find(&mappings->process_by_pid, pid)];
    return pk_vector_push(&process->versions, (struct pk_space_version){time, space});
}

static struct pk_error *change_process(struct pk_mappings *mappings, uint64_t time, uint32_t pid,
                                       struct pk_mapping added, bool is_kept) {
    struct pk_space space = {0};
    const bool is_known = pk_mappings_of(mappings, time, pid, &space);
    if (!is_kept &&
        !overlaps(is_known ? space : pk_mappings_anywhere(mappings), added.start, added.end))
        return NULL;
    PK_TRY(overlay(mappings, space, added, is_kept));
    const size_t count = mappings->scratch.count;
    if (count > PK_MOST_MAPPINGS)
        return pk_error_new(
            PK_ERROR_LIMIT, pk_in_file(mappings->path), "check that the recording is intact",
            "process %u maps the binary in more than %d places", pid, PK_MOST_MAPPINGS);
    if (!count)
        return set_space(mappings, time, pid, (struct pk_space){0});
    struct pk_mapping *const copy = pk_arena_allocate(&mappings->arena, count * sizeof *copy);
    if (!copy)
        return pk_error_no_memory();
    memcpy(copy, mappings->scratch.items, count * sizeof *copy);
    return set_space(mappings, time, pid, (struct pk_space){copy, count});
}

static struct pk_error *add_segments(struct pk_mappings *mappings, uint64_t bias) {
    const struct pk_event_target *const target = mappings->request->target;
    for (size_t i = 0; i < target->segments.count; i++) {
        const uint64_t start = target->segments.items[i].address + bias;
        const uint64_t end = pk_saturating_add(start, target->segments.items[i].size);
        if (start < end)
            PK_TRY(add_anywhere(mappings, (struct pk_mapping){start, end, bias}));
    }
    return NULL;
}

/* The kernel's event is named after a symbol, and gives its address in place of an offset. */
static uint64_t kernel_bias(const struct pk_event_target *target,
                            const struct pk_mmap_event *event) {
    const struct pk_str symbol = pk_str_skip(event->path, sizeof PK_KERNEL_NAME - 1);
    uint64_t linked = 0;
    if (pk_str_is(symbol, "_text"))
        linked = target->kernel_text;
    else if (pk_str_is(symbol, "_stext"))
        linked = target->kernel_stext;
    if (linked && event->file_offset)
        return event->file_offset - linked;
    return event->start - target->segments.items[0].address / PAGE_SIZE * PAGE_SIZE;
}

/* The first recorded mapping replaces the addresses that were assumed until then. */
static void note_target(struct pk_mappings *mappings) {
    if (!mappings->has_target)
        mappings->anywhere.count = 0;
    mappings->has_target = true;
}

static struct pk_error *add_mapping(struct pk_mappings *mappings, uint64_t time, uint32_t pid,
                                    struct pk_mapping added) {
    if (added.start >= added.end)
        return NULL;
    PK_TRY(change_process(mappings, time, pid, added, true));
    return pk_wants_process(mappings->request, pid) ? add_anywhere(mappings, added) : NULL;
}

static uint64_t round_down(uint64_t address, uint64_t unit) { return address / unit * unit; }

static uint64_t round_up(uint64_t address, uint64_t unit) {
    return round_down(pk_saturating_add(address, unit - 1), unit);
}

/* The names that Linux and libhugetlbfs give to memory that a program has filled itself. */
static bool is_anonymous(struct pk_str path) {
    static const char *const starts[] = {"//anon",  "/anon_hugepage", "[anon",          "/dev/zero",
                                         "/memfd:", "/SYSV",          "/dev/hugepages/"};
    for (size_t i = 0; i < PK_COUNT_OF(starts); i++)
        if (pk_str_starts_with(path, starts[i]))
            return true;
    return !path.size || pk_str_starts_with(pk_mapped_file_name(path), "libhugetlbfs.tmp.");
}

/*
 * To get huge pages, servers copy their code to anonymous memory at the same address. A copy lies
 * within the code's pages, unlike what a JIT puts where a library used to be. The result is empty
 * unless `memory` can be such a copy of the segment, loaded with `bias`.
 */
static struct pk_mapping as_copy(const struct pk_event_target *target,
                                 const struct pk_code_segment *segment, uint64_t bias,
                                 struct pk_anonymous_code memory) {
    const uint64_t start = segment->address + bias, end = pk_saturating_add(start, segment->size);
    const bool is_huge = (memory.start | memory.end) % HUGE_PAGE_SIZE == 0;
    const uint64_t page = is_huge || target->is_fixed ? HUGE_PAGE_SIZE : PAGE_SIZE;
    if (memory.start < round_down(start, page) || memory.end > round_up(end, page))
        return (struct pk_mapping){0};
    return (struct pk_mapping){pk_max(memory.start, start), pk_min(memory.end, end), bias};
}

/* If all the code was copied before the recording began, the copy is known by address or size. */
static struct pk_mapping find_copy(const struct pk_event_target *target,
                                   const struct pk_code_segment *segment, struct pk_space space,
                                   struct pk_anonymous_code memory) {
    if (space.count || target->is_fixed) {
        const size_t near = first_past(space, memory.start);
        const uint64_t bias = space.count ? space.mappings[near - (near == space.count)].bias : 0;
        const struct pk_mapping copy = as_copy(target, segment, bias, memory);
        return copy.start < copy.end || !near
                   ? copy
                   : as_copy(target, segment, space.mappings[near - 1].bias, memory);
    }
    const uint64_t first = round_down(segment->address, PAGE_SIZE);
    const uint64_t past = round_up(pk_saturating_add(segment->address, segment->size), PAGE_SIZE);
    return memory.end - memory.start == past - first
               ? as_copy(target, segment, memory.start - first, memory)
               : (struct pk_mapping){0};
}

static struct pk_error *map_anonymous(struct pk_mappings *mappings, uint64_t time,
                                      struct pk_anonymous_code memory) {
    const struct pk_event_target *const target = mappings->request->target;
    struct pk_anonymous_code *const last = &mappings->last_anonymous;
    const bool is_next = last->pid == memory.pid && last->end == memory.start;
    *last =
        (struct pk_anonymous_code){is_next ? last->start : memory.start, memory.end, memory.pid};

    struct pk_space space = {0};
    pk_mappings_of(mappings, time, memory.pid, &space);
    PK_TRY(change_process(mappings, time, memory.pid, (struct pk_mapping){memory.start, memory.end},
                          false));
    for (size_t i = 0; i < target->segments.count; i++) {
        const struct pk_mapping copy = find_copy(target, &target->segments.items[i], space, memory);
        if (copy.start < copy.end)
            note_target(mappings);
        PK_TRY(add_mapping(mappings, time, memory.pid, copy));
    }
    return NULL;
}

static struct pk_error *map_target(struct pk_mappings *mappings, uint64_t time, uint32_t pid,
                                   const struct pk_mmap_event *event) {
    const struct pk_event_target *const target = mappings->request->target;
    note_target(mappings);
    mappings->has_target_file = true;
    if (target->is_kernel)
        return add_segments(mappings, kernel_bias(target, event));
    const struct pk_anonymous_code before = mappings->last_anonymous;
    for (size_t i = 0; i < target->segments.count; i++) {
        const struct pk_code_segment *const segment = &target->segments.items[i];
        const uint64_t first = pk_max(segment->file_offset, event->file_offset);
        const uint64_t last = pk_min(pk_saturating_add(segment->file_offset, segment->size),
                                     pk_saturating_add(event->file_offset, event->size));
        const uint64_t shift = event->start - event->file_offset;
        const uint64_t bias = shift + segment->file_offset - segment->address;
        if (first >= last)
            continue;
        PK_TRY(add_mapping(mappings, time, pid,
                           (struct pk_mapping){first + shift, last + shift, bias}));
        /* A running process's mappings come by address, so a copy precedes the rest of the file. */
        if (before.pid == pid && before.end == event->start)
            PK_TRY(add_mapping(mappings, time, pid, as_copy(target, segment, bias, before)));
    }
    return NULL;
}

struct pk_error *pk_mappings_map(struct pk_mappings *mappings, uint64_t time, uint32_t pid,
                                 const struct pk_mmap_event *event) {
    if (mappings->census)
        return pk_census_map(mappings->census, time, pid, event);
    const struct pk_event_request *const request = mappings->request;
    if (request->on_mapping)
        request->on_mapping(request->mapping_context, event->path, event->start);
    if (is_target(mappings, event))
        return map_target(mappings, time, pid, event);
    uint32_t number;
    PK_TRY(pk_intern(&mappings->others, event->path, &number));
    const struct pk_mapping hole = {event->start, pk_saturating_add(event->start, event->size), 0};
    if (hole.start >= hole.end)
        return NULL;
    return is_anonymous(event->path) && !request->target->is_kernel
               ? map_anonymous(mappings, time,
                               (struct pk_anonymous_code){hole.start, hole.end, pid})
               : change_process(mappings, time, pid, hole, false);
}

struct pk_error *pk_mappings_note_thread(struct pk_mappings *mappings, uint32_t pid,
                                         uint32_t thread) {
    const uint32_t ids[] = {pid, thread};
    for (size_t i = 0; i < PK_COUNT_OF(ids); i++) {
        PK_TRY(pk_map_add(&mappings->pid_by_thread, ids[i], 0));
        *pk_map_find(&mappings->pid_by_thread, ids[i]) = pid;
    }
    return NULL;
}

bool pk_mappings_are_shared(const struct pk_mappings *mappings) {
    for (size_t i = 0; i < mappings->process_by_pid.pairs.count; i++) {
        const struct pk_pair entry = mappings->process_by_pid.pairs.items[i];
        const struct pk_process *const process = &mappings->processes.items[entry.value];
        if (pk_wants_process(mappings->request, (uint32_t)entry.key))
            continue;
        for (size_t j = 0; j < process->versions.count; j++) {
            const struct pk_space space = process->versions.items[j].space;
            for (size_t k = 0; k < space.count; k++)
                if (overlaps(pk_mappings_anywhere(mappings), space.mappings[k].start,
                             space.mappings[k].end))
                    return true;
        }
    }
    return false;
}

struct pk_error *pk_mappings_fork(struct pk_mappings *mappings, uint64_t time, uint32_t pid,
                                  uint32_t parent) {
    if (mappings->census)
        return pk_census_fork(mappings->census, pid, parent);
    struct pk_space inherited = {0}, former;
    if (pid == parent || !(pk_mappings_of(mappings, time, parent, &inherited) ||
                           pk_mappings_of(mappings, time, pid, &former)))
        return NULL;
    return set_space(mappings, time, pid, inherited);
}

struct pk_error *pk_mappings_exec(struct pk_mappings *mappings, uint64_t time, uint32_t pid) {
    if (mappings->census)
        return pk_census_exec(mappings->census, time, pid);
    return mappings->has_target ? set_space(mappings, time, pid, (struct pk_space){0}) : NULL;
}

struct pk_error *pk_mappings_assume_unmoved(struct pk_mappings *mappings) {
    return add_segments(mappings, 0);
}

bool pk_mappings_of(const struct pk_mappings *mappings, uint64_t time, uint32_t pid,
                    struct pk_space *space) {
    const uint64_t *const index = pk_map_find(&mappings->process_by_pid, pid);
    if (!index)
        return false;
    const struct pk_process *const process = &mappings->processes.items[*index];
    size_t low = 0, high = process->versions.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (process->versions.items[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    if (low)
        *space = process->versions.items[low - 1].space;
    return low > 0;
}

/* `last` is the mapping that was hit last, and stays empty until one is. */
static inline uint64_t translate(struct pk_space space, struct pk_mapping *last, uint64_t address) {
    if (PK_UNLIKELY(address - last->start >= last->end - last->start)) {
        const size_t found = first_past(space, address);
        if (found == space.count || space.mappings[found].start > address)
            return PK_OUTSIDE;
        *last = space.mappings[found];
    }
    return address - last->bias;
}

/*
 * A return from the kernel is no call, wherever it lands. Without the ways in and out, the code
 * before and after an interrupt is one run again.
 */
bool pk_space_translate(struct pk_space space, bool is_kernel, struct pk_event_sample *sample) {
    struct pk_mapping last = {0};
    /* An address that was not recorded is zero, where a binary's first segment may start. */
    sample->ip = sample->ip ? translate(space, &last, sample->ip) : PK_OUTSIDE;
    struct pk_taken_branch *kept = sample->branches;
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct pk_taken_branch branch = sample->branches[i];
        if (PK_UNLIKELY(pk_is_kernel_address(branch.from) || pk_is_kernel_address(branch.to)) &&
            !is_kernel)
            continue;
        kept->from = translate(space, &last, branch.from);
        kept->to = translate(space, &last, branch.to);
        kept++->was_mispredicted = branch.was_mispredicted;
    }
    sample->branch_count = sample->branch_count ? (size_t)(kept - sample->branches) : 0;
    for (; !is_kernel && sample->stack_depth > 1 && pk_is_kernel_address(sample->stack[0]);
         sample->stack++)
        sample->stack_depth--;
    const bool is_inside = last.end != 0;
    for (size_t i = 0; is_inside && i < sample->stack_depth; i++)
        sample->stack[i] = translate(space, &last, sample->stack[i]);
    return is_inside;
}

void pk_mappings_deinit(struct pk_mappings *mappings) {
    for (size_t i = 0; i < mappings->processes.count; i++)
        pk_vector_deinit(&mappings->processes.items[i].versions);
    pk_vector_deinit(&mappings->processes);
    pk_map_deinit(&mappings->process_by_pid);
    pk_map_deinit(&mappings->pid_by_thread);
    pk_vector_deinit(&mappings->anywhere);
    pk_vector_deinit(&mappings->scratch);
    pk_arena_deinit(&mappings->arena);
    pk_interner_deinit(&mappings->others);
}
