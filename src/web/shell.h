/*
 * What surrounds every HTML page of ours: the shared style and script in assets/, then the page's
 * own. The content is JSON, which the script draws, so no name or source text is ever markup.
 *
 *     pk_web_begin(out, style, PK_WEB_ALONE);
 *     pk_web_data(out, "data", json);
 *     pk_web_end(out, script);
 */
#ifndef PK_WEB_SHELL_H
#define PK_WEB_SHELL_H

#include "base/json.h"

/* What the browser lets the page load. */
enum pk_web_reach { PK_WEB_ALONE, PK_WEB_NEARBY_SCRIPTS };

/* Every page starts with these bytes. */
#define PK_WEB_START "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"

void pk_web_begin(struct pk_writer *out, struct pk_bytes style, enum pk_web_reach reach);

/* An element that holds JSON. The scripts find the one whose `id` is "data" parsed, as `data`. */
void pk_web_data(struct pk_writer *out, const char *id, struct pk_bytes json);

void pk_web_end(struct pk_writer *out, struct pk_bytes script);

/* An element of an array that exactCount() shows to the last digit. */
void pk_web_count(struct pk_json *json, uint64_t count);

#endif
