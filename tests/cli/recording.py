"""Running `profkit record`, and reading what it writes."""

import bisect
import os
import platform
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import PROGRAMS, SANITIZERS, compiled, llvm, profkit, run

CAN_RECORD = pytest.mark.skipif(platform.machine() != "x86_64", reason="recording needs x86-64")
BURSTS = re.compile(r"([\d.]+)% of (\d+) bursts cut short")


def recorded(layout="-no-pie"):
    return compiled("-O2", "-g", "-D_GNU_SOURCE", "-fno-omit-frame-pointer", "-Wl,--build-id",
                    layout, PROGRAMS / "recorded.c", name="recorded")


def confined():
    return compiled("-O2", "-D_GNU_SOURCE", PROGRAMS / "confined.c", name="confined")


def record(directory, *arguments, **options):
    """At a rate that leaves no doubt about getting samples, unless the arguments give another."""
    rate = [] if "-F" in arguments else ["-F", 1000]
    return profkit("record", *rate, *arguments, cwd=directory, **options)


def summary(done):
    """The closing line's samples, branches and bursts."""
    counts = re.search(r"^recorded (\d+) samples, (\d+) branches", done.err, re.M)
    return int(counts[1]), int(counts[2]), int(BURSTS.search(done.err)[2])


@contextmanager
def started(directory, *command):
    """In a process group of its own, which is killed at the end."""
    with subprocess.Popen(["env", "--default-signal", *map(str, command)], cwd=directory, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          env={**os.environ, **SANITIZERS}, process_group=0) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def status_of(process, label):
    return Path(f"/proc/{process}/status").read_text().split(f"\n{label}:")[1].split()[0]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def may_attach():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return os.geteuid() == 0 or not scope.exists() or scope.read_text() == "0\n"


@dataclass
class Sample:
    stack: list  # Innermost first.
    branches: list  # (from, to), newest first.
    name: str = ""
    process: int = 0
    thread: int = 0

    @property
    def address(self):
        return self.stack[0]


def branches_in(text):
    return [(int(a, 16), int(b, 16)) for a, b in re.findall(r"0x(\w+)/0x(\w+)/", text)]


def read_perf_data(path):
    done = run("perf", "script", "-i", path, "-F", "comm,pid,tid,ip,brstack")
    assert done.err == ""
    return [Sample([int(address, 16)], branches_in(rest), name, int(process), int(thread))
            for name, process, thread, address, rest
            in re.findall(r"^ *(.*?) +(\d+)/(\d+) +(\w+)(.*)$", done.out, re.M)]


def read_script(path):
    text = re.sub(r"^PERF_RECORD_MMAP2.*\n", "", path.read_text(), flags=re.M)
    return [Sample([int(address, 16) for address in stack.split()], branches_in(rest))
            for stack, rest in re.findall(r"([\s0-9a-f]+) (0x.*)", text)]


class Symbols:
    """The function at an address of a program that is not position-independent, or None."""

    def __init__(self, program):
        lines = run(llvm("llvm-nm"), "-nS", "--defined-only", program).out.splitlines()
        self.rows = [(int(start, 16), int(size, 16), name)
                     for start, size, _, name in map(str.split, lines) if int(size, 16)]

    def __getitem__(self, address):
        start, size, name = self.rows[bisect.bisect(self.rows, (address + 1,)) - 1]
        return name if 0 <= address - start < size else None
