#include "wire/value_block.h"

#include "wire/endian.h"

enum { KIND_HEADER_SIZE = 8 };

static uint32_t stored_values(const struct pk_value_source *source, enum pk_value_kind kind,
                              uint32_t site) {
    const uint32_t count = source->value_count(source->record, kind, site);
    return count < PK_MOST_VALUES_PER_SITE ? count : PK_MOST_VALUES_PER_SITE;
}

uint64_t pk_value_block_size(const struct pk_value_source *source) {
    uint64_t size = PK_VALUE_BLOCK_HEADER_SIZE;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const uint32_t sites = source->site_count(source->record, kind);
        if (sites)
            size += (uint64_t)KIND_HEADER_SIZE + sites + pk_padding_to_8(sites);
        for (uint32_t site = 0; site < sites; site++)
            size += stored_values(source, kind, site) * sizeof(struct pk_value);
    }
    return size;
}

static bool write_two_words(const struct pk_value_sink *sink, uint32_t first, uint32_t second) {
    uint8_t bytes[8];
    pk_store32(bytes, first, sink->swap);
    pk_store32(bytes + 4, second, sink->swap);
    return sink->write(sink->context, bytes, sizeof bytes);
}

static bool write_kind(const struct pk_value_source *source, const struct pk_value_sink *sink,
                       enum pk_value_kind kind, uint32_t sites) {
    if (!write_two_words(sink, kind, sites))
        return false;
    for (uint64_t first = 0; first < sites; first += 8) {
        uint8_t counts[8];
        for (unsigned i = 0; i < sizeof counts; i++)
            counts[i] =
                (uint8_t)(first + i < sites ? stored_values(source, kind, (uint32_t)first + i) : 0);
        if (!sink->write(sink->context, counts, sizeof counts))
            return false;
    }
    for (uint32_t site = 0; site < sites; site++) {
        struct pk_value values[PK_MOST_VALUES_PER_SITE];
        const uint32_t count = stored_values(source, kind, site);
        if (!count)
            continue;
        source->copy_values(source->record, kind, site, count, values);
        for (uint32_t i = 0; sink->swap && i < count; i++)
            values[i] = (struct pk_value){__builtin_bswap64(values[i].value),
                                          __builtin_bswap64(values[i].count)};
        if (!sink->write(sink->context, values, count * sizeof *values))
            return false;
    }
    return true;
}

bool pk_value_block_write(const struct pk_value_source *source, const struct pk_value_sink *sink) {
    const uint64_t size = pk_value_block_size(source);
    uint32_t kinds = 0;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        kinds += source->site_count(source->record, kind) > 0;
    if (size > UINT32_MAX || !write_two_words(sink, (uint32_t)size, kinds))
        return false;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const uint32_t sites = source->site_count(source->record, kind);
        if (sites && !write_kind(source, sink, kind, sites))
            return false;
    }
    return true;
}
