"""Builds of one program, and how close a matched profile comes to a fresh one."""

import json
from collections import Counter

from bolt_support import FIXED, exact_profile, fdata_counts
from support import PROGRAMS, compiled, llvm, profkit

LINES = ("-O2", "-w", "-gline-tables-only", *FIXED)
PROBES = (*LINES, "-fpseudo-probe-for-profiling")
EVERY_CHANGE = ("-DCHECKED", "-DMOVED", "-DRENAMED", "-DONE_SITE")


def drift(*macros, flags=PROBES, compiler=llvm("clang")):
    return compiled(*flags, *macros, PROGRAMS / "drift.c", compiler=compiler)


def inlining(attribute, flags=PROBES):
    return compiled(*flags, f"-DBAR={attribute}", PROGRAMS / "inlining.c")


def match(old, new, output, *options, profile=None):
    """The report. `old` may be None if there is a `profile`."""
    done = profkit("match", *(["--old-binary", old] if old else []), "--binary", new,
                   profile or exact_profile(old), "-o", output, "--show-format=json", *options)
    assert done.err == ""
    return json.loads(done.out)


def branches(fdata, calls=False):
    """The counts of the edges, or else of the calls between two functions, by their two places."""
    counts = Counter()
    for places, count in fdata_counts(fdata.read_text()).items():
        known, source, at, also_known, target, to = places.split()
        if known == also_known == "1" and (to == "0") == calls:
            counts[source, int(at, 16), target, int(to, 16)] += count
    return counts


def overlap(wanted, found):
    sums = sum(wanted.values()), sum(found.values())
    return sum(min(count / sums[0], found[key] / sums[1]) for key, count in wanted.items())


def edge_overlap(new, fdata):
    return overlap(branches(exact_profile(new)), branches(fdata))


def entries(fdata, function):
    """How often the functions whose names hold `function` are called."""
    return sum(count for places, count in fdata_counts(fdata.read_text()).items()
               if function in places.split()[4] and places.endswith(" 0"))
