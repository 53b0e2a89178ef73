/* A run that left nothing must not cost the profile of the last good one. */
#ifndef PK_API_ERASE_H
#define PK_API_ERASE_H

#include "base/error.h"

/* For a result without counts: fails unless the file that it would replace has none either. */
PK_NODISCARD struct pk_error *pk_refuse_to_erase(const char *path);

#endif
