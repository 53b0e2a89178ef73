"""The programs and profiles that the tests of BOLT's formats share."""

import re
import sys
from collections import Counter

from support import PROFKIT, PROGRAMS, ROOT, cached, called_as, compiled, duktape, llvm, run

sys.path.insert(0, str(ROOT / "bench"))
import bolt_graphs  # noqa: E402
from bolt_yaml import write_yaml  # noqa: E402

SCRIPT = ROOT / "demo" / "work.js"
FIXED = ("-fno-pic", "-no-pie", "-fuse-ld=lld", "-Wl,-q")
ARM = ("--target=aarch64-linux-gnu", "-fPIC", "-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-q",
       "-mno-outline-atomics", "-mllvm", "-aarch64-min-jump-table-entries=4")
PROBES = ("-g", "-fpseudo-probe-for-profiling", *FIXED)


def fixed_duktape():
    return duktape("-O2", "-g", "-fdebug-info-for-profiling", *FIXED)


def control_flow(*flags, compiler=llvm("clang")):
    source = PROGRAMS / "control_flow.c"
    twin = compiled("-O2", "-w", *flags, "-DTWIN", "-c", source, compiler=compiler, name="twin.o")
    return compiled("-O2", "-w", *flags, source, twin, compiler=compiler)


def tool(name, directory):
    """Runs profkit under another tool's name."""
    link = called_as(name, directory)
    return lambda *arguments, **options: run(link, *arguments, **options)


def recording(binary, *arguments, options=()):
    def make(directory):
        run(PROFKIT, "record", "-F", 500, "--burst=512", *options, "-o", directory / "data", "--",
            binary, *arguments)
    return cached(["recording", binary, *arguments, *options], make) / "data"


def bolt(binary, profile, *flags):
    """What llvm-bolt says when it takes the profile, which must fit every function."""
    done = run(llvm("llvm-bolt"), binary, "-data", profile, "-o", "/dev/null", *flags)
    assert "have non-empty execution profile" in done.out
    assert "stale" not in done.out + done.err
    return done.out


def exact_profile(binary, *arguments):
    def make(directory):
        run(llvm("llvm-bolt"), binary, "-instrument", f"--instrumentation-file={directory}/fdata",
            "-o", directory / "instrumented")
        run(directory / "instrumented", *arguments)
    return cached(["exact", binary, *arguments], make) / "fdata"


def yaml_profile(binary, fdata):
    """With probes."""
    return cached(["yaml", binary, fdata],
                  lambda directory: write_yaml(binary, fdata, directory / "yaml")) / "yaml"


def fdata_counts(text):
    """Each branch's count, by its two places."""
    counts = Counter()
    for line in text.splitlines():
        *places, _, count = line.split()
        counts[" ".join(places)] += int(count)
    return counts


def our_graphs(binary):
    return bolt_graphs.our_graphs(binary, PROFKIT)


def graph_text(binary, function):
    return bolt_graphs.output_of("perf2bolt", "--print-cfg", f"--print-only=^{function}$", binary,
                                 program=PROFKIT)


def address_of(binary, function):
    return int(re.search(r"^function \S+ at (\w+)", graph_text(binary, function), re.M)[1], 16)
