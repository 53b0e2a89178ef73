/*
 * A raw file may hold many profiles in a row, and readers add them up. The runtime's files are rows
 * of page-aligned profiles, called segments here:
 *
 *     header, build ID, records, padding | counters | bitmap | names, vtables, values, zeros
 *
 * The first padding ends with the two words of wire/pool_layout.h. Before those it has a journal
 * (change.h), and in a coverage build it starts with room for an inheritance (inheritance.h).
 *
 * A writer may be killed between any two steps, so every step leaves a file that can be read. The
 * tools for that are writes within one page, which a kill cannot tear, and the two places where a
 * reader skips bytes unseen: the header's paddings, and the end of an oversized value block. A
 * segment is built behind a cover, a header whose padding spans it, and appears when its real first
 * page is written. Covering it again takes it away.
 */
#ifndef PK_RUNTIME_SEGMENT_H
#define PK_RUNTIME_SEGMENT_H

#include "runtime/core/writer.h"
#include "wire/pool_layout.h"

enum { PK_RT_JOURNAL_SIZE = 2048 };

struct pk_rt_segment {
    size_t start, length;
    uint8_t *header;
    bool is_marked; /* If not, another runtime wrote it, and it is only ever stepped over. */
    bool is_vacant;
    uint64_t owner;               /* As in owner.h, or zero. */
    struct pk_rt_profile profile; /* Its values are not yet checked. */
    struct pk_rt_segment *next;
};

/* Views the segment at `start` in a file's bytes. False if it is damaged. */
bool pk_rt_segment_parse(struct pk_rt_segment *segment, struct pk_rt_span file, size_t start);

/* `profile` views a marked segment, mapped. */
uint64_t pk_rt_owner_of(const struct pk_rt_profile *profile);
void pk_rt_set_owner(const struct pk_rt_profile *profile, uint64_t owner);

/* Where the journal is in the file, or zero if there is none. It outlasts a cover. */
size_t pk_rt_segment_journal(const struct pk_rt_segment *segment);

/* What a new segment is to hold. */
struct pk_rt_contents {
    const struct pk_rt_values *values; /* As chosen. */
    bool has_spare_room;               /* For the values that a running program will add. */
    bool has_blank_counts;
};

/* Chooses the values, and returns the length of a segment for a running program. */
size_t pk_rt_contents_choose(const struct pk_rt_contents *contents);

struct pk_rt_plan pk_rt_segment_plan(const struct pk_rt_profile *profile);

/* A length that lets value blocks of this size be replaced by somewhat larger ones. */
size_t pk_rt_segment_length_for(const struct pk_rt_profile *profile, size_t values_size);

/* Adds a vacant segment, whose `start` is at or past the end of the file. */
int pk_rt_segment_append(int fd, struct pk_rt_segment *segment, const struct pk_rt_profile *module);

/* Fills a vacant segment, which keeps its `is_vacant`. `is_new` says that it is all zeros. */
int pk_rt_segment_fill(int fd, const struct pk_rt_segment *segment,
                       const struct pk_rt_contents *contents, bool is_new);

/* A cover's first page, until the next call here. Only its head and the two words matter. */
struct pk_rt_cover {
    const uint8_t *page;
    size_t head_size, words;
};

struct pk_rt_cover pk_rt_segment_cover(const struct pk_rt_segment *segment,
                                       const struct pk_rt_profile *module);

int pk_rt_segment_vacate(int fd, struct pk_rt_segment *segment, const struct pk_rt_profile *module);

/*
 * Readers before LLVM 16 cannot step over a profile without records, and get a dummy one. Temporal
 * profiles are newer than that.
 */
static inline bool pk_rt_cover_is_invisible(const struct pk_rt_profile *module) {
    return pk_releases_writing_raw(module->layout->version).first->llvm >= 16 ||
           !module->record_count || module->version & PK_VARIANT_TEMPORAL;
}

bool pk_rt_segment_has_visible_cover(const struct pk_rt_segment *segment);

/* Changes the length of the file's last segment, and so of the file. */
int pk_rt_segment_resize(int fd, struct pk_rt_segment *segment, size_t length);

bool pk_rt_children_inherit(void);

/* How much room a segment keeps for an inheritance. None without records, which tell functions
 * apart. */
size_t pk_rt_inheritance_size(void);

#endif
