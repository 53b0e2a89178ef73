"""Runs the same instrumented objects with compiler-rt's profile runtime and with profkit's."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import DATA, PROFKIT, ROOT, Command, llvm, merge_workloads, peak_megabytes, run

BUILD = DATA / "runtime"
DUKTAPE = Path("/usr/share/duktape")
GTEST = Path("/usr/src/googletest")
Pair = tuple[Path, Path]


def link_both(name: str, driver: str, flags: Sequence[str], sources: Sequence[Path]) -> Pair:
    """The program with compiler-rt, and with our runtime. The objects are kept between runs."""
    directory = BUILD / name
    directory.mkdir(parents=True, exist_ok=True)

    def compile_once(source: Path) -> Path:
        code = directory / f"{source.stem}.o"
        if not code.exists():
            run([llvm(driver), "-w", *flags, "-c", source, "-o", code])
        return code

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        link = [llvm(driver), "-w", *flags, *pool.map(compile_once, sources), "-lm", "-fuse-ld=lld"]
    run([*link, "-o", directory / "theirs"])
    run([*link, *run([PROFKIT, "link-flags"]).split(), "-o", directory / "ours"])
    return directory / "theirs", directory / "ours"


def coverage_program() -> Pair:
    flags = ["-std=c++17", "-O0", "-fprofile-instr-generate", "-mllvm", "-system-headers-coverage"]
    sources = sorted((merge_workloads() / "build" / "cov").glob("*.cc"))
    for library, unit in (("googletest", "gtest-all.cc"), ("googlemock", "gmock-all.cc")):
        flags += [f"-I{GTEST / library}", f"-I{GTEST / library / 'include'}"]
        sources.append(GTEST / library / "src" / unit)
    return link_both("coverage", "clang++", flags, sources)


def forking_program(name: str, flags: Sequence[str], functions: int) -> Pair:
    """forks.c, beside that many functions with an indirect call each. A tenth of them run."""
    source = BUILD / f"filler_{functions}.c"
    if not source.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        bodies = "".join(f"void f{i}(void (*p)(void)) {{ if (p) p(); }}\n"
                         for i in range(functions))
        calls = "".join(f"f{i}(nothing);" for i in range(0, functions, 10))
        source.write_text(f"{bodies}static void nothing(void) {{}}\n"
                          f"__attribute__((constructor)) static void warm(void) {{ {calls} }}\n")
    return link_both(f"forks-{name}-{functions}", "clang", flags,
                     [ROOT / "bench" / "programs" / "forks.c", source])


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare_families(name: str, programs: Pair, arguments: Command, pattern: str) -> None:
    """Prints the median processor time of a whole process tree, and the files that it leaves."""
    times: dict[Path, list[float]] = {program: [] for program in programs}
    left = {}
    for _ in range(7):
        for program in programs:
            with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
                start = processor_seconds()
                milliseconds([program, *arguments], Path(scratch) / pattern)
                times[program].append(1000 * (processor_seconds() - start))
                sizes = [path.stat().st_size for path in Path(scratch).iterdir()]
                left[program] = f"{len(sizes)} of {sum(sizes) / 1e6:.2f} MB"
    theirs, ours = (statistics.median(times[program]) for program in programs)
    print(f"{name:<48}{theirs:>9.0f} ms{ours:>9.0f} ms{ours / theirs:>7.2f}x"
          f"{left[programs[0]]:>18}{left[programs[1]]:>18}", flush=True)


def compare_forks() -> None:
    print(f"\n{'Processor time, and files left':<48}{'compiler-rt':>12}{'profkit':>12}{'':>8}"
          f"{'compiler-rt':>18}{'profkit':>18}")
    builds = {"PGO": ["-fprofile-generate"],
              "coverage": ["-fprofile-instr-generate", "-fcoverage-mapping"]}
    for kind, flags in builds.items():
        for functions in (0, 4000, 20000):
            programs = forking_program(kind, flags, functions)
            for job, count, pattern in (("live", 200, "%m"), ("live", 800, "%m"),
                                        ("exec", 200, "%m"), ("exec", 200, "%p"),
                                        ("serve", 200, "%m"), ("runs", 800, "%m")):
                compare_families(f"{kind}, {functions} more functions: {job} {count}, {pattern}",
                                 programs, [job, count], pattern)


def compare_loads() -> None:
    host = BUILD / "host"
    libraries = link_both("plugin", "clang", ["-fprofile-generate", "-fPIC", "-shared", "-DUNIT=a"],
                          [ROOT / "tests" / "programs" / "runtime" / "library.c"])
    run([llvm("clang"), ROOT / "bench" / "programs" / "forks.c", "-o", host])
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        theirs, ours = (int(run([host, "load", 500, library],
                                env={"LLVM_PROFILE_FILE": f"{scratch}/%m"}))
                        for library in libraries)
    print(f"{'Address space after 500 dlopen and dlclose':<48}{theirs:>+9} KB{ours:>+9} KB")


def milliseconds(command: Command, pattern: Path) -> float:
    words = [str(word) for word in command]
    start = time.perf_counter()
    subprocess.run(words, env={"LLVM_PROFILE_FILE": str(pattern)}, stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - start)


def compare(name: str, programs: Pair, arguments: Command, pattern: str, rounds: int) -> None:
    """Takes turns, and prints medians. The difference is the median over the pairs of runs."""
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        places = {program: Path(scratch) / program.name for program in programs}
        times: dict[Path, list[float]] = {program: [] for program in programs}
        for turn in range(rounds):
            for program in programs[::1 if turn % 2 else -1]:
                place = places[program] / pattern
                times[program].append(milliseconds([program, *arguments], place))
                if "%p" in pattern:
                    shutil.rmtree(places[program])
        memory = [peak_megabytes(["env", f"LLVM_PROFILE_FILE={places[program] / pattern}", program,
                                  *arguments]) for program in programs]
    theirs, ours = (statistics.median(times[program]) for program in programs)
    more = statistics.median(b - a for a, b in zip(*times.values()))
    print(f"{name:<34}{theirs:>9.2f} ms{ours:>9.2f} ms{more:>+8.2f} ms{more / theirs:>+8.1%}"
          f"{memory[0]:>9.0f} MB{memory[1]:>6.0f} MB", flush=True)


def main() -> None:
    print(f"\n{'Profile runtime':<34}{'compiler-rt':>12}{'profkit':>12}{'difference':>19}"
          f"{'compiler-rt':>12}{'profkit':>9}")
    if "duktape" in sys.argv[1:] or not sys.argv[1:]:
        duktape = link_both("duktape", "clang", ["-O2", "-fprofile-generate", f"-I{DUKTAPE}"],
                            [DUKTAPE / "duktape.c", ROOT / "demo" / "driver.c"])
        compare("Duktape", duktape, [ROOT / "demo" / "work.js"], "%m", 21)
    if "coverage" in sys.argv[1:] or not sys.argv[1:]:
        programs = coverage_program()
        for name, pattern in (("one name", "raw"), ("%p", "%p"), ("%m", "%m")):
            compare(f"45,000 functions, {name}", programs, [1, "--gtest_filter=None"], pattern, 201)
        compare("45,000 functions, %p, with tests", programs, [1], "%p", 201)
    if "forks" in sys.argv[1:] or not sys.argv[1:]:
        compare_forks()
        compare_loads()


if __name__ == "__main__":
    main()
