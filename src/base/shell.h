/* For the commands that messages suggest, so that they can be pasted into a shell. */
#ifndef PK_BASE_SHELL_H
#define PK_BASE_SHELL_H

#include "base/writer.h"

/* Quotes the word if it needs that. */
void pk_write_shell_word(struct pk_writer *out, const char *word);

#endif
