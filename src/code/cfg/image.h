/*
 * The functions of a binary, found and named as BOLT does it, so that fdata written against them
 * means the same to BOLT. Opening an image reads only symbols and unwind tables; cfg.h decodes a
 * function when it is wanted. An open image may be used from any thread.
 *
 * A *fragment* is what BOLT calls a function: one run of code under one name. Compilers split
 * `foo.cold` off `foo`; here those form one *function*, known by the number of its main fragment.
 *
 *     PK_CLEANUP(pk_image_deinit) struct pk_image image = {0};
 *     PK_TRY(pk_image_init(&image, &object));
 *     for (uint32_t i = 0; i < image.fragments.count; i++)
 *         if (pk_image_is_function(&image, i))
 *             PK_TRY(pk_cfg_init(&graph, &image, i));
 */
#ifndef PK_CODE_CFG_IMAGE_H
#define PK_CODE_CFG_IMAGE_H

#include "base/arena.h"
#include "base/map.h"
#include "code/arch/instruction.h"

struct pk_fragment {
    uint64_t address;
    uint64_t size;
    uint64_t padded_size;     /* Up to the next fragment, or the end of the section. */
    uint64_t exception_table; /* The address of its LSDA, or zero. */
    struct pk_str name;       /* As in fdata: `main`, `helper/1` if local, `puts@PLT`. */
    struct pk_str symbol;     /* Without BOLT's additions. */
    struct pk_str file;       /* The source file of a local symbol, if known. */
    uint32_t function;        /* Its own number, unless it was split off another. */
    uint32_t first_part;      /* The fragments of one function, linked by rising address. */
    uint32_t next_part;       /* PK_NONE after the last. */
    bool is_stub;             /* Part of the PLT, which BOLT does not decode. */
};

/* Why an address is known before any code has been read. */
enum pk_image_mark {
    PK_MARK_SYMBOL,
    PK_MARK_POINTER,    /* A relocation stores it in data. */
    PK_MARK_DATA_START, /* AArch64's mapping symbols, which set constants apart from code. */
    PK_MARK_CODE_START,
    PK_MARK_EXCEPTION_TABLE, /* In data: the table before this one ends here at the latest. */
};

struct pk_image {
    const struct pk_object *object;
    struct pk_symbols symbols;
    struct pk_decoder decoder;
    PK_VECTOR(struct pk_fragment) fragments; /* By rising address. */
    PK_VECTOR(struct pk_pair) marks;         /* Address and enum pk_image_mark, by address. */
    struct pk_map addresses;                 /* By a hash of each of BOLT's names. */
    _Atomic uint8_t *return_facts;           /* A cache for pk_image_may_return(). */
    struct pk_arena names;
};

/* `object` must outlive the image. Refuses a stripped binary without its debug file. */
PK_NODISCARD struct pk_error *pk_image_init(struct pk_image *image, const struct pk_object *object);

void pk_image_deinit(struct pk_image *image);

/* Whether the fragment heads a function that has a graph. */
static inline bool pk_image_is_function(const struct pk_image *image, uint32_t fragment) {
    return image->fragments.items[fragment].function == fragment &&
           !image->fragments.items[fragment].is_stub;
}

/* The last fragment that starts at or before `address`, among the first `count`. */
uint32_t pk_image_fragment_before(const struct pk_image *image, size_t count, uint64_t address);

/* The fragment that holds `address`, in its code or the padding after it. PK_NONE if none does. */
uint32_t pk_image_fragment_at(const struct pk_image *image, uint64_t address);

/*
 * The address that a name in a BOLT profile stands for. Takes any of a function's aliases, as
 * `name`, `name/1` or `name/file.c/1`, with or without YAML's `(*2)`.
 */
bool pk_image_find(const struct pk_image *image, struct pk_str name, uint64_t *address);

/* The fragment's bytes, without padding. */
struct pk_bytes pk_image_code(const struct pk_image *image, const struct pk_fragment *fragment);

/* False if a call to `address` is known never to return. */
bool pk_image_may_return(const struct pk_image *image, uint64_t address);

/* Whether BOLT wrote the file. Its addresses then mean nothing to BOLT without translation. */
bool pk_is_rewritten_by_bolt(const struct pk_object *object);

#endif
