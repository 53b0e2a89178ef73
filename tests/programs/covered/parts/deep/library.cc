#include "../../include/inline.h"

int from_library(int x) {
    has_no_branches();
    return used_by_library(x) + used_by_all(x) + larger(x, 2);
}

int unused_in_library() { return larger(1L, 2L); }
