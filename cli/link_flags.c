/* `profkit link-flags`: the words that make a linker use profkit's profile runtime. */
#include <inttypes.h>
#include <stdio.h>

#include "base/output.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "wire/releases.h"

struct link_options {
    struct pk_optional_number llvm;
    bool freestanding;
    bool sources;
    bool rustc;
};

#define FIELD(name) STORED_IN(struct link_options, name)

static const struct option options[] = {
    {"llvm", "The major version of the compiler's LLVM (default: found at the link)", FIELD(llvm)},
    {"freestanding", "Link the runtime that needs no libc, and writes through a callback",
     FIELD(freestanding)},
    {"sources", "With --freestanding: print its C source and flags, to build for any processor",
     FIELD(sources)},
    {"rustc", "Print flags for rustc, not for a C or C++ compiler", FIELD(rustc)},
    {0},
};

static const struct link_options defaults = {0};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *raw_version_for(uint64_t llvm, unsigned *version) {
    if (llvm < PK_OLDEST_RUNTIME_LLVM || llvm > PK_NEWEST_LLVM)
        return usage_error("`clang --version` or `rustc -vV` gives the compiler's",
                           "there is no runtime for LLVM %" PRIu64 ", only for %d to %d", llvm,
                           PK_OLDEST_RUNTIME_LLVM, PK_NEWEST_LLVM);
    *version = pk_release_for(llvm)->raw_version;
    return NULL;
}

/* Quotes would not help: a shell does not remove them from what $(...) gives. */
static struct pk_error *find_word(const char *name, struct installed_file *file) {
    PK_TRY(find_installed(name, file));
    if (!strpbrk(file->path, " \t\n*?["))
        return NULL;
    return pk_error_new(
        PK_ERROR_USAGE, pk_in_file(file->path),
        "install profkit under a path without spaces or any of *?[",
        "a shell would split or expand this path, and link another runtime or none");
}

static struct pk_error *write_sources(const struct link_options *link, unsigned version,
                                      struct pk_writer *out) {
    if (!link->freestanding || link->rustc)
        return usage_error("the other runtime needs Linux, and rustc compiles no C",
                           "--sources goes with --freestanding, and not with --rustc");
    struct installed_file source;
    PK_TRY(find_word("src/runtime/bare/profkit_bare.c", &source));
    pk_write_format(out, "-I%s/src -I%s/src/runtime/include ", source.directory, source.directory);
    if (link->llvm.given)
        pk_write_format(out, "-DPK_RT_RAW_VERSION=%u ", version);
    pk_write_format(out, "%s\n", source.path);
    return NULL;
}

static struct pk_error *write_archive(const struct link_options *link, unsigned version,
                                      struct pk_writer *out) {
    const bool states_version = link->llvm.given || link->freestanding;
    char name[32] = "profkit_rt", file_name[sizeof name + sizeof "lib.a"];
    if (states_version)
        snprintf(name, sizeof name, "profkit_%s_%u", link->freestanding ? "bare" : "rt", version);
    snprintf(file_name, sizeof file_name, "lib%s.a", name);
    struct installed_file archive;
    PK_TRY(find_word(file_name, &archive));
    /* rustc copies it into libraries, ahead of compiler-rt, for links that get no flags from us. */
    if (link->rustc) {
        pk_write_format(out, "-Lnative=%s -lstatic=%s\n", archive.directory, name);
        return NULL;
    }
    /* runtime/start.c, core/interface.h and version.ld say what these are for. */
    pk_write_text(out, link->freestanding
                           ? "-Wl,-u,__llvm_profile_runtime "
                           : "-Wl,-u,profkit_runtime,--wrap=__llvm_profile_initialize,"
                             "--wrap=__llvm_profile_instrument_target,"
                             "--wrap=__llvm_profile_instrument_memop ");
    if (!states_version)
        pk_write_format(out, "%s/version.ld ", archive.directory);
    pk_write_format(out, "%s\n", archive.path);
    return NULL;
}

static struct pk_error *run(struct invocation *invocation) {
    const struct link_options *const link = options_values(&invocation->options, &group);
    if (invocation->options.arguments.count)
        return usage_error("give the compiler's version as --llvm=N", "unexpected argument '%s'",
                           invocation->options.arguments.items[0]);
    unsigned version = 0;
    PK_TRY(raw_version_for(link->llvm.given ? link->llvm.value : PK_USUAL_LLVM, &version));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, "-"));
    PK_TRY((link->sources ? write_sources : write_archive)(link, version, &output.writer));
    return pk_output_commit(&output);
}

const struct command link_flags_command = {
    .name = "link-flags",
    .purpose = "Print the flags that link profkit's profile runtime into a program",
    .arguments = "",
    .example = "clang -fprofile-generate app.c $(profkit link-flags)",
    .groups = {&group},
    .run = run,
};
