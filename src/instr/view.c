#include "instr/view.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/number.h"
#include "instr/name_table.h"

enum { KIND_BITS = 2, LARGEST_EXACT_SIZE = 8, LARGEST_SIZE_BUCKET = 513 };

/* Records of one name add up only if they have the same hash, so that is part of the site. */
static uint64_t site_of(const struct pk_instr_record *record, enum pk_value_kind kind,
                        uint32_t number) {
    return (uint64_t)number << 32 | (uint32_t)pk_hash_u64(record->hash) << KIND_BITS | kind;
}

static void print_site(uint64_t site, enum pk_site_role role, struct pk_writer *out) {
    static const char *const kinds[] = {[PK_VALUE_CALL_TARGET] = "indirect call",
                                        [PK_VALUE_MEMOP_SIZE] = "memory operation",
                                        [PK_VALUE_VTABLE] = "vtable load"};
    pk_write_format(out, "%s %" PRIu64,
                    role == PK_SITE_OF_LINE ? "counter" : kinds[site % (1U << KIND_BITS)],
                    site >> 32);
}

struct instr_label {
    char text[64];
};

/* The runtime counts the sizes between two powers of two as the smallest of them. */
static void label_size(struct instr_label *label, uint64_t size) {
    if (size == LARGEST_SIZE_BUCKET)
        snprintf(label->text, sizeof label->text, "%" PRIu64 " bytes or more", size);
    else if (size > LARGEST_EXACT_SIZE && size < LARGEST_SIZE_BUCKET && !((size - 1) & (size - 2)))
        snprintf(label->text, sizeof label->text, "%" PRIu64 " to %" PRIu64 " bytes", size,
                 (2 * size) - 3);
    else
        snprintf(label->text, sizeof label->text, "%" PRIu64 " byte%s", size, size == 1 ? "" : "s");
}

static struct pk_str name_value(const struct pk_name_table *names, enum pk_value_kind kind,
                                uint64_t value, struct instr_label *label) {
    if (kind == PK_VALUE_MEMOP_SIZE) {
        label_size(label, value);
        return pk_str_of(label->text);
    }
    const struct pk_str name = pk_name_table_find(names, value);
    if (name.size)
        return name;
    snprintf(label->text, sizeof label->text, "[unknown 0x%" PRIx64 "]", value);
    return pk_str_of(value ? label->text : "[unknown]");
}

static struct pk_error *visit_details(const struct pk_instr_profile *profile, size_t function,
                                      const struct pk_name_table *names,
                                      const struct pk_visitor *visitor) {
    const struct pk_instr_record *const record = &profile->records.items[function];
    const uint32_t counter_count = pk_instr_is_pseudo(profile, record) ? 0 : record->counter_count;
    for (uint32_t i = 0; i < counter_count; i++)
        PK_TRY(visitor->line(visitor->context, function, site_of(record, PK_VALUE_CALL_TARGET, i),
                             pk_instr_counters(profile, record)[i]));
    for (enum pk_value_kind kind = 0; visitor->target && kind < PK_VALUE_KINDS; kind++) {
        for (uint32_t number = 0; number < record->site_counts[kind]; number++) {
            const struct pk_site site = pk_instr_site(profile, record, kind, number);
            struct instr_label label;
            for (uint32_t i = 0; i < site.count; i++)
                PK_TRY(visitor->target(visitor->context, function, site_of(record, kind, number),
                                       name_value(names, kind, site.values[i].value, &label),
                                       site.values[i].count));
        }
    }
    return NULL;
}

/* The two passes count the same work, so the second is shown only where it is alone. */
static bool has_only_second_pass(const struct pk_instr_profile *profile) {
    for (size_t i = 0; i < profile->records.count; i++)
        if (pk_instr_is_of_pass(profile, &profile->records.items[i], false))
            return false;
    return profile->records.count > 0;
}

static const char *describe(uint64_t variant, bool is_second_pass) {
    if (variant & PK_VARIANT_BYTE_COVERAGE)
        return "Instrumented profile of coverage only";
    if (!(variant & PK_VARIANT_IR))
        return "Front-end instrumented profile";
    if (is_second_pass)
        return "Context-sensitive IR instrumented profile";
    return variant & PK_VARIANT_CONTEXT_SENSITIVE
               ? "IR instrumented profile, without its context-sensitive pass"
               : "IR instrumented profile";
}

static bool starts_with_entries(const struct pk_instr_profile *profile) {
    return !(profile->variant & PK_VARIANT_IR) || profile->variant & PK_VARIANT_ENTRY_FIRST;
}

struct pk_legend pk_instr_legend(const void *model) {
    const struct pk_instr_profile *const profile = model;
    return (struct pk_legend){describe(profile->variant, has_only_second_pass(profile)),
                              "counts",
                              "counters",
                              .has_entries = starts_with_entries(profile),
                              .has_threshold = true,
                              .targets_are_values = true,
                              .print_site = print_site};
}

struct pk_error *pk_instr_visit(const void *model, const struct pk_visitor *visitor) {
    const struct pk_instr_profile *const profile = model;
    PK_CLEANUP(pk_name_table_deinit) struct pk_name_table names = {0};
    if (visitor->target)
        PK_TRY(pk_name_table_add_profile(&names, profile));
    const bool is_second_pass = has_only_second_pass(profile);
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        struct pk_function_view function = {
            record->name, record->hash, .counters = pk_instr_counters(profile, record),
            .counter_count = record->counter_count,
            .is_repeat = !pk_instr_is_of_pass(profile, record, is_second_pass)};
        if (!pk_instr_is_pseudo(profile, record)) {
            for (size_t j = 0; j < function.counter_count; j++)
                function.total = pk_saturating_add(function.total, function.counters[j]);
            function.entries = starts_with_entries(profile) ? function.counters[0] : 0;
        }
        PK_TRY(visitor->function(visitor->context, &function));
        if (visitor->line && !function.is_repeat)
            PK_TRY(visit_details(profile, i, &names, visitor));
    }
    return NULL;
}
