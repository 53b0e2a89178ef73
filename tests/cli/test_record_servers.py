"""`profkit record` on servers: true proportions and whole calls, with perf events or without."""

import os
import re
import shutil
import signal
import stat
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from recording import (CAN_RECORD, Symbols, confined, may_attach, read_perf_data, read_script,
                       record, recorded, started, status_of, summary, wait_until)
from support import PROFKIT, PROGRAMS, compiled, llvm, profkit, run

pytestmark = CAN_RECORD
BOTH_PATHS = pytest.mark.parametrize("sandbox", ["powerless", "no-perf"])
ATTACHES = pytest.mark.skipif(not may_attach(), reason="Yama allows only descendants")


def serving():
    return compiled("-O2", "-D_GNU_SOURCE", "-no-pie", PROGRAMS / "serving.c", name="serving")


def watch(directory, sandbox, case, *options):
    done = run(confined(), sandbox, PROFKIT, "record", *options, serving(), case, cwd=directory)
    assert done.out.endswith("done\n") and "warning" not in done.err
    return done


def stage_shares(directory, sandbox, case):
    """Of the taken branches, over as many recordings as make 250 bursts."""
    symbols, counts, bursts = Symbols(serving()), Counter(), 0
    while bursts < 250:
        bursts += summary(watch(directory, sandbox, case, "-F", 700, "--format=perfscript"))[2]
        text = (directory / "perf.script").read_text()
        for address, count in Counter(re.findall(r" 0x(\w+)/", text)).items():
            counts[symbols[int(address, 16)]] += count
    stages = [counts[f"stage{number}"] for number in range(1, 5)]
    return [count / sum(stages) for count in stages]


@BOTH_PATHS
@pytest.mark.parametrize("case", ["short", "long"])
def test_counts_do_not_depend_on_the_place_in_a_request(tmp_path, sandbox, case):
    assert stage_shares(tmp_path, sandbox, case) == pytest.approx([0.25] * 4, abs=0.04)


@BOTH_PATHS
def test_time_in_page_faults_counts_for_nothing(tmp_path, sandbox):
    """By their time, the first two stages would get three quarters."""
    assert sum(stage_shares(tmp_path, sandbox, "faults")[:2]) == pytest.approx(0.5, abs=0.15)


def test_a_burst_with_more_calls_than_are_followed_keeps_its_weight(tmp_path):
    """The 12 calls that are followed hold a fifth of these branches."""
    done = watch(tmp_path, "powerless", "short", "-F", 200, "--burst=8192", "-o", "/dev/null")
    _, branches, bursts = summary(done)
    assert branches / bursts == pytest.approx(8192, rel=0.2)


@pytest.mark.parametrize("sandbox", ["powerless", "no-perf", "fatal-perf"])
def test_a_thread_that_sleeps_between_requests_is_sampled(tmp_path, sandbox):
    done = watch(tmp_path, sandbox, "wakeups", "-F", 100, "--burst=256")
    due = int(done.out.split()[0]) / 10
    # A recorder that is kept waiting takes fewer. The client adds some.
    assert due / 3 < summary(done)[2] < 2 * due + 10
    stops, *kinds = map(int, re.search(
        r"(\d+) stops: (\d+) began a burst, (\d+) carried one past a system call, "
        r"(\d+) landed in a call(?:, (\d+) found nothing to record)?; longest", done.err).groups(0))
    assert stops == sum(kinds) and kinds[0] == summary(done)[2]


@BOTH_PATHS
@pytest.mark.parametrize(
    "case", ["files", "sockets", "batches", "masks", "timeouts", "storm", "restarts"])
def test_calls_and_signals_are_undisturbed(tmp_path, sandbox, case):
    for options in (["-F", 30000, "--burst=32"], ["-F", 3000]):
        watch(tmp_path, sandbox, case, *options, "-o", "/dev/null")


def mishaps():
    return compiled("-O2", "-D_GNU_SOURCE", "-pthread", PROGRAMS / "mishaps.c", name="mishaps")


@pytest.mark.parametrize(
    "case", ["reset-write", "reset-read", "trickle", "expired", "blocked-pipe", "zero-copy"])
def test_calls_that_end_early_by_themselves_are_undisturbed(case):
    """Without perf events more stops land in calls."""
    assert run(confined(), "no-perf", PROFKIT, "record", "-F", 3000, "-o", "/dev/null", mishaps(),
               case).out == "done\n"


def test_a_pager_in_the_target_is_never_kept_waiting_for_its_own_page():
    said = run(PROFKIT, "record", "-F", 5000, "-o", "/dev/null", mishaps(), "pager").out
    if said == "not permitted\n":
        pytest.skip("only root may page for the kernel")
    assert said == "done\n"


def has_live_member(group):
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, its_group = path.read_text().rpartition(")")[2].split()[:3]
            if int(its_group) == group and state != "Z":
                return True
    return False


def test_the_recorder_ends_after_execs_have_killed_threads_that_it_held(tmp_path):
    with started(tmp_path, PROFKIT, "record", "-F", 5000, "-o", "/dev/null", mishaps(), "execs",
                 60) as recorder:
        assert recorder.communicate()[0] == "done\n"
        wait_until(lambda: not has_live_member(recorder.pid))


@pytest.mark.parametrize("case", ["sleepers", "children"])
def test_finds_the_worker_among_more_sleepers_than_descriptors(tmp_path, case):
    run("prlimit", "--nofile=32", PROFKIT, "record", "-F", 200, "--burst=32", serving(), case,
        cwd=tmp_path)
    symbols = Symbols(serving())
    assert sum(symbols[sample.address] == "stage4"
               for sample in read_perf_data(tmp_path / "perf.data")) > 10


def is_traced(process):
    return status_of(process, "TracerPid") != "0"


@contextmanager
def following_a_write(directory):
    """Gives a target asleep in a write to a full pipe, and a recorder that awaits its return."""
    def is_caught():
        assert len(target.stdout.read(1 << 20)) == 1 << 20
        wait_until(lambda: status_of(target.pid, "State") == "S")
        return is_traced(target.pid) and size_of_write(target.pid) == 1 << 20

    with (started(directory, serving(), "flood") as target,
          started(directory, PROFKIT, "record", "-F", 5000, "--burst=100000", "-p", target.pid,
                  "-o", "/dev/null") as recorder):
        wait_until(is_caught)
        yield target, recorder
        # The target aborts after a write that is short.
        assert len(target.stdout.read(3 << 20)) == 3 << 20
        wait_until(lambda: not is_traced(target.pid))


def size_of_write(process):
    call = Path(f"/proc/{process}/syscall").read_text().split()
    return int(call[3], 16) if call[0] == "1" else 0


@ATTACHES
@pytest.mark.parametrize("victim", ["front", "back"])
def test_a_sleeping_call_outlives_the_recorder(tmp_path, victim):
    with following_a_write(tmp_path) as (target, recorder):
        back = int(status_of(target.pid, "TracerPid"))
        os.kill(recorder.pid if victim == "front" else back, signal.SIGKILL)
        wait_until(lambda: not is_traced(target.pid))


@ATTACHES
def test_a_transfer_is_finished_after_the_recording_has_ended(tmp_path):
    with following_a_write(tmp_path) as (target, recorder):
        os.kill(target.pid, signal.SIGWINCH)  # Ignored, but it cuts a traced thread's call short.
        wait_until(lambda: 0 < size_of_write(target.pid) < 1 << 20)
        recorder.terminate()
        assert "recorded" in recorder.communicate()[1]
        assert recorder.returncode == 0


def test_a_blocked_reader_of_the_recording_never_holds_the_target(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with started(tmp_path, PROFKIT, "record", "-F", 1000, "--format=perfscript", "-o", "pipe", "sh",
                 "-c", '"$0" long; echo ended', serving()) as recorder:
        with open(tmp_path / "pipe") as pipe:
            assert [recorder.stdout.readline() for _ in range(2)] == ["done\n", "ended\n"]
            assert pipe.read().count("\n") > 100
        assert recorder.wait() == 0


def build_id(program):
    return re.search(r"Build ID: (\w+)", run(llvm("llvm-readelf"), "-n", program).out)[1]


def used_samples(directory, binary, form="perfdata"):
    done = profkit("gen", f"--binary={binary}", f"--{form}=out", "-o", "profile", cwd=directory)
    return int(re.search(r"used (\d+) of", done.err)[1])


@ATTACHES
def test_a_replaced_binary_keeps_its_build_id(tmp_path):
    shutil.copy(recorded(), tmp_path / "server")
    with started(tmp_path, "./server", "serve") as target:
        target.stdout.readline()
        os.replace(shutil.copy(recorded("-pie"), tmp_path / "new"), tmp_path / "server")
        wait_until(lambda: summary(record(tmp_path, "-p", target.pid, "--duration=0.2", "-o",
                                          "out"))[0])
    listed = run("perf", "buildid-list", "-i", tmp_path / "out").out
    assert f"{build_id(recorded())} {tmp_path}/server\n" in listed
    assert used_samples(tmp_path, recorded())


@pytest.mark.parametrize("form", ["perfdata", "perfscript"])
def test_two_builds_from_one_path_are_told_apart(tmp_path, form):
    """The second overwrites the first, so even the inode is the same."""
    builds = [recorded(), recorded("-pie")]
    done = record(tmp_path, "--burst=32", f"--format={form}", "-o", "out", "sh", "-c",
                  'for build; do cp "$build" server; ./server work 150; done', "sh", *builds)
    used = [used_samples(tmp_path, build, form) for build in builds]
    assert min(used) > 0 and sum(used) <= summary(done)[0]
    if form == "perfscript":
        assert len(read_script(tmp_path / "out")) == summary(done)[0]


@pytest.mark.parametrize("exists", [False, True])
def test_only_the_owner_can_read_a_recording(tmp_path, exists):
    if exists:
        (tmp_path / "perf.data").touch(0o644)
    done = run("sh", "-c", 'umask 022; "$0" record sh -c umask', PROFKIT, cwd=tmp_path)
    assert done.out == "0022\n"
    assert stat.S_IMODE((tmp_path / "perf.data").stat().st_mode) == 0o600
