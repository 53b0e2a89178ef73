"""Building programs with profkit's runtime, and reading what they write with LLVM's own tool."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import BUILD, PROGRAMS, cached, compiled, llvm, profdata, profkit, run

SOURCES = PROGRAMS / "runtime"
IR = ("-O1", "-fprofile-generate", "-mllvm", "-pgo-instrument-entry")
TEMPORAL = (*IR, "-mllvm", "-pgo-temporal-instrumentation")
FRONT_END = ("-fprofile-instr-generate", "-fcoverage-mapping")
# A program that finds this set takes itself for the child of an instrumented one.
os.environ.pop("__LLVM_PROFILE_RT_INIT_ONCE", None)
os.environ.pop("LLVM_PROFILE_FILE", None)


@functools.cache
def link_flags(*options):
    words = profkit("link-flags", *options).out.split()
    return [Path(word) if word.startswith("/") else word for word in words]


def driver(source, version):
    return llvm("clang++" if source.endswith(".cc") else "clang", version)


def object_file(*flags, source="actions.c", version=22):
    return compiled(*flags, "-D_GNU_SOURCE", "-w", "-c", SOURCES / source,
                    compiler=driver(source, version), name="code.o")


def build(*flags, source="actions.c", version=22, ours=True, link=(), name="program"):
    """Compiles once, for both runtimes and every linker."""
    return compiled(*flags, "-w", object_file(*flags, source=source, version=version), *link,
                    *(link_flags() if ours else ()), compiler=driver(source, version),
                    name=name)


def library(unit, ours=True, version=22, flags=IR):
    return build(*flags, "-fPIC", f"-DUNIT={unit}", source="library.c", link=["-shared"], ours=ours,
                 version=version, name="library.so")


def rust_build(*arguments, name="program"):
    """rustc is given the runtime by its folder, so the cache is told what it holds."""
    key = [*arguments, run("rustc", "-V").out, BUILD / "lib" / "profkit" / "libprofkit_rt.a"]
    return cached(key, lambda folder: run("rustc", *arguments, "-o", name, cwd=folder)) / name


def act(program, actions, pattern, status=0, env=None, **options):
    return run(program, *actions.split(), env={"LLVM_PROFILE_FILE": pattern, **(env or {})},
               status=status, **options)


def start(program, actions, pattern):
    return subprocess.Popen([program, *actions.split()], stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                            env={**os.environ, "LLVM_PROFILE_FILE": str(pattern)})


def start_paused(program, actions, pattern):
    """Returns once the program is at its `pause`. Closing its input lets it go on."""
    process = start(program, actions, pattern)
    assert process.stdout.readline() == b"paused\n"
    return process


def as_text(*paths, version=22, options=()):
    done = profdata("merge", "--text", "-j=1", *options, *paths, "-o", "-", version=version)
    assert done.err == "", done.err
    return done.out


@dataclass
class Function:
    counts: list
    bitmap: list
    sites: dict = field(default_factory=dict)  # For each value kind, a {value: count} a site.
    is_ir: bool = False


def parse_function(lines):
    lines = [line for line in lines if line and not line.startswith(("#", ":"))]
    bitmap = [int(line, 16) for line in lines if line.startswith("0x")]
    rest = (line for line in lines[2:] if not line.startswith(("$", "0x")))
    function = Function([int(next(rest)) for _ in range(int(next(rest)))], bitmap)
    for _ in range(int(next(rest, "0"))):
        sites = function.sites[int(next(rest))] = []
        for _ in range(int(next(rest))):
            sites.append({})
            for value, count in [next(rest).rsplit(":", 1) for _ in range(int(next(rest)))]:
                # LLVM lists each target that it cannot name apart, under one label.
                sites[-1][value] = sites[-1].get(value, 0) + int(count)
    return lines[0].replace(";", ":").split(":")[-1], function


def parse_text(text):
    paragraphs = text.rstrip("\n").split("\n\n")
    found = dict(parse_function(lines.split("\n")) for lines in paragraphs if "Func Hash" in lines)
    for function in found.values():
        function.is_ir = ":ir\n" in text
    return found


def functions(*paths, version=22, options=()):
    """What the raw files hold together, by function name without its file. profkit must agree."""
    found = parse_text(as_text(*paths, version=version, options=options))
    assert parse_text(profkit("merge", "--text", *options, *paths, "-o", "-").out) == found
    return found


def work_in(*paths, **options):
    return work_of(functions(*paths, **options), may_have_values="options" not in options)


def work_of(found, may_have_values=True):
    """How often actions.c's unit() ran, having checked that its value profiles say the same."""
    unit = found["unit"]
    has_values = unit.is_ir and may_have_values
    half = unit.counts[0] // 2
    assert bool(unit.sites) == has_values
    if has_values:
        assert unit.sites == ({0: [{"even": half, "odd": half}], 1: [{"4": half, "65": half}]}
                              if half else {0: [{}], 1: [{}]})
    return unit.counts[0]


def line_counts(program, source, profile, version=22):
    """What stock llvm-cov makes of the raw files in `profile`, by line of `source`."""
    indexed = profile.with_suffix(".profdata")
    assert profdata("merge", profile, "-o", indexed, version=version).err == ""
    report = run(llvm("llvm-cov", version), "export", "--format=lcov", program,
                 f"-instr-profile={indexed}", source).out
    return {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", report, re.M)}


def marked_lines(source, mark):
    return [number for number, line in enumerate(source.read_text().splitlines(), 1)
            if re.search(mark, line)]


def rust_llvm():
    version = int(re.search(r"LLVM version: (\d+)", run("rustc", "-vV").out)[1])
    if not shutil.which(llvm("llvm-profdata", version)):
        pytest.skip(f"llvm-profdata {version} is not installed")
    return version


@contextlib.contextmanager
def public_folder(mode=0o777):
    """One that a process can still reach once it has dropped root, unlike pytest's."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, mode)
        yield Path(name)


def size_of(directory):
    return sum(path.stat().st_size for path in directory.iterdir())


def spread_of(count, times=1):
    """What `spread=count` leaves at its call site."""
    return {f"target{100 + i}": (i + 1) * times for i in range(count)[-255:]}
