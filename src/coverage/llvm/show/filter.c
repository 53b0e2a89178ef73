#include "coverage/llvm/show/filter.h"

#include "base/lines.h"
#include "coverage/llvm/names.h"

struct name_filter {
    const struct pk_llvm_job *job;
    struct pk_interner whole_names;
    struct pk_llvm_patterns patterns;
};

static void name_filter_deinit(struct name_filter *filter) {
    pk_interner_deinit(&filter->whole_names);
    pk_llvm_patterns_deinit(&filter->patterns);
}

/* A glob may have alternatives in braces. In the first version of the list, only * is a glob's. */
static void write_glob_as_pattern(struct pk_writer *out, struct pk_str glob, bool is_version_1) {
    bool is_in_braces = false, is_in_brackets = false;
    for (size_t i = 0; i < glob.size; i++) {
        const char c = glob.data[i];
        if (c == '*' && !is_in_brackets) {
            pk_write_text(out, ".*");
        } else if (is_version_1) {
            pk_write_char(out, c);
        } else if (is_in_brackets || c == '[') {
            pk_write_char(out, c == '!' && glob.data[i - 1] == '[' ? (char)'^' : c);
            is_in_brackets = c != ']';
        } else if (c == '{' || (is_in_braces && c == '}')) {
            is_in_braces = c == '{';
            pk_write_text(out, is_in_braces ? "((" : "))");
        } else if (is_in_braces && c == ',') {
            pk_write_text(out, ")|(");
        } else if (c == '?') {
            pk_write_char(out, '.');
        } else {
            i += c == '\\' && i + 1 < glob.size;
            if (strchr("^$.[]()|*+?{}\\", glob.data[i]))
                pk_write_char(out, '\\');
            pk_write_char(out, glob.data[i]);
        }
    }
}

static struct pk_error *add_glob(struct pk_llvm_patterns *patterns, struct pk_str glob,
                                 bool is_version_1, const char *path,
                                 const struct pk_reporter *reporter) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer pattern = {0};
    pk_write_text(&pattern, "^(");
    write_glob_as_pattern(&pattern, glob, is_version_1);
    pk_write(&pattern, ")$", sizeof ")$");
    PK_TRY(pk_writer_flush(&pattern));
    return pk_llvm_add_pattern(patterns, (const char *)pattern.data, path, reporter);
}

static bool is_plain(struct pk_str name) {
    for (size_t i = 0; i < name.size; i++)
        if (strchr("*?[{\\", name.data[i]))
            return false;
    return true;
}

/* LLVM's special case list: `allowlist_fun:GLOB` lines, in sections that match `llvmcov`. */
static struct pk_error *read_list(struct name_filter *filter, const char *path) {
    const struct pk_reporter *const reporter = filter->job->reporter;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_file_open(&file, path));
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, file.bytes));
    const bool is_version_1 = pk_str_starts_with(lines.rest, "#!special-case-list-v1");
    bool applies = true;
    for (struct pk_str line, kind, glob, category; pk_lines_next_content(&lines, &line);) {
        if (line.data[0] == '[' && line.data[line.size - 1] == ']') {
            PK_CLEANUP(pk_llvm_patterns_deinit) struct pk_llvm_patterns section = {0};
            PK_TRY(add_glob(&section, (struct pk_str){line.data + 1, line.size - 2}, is_version_1,
                            path, reporter));
            applies = pk_llvm_patterns_match(&section, pk_str_of("llvmcov"));
            continue;
        }
        if (!pk_str_split(line, ':', &kind, &glob) || !glob.size)
            return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines),
                                "write allowlist_fun:NAME, where the name may hold * and ?",
                                "'%.*s' is no entry of a list of functions", PK_STR_ARG(line));
        pk_str_split(glob, '=', &glob, &category);
        if (!applies || category.size || !pk_str_is(kind, "allowlist_fun"))
            continue;
        if (is_plain(glob) && !is_version_1)
            PK_TRY(pk_intern(&filter->whole_names, glob, &(uint32_t){0}));
        else
            PK_TRY(add_glob(&filter->patterns, glob, is_version_1, path, reporter));
    }
    return NULL;
}

static bool passes_by_name(const struct name_filter *filter, struct pk_str name) {
    for (size_t i = 0; i < filter->job->name_parts.count; i++)
        if (pk_str_contains(name, pk_str_of(filter->job->name_parts.items[i])))
            return true;
    return pk_interner_find(&filter->whole_names, name) != PK_NONE ||
           pk_llvm_patterns_match(&filter->patterns, name);
}

static struct pk_error *filter_by_name(struct pk_llvm_coverage *coverage, bool *is_shown) {
    const struct pk_llvm_job *const job = coverage->job;
    PK_CLEANUP(name_filter_deinit) struct name_filter filter = {.job = job};
    for (size_t i = 0; i < job->name_patterns.count; i++)
        PK_TRY(pk_llvm_add_pattern(&filter.patterns, job->name_patterns.items[i], "--name-regex",
                                   job->reporter));
    for (size_t i = 0; i < job->name_lists.count; i++)
        PK_TRY(read_list(&filter, job->name_lists.items[i]));
    PK_TRY(pk_llvm_find_names(coverage, is_shown));
    for (size_t i = 0; i < coverage->functions.count; i++)
        is_shown[i] = is_shown[i] && passes_by_name(&filter, coverage->functions.items[i].name);
    return NULL;
}

static bool passes(const struct pk_llvm_function *function, enum pk_llvm_measure measure,
                   struct pk_optional_real below, struct pk_optional_real above) {
    const double percent =
        pk_llvm_percent(function->tally.covered[measure], function->tally.total[measure]);
    return (below.given && percent < below.value) || (above.given && percent > above.value);
}

struct pk_error *pk_llvm_filter_functions(struct pk_llvm_coverage *coverage, bool **is_shown) {
    const struct pk_llvm_job *const job = coverage->job;
    const struct pk_llvm_thresholds *const limits = &job->thresholds;
    const bool by_name = job->name_parts.count || job->name_patterns.count || job->name_lists.count;
    const bool by_share = limits->regions_below.given || limits->regions_above.given ||
                          limits->lines_below.given || limits->lines_above.given;
    if (!by_name && !by_share)
        return NULL;
    PK_TRY(pk_llvm_mark_chosen(coverage, is_shown));
    for (size_t i = 0; by_share && i < coverage->functions.count; i++) {
        const struct pk_llvm_function *const function = &coverage->functions.items[i];
        (*is_shown)[i] =
            (*is_shown)[i] &&
            (passes(function, PK_LLVM_REGIONS, limits->regions_below, limits->regions_above) ||
             passes(function, PK_LLVM_LINES, limits->lines_below, limits->lines_above));
    }
    return by_name ? filter_by_name(coverage, *is_shown) : NULL;
}
