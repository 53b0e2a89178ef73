/* BOLT profiles as a kind. */
#ifndef PK_BOLT_KIND_H
#define PK_BOLT_KIND_H

#include "bolt/formats/formats.h"
#include "bolt/options.h"

#endif
