#include "yaml/text.h"

#include <inttypes.h>

/* Whether YAML would read `text` back as the same string without quotes. */
static bool is_plain(struct pk_str text) {
    static const char *const reserved[] = {"null", "true", "false", "yes", "no", "on", "off"};
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    static const char later[] = "0123456789.- ";
    if (!text.size || text.data[text.size - 1] == ' ')
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (!memchr(letters, text.data[i], sizeof letters - 1) &&
            (!i || !memchr(later, text.data[i], sizeof later - 1)))
            return false;
    for (size_t i = 0; i < PK_COUNT_OF(reserved); i++)
        if (text.size == strlen(reserved[i]) && strncasecmp(text.data, reserved[i], text.size) == 0)
            return false;
    return true;
}

static bool is_printable_ascii(struct pk_str text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    return true;
}

/* Escapes all but ASCII, since YAML takes some other characters for line breaks or forbids them. */
static void write_double_quoted(struct pk_writer *out, struct pk_str text) {
    pk_write_char(out, '"');
    for (size_t i = 0; i < text.size;) {
        uint32_t code = (unsigned char)text.data[i++];
        if (code >= 0xc0) {
            code &= 0x7fU >> __builtin_clz(~(code << 24));
            while (i < text.size && ((unsigned char)text.data[i] & 0xc0) == 0x80)
                code = code << 6 | ((unsigned char)text.data[i++] & 0x3fU);
        }
        if (code >= ' ' && code <= '~' && code != '"' && code != '\\')
            pk_write_char(out, (char)code);
        else
            pk_write_format(out, code > 0xffff ? "\\U%08" PRIX32 : "\\u%04" PRIX32, code);
    }
    pk_write_char(out, '"');
}

void pk_yaml_write_text(struct pk_writer *out, struct pk_str text) {
    if (is_plain(text)) {
        pk_write_str(out, text);
    } else if (is_printable_ascii(text)) {
        pk_write_char(out, '\'');
        for (size_t i = 0; i < text.size; i++)
            pk_write_repeated(out, text.data[i], text.data[i] == '\'' ? 2 : 1);
        pk_write_char(out, '\'');
    } else {
        write_double_quoted(out, text);
    }
}
