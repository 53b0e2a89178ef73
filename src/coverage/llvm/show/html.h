/* What the HTML of source pages and of indexes shares. The markup and classes are llvm-cov's. */
#ifndef PK_COVERAGE_LLVM_SHOW_HTML_H
#define PK_COVERAGE_LLVM_SHOW_HTML_H

#include "coverage/llvm/show/style.h"

#define PK_LLVM_STYLE_FILE "style.css"
#define PK_LLVM_SCRIPT_FILE "control.js"

extern const struct pk_bytes pk_llvm_style_sheet, pk_llvm_script;

/* Writes text that stays text, with its tabs turned into spaces. */
void pk_llvm_write_escaped(const struct pk_llvm_pen *pen, struct pk_str text);

/* The same, for a path or a name as llvm-cov shows it. */
void pk_llvm_write_escaped_path(const struct pk_llvm_pen *pen, struct pk_str path);

/* Writes nothing if `text` is null or empty. */
void pk_llvm_write_element(const struct pk_llvm_pen *pen, const char *tag, const char *text);

/* Writes "../" for each level. */
void pk_llvm_write_way_up(struct pk_writer *out, size_t levels);

#endif
