/*
 * A program, library or relocatable object. Addresses are the link-time ones that symbols and DWARF
 * use. All bytes and names are lent for as long as the file is open, and names are followed by a
 * null byte.
 *
 *     PK_CLEANUP(pk_object_close) struct pk_object object = {0};
 *     PK_TRY(pk_object_open(&object, path));
 */
#ifndef PK_OBJECT_OBJECT_H
#define PK_OBJECT_OBJECT_H

#include "base/cursor.h"
#include "base/vector.h"

/* These three have ELF's numbers, and a file may hold others. */
enum pk_machine { PK_MACHINE_NONE = 0, PK_MACHINE_X86_64 = 62, PK_MACHINE_AARCH64 = 183 };

enum pk_object_type {
    PK_OBJECT_NONE = 0,
    PK_OBJECT_RELOCATABLE = 1,
    PK_OBJECT_FIXED = 2,   /* A program that is loaded at its link-time addresses. */
    PK_OBJECT_MOVABLE = 3, /* A library or a position-independent program. */
};

enum pk_symbol_type {
    PK_SYMBOL_UNTYPED = 0,
    PK_SYMBOL_FUNCTION = 2,
    PK_SYMBOL_SECTION = 3,
    PK_SYMBOL_FILE = 4,
    PK_SYMBOL_THREAD_LOCAL = 6,
    PK_SYMBOL_RESOLVER = 10, /* An ifunc. */
};

/* What a section is for. object.c has the table of names. */
enum pk_section_role {
    PK_ROLE_OTHER,
    PK_ROLE_CODE, /* The main section of code. There may be others. */
    PK_ROLE_CODE_RELOCATIONS,
    PK_ROLE_CONSTANTS,
    PK_ROLE_SYMBOLS,
    PK_ROLE_DYNAMIC,
    PK_ROLE_STUBS,
    PK_ROLE_UNWINDING,
    PK_ROLE_EXCEPTIONS,
    PK_ROLE_DEBUG_INFO,
    PK_ROLE_DEBUG_LINES,
    PK_ROLE_DEBUG_SUPPLEMENT,
    PK_ROLE_DEBUG_PACKAGE_INDEX,
    PK_ROLE_PROBES,
    PK_ROLE_PROBE_DESCRIPTORS,
    /* The parts of a raw profile. */
    PK_ROLE_COUNTERS,
    PK_ROLE_BITMAP,
    PK_ROLE_RECORDS,
    PK_ROLE_NAMES,
    /* With -profile-correlate=binary, the last two are here instead, and are not loaded. */
    PK_ROLE_CORRELATION_RECORDS,
    PK_ROLE_CORRELATION_NAMES,
    PK_ROLE_COVERAGE_MAP,
    PK_ROLE_COVERAGE_FUNCTIONS,
    PK_ROLE_RUNTIME_NOTE, /* Our runtime's. */
    PK_ROLE_BOLT_NOTE,
    PK_ROLE_BOLT_TRANSLATION,
    PK_ROLE_BOLT_LEFTOVER, /* Anything else that only llvm-bolt writes. */
};

/* A part of the file that is loaded. */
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
    enum pk_section_role role;
    bool is_loaded, is_code, is_compressed, is_thread_local;
    uint64_t address;
    uint64_t size;
    uint64_t file_offset;
    struct pk_bytes bytes;     /* As stored, so perhaps compressed. Empty if the file holds none. */
    uint32_t type, link, info; /* ELF's own fields, for object/ and code/ alone. */
};

struct pk_symbol {
    struct pk_str name;
    struct pk_str file; /* For a local symbol, its source file. */
    uint64_t address;
    uint64_t size;
    uint32_t section; /* Zero if it lies in none: undefined, absolute or common. */
    enum pk_symbol_type type : 8;
    bool is_local;
};

struct pk_symbols {
    struct pk_symbol *items; /* In the table's order, so a relocation's index finds its symbol. */
    size_t count;
    bool is_dynamic; /* The file is stripped, and these come from .dynsym. */
};

struct pk_object {
    const char *path;
    void *handle; /* libelf's, for object/ and code/ alone. Null if the file is closed. */
    int fd;
    struct pk_bytes bytes; /* The whole file. */
    enum pk_machine machine;
    enum pk_object_type type;
    bool is_64_bit;
    bool is_big_endian;
    uint64_t entry;
    struct pk_bytes build_id; /* Empty if there is none. */
    PK_VECTOR(struct pk_segment) segments;
    PK_VECTOR(struct pk_section) sections; /* By section index. */
    struct pk_object *debug_file;          /* Holds what was stripped off. May be null. */
    struct pk_error *no_debug_file;        /* Why one that the file names is absent. May be null. */
    char *owned_path;
};

/*
 * `path` must outlive the file. A zeroed `object` is closed, and it stays so on failure. If the
 * file is stripped, its debug file is opened too, where one can be found.
 */
PK_NODISCARD struct pk_error *pk_object_open(struct pk_object *object, const char *path);

/* The same, with the debug file at `debug_path` unless that is null. */
PK_NODISCARD struct pk_error *pk_object_open_with(struct pk_object *object, const char *path,
                                                  const char *debug_path);

/* The same, without any debug file. */
PK_NODISCARD struct pk_error *pk_object_open_alone(struct pk_object *object, const char *path);

/* The same, for an ELF file that `bytes` hold. They must outlive it. Its DWARF cannot be read. */
PK_NODISCARD struct pk_error *pk_object_open_bytes(struct pk_object *object, const char *path,
                                                   struct pk_bytes bytes);

/* Whether a file that starts so is a program or a shared library. */
bool pk_object_is_linked(struct pk_bytes start);

/* Lets go of the descriptor, for files that are opened by the thousand. They stay readable. */
void pk_object_close_descriptor(struct pk_object *object);

void pk_object_close(struct pk_object *object);

/* The first section with that role, or null. */
const struct pk_section *pk_object_section(const struct pk_object *object,
                                           enum pk_section_role role);

/* The next with the same role, or null. A relocatable object may have one for each function. */
const struct pk_section *pk_object_next_section(const struct pk_object *object,
                                                const struct pk_section *section);

/* The debug file if only it holds the bytes of such a section, or else `object`. */
const struct pk_object *pk_object_holder(const struct pk_object *object, enum pk_section_role role);

/* An error for a file that lacks `what`. If its debug file is to blame, the error says that too. */
PK_NODISCARD struct pk_error *pk_object_error_stripped(const struct pk_object *object,
                                                       const char *what, const char *remedy);

/* The loaded section that holds `address`, or null. */
const struct pk_section *pk_object_section_at(const struct pk_object *object, uint64_t address);

/* The bytes from `address` to the end of its segment's part of the file. Empty if in none. */
struct pk_bytes pk_object_bytes_at(const struct pk_object *object, uint64_t address);

/* Where the byte at `file_offset` is loaded. False if no executable segment holds it. */
bool pk_object_code_address(const struct pk_object *object, uint64_t file_offset,
                            uint64_t *address);

/* Whether its code is linked in the upper half of the addresses, as only a kernel's is. */
bool pk_object_is_kernel(const struct pk_object *object);

/* A cursor over `part` of the file, in its byte order, whose errors give file offsets. */
struct pk_cursor pk_object_cursor(const struct pk_object *object, struct pk_bytes part);

/* Reads .symtab, from the debug file if need be, or else .dynsym. `symbols` must be zeroed. */
PK_NODISCARD struct pk_error *pk_object_read_symbols(const struct pk_object *object,
                                                     struct pk_symbols *symbols);

void pk_symbols_deinit(struct pk_symbols *symbols);

/* The first defined symbol of that name, or null. Searches linearly. */
const struct pk_symbol *pk_symbols_find(const struct pk_symbols *symbols, const char *name);

#endif
