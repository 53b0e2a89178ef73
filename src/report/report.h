/* The page that shows a profile of any kind. */
#ifndef PK_REPORT_REPORT_H
#define PK_REPORT_REPORT_H

#include "report/subject.h"

/* `base` may be null. Otherwise pk_subject_pair() has accepted the two. */
PK_NODISCARD struct pk_error *pk_report_write(const struct pk_subject *subject,
                                              const struct pk_subject *base, struct pk_writer *out);

#endif
