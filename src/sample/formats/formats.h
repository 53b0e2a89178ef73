/* The formats of sample profiles, and what their readers share. Clients use read.h and write.h. */
#ifndef PK_SAMPLE_FORMATS_FORMATS_H
#define PK_SAMPLE_FORMATS_FORMATS_H

#include "base/cursor.h"
#include "profile/kind.h"
#include "sample/formats/encoders.h"
#include "sample/formats/extbinary/sections.h"
#include "sample/formats/options.h"
#include "sample/profile.h"

struct pk_sample_decoder {
    struct pk_sample *profile;
    const char *path;
    const struct pk_file *file;
    const struct pk_sample_read_options *options;
    uint64_t site_mask;

    /* For the binary encodings. */
    PK_VECTOR(uint32_t) names;    /* The profile's number for each entry of the name table. */
    PK_VECTOR(uint32_t) contexts; /* The node for each entry of the context table. */
    bool has_vtables;
};

/* Sets the trait, and masks the sites that are read from now on. */
void pk_sample_expect_fs_discriminators(struct pk_sample_decoder *decoder);

/* pk_sample_child(), with a place in the message if the limit on nesting is passed. */
PK_NODISCARD static inline struct pk_error *
pk_sample_decode_child(struct pk_sample_decoder *decoder, struct pk_place place, uint32_t parent,
                       uint64_t site, uint32_t name, enum pk_sample_edge edge, uint32_t *node) {
    if (parent != PK_NONE && decoder->profile->nodes.items[parent].frames == PK_SAMPLE_MOST_FRAMES)
        return pk_sample_error_too_deep(place);
    return pk_sample_child(decoder->profile, parent, site, name, edge, node);
}

/* The parts of the binary encodings. Sites come back unmasked. */
PK_NODISCARD struct pk_error *pk_sample_decode_header(struct pk_cursor *in, uint64_t magic);
PK_NODISCARD struct pk_error *pk_sample_decode_site(struct pk_cursor *in, uint64_t *site);
PK_NODISCARD struct pk_error *pk_sample_decode_name(const struct pk_sample_decoder *decoder,
                                                    struct pk_cursor *in, uint32_t *name);
/* Finds or adds the root or context that the next number stands for. */
PK_NODISCARD struct pk_error *pk_sample_decode_function_id(struct pk_sample_decoder *decoder,
                                                           struct pk_cursor *in, uint32_t *node);
PK_NODISCARD struct pk_error *pk_sample_decode_summary(struct pk_sample_decoder *decoder,
                                                       struct pk_cursor *in);
/* `flags` are those of the section. */
PK_NODISCARD struct pk_error *pk_sample_decode_names(struct pk_sample_decoder *decoder,
                                                     struct pk_cursor *in, uint64_t flags);
PK_NODISCARD struct pk_error *pk_sample_decode_functions(struct pk_sample_decoder *decoder,
                                                         struct pk_cursor *in);

struct pk_sample_sections {
    struct pk_sample_section *items;
    size_t count;
    size_t capacity;
};

/* Appends the section table of an extbinary file. Every section lies within the file. */
PK_NODISCARD struct pk_error *pk_sample_read_sections(const char *path, struct pk_bytes bytes,
                                                      struct pk_sample_sections *sections);

/* For every encoding that starts with the magic number, which its last byte tells apart. */
void pk_sample_describe_binary(struct pk_cursor in, struct pk_writer *out);

/* What a profile may have that not every format holds. */
enum pk_sample_feature {
    PK_SAMPLE_CONTEXTS = 1 << 0,
    PK_SAMPLE_PROBES = 1 << 1,
    PK_SAMPLE_SYMBOLS = 1 << 2,
    PK_SAMPLE_PARTIAL_MARK = 1 << 3,
    PK_SAMPLE_MD5_NAMES = 1 << 4,
    PK_SAMPLE_PREINLINING = 1 << 5,
    PK_SAMPLE_FS_MARK = 1 << 6,
    PK_SAMPLE_VTABLE_COUNTS = 1 << 7,
};

struct pk_sample_format {
    struct pk_format common;
    struct pk_error *(*read)(struct pk_sample_decoder *decoder);
    pk_sample_write_fn *write;
    enum pk_encoding encoding; /* The one that asks for it. */
    const char *name;          /* As options spell it. */
    unsigned refuses, loses;   /* Features. Writing fails for the first, and warns of the others. */
    bool has_sections;         /* They can be compressed, and hold names as their MD5. */
    bool can_split;            /* See `splits_layout`. */
    bool may_lack_fs_mark; /* It has no sure place to say that discriminators are flow-sensitive. */
};

/* The format that writes `encoding`, or the default one. */
PK_RETURNS_NONNULL const struct pk_sample_format *pk_sample_format_of(enum pk_encoding encoding);

/* Their kind. Its model is a `struct pk_sample`. */
extern const struct pk_kind pk_sample_kind;

extern const struct pk_sample_format pk_extbinary_format, pk_sample_binary_format,
    pk_sample_text_format, pk_gcc_format;

#endif
