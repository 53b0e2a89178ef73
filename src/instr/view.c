/* An instrumented profile as a subject. */
#include <inttypes.h>
#include <stdio.h>

#include "instr/name_table.h"
#include "instr/read.h"
#include "report/sources.h"

enum { KIND_BITS = 2, LARGEST_EXACT_SIZE = 8, LARGEST_SIZE_BUCKET = 513 };

/* Records of one name add up only if they have the same hash, so that is part of the site. */
static uint64_t site_of(const struct pk_instr_record *record, enum pk_value_kind kind,
                        uint32_t number) {
    return pk_site(number, (uint32_t)pk_hash_u64(record->hash) << KIND_BITS | kind);
}

void pk_subject_print_value_site(uint64_t site, struct pk_writer *out) {
    static const char *const kinds[] = {[PK_VALUE_CALL_TARGET] = "indirect call",
                                        [PK_VALUE_MEMOP_SIZE] = "memory operation",
                                        [PK_VALUE_VTABLE] = "vtable load"};
    pk_write_format(out, "%s %" PRIu32, kinds[site % (1U << KIND_BITS)], pk_site_line(site));
}

struct label {
    char text[64];
};

/* The runtime counts the sizes between two powers of two as the smallest of them. */
static void label_size(struct label *label, uint64_t size) {
    if (size == LARGEST_SIZE_BUCKET)
        snprintf(label->text, sizeof label->text, "%" PRIu64 " bytes or more", size);
    else if (size > LARGEST_EXACT_SIZE && size < LARGEST_SIZE_BUCKET && !((size - 1) & (size - 2)))
        snprintf(label->text, sizeof label->text, "%" PRIu64 " to %" PRIu64 " bytes", size,
                 (2 * size) - 3);
    else
        snprintf(label->text, sizeof label->text, "%" PRIu64 " byte%s", size, size == 1 ? "" : "s");
}

static struct pk_str name_value(const struct pk_name_table *names, enum pk_value_kind kind,
                                uint64_t value, struct label *label) {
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

static struct pk_error *add_record(struct pk_subject *subject,
                                   const struct pk_instr_profile *profile,
                                   const struct pk_instr_record *record,
                                   const struct pk_name_table *names) {
    const uint64_t *const counters = pk_instr_counters(profile, record);
    const bool is_pseudo = pk_instr_is_pseudo(profile, record);
    uint32_t node;
    PK_TRY(pk_subject_add_function(subject, record->name, is_pseudo ? 0 : counters[0], &node));
    for (uint32_t i = 0; !is_pseudo && i < record->counter_count; i++)
        PK_TRY(pk_sample_add_line(&subject->counts, node, site_of(record, PK_VALUE_CALL_TARGET, i),
                                  counters[i]));
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        for (uint32_t number = 0; number < record->site_counts[kind]; number++) {
            const struct pk_site site = pk_instr_site(profile, record, kind, number);
            struct label label;
            for (uint32_t i = 0; i < site.count; i++)
                PK_TRY(pk_subject_add_target(subject, node, site_of(record, kind, number),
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

struct pk_error *pk_subject_read_instr(struct pk_subject *subject, const struct pk_input *input,
                                       const struct pk_reporter *reporter) {
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile profile = {0};
    PK_TRY(pk_instr_read(input, reporter, &profile));
    PK_CLEANUP(pk_name_table_deinit) struct pk_name_table names = {0};
    PK_TRY(pk_name_table_add_profile(&names, &profile));
    const bool is_second_pass = has_only_second_pass(&profile);
    for (size_t i = 0; i < profile.records.count; i++)
        if (pk_instr_is_of_pass(&profile, &profile.records.items[i], is_second_pass))
            PK_TRY(add_record(subject, &profile, &profile.records.items[i], &names));
    subject->description = describe(profile.variant, is_second_pass);
    subject->unit = "counts";
    subject->lines = "counters";
    subject->has_entries =
        !(profile.variant & PK_VARIANT_IR) || profile.variant & PK_VARIANT_ENTRY_FIRST;
    return NULL;
}
