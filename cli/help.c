#include "cli/help.h"

enum { HELP_COLUMN = 34, PAGE_WIDTH = 100 };

/* Continues a line that is `column` wide so far. */
static void print_wrapped(struct pk_writer *out, size_t column, const char *text) {
    struct pk_str rest = pk_str_of(text);
    bool is_first = true;
    for (struct pk_str word; (word = pk_str_take_word(&rest)).size; is_first = false) {
        if (is_first ? column >= HELP_COLUMN - 1 : column + 1 + word.size > PAGE_WIDTH) {
            pk_write_char(out, '\n');
            column = 0;
        }
        const size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        pk_write_repeated(out, ' ', gap);
        pk_write_str(out, word);
        column += gap + word.size;
    }
    pk_write_char(out, '\n');
}

static void print_name(struct pk_writer *out, const char *name) {
    pk_write_format(out, "%s%s", name[1] ? "--" : "-", name);
}

void print_option_syntax(struct pk_writer *out, const struct option *option) {
    if (option->alias) {
        print_name(out, option->alias);
        pk_write_text(out, ", ");
    }
    print_name(out, option->name);
    if (option->choices) {
        for (const struct option_choice *choice = option->choices; choice->name; choice++)
            pk_write_format(out, "%c%s", choice == option->choices ? '=' : '|', choice->name);
    } else if (option_takes_value(option)) {
        pk_write_format(out, "=%s", option->value_name ? option->value_name : "N");
    }
}

static void print_option(struct pk_writer *out, const struct option *option) {
    const uint64_t start = pk_writer_position(out);
    pk_write_text(out, "  ");
    print_option_syntax(out, option);
    print_wrapped(out, pk_writer_position(out) - start, option->help);
}

void print_overview(struct pk_writer *out, const char *program,
                    const struct command *const *commands, size_t count) {
    pk_write_format(out, "usage: %s COMMAND [options]\n\nCommands:\n", program);
    for (size_t i = 0; i < count; i++)
        pk_write_format(out, "  %-12s%s\n", commands[i]->name, commands[i]->purpose);
    pk_write_format(out, "\n`%s COMMAND --help` lists a command's options.\n", program);
}

void print_command_help(struct pk_writer *out, const char *program, const char *subcommand,
                        const struct command *command, const struct parsed_options *options) {
    pk_write_format(out, "%s\n\nusage: %s%s%s [options] %s\n", command->purpose, program,
                    subcommand ? " " : "", subcommand ? subcommand : "", command->arguments);
    for (size_t i = 0; i < options->group_count; i++) {
        const struct option_group *const group = options->groups[i];
        bool has_title = false;
        for (const struct option *option = group->options; option->name; option++) {
            if (option->type == OPTION_REFUSED)
                continue;
            if (!has_title)
                pk_write_format(out, "\n%s:\n", group->title);
            has_title = true;
            print_option(out, option);
        }
    }
    pk_write_format(out, "\nExample:\n  %s\n", command->example);
}
