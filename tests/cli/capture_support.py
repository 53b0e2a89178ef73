"""Instrumented builds that go through `profkit capture`, and their profiles."""

import json
import re
import shutil

from support import PROFKIT, PROGRAMS, ROOT, cached, llvm, profdata, profkit, run

INSTRUMENT = ("-O2", "-w", "-fprofile-generate")


def capture(folder, *command, **options):
    return profkit("capture", f"--dir={folder}", "--", *command, **options)


def trained(*flags, source="drift.c", saved_as=None, version=22):
    """A folder with the source, its IR in `ir`, and the profile of one run in `profile`."""
    name = saved_as or source
    compiler = llvm("clang++" if source.endswith(".cc") else "clang", version)
    command = ["rustc", "-O", "-Cprofile-generate"] if source.endswith(".rs") else \
        [compiler, *INSTRUMENT]

    def make(directory):
        (directory / name).parent.mkdir(exist_ok=True)
        shutil.copy(PROGRAMS / source, directory / name)
        run(PROFKIT, "capture", "--dir=ir", "--", *command, *flags, name, "-o", "app",
            cwd=directory)
        run("./app", env={"LLVM_PROFILE_FILE": "raw"}, cwd=directory)
        profkit("merge", "raw", "-o", "profile", cwd=directory)
    capturing = sorted((ROOT / "src" / "capture").glob("*.[ch]"))
    return cached([*command, *flags, name, PROGRAMS / source, *capturing], make)


def attempt_repair(old, new, output, *options, profile=None, status=0):
    return profkit("match", "--old-ir", old / "ir", "--ir", new / "ir", profile or old / "profile",
                   "-o", output, *options, status=status)


def repair(old, new, output, *options, **more):
    """The report."""
    done = attempt_repair(old, new, output, "--show-format=json", *options, **more)
    assert done.err == ""
    return json.loads(done.out)


def instr_overlap(first, second, what="Edge profile"):
    shown = profdata("overlap", first, second).out
    return float(re.search(rf"{what} overlap: ([\d.]+)%", shown)[1]) / 100


def as_text(profile):
    return profdata("merge", "--text", profile, "-o", "-").out
