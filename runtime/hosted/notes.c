#include "runtime/hosted/notes.h"

#include <string.h>
#include <sys/auxv.h>

#include "runtime/core/profile.h"

static struct pk_rt_span find_in(struct pk_rt_span notes, size_t alignment, const char *owner,
                                 uint32_t type) {
    while (notes.size >= sizeof(ElfW(Nhdr))) {
        const ElfW(Nhdr) *const note = (const void *)notes.data;
        const size_t start = pk_rt_round_up(sizeof *note + note->n_namesz, alignment);
        const size_t end = pk_rt_round_up(start + note->n_descsz, alignment);
        if (start + note->n_descsz > notes.size)
            break;
        if (note->n_type == type && note->n_namesz == strlen(owner) + 1 &&
            memcmp(note + 1, owner, note->n_namesz) == 0)
            return (struct pk_rt_span){notes.data + start, note->n_descsz};
        notes = pk_rt_skip(notes, end < notes.size ? end : notes.size);
    }
    return (struct pk_rt_span){0};
}

struct pk_rt_span pk_rt_find_note(const struct dl_phdr_info *module, const char *owner,
                                  uint32_t type) {
    struct pk_rt_span found = {0};
    for (size_t i = 0; i < module->dlpi_phnum && !found.data; i++) {
        const ElfW(Phdr) *const header = &module->dlpi_phdr[i];
        const struct pk_rt_span notes = {(uint8_t *)(module->dlpi_addr + header->p_vaddr),
                                         header->p_memsz};
        if (header->p_type == PT_NOTE)
            found = find_in(notes, header->p_align == 8 ? 8 : 4, owner, type);
    }
    return found;
}

extern const ElfW(Ehdr) own_header __asm__("__ehdr_start")
    __attribute__((weak, visibility("hidden")));

bool pk_rt_module_is_program(void) {
    return !&own_header || getauxval(AT_PHDR) == (uintptr_t)&own_header + own_header.e_phoff;
}

struct pk_rt_span pk_rt_build_id(void) {
    enum { LONGEST_ID = 1024 }; /* It must fit in a segment's first page. */
    if (!&own_header)
        return (struct pk_rt_span){0};
    struct dl_phdr_info self = {.dlpi_phdr =
                                    (const void *)((uintptr_t)&own_header + own_header.e_phoff),
                                .dlpi_phnum = own_header.e_phnum};
    for (size_t i = 0; i < self.dlpi_phnum; i++)
        if (self.dlpi_phdr[i].p_type == PT_LOAD && self.dlpi_phdr[i].p_offset == 0)
            self.dlpi_addr = (uintptr_t)&own_header - self.dlpi_phdr[i].p_vaddr;
    const struct pk_rt_span id = pk_rt_find_note(&self, "GNU", NT_GNU_BUILD_ID);
    return id.size <= LONGEST_ID ? id : (struct pk_rt_span){0};
}
