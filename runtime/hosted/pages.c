#include "runtime/hosted/pages.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/bounds.h"
#include "runtime/hosted/segment.h"
#include "runtime/hosted/system.h"

#define ALIGN_TO(size) ".balign " PK_RT_TEXT_OF(size) "\n"

/* The R flag keeps a piece from --gc-sections. */
#define PIECE(name, flags, alignment)                                                              \
    __asm__(".pushsection __llvm_prf_" #name ",\"" flags                                           \
            "R\",%progbits\n" ALIGN_TO(alignment) ".popsection")

/*
 * With link-time optimization or rustc, or if its flags come early, the runtime is not linked last,
 * and a section ends in mid-page. Linkers order these sections as they first meet them, so what
 * follows is another aligned one, or one that never changes and can be mapped along with it.
 */
PIECE(cnts, "aw", PK_RT_LARGEST_PAGE);
PIECE(bits, "aw", PK_RT_LARGEST_PAGE);
PIECE(vals, "aw", PK_RT_LARGEST_PAGE);

/* ld.bfd cannot link a program that lacks a section against two libraries that export its bounds.
 */
PIECE(data, "aw", 1);
PIECE(vnds, "aw", 1);
PIECE(vtab, "aw", 1);
PIECE(vns, "a", 1);

/* Two objects must name each bound, as runtime/bounds.c explains. This is the second. */
__attribute__((used)) static const struct pk_rt_bounds bounds = PK_RT_ALL_BOUNDS;

static bool is_mapped;

/* What follows the counters and the bitmap in their last pages. The file may lose its copy. */
static uint8_t rests[2][PK_RT_LARGEST_PAGE];

static struct pk_rt_span whole_pages(struct pk_rt_span section) {
    return (struct pk_rt_span){section.data, pk_rt_round_up(section.size, pk_rt_page_size())};
}

static bool is_constant(const uint8_t *byte) {
    return pk_rt_holds(PK_SECTION(data), byte) || pk_rt_holds(PK_SECTION(vtab), byte) ||
           pk_rt_holds(PK_SECTION(vnds), byte);
}

static bool can_be_mapped(struct pk_rt_span section) {
    if (!section.size)
        return true;
    if ((uintptr_t)section.data % pk_rt_page_size())
        return false;
    const uint8_t *const end = section.data + section.size;
    const uint8_t *const next = section.data + pk_rt_round_up(section.size, PK_RT_LARGEST_PAGE);
    if (next != end && next != cnts_start && next != bits_start && next != vals_start &&
        !is_constant(next - 1))
        return false;
    for (const uint8_t *byte = end; byte < next; byte++)
        if (!is_constant(byte) && *byte)
            return false;
    return true;
}

bool pk_rt_pages_can_be_mapped(void) {
    return can_be_mapped(PK_SECTION(cnts)) && can_be_mapped(PK_SECTION(bits));
}

bool pk_rt_pages_hold(const void *address) {
    return pk_rt_holds(whole_pages(PK_SECTION(cnts)), address) ||
           pk_rt_holds(whole_pages(PK_SECTION(bits)), address);
}

static int write_rest(struct pk_rt_span section, uint8_t *rest, int fd, size_t offset) {
    const size_t size = whole_pages(section).size - section.size;
    if (!is_mapped && size)
        memcpy(rest, section.data + section.size, size);
    return pk_rt_write_at(fd, rest, size, offset + section.size);
}

int pk_rt_pages_prepare(int fd, size_t start) {
    const struct pk_rt_plan plan = pk_rt_segment_plan(pk_rt_module()->profile);
    PK_RT_TRY(write_rest(PK_SECTION(cnts), rests[0], fd, start + plan.counters));
    return write_rest(PK_SECTION(bits), rests[1], fd, start + plan.bitmap);
}

static int map(struct pk_rt_span section, int fd, size_t offset) {
    const struct pk_rt_span pages = whole_pages(section);
    if (pages.size && mmap(pages.data, pages.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                           fd, (off_t)offset) == MAP_FAILED)
        return errno;
    return 0;
}

int pk_rt_pages_map(int fd, size_t start) {
    const struct pk_rt_plan plan = pk_rt_segment_plan(pk_rt_module()->profile);
    PK_RT_TRY(map(PK_SECTION(cnts), fd, start + plan.counters));
    is_mapped = true;
    return map(PK_SECTION(bits), fd, start + plan.bitmap);
}

/* Other threads may be counting, so the new pages take the place of the old in one step. */
static void make_private(struct pk_rt_span section, const uint8_t *rest, bool keeps_contents) {
    const struct pk_rt_span pages = whole_pages(section);
    if (!pages.size)
        return;
    uint8_t *copy = MAP_FAILED;
    if (keeps_contents || pages.size > section.size)
        copy = mmap(NULL, pages.size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | (keeps_contents ? MAP_POPULATE : 0), -1, 0);
    if (copy == MAP_FAILED) {
        pk_rt_blank_out(pages); /* That needs no more memory than is mapped already. */
        memcpy(section.data + section.size, rest, pages.size - section.size);
        return;
    }
    memcpy(copy, section.data, keeps_contents ? section.size : 0);
    memcpy(copy + section.size, rest, pages.size - section.size);
    mremap(copy, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, pages.data);
}

void pk_rt_pages_unmap(bool keeps_counts) {
    if (!is_mapped)
        return;
    make_private(PK_SECTION(cnts), rests[0], keeps_counts);
    make_private(PK_SECTION(bits), rests[1], keeps_counts);
    is_mapped = false;
    if (!keeps_counts && pk_rt_blank_byte(pk_rt_module()->profile))
        pk_rt_clear_counts(pk_rt_module()->profile);
}
