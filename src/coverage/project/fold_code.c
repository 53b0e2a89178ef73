/*
 * The shapes that start at one place are a family: one function or macro as it is written. Each
 * shape's lines are counted by themselves and then added, because a region of one instantiation
 * must not hide what another ran there. Where families nest, as a lambda does, the inner one
 * speaks.
 */
#include "coverage/project/fold.h"

#include "base/map.h"
#include "coverage/model/lines.h"

struct family {
    struct pk_shape *const *shapes;
    size_t count;
    uint64_t end;
    uint32_t first_line, last_line;
    bool has_body;
};

struct family_line {
    uint64_t count;
    bool is_mapped, has_entry;
};

struct file_line {
    uint64_t inner_count; /* Of the innermost family that runs into the line. */
    uint64_t entry_count; /* The largest of the families that start a region on it. */
    bool is_inner_mapped, has_entry;
    bool is_skipped; /* By a function. A macro that is defined in one cannot tell its comments. */
};

struct folder {
    struct pk_project_file *file;
    PK_VECTOR(struct file_line) lines;          /* By number. */
    PK_VECTOR(struct family_line) family_lines; /* From the family's first. */
    PK_VECTOR(struct pk_cov_region) regions;
    PK_VECTOR(struct pk_project_region) sums;
    struct pk_cov_segments segments;
};

static void folder_deinit(struct folder *folder) {
    pk_vector_deinit(&folder->lines);
    pk_vector_deinit(&folder->family_lines);
    pk_vector_deinit(&folder->regions);
    pk_vector_deinit(&folder->sums);
    pk_cov_segments_deinit(&folder->segments);
}

static int by_start(const void *left, const void *right) {
    const struct pk_shape *const a = *(const struct pk_shape *const *)left;
    const struct pk_shape *const b = *(const struct pk_shape *const *)right;
    if (a->start != b->start)
        return pk_compare(a->start, b->start);
    if (a->is_placeholder != b->is_placeholder)
        return a->is_placeholder ? 1 : -1;
    if (a->hides_no_code != b->hides_no_code)
        return a->hides_no_code ? 1 : -1;
    return pk_compare(a->hash, b->hash);
}

/*
 * Builds the segments of the next shapes that count as one: the same shape from several threads, or
 * all those of an older compiler, where only a sibling's regions show what a shape does not have.
 */
static struct pk_error *build_next(struct folder *folder, const struct family *family,
                                   size_t *next) {
    const struct pk_shape *const first = family->shapes[*next];
    folder->regions.count = 0;
    for (; *next < family->count; ++*next) {
        const struct pk_shape *const shape = family->shapes[*next];
        if (first->hides_no_code ? shape->hash != first->hash : shape->hides_no_code)
            break;
        PK_TRY(pk_vector_append(&folder->regions, shape->regions, shape->region_count));
    }
    /* An empty region that comes last would be taken for skipped text, as at the end of a file. */
    const uint64_t past_end = pk_cov_position(family->last_line + 1, 1);
    PK_TRY(pk_vector_push(&folder->regions,
                          (struct pk_cov_region){past_end, past_end, .kind = PK_COV_SKIPPED}));
    return pk_cov_build_segments(&folder->segments, folder->regions.items, folder->regions.count);
}

static void add_lines(const struct folder *folder, const struct family *family) {
    for (struct pk_cov_lines run = pk_cov_lines_of(&folder->segments); pk_cov_lines_next(&run);) {
        bool has_entry = false;
        for (size_t i = 0; i < run.segment_count; i++)
            has_entry |= run.segments[i].is_entry && run.segments[i].has_count;
        /* In `} else {` the brace ran, even where the rest of the line is discarded. */
        const bool is_cut = !run.is_mapped && run.wrapped && run.wrapped->has_count;
        const uint64_t count = is_cut ? run.wrapped->count : run.count;
        const uint64_t last = run.is_mapped || is_cut ? pk_min(run.last, family->last_line) : 0;
        for (uint64_t number = pk_max(run.first, family->first_line); number <= last; number++) {
            struct family_line *const line =
                &folder->family_lines.items[number - family->first_line];
            line->count = pk_saturating_add(line->count, count);
            line->is_mapped |= run.is_mapped;
            line->has_entry |= has_entry;
        }
    }
}

static void paint_lines(const struct folder *folder, const struct family *family) {
    for (size_t i = 0; i < folder->family_lines.count; i++) {
        const struct family_line *const own = &folder->family_lines.items[i];
        struct file_line *const line = &folder->lines.items[family->first_line + i];
        if (i && (family->has_body || !line->is_skipped)) {
            line->is_skipped = family->has_body && !own->is_mapped;
            line->inner_count = own->is_mapped ? own->count : 0;
            line->is_inner_mapped = own->is_mapped;
        }
        if (own->has_entry || (!i && own->is_mapped)) {
            line->entry_count = pk_max(line->entry_count, own->count);
            line->has_entry = true;
        }
    }
}

static int by_extent(const void *left, const void *right) {
    return pk_extent_compare(&((const struct pk_project_region *)left)->extent,
                             &((const struct pk_project_region *)right)->extent);
}

/* Sorts the regions, and adds up those of one extent. Returns how many are left. */
static size_t combine_regions(struct pk_project_region *regions, size_t count) {
    if (count)
        qsort(regions, count, sizeof *regions, by_extent);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && !by_extent(&regions[kept - 1], &regions[i]))
            regions[kept - 1].count = pk_saturating_add(regions[kept - 1].count, regions[i].count);
        else
            regions[kept++] = regions[i];
    }
    return kept;
}

static struct pk_error *sum_regions(struct folder *folder, const struct family *family) {
    folder->sums.count = 0;
    for (size_t i = 0; i < family->count; i++) {
        for (uint32_t j = 0; j < family->shapes[i]->region_count; j++) {
            const struct pk_cov_region *const region = &family->shapes[i]->regions[j];
            if (region->kind == PK_COV_CODE)
                PK_TRY(pk_vector_push(
                    &folder->sums, (struct pk_project_region){
                                       pk_extent_of(region->start, region->end), region->count}));
        }
    }
    folder->sums.count = combine_regions(folder->sums.items, folder->sums.count);
    return NULL;
}

/* The shape whose segments were just built may run through a region that only a sibling has. */
static void credit_regions(const struct folder *folder) {
    const struct pk_cov_segments *const segments = &folder->segments;
    for (size_t i = 0, at = 0; segments->count && i < folder->sums.count; i++) {
        struct pk_project_region *const region = &folder->sums.items[i];
        const uint64_t start = pk_cov_position(region->extent.line, region->extent.column);
        const uint64_t end = pk_cov_position(region->extent.end_line, region->extent.end_column);
        while (at + 1 < segments->count && segments->items[at + 1].start <= start)
            at++;
        const struct pk_cov_segment *const segment = &segments->items[at];
        if (!region->count && start < end && segment->start <= start && segment->has_count &&
            !segment->is_gap)
            region->count = segment->count;
    }
}

static struct pk_error *add_function(const struct folder *folder, const struct family *family) {
    const struct pk_shape *namer = NULL;
    uint64_t count = 0;
    for (size_t i = 0; i < family->count; i++) {
        const struct pk_shape *const shape = family->shapes[i];
        if (!shape->is_body)
            continue;
        count = pk_saturating_add(count, shape->count);
        if (!namer || pk_shape_names_before(shape, namer))
            namer = shape;
    }
    return namer ? pk_vector_push(&folder->file->functions,
                                  (struct pk_project_function){
                                      pk_extent_of(family->shapes[0]->start, family->end), count,
                                      namer->name_md5, namer->binary})
                 : NULL;
}

static struct pk_error *fold_family(struct folder *folder, struct family family) {
    /* A placeholder knows nothing of blank lines, nor of a constructor's initializers. */
    while (!family.shapes[0]->is_placeholder && family.shapes[family.count - 1]->is_placeholder)
        family.count--;
    family.first_line = pk_cov_line(family.shapes[0]->start);
    for (size_t i = 0; i < family.count; i++) {
        family.end = pk_max(family.end, family.shapes[i]->end);
        family.has_body |= family.shapes[i]->is_body;
    }
    /* A file that a function includes ends at the start of a line that is not there. */
    family.last_line = pk_cov_line(family.end);
    if (family.last_line > family.first_line && family.end == pk_cov_position(family.last_line, 1))
        family.last_line--;
    if (folder->lines.count <= family.last_line)
        PK_TRY(pk_vector_extend(&folder->lines, family.last_line + 1 - folder->lines.count));
    folder->family_lines.count = 0;
    PK_TRY(pk_vector_extend(&folder->family_lines, family.last_line - family.first_line + 1));
    PK_TRY(sum_regions(folder, &family));
    for (size_t next = 0; next < family.count;) {
        const size_t first = next;
        PK_TRY(build_next(folder, &family, &next));
        add_lines(folder, &family);
        if (next - first < family.count)
            credit_regions(folder);
    }
    paint_lines(folder, &family);
    PK_TRY(pk_vector_append(&folder->file->regions, folder->sums.items, folder->sums.count));
    return add_function(folder, &family);
}

/* The outermost region that reaches the shape's end. In C and C++ it is the braces of a body. */
static uint64_t hash_last_region(const struct pk_shape *shape) {
    uint64_t start = shape->end;
    for (uint32_t i = 0; i < shape->region_count; i++)
        if (shape->regions[i].end == shape->end && shape->regions[i].kind != PK_COV_SKIPPED)
            start = pk_min(start, shape->regions[i].start);
    return pk_hash_pair(start, shape->end);
}

/* A constructor starts at an initializer in some instantiations, and at its brace in others. */
static struct pk_error *align_starts(struct pk_shape *const *shapes, size_t count) {
    PK_CLEANUP(pk_map_deinit) struct pk_map starts = {0};
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = hash_last_region(shapes[i]);
        uint64_t *const start = pk_map_find(&starts, key);
        if (start)
            *start = pk_min(*start, shapes[i]->start);
        else
            PK_TRY(pk_map_insert(&starts, key, shapes[i]->start));
    }
    for (size_t i = 0; i < count; i++)
        shapes[i]->start = *pk_map_find(&starts, hash_last_region(shapes[i]));
    return NULL;
}

struct pk_error *pk_fold_code(struct pk_shape **shapes, size_t count,
                              struct pk_project_file *file) {
    PK_CLEANUP(folder_deinit) struct folder folder = {file};
    PK_TRY(align_starts(shapes, count));
    qsort((void *)shapes, count, sizeof *shapes, by_start);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && shapes[end]->start == shapes[first]->start)
            end++;
        PK_TRY(fold_family(&folder, (struct family){shapes + first, end - first}));
    }
    file->regions.count = combine_regions(file->regions.items, file->regions.count);
    for (uint32_t number = 1; number < folder.lines.count; number++) {
        const struct file_line *const line = &folder.lines.items[number];
        if (line->is_inner_mapped || line->has_entry)
            PK_TRY(pk_vector_push(&file->lines, (struct pk_project_line){
                                                    number, PK_LINE_COUNTED,
                                                    pk_max(line->inner_count, line->entry_count)}));
    }
    return NULL;
}
