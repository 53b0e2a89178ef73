/* Sample profiles as a kind. */
#ifndef PK_SAMPLE_KIND_H
#define PK_SAMPLE_KIND_H

#include "sample/formats/formats.h"
#include "sample/options.h"

#endif
