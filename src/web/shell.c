#include "web/shell.h"

#include <inttypes.h>
#include <stdio.h>

/* JavaScript rounds the numbers above this. */
#define LARGEST_EXACT_COUNT (UINT64_C(1) << 53)

static const uint8_t shared_style[] = {
#include "style.inc"
};

static const uint8_t shared_script[] = {
#include "script.inc"
};

void pk_web_begin(struct pk_writer *out, struct pk_bytes style, enum pk_web_reach reach) {
    pk_write_text(out, PK_WEB_START);
    /* Not every browser counts a file beside the page as 'self'. */
    pk_write_format(out,
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                    "style-src 'unsafe-inline'; script-src 'unsafe-inline'%s\">\n"
                    "<title>profkit</title>\n<style>\n",
                    reach == PK_WEB_NEARBY_SCRIPTS ? " 'self' file:" : "");
    pk_write(out, shared_style, sizeof shared_style);
    pk_write(out, style.data, style.size);
    pk_write_text(out, "</style>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n");
}

void pk_web_data(struct pk_writer *out, const char *id, struct pk_bytes json) {
    pk_write_format(out, "<script type=\"application/json\" id=\"%s\">", id);
    /* Only `<` can end a script element early, and JSON has it only in strings. */
    struct pk_str rest = pk_bytes_as_str(json), plain;
    while (pk_str_split(rest, '<', &plain, &rest)) {
        pk_write_str(out, plain);
        pk_write_text(out, "\\u003c");
    }
    pk_write_str(out, plain);
    pk_write_text(out, "</script>\n");
}

void pk_web_end(struct pk_writer *out, struct pk_bytes script) {
    pk_write_text(out, "<script>\n'use strict';\n");
    pk_write(out, shared_script, sizeof shared_script);
    pk_write(out, script.data, script.size);
    pk_write_text(out, "</script>\n</html>\n");
}

void pk_web_count(struct pk_json *json, uint64_t count) {
    if (count <= LARGEST_EXACT_COUNT) {
        pk_json_number(json, NULL, count);
        return;
    }
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, count);
    pk_json_string(json, NULL, pk_str_of(digits));
}
