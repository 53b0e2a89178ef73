#!/usr/bin/env python3
"""What `profkit record` costs its target, and how close its profile comes to the exact one.

  bench_record.py [--only=overlap|cost|advice] [--loaded] [--runs=N] [NAME...]

Each workload is recorded without privileges. Those that serve requests are recorded with perf
events and with them forbidden. --loaded adds a busy process for each processor. LLVM has no tool to
run beside it: the yardsticks are the plain run, and BOLT's instrumentation or callgrind.
"""

import argparse
import os
import re
import resource
import socket
import statistics
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import edge_overlap
from edge_overlap import Edges
from harness import DATA, PROFKIT, ROOT, Command, llvm, run

WORK = DATA / "record"
PROGRAMS = ROOT / "bench" / "programs"
DUKTAPE = Path("/usr/share/duktape")
FOR_BOLT = ["-O2", "-fno-pic", "-no-pie", "-fuse-ld=lld", "-Wl,-q"]
SECONDS, BURSTS, USUAL_RATE = 1.5, 700, 25
# Runs for the cost are this many times as long, since the default rate is meant for long ones.
COST_LENGTH = 4


def built(name: str, command: Command) -> Path:
    path = WORK / name
    if not path.exists():
        run([*command, "-o", path])
    return path


@dataclass
class Outcome:
    """One run of a workload."""
    printed: str
    user_seconds: float  # The target's.
    target_seconds: float
    cpu_seconds: float  # With the recorder's.
    requests: float = 1

    def number(self, pattern: str) -> float:
        found = re.search(pattern, self.printed)
        return float(found[1]) if found else float("nan")

    def bursts(self) -> float:
        return self.number(r"of (\d+) bursts")


def timed(recorder: Command, command: Command) -> Outcome:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = run([*recorder, "bash", "-c", 'TIMEFORMAT="target: %U user %S system"; time "$@"',
                   "bash", *command])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    user, system = map(float, re.findall(r"target: (\S+) user (\S+) system", printed)[0])
    return Outcome(printed, user, user + system,
                   after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


@dataclass
class Program:
    """It is launched by the recorder, and BOLT's instrumentation gives its exact profile."""
    name: str
    build: Command
    arguments: Sequence[object] = ()  # The number of rounds follows them.
    serves_requests: bool = False
    format = "perfdata"

    @cached_property
    def command(self) -> list[object]:
        start, rounds_file = [built(self.name, self.build), *self.arguments], self.file("rounds")
        if not rounds_file.exists():
            rounds = 5
            while (taken := timed([], [*start, rounds]).target_seconds) < SECONDS / 3:
                rounds *= 2
            rounds_file.write_text(str(round(rounds * SECONDS / taken)))
        return [*start, rounds_file.read_text()]

    def file(self, suffix: str) -> Path:
        return WORK / f"{self.name}.{suffix}"

    def run(self, recorder: Command, length: int = 1) -> Outcome:
        return timed(recorder, [*self.command[:-1], length * int(str(self.command[-1]))])

    @cached_property
    def exact(self) -> Edges:
        if not self.file("exact").exists():
            edge_overlap.exact(WORK / self.name, self.file("exact"), *self.command[1:])
        return edge_overlap.edges(WORK / self.name, self.file("exact"))

    def sampled(self) -> Edges:
        binary, profile = WORK / self.name, self.file("sampled")
        run([llvm("perf2bolt"), "-p", WORK / "recording", "-o", profile, binary])
        return edge_overlap.where_counted(self.exact, edge_overlap.edges(binary, profile))


@dataclass
class Installed(ABC):
    """One of Debian's programs. It is stripped, so callgrind gives the exact counts."""
    name: str
    binary: Path
    format = "perfscript"

    @abstractmethod
    def run_under(self, callgrind: Command) -> None:
        ...

    @cached_property
    def jumps(self) -> list[int]:
        return edge_overlap.conditional_jumps(self.binary)

    @cached_property
    def exact(self) -> Edges:
        counts = WORK / f"{self.name}.callgrind"
        if not counts.exists():
            self.run_under(edge_overlap.callgrind(counts))
        return edge_overlap.counted_jumps(self.binary, self.jumps, counts)

    def sampled(self) -> Edges:
        return edge_overlap.sampled_jumps(self.binary, self.jumps, WORK / "recording")


@dataclass
class Script(Installed):
    """An interpreter runs it."""
    arguments: Command
    rounds: int
    serves_requests = False

    def run(self, recorder: Command, length: int = 1) -> Outcome:
        return timed(recorder, [self.binary, *self.arguments, length * self.rounds])

    def run_under(self, callgrind: Command) -> None:
        run([*callgrind, self.binary, *self.arguments, self.rounds])


@contextmanager
def running(command: Command) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, cwd=WORK) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_times(process: int) -> tuple[float, float]:
    """In user mode, and in all."""
    fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    user, system = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:13])
    return user, user + system


@dataclass
class Server(Installed):
    """It listens on loopback, and the recorder attaches."""
    arguments: Callable[[int], Command]  # Of the port.
    client: Callable[[int, int], Command]  # Of the port and the length.
    requests: str  # Finds their number in what the client prints.
    serves_requests = True

    @contextmanager
    def serving(self, prefix: Command) -> Iterator[tuple[int, int]]:
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        with running([*prefix, *self.arguments(port)]) as server:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            if server.returncode is not None:
                sys.exit(f"{self.name} did not start:\n{server.communicate()[0]}")
            yield server.pid, port

    def run(self, recorder: Command, length: int = 1) -> Outcome:
        with self.serving(confinement("powerless")) as (server, port), ExitStack() as stack:
            watcher = stack.enter_context(running([*recorder, "-p", server])) if recorder else None
            before = cpu_times(server)
            printed = run(self.client(port, length))
            user, cpu = (now - then for now, then in zip(cpu_times(server), before))
            outcome = Outcome(printed, user, cpu, cpu)
            if watcher:
                watcher.terminate()
                outcome.printed += watcher.stdout.read() if watcher.stdout else ""
                usage = os.wait4(watcher.pid, 0)[2]
                outcome.cpu_seconds += usage.ru_utime + usage.ru_stime
        outcome.requests = outcome.number(self.requests)
        return outcome

    def run_under(self, callgrind: Command) -> None:
        with self.serving([*callgrind, "--instr-atstart=no"]) as (server, port):
            run(["callgrind_control", "--instr=on", server])
            run(self.client(port, 1))


def nginx_arguments(port: int) -> Command:
    (WORK / "page.html").write_text("<p>Hello.</p>\n" * 40)
    folders = "".join(f"{kind}_temp_path .;"
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (WORK / "nginx.conf").write_text(
        # As root, it would otherwise try to give the folder to another user.
        "user root; daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ {folders} access_log /dev/null; server {{ listen 127.0.0.1:{port}; root .; }} }}")
    return ["/usr/sbin/nginx", "-p", WORK, "-e", "stderr", "-c", "nginx.conf"]


QUERIES = [llvm("clang"), *FOR_BOLT, "-pthread", PROGRAMS / "queries.c", "-l:libsqlite3.a", "-lm"]
Workload = Program | Script | Server
WORKLOADS: list[Workload] = [
    Program("duktape", [llvm("clang"), *FOR_BOLT, "-w", f"-I{DUKTAPE}", DUKTAPE / "duktape.c",
                        ROOT / "demo" / "driver.c", "-lm"], [ROOT / "demo" / "work.js"]),
    Program("threads", [llvm("clang++"), *FOR_BOLT, "-pthread", PROGRAMS / "threads.cc"]),
    Program("rust", ["rustc", "-O", "-Crelocation-model=static", "-Clink-arg=-Wl,-q",
                     PROGRAMS / "graphs.rs"]),
    Script("perl", Path("/usr/bin/perl"), [PROGRAMS / "phases.pl"], 4),
    Script("awk", Path("/usr/bin/mawk"), ["-f", PROGRAMS / "phases.awk"], 6),
    Program("queries", QUERIES, [0, 0], serves_requests=True),
    Program("sleepers", QUERIES, [0, 1000]),
    Program("workers", QUERIES, [8, 0], serves_requests=True),
    Server("redis", Path("/usr/bin/redis-server").resolve(),
           lambda port: ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
           lambda port, length: ["redis-benchmark", "-p", port, "-n", length * 100000, "-c", 50,
                                 "-r", 1000, "-t", "set,get"],
           r"(\d+) requests completed"),
    Server("nginx", Path("/usr/sbin/nginx"), nginx_arguments,
           lambda port, length: ["wrk", "-t1", "-c16", f"-d{2 * length}s",
                                 f"http://127.0.0.1:{port}/page.html"],
           r"(\d+) requests in"),
]


def confinement(*kinds: str) -> Command:
    confined = built("confined", ["cc", "-D_GNU_SOURCE", ROOT / "tests/programs/confined.c"])
    return [word for kind in kinds for word in (confined, kind)]


def recorder(workload: Workload, has_perf: bool, rate: int) -> Command:
    return [*confinement("powerless", *([] if has_perf else ["no-perf"])), PROFKIT, "record",
            "-F", rate, f"--format={workload.format}", "-o", WORK / "recording"]


def accuracy(workload: Workload, has_perf: bool, runs: int) -> str:
    """At the rate that calls for 700 bursts."""
    rate = round(BURSTS / workload.run([]).user_seconds)
    scores, bursts = [], []
    for _ in range(runs):
        bursts.append(workload.run(recorder(workload, has_perf, rate)).bursts())
        scores.append(edge_overlap.overlap(workload.exact, workload.sampled()))
    return (f"-F {rate:<5} bursts {statistics.median(bursts):<5.0f} "
            f"overlap {statistics.median(scores):.1%}, worst {min(scores):.1%}")


def cost(plain: list[Outcome], watched: list[Outcome]) -> str:
    """Medians over neighbouring runs cancel some of the machine's changes of pace."""
    def median(measure: Callable[[Outcome, Outcome], float]) -> float:
        return statistics.median(map(measure, plain, watched))

    added = median(lambda a, b: (b.cpu_seconds / b.requests) / (a.cpu_seconds / a.requests) - 1)
    own = median(lambda _, b: b.cpu_seconds / b.target_seconds - 1)
    taken = sum(map(Outcome.bursts, watched)) / sum(USUAL_RATE * b.user_seconds for b in watched)
    longest = max(outcome.number(r"longest (\S+) ms") for outcome in watched)
    text = (f"added CPU {added:+.1%}, the recorder's own {own:.1%}; {taken:.0%} of bursts; "
            f"longest stop {longest} ms")
    for percentile in re.findall(r"^p(99\.\d+) ", plain[0].printed, re.M):
        pattern = rf"p{percentile} (\d+)"
        text += (f"; p{percentile} {median(lambda a, _: a.number(pattern)):.0f} to "
                 f"{median(lambda _, b: b.number(pattern)):.0f} us")
    return text


def print_measures(workload: Workload, only: str | None, runs: int) -> None:
    paths = {"perf": True, "no perf": False} if workload.serves_requests else {"perf": True}
    plain: list[Outcome] = []
    watched: dict[str, list[Outcome]] = {path: [] for path in paths}
    for _ in range(0 if only == "overlap" else runs):
        plain.append(workload.run([], COST_LENGTH))
        for path, has_perf in paths.items():
            watched[path].append(
                workload.run(recorder(workload, has_perf, USUAL_RATE), COST_LENGTH))
    for path, has_perf in paths.items():
        label = f"{workload.name:<9}{path:<8}"
        if only != "overlap":
            print(label, cost(plain, watched[path]), flush=True)
        if only != "cost":
            print(label, accuracy(workload, has_perf, runs), flush=True)


def print_speed_by_bursts(runs: int) -> None:
    """What `gen` says of ever larger recordings of Duktape, and the speed that each gives."""
    source = [llvm("clang"), "-O2", "-w", f"-I{DUKTAPE}", DUKTAPE / "duktape.c",
              ROOT / "demo" / "driver.c", "-lm"]
    probed = [*source, "-gline-tables-only", "-fpseudo-probe-for-profiling"]
    script, plain = ROOT / "demo" / "work.js", built("probed", probed)
    counts = WORK / "counts.profdata"
    if not counts.exists():
        run([built("counting", [*source, "-fprofile-generate"]), script, 5],
            env={"LLVM_PROFILE_FILE": str(WORK / "counts.profraw")})
        run([PROFKIT, "merge", "-o", counts, WORK / "counts.profraw"])
    commands = {"instrumented": ("by-counts", [*source, f"-fprofile-use={counts}"])}
    training = [plain, script, 100]
    user_seconds = timed([], training).user_seconds
    for wanted in (30, 100, 300, 700):
        recording, profile = WORK / f"{wanted}.data", WORK / f"{wanted}.prof"
        if not recording.exists():
            run([PROFKIT, "record", "-F", round(wanted / user_seconds), "-o", recording, *training])
        said = run([PROFKIT, "gen", f"--binary={plain}", f"--perfdata={recording}", "-o", profile,
                    "--show-density"])
        density = re.findall(r"density >= (\S+)", said)[0]
        commands[f"{wanted} bursts, density {density}{', thin' * ('thin' in said)}"] = (
            f"by-{wanted}", [*probed, f"-fprofile-sample-use={profile}"])
    with ThreadPoolExecutor() as pool:
        optimized = pool.map(built, *zip(*commands.values()))
        builds = {"plain": plain, **dict(zip(commands, optimized))}
    times = [[timed([], [build, script, 10, 99]).target_seconds for build in builds.values()]
             for _ in range(2 * runs)]
    best = [min(column) for column in zip(*times)]
    for name, taken in zip(builds, best):
        print(f"{name:<36}speed-up {best[0] / taken:.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--only", choices=["overlap", "cost", "advice"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--loaded", action="store_true")
    given = parser.parse_args()
    chosen = [workload for workload in WORKLOADS if workload.name in given.names]
    if len(chosen) != len(given.names):
        parser.error("unknown workload")
    WORK.mkdir(parents=True, exist_ok=True)
    if given.only == "advice":
        print_speed_by_bursts(given.runs)
        return
    start_up = timed([PROFKIT, "record", "-o", WORK / "recording"], ["true"]).cpu_seconds
    print(f"Runs last about {SECONDS} s, and {COST_LENGTH * SECONDS} s for the costs. "
          f"Those include the {1000 * start_up:.0f} ms that a recording of nothing takes.")
    with ExitStack() as load:
        for _ in os.sched_getaffinity(0) if given.loaded else ():
            load.enter_context(running(["sh", "-c", "while :; do :; done"]))
        for workload in chosen or WORKLOADS:
            print_measures(workload, given.only, given.runs)


if __name__ == "__main__":
    main()
