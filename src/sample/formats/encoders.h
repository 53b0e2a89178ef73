/* What the writers of the encodings share. Clients use write.h. */
#ifndef PK_SAMPLE_FORMATS_ENCODERS_H
#define PK_SAMPLE_FORMATS_ENCODERS_H

#include "sample/formats/options.h"
#include "sample/profile.h"

/* The binary encodings refer to names and contexts by their place in a table. */
struct pk_sample_encoder {
    const struct pk_sample *profile;
    const struct pk_sample_write_options *options;
    bool has_vtables;
    uint32_t *hottest_first;
    PK_VECTOR(uint32_t) used_names; /* Sorted. */
    uint32_t *name_places;          /* By name. PK_NONE if unused. */
    uint32_t *function_places;      /* By node: of its context or name. PK_NONE if no function. */
};

/* Set the first three fields before. */
PK_NODISCARD struct pk_error *pk_sample_encoder_init(struct pk_sample_encoder *encoder);
void pk_sample_encoder_deinit(struct pk_sample_encoder *encoder);

PK_NODISCARD struct pk_error *pk_sample_encode_summary(const struct pk_sample_encoder *encoder,
                                                       struct pk_writer *out);
void pk_sample_encode_names(const struct pk_sample_encoder *encoder, bool as_md5,
                            struct pk_writer *out);

/*
 * Functions are stored hottest first, which jumps about in memory. So they are encoded in the order
 * of memory, and their bytes are then put in order.
 */
struct pk_sample_records {
    struct pk_writer bytes;
    size_t *starts; /* By node, and one more. */
};

PK_NODISCARD struct pk_error *pk_sample_encode_records(const struct pk_sample_encoder *encoder,
                                                       struct pk_sample_records *records);
void pk_sample_records_deinit(struct pk_sample_records *records);

static inline void pk_sample_write_record(const struct pk_sample_records *records, uint32_t node,
                                          struct pk_writer *out) {
    pk_write(out, records->bytes.data + records->starts[node],
             records->starts[node + 1] - records->starts[node]);
}

static inline void pk_sample_encode_site(struct pk_writer *out, uint64_t site) {
    pk_write_uleb128(out, pk_site_line(site));
    pk_write_uleb128(out, pk_site_discriminator(site));
}

/* Fails if a name would not be read back from text as it is. */
PK_NODISCARD struct pk_error *pk_sample_check_text_names(const struct pk_sample *profile);

typedef struct pk_error *pk_sample_write_fn(const struct pk_sample *profile,
                                            const struct pk_sample_write_options *options,
                                            struct pk_writer *out);
PK_NODISCARD pk_sample_write_fn pk_sample_write_text;
PK_NODISCARD pk_sample_write_fn pk_sample_write_binary;
PK_NODISCARD pk_sample_write_fn pk_sample_write_extbinary;

/* The symbol list, sorted, with `terminator` after each name. */
PK_NODISCARD struct pk_error *pk_sample_write_symbols(const struct pk_sample *profile,
                                                      char terminator, struct pk_writer *out);

#endif
