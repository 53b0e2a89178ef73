#include "packaging/reference/reference.h"

static void write_choices(struct pk_writer *out, const struct option *option) {
    for (const struct option_choice *choice = option->choices; choice->name; choice++)
        pk_write_format(out, "%s%s", choice == option->choices ? "" : " ", choice->name);
}

static void write_bash_cases(struct pk_writer *out, const struct entry *entry) {
    const char *const command = entry->command->name;
    for (size_t i = 0; i < entry->options.count; i++) {
        const struct option *const option = entry->options.items[i].option;
        if (!option->choices)
            continue;
        pk_write_format(out, "    '%s --%s '*) words='", command, option->name);
        write_choices(out, option);
        pk_write_text(out, "' ;;\n");
    }
    pk_write_format(out, "    '%s '*' -'*) words='--help", command);
    for (size_t i = 0; i < entry->options.count; i++) {
        const char *const name = entry->options.items[i].option->name;
        if (!entry->options.items[i].is_repeat)
            pk_write_format(out, " %s%s", dashes_for(name), name);
    }
    pk_write_text(out, "' ;;\n");
}

void write_bash_completion(const struct entry *entries, size_t count, struct pk_writer *out) {
    pk_write_text(out, "# shellcheck shell=bash\n"
                       "_profkit() {\n"
                       "    local current=$2 previous=$3 words=\n"
                       "    # Bash makes a word of the = in --option=value.\n"
                       "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                       "    ((COMP_CWORD == 1)) && words='--help --version");
    for (size_t i = 0; i < count; i++)
        pk_write_format(out, " %s", entries[i].command->name);
    pk_write_text(out, "'\n    case \"${COMP_WORDS[1]} $previous $current\" in\n");
    for (size_t i = 0; i < count; i++)
        write_bash_cases(out, &entries[i]);
    pk_write_text(out, "    esac\n"
                       "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                       "}\n"
                       "complete -o default -F _profkit profkit\n");
}

/* For a place in single quotes, where brackets and colons also mean something. */
static void write_zsh_text(struct pk_writer *out, const char *text) {
    for (; *text; text++) {
        if (*text == '\'')
            pk_write_text(out, "'\\'");
        else if (strchr("[]:\\", *text))
            pk_write_char(out, '\\');
        pk_write_char(out, *text);
    }
}

static void write_zsh_option(struct pk_writer *out, const struct option *option, const char *name) {
    const bool has_value = option_takes_value(option);
    pk_write_format(out, "        '%s%s%s%s[", option->type == OPTION_LIST ? "*" : "",
                    dashes_for(name), name, has_value ? "=" : "");
    write_zsh_text(out, option->help);
    pk_write_text(out, has_value ? "]:value:" : "]");
    if (option->choices) {
        pk_write_char(out, '(');
        write_choices(out, option);
        pk_write_char(out, ')');
    } else if (option->type == OPTION_STRING || option->type == OPTION_LIST) {
        pk_write_text(out, "_files");
    }
    pk_write_text(out, "' \\\n");
}

void write_zsh_completion(const struct entry *entries, size_t count, struct pk_writer *out) {
    pk_write_text(out, "#compdef profkit\nif ((CURRENT == 2)); then\n    local -a names=(\n");
    for (size_t i = 0; i < count; i++) {
        pk_write_format(out, "        '%s:", entries[i].command->name);
        write_zsh_text(out, entries[i].command->purpose);
        pk_write_text(out, "'\n");
    }
    pk_write_text(out, "    )\n    _describe command names\n    return\nfi\n"
                       "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (size_t i = 0; i < count; i++) {
        pk_write_format(out, "%s)\n    _arguments \\\n", entries[i].command->name);
        for (size_t j = 0; j < entries[i].options.count; j++) {
            const struct option *const option = entries[i].options.items[j].option;
            if (entries[i].options.items[j].is_repeat)
                continue;
            write_zsh_option(out, option, option->name);
            if (option->alias)
                write_zsh_option(out, option, option->alias);
        }
        pk_write_text(out, "        '--help[List the options]' '*:file:_files' ;;\n");
    }
    pk_write_text(out, "esac\n");
}
