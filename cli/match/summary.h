/* The report on a match, in each of its forms. */
#ifndef CLI_MATCH_SUMMARY_H
#define CLI_MATCH_SUMMARY_H

#include "base/writer.h"
#include "match/outputs/report.h"

/* Both list at most `top` of the functions whose counts are least matched. */
PK_NODISCARD struct pk_error *print_match_text(struct pk_writer *out,
                                               const struct pk_match_report *report, uint64_t top);
PK_NODISCARD struct pk_error *print_match_json(struct pk_writer *out,
                                               const struct pk_match_report *report, uint64_t top);

PK_NODISCARD struct pk_error *
print_match_page(struct pk_writer *out, const struct pk_match_report *report, const char *binary);

#endif
