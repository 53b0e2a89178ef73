"""Seeded edits to C and C++ source, of the kinds that make a profile stale.

The program does what it did before, so one workload serves every version.
"""

import random
import re

PRELUDE = """\
static volatile int edit_tracing;
static volatile unsigned edit_ticks, edit_sum;
__attribute__((noinline, unused)) static void edit_trace(int place) { edit_sum += place; }
__attribute__((unused)) static void edit_note(int place) { if (edit_tracing) edit_trace(place); }
"""

INSERTIONS = [
    "if (edit_tracing) edit_trace({n});",
    "if (edit_tracing > 1 || edit_tracing < 0) {{ edit_trace({n}); edit_ticks = 0; }}",
    "edit_note({n});",
    "if (++edit_ticks % 4 == 0) edit_sum += {n};",
    "{{ int edit_i; for (edit_i = 0; edit_i < edit_tracing; edit_i++) edit_sum += {n}; }}",
]

OPENING = re.compile(r"(\s+)(if|for|while) \(.*\) \{")
SIMPLE_IF = re.compile(r"(\s+)if \(([^;]*)\) \{")
ASSERTION = re.compile(r"\s+\w*ASSERT\(.*\);")
STATIC_FUNCTION = re.compile(r"^(?:static|DUK_LOCAL) [\w *]+?\b(\w+)\([^;{]*\) \{$", re.M)


def is_plain(lines: list[str]) -> bool:
    """Whether the lines can be moved as a whole."""
    text = "\n".join(lines)
    return text.count("{") == text.count("}") and text.count("/*") == text.count("*/") and \
        not re.search(r"^\s*#", text, re.M)


def swap_branches(lines: list[str], at: int) -> bool:
    """Turns `if (c) {a} else {b}` into `if (!(c)) {b} else {a}`."""
    found = SIMPLE_IF.fullmatch(lines[at])
    if not found or re.search(r"\w[ *&]+\w+ = ", found[2]):
        return False
    indent = found[1]
    ends = [i for i in range(at + 1, min(at + 200, len(lines)))
            if lines[i].startswith(indent + "}")][:2]
    if [lines[i] for i in ends] != [indent + "} else {", indent + "}"]:
        return False
    first, second = lines[at + 1:ends[0]], lines[ends[0] + 1:ends[1]]
    if not is_plain(first) or not is_plain(second):
        return False
    lines[at:ends[1]] = [f"{indent}if (!({found[2]})) {{", *second, lines[ends[0]], *first]
    return True


def edit(source: str, seed: int, rate: float) -> str:
    """Edits about `rate` of the branches, loops, assertions and static functions."""
    generator = random.Random(seed)
    for name in sorted(set(STATIC_FUNCTION.findall(source))):
        if generator.random() < rate:
            source = re.sub(rf"\b{name}\b", f"renamed_{generator.getrandbits(32):x}", source)
    lines = source.split("\n")
    for at in reversed(range(1, len(lines))):
        if generator.random() >= rate or swap_branches(lines, at):
            continue
        if OPENING.fullmatch(lines[at]):
            lines.insert(at + 1, generator.choice(INSERTIONS).format(n=at))
        elif ASSERTION.fullmatch(lines[at]) and lines[at - 1].endswith((";", "{")):
            lines[at] = ""
    return PRELUDE + "\n".join(lines)
