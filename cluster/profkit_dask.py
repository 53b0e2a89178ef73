#!/usr/bin/python3
"""Runs `profkit fleet` or `profkit merge` on a Dask cluster.

usage: profkit-dask [fleet | merge] [--scheduler=ADDRESS] [--batch=N] [OPTIONS] INPUTS...

  --scheduler=ADDRESS  The cluster's scheduler (default: start a cluster on this machine)
  --batch=N            Inputs that a worker adds in one step (default: up to 256)

The other options are those of `profkit fleet --help` or `profkit merge --help`. Inputs, the folder
of binaries, the new binary and the output may be URLs that fsspec knows, such as s3://bucket/day/.
"""

import functools
import hashlib
import itertools
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import distributed
import fsspec

FAN_IN = 8
LARGEST_BATCH = 256
INPUT_OPTIONS = {"input-files", "weighted-input"}
OWN_OPTIONS = {"scheduler", "batch"}
# For each command: the options of the first steps alone, and those of every step. The rest are for
# the last one.
FIRST_OPTIONS = {
    "fleet": {"cache"},
    "merge": {"remapping-file", "debug-info", "binary-file", "debug-file-directory", "correlate",
              "max-debug-info-correlation-warnings", "profiled-binary", "profile-isfs",
              "fs-discriminator-pass"},
}
COMMON_OPTIONS = {
    "fleet": {"binary", "binaries", "half-life"},
    "merge": {"instr", "sample", "llvm", "keep-vtable-symbols", "seed", "memprof-full-schema",
              "temporal-profile-trace-reservoir-size", "temporal-profile-max-trace-length"},
}
FILE_OPTIONS = {"binary", "binaries", "cache", "remapping-file", "debug-info", "binary-file",
                "debug-file-directory", "profiled-binary"}
LOSS = re.compile(r"^warning: lost ([\d.]+) of \d+ inputs.*\n", re.M)

Option = tuple[str, str | None]
Input = tuple[str, int]  # With its weight.


class Failure(Exception):
    """Its text is ready to be printed."""


@dataclass
class Job:
    command: str
    profkit: str
    folder: str
    options: list[Option] = field(default_factory=list)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    passed_over: int = 0  # Inputs that were lost before any step.

    def values(self, name: str) -> list[str]:
        return [value or "" for given, value in self.options if given == name]

    def last(self, name: str, default: str = "") -> str:
        return (self.values(name) or [default])[-1]


@dataclass
class Part:
    """The sum of some inputs."""

    content: bytes | None = None  # None if no input could be used.
    messages: str = ""
    lost: float = 0
    inputs: int = 0  # Those that are lost too.
    first: str = ""  # The name of the first input.


def is_url(name: str) -> bool:
    return re.match(r"[a-z][a-z0-9+.-]*(://|::)", name) is not None


def fetch(url: str, path: Path) -> None:
    """Copies a file with its time, by which a recording without a clock fades."""
    storage, key = fsspec.core.url_to_fs(url)
    path.parent.mkdir(parents=True, exist_ok=True)
    with storage.open(key, "rb") as source, open(path, "wb") as copy:
        shutil.copyfileobj(source, copy)
    facts = storage.info(key)
    time = facts.get("mtime") or facts.get("LastModified")
    if time is not None and not isinstance(time, str):
        seconds = time if isinstance(time, (int, float)) else time.timestamp()
        os.utime(path, (seconds, seconds))


def list_url(url: str) -> list[str]:
    storage, key = fsspec.core.url_to_fs(url)
    if not storage.isdir(key) or storage.isfile(key):
        if not storage.exists(key):
            raise Failure(f"error: {url}: there is no such file or folder")
        return [url]
    inside: list[str] = [name[len(key):].lstrip("/") for name in storage.find(key)]
    return [f"{url.rstrip('/')}/{name}" for name in sorted(inside, key=lambda n: n.split("/"))]


def list_folder(folder: str, skipped: set[str], above: tuple[str, ...] = ()) -> Iterator[str]:
    """As profkit lists it: by name, through links, and without unfinished files."""
    above = (*above, os.path.realpath(folder))
    for name in sorted(os.listdir(folder), key=os.fsencode):
        path = os.path.join(folder, name)
        real = os.path.realpath(path)
        if name.startswith(".profkit-tmp") or real in skipped or real in above:
            continue
        if os.path.isdir(path):
            yield from list_folder(path, skipped, above)
        elif os.path.isfile(path) or not os.path.exists(path):
            yield path


def weighted(text: str) -> Input:
    weight, _, path = text.partition(",")
    if not weight.strip().isdigit() or not int(weight):
        raise Failure(f"error: input weight must be a positive integer, in '{text}'")
    return path.strip(), int(weight)


def is_usable_in_folder(job: Job, path: str) -> bool:
    """A merge passes over these in a folder, but workers are given each file by name."""
    if job.command != "merge":
        return True
    if path.endswith(".damaged"):
        cause = "a pool that the runtime set aside as damaged"
    elif not is_url(path) and not os.path.exists(path) and failure_mode(job) != "any":
        cause = "there is no such file"
    else:
        return True
    print(f"warning: {path}: {cause}, skipped", file=sys.stderr)
    job.passed_over += 1
    return False


def spare_raw_profiles(job: Job, folder: str) -> None:
    """profkit refuses an output that would replace one, as it lists the folder."""
    output = job.last("output")
    if job.command != "merge" or not os.path.isfile(output):
        return
    done = subprocess.run([job.profkit, "merge", "--dump-input-file-list", f"--output={output}",
                           *input_words([(folder, 1)])], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode:
        raise Failure(done.stderr.rstrip())


def list_inputs(job: Job, arguments: list[str]) -> list[Input]:
    named = [(name, 1) for name in arguments] + [*map(weighted, job.values("weighted-input"))]
    for listing in job.values("input-files"):
        with fsspec.open("/dev/stdin" if listing == "-" else listing, "rb") as file:
            lines = os.fsdecode(file.read()).removeprefix("\ufeff").split("\n")
        named += [weighted(line) if re.match(r"\d+,", line) else (line, 1)
                  for line in map(str.strip, lines) if line and not line.startswith("#")]
    skipped = {os.path.realpath(path) for path in job.values("output") + job.values("cache")}
    inputs = []
    for name, weight in named:
        if is_url(name):
            files = [url for url in list_url(name) if url == name or url != job.last("output")]
        elif os.path.isdir(name):
            spare_raw_profiles(job, name)
            files = [*list_folder(name, skipped)]
        elif os.path.isfile(name):
            files = [name]
        else:
            raise Failure(f"error: {name}: there is no such file or folder")
        inputs += [(file, weight) for file in files
                   if file == name or is_usable_in_folder(job, file)]
    if not inputs:
        raise Failure("error: there are no inputs")
    if job.command == "merge":
        return inputs
    if job.values("cache") and any(is_url(name) for name, _ in inputs):
        raise Failure("error: --cache is only for recordings in a file system\n"
                      "note: keep each day's sum with --partial instead")
    # A recording that is named twice counts once, by its heaviest naming.
    once = {name if is_url(name) else os.path.realpath(name): (name, weight)
            for name, weight in sorted(sorted(inputs, reverse=True), key=lambda pair: pair[1])}
    return sorted(once.values())


def path_below(folder: Path, name: str) -> Path:
    if ".." in name.split("/"):
        raise Failure(f"error: {name}: a URL may not hold '..'")
    return folder / name.lstrip("/")


def local_copy(url: str, copies: Path) -> Path:
    """Of a file or a folder that an option names. A process fetches each once."""
    whole = copies / hashlib.sha256(os.fsencode(url)).hexdigest()
    if not whole.exists():
        copies.mkdir(parents=True, exist_ok=True)
        unfinished = Path(tempfile.mkdtemp(dir=copies))
        for file in list_url(url):
            fetch(file, path_below(unfinished, file))
        # Another thread may have been quicker.
        with suppress(OSError):
            unfinished.rename(whole)
    return path_below(whole, url)


def words_of(job: Job, options: list[Option], copies: Path, folder: str = "") -> list[str]:
    """`folder` is where relative paths start, if profkit is not run there."""
    words = []
    for name, value in options:
        if value and name in FILE_OPTIONS and (name, job.command) != ("binary", "merge"):
            value = str(local_copy(value, copies)) if is_url(value) else os.path.join(folder, value)
        words.append(f"--{name}" if value is None else f"--{name}={value}")
    return words


def input_words(inputs: Sequence[Input]) -> list[str]:
    return [f"--weighted-input={weight},{name}" if weight > 1
            else f"./{name}" if name.startswith(("-", "@")) else name for name, weight in inputs]


def run_step(job: Job, options: list[Option], inputs: Sequence[Input], scratch: Path,
             folder: str) -> Part:
    """On a worker. Dask gives each step one thread."""
    copies = Path(distributed.get_worker().local_directory, job.token)
    output = scratch / "sum"
    program = job.profkit if os.path.exists(job.profkit) else "profkit"
    words = [program, job.command, *words_of(job, options, copies, job.folder), "-j=1",
             *(["--partial"] if job.command == "fleet" else []), f"--output={output}"]
    done = subprocess.run([*words, *input_words(inputs)], cwd=folder, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Failure(done.stderr.rstrip() or f"error: profkit ended with {done.returncode}")
    loss = LOSS.search(done.stderr)
    lost = float(loss[1]) if loss else 0
    content = output.read_bytes() if lost < len(inputs) else None
    return Part(content, LOSS.sub("", done.stderr), lost, len(inputs), inputs[0][0])


def step_options(job: Job, names: set[str]) -> list[Option]:
    """No step knows all losses of a merge, so none may fail for those that are allowed."""
    is_lenient = job.command == "merge" and failure_mode(job) != "any"
    return [option for option in job.options if option[0] in names] + \
        [("failure-mode", "warn")] * is_lenient


def add_batch(job: Job, inputs: Sequence[Input]) -> Part:
    """The inputs are all URLs, or none is."""
    options = step_options(job, FIRST_OPTIONS[job.command] | COMMON_OPTIONS[job.command])
    with tempfile.TemporaryDirectory() as scratch:
        if not is_url(inputs[0][0]):
            folder = job.folder if os.path.isdir(job.folder) else scratch
            return run_step(job, options, inputs, Path(scratch), folder)
        # A URL is also a relative path, so profkit's messages name it as it was given.
        for url, _ in inputs:
            fetch(url, path_below(Path(scratch), url))
        return run_step(job, options, inputs, Path(scratch), scratch)


def save_parts(parts: Sequence[Part], folder: Path) -> list[Input]:
    inputs = []
    for number, part in enumerate(parts):
        if part.content is not None:
            (folder / f"part-{number}").write_bytes(part.content)
            inputs.append((str(folder / f"part-{number}"), 1))
    return inputs


def name_parts(text: str, parts: Sequence[Part], folder: str) -> str:
    """Messages name the files of save_parts(), which no user knows."""
    def name(found: re.Match[str]) -> str:
        part = parts[int(found[1])]
        return part.first + (f" and the {part.inputs - 1} after it" if part.inputs > 1 else "")
    return re.sub(re.escape(folder) + r"/part-(\d+)(?::\d+)?", name, text)


def add_parts(job: Job, *parts: Part) -> Part:
    options = step_options(job, COMMON_OPTIONS[job.command])
    with tempfile.TemporaryDirectory() as scratch:
        saved = save_parts(parts, Path(scratch))
        try:
            added = run_step(job, options, saved, Path(scratch), scratch) if saved else Part()
        except Failure as failure:
            raise Failure(name_parts(str(failure), parts, scratch)) from None
    inputs, lost = sum(part.inputs for part in parts), sum(part.lost for part in parts)
    # This step's loss is counted in parts, each of which stands for many inputs.
    lost += (inputs - lost) * added.lost / max(1, len(saved))
    messages = "".join(part.messages for part in parts) + name_parts(added.messages, parts, scratch)
    return Part(added.content, messages, lost, inputs, parts[0].first)


def remove_copies(token: str, dask_worker: Any) -> None:
    shutil.rmtree(Path(dask_worker.local_directory, token), ignore_errors=True)


def batches(inputs: list[Input], size: int) -> Iterator[list[Input]]:
    for _, group in itertools.groupby(inputs, lambda named: is_url(named[0])):
        alike = list(group)
        for start in range(0, len(alike), size):
            yield alike[start:start + size]


def add_on_cluster(client: Any, job: Job, inputs: list[Input]) -> Part:
    threads = max(1, sum(client.nthreads().values()))
    size = int(job.last("batch") or min(LARGEST_BATCH, 1 + len(inputs) // (4 * threads)))
    # Bound here, since Dask would take lists and tuples among the arguments apart.
    level = [client.submit(functools.partial(add_batch, job, batch), key=f"batch-{job.token}-{i}")
             for i, batch in enumerate(batches(inputs, size))]
    while len(level) > 1:
        level = [client.submit(functools.partial(add_parts, job), *level[start:start + FAN_IN],
                               key=f"sum-{job.token}-{len(level)}-{start}")
                 for start in range(0, len(level), FAN_IN)]
    try:
        if sys.stderr.isatty():
            with redirect_stdout(sys.stderr):
                distributed.progress(level, notebook=False)
            print(file=sys.stderr)
        whole: Part = level[0].result()
        return whole
    finally:
        client.run(functools.partial(remove_copies, job.token), on_error="ignore")


def failure_mode(job: Job) -> str:
    return job.last("failure-mode", "all" if job.values("max-lost") else "any")


def judge_merge(job: Job, whole: Part) -> None:
    """No step sees all inputs of a merge, so its losses are judged here."""
    lost, count = whole.lost + job.passed_over, whole.inputs + job.passed_over
    percent = 100 * lost / count
    summary = f"lost {round(lost, 2):g} of {count} inputs ({percent:.3g}%)"
    if whole.content is None:
        raise Failure("error: no profile can be merged: none of the inputs can be used")
    if percent > float(job.last("max-lost", "100")):
        raise Failure(f"error: {summary}, more than --max-lost={job.last('max-lost')} allows")
    if lost:
        print(f"warning: {summary}", file=sys.stderr)


def finish(job: Job, whole: Part, scratch: Path) -> int:
    """The last step runs here, and prints for itself."""
    done_with = {*OWN_OPTIONS, *INPUT_OPTIONS, *FIRST_OPTIONS[job.command], "output"}
    options = [option for option in job.options if option[0] not in done_with]
    output = job.last("output", "-" if job.command == "merge" else "")
    copy = path_below(scratch / "output", output) if is_url(output) else None
    if copy:
        copy.parent.mkdir(parents=True)
    status = subprocess.run([job.profkit, job.command, *words_of(job, options, scratch / "copies"),
                             f"--output={copy or output}",
                             *input_words(save_parts([whole], scratch))]).returncode
    if copy and not status:
        with open(copy, "rb") as source, fsspec.open(output, "wb") as target:
            shutil.copyfileobj(source, target)
    return status


def parse(job: Job, words: list[str]) -> list[str]:
    """Fills the job's options, as profkit's own help spells them. Returns the arguments."""
    known = {name: (name, True) for name in OWN_OPTIONS}
    described = subprocess.run([job.profkit, job.command, "--help"], capture_output=True, text=True)
    for alias, name, value in re.findall(r"^  (?:--?([\w-]+), )?--([\w-]+)(=?)", described.stdout,
                                         re.M):
        known[name] = known[alias] = (name, bool(value))
    arguments: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            arguments += rest
        elif not word.startswith("-") or word == "-":
            arguments.append(word)
        else:
            spelled, equals, value = re.sub(r"^-j(\d)", r"j=\1", word).lstrip("-").partition("=")
            if not spelled or spelled not in known or spelled == "dump-input-file-list":
                raise Failure(f"error: unknown option '{word}'")
            name, takes_value = known[spelled]
            job.options.append((name, value if equals else next(rest, "") if takes_value else None))
    # So that a mistake in the last step's options does not wait for all the counting.
    given = [name if value is None else f"{name}={value}" for name, value in job.options
             if name not in OWN_OPTIONS]
    tried = subprocess.run([job.profkit, job.command, *[f"--{word}" for word in given], "--help"],
                           capture_output=True, text=True, errors="replace")
    if tried.returncode:
        raise Failure(tried.stderr.rstrip())
    if not re.fullmatch(r"[1-9]\d*", job.last("batch", "1")):
        raise Failure("error: --batch takes a number above zero")
    if job.command == "fleet" and not (job.last("binary") and job.last("output")):
        raise Failure("error: fleet needs --binary FILE and -o FILE")
    return arguments


def run(words: list[str]) -> int:
    command = words.pop(0) if words[0] in FIRST_OPTIONS else "fleet"
    beside = Path(__file__).resolve().with_name("profkit")
    job = Job(command, str(beside) if beside.exists() else "profkit", os.getcwd())
    inputs = list_inputs(job, parse(job, words))
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        cluster = job.last("scheduler") or stack.enter_context(distributed.LocalCluster(
            host="127.0.0.1", processes=False, protocol="tcp://", n_workers=1,
            threads_per_worker=int(job.last("num-threads") or 0) or len(os.sched_getaffinity(0)),
            dashboard_address="127.0.0.1:0", local_directory=scratch, silence_logs=logging.ERROR))
        whole = add_on_cluster(stack.enter_context(distributed.Client(cluster)), job, inputs)
        sys.stderr.write(whole.messages)
        if command == "merge":
            judge_merge(job, whole)
        status = finish(job, whole, Path(scratch))
    return status


def main() -> int:
    if len(sys.argv) == 1 or {"-h", "--help"} & set(sys.argv):
        print(__doc__, end="")
        return int(len(sys.argv) == 1)
    # Closing a cluster may leave a timer behind, of which asyncio complains.
    logging.getLogger("asyncio").addFilter(lambda record: "never retrieved" not in str(record.msg))
    try:
        return run(sys.argv[1:])
    except Failure as failure:
        print(failure, file=sys.stderr)
    except (OSError, ImportError, ValueError, distributed.KilledWorker) as error:
        print(f"error: {error}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
