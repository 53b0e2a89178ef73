/*
 * GCC's AutoFDO format: little-endian words in gcov's frame, holding a table of names and then the
 * functions. Each GCC reads exactly one version. docs/formats/sample.md has the layout.
 */
#ifndef PK_SAMPLE_FORMATS_GCC_LAYOUT_H
#define PK_SAMPLE_FORMATS_GCC_LAYOUT_H

#include "sample/formats/encoders.h"

#define PK_GCOV_MAGIC "adcg"
#define PK_GCOV_SUMMARY_TAG UINT32_C(0xa8000000)
#define PK_GCOV_NAMES_TAG UINT32_C(0xaa000000)
#define PK_GCOV_FUNCTIONS_TAG UINT32_C(0xac000000)
#define PK_GCOV_MODULES_TAG UINT32_C(0xae000000)
#define PK_GCOV_WORKING_SET_TAG UINT32_C(0xaf000000)

enum {
    PK_GCOV_CALL_TARGET = 7, /* The kind of a histogram. */
    PK_GCOV_WORKING_SET_SIZE = 128 * 12,
    PK_GCOV_DISCRIMINATOR_BITS = 16,
    PK_GCOV_LARGEST_DISCRIMINATOR = 0xffff,
};

PK_NODISCARD pk_sample_write_fn pk_sample_write_gcc;

#endif
