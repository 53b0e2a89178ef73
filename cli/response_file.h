/* `@FILE` on a command line stands for the words in FILE, quoted as in a shell. */
#ifndef CLI_RESPONSE_FILE_H
#define CLI_RESPONSE_FILE_H

#include "base/arena.h"
#include "cli/options.h"

/* Appends `word`, or what it stands for. New words live in `arena`. */
PK_NODISCARD struct pk_error *expand_word(const char *word, struct pk_arena *arena,
                                          struct string_list *words);

/* Appends the words of a response file's content, leaving those that start with @ as they are. */
PK_NODISCARD struct pk_error *split_response_file(const char *path, struct pk_bytes bytes,
                                                  struct pk_arena *arena,
                                                  struct string_list *words);

#endif
