"""Merging instrumented profiles, beside llvm-profdata."""

import resource
import statistics
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench_coverage import googletest_workload
from harness import PROFKIT, Command, llvm, merge_workloads, peak_megabytes, seconds

# The merges are short, so each turn of LLVM's is followed by several of ours.
ROUNDS, TURNS = 3, 5


@dataclass
class Timing:
    wall: float
    cpu: float


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_to(output: Path, command: Command) -> Timing:
    """The output is new. Replacing one that was just written would time the disk."""
    output.unlink(missing_ok=True)
    before = children_cpu()
    wall = seconds(command)
    return Timing(wall, children_cpu() - before)


def wall_of(timings: Iterable[Timing]) -> float:
    return statistics.median(timing.wall for timing in timings)


def merge_arguments(files: list[Path], scratch: Path) -> list[object]:
    (scratch / "list").write_text("".join(f"{file}\n" for file in files))
    return ["merge", f"--input-files={scratch / 'list'}", "-o", scratch / "out"]


def print_row(name: str, files: list[Path], scratch: Path) -> None:
    merge, out, copy = merge_arguments(files, scratch), scratch / "out", scratch / "copy"
    their_command, our_command = [llvm("llvm-profdata"), *merge], [PROFKIT, *merge]
    copying = ["sh", "-c", 'to=$1; shift; cat "$@" >/dev/null && cp --reflink=never "$0" "$to"',
               out, copy, *files]
    their_memory, our_memory = peak_megabytes(their_command), peak_megabytes(our_command)
    theirs, ours, one, two, copies = [], [], [], [], []
    for _ in range(ROUNDS):
        theirs.append(time_to(out, their_command))
        for _ in range(TURNS):
            ours.append(time_to(out, our_command))
            one.append(time_to(out, [*our_command, "-j", 1]))
            two.append(time_to(out, [*our_command, "-j", 2]))
        copies.append(time_to(copy, copying))
    # The first is the share of the work that is done while the other of two threads is idle. The
    # second is Amdahl's, which also counts what two busy processors take from each other.
    alone = statistics.median(2 * timing.wall / timing.cpu - 1 for timing in two)
    serial = 2 * wall_of(two) / wall_of(one) - 1
    print(f"{name:<34}{wall_of(theirs):>8.3f} s{wall_of(ours):>8.3f} s"
          f"{wall_of(theirs) / wall_of(ours):>8.1f}x{wall_of(theirs) / wall_of(copies):>6.0f}x"
          f"{alone:>7.0%}{serial:>8.0%}{their_memory:>7.0f} MB{our_memory:>7.0f} MB", flush=True)


def main() -> None:
    data = merge_workloads()
    cov, pgo, indexed = (sorted((data / name).iterdir()) for name in ("cov", "pgo", "indexed"))
    several = sorted((googletest_workload() / "raw").iterdir())
    with tempfile.TemporaryDirectory(dir=data) as directory:
        scratch = Path(directory)
        print(f"\n{'Instrumented profiles':<34}{'LLVM':>10}{'profkit':>10}{'faster':>9}{'limit':>7}"
              f"{'alone':>7}{'serial':>8}{'LLVM':>10}{'profkit':>10}")
        for name, files in (("cov/, 200 raw files", cov), ("pgo/, 200 raw files with values", pgo),
                            ("indexed/, 20 files", indexed), ("one raw file", cov[:1]),
                            (f"{len(several)} raw files of many binaries", several)):
            print_row(name, files, scratch)
        for count in (200, 20000):
            peak = peak_megabytes([PROFKIT, *merge_arguments(pgo * (count // len(pgo)), scratch)])
            print(f"Peak memory for {count} files of pgo/: {peak:.0f} MB")


if __name__ == "__main__":
    main()
