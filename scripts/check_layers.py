"""Checks that every module includes only modules from the layers above its own."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"/]+)/', re.MULTILINE)


def read_layers() -> dict[str, int]:
    lines = (ROOT / "src" / "layers.txt").read_text().splitlines()
    return {module: depth for depth, line in enumerate(lines) if not line.startswith("#")
            for module in line.split()}


def violations(layers: dict[str, int]) -> list[str]:
    found = []
    for directory in [*sorted((ROOT / "src").iterdir()), ROOT / "runtime", ROOT / "cli"]:
        module = directory.name
        if directory.is_dir() and module not in layers:
            found.append(f"{module} is missing from src/layers.txt")
            continue
        for path in sorted(directory.rglob("*.[ch]")):
            for used in sorted(set(INCLUDE.findall(path.read_text())) - {module}):
                if used not in layers or layers[used] >= layers[module]:
                    found.append(f"{path.relative_to(ROOT)}: {module} may not include {used}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(read_layers())) or None)
