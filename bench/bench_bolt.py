#!/usr/bin/env python3
"""perf2bolt and merge-fdata: speed, memory and agreement, beside LLVM's tools.

  bench_bolt.py [graphs] [convert] [rewritten] [fdata] [yaml]     (default: all)
"""

import random
import re
import sys
from collections import Counter
from pathlib import Path

import bolt_graphs
import edge_overlap
from bolt_yaml import write_yaml
from harness import DATA, PROFKIT, ROOT, compare, llvm, print_bounds, print_heading, run, seconds

WORK = DATA / "bolt"
SCRIPT = ROOT / "demo" / "work.js"
GOOGLETEST = Path("/usr/src/googletest/googletest")
FIXED = ["-fno-pic", "-no-pie", "-fuse-ld=lld", "-Wl,-q"]

DUKTAPE = ["-O2", "-w", "-I/usr/share/duktape", "/usr/share/duktape/duktape.c",
           ROOT / "demo" / "driver.c", "-lm"]
GTEST = ["-O2", f"-I{GOOGLETEST}", f"-I{GOOGLETEST}/include", GOOGLETEST / "src" / "gtest-all.cc",
         GOOGLETEST / "src" / "gtest_main.cc", GOOGLETEST / "samples" / "sample1.cc",
         GOOGLETEST / "samples" / "sample1_unittest.cc"]

# How each program is built, and the arguments that it is recorded with.
PROGRAMS: dict[str, tuple[list[object], list[object]]] = {
    "duktape": ([llvm("clang"), *DUKTAPE, *FIXED], [SCRIPT, 30]),
    "duktape-pie": ([llvm("clang"), *DUKTAPE], [SCRIPT, 30]),
    "duktape-probes": ([llvm("clang"), *DUKTAPE, "-g", "-fpseudo-probe-for-profiling", *FIXED], []),
    "googletest": ([llvm("clang++"), *GTEST, *FIXED], ["--gtest_repeat=50000", "--gtest_brief=1"]),
    "googletest-gcc": (["g++", *GTEST, "-Wl,-q"], ["--gtest_repeat=50000", "--gtest_brief=1"]),
    "rust": (["rustc", "-O", "-Clink-arg=-Wl,-q", ROOT / "tests" / "programs" / "tokens.rs"],
             [3000000]),
}


def program(name: str) -> Path:
    path = WORK / name
    if not path.exists():
        run([*PROGRAMS[name][0], "-o", path])
    return path


def called_as(name: str) -> Path:
    link = WORK / name
    link.unlink(missing_ok=True)
    link.symlink_to(PROFKIT)
    return link


def bench_graphs() -> None:
    print("\nGraphs, against llvm-bolt --print-cfg")
    for name in PROGRAMS:
        theirs, ours = bolt_graphs.bolt_graphs(program(name)), bolt_graphs.our_graphs(program(name))
        for simple in (True, False):
            print(f"{name + (', simple' if simple else ', other'):<26}"
                  f"{bolt_graphs.compare(theirs, ours, simple)}", flush=True)
        print(f"{name + ', stale':<26}{len(bolt_graphs.stale_functions(program(name)))} functions, "
              "with every edge and call counted", flush=True)


def counts(fdata: Path) -> Counter[str]:
    result: Counter[str] = Counter()
    for line in fdata.read_text().removeprefix("boltedcollection\n").splitlines():
        edge, _, count = line.rsplit(" ", 2)
        result[edge] += int(count)
    return result


def bench_convert() -> None:
    print_heading("perf2bolt")
    agreement = {}
    for name, (_, arguments) in PROGRAMS.items():
        if not arguments:
            continue
        binary, recording = program(name), WORK / f"{name}.data"
        if not recording.exists():
            run([PROFKIT, "record", "-F", 500, "-o", recording, "--", binary, *arguments])
        theirs, ours = WORK / f"{name}.llvm.fdata", WORK / f"{name}.fdata"
        compare(f"{name}, {recording.stat().st_size / 1e6:.0f} MB",
                [llvm("perf2bolt"), "-p", recording, "-o", theirs, binary],
                [called_as("perf2bolt"), "-p", recording, "-o", ours, binary], rounds=3)
        agreement[name] = (counts(theirs) & counts(ours)).total() / counts(theirs).total()
    for name, share in agreement.items():
        print(f"{name}: {share:.3%} of perf2bolt's counts are on the same edges")

    original, optimized = program("duktape"), WORK / "duktape.bolt"
    run([llvm("llvm-bolt"), original, "-data", WORK / "duktape.fdata", "-o", optimized,
         "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions"])
    if run([optimized, SCRIPT]) != run([original, SCRIPT]):
        sys.exit("the optimized Duktape gives another output")
    before, after = (min(seconds([binary, SCRIPT]) for _ in range(5))
                     for binary in (original, optimized))
    print(f"Duktape after llvm-bolt: the same output, {before / after:.2f}x as fast")


def bench_rewritten() -> None:
    print_heading("perf2bolt, after --enable-bat")
    agreement = {}
    for name in ("duktape", "googletest"):
        original, arguments = program(name), PROGRAMS[name][1]
        binary, recording = WORK / f"{name}.bat", WORK / f"{name}.bat.data"
        theirs, ours = WORK / f"{name}.bat.llvm.fdata", WORK / f"{name}.bat.fdata"
        if not recording.exists():
            run([PROFKIT, "record", "-F", 500, "-o", WORK / "first.data", "--", original,
                 *arguments])
            run([called_as("perf2bolt"), "-p", WORK / "first.data", "-o", ours, original])
            run([llvm("llvm-bolt"), original, "-data", ours, "-o", binary, "--enable-bat",
                 "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions"])
            run([PROFKIT, "record", "-F", 500, "-o", recording, "--", binary, *arguments])
        common: list[object] = ["--ignore-build-id", "-p", recording, binary]
        compare(f"{name}, {recording.stat().st_size / 1e6:.0f} MB",
                [llvm("perf2bolt"), *common, "-o", theirs],
                [called_as("perf2bolt"), *common, "-o", ours], rounds=3)
        agreement[name] = ((counts(theirs) & counts(ours)).total()
                           / (counts(theirs) | counts(ours)).total())
    for name, share in agreement.items():
        print(f"{name}: {share:.3%} of the counts of either tool are common to both")


def exact_profile(name: str) -> Path:
    path = WORK / f"{name}.exact.fdata"
    if not path.exists():
        edge_overlap.exact(program(name), path, SCRIPT)
    return path


def fdata_inputs(name: str, files: int, copies: int) -> list[Path]:
    """Runs of a program with `copies` renamed Duktapes in it. Each run misses a fifth of it."""
    lines = [line.split() for line in exact_profile(name).read_text().splitlines()]
    paths = [WORK / f"{name}-{copies}-{number}.fdata" for number in range(files)]
    for number, path in enumerate(paths):
        generator = random.Random(number)
        if not path.exists():
            path.write_text("".join(
                f"{a} m{copy}_{source} {offset} {b} m{copy}_{target} {place} 0 "
                f"{generator.randint(1, int(count))}\n"
                for copy in range(copies) for a, source, offset, b, target, place, _, count in lines
                if generator.random() < 0.8))
    return paths


def shuffled(path: Path) -> Path:
    """In an order of its own, as in the output of LLVM's merge-fdata."""
    result = path.with_suffix(".shuffled.fdata")
    if not result.exists():
        lines = path.read_text().splitlines(keepends=True)
        random.Random(path.name).shuffle(lines)
        result.write_text("".join(lines))
    return result


def compare_merges(inputs: list[Path], note: str = "", rounds: int = 5) -> tuple[Path, Path]:
    """Returns LLVM's output and ours."""
    theirs, ours = (WORK / f"{name}{inputs[0].suffix}" for name in ("llvm", "merged"))
    command = [called_as("merge-fdata"), *inputs, "-o", ours]
    result = compare(f"{len(inputs)} x {inputs[0].stat().st_size / 1e6:.1f} MB{note}",
                     [llvm("merge-fdata"), *inputs, "-o", theirs], command, rounds)
    print_bounds(result, command, inputs, ours, rounds)
    return theirs, ours


def bench_fdata() -> None:
    print_heading("merge-fdata, fdata")
    for inputs, note, rounds in (
            (fdata_inputs("duktape", 200, 1), "", 9), (fdata_inputs("duktape", 8, 20), "", 7),
            (fdata_inputs("duktape", 32, 20), "", 5), (fdata_inputs("duktape", 4, 200), "", 3),
            (fdata_inputs("duktape-probes", 16, 20), ", long names", 5),
            ([shuffled(path) for path in fdata_inputs("duktape", 8, 20)], ", shuffled", 7)):
        theirs, ours = compare_merges(inputs, note, rounds)
        if sorted(theirs.read_bytes().splitlines()) != sorted(ours.read_bytes().splitlines()):
            sys.exit("the merged profiles differ")


def yaml_input(copies: int) -> Path:
    """The profile, with probes, of a program with `copies` renamed Duktapes in it."""
    path, real = WORK / f"probes-{copies}.yaml", WORK / "probes.yaml"
    if not real.exists():
        write_yaml(program("duktape-probes"), exact_profile("duktape-probes"), real)
    if not path.exists():
        head, functions, tail = re.split(r"(?<=^functions:\n)|^(?=pseudo_probe_desc:)",
                                         real.read_text(), flags=re.M)

        def renamed(copy: int) -> str:
            text = re.sub(r"(?m)^(  - name: +'?)", rf"\1m{copy}_", functions)
            return re.sub(r"(fid: +)([1-9]\d*)", lambda m: f"{m[1]}{int(m[2]) + 1000 * copy}", text)

        path.write_text(head + "".join(map(renamed, range(copies))) + tail)
    return path


def bench_yaml() -> None:
    print_heading("merge-fdata, YAML")
    for files, copies in ((1, 22), (2, 4), (16, 1)):
        compare_merges([yaml_input(copies)] * files, rounds=3)


def main() -> None:
    parts = {"graphs": bench_graphs, "convert": bench_convert, "rewritten": bench_rewritten,
             "fdata": bench_fdata, "yaml": bench_yaml}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    WORK.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:] or parts:
        parts[part]()


if __name__ == "__main__":
    main()
