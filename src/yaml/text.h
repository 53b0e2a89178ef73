/* Writes a string so that YAML reads it back as it is, with quotes only where it needs them. */
#ifndef PK_YAML_TEXT_H
#define PK_YAML_TEXT_H

#include "base/writer.h"

void pk_yaml_write_text(struct pk_writer *out, struct pk_str text);

#endif
