#include "coverage/llvm/names.h"

#include "base/number.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "coverage/llvm/demangler.h"
#include "coverage/mapping/names.h"

struct pk_error *pk_llvm_mark_chosen(const struct pk_llvm_coverage *coverage, bool **marks) {
    PK_TRY(pk_allocate(marks, coverage->functions.count));
    for (size_t i = 0; i < coverage->chosen.count; i++) {
        const struct pk_llvm_span *const functions = &pk_llvm_chosen_file(coverage, i)->functions;
        for (size_t j = 0; j < functions->count; j++)
            (*marks)[functions->items[j]] = true;
    }
    return NULL;
}

/* A static function's name starts with its file, which goes if the mapping spells it alike. */
static void set_name(const struct pk_llvm_coverage *coverage, struct pk_llvm_function *function,
                     struct pk_str name) {
    const struct pk_str path = coverage->files[function->file].path;
    const bool has_prefix = name.size > path.size + 1 &&
                            (name.data[path.size] == ':' || name.data[path.size] == ';') &&
                            pk_str_equal((struct pk_str){name.data, path.size}, path);
    function->name = pk_str_skip(name, has_prefix ? path.size + 1 : 0);
}

struct naming {
    struct pk_llvm_coverage *coverage;
    const bool *marks;
    struct pk_arena *arenas; /* For each worker. */
    unsigned threads;        /* For each binary. */
};

/* Functions are in the order of their binaries. */
static size_t first_function_of(const struct pk_llvm_coverage *coverage, size_t binary) {
    size_t low = 0, high = coverage->functions.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (coverage->functions.items[middle].binary < binary)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct pk_error *name_in_binary(void *context, size_t binary, unsigned worker) {
    const struct naming *const naming = context;
    const struct pk_llvm_coverage *const coverage = naming->coverage;
    PK_AUTO_VECTOR(struct pk_hashed_name) wanted = {0};
    PK_AUTO_VECTOR(struct pk_llvm_function *) owners = {0};
    const size_t end = first_function_of(coverage, binary + 1);
    for (size_t i = first_function_of(coverage, binary); i < end; i++) {
        struct pk_llvm_function *const function = &coverage->functions.items[i];
        if ((naming->marks && !naming->marks[i]) || function->file == PK_NONE ||
            function->name.size)
            continue;
        if (function->counts) {
            set_name(coverage, function, function->counts->name);
        } else {
            PK_TRY(pk_vector_push(&wanted, (struct pk_hashed_name){function->record->md5}));
            PK_TRY(pk_vector_push(&owners, function));
        }
    }
    PK_TRY(pk_cov_find_names_on(naming->threads, &coverage->binaries.items[binary].mapping,
                                wanted.items, wanted.count, &naming->arenas[worker]));
    for (size_t i = 0; i < owners.count; i++)
        set_name(coverage, owners.items[i], wanted.items[i].name);
    return NULL;
}

struct pk_error *pk_llvm_find_names(struct pk_llvm_coverage *coverage, const bool *marks) {
    /* A binary may hold its names in one piece, which has to be inflated whole. */
    enum { MOST_BINARIES_AT_ONCE = 4 };
    const unsigned threads = pk_thread_count(coverage->job->threads, SIZE_MAX);
    const unsigned workers =
        pk_thread_count(threads, pk_min(coverage->binaries.count, MOST_BINARIES_AT_ONCE));
    PK_TRY(pk_vector_extend(&coverage->name_arenas, workers));
    struct naming naming = {coverage, marks,
                            coverage->name_arenas.items + coverage->name_arenas.count - workers,
                            threads / workers};
    PK_TRY(pk_parallel_for(workers, coverage->binaries.count, name_in_binary, &naming));
    pk_return_free_memory();
    return NULL;
}

struct pk_error *pk_llvm_demangle(struct pk_llvm_coverage *coverage, const bool *marks) {
    const struct pk_llvm_job *const job = coverage->job;
    if (!job->demangler.count)
        return NULL;
    PK_AUTO_VECTOR(struct pk_str *) names = {0};
    for (size_t i = 0; i < coverage->functions.count; i++)
        if (marks[i])
            PK_TRY(pk_vector_push(&names, &coverage->functions.items[i].name));
    return pk_llvm_run_demangler(job->demangler, names.items, names.count, &coverage->arena,
                                 job->reporter);
}
