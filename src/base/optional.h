/* For settings whose default depends on something else. Zeroed, they are not given. */
#ifndef PK_BASE_OPTIONAL_H
#define PK_BASE_OPTIONAL_H

#include <stdbool.h>
#include <stdint.h>

struct pk_optional_flag {
    bool value, given;
};

struct pk_optional_number {
    uint64_t value;
    bool given;
};

struct pk_optional_real {
    double value;
    bool given;
};

#endif
