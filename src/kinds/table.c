/* Every kind of profile. */
#include "bolt/kind.h"
#include "instr/kind.h"
#include "sample/kind.h"

const struct pk_kind *const pk_kinds[] = {&pk_instr_kind, &pk_sample_kind, &pk_bolt_kind, NULL};
