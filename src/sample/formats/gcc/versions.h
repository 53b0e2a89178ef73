/* The versions of GCC's AutoFDO format. */
#ifndef PK_SAMPLE_FORMATS_GCC_VERSIONS_H
#define PK_SAMPLE_FORMATS_GCC_VERSIONS_H

enum pk_gcov_version {
    PK_GCOV_UNKNOWN,
    PK_GCOV_WORD_STRINGS, /* Names are padded to whole words. */
    PK_GCOV_BYTE_STRINGS,
    PK_GCOV_SUMMARY, /* It adds a summary, source files, and when each function first ran. */
};

/* The one that a release of GCC reads. */
static inline enum pk_gcov_version pk_gcov_version_of(unsigned release) {
    enum { FIRST_WITH_BYTE_STRINGS = 12, FIRST_WITH_SUMMARY = 16 };
    if (release >= FIRST_WITH_SUMMARY)
        return PK_GCOV_SUMMARY;
    return release >= FIRST_WITH_BYTE_STRINGS ? PK_GCOV_BYTE_STRINGS : PK_GCOV_WORD_STRINGS;
}

#endif
