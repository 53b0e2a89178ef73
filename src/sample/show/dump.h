/* One function or section table of a sample profile, as `show` prints it. */
#ifndef PK_SAMPLE_SHOW_DUMP_H
#define PK_SAMPLE_SHOW_DUMP_H

#include "base/json.h"
#include "sample/formats/formats.h"

void pk_sample_dump_function(const struct pk_sample *profile, uint32_t node, struct pk_writer *out);

/* What LLVM prints for a function that it cannot find. */
void pk_sample_dump_absent_function(struct pk_writer *out);

/*
 * Writes an object with LLVM's members. If `scratch` is not null, it also gets what LLVM leaves
 * out: the context, checksums, attributes and vtables.
 */
void pk_sample_dump_function_json(const struct pk_sample *profile, uint32_t node,
                                  struct pk_writer *scratch, struct pk_json *json);

void pk_sample_dump_sections(const struct pk_sample_sections *sections, struct pk_writer *out);
void pk_sample_dump_sections_json(const struct pk_sample_sections *sections, struct pk_json *json);

#endif
