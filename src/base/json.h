/*
 * A streaming JSON writer. Every call takes the member's key, which is null inside an array and at
 * the top. Counts are written in full, as unsigned 64-bit integers.
 */
#ifndef PK_BASE_JSON_H
#define PK_BASE_JSON_H

#include "base/writer.h"

struct pk_json {
    struct pk_writer *out;
    unsigned indent; /* Spaces a level. Zero puts everything on one line. */
    unsigned depth;
    bool has_members; /* Of the innermost open object or array. */
};

void pk_json_begin_object(struct pk_json *json, const char *key);
void pk_json_end_object(struct pk_json *json);
void pk_json_begin_array(struct pk_json *json, const char *key);
void pk_json_end_array(struct pk_json *json);

/* Bytes that are not UTF-8 become U+FFFD. */
void pk_json_string(struct pk_json *json, const char *key, struct pk_str value);
void pk_json_number(struct pk_json *json, const char *key, uint64_t value);
/* As text in hexadecimal, because many readers round numbers above 2^53. */
void pk_json_hash(struct pk_json *json, const char *key, uint64_t value);
/* Null if not finite. */
void pk_json_real(struct pk_json *json, const char *key, double value);
void pk_json_bool(struct pk_json *json, const char *key, bool value);

#endif
