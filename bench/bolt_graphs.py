#!/usr/bin/env python3
"""Compares profkit's control-flow graphs with those that llvm-bolt prints.

  bolt_graphs.py BINARY...    prints the agreement, and the first differences

BOLT's "simple" functions are those that it can optimize. In the others it may lack edges.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path

from harness import PROFKIT, llvm


@dataclass
class Graph:
    """One fragment. Everything is an offset from its start."""
    blocks: set[int] = field(default_factory=set)
    edges: set[tuple[int, int]] = field(default_factory=set)  # From block to block.
    landing_pads: set[int] = field(default_factory=set)
    # BOLT's: the instructions that fdata may name. Ours: those that we would name.
    sources: set[int] = field(default_factory=set)
    is_simple: bool = True

    def shape(self) -> tuple[object, ...]:
        return self.blocks, self.edges, self.landing_pads


def output_of(*command: object, program: Path | None = None) -> str:
    return subprocess.run([str(word) for word in command], executable=program, check=True,
                          capture_output=True, text=True, errors="replace").stdout


BOLT_LINE = re.compile(r"^(?P<label>\S+) \(\d+ instructions|^  (?P<pad>Landing Pad)$"
                       r"|^  Input offset: (?P<start>\w+)|# Offset: (?P<source>\d+)"
                       r"|^  Successors: (?P<successors>.*)", re.M)


def parse_bolt_function(text: str) -> Graph:
    graph = Graph(is_simple="IsSimple    : 1" in text)
    starts: dict[str, int] = {}
    links: list[tuple[str, str]] = []
    pads: list[str] = []
    label = ""
    for line in BOLT_LINE.finditer(text):
        if line["label"]:
            label = line["label"]
        elif line["pad"]:
            pads.append(label)
        elif line["successors"]:
            links += [(label, to) for to in line["successors"].split(", ")]
        elif line["source"]:
            graph.sources.add(int(line["source"]))
        elif not label.startswith(".LTC"):  # BOLT makes these up for conditional tail calls.
            starts[label] = int(line["start"], 16)
    graph.blocks = set(starts.values())
    graph.edges = {(starts[a], starts[b]) for a, b in links if a in starts and b in starts}
    graph.landing_pads = {starts[pad] for pad in pads}
    return graph


def bolt_graphs(binary: Path) -> dict[str, Graph]:
    # Address translation makes BOLT keep the offsets of blocks and instructions.
    text = output_of(llvm("llvm-bolt"), binary, "--print-cfg", "--enable-bat", "--lite=0",
                     "--no-threads", "-o", "/dev/null")
    functions = re.findall(r'^Binary Function "([^"]*?)(?:\(\*\d+\))?" after building cfg(.*?)'
                           r"^End of Function", text, re.M | re.S)
    return {name: parse_bolt_function(body) for name, body in functions}


def our_lines(binary: Path, profkit: Path) -> list[list[str]]:
    text = output_of("perf2bolt", "--print-cfg", binary, program=profkit)
    return [line.split() for line in text.splitlines()]


def our_graphs(binary: Path, profkit: Path = PROFKIT) -> dict[str, Graph]:
    graphs: dict[str, Graph] = {}
    graph, block = Graph(), 0
    for kind, place, *rest in our_lines(binary, profkit):
        if kind in ("function", "fragment"):
            graph = graphs[place] = Graph()
        elif kind == "block":
            block = int(place, 16)
            graph.blocks.add(block)
            if "landing-pad" in rest:
                graph.landing_pads.add(block)
        elif kind in ("next", "jump", "case") and rest[1].startswith("+"):
            graph.edges.add((block, int(rest[1], 16)))
            if "hidden" not in rest and "dead" not in rest:
                graph.sources.add(int(place, 16))
    return graphs


def every_edge(binary: Path, profkit: Path = PROFKIT) -> str:
    """fdata that counts each edge and direct call that we take to be possible."""
    def spell(place: str) -> str:
        name, _, offset = place.partition("+0x")
        return "0 [unknown] 0" if name == "[unknown]" else f"1 {name or fragment} {offset or 0}"

    lines = []
    for kind, place, *rest in our_lines(binary, profkit):
        if kind in ("function", "fragment"):
            fragment = place
        elif kind == "call" and rest[1].startswith("+") and rest[1] != "+0x0":
            continue  # BOLT has no place for a call into the middle of its own function.
        elif rest[:1] == ["->"] and "hidden" not in rest and "dead" not in rest:
            lines.append(f"{spell(place)} {spell(rest[1])} 0 1\n")
    return "".join(lines)


def stale_functions(binary: Path, profkit: Path = PROFKIT) -> list[str]:
    """The functions that BOLT could optimize, but whose profile it drops, given every edge."""
    with tempfile.NamedTemporaryFile("w") as fdata:
        fdata.write(every_edge(binary, profkit))
        fdata.flush()
        text = output_of(llvm("llvm-bolt"), binary, "-data", fdata.name, "--report-stale",
                         "--no-threads", "-o", "/dev/null")
    if "have non-empty execution profile" not in text:
        sys.exit(f"llvm-bolt did not read the profile of {binary}")
    return re.findall(r"^  (\S+)$", text.partition("Functions with stale profile:")[2], re.M)


@dataclass
class Agreement:
    functions: int = 0
    edges: int = 0
    differing: list[str] = field(default_factory=list)
    shared_edges: int = 0
    extra_edges: int = 0

    def __str__(self) -> str:
        return (f"{self.functions - len(self.differing)} of {self.functions} functions the same, "
                f"{self.shared_edges} of {self.edges} edges found, {self.extra_edges} more")


def compare(theirs: dict[str, Graph], ours: dict[str, Graph], simple: bool) -> Agreement:
    result = Agreement()
    for name, wanted in theirs.items():
        if wanted.is_simple != simple:
            continue
        found = ours.get(name, Graph())
        result.functions += 1
        result.edges += len(wanted.edges)
        result.shared_edges += len(wanted.edges & found.edges)
        result.extra_edges += len(found.edges - wanted.edges)
        if wanted.shape() != found.shape() or not found.sources <= wanted.sources:
            result.differing.append(name)
    return result


def print_difference(what: str, wanted: Set[object], found: Set[object]) -> None:
    if wanted != found:
        print(f"    {what}: lacks {[*wanted - found][:4]}, adds {[*found - wanted][:4]}")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for binary in map(Path, sys.argv[1:]):
        theirs, ours = bolt_graphs(binary), our_graphs(binary)
        for simple in (True, False):
            result = compare(theirs, ours, simple)
            print(f"{binary.name}, {'simple' if simple else 'other'}: {result}")
            for name in result.differing[:3]:
                wanted, found = theirs[name], ours.get(name, Graph())
                print(f"  {name}")
                print_difference("blocks", wanted.blocks, found.blocks)
                print_difference("edges", wanted.edges, found.edges)
                print_difference("landing pads", wanted.landing_pads, found.landing_pads)
                print_difference("sources", found.sources & wanted.sources, found.sources)
        print(f"{binary.name}, stale with every edge counted: {stale_functions(binary)}")


if __name__ == "__main__":
    main()
