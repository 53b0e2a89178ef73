/* `profkit link-flags`: the words that make a linker use profkit's profile runtime. */
#include <inttypes.h>
#include <stdio.h>

#include "base/output.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "wire/raw_layout.h"

struct link_options {
    uint64_t llvm;
    bool freestanding;
    bool rustc;
};

#define FIELD(name) STORED_IN(struct link_options, name)

static const struct option options[] = {
    {"llvm", "The major version of the compiler's LLVM (default: 22)", FIELD(llvm)},
    {"freestanding", "Link the runtime that needs no libc, and writes through a callback",
     FIELD(freestanding)},
    {"rustc", "Print flags for rustc, not for a C or C++ compiler", FIELD(rustc)},
    {0},
};

static const struct link_options defaults = {.llvm = 22};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *raw_version_for(uint64_t llvm, unsigned *version) {
    unsigned oldest = 0, newest = 0;
    for (*version = PK_RAW_OLDEST_VERSION; *version <= PK_RAW_NEWEST_VERSION; ++*version) {
        const struct pk_raw_layout *const layout = pk_raw_layout_for(*version);
        if (!layout->has_relative_pointers)
            continue;
        if (llvm >= layout->first_llvm && llvm <= layout->last_llvm)
            return NULL;
        oldest = oldest ? oldest : layout->first_llvm;
        newest = layout->last_llvm;
    }
    return usage_error("`clang --version` or `rustc -vV` gives the compiler's",
                       "there is no runtime for LLVM %" PRIu64 ", only for %u to %u", llvm, oldest,
                       newest);
}

static struct pk_error *run(struct invocation *invocation) {
    const struct link_options *const link = options_values(&invocation->options, &group);
    if (invocation->options.arguments.count)
        return usage_error("give the compiler's version as --llvm=N", "unexpected argument '%s'",
                           invocation->options.arguments.items[0]);
    unsigned version;
    PK_TRY(raw_version_for(link->llvm, &version));
    char name[32], file_name[sizeof name + sizeof "lib.a"];
    snprintf(name, sizeof name, "profkit_%s_%u", link->freestanding ? "bare" : "rt", version);
    snprintf(file_name, sizeof file_name, "lib%s.a", name);
    struct installed_file archive;
    PK_TRY(find_installed(file_name, &archive));
    /* Quotes would not help: a shell does not remove them from what $(...) gives. */
    if (strpbrk(archive.path, " \t\n*?["))
        pk_warn(invocation->reporter, pk_error_new(PK_ERROR_USAGE, pk_in_file(archive.path),
                                                   "quote the path yourself, or move profkit",
                                                   "a shell would split or expand this path"));

    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, "-"));
    if (link->rustc)
        pk_write_format(&output.writer, "-Lnative=%s -lstatic:-bundle=%s\n", archive.directory,
                        name);
    else
        pk_write_format(&output.writer, "-Wl,-u,__llvm_profile_runtime %s\n", archive.path);
    return pk_output_commit(&output);
}

const struct command link_flags_command = {
    .name = "link-flags",
    .purpose = "Print the flags that link profkit's profile runtime into a program",
    .arguments = "",
    .example = "clang -fprofile-generate app.c $(profkit link-flags --llvm=22)",
    .groups = {&group},
    .run = run,
};
