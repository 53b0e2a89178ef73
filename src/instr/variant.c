#include "instr/variant.h"

#include <inttypes.h>
#include <stddef.h>

#include "wire/raw_layout.h"

struct pk_error *pk_variant_from_word(uint64_t word, struct pk_place place, uint64_t *variant) {
    const uint64_t unknown = word & (PK_VARIANT_LOOP_ENTRIES - 1) & ~PK_VERSION_MASK;
    if (unknown)
        return pk_error_new(PK_ERROR_UNSUPPORTED, place,
                            "if the file is not damaged, it needs a newer profkit",
                            "unknown flags 0x%016" PRIx64 " in the version", unknown);
    *variant = word & ~(PK_VERSION_MASK | PK_VARIANT_MEMPROF);
    return NULL;
}

struct pk_error *pk_variant_check_compatible(uint64_t variant, struct pk_place place,
                                             uint64_t other_variant, const char *other) {
    static const struct {
        uint64_t flag;
        const char *without, *with;
    } distinctions[] = {
        {PK_VARIANT_IR, "front-end instrumentation", "IR instrumentation"},
        {PK_VARIANT_BYTE_COVERAGE, "counts", "single-byte coverage"},
        {PK_VARIANT_ENTRY_ONLY, "coverage of blocks", "coverage of function entries"},
        /* These put the counters on other edges, under the same hashes. */
        {PK_VARIANT_ENTRY_FIRST, "counters placed without -pgo-instrument-entry",
         "counters placed by -pgo-instrument-entry"},
        {PK_VARIANT_LOOP_ENTRIES, "counters placed without -pgo-instrument-loop-entries",
         "counters placed by -pgo-instrument-loop-entries"},
    };
    for (size_t i = 0; i < PK_COUNT_OF(distinctions); i++) {
        const char *const kinds[] = {distinctions[i].without, distinctions[i].with};
        const bool has_flag = variant & distinctions[i].flag;
        if ((variant ^ other_variant) & distinctions[i].flag)
            return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                                "build every program with the same instrumentation flags, or merge "
                                "each kind on its own",
                                "cannot merge %s with the %s of %s", kinds[has_flag],
                                kinds[!has_flag], other);
    }
    return NULL;
}
