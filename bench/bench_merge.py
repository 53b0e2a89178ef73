"""Merging instrumented profiles, beside llvm-profdata."""

import tempfile
from pathlib import Path

from bench_coverage import googletest_workload
from harness import (PROFKIT, compare, llvm, merge_workloads, peak_megabytes, print_bounds,
                     print_heading)


def write_list(path: Path, files: list[Path]) -> str:
    path.write_text("".join(f"{file}\n" for file in files))
    return f"--input-files={path}"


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
            print_bounds(result, [PROFKIT, *arguments], files, scratch / "out")
        for count in (200, 20000):
            peak = peak_megabytes([PROFKIT, *merge(pgo * (count // len(pgo)))])
            print(f"Peak memory for {count} files of pgo/: {peak:.0f} MB")


if __name__ == "__main__":
    main()
