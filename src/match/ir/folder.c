#include "match/ir/folder.h"

#include "base/map.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/unpack.h"
#include "match/ir/modules.h"

static const char rebuild_remedy[] = "build again with `profkit capture`, into an empty folder";

static struct pk_error *read_dump(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct pk_ir_folder *const folder = context;
    const struct pk_input *const input = &folder->files.inputs.items[task];
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    if (!pk_is_packed(file.bytes))
        return pk_ir_parse(&folder->dumps.items[task], input->path, file.bytes);
    PK_CLEANUP(pk_writer_deinit) struct pk_writer text = {0};
    PK_TRY(pk_unpack_all(input->path, file.bytes, &text));
    return pk_ir_parse(&folder->dumps.items[task], input->path, pk_writer_bytes(&text));
}

/* Maps the hash of `what` to the dump that has it, which must be the first. */
static struct pk_error *claim(const struct pk_ir_folder *folder, struct pk_map *owners,
                              uint64_t key, size_t dump, struct pk_str what) {
    const uint64_t *const owner = pk_map_find(owners, key);
    if (!owner)
        return pk_map_insert(owners, key, dump);
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(folder->dumps.items[dump].path),
                        rebuild_remedy, "this is a second dump of %.*s, beside %s",
                        PK_STR_ARG(what), folder->dumps.items[*owner].path);
}

/* The compiler's own dumps have no key. Two with one name are of one file if they share code. */
static struct pk_error *check_distinct(const struct pk_ir_folder *folder) {
    PK_CLEANUP(pk_map_deinit) struct pk_map owners = {0};
    for (size_t i = 0; i < folder->dumps.count; i++) {
        const struct pk_ir_dump *const dump = &folder->dumps.items[i];
        if (dump->key.size)
            PK_TRY(claim(folder, &owners, pk_hash_name(dump->key), i, dump->source));
        for (size_t j = 0; !dump->key.size && j < dump->functions.count; j++) {
            const struct pk_ir_function *const function = &dump->functions.items[j];
            const struct pk_str module = dump->modules.items[function->module].id;
            if (dump->symbols.items[function->symbol].is_strong)
                PK_TRY(
                    claim(folder, &owners,
                          pk_hash_pair(pk_hash_name(module), pk_hash_name(function->record.name)),
                          i, module));
        }
    }
    return NULL;
}

static struct pk_error *add_version(struct pk_ir_folder *folder, const char *path, uint64_t word) {
    const uint64_t unsupported =
        PK_VARIANT_CONTEXT_SENSITIVE | PK_VARIANT_BYTE_COVERAGE | PK_VARIANT_ENTRY_ONLY;
    if (word & unsupported)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path),
                            "capture a build with plain -fprofile-generate",
                            "its instrumentation is context-sensitive, or only for coverage");
    if (!word)
        return NULL;
    if (!pk_raw_layout_for((uint32_t)word))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(path), "use a newer profkit",
                            "its compiler writes raw profiles of the unknown version %u",
                            (uint32_t)word);
    if (folder->version_word && ((word ^ folder->version_word) & PK_COUNTER_LAYOUT_FLAGS))
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                            "instrument every file with the same options",
                            "it places its counters in another way than the dumps before it");
    if (!folder->version_word || (uint32_t)word < (uint32_t)folder->version_word)
        folder->version_word = word;
    return NULL;
}

struct pk_error *pk_ir_folder_read(struct pk_ir_folder *folder, const char *path,
                                   uint64_t threads) {
    PK_TRY(pk_inputs_add_path(&folder->files, path, 1));
    PK_TRY(pk_vector_extend(&folder->dumps, folder->files.inputs.count));
    PK_TRY(pk_parallel_for(threads, folder->dumps.count, read_dump, folder));
    size_t functions = 0;
    for (size_t i = 0; i < folder->dumps.count; i++) {
        const struct pk_ir_dump *const dump = &folder->dumps.items[i];
        functions += dump->functions.count;
        for (size_t j = 0; j < dump->modules.count; j++)
            PK_TRY(add_version(folder, dump->path, dump->modules.items[j].version_word));
    }
    if (!functions || !folder->version_word)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                            "compile everything through `profkit capture`, with -fprofile-generate "
                            "or -Cprofile-generate",
                            "it holds no dump of instrumented code");
    return check_distinct(folder);
}

void pk_ir_folder_deinit(struct pk_ir_folder *folder) {
    for (size_t i = 0; i < folder->dumps.count; i++)
        pk_ir_dump_deinit(&folder->dumps.items[i]);
    pk_vector_deinit(&folder->dumps);
    pk_inputs_deinit(&folder->files);
}
