#include "coverage/project/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/map.h"
#include "base/parallel.h"
#include "coverage/project/roll.h"
#include "instr/formats/formats.h"
#include "object/archive.h"

enum sort { SORT_OTHER, SORT_PROGRAM, SORT_ARCHIVE, SORT_RAW, SORT_MERGED, SORT_LOST_RAW };

struct input_candidate {
    struct pk_input input;
    enum sort sort;
    char *real_path;
    uint64_t identity; /* The same for every link to a file. */
    int64_t time;
    struct pk_cov_mapping mapping;
    struct pk_error *error;
};

struct candidates {
    struct input_candidate *items;
    size_t count, capacity;
};

static void candidate_deinit(struct input_candidate *candidate) {
    free(candidate->real_path);
    pk_cov_mapping_close(&candidate->mapping);
    pk_error_free(candidate->error);
}

static void candidates_deinit(struct candidates *candidates) {
    for (size_t i = 0; i < candidates->count; i++)
        candidate_deinit(&candidates->items[i]);
    pk_vector_deinit(candidates);
}

/* A build folder is full of other files. Its object files are in its programs and libraries too. */
static enum sort sort_of(const struct pk_input *input, struct pk_bytes start) {
    const struct pk_format *const format = pk_detect_format(start);
    if (format == &pk_raw_format.common)
        return pk_input_is_set_aside(input) ? SORT_LOST_RAW : SORT_RAW;
    if (format == &pk_indexed_format.common)
        return SORT_MERGED;
    if (format == &pk_elf_format)
        return input->is_from_folder && !pk_object_is_linked(start) ? SORT_OTHER : SORT_PROGRAM;
    /* rustc puts the mapping of a whole .rlib in whatever links it. */
    if (pk_is_archive(start))
        return input->is_from_folder && pk_has_extension(input->path, "rlib") ? SORT_OTHER
                                                                              : SORT_ARCHIVE;
    if (!start.size && pk_has_extension(input->path, "profraw"))
        return SORT_LOST_RAW;
    return input->is_from_folder ? SORT_OTHER : SORT_MERGED;
}

static struct pk_error *glance_at(struct input_candidate *candidate) {
    const struct pk_input *const input = &candidate->input;
    if (input->bytes.data) {
        candidate->sort = sort_of(input, input->bytes);
        candidate->identity = (uintptr_t)input->bytes.data;
        if (candidate->sort == SORT_PROGRAM || candidate->sort == SORT_ARCHIVE)
            return pk_error_new(PK_ERROR_USAGE, pk_in_file(input->path), "name the file itself",
                                "a binary cannot come through a pipe");
        return NULL;
    }
    const int fd = open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return input->is_from_folder && errno == ENOENT
                   ? NULL
                   : pk_error_system(errno, input->path, "open");
    uint8_t start[256]; /* Enough for every header that is looked at. */
    struct stat status;
    const ssize_t size = fstat(fd, &status) == 0 ? read(fd, start, sizeof start) : -1;
    const int failure = errno;
    close(fd);
    if (size < 0)
        return pk_error_system(failure, input->path, "read");
    candidate->sort = sort_of(input, (struct pk_bytes){start, (size_t)size});
    candidate->identity = pk_hash_pair(status.st_dev, status.st_ino);
    candidate->time = pk_modification_time(&status);
    if (candidate->sort != SORT_OTHER)
        candidate->real_path = realpath(input->path, NULL);
    return NULL;
}

bool pk_is_binary_or_profile(const char *path) {
    struct stat status;
    PK_CLEANUP(candidate_deinit)
    struct input_candidate candidate = {{path, .is_from_folder = true}};
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        candidate.error = glance_at(&candidate);
    return candidate.sort != SORT_OTHER;
}

static struct pk_error *list_candidates(const struct pk_project_job *job,
                                        struct pk_input_list *list, struct candidates *candidates) {
    for (size_t i = 0; i < job->paths.count; i++) {
        const size_t first = list->inputs.count;
        PK_TRY(pk_inputs_add_path(list, job->paths.items[i], 1));
        for (size_t j = first; j < list->inputs.count; j++) {
            struct input_candidate candidate = {list->inputs.items[j]};
            candidate.input.is_from_folder = strcmp(candidate.input.path, job->paths.items[i]) != 0;
            PK_TRY(pk_vector_reserve(candidates, 1));
            PK_TRY(pk_project_tolerate(job, glance_at(&candidate)));
            if (candidate.sort != SORT_OTHER)
                candidates->items[candidates->count++] = candidate;
        }
    }
    return NULL;
}

static int by_real_path(const void *left, const void *right) {
    const struct input_candidate *const a = left, *const b = right;
    const int order = strcmp(a->real_path ? a->real_path : "", b->real_path ? b->real_path : "");
    return order ? order : strcmp(a->input.path, b->input.path);
}

static struct pk_error *drop_links(struct candidates *candidates) {
    PK_CLEANUP(pk_map_deinit) struct pk_map seen = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        struct input_candidate *const candidate = &candidates->items[i];
        const uint64_t *const first = pk_map_find(&seen, candidate->identity);
        if (first) {
            candidates->items[*first].input.is_from_folder &= candidate->input.is_from_folder;
            candidate->sort = SORT_OTHER;
        } else {
            PK_TRY(pk_map_insert(&seen, candidate->identity, i));
        }
    }
    return NULL;
}

static bool mentions_a_mapping(const char *path) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    struct pk_error *const error = pk_file_open(&file, path);
    pk_error_free(error);
    return error || pk_str_contains(pk_bytes_as_str(file.bytes), pk_str_of("__llvm_cov"));
}

static struct pk_error *open_binary(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct input_candidate *const candidate = &((struct input_candidate *)context)[task];
    const struct pk_input *const input = &candidate->input;
    if (candidate->sort != SORT_PROGRAM && candidate->sort != SORT_ARCHIVE)
        return NULL;
    candidate->error = pk_cov_mapping_open(&candidate->mapping, input->path, NULL);
    /* A broken file that happens to lie in the folder is none of our business. */
    if (candidate->error && input->is_from_folder && !mentions_a_mapping(input->path))
        pk_error_free(PK_TAKE(candidate->error));
    if (!candidate->error && !candidate->mapping.units.count && !input->is_from_folder)
        candidate->error =
            pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(input->path), PK_BUILD_FOR_COVERAGE,
                         "the binary has no coverage mapping");
    if (candidate->error || !candidate->mapping.units.count)
        pk_cov_mapping_close(&candidate->mapping);
    return NULL;
}

static bool has_names(const struct pk_cov_mapping *mapping) {
    return mapping->name_sections.count && pk_cursor_left(&mapping->name_sections.items[0]);
}

/* Copies of a binary, and its debug file, share its build ID. `seen` finds binaries by that. */
static struct pk_error *add_binary(struct pk_project_inputs *inputs,
                                   struct input_candidate *candidate, struct pk_map *seen) {
    const struct pk_bytes id = candidate->mapping.build_id;
    const uint64_t key = id.size ? pk_hash_bytes(id.data, id.size) : candidate->identity;
    if (!pk_map_find(seen, key)) {
        PK_TRY(pk_map_insert(seen, key, inputs->binaries.count));
        PK_TRY(pk_vector_push(
            &inputs->binaries,
            (struct pk_project_binary){.time = candidate->time,
                                       .is_from_folder = true,
                                       .is_archive = candidate->sort == SORT_ARCHIVE}));
    }
    struct pk_project_binary *const binary = &inputs->binaries.items[*pk_map_find(seen, key)];
    binary->is_from_folder &= candidate->input.is_from_folder;
    if (candidate->time > binary->time)
        binary->time = candidate->time;
    if (!has_names(&binary->mapping)) {
        pk_cov_mapping_close(&binary->mapping);
        binary->mapping = candidate->mapping;
        candidate->mapping = (struct pk_cov_mapping){0};
    }
    return NULL;
}

/* A merged profile beside raw ones is made of them, or of older ones, so it would count twice. */
static struct pk_error *add_profiles(const struct pk_project_job *job,
                                     const struct candidates *candidates,
                                     struct pk_project_inputs *inputs) {
    PK_CLEANUP(pk_roll_deinit) struct pk_roll empty = {0};
    PK_CLEANUP(pk_roll_deinit) struct pk_roll passed_over = {0};
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].sort == SORT_RAW)
            PK_TRY(pk_vector_push(&inputs->raw, candidates->items[i].input));
    for (size_t i = 0; i < candidates->count; i++) {
        const struct input_candidate *const candidate = &candidates->items[i];
        if (candidate->sort == (inputs->raw.count ? SORT_RAW : SORT_MERGED) &&
            candidate->time > inputs->newest_profile_time)
            inputs->newest_profile_time = candidate->time;
        if (candidate->sort == SORT_LOST_RAW)
            pk_roll_add(&empty, pk_str_of(candidate->input.path));
        else if (candidate->sort == SORT_MERGED && candidate->input.is_from_folder &&
                 inputs->raw.count)
            pk_roll_add(&passed_over, pk_str_of(candidate->input.path));
        else if (candidate->sort == SORT_MERGED)
            PK_TRY(pk_vector_push(&inputs->merged, candidate->input));
    }
    pk_roll_warn(&empty, job->reporter, "the runs in these empty or damaged profiles are lost",
                 "check that the programs were not killed");
    pk_roll_warn(&passed_over, job->reporter,
                 "indexed profiles are left out, as raw ones are given",
                 "name one that holds other runs, and it counts too");
    return NULL;
}

struct pk_error *pk_project_find_inputs(const struct pk_project_job *job,
                                        struct pk_project_inputs *inputs) {
    PK_CLEANUP(candidates_deinit) struct candidates candidates = {0};
    PK_TRY(pk_vector_reserve(&candidates, 1));
    PK_TRY(list_candidates(job, &inputs->list, &candidates));
    qsort(candidates.items, candidates.count, sizeof *candidates.items, by_real_path);
    PK_TRY(drop_links(&candidates));
    PK_TRY(pk_parallel_for(job->threads, candidates.count, open_binary, candidates.items));
    PK_CLEANUP(pk_map_deinit) struct pk_map seen = {0};
    for (size_t i = 0; i < candidates.count; i++) {
        PK_TRY(pk_project_tolerate(job, PK_TAKE(candidates.items[i].error)));
        if (candidates.items[i].mapping.units.count)
            PK_TRY(add_binary(inputs, &candidates.items[i], &seen));
    }
    PK_TRY(add_profiles(job, &candidates, inputs));
    if (!inputs->binaries.count)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE,
                            "name the programs or their folder too, and " PK_BUILD_FOR_COVERAGE,
                            "the paths hold no binary with a coverage mapping");
    if (!inputs->raw.count && !inputs->merged.count)
        return pk_error_new(
            PK_ERROR_USAGE, PK_NOWHERE,
            "run the programs with LLVM_PROFILE_FILE=FOLDER/%p-%m.profraw, and name "
            "that folder too",
            "the paths hold no profile");
    return NULL;
}

void pk_project_inputs_deinit(struct pk_project_inputs *inputs) {
    for (size_t i = 0; i < inputs->binaries.count; i++)
        pk_cov_mapping_close(&inputs->binaries.items[i].mapping);
    pk_vector_deinit(&inputs->binaries);
    pk_vector_deinit(&inputs->raw);
    pk_vector_deinit(&inputs->merged);
    pk_inputs_deinit(&inputs->list);
}
