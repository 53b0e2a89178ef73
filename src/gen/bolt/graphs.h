/* Lists the recovered control-flow graphs, with places spelled as in fdata. */
#ifndef PK_GEN_BOLT_GRAPHS_H
#define PK_GEN_BOLT_GRAPHS_H

#include "code/cfg/image.h"

/* `pattern` chooses functions by name, and may be null. Flushes `out`. */
PK_NODISCARD struct pk_error *pk_print_graphs(const struct pk_image *image, const char *pattern,
                                              struct pk_writer *out);

#endif
