/*
 * The text encoding. Each level of inlining is indented by one more space.
 *
 *     NAME:TOTAL:HEAD                    or, for a context, [NAME:SITE @ NAME]:TOTAL:HEAD
 *      SITE: COUNT [CALLEE:COUNT ...]    where SITE is LINE or LINE.DISCRIMINATOR
 *      SITE: vtables VTABLE:COUNT ...
 *      SITE: INLINED_NAME:TOTAL
 *       ...
 *      !CFGChecksum: NUMBER
 *      !Attributes: NUMBER
 *
 * Names are not quoted, and demangled ones hold blanks and colons. So a name ends only at a colon
 * that a whole number follows.
 */
#ifndef PK_SAMPLE_FORMATS_TEXT_LEXER_H
#define PK_SAMPLE_FORMATS_TEXT_LEXER_H

#include "base/lines.h"
#include "base/vector.h"

enum pk_text_token_kind {
    /* These each take the next name. */
    PK_TEXT_FUNCTION, /* Or the first frame of a context, if `count` is set. */
    PK_TEXT_FRAME,
    PK_TEXT_INLINEE,
    PK_TEXT_CALL,
    PK_TEXT_VTABLE,

    PK_TEXT_TOTAL,
    PK_TEXT_HEAD,
    PK_TEXT_LINE,
    PK_TEXT_CHECKSUM,
    PK_TEXT_ATTRIBUTES,
    PK_TEXT_FS_MARK,
};

struct pk_text_token {
    uint64_t site;
    uint64_t count;
    uint64_t line_number;
    uint32_t indent;
    enum pk_text_token_kind kind;
};

/* Lines are taken apart a few hundred at a time, so that their names can be looked up together. */
struct pk_text_lexer {
    struct pk_lines lines;
    struct pk_str line;
    uint32_t indent;
    PK_VECTOR(struct pk_text_token) tokens;
    PK_VECTOR(struct pk_str) names;
};

/* Replaces the tokens and names by those of the next lines. There are none at the end. */
PK_NODISCARD struct pk_error *pk_text_lexer_advance(struct pk_text_lexer *lexer);

void pk_text_lexer_deinit(struct pk_text_lexer *lexer);

#endif
