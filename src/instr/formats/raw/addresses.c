#include "instr/formats/raw/addresses.h"

#include "base/number.h"
#include "instr/sections.h"

static const uint8_t *vtable_record(const struct pk_raw_part *part, size_t number) {
    return part->vtables.data +
           number * pk_raw_vtable_record_size(part->records.target.pointer_size);
}

struct pk_error *pk_raw_addresses_init(struct pk_raw_addresses *addresses,
                                       const struct pk_raw_module *module,
                                       const struct pk_raw_part *part) {
    *addresses =
        (struct pk_raw_addresses){&module->functions, part->fingerprint.anchor, .part = part};
    if (module->has_call_sites && part->fingerprint.offsets != module->offsets) {
        /* Some resolved to another shared library, which moves on its own. */
        addresses->functions = &addresses->own_functions;
        PK_TRY(pk_raw_map_functions(part, &addresses->own_functions));
    }

    const struct pk_raw_target target = part->records.target;
    const size_t vtables = part->vtables.size / pk_raw_vtable_record_size(target.pointer_size);
    for (size_t i = 0; i < vtables; i++) {
        const uint64_t start =
            pk_raw_load_pointer(vtable_record(part, i) + PK_RAW_VTABLE_ADDRESS, target);
        if (start)
            PK_TRY(pk_vector_push(&addresses->vtable_starts, (struct pk_pair){start, i}));
    }
    return pk_sort_pairs(addresses->vtable_starts.items, addresses->vtable_starts.count);
}

uint64_t pk_raw_vtable_at(const struct pk_raw_addresses *addresses, uint64_t address) {
    /* An object points into the middle of its vtable, so find the last that starts before. */
    const struct pk_pair *const starts = addresses->vtable_starts.items;
    size_t low = 0, high = addresses->vtable_starts.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (starts[middle].key <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    const struct pk_raw_target target = addresses->part->records.target;
    const uint8_t *const record = vtable_record(addresses->part, starts[low - 1].value);
    const uint32_t size =
        pk_load32(record + PK_RAW_VTABLE_ADDRESS + target.pointer_size, target.swap);
    return address - starts[low - 1].key < size ? pk_load64(record, target.swap) : 0;
}

void pk_raw_resolve_site(const struct pk_raw_addresses *addresses, struct pk_seen_site site,
                         struct pk_value *values) {
    for (unsigned i = 0; i < site.count; i++) {
        values[i] = pk_next_stored_value(&site.stored, addresses->part->records.target.swap);
        values[i].value = pk_raw_resolve(addresses, site.kind, values[i].value);
    }
}

void pk_raw_addresses_deinit(struct pk_raw_addresses *addresses) {
    pk_map_deinit(&addresses->own_functions);
    pk_vector_deinit(&addresses->vtable_starts);
}
