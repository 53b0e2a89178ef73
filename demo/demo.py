"""demo.py PROFKIT DIRECTORY: optimizes a JavaScript interpreter by profiles, and sees what ran."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DUKTAPE = Path("/usr/share/duktape")
COMPILER = ["clang-22", "-O2", "-w", f"-I{DUKTAPE}"]
CLANG = [*COMPILER, str(DUKTAPE / "duktape.c"), "driver.c", "-lm"]
# What a sample profile is made from, and then applied to. It does not change the code.
PROBES = ["-gline-tables-only", "-fpseudo-probe-for-profiling"]
COVERAGE = ["-O0", "-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc"]
TRAINING_SEEDS, TIMED_SEED, TIMED_RUNS = (1, 2, 3, 4), 99, 9


def say(text: str) -> None:
    print(f"\n== {text}", flush=True)


def run(*command: str, quiet: bool = False) -> None:
    print(f"$ {shlex.join(command)}", flush=True)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL if quiet else None)


def build(programs: dict[str, list[str]]) -> None:
    def compile_one(name: str) -> None:
        capture = ["profkit", "capture", "--dir=ir", "--"] if name == "instrumented" else []
        run(*capture, *CLANG, *programs[name], "-o", name)
    with ThreadPoolExecutor() as pool:
        list(pool.map(compile_one, programs))


def processor_seconds() -> float:
    """Of the programs run so far. Other work on the machine disturbs it less than wall time."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best_times(programs: list[str]) -> dict[str, float]:
    """Each program's fastest run, on a seed that no profile has seen. They take turns."""
    times: dict[str, list[float]] = {name: [] for name in programs}
    outputs = set()
    for _ in range(TIMED_RUNS):
        for name in programs:
            start = processor_seconds()
            outputs.add(subprocess.check_output([f"./{name}", "work.js", "10", str(TIMED_SEED)]))
            times[name].append(processor_seconds() - start)
    if len(outputs) != 1:
        sys.exit("the builds do not print the same")
    return {name: min(seconds) for name, seconds in times.items()}


def sample() -> bool:
    try:
        run("profkit", "record", "-F", "500", "-o", "perf.data", "--", "./plain", "work.js", "80",
            quiet=True)
    except subprocess.CalledProcessError:
        print("Going on without a sample profile.")
        return False
    run("profkit", "gen", "--binary=plain", "--perfdata=perf.data", "-o", "duktape.afdo")
    return True


def repair() -> None:
    """The next release lies in another folder, and has turned some assertions into checks."""
    source = (DUKTAPE / "duktape.c").read_text()
    Path("next").mkdir(exist_ok=True)
    Path("next/duktape.c").write_text(
        source.replace("\tDUK_ASSERT(thr != NULL);\n", "\tif (thr == NULL) { abort(); }\n"))
    run("profkit", "capture", "--dir=next-ir", "--", *COMPILER, "-fprofile-generate", "-c",
        "next/duktape.c", "driver.c")
    run("profkit", "match", "--old-ir=ir", "--ir=next-ir", "--topn=3", "-o", "next.profdata",
        "duktape.profdata")


def main() -> None:
    profkit, directory = (Path(argument).resolve() for argument in sys.argv[1:])
    os.environ["PATH"] = f"{profkit.parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.pop("LLVM_PROFILE_FILE", None)
    for name in ("raw", "covered", "ir", "next-ir"):
        shutil.rmtree(directory / name, ignore_errors=True)
    (directory / "covered").mkdir(parents=True)
    for name in ("driver.c", "work.js"):
        shutil.copy(Path(__file__).parent / name, directory)
    os.chdir(directory)

    say(f"Building Duktape, plain and instrumented, in {directory}")
    build({"plain": PROBES, "instrumented": ["-fprofile-generate=raw"],
           "covered/duktape": COVERAGE})

    say("Coverage: run the build for it, and name the folder")
    run("env", "LLVM_PROFILE_FILE=covered/%m.profraw", "covered/duktape", "work.js", "1",
        quiet=True)
    run("profkit", "cov", "covered", "--root=.", "-o", "coverage/")

    say("Counting: run the instrumented build, and merge what it writes")
    for seed in TRAINING_SEEDS:
        run("env", "LLVM_PROFILE_FILE=raw/%p.profraw", "./instrumented", "work.js", "3", str(seed),
            quiet=True)
    run("profkit", "merge", "-o", "duktape.profdata", "raw")
    run("profkit", "show", "--topn=5", "duktape.profdata")
    run("profkit", "report", "-o", "report.html", "duktape.profdata")
    optimized = {"by-counts": ["-fprofile-use=duktape.profdata"]}

    say("Sampling: record the plain build, with no special hardware")
    if sample():
        optimized["by-samples"] = [*PROBES, "-fprofile-sample-use=duktape.afdo"]

    say("Rebuilding with the profiles")
    build(optimized)

    say(f"Timing each build, the best of {TIMED_RUNS} runs")
    times = best_times(["plain", *optimized])
    for name, seconds in times.items():
        print(f"{name:<12}{seconds:6.3f} s   speed-up {times['plain'] / seconds:.2f}x")

    say("Repairing: carry the counts to the next release, which is compiled but never run")
    repair()
    print(f"\nTo see the profile, open {directory / 'report.html'}")
    print(f"To see the coverage, open {directory / 'coverage' / 'index.html'}")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(f"{failure.cmd[0]} failed with status {failure.returncode}")
