"""Merging instrumented profiles, beside llvm-profdata."""

import statistics
import tempfile
from pathlib import Path

from bench_coverage import googletest_workload
from harness import (PROFKIT, Command, compare, llvm, merge_workloads, peak_megabytes,
                     print_heading, seconds)


def write_list(path: Path, files: list[Path]) -> str:
    path.write_text("".join(f"{file}\n" for file in files))
    return f"--input-files={path}"


def median_seconds(command: Command) -> float:
    return statistics.median(seconds(command) for _ in range(7))


def print_bounds(merge: list[object], files: list[Path], scratch: Path, speedup: float) -> None:
    """The limit is reading the inputs and copying the output. The serial share is Amdahl's."""
    one, two = (median_seconds([PROFKIT, *merge, "-j", threads]) for threads in (1, 2))
    copying = median_seconds(["sh", "-c", 'cat "$@" >/dev/null && cp "$0" "$0.copy"',
                              scratch / "out", *files])
    print(f"  limit {speedup * two / copying:.0f}x, serial share {2 * two / one - 1:.0%}")


def main() -> None:
    data = merge_workloads()
    cov, pgo, indexed = (sorted((data / name).iterdir()) for name in ("cov", "pgo", "indexed"))
    several = sorted((googletest_workload() / "raw").iterdir())
    with tempfile.TemporaryDirectory(dir=data) as directory:
        scratch = Path(directory)

        def merge(files: list[Path]) -> list[object]:
            return ["merge", write_list(scratch / "list", files), "-o", scratch / "out"]

        print_heading("Instrumented profiles")
        for name, files in (("cov/, 200 raw files", cov), ("pgo/, 200 raw files with values", pgo),
                            ("indexed/, 20 files", indexed), ("one raw file", cov[:1]),
                            (f"{len(several)} raw files of many binaries", several)):
            arguments = merge(files)
            result = compare(name, [llvm("llvm-profdata"), *arguments], [PROFKIT, *arguments], 3)
            print_bounds(arguments, files, scratch, result.speedup)
        for count in (200, 20000):
            peak = peak_megabytes([PROFKIT, *merge(pgo * (count // len(pgo)))])
            print(f"Peak memory for {count} files of pgo/: {peak:.0f} MB")


if __name__ == "__main__":
    main()
