#include "code/cfg/relocations.h"

#include <gelf.h>

#include "code/arch/aarch64.h"
#include "code/cfg/names.h"

struct relocation {
    uint64_t place;
    uint64_t addend;
    uint32_t symbol;
    uint32_t type;
};

static bool next_relocation(struct pk_cursor *cursor, struct relocation *relocation) {
    if (pk_cursor_left(cursor) < sizeof(Elf64_Rela))
        return false;
    const uint64_t place = pk_read_u64(cursor), info = pk_read_u64(cursor);
    *relocation = (struct relocation){place, pk_read_u64(cursor), (uint32_t)ELF64_R_SYM(info),
                                      (uint32_t)ELF64_R_TYPE(info)};
    return true;
}

static bool has_type(const struct pk_object *object, struct relocation relocation, uint32_t x86,
                     uint32_t aarch64) {
    return relocation.type == (object->machine == PK_MACHINE_X86_64 ? x86 : aarch64);
}

/* The name of what the loader puts in the slot. For an ifunc, BOLT takes that of the resolver. */
static struct pk_str slot_name(const struct pk_image *image, const struct pk_section *table,
                               struct relocation relocation) {
    const struct pk_object *const object = image->object;
    if (has_type(object, relocation, R_X86_64_IRELATIVE, R_AARCH64_IRELATIVE)) {
        const uint32_t resolver = pk_image_fragment_at(image, relocation.addend);
        return resolver == PK_NONE ? (struct pk_str){0} : image->fragments.items[resolver].name;
    }
    Elf_Scn *const section = elf_getscn(object->handle, table->link);
    Elf_Data *const symbols = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    if (!relocation.symbol || !symbols || !gelf_getsym(symbols, (int)relocation.symbol, &symbol))
        return (struct pk_str){0};
    const char *const name =
        elf_strptr(object->handle, object->sections.items[table->link].link, symbol.st_name);
    return pk_str_of(name ? name : "");
}

struct stub {
    uint64_t address, size;
    struct pk_str name;
};

struct stubs {
    PK_VECTOR(struct stub) list;
    struct pk_map by_slot; /* The number of the stub that jumps through each slot of the GOT. */
};

static void stubs_deinit(struct stubs *stubs) {
    pk_vector_deinit(&stubs->list);
    pk_map_deinit(&stubs->by_slot);
}

static struct pk_error *add_stub(struct stubs *stubs, uint64_t address, uint64_t size,
                                 uint64_t slot) {
    if (pk_map_find(&stubs->by_slot, slot))
        return NULL;
    PK_TRY(pk_map_insert(&stubs->by_slot, slot, stubs->list.count));
    return pk_vector_push(&stubs->list, (struct stub){address, size});
}

/* A stub is 16 bytes, or 8 in .plt.got without endbr64, and holds a `jmp *slot(%rip)`. */
static struct pk_error *find_x86_stubs(const struct pk_image *image,
                                       const struct pk_section *section, struct stubs *stubs) {
    const struct pk_bytes code = section->bytes;
    const bool is_narrow = pk_str_is(section->name, ".plt.got") &&
                           !pk_str_starts_with(pk_bytes_as_str(code), "\xf3\x0f\x1e\xfa");
    const uint64_t size = is_narrow ? 8 : 16;
    for (size_t at = 0; at < code.size;) {
        const struct pk_instruction instruction =
            pk_decode(&image->decoder, (struct pk_bytes){code.data + at, code.size - at}, 0);
        const uint64_t start = section->address + (at / size * size);
        at += instruction.size;
        if (instruction.flow == PK_FLOW_JUMP && instruction.is_indirect && instruction.size >= 6 &&
            code.data[at - 5] == 0x25)
            PK_TRY(add_stub(stubs, start, size,
                            section->address + at +
                                (uint64_t)(int32_t)pk_load_le32(code.data + at - 4)));
    }
    return NULL;
}

/* A stub is `adrp; ldr; ...; br`, perhaps after a `bti` and perhaps followed by nops. */
static struct pk_error *find_aarch64_stubs(const struct pk_section *section, struct stubs *stubs) {
    uint64_t start = section->address, page = 0, slot = 0;
    for (size_t at = 0; at + 4 <= section->bytes.size; at += 4) {
        const uint64_t address = section->address + at;
        const uint32_t word = pk_load_le32(section->bytes.data + at);
        if (word == PK_A64_NOP && start == address) {
            start += 4;
        } else if (pk_a64_is_adrp(word)) {
            page = pk_a64_page(word, address);
        } else if (pk_a64_is_load_at_offset(word)) {
            slot = page + 8 * pk_a64_immediate12(word);
        } else if (pk_a64_is_br(word)) {
            PK_TRY(add_stub(stubs, start, address + 4 - start, slot));
            start = address + 4;
        }
    }
    return NULL;
}

static bool is_plt(const struct pk_section *section) {
    return section->is_code && section->bytes.size && section->role == PK_ROLE_STUBS;
}

static void name_stubs(const struct pk_image *image, const struct pk_section *table,
                       struct stubs *stubs) {
    struct pk_cursor cursor = pk_object_cursor(image->object, table->bytes);
    for (struct relocation relocation; next_relocation(&cursor, &relocation);) {
        const uint64_t *const stub = pk_map_find(&stubs->by_slot, relocation.place);
        if (stub && *stub < stubs->list.count)
            stubs->list.items[*stub].name = slot_name(image, table, relocation);
    }
}

struct pk_error *pk_image_add_stubs(struct pk_image *image) {
    const struct pk_object *const object = image->object;
    const struct pk_section *const sections = object->sections.items;
    PK_CLEANUP(stubs_deinit) struct stubs stubs = {0};
    for (size_t i = 0; i < object->sections.count; i++)
        if (is_plt(&sections[i]))
            PK_TRY(object->machine == PK_MACHINE_X86_64
                       ? find_x86_stubs(image, &sections[i], &stubs)
                       : find_aarch64_stubs(&sections[i], &stubs));
    /* In a static program, BOLT leaves the stubs of ifuncs without names. */
    const bool is_dynamic = pk_object_section(object, PK_ROLE_DYNAMIC);
    for (size_t i = 0; is_dynamic && i < object->sections.count; i++)
        if (sections[i].type == SHT_RELA && sections[i].is_loaded)
            name_stubs(image, &sections[i], &stubs);

    for (size_t i = 0; i < stubs.list.count; i++) {
        const struct stub stub = stubs.list.items[i];
        if (stub.name.size)
            PK_TRY(
                pk_image_add_named(image, stub.name, "@PLT",
                                   (struct pk_fragment){stub.address, stub.size, .is_stub = true}));
    }
    /* This stands for whatever precedes a section's first stub. */
    for (size_t i = 0; i < object->sections.count; i++)
        if (is_plt(&sections[i]))
            PK_TRY(pk_image_add_named(image, pk_str_of("__BOLT_PSEUDO_"), sections[i].name.data,
                                      (struct pk_fragment){sections[i].address, .is_stub = true}));
    return NULL;
}

static struct pk_error *add_pointers_of(struct pk_image *image, const struct pk_section *table) {
    const struct pk_object *const object = image->object;
    const bool is_dynamic = table->is_loaded;
    struct pk_cursor cursor = pk_object_cursor(object, table->bytes);
    for (struct relocation relocation; next_relocation(&cursor, &relocation);) {
        uint64_t target = relocation.addend;
        if (!is_dynamic && has_type(object, relocation, R_X86_64_64, R_AARCH64_ABS64) &&
            relocation.symbol < image->symbols.count)
            target += image->symbols.items[relocation.symbol].address;
        else if (!has_type(object, relocation, R_X86_64_RELATIVE, R_AARCH64_RELATIVE))
            continue;
        const uint32_t fragment = pk_image_fragment_at(image, target);
        if (fragment != PK_NONE && image->fragments.items[fragment].address != target)
            PK_TRY(pk_vector_push(&image->marks, (struct pk_pair){target, PK_MARK_POINTER}));
    }
    return NULL;
}

struct pk_error *pk_image_add_pointers(struct pk_image *image) {
    const struct pk_object *const object = image->object;
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct pk_section *const table = &object->sections.items[i];
        if (table->type != SHT_RELA || table->info >= object->sections.count)
            continue;
        const struct pk_section *const patched = &object->sections.items[table->info];
        const bool patches_data = patched->is_loaded && !patched->is_code &&
                                  patched->role != PK_ROLE_UNWINDING &&
                                  patched->role != PK_ROLE_EXCEPTIONS;
        if (patches_data || table->is_loaded)
            PK_TRY(add_pointers_of(image, table));
    }
    return NULL;
}
