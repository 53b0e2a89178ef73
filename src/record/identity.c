#include "record/identity.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/number.h"
#include "object/object.h"

/* Linkers put the program headers, and nearly always the build ID, within HEAD_SIZE bytes. */
enum { HEAD_SIZE = 2048, MOST_NOTES_SIZE = 4096, MOST_SEGMENTS = 64 };

/* The neighbouring regions that map one file, with any gaps between them. */
struct mapped_file {
    const struct pk_region *first, *last;
    pid_t thread;
};

static bool is_same_file(const struct pk_region *a, const struct pk_region *b) {
    return a->inode == b->inode && a->device_major == b->device_major &&
           a->device_minor == b->device_minor;
}

static struct mapped_file file_around(const struct pk_maps *maps, size_t index, pid_t thread) {
    const struct pk_region *const regions = maps->regions.items, *const code = &regions[index];
    struct mapped_file file = {code, code, thread};
    for (size_t i = index; file.first->file_offset && i > 0; i--) {
        if (is_same_file(&regions[i - 1], code))
            file.first = &regions[i - 1];
        else if (regions[i - 1].inode)
            break;
    }
    /* BOLT puts the program headers in a segment of their own, past the zeroed data. */
    for (size_t i = index; i < maps->regions.count; i++) {
        if (is_same_file(&regions[i], code))
            file.last = &regions[i];
        else if (regions[i].inode)
            break;
    }
    return file;
}

/* Reads by the offset in the file. */
static bool read_mapped(struct mapped_file file, uint64_t offset, void *to, size_t size) {
    for (const struct pk_region *region = file.first; region <= file.last; region++) {
        const uint64_t length = region->end - region->start, skip = offset - region->file_offset;
        if (is_same_file(region, file.first) && offset >= region->file_offset && skip < length &&
            size <= length - skip && pk_peek(file.thread, region->start + skip, to, size))
            return true;
    }
    return false;
}

static struct pk_build_id build_id_of(struct pk_bytes bytes) {
    struct pk_build_id id = {.size = (uint8_t)pk_min(bytes.size, sizeof id.bytes)};
    if (id.size)
        memcpy(id.bytes, bytes.data, id.size);
    return id;
}

static struct pk_build_id find_in_notes(struct mapped_file file, const Elf64_Phdr *segment) {
    uint8_t notes[MOST_NOTES_SIZE];
    const size_t size = pk_min(segment->p_filesz, sizeof notes),
                 pad = segment->p_align == 8 ? 7 : 3;
    if (!read_mapped(file, segment->p_offset, notes, size))
        return (struct pk_build_id){0};
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        const size_t name = at + sizeof note, content = (name + note.n_namesz + pad) & ~pad;
        if (content + note.n_descsz > size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return build_id_of((struct pk_bytes){notes + content, note.n_descsz});
        at = (content + note.n_descsz + pad) & ~pad;
    }
    return (struct pk_build_id){0};
}

static struct pk_build_id find_in_memory(struct mapped_file file, const uint8_t *head) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    struct pk_build_id id = {0};
    memcpy(&header, head, sizeof header);
    const size_t count = pk_min(header.e_phnum, MOST_SEGMENTS);
    if (header.e_phentsize == sizeof *segments &&
        read_mapped(file, header.e_phoff, segments, count * sizeof *segments))
        for (size_t i = 0; i < count && !id.size; i++)
            if (segments[i].p_type == PT_NOTE)
                id = find_in_notes(file, &segments[i]);
    return id;
}

/* For a file whose headers are not mapped. The thread's root may be a container's. */
static struct pk_build_id find_on_disk(const struct pk_region *region, pid_t thread) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "/proc/%d/root%.*s", thread, (int)region->name.size,
             region->name.data);
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    pk_error_free(pk_object_open_alone(&object, path));
    return build_id_of(object.build_id);
}

void pk_identify_code(struct pk_maps *maps, pid_t thread) {
    for (size_t i = 0; i < maps->regions.count; i++) {
        struct pk_region *const region = &maps->regions.items[i];
        if (!region->is_executable || !region->inode)
            continue;
        const struct mapped_file file = file_around(maps, i, thread);
        uint8_t head[HEAD_SIZE];
        if (!file.first->file_offset && pk_peek(thread, file.first->start, head, sizeof head) &&
            memcmp(head, ELFMAG, SELFMAG) == 0) {
            region->head_address = file.first->start;
            region->head_hash = pk_hash_bytes(head, sizeof head);
            region->build_id = find_in_memory(file, head);
        }
        if (!region->build_id.size && !region->is_deleted && !region->head_address)
            region->build_id = find_on_disk(region, thread);
    }
}

bool pk_identity_holds(const struct pk_region *region, pid_t thread) {
    uint8_t head[HEAD_SIZE];
    return !region->head_address || (pk_peek(thread, region->head_address, head, sizeof head) &&
                                     pk_hash_bytes(head, sizeof head) == region->head_hash);
}
