/* Each function's counters are a static variable, whose children give the rest of its record. */
#include <dwarf.h>

#include "code/dwarf/dwarf.h"
#include "correlate/correlate.h"
#include "symbol/guid.h"

enum { TAG_LLVM_ANNOTATION = 0x6000 };

struct annotation_reader {
    const struct pk_section *counters;
    struct pk_raw_functions *functions;
    struct pk_map seen; /* Every unit that has a copy of an inline function describes it. */
};

static void annotation_reader_deinit(struct annotation_reader *reader) {
    pk_map_deinit(&reader->seen);
}

static bool find_address(Dwarf_Die *variable, Dwarf_Addr *address) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &operations, &count) ||
        !count)
        return false;
    *address = operations->number;
    return operations->atom == DW_OP_addr ||
           (dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
            dwarf_formaddr(&indexed, address) == 0);
}

/* Tells whether all three are there. */
static bool find_annotations(Dwarf_Die *variable, const char **name, Dwarf_Word *hash,
                             Dwarf_Word *count) {
    bool has_hash = false, has_count = false;
    Dwarf_Die child;
    for (int status = dwarf_child(variable, &child); !status;
         status = dwarf_siblingof(&child, &child)) {
        const char *const key = dwarf_diename(&child);
        Dwarf_Attribute value;
        if (dwarf_tag(&child) != TAG_LLVM_ANNOTATION || !key ||
            !dwarf_attr(&child, DW_AT_const_value, &value))
            continue;
        if (strcmp(key, "Function Name") == 0)
            *name = dwarf_formstring(&value);
        else if (strcmp(key, "CFG Hash") == 0)
            has_hash = dwarf_formudata(&value, hash) == 0;
        else if (strcmp(key, "Num Counters") == 0)
            has_count = dwarf_formudata(&value, count) == 0 && *count <= UINT32_MAX;
    }
    return *name && has_hash && has_count;
}

/*
 * The variables of functions that the linker discarded are passed over. So are incomplete ones:
 * the profile's reader notices if counts then go unclaimed.
 */
static struct pk_error *visit(void *context, Dwarf_Die *die) {
    struct annotation_reader *const reader = context;
    if (dwarf_tag(die) != DW_TAG_variable || dwarf_haschildren(die) <= 0)
        return NULL;
    const char *name = NULL;
    Dwarf_Word hash = 0, count = 0;
    Dwarf_Addr address;
    if (!find_annotations(die, &name, &hash, &count) || !find_address(die, &address))
        return NULL;
    const uint64_t offset = address - reader->counters->address;
    if (offset >= reader->counters->size || pk_map_find(&reader->seen, offset))
        return NULL;
    PK_TRY(pk_map_insert(&reader->seen, offset, 0));
    struct pk_raw_functions *const functions = reader->functions;
    struct pk_str copy;
    PK_TRY(pk_arena_copy(functions->arena, pk_str_of(name), &copy));
    PK_TRY(pk_vector_push(&functions->names, copy));
    return pk_vector_push(&functions->rows, (struct pk_raw_row){pk_name_md5(copy), hash, offset,
                                                                .counter_count = (uint32_t)count});
}

struct pk_error *pk_read_annotations(const struct pk_object *object,
                                     struct pk_raw_functions *functions) {
    PK_CLEANUP(annotation_reader_deinit) struct annotation_reader reader = {.functions = functions};
    PK_TRY(pk_counters_section(object, &reader.counters));
    PK_CLEANUP(pk_dwarf_close) struct pk_dwarf dwarf = {0};
    PK_TRY(pk_dwarf_open(&dwarf, object));
    for (size_t i = 0; i < dwarf.units.count; i++)
        PK_TRY(pk_dwarf_visit_unit(&dwarf, &dwarf.units.items[i], visit, &reader));
    if (functions->rows.count)
        return NULL;
    return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(object->path),
                        "build with -g and -mllvm -profile-correlate=debug-info or =binary, and "
                        "name the file before it is stripped",
                        "it holds no records of instrumented functions");
}
