#!/usr/bin/env python3
"""What `profkit record` costs the target, and how close its profile comes to the exact one.

  bench_record.py [duktape] [threads] [rust]

LLVM has no tool to run beside it: the yardsticks are the plain run, and BOLT's instrumentation.
"""

import os
import re
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import edge_overlap
from harness import DATA, PROFKIT, ROOT, Command, llvm, peak_megabytes, run, seconds

WORK = DATA / "record"
PROGRAMS = ROOT / "bench" / "programs"
DUKTAPE = Path("/usr/share/duktape")
FOR_BOLT = ["-O2", "-fno-pic", "-no-pie", "-fuse-ld=lld", "-Wl,-q"]
COST_SECONDS, COST_PAIRS = 2.2, 11
OVERLAP_SECONDS, OVERLAP_RUNS = 1.5, 5


@dataclass
class Workload:
    name: str
    build: Command
    arguments: Sequence[object] = ()  # The number of rounds follows them.

    def binary(self) -> Path:
        path = WORK / self.name
        if not path.exists():
            run([*self.build, "-o", path])
        return path

    def lasting(self, duration: float) -> list[object]:
        """Arguments with which it runs for about that long."""
        rounds = 5
        while (taken := seconds([self.binary(), *self.arguments, rounds])) < 0.5:
            rounds *= 2
        return [*self.arguments, round(rounds * duration / taken)]


WORKLOADS = [
    Workload("duktape", [llvm("clang"), *FOR_BOLT, "-w", f"-I{DUKTAPE}", DUKTAPE / "duktape.c",
                         ROOT / "demo" / "driver.c", "-lm"], [ROOT / "demo" / "work.js"]),
    Workload("threads", [llvm("clang++"), *FOR_BOLT, "-pthread", PROGRAMS / "threads.cc"]),
    Workload("rust", ["rustc", "-O", "-Crelocation-model=static", "-Clink-arg=-Wl,-q",
                      PROGRAMS / "graphs.rs"]),
]


def record(command: Command, *options: str) -> Command:
    recorder: Command = [PROFKIT, "record", *options, "-o", WORK / "perf.data", "--"]
    if os.sched_getscheduler(0) != os.SCHED_RR:
        return [*recorder, *command]
    # Under `chrt -r`, busy threads of the recorder's own priority would keep it from sampling.
    return ["chrt", "-r", 2, *recorder, "chrt", "-r", 1, *command]


def bursts(command: Command) -> int:
    return int(re.findall(r"of (\d+) bursts", run(record(command)))[0])


def added_time(command: Command) -> float:
    """The median over pairs of runs, which cancels the machine's slow changes of pace."""
    return statistics.median(seconds(record(command)) / seconds(command)
                             for _ in range(COST_PAIRS)) - 1


def overlaps(binary: Path, arguments: Sequence[object]) -> list[float]:
    edge_overlap.exact(binary, WORK / "exact.fdata", *arguments)
    wanted = edge_overlap.edges(binary, WORK / "exact.fdata")
    scores = []
    for _ in range(OVERLAP_RUNS):
        run(record([binary, *arguments], "-F", "500"))
        run([llvm("perf2bolt"), "-p", WORK / "perf.data", "-o", WORK / "sampled.fdata", binary])
        found = edge_overlap.edges(binary, WORK / "sampled.fdata")
        scores.append(edge_overlap.overlap(wanted, found))
    return scores


def main() -> None:
    chosen = [workload for workload in WORKLOADS if workload.name in sys.argv[1:]]
    if len(chosen) != len(sys.argv[1:]):
        sys.exit(__doc__)
    WORK.mkdir(parents=True, exist_ok=True)
    print(f"{'':<10}{'added time':>12}{'bursts':>8}{'peak memory':>13}"
          f"{'overlap at -F 500':>19}{'worst':>8}")
    for workload in chosen or WORKLOADS:
        command = [workload.binary(), *workload.lasting(COST_SECONDS)]
        cost, memory = added_time(command), peak_megabytes(record(command))
        scores = overlaps(workload.binary(), workload.lasting(OVERLAP_SECONDS))
        print(f"{workload.name:<10}{cost:>12.1%}{bursts(command):>8}{memory:>10.0f} MB"
              f"{statistics.median(scores):>19.1%}{min(scores):>8.1%}", flush=True)


if __name__ == "__main__":
    main()
