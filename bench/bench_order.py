"""Function order: the pages that relinked programs touch, and the time that ordering takes."""

import math
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import DATA, PROFKIT, ROOT, Command, compare, llvm, print_heading, run

WORK = DATA / "order"
PAGE, ALIGNMENT = 4096, 16
GOOGLETEST = Path("/usr/src/googletest/googletest")

SCRIPTS = [
    "JSON.stringify(JSON.parse('{\"a\": [1, 2.5, \"x\", null]}'), null, 2)",
    "'a1b22c333'.replace(/[a-z](\\d+)/g, '$1').split(/2+/).join().match(/^(1).*?3$/)",
    "new Date(2020, 1, 2).toISOString() + Date.parse('2021-03-04T05:06:07Z')",
    "[3, 1, 2].sort().map(Math.sqrt).filter(isFinite).concat([4]).splice(1, 2).reverse()",
    "var b = new Uint8Array(16); b.set([1, 2]); new DataView(b.buffer).getFloat64(0)",
    "try { null.x } catch (e) { e.stack + String(e) } finally { eval('1 + 1') }",
    "var p = new Proxy({}, {get: function () { return 1 }}); Object.keys(Object.freeze({a: p.x}))",
    "encodeURIComponent('a b').toUpperCase().trim().indexOf('B') + (0.1).toFixed(5)",
    "Duktape.dec('base64', Duktape.enc('base64', 'text')); CBOR.decode(CBOR.encode({a: [1]}))",
    "Duktape.Thread.resume(new Duktape.Thread(function (x) { Duktape.Thread.yield(x) }), 1)",
]
FILTERS = ["String*", "Assert*", "Expect*", "ParseFlags*", "TestResult*", "Message*", "Float*",
           "UnitTestRecord*", "Pred*", "Random*:Shuffle*:Vector*", "Color*", "EventListener*"]


@dataclass
class Program:
    name: str
    sources: list[Path]
    flags: list[str]
    libraries: list[str]
    start_ups: Callable[[], list[Command]]


def script_files() -> list[Command]:
    for number, script in enumerate(SCRIPTS):
        (WORK / f"{number}.js").write_text(script)
    return [[WORK / f"{number}.js"] for number in range(len(SCRIPTS))]


PROGRAMS = [
    Program("duktape", [Path("/usr/share/duktape/duktape.c"), ROOT / "demo" / "driver.c"],
            ["-I/usr/share/duktape"], ["-lm"], script_files),
    Program("googletest", [GOOGLETEST / name for name in ("src/gtest-all.cc", "src/gtest_main.cc",
                                                          "test/gtest_unittest.cc")],
            ["--driver-mode=g++", f"-I{GOOGLETEST}", f"-I{GOOGLETEST}/include"], [],
            lambda: [[f"--gtest_filter={pattern}"] for pattern in FILTERS]),
]


def link(program: Program, variant: str, compile_flags: list[str], link_flags: list[str]) -> Path:
    clang = [llvm("clang"), "-O2", "-w", "-ffunction-sections", *program.flags, *compile_flags]
    objects = [WORK / f"{program.name}-{variant}-{source.stem}.o" for source in program.sources]
    for source, made in zip(program.sources, objects):
        if not made.exists():
            run([*clang, "-c", source, "-o", made])
    binary = WORK / f"{program.name}-{variant}"
    run([*clang, "-fuse-ld=lld", *objects, *program.libraries, *link_flags, "-o", binary])
    return binary


def record_traces(program: Program) -> list[Path]:
    binary = link(program, "traced", ["-fprofile-generate", "-mllvm",
                                      "-pgo-temporal-instrumentation"], [])
    raws = []
    for number, arguments in enumerate(program.start_ups()):
        raws.append(WORK / f"{program.name}-{number}.profraw")
        run([binary, *arguments], env={"LLVM_PROFILE_FILE": str(raws[-1])}, cwd=WORK)
    return raws


def functions_of(raw: Path) -> set[str]:
    shown = run([llvm("llvm-profdata"), "show", "--temporal-profile-traces", raw])
    return {line.strip().split(";")[-1] for line in shown.splitlines() if line.startswith("    ")}


def extents(binary: Path) -> dict[str, set[range]]:
    found: dict[str, set[range]] = {}
    for line in run([llvm("llvm-nm"), "--defined-only", "--print-size", binary]).splitlines():
        address, size, kind, name = line.split(maxsplit=3)
        if kind in "tTwW":
            start = int(address, 16)
            found.setdefault(name, set()).add(range(start, start + int(size, 16)))
    return found


def pages_touched(code: set[range]) -> int:
    return len({page for part in code
                for page in range(part.start // PAGE, (part.stop - 1) // PAGE + 1)})


def fewest_pages(code: set[range]) -> int:
    """What an order made for this trace alone would need."""
    return math.ceil(sum(-(-len(part) // ALIGNMENT) * ALIGNMENT for part in code) / PAGE)


def compare_pages(program: Program, raws: list[Path], label: str, weights: list[int]) -> None:
    profile, order = WORK / f"{program.name}-{label}.profdata", WORK / "order.txt"
    run([PROFKIT, "merge", "-o", profile,
         *(f"--weighted-input={weight},{raw}" for weight, raw in zip(weights, raws))])
    traces = [functions_of(raw) for raw in raws]

    def linked(*flags: str, count: Callable[[set[range]], int] = pages_touched) -> float:
        symbols = extents(link(program, "plain", [], list(flags)))
        pages = [count({part for name in trace for part in symbols.get(name, ())})
                 for trace in traces]
        return statistics.fmean(pages, weights)

    def ordered(*command: object) -> float:
        run([*command, profile, "-o", order])
        return linked(f"-Wl,--symbol-ordering-file={order}")

    unordered = linked()
    with_binary = ordered(PROFKIT, "order", "--binary", WORK / f"{program.name}-plain")
    row = [unordered, ordered(llvm("llvm-profdata"), "order"),
           linked(f"-Wl,--irpgo-profile={profile}", "-Wl,--bp-startup-sort=function"),
           ordered(PROFKIT, "order"), with_binary, linked(count=fewest_pages)]
    print(f"{program.name + ', ' + label:<28}" + "".join(f"{pages:>10.1f}" for pages in row)
          + f"{with_binary / row[1] - 1:>10.0%}", flush=True)


def large_profile() -> Path:
    """100 traces of 10,000 functions: each runs half of 400 features, in a jittered order."""
    rng = random.Random(1)
    features = [[f"function_{i}_{j}" for j in range(50)] for i in range(400)]
    lines = [":ir", ":temporal_prof_traces", "100", "100"]
    for _ in range(100):
        chosen = sorted(range(400), key=lambda i: i + rng.gauss(0, 150))[:200]
        lines += [str(rng.randrange(1, 100)), ",".join(f for i in chosen for f in features[i])]
    lines += [f"{name}\n1\n1\n1" for feature in features for name in feature]
    text, indexed = WORK / "large.proftext", WORK / "large.profdata"
    text.write_text("\n".join(lines) + "\n")
    run([PROFKIT, "merge", "--llvm=22", text, "-o", indexed])
    return indexed


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    columns = ["unordered", "LLVM", "lld", "profkit", "--binary", "floor", "vs LLVM"]
    print(f"\n{'Pages touched':<28}" + "".join(f"{column:>10}" for column in columns))
    for program in PROGRAMS:
        raws = record_traces(program)
        compare_pages(program, raws, "equal", [1] * len(raws))
        # Each start-up path is a quarter as common as the one before.
        skewed = [4**rank for rank in range(len(raws))]
        compare_pages(program, raws, "skewed", skewed[::-1])
        compare_pages(program, raws, "skewed-back", skewed)

    profile = large_profile()
    print_heading("Ordering")
    compare("100 traces of 10,000 functions", [llvm("llvm-profdata"), "order", profile],
            [PROFKIT, "order", profile], rounds=3)


if __name__ == "__main__":
    main()
