#include "code/dwarf/annotations.h"

#include <dwarf.h>

#include "code/dwarf/units.h"

enum { TAG_LLVM_ANNOTATION = 0x6000 };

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

static struct pk_error *visit(void *context, Dwarf_Die *die) {
    struct pk_annotations *const annotations = context;
    if (dwarf_tag(die) != DW_TAG_variable || dwarf_haschildren(die) <= 0)
        return NULL;
    struct pk_annotation found = {0};
    return find_annotations(die, &found.name, &found.hash, &found.counter_count) &&
                   find_address(die, &found.counters)
               ? pk_vector_push(annotations, found)
               : NULL;
}

struct pk_error *pk_dwarf_read_annotations(struct pk_dwarf *dwarf,
                                           struct pk_annotations *annotations) {
    for (size_t i = 0; i < dwarf->units.count; i++)
        PK_TRY(pk_dwarf_visit_unit(dwarf, &dwarf->units.items[i], visit, annotations));
    return NULL;
}
