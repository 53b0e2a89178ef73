#include "profile/filter.h"

static struct pk_error *compile(struct pk_pattern *pattern, const char *text, const char *option) {
    if (!text || !text[0])
        return NULL;
    /* No expression starts with a question mark, but a name mangled for Windows does. */
    if (text[0] != '?' && strpbrk(text, "^$.[]()|*+?{}\\")) {
        const int status = regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB);
        if (status != 0) {
            char cause[128];
            regerror(status, &pattern->compiled, cause, sizeof cause);
            return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE,
                                "write a POSIX extended expression, with a backslash before "
                                "special characters that are meant literally",
                                "%s=%s: %s", option, text, cause);
        }
        pattern->is_compiled = true;
    }
    pattern->text = text;
    return NULL;
}

static bool matches(const struct pk_pattern *pattern, struct pk_str name) {
    if (!pattern->is_compiled)
        return pk_str_contains(name, pk_str_of(pattern->text));
    regmatch_t range = {.rm_so = 0, .rm_eo = (regoff_t)name.size};
    return regexec(&pattern->compiled, name.size ? name.data : "", 1, &range, REG_STARTEND) == 0;
}

struct pk_error *pk_filter_init(struct pk_filter *filter, const char *keep, const char *drop) {
    *filter = (struct pk_filter){0};
    PK_TRY(compile(&filter->keep, keep, "--function"));
    return compile(&filter->drop, drop, "--no-function");
}

bool pk_filter_keeps(const struct pk_filter *filter, struct pk_str name) {
    return !filter || ((!filter->keep.text || matches(&filter->keep, name)) &&
                       (!filter->drop.text || !matches(&filter->drop, name)));
}

void pk_filter_deinit(struct pk_filter *filter) {
    if (filter->keep.is_compiled)
        regfree(&filter->keep.compiled);
    if (filter->drop.is_compiled)
        regfree(&filter->drop.compiled);
    *filter = (struct pk_filter){0};
}
