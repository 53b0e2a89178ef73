"""Running profkit beside LLVM's tools, and building the programs that they profile."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("PROFKIT_BUILD", "build")).resolve()
PROFKIT = BUILD / "profkit"
PROGRAMS = ROOT / "tests" / "programs"
DUKTAPE = Path("/usr/share/duktape")
GOOGLETEST = Path("/usr/src/googletest/googletest")
# Public profiles, which are not part of the project. Tests that read them skip without them.
CORPUS = Path(os.environ.get("PROFKIT_CORPUS") or ROOT.parent / "shared" / "corpus")
HAS_CORPUS = CORPUS.is_dir() or bool(os.environ.get("PROFKIT_CORPUS"))
# Shared by the plain and the sanitized run, so each program is compiled once.
CACHE = ROOT / "build" / "test-cache"

IS_SANITIZED = "PROFKIT_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
SANITIZERS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
              "TSAN_OPTIONS": "exitcode=99:halt_on_error=1"}


def llvm(tool, version=22):
    return f"/usr/lib/llvm-{version}/bin/{tool}"


def skip_without_older_llvm(words):
    """Few systems offer all of the releases that the tests compare."""
    for version in (14, 16, 19):
        tools = llvm("", version)
        if any(word.startswith(tools) and not os.path.exists(word) for word in words):
            pytest.skip(f"LLVM {version} is not installed")


def run(*command, status=0, stdin=b"", env=None, cwd=None, timeout=300):
    """Runs a command and checks its exit status, unless that is None.

    The result has `stdout` and `stderr` as bytes, and `out` and `err` as text.
    """
    words = [str(word) for word in command]
    skip_without_older_llvm(words)
    environment = {**os.environ, **SANITIZERS, **{k: str(v) for k, v in (env or {}).items()}}
    done = subprocess.run(words, input=stdin.encode() if isinstance(stdin, str) else stdin,
                          capture_output=True, env=environment, cwd=cwd, timeout=timeout)
    done.out = done.stdout.decode(errors="replace")
    done.err = done.stderr.decode(errors="replace")
    assert status in (None, done.returncode), \
        f"{' '.join(words)[:2000]} exited with {done.returncode}:\n{done.err[-4000:]}"
    return done


def profkit(*arguments, **options):
    return run(PROFKIT, *arguments, **options)


def profdata(*arguments, version=22, **options):
    return run(llvm("llvm-profdata", version), *arguments, **options)


def called_as(name, directory):
    """A link to profkit under another tool's name."""
    link = Path(directory) / name
    link.symlink_to(PROFKIT)
    return link


def cached(key, make):
    """A directory that `make(directory)` has filled, once for each key. Treat it as read-only.

    Paths in the key count by their content.
    """
    digest = hashlib.sha256()
    for part in key:
        digest.update(f"{part}\0".encode())
        if isinstance(part, Path) and part.is_file():
            digest.update(part.read_bytes())
    directory = CACHE / digest.hexdigest()[:16]
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(directory.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / ".complete").exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            make(directory)
            (directory / ".complete").touch()
    return directory


def compiled(*arguments, compiler=llvm("clang"), name="program"):
    """The output of `compiler arguments -o name`. Give source files as Paths."""
    command = [compiler, *arguments, "-o", name]
    return cached(command, lambda directory: run(*command, cwd=directory)) / name


def duktape(*flags):
    """The demo's interpreter. It runs as `program SCRIPT [ROUNDS [SEED]]`."""
    return compiled(*flags, "-w", f"-I{DUKTAPE}", DUKTAPE / "duktape.c",
                    ROOT / "demo" / "driver.c", "-lm", name="duktape")


def corpus_files(*patterns):
    """For parametrize. Where the corpus is absent, one case that is skipped for that reason."""
    if not HAS_CORPUS:
        return [pytest.param(None, id="absent", marks=pytest.mark.skip(
            reason=f"no corpus of public profiles in {CORPUS}; set PROFKIT_CORPUS"))]
    paths = set()
    for pattern in patterns:
        found = set(CORPUS.rglob(pattern))
        assert found, f"nothing in {CORPUS} matches {pattern}"
        paths |= found
    return [pytest.param(path, id=str(path.relative_to(CORPUS)), marks=pytest.mark.corpus)
            for path in sorted(paths)]


def fuzz(target, seeds, directory, runs=20000):
    """Runs a fuzz target briefly from `seeds`, a list of bytes. Only the sanitized build can."""
    if not IS_SANITIZED:
        pytest.skip("fuzz targets are linked in the sanitized build")
    corpus = Path(directory) / "seeds"
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    done = run(BUILD / "tests" / f"fuzz_{target}", "-seed=1", f"-runs={runs}", "-timeout=20",
               "-malloc_limit_mb=512", corpus, cwd=directory)
    assert "Done " in done.err
