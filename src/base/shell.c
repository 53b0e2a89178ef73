#include "base/shell.h"

void pk_write_shell_word(struct pk_writer *out, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%";
    if (*word && !word[strspn(word, plain)]) {
        pk_write_text(out, word);
        return;
    }
    pk_write_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            pk_write_text(out, "'\\'");
        pk_write_char(out, *word);
    }
    pk_write_char(out, '\'');
}
