/*
 * A project's coverage as HTML. There is one page, whose script in assets/ draws the folders and
 * the files from the same JSON as --format=json gives. A site keeps each file's part in a script of
 * its own, which is all that a page from file:// may load.
 */
#ifndef PK_COVERAGE_SITE_SITE_H
#define PK_COVERAGE_SITE_SITE_H

#include "base/writer.h"
#include "coverage/project/result.h"

/* One page that holds every file. */
PK_NODISCARD struct pk_error *pk_site_write_page(const struct pk_project *project,
                                                 struct pk_writer *out);

/* Makes the folder, or brings an earlier site in it up to date. Other files are left alone. */
PK_NODISCARD struct pk_error *pk_site_write(const struct pk_project *project, const char *folder,
                                            uint64_t threads);

#endif
