/* Run by the build. It writes man1/, and a completion file for each shell, where it stands. */
#include <stdio.h>

#include "base/output.h"
#include "packaging/reference/reference.h"

struct entries {
    struct entry *items;
    size_t count, capacity;
};

static void entries_deinit(struct entries *entries) {
    for (size_t i = 0; i < entries->count; i++)
        pk_vector_deinit(&entries->items[i].options);
    pk_vector_deinit(entries);
}

static struct pk_error *list_options(struct entry *entry) {
    PK_CLEANUP(options_deinit) struct parsed_options parsed = {0};
    PK_TRY(command_add_groups(entry->command, &parsed));
    for (size_t i = 0; i < parsed.group_count; i++) {
        for (const struct option *option = parsed.groups[i]->options; option->name; option++) {
            struct listed_option listed = {option, parsed.groups[i]->title};
            for (size_t j = 0; j < entry->options.count; j++)
                listed.is_repeat |= strcmp(entry->options.items[j].option->name, option->name) == 0;
            if (option->type != OPTION_REFUSED)
                PK_TRY(pk_vector_push(&entry->options, listed));
        }
    }
    return NULL;
}

static struct pk_error *save_command_page(const struct entry *entry) {
    char path[64];
    snprintf(path, sizeof path, "man1/profkit-%s.1", entry->command->name);
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    PK_TRY(write_command_page(entry, &output.writer));
    return pk_output_commit(&output);
}

static struct pk_error *save(const char *path, const struct entries *entries,
                             void (*write)(const struct entry *, size_t, struct pk_writer *)) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    write(entries->items, entries->count, &output.writer);
    return pk_output_commit(&output);
}

static struct pk_error *save_all(void) {
    PK_CLEANUP(entries_deinit) struct entries entries = {0};
    for (size_t i = 0; i < command_count; i++) {
        PK_TRY(pk_vector_push(&entries, (struct entry){commands[i]}));
        PK_TRY(list_options(&entries.items[entries.count - 1]));
        PK_TRY(save_command_page(&entries.items[entries.count - 1]));
    }
    PK_TRY(save("man1/profkit.1", &entries, write_overview_page));
    PK_TRY(save("_profkit", &entries, write_zsh_completion));
    return save("profkit", &entries, write_bash_completion);
}

int main(void) {
    struct pk_error *const error = save_all();
    if (!error)
        return 0;
    fprintf(stderr, "error: %s\n", error->message);
    pk_error_free(error);
    return 1;
}
