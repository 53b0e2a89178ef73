#include <sys/stat.h>
#include <time.h>

#include "coverage/llvm/load.h"
#include "coverage/llvm/names.h"
#include "coverage/llvm/show/filter.h"
#include "coverage/llvm/show/index.h"
#include "coverage/llvm/show/page.h"
#include "coverage/llvm/show/view.h"

struct show {
    struct pk_llvm_look look;
    struct pk_llvm_coverage coverage;
    bool *is_shown; /* Null if whole files are shown, and not functions. */
    PK_VECTOR(uint32_t) files;
    PK_VECTOR(struct pk_llvm_viewer) viewers;
};

static void show_deinit(struct show *show) {
    for (size_t i = 0; i < show->viewers.count; i++)
        pk_llvm_viewer_deinit(&show->viewers.items[i]);
    pk_vector_deinit(&show->viewers);
    pk_vector_deinit(&show->files);
    free(show->is_shown);
    pk_llvm_coverage_deinit(&show->coverage);
}

static struct pk_error *read_watermarks(struct pk_llvm_look *look, const char *text) {
    char *comma, *end = NULL;
    look->good_percent = strtod(text, &comma);
    if (comma != text && *comma == ',')
        look->poor_percent = strtod(comma + 1, &end);
    if (end && end != comma + 1 && !*end && look->good_percent <= 100 && look->poor_percent >= 0 &&
        look->good_percent > look->poor_percent)
        return NULL;
    return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "write the higher one first, as in 90,60",
                        "--coverage-watermark: '%s' is not a pair of percentages", text);
}

static struct pk_error *choose_look(struct pk_llvm_look *look, const struct pk_llvm_job *job,
                                    const struct pk_llvm_show_options *options) {
    if (job->format == PK_LLVM_LCOV)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "use `llvm-cov export` for lcov",
                            "source is shown as text or as HTML");
    *look = (struct pk_llvm_look){
        .job = job,
        .options = options,
        .style = job->format == PK_LLVM_HTML ? &pk_llvm_html_style : &pk_llvm_text_style,
        .folder = options->folder && options->folder[0] ? options->folder : NULL,
        .good_percent = 100,
        .poor_percent = 80,
        .has_line_counts =
            options->line_counts.given || !options->regions || options->line_counts_and_regions,
        .has_region_counts = options->regions || options->line_counts_and_regions,
        .has_binary_counts = options->binary_counters};
    /* The time is the profile's, so the same inputs give the same pages. */
    struct stat status;
    struct tm local;
    if (options->has_created_time && job->profile && stat(job->profile, &status) == 0 &&
        localtime_r(&status.st_mtime, &local))
        strftime(look->created, sizeof look->created, "Created: %Y-%m-%d %H:%M", &local);
    return options->watermarks && options->watermarks[0]
               ? read_watermarks(look, options->watermarks)
               : NULL;
}

static struct pk_error *mark_instantiations(const struct pk_llvm_coverage *coverage, bool **marks) {
    PK_TRY(pk_allocate(marks, coverage->functions.count));
    PK_AUTO_FREE struct pk_llvm_instantiations list = {0};
    for (size_t i = 0; i < coverage->chosen.count; i++) {
        PK_TRY(pk_llvm_list_instantiations(coverage, pk_llvm_chosen_file(coverage, i), &list));
        for (size_t j = 0; j < list.count; j++)
            (*marks)[list.items[j].value] = true;
    }
    return NULL;
}

static struct pk_error *name_functions(struct show *show) {
    PK_AUTO_FREE bool *instantiations = NULL;
    if (!show->is_shown && show->look.options->instantiations)
        PK_TRY(mark_instantiations(&show->coverage, &instantiations));
    const bool *const marks = show->is_shown ? show->is_shown : instantiations;
    if (!marks)
        return NULL;
    PK_TRY(pk_llvm_find_names(&show->coverage, marks));
    return pk_llvm_demangle(&show->coverage, marks);
}

static bool has_shown_function(const struct show *show, const struct pk_llvm_file *file) {
    for (size_t i = 0; i < file->functions.count; i++)
        if (show->is_shown[file->functions.items[i]])
            return true;
    return false;
}

/* The largest pages are started first, so that no thread is left alone with one at the end. */
static int compare_sizes(const void *first, const void *second, void *files) {
    const struct pk_llvm_file *const all = files;
    const uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    if (all[a].users.count != all[b].users.count)
        return all[a].users.count > all[b].users.count ? -1 : 1;
    return (a > b) - (a < b);
}

/* A path may be recorded in two spellings, which have one page. As in llvm-cov, the last gets it.
 */
static struct pk_error *drop_repeated_pages(struct show *show) {
    PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
    PK_CLEANUP(pk_interner_deinit) struct pk_interner pages = {0};
    for (size_t i = show->files.count; i--;) {
        const struct pk_str path = show->coverage.files[show->files.items[i]].path;
        struct pk_str page;
        PK_TRY(pk_llvm_page_name(&show->look, path, &arena, &page));
        if (pk_interner_find(&pages, page) == PK_NONE) {
            PK_TRY(pk_intern(&pages, page, &(uint32_t){0}));
            continue;
        }
        pk_warn(show->look.job->reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path.data),
                             "leave out --output-dir to see both",
                             "it is not shown, since another path also has the page %s",
                             page.data));
        show->files.items[i] = show->files.items[--show->files.count];
    }
    return NULL;
}

static struct pk_error *plan_pages(struct show *show) {
    struct pk_llvm_coverage *const coverage = &show->coverage;
    PK_TRY(pk_vector_reserve(&show->files, coverage->chosen.count));
    for (size_t i = 0; i < coverage->chosen.count; i++)
        if (!show->is_shown || has_shown_function(show, pk_llvm_chosen_file(coverage, i)))
            show->files.items[show->files.count++] = coverage->chosen.items[i];
    if (show->look.folder) {
        PK_TRY(drop_repeated_pages(show));
        qsort_r(show->files.items, show->files.count, sizeof *show->files.items, compare_sizes,
                coverage->files);
    } else if (show->is_shown) {
        PK_TRY(
            pk_sort_by_string(show->files.items, show->files.count, coverage->paths.strings.items));
    }
    const unsigned workers = pk_llvm_writer_count(coverage, show->files.count);
    for (unsigned i = 0; i < workers; i++)
        PK_TRY(pk_vector_push(&show->viewers, (struct pk_llvm_viewer){coverage, &show->look}));
    return NULL;
}

static struct pk_error *write_page(const struct show *show, struct pk_llvm_viewer *viewer,
                                   const struct pk_llvm_file *file, const struct pk_llvm_text *text,
                                   size_t depth) {
    const struct pk_llvm_look *const look = &show->look;
    const struct pk_llvm_pen pen = pk_llvm_pen_of(viewer);
    look->style->begin_page(&pen, depth);
    if (look->folder)
        look->style->title(&pen);
    if (!show->is_shown)
        PK_TRY(pk_llvm_view_file(viewer, file, text,
                                 show->files.count > 1 || look->folder ||
                                     look->job->format == PK_LLVM_HTML));
    for (size_t i = 0; show->is_shown && i < file->functions.count; i++)
        if (show->is_shown[file->functions.items[i]])
            PK_TRY(pk_llvm_view_function(
                viewer, &show->coverage.functions.items[file->functions.items[i]], text));
    pk_write_text(pen.out, look->style->page_end);
    pk_llvm_trim_texts(&viewer->texts);
    return pk_writer_flush(&viewer->scratch);
}

static struct pk_error *write_to_stream(void *context, struct pk_turn *turn, unsigned worker) {
    const struct show *const show = context;
    struct pk_llvm_viewer *const viewer = &show->viewers.items[worker];
    const uint32_t file = show->files.items[turn->task];
    const struct pk_llvm_text *text;
    PK_TRY(pk_llvm_find_text(&viewer->texts, &show->coverage, file, &text));
    viewer->turn = turn;
    return text ? write_page(show, viewer, &show->coverage.files[file], text, 0) : NULL;
}

static struct pk_error *write_to_folder(void *context, size_t task, unsigned worker) {
    const struct show *const show = context;
    struct pk_llvm_viewer *const viewer = &show->viewers.items[worker];
    const struct pk_llvm_file *const file = &show->coverage.files[show->files.items[task]];
    const struct pk_llvm_text *text;
    PK_TRY(pk_llvm_find_text(&viewer->texts, &show->coverage, show->files.items[task], &text));
    if (!text)
        return NULL;
    PK_CLEANUP(pk_llvm_page_close) struct pk_llvm_page page = {0};
    PK_TRY(pk_llvm_open_source_page(&page, &show->look, file->path));
    struct pk_turn turn = {.out = page.output.writer};
    viewer->turn = &turn;
    struct pk_error *const error = write_page(show, viewer, file, text, page.depth);
    viewer->turn = NULL;
    page.output.writer = turn.out;
    return error ? error : pk_output_commit(&page.output);
}

static struct pk_error *warn_of_unreadable_files(const struct show *show) {
    PK_AUTO_VECTOR(struct pk_pair) files = {0};
    for (size_t i = 0; i < show->viewers.count; i++) {
        const struct pk_llvm_texts *const texts = &show->viewers.items[i].texts;
        PK_TRY(pk_vector_append(&files, texts->unreadable.items, texts->unreadable.count));
    }
    PK_TRY(pk_sort_pairs(files.items, files.count));
    for (size_t i = 0; i < files.count; i++)
        if (!i || files.items[i].key != files.items[i - 1].key)
            pk_warn(
                show->look.job->reporter,
                pk_error_new(PK_ERROR_SYSTEM,
                             pk_in_file(show->coverage.files[files.items[i].key].local_path.data),
                             "if the source has moved, pass --path-equivalence=RECORDED,LOCAL",
                             "cannot read it, so it is not shown: %s",
                             strerror((int)files.items[i].value)));
    return NULL;
}

struct pk_error *pk_llvm_show(const struct pk_llvm_job *job,
                              const struct pk_llvm_show_options *options, struct pk_writer *out) {
    PK_CLEANUP(show_deinit) struct show show = {0};
    PK_TRY(choose_look(&show.look, job, options));
    PK_TRY(pk_llvm_load(&show.coverage, job, (struct pk_llvm_needs){0}));
    show.look.has_binary_counts |= (show.coverage.profile.variant & PK_VARIANT_BYTE_COVERAGE) != 0;
    PK_TRY(pk_llvm_filter_functions(&show.coverage, &show.is_shown));
    PK_TRY(name_functions(&show));
    PK_TRY(plan_pages(&show));
    if (show.look.folder) {
        PK_TRY(pk_parallel_for(show.viewers.count, show.files.count, write_to_folder, &show));
        PK_TRY(pk_llvm_write_indexes(&show.coverage, &show.look, show.is_shown));
    } else {
        PK_TRY(
            pk_write_in_order(out, show.viewers.count, show.files.count, write_to_stream, &show));
    }
    return warn_of_unreadable_files(&show);
}
