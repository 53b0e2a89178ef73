"""Checks the shape of the source: layers, circles of includes, struct tags and who sees libelf."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)
ELFUTILS = re.compile(r"^\s*#\s*include\s+<(libelf\.h|gelf\.h|dwarf\.h|elfutils/lib)", re.MULTILINE)
TAG = re.compile(r"\b(?:struct|union) (\w+) \{$", re.MULTILINE)
READERS_OF_ELF = {"object", "code"}

# The text of each file, by the name that an #include gives it.
Sources = dict[str, str]


def read_sources(root: Path) -> Sources:
    return {path.relative_to(root).as_posix().removeprefix("src/"): path.read_text()
            for folder in ("src", "runtime", "cli", "include")
            for path in sorted((root / folder).rglob("*.[ch]"))}


def read_layers(root: Path) -> dict[str, int]:
    lines = (root / "src" / "layers.txt").read_text().splitlines()
    layers = {module: depth for depth, line in enumerate(lines) if not line.startswith("#")
              for module in line.split()}
    return {"include": 0, **layers}


def module_of(name: str) -> str:
    return name.split("/")[0]


def wrong_layers(sources: Sources, layers: dict[str, int]) -> Iterator[str]:
    for module in sorted(set(map(module_of, sources)) - set(layers)):
        yield f"{module} is missing from src/layers.txt"
    for name, text in sources.items():
        module = module_of(name)
        used = {module_of(header) for header in INCLUDE.findall(text) if "/" in header}
        for other in sorted(used - {module}):
            if module in layers and layers.get(other, layers[module]) >= layers[module]:
                yield f"{name}: {module} may not include {other}"


def circles(sources: Sources) -> Iterator[str]:
    """A .c file and its header count as one. So does a folder, among the folders beside it."""
    uses: dict[str, set[str]] = defaultdict(set)
    for name, text in sources.items():
        for header in INCLUDE.findall(text):
            ours, theirs = name[:-2].split("/"), header[:-2].split("/")
            if ours != theirs:
                uses["/".join(ours)].add("/".join(theirs))
            for depth in range(2, min(len(ours), len(theirs))):
                if ours[:depth - 1] == theirs[:depth - 1] and ours[:depth] != theirs[:depth]:
                    uses["/".join(ours[:depth]) + "/"].add("/".join(theirs[:depth]) + "/")
    while True:
        try:
            TopologicalSorter({user: sorted(used) for user, used in uses.items()}).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            yield (f"a circle of includes: {' -> '.join(circle)}. Keep the types that they share "
                   "apart from the code that calls them all")
            uses[circle[0]].remove(circle[1])


def repeated_tags(sources: Sources) -> Iterator[str]:
    definers = defaultdict(list)
    for name, text in sources.items():
        for tag in TAG.findall(text):
            definers[tag].append(name)
    for tag, names in definers.items():
        if len(names) > 1:
            yield f"struct {tag} is defined more than once: in {' and '.join(names)}. Rename one"


def elfutils_leaks(sources: Sources) -> Iterator[str]:
    """Also through the headers of the modules that may use it."""
    seeing: set[str] = set()
    more = {name for name, text in sources.items() if ELFUTILS.search(text)}
    while more:
        seeing |= more
        more = {name for name, text in sources.items()
                if not more.isdisjoint(INCLUDE.findall(text))} - seeing
    for name in sorted(seeing):
        if module_of(name) not in READERS_OF_ELF:
            yield f"{name}: only object and code may see libelf and libdw"


def violations(root: Path) -> list[str]:
    sources = read_sources(root)
    return [*wrong_layers(sources, read_layers(root)), *circles(sources), *repeated_tags(sources),
            *elfutils_leaks(sources)]


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]) if sys.argv[1:] else ROOT)) or None)
