"""Times profkit beside an LLVM tool, in one run, and prints the ratios."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROFKIT = ROOT / "build" / "profkit"
# Generated inputs are large and slow to make, so they are kept between runs.
DATA = Path(os.environ.get("PROFKIT_BENCH_DATA", ROOT / "build" / "bench"))

Command = Sequence[object]


def llvm(tool: str) -> str:
    return f"/usr/lib/llvm-22/bin/{tool}"


def run(command: Command, env: dict[str, str] | None = None, cwd: Path | None = None) -> str:
    """Runs a command that must succeed, and returns what it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=cwd,
                          env={**os.environ, **(env or {})}, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"failed: {' '.join(words)[:500]}\n{done.stdout[-2000:]}")
    return done.stdout


def seconds(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def peak_megabytes(command: Command) -> float:
    """Peak resident memory, mapped input files included."""
    with tempfile.NamedTemporaryFile("r") as report:
        run(["/usr/bin/time", "-f", "%M", "-o", report.name, *command])
        return int(report.read()) * 1024 / 1e6


@dataclass
class Comparison:
    speedup: float
    memory_share: float
    their_seconds: float


def print_heading(title: str) -> None:
    print(f"\n{title:<34}{'LLVM':>10}{'profkit':>10}{'faster':>9}"
          f"{'LLVM':>10}{'profkit':>10}{'share':>8}")


def compare(name: str, theirs: Command, ours: Command, rounds: int = 5) -> Comparison:
    """Prints median wall times and peak memory. Measuring memory also warms the page cache."""
    their_memory, our_memory = peak_megabytes(theirs), peak_megabytes(ours)
    times = [(seconds(theirs), seconds(ours)) for _ in range(rounds)]
    their_time, our_time = (statistics.median(side) for side in zip(*times))
    result = Comparison(their_time / our_time, our_memory / their_memory, their_time)
    print(f"{name:<34}{their_time:>8.3f} s{our_time:>8.3f} s{result.speedup:>8.1f}x"
          f"{their_memory:>7.0f} MB{our_memory:>7.0f} MB{result.memory_share:>8.0%}", flush=True)
    return result


def print_bounds(result: Comparison, ours: Command, inputs: Sequence[Path], output: Path,
                 rounds: int = 7) -> None:
    """The limit is reading the inputs and copying the output. The serial share is Amdahl's."""
    copy = Path(f"{output}.copy")
    commands = ([*ours, "-j", 1], [*ours, "-j", 2],
                ["sh", "-c", 'cat "$@" >/dev/null && cp "$0" "$0.copy"', output, *inputs])
    # They take turns, so that a slow spell of the machine does not fall on one of them.
    times = [[seconds(command) for command in commands] for _ in range(rounds)]
    one, two, copying = (statistics.median(column) for column in zip(*times))
    copy.unlink()
    print(f"  limit {result.their_seconds / copying:.0f}x, serial share {2 * two / one - 1:.0%}",
          flush=True)


def merge_workloads() -> Path:
    """The directory that holds cov/, pgo/, indexed/ and sample/."""
    directory = DATA / "merge"
    if not (directory / "sample" / "cs-2.extbin").exists():
        print(f"Generating the workloads in {directory} (2 GB, a few minutes)", flush=True)
        run([sys.executable, ROOT / "bench" / "make_merge_workloads.py", directory])
    return directory
