#include <inttypes.h>

#include "sample/show/dump.h"

enum { ANY_SECTION = 0 };

static const struct {
    uint64_t type;
    uint64_t flag;
    const char *name;
    uint64_t unless;
} flag_names[] = {
    {ANY_SECTION, PK_SECTION_COMPRESSED, "compressed"},
    {ANY_SECTION, PK_SECTION_FLAT, "flat"},
    {PK_SECTION_NAMES, PK_NAMES_FIXED_MD5, "fixlenmd5"},
    {PK_SECTION_NAMES, PK_NAMES_MD5, "md5", PK_NAMES_FIXED_MD5},
    {PK_SECTION_NAMES, PK_NAMES_UNIQUE, "uniq"},
    {PK_SECTION_SUMMARY, PK_SUMMARY_PARTIAL, "partial"},
    {PK_SECTION_SUMMARY, PK_SUMMARY_CONTEXTS, "context"},
    {PK_SECTION_SUMMARY, PK_SUMMARY_PREINLINED, "preInlined"},
    {PK_SECTION_SUMMARY, PK_SUMMARY_FS_DISCRIMINATORS, "fs-discriminator"},
    {PK_SECTION_OFFSETS, PK_OFFSETS_ORDERED, "ordered"},
    {PK_SECTION_METADATA, PK_METADATA_PROBES, "probe"},
    {PK_SECTION_METADATA, PK_METADATA_ATTRIBUTES, "attr"},
};

static bool has_flag(const struct pk_sample_section *section, size_t row) {
    return (flag_names[row].type == ANY_SECTION || flag_names[row].type == section->type) &&
           section->flags & flag_names[row].flag && !(section->flags & flag_names[row].unless);
}

static const char *name_of(const struct pk_sample_section *section) {
    static const char *const names[] = {[0] = "InvalidSection",
                                        [PK_SECTION_SUMMARY] = "ProfileSummarySection",
                                        [PK_SECTION_NAMES] = "NameTableSection",
                                        [PK_SECTION_SYMBOLS] = "ProfileSymbolListSection",
                                        [PK_SECTION_OFFSETS] = "FuncOffsetTableSection",
                                        [PK_SECTION_METADATA] = "FunctionMetadata",
                                        [PK_SECTION_CONTEXTS] = "CSNameTableSection",
                                        [PK_SECTION_FUNCTIONS] = "LBRProfileSection"};
    return section->type < PK_COUNT_OF(names) && names[section->type] ? names[section->type]
                                                                      : "UnknownSection";
}

void pk_sample_dump_sections(const struct pk_sample_sections *sections, struct pk_writer *out) {
    uint64_t total = 0, end = 0;
    for (size_t i = 0; i < sections->count; i++) {
        const struct pk_sample_section *const section = &sections->items[i];
        pk_write_format(out, "%s - Offset: %" PRIu64 ", Size: %" PRIu64 ", Flags: {",
                        name_of(section), section->offset, section->size);
        for (size_t row = 0, shown = 0; row < PK_COUNT_OF(flag_names); row++)
            if (has_flag(section, row))
                pk_write_format(out, "%s%s", shown++ ? "," : "", flag_names[row].name);
        pk_write_text(out, "}\n");
        total += section->size;
        end = pk_max(end, section->offset + section->size);
    }
    pk_write_format(
        out, "Header Size: %" PRIu64 "\nTotal Sections Size: %" PRIu64 "\nFile Size: %" PRIu64 "\n",
        sections->count ? sections->items[0].offset : 0, total, end);
}

void pk_sample_dump_sections_json(const struct pk_sample_sections *sections, struct pk_json *json) {
    pk_json_begin_array(json, NULL);
    for (size_t i = 0; i < sections->count; i++) {
        const struct pk_sample_section *const section = &sections->items[i];
        pk_json_begin_object(json, NULL);
        pk_json_string(json, "name", pk_str_of(name_of(section)));
        pk_json_number(json, "type", section->type);
        pk_json_number(json, "offset", section->offset);
        pk_json_number(json, "size", section->size);
        pk_json_begin_array(json, "flags");
        for (size_t row = 0; row < PK_COUNT_OF(flag_names); row++)
            if (has_flag(section, row))
                pk_json_string(json, NULL, pk_str_of(flag_names[row].name));
        pk_json_end_array(json);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
}
