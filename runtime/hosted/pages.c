#include "runtime/hosted/pages.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/system.h"

#define ALIGN_TO(size) ".balign " PK_RT_TEXT_OF(size) "\n"

/* The R flag keeps a piece from --gc-sections. */
#define ALIGNED_PIECE(name)                                                                        \
    __asm__(".pushsection __llvm_prf_" #name                                                       \
            ",\"awR\",%progbits\n" ALIGN_TO(PK_RT_LARGEST_PAGE) ".popsection");                    \
    PK_DECLARE_SECTION(name)

/*
 * With link-time optimization or rustc, or if its flags come early, the runtime is not linked last,
 * and a section ends in mid-page. Linkers order these sections as they first meet them, so what
 * follows is another aligned one, or one that never changes and can be mapped along with it.
 */
ALIGNED_PIECE(cnts);
ALIGNED_PIECE(bits);
ALIGNED_PIECE(vals);
PK_DECLARE_SECTION(data);
PK_DECLARE_SECTION(vtab);
PK_DECLARE_SECTION(vnds);

static bool is_mapped;

static struct pk_rt_span whole_pages(struct pk_rt_span section) {
    return (struct pk_rt_span){section.data, pk_rt_round_up(section.size, pk_rt_page_size())};
}

static bool holds(struct pk_rt_span section, const uint8_t *byte) {
    return (uintptr_t)byte - (uintptr_t)section.data < section.size;
}

static bool is_constant(const uint8_t *byte) {
    return holds(PK_SECTION(data), byte) || holds(PK_SECTION(vtab), byte) ||
           holds(PK_SECTION(vnds), byte);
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

static int map(struct pk_rt_span section, int fd, size_t offset) {
    if (!section.size)
        return 0;
    const struct pk_rt_span pages = whole_pages(section), rest = pk_rt_skip(pages, section.size);
    PK_RT_TRY(pk_rt_write_at(fd, rest.data, rest.size, offset + section.size));
    const void *const mapped = mmap(pages.data, pages.size, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_FIXED, fd, (off_t)offset);
    return mapped == MAP_FAILED ? errno : 0;
}

int pk_rt_pages_map(int fd, size_t start, struct pk_rt_plan plan) {
    PK_RT_TRY(map(PK_SECTION(cnts), fd, start + plan.counters));
    is_mapped = true;
    return map(PK_SECTION(bits), fd, start + plan.bitmap);
}

/* Other threads may be counting, so the new pages take the place of the old in one step. */
static void make_private(struct pk_rt_span section, bool keeps_contents) {
    const struct pk_rt_span pages = whole_pages(section);
    if (!pages.size)
        return;
    uint8_t *const copy =
        mmap(NULL, pages.size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | (keeps_contents ? MAP_POPULATE : 0), -1, 0);
    if (copy == MAP_FAILED) {
        pk_rt_blank_out(pages); /* That needs no more memory than is mapped already. */
        return;
    }
    const size_t first = keeps_contents ? 0 : section.size;
    memcpy(copy + first, pages.data + first, pages.size - first);
    mremap(copy, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, pages.data);
}

void pk_rt_pages_unmap(bool keeps_counts) {
    if (!is_mapped)
        return;
    is_mapped = false;
    make_private(PK_SECTION(cnts), keeps_counts);
    make_private(PK_SECTION(bits), keeps_counts);
    if (!keeps_counts && __llvm_profile_raw_version & PK_VARIANT_BYTE_COVERAGE)
        pk_rt_clear_counts(pk_rt_module()->profile);
}
