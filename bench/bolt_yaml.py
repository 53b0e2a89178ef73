"""Has llvm-bolt turn fdata into YAML with probes."""

import subprocess
import time
from pathlib import Path

from harness import llvm


def write_yaml(binary: Path, fdata: Path, yaml: Path) -> None:
    """llvm-bolt 22 may crash or hang once the file is whole, so the file alone is judged."""
    def is_whole() -> bool:
        return yaml.exists() and yaml.read_bytes().endswith(b"\n...\n")

    yaml.unlink(missing_ok=True)
    deadline = time.monotonic() + 300
    with subprocess.Popen([llvm("llvm-bolt"), binary, "-data", fdata, "-w", yaml, "-o", "/dev/null",
                           "--profile-write-pseudo-probes"],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as bolt:
        while bolt.poll() is None and not is_whole() and time.monotonic() < deadline:
            time.sleep(0.05)
        bolt.kill()
    if not is_whole():
        raise RuntimeError(f"llvm-bolt did not finish {yaml}")
