/*
 * A self-contained HTML page of figures, line charts, tables and flame graphs, shown in the order
 * that they are added. The page holds them as JSON, which the script in assets/ draws, so no text
 * is ever markup. Failure is sticky, and pk_page_write() returns it.
 *
 *     PK_CLEANUP(pk_page_deinit) struct pk_page page = {0};
 *     pk_page_init(&page, "Startup order", "app.profdata");
 *     pk_page_figure(&page, "Pages saved", PK_UNIT_SHARE, 0.31, "of those touched at startup");
 *     pk_page_chart(&page, &(struct pk_chart){...});
 *     pk_page_begin_table(&page, "Functions", NULL, columns, PK_COUNT_OF(columns));
 *     pk_page_symbol(&page, name);      a cell for each column, row after row
 *     pk_page_count(&page, 12);
 *     pk_page_end_part(&page);
 *     PK_TRY(pk_page_write(&page, &output.writer));
 *
 * Every `note` may be null. Nothing that is passed in need outlive the call.
 */
#ifndef PK_REPORT_PAGE_H
#define PK_REPORT_PAGE_H

#include "base/interner.h"
#include "base/json.h"

/* How a value is shown, and the call that makes such a cell. */
enum pk_unit {
    PK_UNIT_COUNT,  /* pk_page_count() */
    PK_UNIT_REAL,   /* pk_page_real() */
    PK_UNIT_SHARE,  /* pk_page_real(), from 0 to 1: a percentage with a bar. */
    PK_UNIT_CHANGE, /* pk_page_real(), from -1 to 1: the difference of two shares. */
    PK_UNIT_TEXT,   /* pk_page_text() */
    PK_UNIT_SYMBOL, /* pk_page_symbol(): demangled, and found by either spelling. */
    PK_UNIT_MIX,    /* A list of symbols, each followed by its count. The largest come first. */
    PK_UNIT_STACK,  /* A list of symbols, each followed by a line offset. */
};

struct pk_page {
    struct pk_writer data;
    struct pk_json json;
    struct pk_interner symbols;
    struct pk_error *error;
};

/* `page` must be zeroed, and must not move afterwards. */
void pk_page_init(struct pk_page *page, const char *title, const char *note);

/* Call it once. */
PK_NODISCARD struct pk_error *pk_page_write(struct pk_page *page, struct pk_writer *out);

void pk_page_deinit(struct pk_page *page);

/* A headline number. Figures that follow one another share a row, and so do charts. */
void pk_page_figure(struct pk_page *page, const char *title, enum pk_unit unit, double value,
                    const char *note);

struct pk_point {
    double x, y;
};

/* By rising x. There may be any number: those too close together to be seen are left out. */
struct pk_series {
    const char *title;
    const struct pk_point *points;
    size_t count;
};

struct pk_axis {
    const char *title;
    enum pk_unit unit; /* A count, a real or a share. */
};

/* No value is negative. */
struct pk_chart {
    const char *title, *note;
    struct pk_axis x, y;
    bool is_x_logarithmic; /* Then x starts at 1. */
    const struct pk_series *series;
    size_t series_count;
};

void pk_page_chart(struct pk_page *page, const struct pk_chart *chart);

struct pk_column {
    const char *title;
    enum pk_unit unit;
    /*
     * For a column of symbols. A function's own view lists the rows that name it here under this
     * heading; or, if that is empty, shows its one row as figures. Null leaves them out.
     */
    const char *view;
    const char *adds_up_to; /* The title of the figure that those rows' first counts explain. */
    bool is_cut;            /* Rows were left out, so they may fall short of that figure. */
};

/* The reader can search and sort it. A few hundred thousand rows are fine. */
void pk_page_begin_table(struct pk_page *page, const char *title, const char *note,
                         const struct pk_column *columns, size_t column_count);

void pk_page_count(struct pk_page *page, uint64_t count);
void pk_page_real(struct pk_page *page, double value);
void pk_page_text(struct pk_page *page, struct pk_str text);
void pk_page_symbol(struct pk_page *page, struct pk_str name);

/* The cells between these two make up one. */
void pk_page_begin_list(struct pk_page *page);
void pk_page_end_list(struct pk_page *page);

/* If no frame has a parent, the graph groups them by the files and scopes in their names. */
void pk_page_begin_flame(struct pk_page *page, const char *title, const char *note, uint64_t total,
                         uint64_t base_total);

struct pk_flame_frame {
    uint32_t parent; /* The number of an earlier frame, or PK_NONE. */
    struct pk_str name;
    uint64_t total, base_total; /* With all that is below it. */
    bool is_inlined;
};

void pk_page_frame(struct pk_page *page, const struct pk_flame_frame *frame);

/* Ends a table or a flame graph. */
void pk_page_end_part(struct pk_page *page);

#endif
