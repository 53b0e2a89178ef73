#include "instr/formats/raw/fingerprint.h"

#include "base/hash.h"
#include "base/number.h"

enum { ROWS_PER_HASH = 256 };

/* Both halves of the product: the low one alone would let changes in high bits cancel. */
static inline uint64_t fold_product(uint64_t first, uint64_t second) {
    const unsigned __int128 product = (unsigned __int128)first * second;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Hashing is cheaper on one word than on six. The constants keep a zero from hiding its partner. */
static inline uint64_t fold_row(struct pk_raw_row row) {
    const uint64_t sizes = row.counter_count | (uint64_t)row.bitmap_size << 32;
    return fold_product(row.md5 ^ 0x9e3779b97f4a7c15U, row.counters ^ 0xbf58476d1ce4e5b9U) +
           fold_product(row.hash ^ 0x94d049bb133111ebU, sizes ^ 0xd6e8feb86659fd93U) +
           fold_product(row.bitmap ^ 0xc2b2ae3d27d4eb4fU, row.site_counts ^ 0xe7037ed1a0b428dbU);
}

/* `bytes` are the records from `first` on. */
static inline __attribute__((always_inline)) struct pk_raw_fingerprint
add_rows(struct pk_raw_fingerprint print, struct pk_raw_records records, size_t first,
         struct pk_bytes bytes, struct pk_raw_target target) {
    for (size_t left = bytes.size / records.layout.size; left;) {
        uint64_t folded[ROWS_PER_HASH];
        const size_t count = pk_min(left, ROWS_PER_HASH);
        for (size_t i = 0; i < count; i++, bytes.data += records.layout.size) {
            folded[i] = fold_row(pk_raw_decode(&records, first++, bytes.data, target));
            const uint64_t address =
                pk_raw_load_pointer(bytes.data + records.layout.function, target);
            print.anchor = print.anchor ? print.anchor : address;
            print.offsets += fold_product((address - print.anchor) ^ 0xa0761d6478bd642fU,
                                          address ? folded[i] : 0);
        }
        print.module = pk_hash_pair(print.module, pk_hash_bytes(folded, count * sizeof *folded));
        left -= count;
    }
    return print;
}

static struct pk_bytes bytes_of(struct pk_cursor section) {
    return pk_read_bytes(&section, pk_cursor_left(&section));
}

static struct pk_raw_fingerprint hash_records(const struct pk_raw_part *part,
                                              struct pk_window *window) {
    const struct pk_raw_records *const records = &part->records;
    const struct pk_raw_target target = records->target;
    struct pk_raw_fingerprint print = {records->count};
    size_t first = 0;
    for (struct pk_bytes rest = bytes_of(records->bytes); rest.size;) {
        const struct pk_bytes bytes =
            pk_file_window(part->file, &rest, records->layout.size, window);
        print = target.pointer_size == 8 && !target.swap
                    ? add_rows(print, *records, first, bytes, (struct pk_raw_target){8, false})
                    : add_rows(print, *records, first, bytes, target);
        first += bytes.size / records->layout.size;
    }
    return print;
}

static uint64_t hash_section(const struct pk_raw_part *part, struct pk_cursor section,
                             struct pk_window *window) {
    uint64_t hash = 0;
    for (struct pk_bytes rest = bytes_of(section); rest.size;) {
        const struct pk_bytes bytes = pk_file_window(part->file, &rest, 1, window);
        hash = pk_hash_pair(hash, pk_hash_bytes(bytes.data, bytes.size));
    }
    return hash;
}

void pk_raw_take_fingerprint(struct pk_raw_part *part) {
    struct pk_window window;
    part->fingerprint = hash_records(part, &window);
    const uint64_t facts[] = {
        part->fingerprint.module,
        hash_section(part, part->build_ids, &window),
        hash_section(part, part->names, &window),
        hash_section(part, part->vtable_names, &window),
        part->variant | part->version,
        part->records.target.swap,
        part->counters.size,
        part->bitmap.size,
    };
    part->fingerprint.module = pk_hash_bytes(facts, sizeof facts);
}
