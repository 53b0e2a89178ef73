/* The encodings that raw and indexed profiles share. */
#ifndef PK_INSTR_SECTIONS_H
#define PK_INSTR_SECTIONS_H

#include "base/cursor.h"
#include "instr/profile.h"

/*
 * Names come in chunks: the ULEB128 size, the ULEB128 compressed size or zero, and the bytes, in
 * which a byte of 1 separates the names. The decoded names live in `arena`, each followed by a null
 * byte.
 */
PK_NODISCARD struct pk_error *pk_read_names(struct pk_cursor section, uint64_t threads,
                                            struct pk_arena *arena, struct pk_name_list *names);
PK_NODISCARD struct pk_error *pk_write_names(const struct pk_name_list *names,
                                             struct pk_writer *out);

/* Each build ID is a 64-bit length and the bytes, padded to eight. They are copied to `profile`. */
PK_NODISCARD struct pk_error *pk_read_build_ids(struct pk_cursor section,
                                                struct pk_instr_profile *profile);
void pk_write_build_ids(const struct pk_name_list *ids, struct pk_writer *out);

/* One kind's part of a value block; wire/value_block.h has the layout. */
struct pk_stored_sites {
    uint32_t site_count;
    const uint8_t *value_counts; /* One for each site. */
    const uint8_t *values;
};

struct pk_stored_block {
    struct pk_stored_sites kinds[PK_VALUE_KINDS];
    bool swap;
    bool is_blank; /* It has no kinds. In a raw file, its writer was killed while replacing it. */
};

/* Checks the whole block, so that its values can be loaded without more checks. */
PK_NODISCARD struct pk_error *pk_read_value_block(struct pk_cursor *cursor,
                                                  struct pk_stored_block *block);

/* Loads the value that `*stored` points at, and steps past it. */
static inline struct pk_value pk_next_stored_value(const uint8_t **stored, bool swap) {
    const struct pk_value value = {pk_load64(*stored, swap), pk_load64(*stored + 8, swap)};
    *stored += sizeof value;
    return value;
}

/* Appends one kind's sites to the pools of `profile`. */
PK_NODISCARD struct pk_error *pk_append_stored_sites(struct pk_instr_profile *profile,
                                                     const struct pk_stored_block *block,
                                                     enum pk_value_kind kind);

#endif
