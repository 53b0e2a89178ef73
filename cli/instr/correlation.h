/* The options by which merge and show find the binaries of profiles that hold only counters. */
#ifndef CLI_INSTR_CORRELATION_H
#define CLI_INSTR_CORRELATION_H

#include "base/writer.h"
#include "cli/options.h"
#include "correlate/correlate.h"

struct correlation_options {
    struct string_list binaries;
    struct string_list directories;
    int kind;               /* The binary itself tells. */
    uint64_t most_warnings; /* There is at most one for each profile. */
};

extern const struct option_choice correlation_kinds[];

/* For a structure that has them as `correlation`, and a FIELD() macro. */
#define CORRELATION_OPTIONS                                                                        \
    {"debug-info", "Take the records that raw profiles lack from FILE; may be repeated",           \
     FIELD(correlation.binaries), .value_name = "FILE"},                                           \
        {"binary-file", "The same", FIELD(correlation.binaries), .value_name = "FILE"},            \
        {"debug-file-directory", "Or from the file with their build ID in DIR/.build-id",          \
         FIELD(correlation.directories), .value_name = "DIR"},                                     \
        {"correlate", "Not needed: the binary tells where its records are",                        \
         FIELD(correlation.kind), .choices = correlation_kinds},                                   \
        {"max-debug-info-correlation-warnings", "Not needed: a profile gets one at most",          \
         FIELD(correlation.most_warnings)},                                                        \
    {                                                                                              \
        "debuginfod", "fetch the binaries with debuginfod-find, and name them with --binary-file", \
            .type = OPTION_REFUSED                                                                 \
    }

static inline struct pk_binary_search binary_search_of(const struct correlation_options *options) {
    return (struct pk_binary_search){options->binaries.items, options->binaries.count,
                                     options->directories.items, options->directories.count};
}

/* What `show --debug-info=FILE` prints when it has no profile. */
PK_NODISCARD struct pk_error *print_annotations(const char *path, bool with_names, bool with_size,
                                                struct pk_writer *out);

#endif
