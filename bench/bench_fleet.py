#!/usr/bin/env python3
"""profkit fleet: many recordings beside one of their size, the cache, and accuracy.

  bench_fleet.py [speed] [accuracy]     (default: both)
"""

import json
import shutil
import statistics
import struct
import sys
import time
from pathlib import Path

import edge_overlap
from bench_match import DUKTAPE, PROBES, SCRIPT
from harness import DATA, PROFKIT, ROOT, Command, llvm, peak_megabytes, run, seconds
from source_edits import edit

WORK = DATA / "fleet"
STORE = WORK / "store"
COUNT, DISTINCT = 1000, 20
RECORDS_FIELD = 40  # Of perf.data's header: the offset and the size of the records.


def release(number: int) -> Path:
    """Each is the one before, with edits at 5% of its branches, assertions and functions."""
    program = STORE / f"duk-{number}"
    if not program.exists():
        source = (DUKTAPE / "duktape.c").read_text()
        for seed in range(number):
            source = edit(source, 3 + seed, 0.05).replace("edit_", f"edit{seed}_")
        STORE.mkdir(parents=True, exist_ok=True)
        (WORK / "duktape.c").write_text(source)
        run([llvm("clang"), *PROBES, "-Wl,--build-id", f"-I{DUKTAPE}", "duktape.c",
             ROOT / "demo" / "driver.c", "-lm", "-o", program], cwd=WORK)
    return program


def recording(number: int, name: str, rate: int, rounds: int, seed: int) -> Path:
    path = WORK / "recordings" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        run([PROFKIT, "record", "-F", rate, "-o", path, release(number), SCRIPT, rounds, seed])
    return path


def join(recordings: list[Path], output: Path) -> None:
    """One recording that has the records of all, and no features."""
    with open(output, "wb") as joined:
        for path in recordings:
            data = path.read_bytes()
            start, size = struct.unpack_from("<QQ", data, RECORDS_FIELD)
            joined.write(data[start if joined.tell() else 0:start + size])
        size = joined.tell() - start
        joined.seek(RECORDS_FIELD + 8)
        joined.write(struct.pack("<Q", size) + bytes(48))


def fleet(new: int, *arguments: object) -> Command:
    return [PROFKIT, "fleet", f"--binaries={STORE}", f"--binary={release(new)}",
            "-o", WORK / "out.fdata", *arguments]


def measure(title: str, command: Command, fresh: list[Path] | None = None) -> float:
    """The `fresh` files count as new in each run."""
    def once() -> float:
        for path in fresh or []:
            path.touch()
        return seconds(command)
    memory = peak_megabytes(command)
    median = statistics.median(once() for _ in range(5))
    print(f"{title:<44}{median:>8.3f} s{memory:>7.0f} MB", flush=True)
    return median


def bench_speed() -> None:
    many, one, cache = WORK / "many", WORK / "one.data", WORK / "cache"
    files = [many / f"{number}.data" for number in range(COUNT)]
    if not one.exists():
        many.mkdir(parents=True, exist_ok=True)
        for number, path in enumerate(files):
            seed = number % DISTINCT
            shutil.copy(recording(0, f"small-{seed}", 100, 10, seed), path)
        join(files, one)
    print(f"\n{COUNT} recordings of {one.stat().st_size / COUNT / 1e6:.1f} MB")
    alone = measure("One recording of their size", fleet(0, "--half-life=none", one))
    apart = measure("All of them", fleet(0, many))
    measure("A tenth of them", fleet(0, *files[:COUNT // 10]))
    measure("All of them, on one thread", fleet(0, "-j1", many))
    shutil.rmtree(cache, ignore_errors=True)
    time.sleep(0.1)
    cached = measure("From the cache, 1% of them new", fleet(0, f"--cache={cache}", many),
                     files[:COUNT // 100])
    size = sum(path.stat().st_size for path in cache.iterdir()) / COUNT
    print(f"Apart they take {apart / alone:.2f} times as long. The cache is {apart / cached:.1f}x "
          f"faster, with {size / 1e3:.0f} kB for each.")
    packed = WORK / "packed.data"
    if not packed.exists():
        run([PROFKIT, "record", "-z", "-F", 500, "-o", packed, release(0), SCRIPT, 100])
    samples = json.loads(run([PROFKIT, "show", "--json", packed]))["samples"]
    measure(f"{samples} samples by record -z ({packed.stat().st_size / 1e6:.1f} MB)",
            fleet(0, "-j1", "--partial", packed))


def bench_accuracy() -> None:
    exact = WORK / "exact.fdata"
    if not exact.exists():
        edge_overlap.exact(release(2), exact, SCRIPT)
    wanted = edge_overlap.edges(release(2), exact)
    print("\nEdge overlap with the exact profile of release 2")
    for title, numbers, each in [("releases 0 and 1", [0, 1], 3), ("releases 0 and 1", [0, 1], 25),
                                 ("release 2 itself", [2, 2], 3)]:
        inputs = [recording(number, f"{number}-{i}-{seed}", 200, 50, seed)
                  for i, number in enumerate(numbers) for seed in range(1, each + 1)]
        run(fleet(2, *inputs))
        score = edge_overlap.overlap(wanted, edge_overlap.edges(release(2), WORK / "out.fdata"))
        print(f"{f'{len(inputs)} recordings of {title}':<44}{score:>8.1%}")
        measure("  The whole job", fleet(2, *inputs))


def main() -> None:
    parts = {"speed": bench_speed, "accuracy": bench_accuracy}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
