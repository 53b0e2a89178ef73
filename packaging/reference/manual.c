#include <profkit/profkit.h>

#include "cli/help.h"
#include "packaging/reference/reference.h"

/* Writes `text` so that roff prints it as it is, and ends the line. */
static void write_line(struct pk_writer *out, struct pk_str text) {
    static const char *const escapes[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                             ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
                                             ['\n'] = "\n\\&"};
    pk_write_text(out, "\\&");
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char c = (unsigned char)text.data[i];
        if (c < PK_COUNT_OF(escapes) && escapes[c])
            pk_write_text(out, escapes[c]);
        else
            pk_write_u8(out, c);
    }
    pk_write_char(out, '\n');
}

static void write_heading(struct pk_writer *out, const char *command, const char *purpose) {
    const char *const hyphen = command[0] ? "-" : "";
    pk_write_format(out, ".TH profkit%s%s 1 \"\" \"profkit %s\"\n.ad l\n.nh\n", hyphen, command,
                    pk_version());
    pk_write_format(out, ".SH NAME\nprofkit%s%s \\- ", hyphen, command);
    write_line(out, pk_str_of(purpose));
}

void write_overview_page(const struct entry *entries, size_t count, struct pk_writer *out) {
    write_heading(out, "", PROFKIT_PURPOSE);
    pk_write_text(out, ".SH SYNOPSIS\n.B profkit\n.I COMMAND\n[options]\n.SH COMMANDS\n");
    for (size_t i = 0; i < count; i++) {
        pk_write_format(out, ".TP\n.BR profkit-%s (1)\n", entries[i].command->name);
        write_line(out, pk_str_of(entries[i].command->purpose));
    }
    pk_write_text(out, ".SH OPTIONS\n");
    write_line(out, pk_str_of("Options are spelled as in LLVM's tools: with one dash or two, a "
                              "value after = or as the next word, and --flag=false. @FILE stands "
                              "for the words in FILE, and - for standard input or output."));
    pk_write_text(out, ".SH OTHER NAMES\nCalled by one of these names, profkit is that tool:\n");
    for (size_t i = 0; i < persona_count; i++)
        pk_write_format(out, ".BR %s %s\n", personas[i].name, i + 1 < persona_count ? "," : ".");
    pk_write_text(out, ".SH SEE ALSO\nThe manual is in share/doc/profkit.\n");
}

struct pk_error *write_command_page(const struct entry *entry, struct pk_writer *out) {
    const struct command *const command = entry->command;
    write_heading(out, command->name, command->purpose);
    pk_write_format(out, ".SH SYNOPSIS\n.B profkit %s\n[options]\n", command->name);
    write_line(out, pk_str_of(command->arguments));
    pk_write_text(out, entry->options.count ? ".SH OPTIONS\n" : "");
    for (size_t i = 0; i < entry->options.count; i++) {
        const struct listed_option *const listed = &entry->options.items[i];
        if (i && listed->title != listed[-1].title)
            pk_write_format(out, ".SS %s\n", listed->title);
        PK_CLEANUP(pk_writer_deinit) struct pk_writer syntax = {0};
        print_option_syntax(&syntax, listed->option);
        PK_TRY(pk_writer_flush(&syntax));
        pk_write_text(out, ".TP\n.B\n");
        write_line(out, pk_bytes_as_str(pk_writer_bytes(&syntax)));
        write_line(out, pk_str_of(listed->option->help));
    }
    pk_write_text(out, ".SH EXAMPLE\n.EX\n");
    write_line(out, pk_str_of(command->example));
    pk_write_text(out, ".EE\n.SH SEE ALSO\n.BR profkit (1)\n");
    return NULL;
}
