/* One function or section table of a sample profile, as `show` prints it. */
#ifndef CLI_SAMPLE_DUMP_H
#define CLI_SAMPLE_DUMP_H

#include "cli/sample/common.h"

void dump_function(const struct pk_sample *profile, uint32_t node, struct pk_writer *out);

/* What LLVM prints for a function that it cannot find. */
void dump_absent_function(struct pk_writer *out);

/*
 * Writes an object with LLVM's members. If `scratch` is not null, it also gets what LLVM leaves
 * out: the context, checksums, attributes and vtables.
 */
void dump_function_json(const struct pk_sample *profile, uint32_t node, struct pk_writer *scratch,
                        struct pk_json *json);

void dump_sections(const struct pk_sample_sections *sections, struct pk_writer *out);
void dump_sections_json(const struct pk_sample_sections *sections, struct pk_json *json);

#endif
