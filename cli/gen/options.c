#include "cli/gen/options.h"

#include "cli/kinds/kinds.h"

static const struct option_choice formats[] = {
    {"extbinary", PK_ENCODING_EXTBINARY},
    {"text", PK_ENCODING_TEXT},
    {"binary", PK_ENCODING_BINARY},
    {"fdata", PK_ENCODING_FDATA},
    {"gcc", PK_ENCODING_GCC},
    {0},
};

#define FIELD(name) STORED_IN(struct gen_files, name)

static const struct option file_options[] = {
    {"binary", "The program or library that was recorded", FIELD(library.binary),
     .value_name = "FILE"},
    {"perfdata", "Read the samples from a perf.data file; several add up", FIELD(recordings),
     .alias = "pd", .value_name = "FILE"},
    {"perfscript", "Read them from the text of perf script", FIELD(recordings), .alias = "ps",
     .value_name = "FILE"},
    {"output", "Write to FILE", FIELD(output), .alias = "o", .value_name = "FILE"},
    {"format", "For clang (default: extbinary), gcc for GCC, or fdata for BOLT", FIELD(format),
     .choices = formats},
    {"pid", "Use only the samples of these processes", FIELD(pids), .value_name = "PID,..."},
    {"kernel", "The binary is the Linux kernel (default: if it has a kernel's addresses)",
     FIELD(library.is_kernel)},
    {"ignore-build-id", "Find the binary in the recording by its name alone",
     FIELD(library.ignores_build_id)},
    {"num-threads", "Threads to use (default: one for each processor)",
     FIELD(library.events.threads), .alias = "j"},
    {"color", "No effect: messages are never coloured", FIELD(has_no_effect)},
    {0},
};

const struct option_group gen_files_group = {"Options", file_options, sizeof(struct gen_files),
                                             NULL};

#undef FIELD
#define FIELD(name) STORED_IN(struct gen_samples, name)

static const struct option sample_table[] = {
    {"debug-binary", "Read the debug information from FILE", FIELD(library.debug_binary),
     .value_name = "FILE"},
    {"dwp", "The package of split debug information (default: BINARY.dwp)", FIELD(library.package),
     .value_name = "FILE"},
    {"use-dwarf-correlation", "Go by lines, though the binary has probes",
     FIELD(library.ignores_probes)},
    {"load-function-from-symbol",
     "With probes, add the functions that only the symbol table has (default)",
     FIELD(library.uses_symbols)},
    {"data-access-perftrace", "Count vtables from the loads in FILE, the text of perf report -D",
     FIELD(library.loads), .value_name = "FILE"},
    {"unsymbolized-profile", "Read what --skip-symbolization wrote, in place of samples",
     FIELD(unsymbolized), .alias = "up", .value_name = "FILE"},
    {"llvm-sample-profile", "Pre-inline and trim a sample profile, in place of samples",
     FIELD(profile), .value_name = "FILE"},
    {"skip-symbolization", "Write the counts of address ranges and branches", FIELD(skips_symbols)},
    {"use-offset", "Those addresses count from the first executable segment (default)",
     FIELD(library.uses_offsets)},
    {"use-first-loadable-segment-as-base", "They count from the first segment of any kind",
     FIELD(library.counts_from_first_segment)},
    {"gcov-version", "For --format=gcc (default: the one that the binary's own GCC reads)",
     FIELD(gcov_version), .choices = gcov_versions},
    {"use-md5", "Store names as their MD5", FIELD(uses_md5)},
    {"extbinary-write-vtable-type-prof",
     "Write vtable counts, which need LLVM 22 or later (default: if there are any)",
     FIELD(vtables)},
    {"populate-profile-symbol-list",
     "List all functions, so that those without samples count as cold",
     FIELD(library.lists_symbols)},
    {"fill-zero-for-all-funcs", "Give the functions without samples a profile of zeros",
     FIELD(library.fills_all_functions)},
    {"update-total-samples", "Make each total the sum of the function's lines",
     FIELD(library.updates_totals)},
    {"mark-all-context-preinlined", "Mark every inlined call as one to inline again",
     FIELD(library.marks_all_inlined)},
    {"trim-cold-profile", "Leave out cold functions", FIELD(library.trims_cold)},
    {"profile-summary-cutoff-hot", "Hot counts make up N millionths of all (default: 990000)",
     FIELD(library.hot_cutoff), .most = PK_COLD_CUTOFF},
    {"profile-summary-cutoff-cold", "Counts past N millionths of all are cold (default: 999999)",
     FIELD(library.cold_cutoff), .most = PK_COLD_CUTOFF},
    {"profile-summary-hot-count", "Counts are hot from N", FIELD(library.hot_count)},
    {"profile-summary-cold-count", "Counts are cold below N", FIELD(library.cold_count)},
    {"show-density", "Print the samples for each line of the hot functions", FIELD(shows_density)},
    {"profile-density-threshold", "Warn below this density (default: 10)",
     FIELD(library.least_density)},
    {"profile-density-cutoff-hot",
     "Those functions make up N millionths of all samples (default: 990000)",
     FIELD(library.density_cutoff), .most = PK_CUTOFF_SCALE},
    {"show-mmap-events", "Print where each file was loaded", FIELD(shows_mappings)},
    {"show-detailed-warning", "List the ranges that no code can have run",
     FIELD(library.lists_broken_ranges)},
    {"show-disassembly-only", "Print the binary's code, and make no profile", FIELD(only_lists)},
    {"disassemble-functions", "Print only these symbols", FIELD(listed_functions),
     .value_name = "NAME,..."},
    {"show-source-locations", "Print each instruction's inline stack and line offset",
     FIELD(listing.shows_source)},
    {"show-pseudo-probe", "Print each instruction's probes", FIELD(listing.shows_probes)},
    {"show-canonical-fname", "Print names without .llvm.N and .part.N",
     FIELD(listing.shows_canonical_names)},
    {0},
};

static const struct gen_samples sample_defaults = {.library = PK_GEN_DEFAULTS};

const struct option_group gen_samples_group = {"For sample profiles", sample_table,
                                               sizeof sample_defaults, &sample_defaults};

#undef FIELD
#define FIELD(name) STORED_IN(struct gen_contexts, name)

static const struct option context_options[] = {
    {"ignore-stack-samples", "Make a profile without contexts", FIELD(library.ignores_stacks)},
    {"compress-recursion", "Cut repeats of up to N frames to one (default: -1, any)",
     FIELD(longest_recursion), .value_name = "N"},
    {"csprof-max-context-depth", "Keep the innermost N callers (default: -1, all)",
     FIELD(most_callers), .value_name = "N"},
    {"csprof-max-unsymbolized-context-depth",
     "With probes, keep N callers besides the inlined ones (default: -1, all)",
     FIELD(most_stack_frames), .value_name = "N"},
    {"infer-missing-frames", "With probes, put back the frames of tail calls (default)",
     FIELD(library.infers_tail_calls)},
    {"max-search-depth", "Follow at most N tail calls in a row", FIELD(library.most_tail_calls)},
    {"csprof-merge-cold-context",
     "Cut cold contexts short, and add them up (default: without the pre-inliner)",
     FIELD(merges_cold)},
    {"csprof-max-cold-context-depth", "How many frames they keep (default: 1)",
     FIELD(library.cold_frames)},
    {"gen-cs-nested-profile", "Write contexts as inlined calls (default)", FIELD(library.nests)},
    {"generate-merged-base-profiles", "When nesting, also add each context to its own function",
     FIELD(library.duplicates_into_base)},
    {"csspgo-preinliner", "Decide what to inline, and keep only those contexts (default)",
     FIELD(library.preinlining.is_enabled)},
    {"use-context-cost-for-preinliner",
     "Take sizes from the binary (default), not from the number of lines",
     FIELD(library.preinlining.uses_code_size)},
    {"csspgo-replay-preinline", "Inline exactly what the binary has inlined",
     FIELD(library.preinlining.replays)},
    {"sample-profile-hot-inline-threshold", "The hottest calls may add 100 N bytes (default: 1500)",
     FIELD(library.preinlining.hot_size), .most = INT32_MAX},
    {"sample-profile-cold-inline-threshold", "Cold calls may add N bytes (default: 0)",
     FIELD(library.preinlining.cold_size), .most = INT32_MAX},
    {"csspgo-preinliner-multiplier-for-previous-inlining",
     "Calls that the binary has inlined may add N times as much (default: 100)",
     FIELD(library.preinlining.inlined_before_factor)},
    {"sample-profile-inline-growth-limit", "A function may grow to N times its size (default: 12)",
     FIELD(library.preinlining.growth_factor)},
    {"sample-profile-inline-limit-min", "It may always grow to N bytes (default: 100)",
     FIELD(library.preinlining.smallest_budget)},
    {"sample-profile-inline-limit-max", "It may never grow past N bytes (default: 50000)",
     FIELD(library.preinlining.largest_budget)},
    {"sort-profiled-scc-member", "Within a recursion, take the hottest calls first (default)",
     FIELD(library.preinlining.sorts_cycles)},
    {0},
};

static const struct gen_contexts context_defaults = {
    .library = PK_CONTEXT_DEFAULTS,
    .longest_recursion = "-1",
    .most_callers = "-1",
    .most_stack_frames = "-1",
};

const struct option_group gen_contexts_group = {"For recordings with call stacks", context_options,
                                                sizeof context_defaults, &context_defaults};
