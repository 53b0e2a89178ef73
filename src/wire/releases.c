#include "wire/releases.h"

#include <stddef.h>

#define AS_ELEMENT(llvm, ...) [(llvm) - PK_OLDEST_LLVM] = {llvm, __VA_ARGS__},

/* Oldest first. */
static const struct pk_release releases[] = {PK_RELEASES(AS_ELEMENT)};
static const struct pk_release *const newest = &releases[PK_NEWEST_LLVM - PK_OLDEST_LLVM];

const struct pk_release *pk_release_for(uint64_t llvm) {
    return llvm < PK_OLDEST_LLVM || llvm > PK_NEWEST_LLVM ? NULL : &releases[llvm - PK_OLDEST_LLVM];
}

struct pk_release_range pk_releases_writing_raw(uint64_t version) {
    const struct pk_release *first = releases;
    while (first < newest && first->raw_version < version)
        first++;
    const struct pk_release *last = first;
    while (last < newest && last[1].raw_version == version)
        last++;
    return (struct pk_release_range){first, last};
}

const struct pk_release *pk_first_release_reading_indexed(uint64_t version) {
    const struct pk_release *release = releases;
    while (release < newest && release->newest_indexed_version < version)
        release++;
    return release;
}
