"""Heap profiles of googletest's own tests, merged and shown."""

import shutil
from pathlib import Path

from harness import DATA, PROFKIT, compare, llvm, print_heading, run

WORK = DATA / "memprof"
GOOGLETEST = Path("/usr/src/googletest/googletest")
SOURCES = ["src/gtest-all.cc", "src/gtest_main.cc", "test/gtest_unittest.cc"]
RUNS = 8


def make_workload() -> tuple[Path, list[Path]]:
    binary = WORK / "tests"
    if not (WORK / "runs").exists():
        shutil.rmtree(WORK, ignore_errors=True)
        (WORK / "new").mkdir(parents=True)
        run([llvm("clang++"), "-O2", "-w", "-gmlt", "-fdebug-info-for-profiling",
             "-fmemory-profile", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer",
             "-fno-optimize-sibling-calls", "-Wl,--build-id", f"-I{GOOGLETEST}",
             f"-I{GOOGLETEST}/include", *(GOOGLETEST / name for name in SOURCES), "-o", binary])
        for seed in range(1, RUNS + 1):
            run([binary, "--gtest_shuffle", f"--gtest_random_seed={seed}",
                 "--gtest_filter=-*Death*"], {"MEMPROF_OPTIONS": f"log_path={WORK}/new/run"})
        (WORK / "new").rename(WORK / "runs")
    return binary, sorted((WORK / "runs").iterdir())


def main() -> None:
    binary, runs = make_workload()
    theirs = llvm("llvm-profdata")
    print_heading("Heap profiles")
    for name, inputs in (("one run", runs[:1]), (f"{RUNS} runs", runs)):
        words = ["merge", *inputs, "--profiled-binary", binary, "-o"]
        compare(name, [theirs, *words, WORK / "theirs"], [PROFKIT, *words, WORK / "ours"])
    words = ["show", "--memory", WORK / "theirs", "-o", WORK / "shown"]
    compare("show --memory", [theirs, *words], [PROFKIT, *words], rounds=3)


if __name__ == "__main__":
    main()
