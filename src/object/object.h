/*
 * An ELF file, mapped and read through libelf. Addresses are the link-time ones that symbols and
 * DWARF use. All bytes and names are lent for as long as the file is open, and names are followed
 * by a null byte. The constants (EM_, SHT_, STT_ and so on) are those of <elf.h>.
 *
 *     PK_CLEANUP(pk_elf_close) struct pk_elf elf = {0};
 *     PK_TRY(pk_elf_open(&elf, path));
 */
#ifndef PK_OBJECT_OBJECT_H
#define PK_OBJECT_OBJECT_H

#include <libelf.h>

#include "base/cursor.h"
#include "base/vector.h"

/* A PT_LOAD segment. */
struct pk_segment {
    uint64_t address;
    uint64_t memory_size;
    uint64_t file_offset;
    uint64_t alignment;
    struct pk_bytes bytes; /* Empty where the file does not hold them, as in a debug file. */
    bool is_executable;
    bool is_writable;
};

struct pk_section {
    struct pk_str name;
    uint32_t type;  /* SHT_ */
    uint64_t flags; /* SHF_ */
    uint64_t address;
    uint64_t size;
    uint64_t file_offset;
    uint32_t link;
    uint32_t info;
    struct pk_bytes bytes; /* As stored, so perhaps compressed. Empty for SHT_NOBITS. */
};

struct pk_symbol {
    struct pk_str name;
    struct pk_str file; /* For a local symbol, the name of the last STT_FILE before it. */
    uint64_t address;
    uint64_t size;
    uint32_t section; /* Zero if it lies in none: undefined, absolute or common. */
    uint8_t type;     /* STT_ */
    uint8_t binding;  /* STB_ */
};

struct pk_symbols {
    struct pk_symbol *items; /* In the table's order, so a relocation's index finds its symbol. */
    size_t count;
    bool is_dynamic; /* The file is stripped, and these come from .dynsym. */
};

struct pk_elf {
    const char *path;
    Elf *handle;
    int fd;
    struct pk_bytes bytes; /* The whole file. */
    uint16_t machine;      /* EM_ */
    uint16_t type;         /* ET_ */
    bool is_64_bit;
    bool is_big_endian;
    uint64_t entry;
    struct pk_bytes build_id; /* Empty if there is none. */
    PK_VECTOR(struct pk_segment) segments;
    PK_VECTOR(struct pk_section) sections; /* By section index. */
    struct pk_elf *debug_file;             /* Holds what was stripped off. May be null. */
    struct pk_error *no_debug_file;        /* Why one that the file names is absent. May be null. */
    char *owned_path;
};

/*
 * `path` must outlive the file. A zeroed `elf` is closed, and it stays so on failure. If the file
 * is stripped, its debug file is opened too, where one can be found (debug_file.h).
 */
PK_NODISCARD struct pk_error *pk_elf_open(struct pk_elf *elf, const char *path);

/* The same, with the debug file at `debug_path` unless that is null. */
PK_NODISCARD struct pk_error *pk_elf_open_with(struct pk_elf *elf, const char *path,
                                               const char *debug_path);

/* The same, without any debug file. */
PK_NODISCARD struct pk_error *pk_elf_open_alone(struct pk_elf *elf, const char *path);

/* Lets go of the descriptor, for files that are opened by the thousand. They stay readable. */
void pk_elf_close_descriptor(struct pk_elf *elf);

void pk_elf_close(struct pk_elf *elf);

/* The first section of that name, or null. */
const struct pk_section *pk_elf_section(const struct pk_elf *elf, const char *name);

/* The file that holds that section's bytes: `elf`, or else its debug file. `elf` if neither does.
 */
const struct pk_elf *pk_elf_holder(const struct pk_elf *elf, const char *name);

/* An error for a file that lacks `what`. If its debug file is to blame, the error says that too. */
PK_NODISCARD struct pk_error *pk_elf_error_stripped(const struct pk_elf *elf, const char *what,
                                                    const char *remedy);

/* The loaded section that holds `address`, or null. */
const struct pk_section *pk_elf_section_at(const struct pk_elf *elf, uint64_t address);

/* The bytes from `address` to the end of its segment's part of the file. Empty if in none. */
struct pk_bytes pk_elf_bytes_at(const struct pk_elf *elf, uint64_t address);

/* Where the byte at `file_offset` is loaded. False if no executable segment holds it. */
bool pk_elf_code_address(const struct pk_elf *elf, uint64_t file_offset, uint64_t *address);

/* Whether its code is linked in the upper half of the addresses, as only a kernel's is. */
bool pk_elf_is_kernel(const struct pk_elf *elf);

/* A cursor over `part` of the file, in its byte order, whose errors give file offsets. */
struct pk_cursor pk_elf_cursor(const struct pk_elf *elf, struct pk_bytes part);

/* Reads .symtab, from the debug file if need be, or else .dynsym. `symbols` must be zeroed. */
PK_NODISCARD struct pk_error *pk_elf_read_symbols(const struct pk_elf *elf,
                                                  struct pk_symbols *symbols);

void pk_symbols_deinit(struct pk_symbols *symbols);

/* The first defined symbol of that name, or null. Searches linearly. */
const struct pk_symbol *pk_symbols_find(const struct pk_symbols *symbols, const char *name);

#endif
