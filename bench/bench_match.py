#!/usr/bin/env python3
"""profkit match: how much of a fresh profile it recovers and how fast, beside llvm-bolt.

  bench_match.py [overlap] [inputs] [lines] [scale] [clang]     (default: all)
"""

import json
import random
import re
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import edge_overlap
from bolt_yaml import write_yaml
from harness import (DATA, PROFKIT, ROOT, Command, compare, llvm, print_bounds, print_heading, run,
                     seconds)
from source_edits import edit

WORK = DATA / "match"
SCRIPT = ROOT / "demo" / "work.js"
DUKTAPE = Path("/usr/share/duktape")
GOOGLETEST = Path("/usr/src/googletest/googletest")
LINES = ["-O2", "-w", "-gline-tables-only", "-fno-pic", "-no-pie", "-fuse-ld=lld", "-Wl,-q"]
PROBES = [*LINES, "-fpseudo-probe-for-profiling"]
STALE = ["--infer-stale-profile", "--stale-matching-with-pseudo-probes"]

# A recipe builds its program at the given path, and returns the arguments to profile it with.
Recipe = Callable[[Path], Command]


def sources_of(output: Path) -> Path:
    """Sources are named relative to this, since a static function's name hashes their path."""
    directory = WORK / "sources" / output.name
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory


def inlining(attribute: str) -> Recipe:
    def build(output: Path) -> Command:
        run([llvm("clang"), *PROBES, f"-DBAR={attribute}", ROOT / "tests/programs/inlining.c",
             "-o", output])
        return []
    return build


def duktape(*flags: str, rate: float = 0, seed: int = 1) -> Recipe:
    def build(output: Path) -> Command:
        directory, source = sources_of(output), (DUKTAPE / "duktape.c").read_text()
        (directory / "duktape.c").write_text(edit(source, seed, rate) if rate else source)
        run([llvm("clang"), *flags, f"-I{DUKTAPE}", "duktape.c", ROOT / "demo" / "driver.c", "-lm",
             "-o", output], cwd=directory)
        return [SCRIPT]
    return build


def googletest(*flags: str, rate: float = 0) -> Recipe:
    def build(output: Path) -> Command:
        directory = sources_of(output)
        shutil.copytree(GOOGLETEST / "src", directory / "src")
        if rate:
            names = ["gtest", "gtest-port", "gtest-printers", "gtest-test-part"]
            paths = [directory / "src" / f"{name}.cc" for name in names]
            whole = "".join(path.read_text() for path in paths)
            for path in paths:
                path.write_text(edit(whole, 1, rate) if path == paths[0] else "")
        run([llvm("clang++"), *flags, "-I.", f"-I{GOOGLETEST}/include", "src/gtest-all.cc",
             ROOT / "bench/programs/many_tests.cc", "-o", output], cwd=directory)
        return ["--gtest_repeat=3", "--gtest_shuffle", "--gtest_random_seed=1",
                "--gtest_filter=*Text*-*.Prints/*7", f"--gtest_output=xml:{WORK}/tests.xml"]
    return build


def profkit_at(path: str, which: int) -> Recipe:
    """This project, at the first or the last commit that touched `path`."""
    def build(output: Path) -> Command:
        commits = run(["git", "log", "--reverse", "--format=%H", "--", path], cwd=ROOT).split()
        directory = WORK / "sources" / "profkit"
        shutil.rmtree(directory, ignore_errors=True)
        run(["git", "clone", "-q", ROOT, directory])
        run(["git", "checkout", "-q", commits[which]], cwd=directory)
        run(["cmake", "-S.", "-Bbuild", "-GNinja", f"-DCMAKE_C_COMPILER={llvm('clang')}",
             "-DCMAKE_C_FLAGS=-fpseudo-probe-for-profiling",
             "-DCMAKE_EXE_LINKER_FLAGS=-no-pie -fuse-ld=lld -Wl,-q,-z,muldefs"], cwd=directory)
        run(["ninja", "-Cbuild", "profkit"], cwd=directory)
        shutil.copy(directory / "build" / "profkit", output)
        text = WORK / "workload.txt"
        if not text.exists():
            match("duk", "duk", text, "--format=text")
        return ["merge", "--sample", "-j", 1, *[text] * 4, "-o", WORK / "workload.out"]
    return build


def threshold(value: int) -> list[str]:
    return ["-mllvm", f"-inline-threshold={value}"]


RECIPES: dict[str, Recipe] = {
    "inl-noinline": inlining("noinline"),
    "inl-always_inline": inlining("always_inline"),
    "duk": duktape(*PROBES),
    "duk-1000": duktape(*PROBES, *threshold(1000)),
    "duk-10": duktape(*PROBES, *threshold(10)),
    "duk-edit-10": duktape(*PROBES, rate=0.1, seed=2),
    "duk-edit-40": duktape(*PROBES, rate=0.4),
    "gtest": googletest(*PROBES),
    "gtest-edit-40": googletest(*PROBES, rate=0.4),
    "profkit-old": profkit_at("cli/sample", 0),
    "profkit-new": profkit_at("src/sample", -1),
    "lines-duk": duktape(*LINES),
    "lines-duk-1000": duktape(*LINES, *threshold(1000)),
    "lines-duk-10": duktape(*LINES, *threshold(10)),
    "lines-duk-edit-10": duktape(*LINES, rate=0.1, seed=2),
}

PAIRS = [("duk", "duk"), ("inl-noinline", "inl-always_inline"),
         ("inl-always_inline", "inl-noinline"), ("duk", "duk-1000"), ("duk", "duk-10"),
         ("duk", "duk-edit-10"), ("duk", "duk-edit-40"), ("gtest", "gtest-edit-40"),
         ("profkit-old", "profkit-new")]
LINE_PAIRS = [("lines-duk", name) for name in RECIPES if name.startswith("lines-duk-")]


def program(name: str) -> Path:
    """Its exact profile lies beside it."""
    if not exact(name).exists():
        edge_overlap.exact(WORK / name, exact(name), *RECIPES[name](WORK / name))
    return WORK / name


def exact(name: str) -> Path:
    return WORK / f"{name}.fdata"


def yaml(name: str) -> Path:
    path = WORK / f"{name}.yaml"
    if not path.exists() and name.startswith("lines-"):
        run([llvm("llvm-bolt"), program(name), "-data", exact(name), "-w", path, "-o", "/dev/null"])
    elif not path.exists():
        write_yaml(program(name), exact(name), path)
    return path


def match_command(old: str, new: str, output: Path, *flags: str) -> Command:
    return [PROFKIT, "match", "--old-binary", program(old), "--binary", program(new), exact(old),
            "-o", output, *flags]


def match(old: str, new: str, output: Path, *flags: str) -> float:
    """The share that the report calls matched."""
    report = run(match_command(old, new, output, "--show-format=json", *flags))
    return float(json.loads(report)["matched"])


def overlap(name: str, profile: Path, *bolt_flags: str) -> float:
    return edge_overlap.overlap(edge_overlap.edges(program(name), exact(name)),
                                edge_overlap.edges(program(name), profile, *bolt_flags))


def compare_pairs(title: str, pairs: list[tuple[str, str]]) -> None:
    print(f"\n{title:<38}{'BOLT':>8}{'profkit':>9}{'reported':>10}")
    for old, new in pairs:
        reported = match(old, new, WORK / "matched.out")
        print(f"{old + ' to ' + new:<38}{overlap(new, yaml(old), *STALE):>8.1%}"
              f"{overlap(new, WORK / 'matched.out'):>9.1%}{reported:>10.1%}", flush=True)


def bench_overlap() -> None:
    compare_pairs("Edge overlap, with probes", PAIRS)


def bench_lines() -> None:
    compare_pairs("Edge overlap, without probes", LINE_PAIRS)


def recording(name: str) -> Path:
    path = WORK / f"{name}.data"
    if not path.exists():
        run([PROFKIT, "record", "-F", 200, "-o", path, "--", program(name), SCRIPT, 100])
    return path


def sample_profile(name: str) -> Path:
    path = WORK / f"{name}.prof"
    run([PROFKIT, "gen", "--binary", program(name), "--perfdata", recording(name), "-o", path])
    return path


def bench_inputs() -> None:
    targets = ["duk", "duk-1000", "duk-10", "duk-edit-10"]
    print(f"\n{'Edge overlap, from duk':<38}" + "".join(f"{name:>13}" for name in targets))
    with_old = ["--old-binary", program("duk")]
    inputs: dict[str, Command] = {
        "YAML alone": [yaml("duk")],
        "a recording": [recording("duk"), *with_old],
        "its sample profile": [sample_profile("duk"), *with_old],
        "its sample profile alone": [sample_profile("duk")],
    }
    for title, arguments in inputs.items():
        print(f"{title:<38}", end="")
        for new in targets:
            run([PROFKIT, "match", *arguments, "--binary", program(new), "--format=fdata",
                 "-o", WORK / "matched.out"])
            print(f"{overlap(new, WORK / 'matched.out'):>13.1%}", end="", flush=True)
        print()


def giant(cases: int, rate: float) -> Recipe:
    """An interpreter loop of about four blocks a case."""
    def build(output: Path) -> Command:
        generator = random.Random(1)
        source = "volatile unsigned cell[64];\nint main(void) {\n  unsigned x = 1;\n" \
            f"  for (int i = 0; i < {200 * cases}; i++) {{\n    x = x * 1664525 + 1013904223;\n" \
            f"    switch ((x >> 8) % {cases}) {{\n"
        for case in range(cases):
            a, b, c = (generator.randrange(64) for _ in range(3))
            source += f"    case {case}:\n      if (x >> 26 < {a}) {{\n" \
                f"        cell[{b}] += {case};\n      }} else {{\n" \
                f"        cell[{c}] = cell[{a}];\n      }}\n" \
                f"      cell[{b}] ^= {case};\n      break;\n"
        directory, source = sources_of(output), source + "    }\n  }\n}\n"
        (directory / "giant.c").write_text(edit(source, 1, rate) if rate else source)
        run([llvm("clang"), *PROBES, "-O0", "giant.c", "-o", output], cwd=directory)
        return []
    return build


def bench_scale() -> None:
    pairs = [("duk", "duk-1000"), ("duk", "duk-edit-10"), ("gtest", "gtest-edit-40")]
    for blocks in (12500, 25000, 50000):
        RECIPES[f"giant-{blocks}"] = giant(blocks // 4, 0)
        RECIPES[f"giant-{blocks}-edit"] = giant(blocks // 4, 0.05)
        pairs.append((f"giant-{blocks}", f"giant-{blocks}-edit"))
    print_heading("Time, to")
    for old, new in pairs:
        theirs = [llvm("llvm-bolt"), program(new), "-data", yaml(old), *STALE, "-o", "/dev/null"]
        ours = match_command(old, new, WORK / "matched.out")
        result = compare(new, theirs, ours, rounds=3 if old.startswith("giant") else 7)
        print_bounds(result, ours, [program(old), program(new), exact(old)], WORK / "matched.out")


def work_done(name: str) -> list[int]:
    """The instructions that run and the branches that are taken, which unlike times do not vary."""
    said = run([llvm("llvm-bolt"), program(name), "-data", exact(name), "--dyno-stats",
                "-o", "/dev/null"])
    return [int(re.findall(rf"(\d+) : {what}", said)[0])
            for what in ("executed instructions", "taken branches")]


def bench_clang() -> None:
    """Clang builds the edited source with each profile. It repairs a stale one as it can."""
    for new, rate, seed in [("duk-edit-10", 0.1, 2), ("duk-edit-40", 0.4, 1)]:
        stale, matched = sample_profile("duk"), WORK / f"{new}.matched.prof"
        run([PROFKIT, "match", "--old-binary", program("duk"), "--binary", program(new), stale,
             "-o", matched])
        profiles = {"fresh": sample_profile(new), "stale": stale, "matched": matched}
        for name, profile in profiles.items():
            RECIPES[f"{new}-{name}"] = duktape(*PROBES, f"-fprofile-sample-use={profile}",
                                               rate=rate, seed=seed)
        names = [new, *(f"{new}-{name}" for name in profiles)]
        work = [work_done(name) for name in names]
        rounds = [[seconds([program(name), SCRIPT]) for name in names] for _ in range(15)]
        times = [statistics.median(column) for column in zip(*rounds)]
        print(f"\n{'Saved, and share of fresh':<26}{'instructions':>16}{'taken branches':>16}"
              f"{'time':>8}")
        for i, name in enumerate(names[1:], 1):
            savings = "".join(f"{1 - ours / plain:>10.1%}{(plain - ours) / (plain - fresh):>6.0%}"
                              for plain, fresh, ours in zip(work[0], work[1], work[i]))
            print(f"{name:<26}{savings}{1 - times[i] / times[0]:>8.1%}", flush=True)


def main() -> None:
    parts = {"overlap": bench_overlap, "inputs": bench_inputs, "lines": bench_lines,
             "scale": bench_scale, "clang": bench_clang}
    WORK.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
