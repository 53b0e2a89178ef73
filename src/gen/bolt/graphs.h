/* --print-cfg: the recovered control-flow graphs, with places spelled as in fdata. */
#ifndef CLI_BOLT_GRAPHS_H
#define CLI_BOLT_GRAPHS_H

#include "code/cfg/image.h"

/* To standard output. `pattern` chooses functions by name, and may be null. */
PK_NODISCARD struct pk_error *print_graphs(const struct pk_image *image, const char *pattern);

#endif
