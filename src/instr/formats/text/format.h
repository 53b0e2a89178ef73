/*
 * Text profiles. Blank lines and `#` comments aside, there is one item on a line. First come flags
 * such as `:ir`, and after `:temporal_prof_traces` the number of traces, the stream size, and for
 * each trace a weight and its names with commas between. Then, for each function:
 *
 *     name, hash, number of counters, counters
 *     optionally `$` with the number of bitmap bytes, and those
 *     optionally the number of value kinds; for each its kind and number of sites;
 *         for each site its number of values, and those as VALUE:COUNT
 */
#ifndef PK_INSTR_FORMATS_TEXT_FORMAT_H
#define PK_INSTR_FORMATS_TEXT_FORMAT_H

#include "base/reporter.h"
#include "instr/name_table.h"

/* Stands for a call target or vtable whose name is not known. */
#define PK_EXTERNAL_SYMBOL "** External Symbol **"

/* LLVM has no flag for this, so it is a comment that follows `:single_byte_coverage`. */
#define PK_ENTRY_ONLY_COMMENT "# Only function entries are covered"

/* Whether a line would be read as one of the flags, and so cannot be a function's name. */
bool pk_instr_text_is_flag(struct pk_str line);

/* `profile` must come from a merge. Warns of what text has no place for. */
PK_NODISCARD struct pk_error *pk_instr_text_write(const struct pk_instr_profile *profile,
                                                  const struct pk_reporter *reporter,
                                                  struct pk_writer *out);

void pk_instr_text_write_record(const struct pk_instr_profile *profile,
                                const struct pk_instr_record *record,
                                const struct pk_name_table *names, struct pk_writer *out);

#endif
