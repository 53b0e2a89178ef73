#include "instr/formats/indexed/version.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "instr/formats/indexed/format.h"

/* What the records say about the version that they need. */
struct contents {
    bool has_bitmaps;
    bool has_vtables;
};

/* One digest in 16 of an older clang is narrow by chance, so this many are in one profile of
 * 65,536. */
enum { DIGESTS_BEYOND_DOUBT = 4 };

/*
 * Clang's front end packs the statements of a small function into its hash, six bits each, and
 * takes a digest for a larger one. Since clang 22 the digest is cut to 60 bits.
 */
static bool is_digest(uint64_t hash) {
    enum { STATEMENT_BITS = 6, STATEMENT_KINDS = 32, BITS_OF_ANY_DIGEST = 40 };
    if (hash >> BITS_OF_ANY_DIGEST == 0)
        return false;
    for (; hash; hash >>= STATEMENT_BITS) {
        const uint64_t statement = hash % (1U << STATEMENT_BITS);
        if (statement == 0 || statement > STATEMENT_KINDS)
            return true;
    }
    return false;
}

/* rustc hashes in its own way, in every release. Under coverage it mangles names to start so. */
static bool is_from_rustc(const struct pk_instr_record *record) {
    return pk_str_starts_with(record->name, "_R");
}

struct pk_front_end_hashes pk_study_front_end_hashes(const struct pk_instr_profile *profile) {
    struct pk_front_end_hashes hashes = {0};
    uint64_t seen[DIGESTS_BEYOND_DOUBT] = {0};
    const bool is_front_end = !(profile->variant & PK_VARIANT_IR);
    for (size_t i = 0; is_front_end && i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        /* The name is looked at last, as it lies elsewhere in memory. */
        if (record->hash >> 60) {
            if (!is_from_rustc(record))
                return (struct pk_front_end_hashes){.has_wide = true};
        } else if (hashes.narrow_digests < DIGESTS_BEYOND_DOUBT && is_digest(record->hash) &&
                   !is_from_rustc(record)) {
            size_t place = 0;
            while (seen[place] && seen[place] != record->hash)
                place++;
            if (!seen[place])
                hashes.narrow_digests++;
            seen[place] = record->hash;
        }
    }
    return hashes;
}

static struct contents inspect(const struct pk_instr_profile *profile) {
    struct contents contents = {0};
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        contents.has_bitmaps |= record->bitmap_size > 0;
        contents.has_vtables |= record->site_counts[PK_VALUE_VTABLE] > 0;
    }
    return contents;
}

/* The versions of the compilers that may have produced the inputs. */
struct producers {
    uint32_t oldest, newest; /* Zero if there was only text, which does not tell. */
    uint32_t newest_certain; /* Some input is from this version or later. */
};

static void add_producer(struct producers *producers, uint32_t first, uint32_t last) {
    const uint32_t newest = pk_release_for(PK_NEWEST_LLVM)->indexed_version;
    first = (uint32_t)pk_min(pk_max(first, PK_INDEXED_SUMMARY), newest);
    producers->oldest = (uint32_t)(producers->oldest ? pk_min(producers->oldest, first) : first);
    producers->newest = (uint32_t)pk_max(producers->newest, pk_max(first, pk_min(last, newest)));
    producers->newest_certain = (uint32_t)pk_max(producers->newest_certain, first);
}

static struct producers find_producers(struct pk_instr_sources sources) {
    struct producers producers = {0};
    for (uint32_t version = 0; version < 32; version++) {
        if (pk_raw_layout_for(version) && (sources.raw_versions >> version & 1)) {
            const struct pk_release_range writers = pk_releases_writing_raw(version);
            add_producer(&producers, writers.first->indexed_version, writers.last->indexed_version);
        }
        if (sources.indexed_versions >> version & 1)
            add_producer(&producers, version, version);
    }
    return producers;
}

struct requirement {
    uint32_t version;
    const char *what;
};

static struct requirement find_requirement(const struct pk_instr_profile *profile,
                                           const struct contents *contents) {
    if (contents->has_vtables)
        return (struct requirement){PK_INDEXED_VTABLES, "vtable value profiles"};
    if (profile->variant & PK_VARIANT_LOOP_ENTRIES)
        return (struct requirement){PK_INDEXED_VTABLES, "counters on loop entries"};
    if (contents->has_bitmaps)
        return (struct requirement){PK_INDEXED_BITMAPS, "MC/DC bitmaps"};
    if (profile->traces.count)
        return (struct requirement){PK_INDEXED_TRACES, "temporal traces"};
    if (profile->heap.is_present)
        return (struct requirement){PK_INDEXED_BUILD_IDS, "heap profile"};
    if (profile->variant & PK_VARIANT_BYTE_COVERAGE)
        return (struct requirement){PK_INDEXED_LOGICAL_OPERATOR_COUNTERS, "single-byte coverage"};
    return (struct requirement){PK_INDEXED_SUMMARY, "functions"};
}

/* Versions of one generation make a front end hash and count alike. */
static uint32_t front_end_generation(uint32_t version) {
    return version >= PK_INDEXED_FRONT_END_HASH_4
               ? PK_INDEXED_FRONT_END_HASH_4
               : (uint32_t)pk_min(version, PK_INDEXED_LOGICAL_OPERATOR_COUNTERS);
}

static bool has_hashes_of_22(const struct pk_instr_profile *profile,
                             const struct producers *producers) {
    return profile->sources.hashes.narrow_digests &&
           (profile->sources.has_text || producers->newest >= PK_INDEXED_FRONT_END_HASH_4);
}

/* Clang 19 to 22 write the same raw files, and text has no version at all. */
static bool is_in_doubt(const struct pk_instr_profile *profile, const struct producers *producers) {
    return profile->sources.hashes.narrow_digests < DIGESTS_BEYOND_DOUBT &&
           producers->newest_certain < PK_INDEXED_FRONT_END_HASH_4;
}

static uint32_t infer_version(const struct pk_instr_profile *profile,
                              const struct contents *contents, const struct producers *producers) {
    if (has_hashes_of_22(profile, producers) &&
        (!producers->oldest || producers->oldest >= PK_INDEXED_VTABLES))
        return PK_INDEXED_FRONT_END_HASH_4;
    if (!producers->oldest)
        return contents->has_bitmaps ? PK_INDEXED_VTABLES : PK_INDEXED_LOGICAL_OPERATOR_COUNTERS;
    /* Bitmaps of later compilers must not be taken for those of LLVM 18. */
    if (contents->has_bitmaps && producers->newest_certain >= PK_INDEXED_VTABLES)
        return (uint32_t)pk_max(producers->oldest, PK_INDEXED_VTABLES);
    return producers->oldest;
}

static bool misleads_front_end(const struct pk_instr_profile *profile,
                               const struct producers *producers, uint32_t version) {
    const uint32_t generation = front_end_generation(version);
    if (generation == PK_INDEXED_FRONT_END_HASH_4
            ? profile->sources.hashes.has_wide
            : has_hashes_of_22(profile, producers) && !is_in_doubt(profile, producers))
        return true;
    /* The earlier changes leave no mark on the records. */
    const uint32_t last = PK_INDEXED_LOGICAL_OPERATOR_COUNTERS;
    return producers->oldest && (pk_min(generation, last) > pk_min(producers->newest, last) ||
                                 generation < pk_min(producers->newest_certain, last));
}

static void warn_of_misreading(const struct pk_instr_profile *profile,
                               const struct contents *contents, const struct producers *producers,
                               uint32_t version, const struct pk_reporter *reporter) {
    const char *const remedy = "pass --llvm=N for the compiler that built the profiled program";
    if (!(profile->variant & PK_VARIANT_IR) && misleads_front_end(profile, producers, version))
        pk_warn(reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, remedy,
                             "version %" PRIu32 " implies other front-end hashes than some "
                             "inputs have: llvm-cov is unaffected, but clang will find "
                             "their larger functions out of date",
                             version));
    if (contents->has_bitmaps && producers->oldest &&
        (version == PK_INDEXED_BITMAPS) != (producers->newest == PK_INDEXED_BITMAPS))
        pk_warn(reporter, pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, remedy,
                                       "MC/DC bitmaps changed after LLVM 18, and llvm-cov will "
                                       "misread these in version %" PRIu32,
                                       version));
    /* The inputs' own llvm-profdata would not have kept them either, unless it is this new. */
    if (profile->build_ids.count && version < PK_INDEXED_BUILD_IDS &&
        producers->newest_certain >= PK_INDEXED_BUILD_IDS)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                             "pass --llvm=16 or later to keep them",
                             "version %" PRIu32 " has no place for the build IDs", version));
}

struct pk_error *pk_indexed_check_llvm(uint64_t llvm) {
    if (!pk_release_for(llvm))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE,
                            "later releases read what --llvm=" PK_NEWEST_LLVM_TEXT " writes",
                            "LLVM %" PRIu64 " is not supported, only %d to %d", llvm,
                            PK_OLDEST_LLVM, PK_NEWEST_LLVM);
    return NULL;
}

struct pk_error *pk_indexed_choose_version(const struct pk_instr_profile *profile, uint64_t llvm,
                                           const struct pk_reporter *reporter, uint32_t *version) {
    if (llvm)
        PK_TRY(pk_indexed_check_llvm(llvm));
    const struct contents contents = inspect(profile);
    const struct producers producers = find_producers(profile->sources);
    const struct requirement needed = find_requirement(profile, &contents);
    *version =
        llvm ? pk_release_for(llvm)->indexed_version
             : (uint32_t)pk_max(infer_version(profile, &contents, &producers), needed.version);
    if (!llvm)
        *version = (uint32_t)pk_max(
            *version, pk_min(profile->heap.indexed_version, PK_INDEXED_FRONT_END_HASH_4));
    if (*version < needed.version) {
        char remedy[64];
        snprintf(remedy, sizeof remedy, "pass --llvm=%u or later",
                 pk_first_release_reading_indexed(needed.version)->llvm);
        return pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, remedy,
                            "a profile for LLVM %" PRIu64 " (version %" PRIu32
                            ") would lose the %s",
                            llvm, *version, needed.what);
    }
    if (profile->sources.has_bitmaps_of_18 && profile->sources.has_later_bitmaps)
        return pk_error_new(
            PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
            "merge the profiles of LLVM 18 apart from those of later releases",
            "MC/DC bitmaps changed after LLVM 18, so no llvm-cov could read them all");
    if (!llvm && *version == PK_INDEXED_FRONT_END_HASH_4 &&
        profile->heap.indexed_version < *version && is_in_doubt(profile, &producers))
        pk_warn(
            reporter,
            pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                         "pass --llvm=N for the compiler that built the profiled program",
                         "too few functions tell whether this is from clang 22 or an older one; "
                         "writing version %" PRIu32 ", which LLVM 21 and older refuse",
                         *version));
    warn_of_misreading(profile, &contents, &producers, *version, reporter);
    return NULL;
}
