#include "coverage/llvm/patterns.h"

#include <ctype.h>

#include "base/writer.h"

struct respelling {
    struct pk_writer text;
    bool has_empty_choice; /* LLVM refuses it, and the C library would match everything. */
    char plain_letter;     /* One that has a backslash before it, as in \d. */
};

static void respelling_deinit(struct respelling *respelling) {
    pk_writer_deinit(&respelling->text);
}

/* The length of the [...] that `text` starts with, or of all of it if that does not end. */
static size_t bracket_length(const char *text) {
    size_t at = 1 + (size_t)(text[1] == '^');
    for (at += text[at] == ']'; text[at] && text[at] != ']'; at++) {
        const char closing[] = {text[at + 1], ']', '\0'};
        const char *const end = text[at] == '[' && closing[0] && strchr(":.=", closing[0])
                                    ? strstr(text + at + 2, closing)
                                    : NULL;
        if (end)
            at = (size_t)(end + 1 - text);
    }
    return at + (text[at] != '\0');
}

/* Writes what makes the C library agree with LLVM. */
static void respell(const char *text, struct respelling *result) {
    char previous = '|';
    for (size_t length; *text; text += length) {
        length = *text == '[' ? bracket_length(text) : 1 + (size_t)(*text == '\\' && text[1]);
        const bool is_letter = *text == '\\' && isalpha((unsigned char)text[1]);
        const size_t dropped =
            is_letter || (*text == '\\' && length == 2 && strchr("<>`'", text[1]));
        if (is_letter)
            result->plain_letter = text[1];
        if (*text == '{' && !pk_is_digit(text[1]))
            pk_write_char(&result->text, '\\');
        for (size_t i = dropped; i < length; i++)
            pk_write_char(&result->text, text[i]);
        result->has_empty_choice |= (*text == '|' && (previous == '|' || previous == '(')) ||
                                    (*text == ')' && previous == '|');
        previous = *text;
    }
    result->has_empty_choice |= previous == '|';
    pk_write_char(&result->text, '\0');
}

struct pk_error *pk_llvm_add_pattern(struct pk_llvm_patterns *patterns, const char *text,
                                     const char *origin, const struct pk_reporter *reporter) {
    static const char remedy[] = "write a POSIX extended expression, such as [0-9]+ for digits";
    if (!text[0])
        return NULL;
    PK_CLEANUP(respelling_deinit) struct respelling respelling = {0};
    respell(text, &respelling);
    PK_TRY(pk_writer_flush(&respelling.text));
    PK_AUTO_FREE regex_t *compiled = NULL;
    PK_TRY(pk_allocate(&compiled, 1));
    PK_TRY(pk_vector_reserve(&patterns->compiled, 1));

    char cause[128] = "an alternative is empty";
    if (!respelling.has_empty_choice) {
        const int status =
            regcomp(compiled, (const char *)respelling.text.data, REG_EXTENDED | REG_NOSUB);
        if (status == 0)
            patterns->compiled.items[patterns->compiled.count++] = PK_TAKE(compiled);
        else
            regerror(status, compiled, cause, sizeof cause);
    }
    if (compiled)
        pk_warn(reporter, pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, remedy,
                                       "%s: '%s' matches nothing: %s", origin, text, cause));
    else if (respelling.plain_letter)
        pk_warn(reporter, pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, remedy,
                                       "%s: in '%s', \\%c is only the letter", origin, text,
                                       respelling.plain_letter));
    return NULL;
}

bool pk_llvm_patterns_match(const struct pk_llvm_patterns *patterns, struct pk_str text) {
    for (size_t i = 0; i < patterns->compiled.count; i++) {
        regmatch_t range = {.rm_so = 0, .rm_eo = (regoff_t)text.size};
        if (!regexec(patterns->compiled.items[i], text.size ? text.data : "", 1, &range,
                     REG_STARTEND))
            return true;
    }
    return false;
}

void pk_llvm_patterns_deinit(struct pk_llvm_patterns *patterns) {
    for (size_t i = 0; i < patterns->compiled.count; i++) {
        regfree(patterns->compiled.items[i]);
        free(patterns->compiled.items[i]);
    }
    pk_vector_deinit(&patterns->compiled);
}
