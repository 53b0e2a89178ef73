"""Sample profiles: merge, convert, show and overlap, beside llvm-profdata."""

import sys
import tempfile
from pathlib import Path

from harness import PROFKIT, compare, llvm, merge_workloads, print_heading, run

PROFDATA = llvm("llvm-profdata")
# The first four have a target: 8 times faster, in a third of the memory.
MERGES = {
    "merge 3 flat": "flat-0.extbin flat-1.extbin flat-2.extbin",
    "merge 3 with contexts": "cs-0.extbin cs-1.extbin cs-2.extbin",
    "flat text to extbinary": "flat-0.txt",
    "context text to extbinary": "cs-0.txt",
    "extbinary to text": "--text flat-0.extbin",
    "compress, with MD5 names": "--compress-all-sections --use-md5 flat-0.extbin",
    "nest contexts": "--convert-sample-profile-layout=nest cs-0.extbin",
    "merge cold contexts": "--sample-merge-cold-context --profile-summary-cold-count=100 "
                           "cs-0.extbin",
}
REPORTS = {
    "show": "show flat-0.extbin",
    "overlap": "overlap flat-0.extbin flat-1.extbin",
}


def arguments(line: str) -> list[object]:
    directory = merge_workloads() / "sample"
    return [directory / word if "." in word else word for word in line.split()]


def dump(profile: Path) -> str:
    return run([PROFDATA, "merge", "--sample", "--text", profile, "-o", "-"])


def main() -> None:
    """Arguments choose the cases whose names contain them."""
    print_heading("Sample profiles")
    cases = {name: f"merge {line}" for name, line in MERGES.items()} | REPORTS
    with tempfile.TemporaryDirectory() as scratch:
        theirs, ours = Path(scratch, "theirs"), Path(scratch, "ours")
        for name, line in cases.items():
            if sys.argv[1:] and not any(part in name for part in sys.argv[1:]):
                continue
            words = [*arguments(line), "--sample", "-o"]
            compare(name, [PROFDATA, *words, theirs], [PROFKIT, *words, ours], rounds=3)
            if theirs.read_bytes() != ours.read_bytes() and (
                    name in REPORTS or dump(theirs) != dump(ours)):
                sys.exit(f"{name}: the results differ")


if __name__ == "__main__":
    main()
