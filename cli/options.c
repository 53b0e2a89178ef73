#include "cli/options.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/number.h"
#include "base/writer.h"
#include "cli/suggest.h"

struct pk_error *usage_error(const char *remedy, const char *format, ...) {
    va_list args;
    va_start(args, format);
    struct pk_error *const error = pk_error_newv(PK_ERROR_USAGE, PK_NOWHERE, remedy, format, args);
    va_end(args);
    return error;
}

struct pk_error *options_add_group(struct parsed_options *parsed,
                                   const struct option_group *group) {
    char *values;
    PK_TRY(pk_allocate(&values, group->size));
    if (group->defaults)
        memcpy(values, group->defaults, group->size);
    parsed->groups[parsed->group_count] = group;
    parsed->values[parsed->group_count++] = values;
    return NULL;
}

static bool is_flag(const struct option *option) {
    return option->type == OPTION_FLAG || option->type == OPTION_OPTIONAL_FLAG;
}

bool option_takes_value(const struct option *option) {
    return !is_flag(option) && option->type != OPTION_REFUSED &&
           (option->type != OPTION_CHOICE || option->choices);
}

static struct pk_error *parse_flag(const struct option *option, const char *text, bool *value) {
    *value = !text[0] || strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (*value || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0)
        return NULL;
    return usage_error("write true or false", "--%s: '%s' is not a truth value", option->name,
                       text);
}

static struct pk_error *parse_number(const struct option *option, const char *text,
                                     uint64_t *value) {
    const uint64_t most = option->most ? option->most : UINT64_MAX;
    if (pk_parse_literal(pk_str_of(text), value) && *value <= most)
        return NULL;
    return usage_error(NULL, "--%s: '%s' is not a whole number from 0 to %" PRIu64, option->name,
                       text, most);
}

static struct pk_error *parse_real(const struct option *option, const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end || !isfinite(*value) || *value < 0)
        return usage_error("write digits only, such as 2.5", "--%s: '%s' is not a number from 0 up",
                           option->name, text);
    if (option->most && *value > (double)option->most)
        return usage_error(NULL, "--%s: %s is more than %" PRIu64, option->name, text,
                           option->most);
    return NULL;
}

static struct pk_error *parse_choice(const struct option *option, const char *text, int *value) {
    if (!option->choices) {
        *value = option->sets;
        return text[0] ? usage_error(NULL, "--%s takes no value", option->name) : NULL;
    }
    PK_CLEANUP(pk_writer_deinit) struct pk_writer remedy = {0};
    for (const struct option_choice *choice = option->choices; choice->name; choice++) {
        if (strcmp(choice->name, text) == 0) {
            *value = choice->value;
            return NULL;
        }
        pk_write_format(&remedy, "%s%s", remedy.size ? ", " : "choose one of ", choice->name);
    }
    PK_TRY(pk_writer_flush(&remedy));
    return usage_error((const char *)remedy.data, "--%s: unknown value '%s'", option->name, text);
}

static struct pk_error *store(const struct option *option, void *values, const char *text) {
    void *const field = (char *)values + option->offset;
    switch (option->type) {
    case OPTION_REFUSED:
        if (strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0)
            return NULL;
        return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, option->help, "--%s is not supported",
                            option->name);
    case OPTION_FLAG:
        return parse_flag(option, text, field);
    case OPTION_NUMBER:
        return parse_number(option, text, field);
    case OPTION_REAL:
        return parse_real(option, text, field);
    case OPTION_STRING:
        *(const char **)field = text;
        return NULL;
    case OPTION_LIST:
        return pk_vector_push((struct string_list *)field, text);
    case OPTION_CHOICE:
        return parse_choice(option, text, field);
    case OPTION_OPTIONAL_FLAG:
        ((struct pk_optional_flag *)field)->given = true;
        return parse_flag(option, text, &((struct pk_optional_flag *)field)->value);
    case OPTION_OPTIONAL_NUMBER:
        ((struct pk_optional_number *)field)->given = true;
        return parse_number(option, text, &((struct pk_optional_number *)field)->value);
    case OPTION_OPTIONAL_REAL:
        ((struct pk_optional_real *)field)->given = true;
        return parse_real(option, text, &((struct pk_optional_real *)field)->value);
    }
    return NULL;
}

static const struct option *find_in_group(const struct option_group *group, struct pk_str name) {
    for (const struct option *option = group->options; option->name; option++)
        if (pk_str_is(name, option->name) || (option->alias && pk_str_is(name, option->alias)))
            return option;
    return NULL;
}

static const struct option *find(const struct parsed_options *parsed, struct pk_str name) {
    const struct option *option = NULL;
    for (size_t i = 0; !option && i < parsed->group_count; i++)
        option = find_in_group(parsed->groups[i], name);
    return option;
}

static struct pk_error *unknown_option(const struct parsed_options *parsed, const char *word,
                                       struct pk_str name) {
    struct suggestion suggestion = suggestion_for(name);
    for (size_t i = 0; i < parsed->group_count; i++)
        for (const struct option *option = parsed->groups[i]->options; option->name; option++)
            suggestion_consider(&suggestion, option->name);
    char remedy[128] = "--help lists the options";
    if (suggestion.best)
        snprintf(remedy, sizeof remedy, "did you mean --%s?", suggestion.best);
    return usage_error(remedy, "unknown option '%s'", word);
}

/* The last option that was given for the same field of a group. Null if there is none. */
static const struct given_option *find_earlier(const struct parsed_options *parsed, size_t group,
                                               const struct option *option) {
    if (option->type == OPTION_LIST || option->type == OPTION_REFUSED)
        return NULL;
    /* Flags and numbers share a field only where they are accepted and mean nothing. */
    const bool may_share = option->type == OPTION_CHOICE || option->type == OPTION_STRING;
    for (size_t i = parsed->given.count; i--;) {
        const struct given_option *const given = &parsed->given.items[i];
        const struct option *const other =
            find_in_group(parsed->groups[group], pk_str_of(given->name));
        if (other == option ||
            (other && may_share && other->type == option->type && other->offset == option->offset))
            return given;
    }
    return NULL;
}

/* The value of a field that is no list, in a form that can be compared. */
struct setting {
    const char *text;
    uint64_t bits;
};

static struct setting setting_of(const struct option *option, const void *values) {
    const void *const field = (const char *)values + option->offset;
    struct setting setting = {""};
    if (option->type == OPTION_STRING)
        setting.text = *(const char *const *)field;
    else if (is_flag(option))
        setting.bits = *(const bool *)field;
    else
        memcpy(&setting.bits, field,
               option->type == OPTION_CHOICE ? sizeof(int) : sizeof(uint64_t));
    return setting;
}

static bool selects_input(const struct option *option) {
    return option->type == OPTION_STRING ? strcmp(option->name, "output") != 0
                                         : strcmp(option->name, "pid") == 0;
}

/* Sets `*overridden` if the option changes what an earlier one said. */
static struct pk_error *store_in_group(struct parsed_options *parsed, size_t group,
                                       const struct option *option, const char *value,
                                       const struct given_option **overridden) {
    void *const values = parsed->values[group];
    const struct given_option *const earlier = find_earlier(parsed, group, option);
    if (!earlier)
        return store(option, values, value);
    const struct setting before = setting_of(option, values);
    PK_TRY(store(option, values, value));
    const struct setting after = setting_of(option, values);
    if (before.bits == after.bits && strcmp(before.text, after.text) == 0)
        return NULL;
    if (selects_input(option) && earlier->value[0])
        return usage_error("give it once", "--%s takes one value, but has both '%s' and '%s'",
                           option->name, earlier->value, value);
    *overridden = earlier;
    return NULL;
}

static struct pk_error *give(struct parsed_options *parsed, const struct option *option,
                             const char *value) {
    const char *const kind = option->value_name ? option->value_name : "";
    struct given_option given = {
        .name = option->name,
        .value = value,
        .names_file = value[0] && (strcmp(kind, "FILE") == 0 || strcmp(kind, "DIR") == 0)};
    const struct given_option *overridden = NULL;
    for (size_t i = 0; i < parsed->group_count; i++) {
        const struct option *const namesake =
            find_in_group(parsed->groups[i], pk_str_of(option->name));
        if (namesake) {
            PK_TRY(store_in_group(parsed, i, namesake, value, &overridden));
            given.groups |= 1U << i;
        }
    }
    if (overridden) {
        PK_TRY(pk_vector_reserve(&parsed->warnings, 1));
        parsed->warnings.items[parsed->warnings.count++] = usage_error(
            NULL, "--%s%s%s overrides --%s%s%s", option->name, value[0] ? "=" : "", value,
            overridden->name, overridden->value[0] ? "=" : "", overridden->value);
    }
    return pk_vector_push(&parsed->given, given);
}

/* Parses the option at `words[*next]`, and its value if that is the next word. */
static struct pk_error *parse_option(struct parsed_options *parsed, const struct string_list *words,
                                     size_t *next) {
    const char *const word = words->items[(*next)++];
    struct pk_str name, attached;
    const bool has_equals =
        pk_str_split(pk_str_of(word + 1 + (word[1] == '-')), '=', &name, &attached);
    const char *value = has_equals ? attached.data : NULL;

    const struct option *option = find(parsed, name);
    if (!option && !has_equals && name.size > 1 && pk_is_digit(name.data[1])) {
        option = find(parsed, (struct pk_str){name.data, 1}); /* As in -j4. */
        value = name.data + 1;
    }
    if (!option) {
        if (pk_str_is(name, "h") || pk_str_is(name, "help") || pk_str_starts_with(name, "help-"))
            parsed->wants_help = true;
        else if (pk_str_is(name, "version"))
            parsed->wants_version = true;
        else
            return unknown_option(parsed, word, name);
        return NULL;
    }
    if (option->takes_arguments) {
        parsed->argument_taker = option;
        return value ? give(parsed, option, value) : NULL;
    }
    if (!value && option_takes_value(option)) {
        if (*next == words->count)
            return usage_error(NULL, "%s needs a value", word);
        value = words->items[(*next)++];
    }
    return give(parsed, option, value ? value : "");
}

static struct pk_error *add_argument(struct parsed_options *parsed, const char *word) {
    return parsed->argument_taker ? give(parsed, parsed->argument_taker, word)
                                  : pk_vector_push(&parsed->arguments, word);
}

struct pk_error *options_parse(struct parsed_options *parsed, const struct string_list *words,
                               bool stop_at_argument) {
    size_t next = 0;
    while (next < words->count) {
        const char *const word = words->items[next];
        if (strcmp(word, "--") == 0) {
            next++;
            break;
        }
        if (word[0] == '-' && word[1])
            PK_TRY(parse_option(parsed, words, &next));
        else if (stop_at_argument)
            break;
        else
            PK_TRY(add_argument(parsed, words->items[next++]));
    }
    for (; next < words->count; next++)
        PK_TRY(add_argument(parsed, words->items[next]));
    return NULL;
}

const void *options_values(const struct parsed_options *parsed, const struct option_group *group) {
    size_t i = 0;
    while (parsed->groups[i] != group)
        i++;
    return parsed->values[i];
}

bool options_were_given(const struct parsed_options *parsed, const char *name) {
    for (size_t i = 0; i < parsed->given.count; i++)
        if (strcmp(parsed->given.items[i].name, name) == 0)
            return true;
    return false;
}

void options_deinit(struct parsed_options *parsed) {
    for (size_t i = 0; i < parsed->group_count; i++) {
        for (const struct option *option = parsed->groups[i]->options; option->name; option++)
            if (option->type == OPTION_LIST)
                pk_free_pointer((char *)parsed->values[i] + option->offset);
        free(parsed->values[i]);
    }
    pk_vector_deinit(&parsed->arguments);
    pk_vector_deinit(&parsed->given);
    for (size_t i = 0; i < parsed->warnings.count; i++)
        pk_error_free(parsed->warnings.items[i]);
    pk_vector_deinit(&parsed->warnings);
}
