#include "capture/command.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"

/* Far beyond real use. Files that name each other are the compiler's to report. */
enum { MOST_RESPONSE_FILES = 256 };

struct command_scan {
    struct pk_compile_command *command;
    struct pk_str previous;
    size_t word_count, file_count;
};

/* Whether the word is `option` alone or with `=VALUE`. */
static bool is_option(struct pk_str word, const char *option) {
    struct pk_str name, value;
    pk_str_split(word, '=', &name, &value);
    return pk_str_is(name, option);
}

/* rustc takes `-C name`, `-Cname`, `--codegen name` and `--codegen=name`. Else it is empty. */
static struct pk_str codegen_option(struct pk_str previous, struct pk_str word) {
    if (pk_str_is(previous, "-C") || pk_str_is(previous, "--codegen"))
        return word;
    if (pk_str_starts_with(word, "--codegen="))
        return pk_str_skip(word, strlen("--codegen="));
    return pk_str_starts_with(word, "-C") ? pk_str_skip(word, 2) : (struct pk_str){0};
}

/* Cargo's -Cmetadata is left out: it changes with a crate's version, which replaces the old one. */
static bool tells_products_apart(struct pk_str previous, struct pk_str word) {
    static const char *const options[] = {"-o",    "--out-dir", "--crate-name",
                                          "--cfg", "--target",  "--crate-type"};
    for (size_t i = 0; i < PK_COUNT_OF(options); i++)
        if (pk_str_is(previous, options[i]) || is_option(word, options[i]))
            return true;
    return pk_str_starts_with(word, "-o") || pk_str_is(word, "--test") ||
           is_option(codegen_option(previous, word), "opt-level");
}

static void take_word(struct command_scan *scan, struct pk_str word) {
    struct pk_compile_command *const command = scan->command;
    const bool is_rustc = is_option(codegen_option(scan->previous, word), "profile-generate");
    if (is_rustc || is_option(word, "-fprofile-generate")) {
        command->compiler = is_rustc ? PK_RUSTC : PK_CLANG;
        command->flag_end = scan->word_count;
    }
    struct pk_str stem, extension;
    if (tells_products_apart(scan->previous, word))
        command->product = pk_hash_pair(command->product, pk_hash_bytes(word.data, word.size));
    else if (pk_str_split_last(word, '.', &stem, &extension) && pk_str_is(extension, "rs"))
        command->source = word;
    scan->previous = word;
}

/* The words are only searched and hashed, so quoting need not be undone exactly. */
static struct pk_error *take_file(struct command_scan *scan, const char *path,
                                  struct pk_arena *arena) {
    struct stat status;
    if (++scan->file_count > MOST_RESPONSE_FILES)
        return NULL;
    /* A pipe can be read only once, and the compiler reports a file that is missing. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_read(&file, path));
    struct pk_str text;
    PK_TRY(pk_arena_copy(arena, pk_bytes_as_str(file.bytes), &text));
    static const char separators[] = " \t\r\n\"'";
    for (const char *next = text.data; *(next += strspn(next, separators));) {
        const struct pk_str word = {next, strcspn(next, separators)};
        if (word.data[0] == '@') {
            struct pk_str inner;
            PK_TRY(pk_arena_copy(arena, pk_str_skip(word, 1), &inner));
            PK_TRY(take_file(scan, inner.data, arena));
        } else {
            take_word(scan, word);
        }
        next += word.size;
    }
    return NULL;
}

struct pk_error *pk_read_compile_command(const char *const *words, struct pk_arena *arena,
                                         struct pk_compile_command *command) {
    *command = (struct pk_compile_command){PK_NOT_INSTRUMENTING};
    struct command_scan scan = {command};
    while (words[scan.word_count]) {
        const char *const word = words[scan.word_count++];
        if (word[0] == '@')
            PK_TRY(take_file(&scan, word + 1, arena));
        else
            take_word(&scan, pk_str_of(word));
    }
    return NULL;
}
