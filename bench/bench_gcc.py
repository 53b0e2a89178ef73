#!/usr/bin/env python3
"""What GCC's -fauto-profile makes of Duktape with a profile from `record` and `gen`.

It is timed on other input than it was recorded with. Needs valgrind to count instructions.
"""

import os
import re
import shutil
import sys
from pathlib import Path

from harness import DATA, PROFKIT, ROOT, run, seconds

WORK = DATA / "gcc"
SCRIPT = ROOT / "demo" / "work.js"
DUKTAPE: list[object] = ["-O2", "-g", "-w", "-I/usr/share/duktape", "/usr/share/duktape/duktape.c",
                         ROOT / "demo" / "driver.c", "-lm"]
OTHER_SEED, TIMINGS = 7, 9


def build(gcc: str, release: str) -> tuple[Path, Path]:
    """The plain program, and the one that was built with its profile."""
    plain, tuned = WORK / f"plain-{release}", WORK / f"tuned-{release}"
    if not plain.exists():
        run([gcc, *DUKTAPE, "-o", plain])
    if not tuned.exists():
        recording, profile = WORK / f"{release}.data", WORK / f"{release}.gcov"
        run([PROFKIT, "record", "-F", 500, "-o", recording, "--", plain, SCRIPT, 60])
        run([PROFKIT, "gen", "--format=gcc", f"--binary={plain}", f"--perfdata={recording}",
             "-o", profile])
        run([gcc, *DUKTAPE, f"-fauto-profile={profile}", "-o", tuned])
    return plain, tuned


def instructions(program: Path) -> int:
    report = run(["valgrind", "--tool=cachegrind", "--cache-sim=no",
                  "--cachegrind-out-file=/dev/null", program, SCRIPT, 2, OTHER_SEED])
    return int(re.findall(r"I +refs: +([\d,]+)", report)[0].replace(",", ""))


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    path = f"{os.environ['PATH']}:{ROOT / 'build' / 'tools' / 'bin'}"
    print(f"\n{'Duktape, -O2':<16}{'plain':>10}{'profiled':>10}{'faster':>9}{'instructions':>15}")
    for name in ("gcc", "x86_64-conda-linux-gnu-gcc"):
        gcc = shutil.which(name, path=path)
        if not gcc:
            print(f"{name} is not installed")
            continue
        release = run([gcc, "-dumpfullversion"]).strip()
        programs = build(gcc, release)
        commands: list[list[object]] = [[program, SCRIPT, 20, OTHER_SEED] for program in programs]
        if run(commands[0]) != run(commands[1]):
            sys.exit("the optimized Duktape gives another output")
        times = [[seconds(command) for command in commands] for _ in range(TIMINGS)]
        before, after = (min(side) for side in zip(*times))
        change = instructions(programs[1]) / instructions(programs[0]) - 1
        print(f"{'GCC ' + release:<16}{before:>8.3f} s{after:>8.3f} s{before / after:>8.2f}x"
              f"{change:>+15.1%}", flush=True)


if __name__ == "__main__":
    main()
