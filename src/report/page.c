#include "report/page.h"

#include <math.h>

#include "symbol/demangle.h"
#include "web/shell.h"

#define CHART_RESOLUTION 500.0

static const uint8_t style[] = {
#include "style.inc"
};

static const uint8_t script[] = {
#include "script.inc"
};

static void put_text(struct pk_page *page, const char *key, const char *text) {
    if (text)
        pk_json_string(&page->json, key, pk_str_of(text));
}

static void put_unit(struct pk_page *page, enum pk_unit unit) {
    static const char *const names[] = {[PK_UNIT_COUNT] = "count", [PK_UNIT_REAL] = "real",
                                        [PK_UNIT_SHARE] = "share", [PK_UNIT_CHANGE] = "change",
                                        [PK_UNIT_TEXT] = "text",   [PK_UNIT_SYMBOL] = "symbol",
                                        [PK_UNIT_MIX] = "mix",     [PK_UNIT_STACK] = "stack"};
    put_text(page, "unit", names[unit]);
}

static void put_heading(struct pk_page *page, const char *key, struct pk_column column) {
    pk_json_begin_object(&page->json, key);
    put_text(page, "title", column.title);
    put_unit(page, column.unit);
    put_text(page, "view", column.view);
    put_text(page, "addsUpTo", column.adds_up_to);
    if (column.is_cut)
        pk_json_bool(&page->json, "isCut", true);
    pk_json_end_object(&page->json);
}

static void begin_part(struct pk_page *page, const char *type, const char *title,
                       const char *note) {
    pk_json_begin_object(&page->json, NULL);
    put_text(page, "type", type);
    put_text(page, "title", title);
    put_text(page, "note", note);
}

void pk_page_end_part(struct pk_page *page) {
    pk_json_end_array(&page->json);
    pk_json_end_object(&page->json);
}

void pk_page_init(struct pk_page *page, const char *title, const char *note) {
    page->json.out = &page->data;
    begin_part(page, "page", title, note);
    pk_json_begin_array(&page->json, "parts");
}

void pk_page_figure(struct pk_page *page, const char *title, enum pk_unit unit, double value,
                    const char *note) {
    begin_part(page, "figure", title, note);
    put_unit(page, unit);
    pk_json_real(&page->json, "value", value);
    pk_json_end_object(&page->json);
}

static double position_of(const struct pk_chart *chart, struct pk_point point) {
    return chart->is_x_logarithmic ? log(point.x) : point.x;
}

static void put_points(struct pk_page *page, const struct pk_chart *chart,
                       const struct pk_series *series) {
    const size_t last = series->count - 1;
    const double step = position_of(chart, series->points[last]) / CHART_RESOLUTION;
    double next = -INFINITY;
    for (size_t i = 0; i <= last; i++) {
        const double position = position_of(chart, series->points[i]);
        if (position < next && i != last)
            continue;
        next = position + step;
        pk_page_real(page, series->points[i].x);
        pk_page_real(page, series->points[i].y);
    }
}

void pk_page_chart(struct pk_page *page, const struct pk_chart *chart) {
    begin_part(page, "chart", chart->title, chart->note);
    put_heading(page, "x", (struct pk_column){chart->x.title, chart->x.unit});
    put_heading(page, "y", (struct pk_column){chart->y.title, chart->y.unit});
    pk_json_bool(&page->json, "isLogarithmic", chart->is_x_logarithmic);
    pk_json_begin_array(&page->json, "series");
    for (size_t i = 0; i < chart->series_count; i++) {
        begin_part(page, "series", chart->series[i].title, NULL);
        pk_json_begin_array(&page->json, "cells");
        if (chart->series[i].count)
            put_points(page, chart, &chart->series[i]);
        pk_page_end_part(page);
    }
    pk_page_end_part(page);
}

void pk_page_begin_table(struct pk_page *page, const char *title, const char *note,
                         const struct pk_column *columns, size_t column_count) {
    begin_part(page, "table", title, note);
    pk_json_begin_array(&page->json, "columns");
    for (size_t i = 0; i < column_count; i++)
        put_heading(page, NULL, columns[i]);
    pk_json_end_array(&page->json);
    pk_json_begin_array(&page->json, "cells");
}

void pk_page_count(struct pk_page *page, uint64_t count) { pk_web_count(&page->json, count); }

void pk_page_real(struct pk_page *page, double value) { pk_json_real(&page->json, NULL, value); }

void pk_page_text(struct pk_page *page, struct pk_str text) {
    pk_json_string(&page->json, NULL, text);
}

void pk_page_symbol(struct pk_page *page, struct pk_str name) {
    uint32_t number = 0;
    if (!page->error)
        page->error = pk_intern(&page->symbols, name, &number);
    pk_page_count(page, number);
}

void pk_page_begin_list(struct pk_page *page) { pk_json_begin_array(&page->json, NULL); }

void pk_page_end_list(struct pk_page *page) { pk_json_end_array(&page->json); }

void pk_page_begin_flame(struct pk_page *page, const char *title, const char *note, uint64_t total,
                         uint64_t base_total) {
    begin_part(page, "flame", title, note);
    pk_json_number(&page->json, "total", total);
    pk_json_number(&page->json, "baseTotal", base_total);
    pk_json_begin_array(&page->json, "cells");
}

void pk_page_frame(struct pk_page *page, const struct pk_flame_frame *frame) {
    pk_page_count(page, frame->parent + 1U);
    pk_page_symbol(page, frame->name);
    pk_page_count(page, frame->total);
    pk_page_count(page, frame->base_total);
    pk_page_count(page, frame->is_inlined);
}

/* Each is its name; or, if that is mangled, a pair of the readable name and that. */
static struct pk_error *put_symbols(struct pk_page *page) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    pk_json_begin_array(&page->json, "symbols");
    for (size_t i = 0; i < page->symbols.strings.count; i++) {
        const struct pk_str name = page->symbols.strings.items[i];
        const struct pk_str readable = pk_demangle(name, &scratch);
        if (readable.data == name.data) {
            pk_page_text(page, name);
            continue;
        }
        pk_json_begin_array(&page->json, NULL);
        pk_page_text(page, readable);
        pk_page_text(page, name);
        pk_json_end_array(&page->json);
    }
    pk_page_end_part(page);
    return pk_writer_flush(&scratch);
}

struct pk_error *pk_page_write(struct pk_page *page, struct pk_writer *out) {
    PK_TRY(PK_TAKE(page->error));
    pk_json_end_array(&page->json);
    PK_TRY(put_symbols(page));
    PK_TRY(pk_writer_flush(&page->data));

    pk_web_begin(out, (struct pk_bytes){style, sizeof style}, PK_WEB_ALONE);
    pk_web_data(out, "data", pk_writer_bytes(&page->data));
    pk_web_end(out, (struct pk_bytes){script, sizeof script});
    return NULL;
}

void pk_page_deinit(struct pk_page *page) {
    pk_writer_deinit(&page->data);
    pk_interner_deinit(&page->symbols);
    pk_error_free(page->error);
}
