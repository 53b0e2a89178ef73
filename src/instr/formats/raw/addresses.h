/* Raw value profiles hold addresses of functions and vtables. This turns them into names. */
#ifndef PK_INSTR_FORMATS_RAW_ADDRESSES_H
#define PK_INSTR_FORMATS_RAW_ADDRESSES_H

#include "instr/formats/raw/runs.h"

/* Where things lay in one run. */
struct pk_raw_addresses {
    const struct pk_map *functions; /* The module's, or `own_functions`. */
    uint64_t anchor;
    struct pk_map own_functions;
    PK_VECTOR(struct pk_pair) vtable_starts; /* Sorted, each with its record's number. */
    const struct pk_raw_part *part;
};

PK_NODISCARD struct pk_error *pk_raw_addresses_init(struct pk_raw_addresses *addresses,
                                                    const struct pk_raw_module *module,
                                                    const struct pk_raw_part *part);

uint64_t pk_raw_vtable_at(const struct pk_raw_addresses *addresses, uint64_t address);

/* A size stays as it is. An address becomes a name's MD5, or zero if it is outside the module. */
static inline uint64_t pk_raw_resolve(const struct pk_raw_addresses *addresses,
                                      enum pk_value_kind kind, uint64_t value) {
    if (kind == PK_VALUE_CALL_TARGET) {
        const uint64_t *const md5 = pk_map_find(addresses->functions, value - addresses->anchor);
        return md5 ? *md5 : 0;
    }
    return kind == PK_VALUE_VTABLE ? pk_raw_vtable_at(addresses, value) : value;
}

void pk_raw_resolve_site(const struct pk_raw_addresses *addresses, struct pk_seen_site site,
                         struct pk_value *values);

void pk_raw_addresses_deinit(struct pk_raw_addresses *addresses);

#endif
