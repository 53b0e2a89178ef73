#!/usr/bin/env python3
"""Scores a BOLT profile against the exact profile of the same binary.

  edge_overlap.py exact BINARY OUT.fdata [ARG...]    run BINARY under BOLT's instrumentation
  edge_overlap.py score BINARY EXACT PROFILE [BOLT FLAG...]

Both profiles pass through llvm-bolt, so an edge that BOLT refuses counts as lost.
The score is the sum over CFG edges of the smaller normalised count: 100% is identical.
Functions that the instrumentation passes over are left out.
Link BINARY with -Wl,-q, and with -no-pie so that BOLT handles every jump table.
"""

import bisect
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from harness import llvm, run

FIELD = re.compile(
    r"^  - name: +(?P<name>\S+)|^      - bid: +(?P<block>\d+)|succ: +\[(?P<succ>[^\]]*)\]", re.M)

# Each edge's share of all counts, by (function, block, successor).
Edges = dict[tuple[str, str, str], float]


def exact(binary: Path, output: Path, *arguments: object) -> None:
    """Writes the exact profile of `binary arguments` to `output`."""
    with tempfile.TemporaryDirectory() as directory:
        instrumented = Path(directory) / "instrumented"
        run([llvm("llvm-bolt"), binary, "-instrument", f"--instrumentation-file={output.resolve()}",
             "-o", instrumented])
        run([instrumented, *arguments])


def edges(binary: Path, profile: Path, *bolt_flags: str) -> Edges:
    """The profile's edges, as BOLT understands them."""
    with tempfile.TemporaryDirectory() as directory:
        yaml = Path(directory) / "profile.yaml"
        run([llvm("llvm-bolt"), binary, "-data", profile, *bolt_flags, "-w", yaml,
             "-o", Path(directory) / "output"])
        text = yaml.read_text()
    counts: Counter[tuple[str, str, str]] = Counter()
    name = block = ""
    for field in FIELD.finditer(text):
        name, block = field["name"] or name, field["block"] or block
        for target, count in re.findall(r"bid: +(\d+),\s+cnt: +(\d+)", field["succ"] or ""):
            counts[name, block, target] += int(count)
    total = sum(counts.values()) or 1
    return {edge: count / total for edge, count in counts.items()}


def where_counted(wanted: Edges, found: Edges) -> Edges:
    """BOLT leaves some functions uninstrumented, so they have no exact counts to compare with."""
    counted = {edge[0] for edge, share in wanted.items() if share}
    kept = {edge: share for edge, share in found.items() if edge[0] in counted}
    total = sum(kept.values())
    return {edge: share / total for edge, share in kept.items() if share}


def conditional_jumps(binary: Path) -> list[int]:
    """Their addresses, in order."""
    code = run([llvm("llvm-objdump"), "-d", "--no-show-raw-insn", binary])
    return [int(address, 16) for address in re.findall(r"^ *(\w+):\s+j(?!mp)\w+\s", code, re.M)]


def both_ways(jumps: list[int], taken: Counter[int], passed: Counter[int]) -> Edges:
    counts = {(hex(jump), "", way): count for jump in jumps
              for way, count in (("taken", taken[jump]), ("passed", passed[jump])) if count > 0}
    total = sum(counts.values()) or 1
    return {edge: count / total for edge, count in counts.items()}


def callgrind(output: Path) -> list[object]:
    """BOLT cannot instrument a stripped program, but this prefix counts its jumps exactly."""
    return ["valgrind", "-q", "--tool=callgrind", "--collect-jumps=yes", "--dump-instr=yes",
            "--dump-line=no", "--compress-pos=no", "--compress-strings=no", "--skip-plt=no",
            f"--callgrind-out-file={output}"]


def counted_jumps(binary: Path, jumps: list[int], counts: Path) -> Edges:
    """The two edges of each conditional jump, from what callgrind wrote."""
    reached: Counter[int] = Counter()
    taken: Counter[int] = Counter()
    is_ours, previous = False, ""
    for line in counts.read_text().splitlines():
        if line.startswith("ob="):
            is_ours = line[3:] == str(binary)
        elif is_ours and line.startswith("0x") and not previous.startswith("calls="):
            address, *cost = line.split()
            reached[int(address, 16)] += int(cost[0]) if cost else 0
            if previous.startswith("jcnd="):
                taken[int(address, 16)] += int(previous[5:].split("/")[0])
        previous = line
    return both_ways(jumps, taken, reached - taken)


def sampled_jumps(binary: Path, jumps: list[int], script: Path) -> Edges:
    """The same from perf script text of one process, whose code is at its file offset."""
    text = script.read_text()
    mapping = rf"\[(\w+)\(\w+\) @ (\w+) .* {re.escape(str(binary))}$"
    start, offset = re.findall(mapping, text, re.M)[0]
    bias = int(start, 16) - int(offset, 16)
    ranges: Counter[tuple[str, str]] = Counter()
    ranges.update(re.findall(r"(?= 0x(\w+)/\S+  0x\w+/0x(\w+)/)", text))
    taken: Counter[int] = Counter()
    passed: Counter[int] = Counter()
    for (last, first), count in ranges.items():
        low, high = int(first, 16) - bias, int(last, 16) - bias
        taken[high] += count
        for jump in jumps[bisect.bisect_left(jumps, low):bisect.bisect_left(jumps, high)]:
            passed[jump] += count
    return both_ways(jumps, taken, passed)


def losses(wanted: Edges, found: Edges) -> dict[str, float]:
    """The share of `wanted` that `found` lacks, by function."""
    lost: dict[str, float] = defaultdict(float)
    for edge, share in wanted.items():
        lost[edge[0]] += max(share - found.get(edge, 0), 0)
    return lost


def overlap(wanted: Edges, found: Edges) -> float:
    """From 0 to 1."""
    return sum(min(share, found.get(edge, 0)) for edge, share in wanted.items())


def print_score(binary: Path, exact_profile: Path, profile: Path, *bolt_flags: str) -> None:
    wanted, found = edges(binary, exact_profile), edges(binary, profile, *bolt_flags)
    if not wanted:
        sys.exit(f"{exact_profile} has no edges for {binary}")
    found = where_counted(wanted, found)
    for name, share in sorted(losses(wanted, found).items(), key=lambda loss: -loss[1])[:5]:
        print(f"{share:7.1%} lost in {name}")
    print(f"overlap {overlap(wanted, found):.1%}")


def main() -> None:
    match sys.argv[1:]:
        case ["exact", binary, output, *arguments]:
            exact(Path(binary), Path(output), *arguments)
        case ["score", binary, exact_profile, profile, *flags]:
            print_score(Path(binary), Path(exact_profile), Path(profile), *flags)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
