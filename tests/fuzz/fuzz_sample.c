/* Every sample reader, and what is done with a profile. What we write must read back the same. */
#include "fuzz.h"
#include "sample/merge/merge.h"
#include "sample/overlap/overlap.h"
#include "sample/transform/transform.h"
#include "sample/write.h"

static void require(struct pk_error *error) {
    if (error)
        abort();
}

static void rewrite(struct pk_writer *file) {
    PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
    require(pk_sample_load(&(struct pk_input){"ours", 1, pk_writer_bytes(file)}, NULL, &profile));
    file->size = 0;
    require(pk_sample_write(&profile, &(struct pk_sample_write_options){0}, file));
}

/* The first pass may hash names and drop unused attributes. After that nothing may change. */
static void check_round_trip(const struct pk_sample *profile) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer file = {0};
    require(pk_sample_write(profile, &(struct pk_sample_write_options){0}, &file));
    rewrite(&file);
    const uint64_t hash = pk_hash_bytes(file.data, file.size);
    rewrite(&file);
    if (hash != pk_hash_bytes(file.data, file.size))
        abort();
}

static struct pk_error *exercise(struct pk_bytes bytes) {
    const struct pk_input inputs[] = {{"first", 1, bytes}, {"second", 3, bytes}};
    const struct pk_merge_job job = {inputs, 1 + (bytes.size & 1), .threads = 1};
    PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
    PK_TRY(pk_sample_merge(&job, &(struct pk_sample_read_options){0}, &profile));

    PK_CLEANUP(pk_sample_overlap_deinit) struct pk_sample_overlap overlap = {0};
    require(pk_sample_overlap((const struct pk_sample *[]){&profile, &profile},
                              (const uint64_t[]){10, 10}, &overlap));
    check_round_trip(&profile);
    if (bytes.size & 2)
        require(pk_sample_trim(&profile, &(struct pk_sample_trimming){100, true, 2, true}, NULL));
    require(bytes.size & 4 ? pk_sample_flatten(&profile, NULL)
                           : pk_sample_nest(&profile, bytes.size & 8, NULL));
    check_round_trip(&profile);

    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    static const enum pk_encoding encodings[] = {PK_ENCODING_BINARY, PK_ENCODING_TEXT,
                                                 PK_ENCODING_GCC};
    const struct pk_sample_write_options options = {
        .encoding = encodings[bytes.size / 16 % PK_COUNT_OF(encodings)], .size_limit = bytes.size};
    return pk_sample_write(&profile, &options, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size)
        pk_error_free(exercise((struct pk_bytes){data, size}));
    return 0;
}
