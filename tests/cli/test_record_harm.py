"""`profkit record` leaves its target as it would be unwatched, whatever happens to either.

PROFKIT_STRESS sets how many times each stress case is recorded.
"""

import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from recording import (CAN_RECORD, confined, may_attach, read_perf_data, record, recorded, started,
                       status_of, summary, wait_until)
from support import PROFKIT, PROGRAMS, compiled, profkit, run

pytestmark = CAN_RECORD
STRESS = int(os.environ.get("PROFKIT_STRESS", 4))
PIPELINES = [
    "seq 30000 | sort -r | gzip | gzip -d | tr 1 2 | sha256sum",
    "for i in 1 2 3 4 5 6; do (seq 5000 | cksum) & done; wait; yes | head -c 3000000 | wc; exit 3",
]


@pytest.mark.parametrize("case", ["churn", "signals", "waits", "transfers", "exec 5", *PIPELINES])
def test_stress(tmp_path, case):
    command = ["sh", "-c", case] if case in PIPELINES else [recorded(), *case.split()]
    plain = run(*command, status=None)
    assert plain.stdout and not plain.stderr
    for number in range(STRESS):
        options = [["-F", 20000, "--burst=32"], ["-F", 3000, "-g"]][number % 2]
        done = record(tmp_path, *options, "-o", "/dev/null", *command, status=plain.returncode)
        assert done.stdout == plain.stdout
        assert "warning" not in done.err


def test_the_command_inherits_what_it_would(tmp_path):
    look = "cat; grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -n; env -u _"
    setting = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1", "prlimit", "--nofile=99:"]
    plain = run(*setting, "bash", "-c", look, stdin="input\n", cwd=tmp_path)
    watched = run(*setting, PROFKIT, "record", "bash", "-c", look, stdin="input\n", cwd=tmp_path)
    assert watched.out == plain.out


def test_arguments_after_the_command_are_its_own(tmp_path):
    assert record(tmp_path, "echo", "-g", "@list", "--", "--help").out == "-g @list -- --help\n"


@pytest.mark.parametrize("script, status", [("exit 42", 42), ("kill -TERM $$", -signal.SIGTERM),
                                            ("kill -KILL $$", -signal.SIGKILL)])
def test_ends_as_the_command_did(tmp_path, script, status):
    record(tmp_path, "sh", "-c", script, status=status)
    read_perf_data(tmp_path / "perf.data")


def test_a_full_disk_ends_only_the_recording(tmp_path):
    done = run("prlimit", "--fsize=1000", PROFKIT, "record", "-F", 1000, recorded(), "work", 100,
               cwd=tmp_path, status=1)
    assert done.out == "done\n"
    assert "perf.data: cannot write" in done.err
    assert not list(tmp_path.iterdir())


@contextmanager
def recording_a_server(directory):
    """Gives the recorder and the target's ID, once the target has done some work."""
    with started(directory, PROFKIT, "record", "-F", 2000, "--burst=64", recorded(),
                 "serve") as recorder:
        yield recorder, int(recorder.stdout.readline())


def cpu_time(process):
    return int(Path(f"/proc/{process}/schedstat").read_text().split()[0])


def wait_for_progress(process):
    start = cpu_time(process)
    wait_until(lambda: cpu_time(process) > start + 30e6)


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["ctrl-c", "recorder-alone"])
def test_an_interrupt_leaves_a_file_and_reaches_the_command_once(tmp_path, send):
    with recording_a_server(tmp_path) as (recorder, target):
        send(recorder.pid, signal.SIGINT)
        wait_until((tmp_path / "perf.data").exists)
        assert read_perf_data(tmp_path / "perf.data")
        wait_until(lambda: status_of(recorder.pid, "State") == "S")
        wait_until(lambda: status_of(status_of(target, "PPid"), "State") == "S")
        assert recorder.communicate()[0] == "interrupted 1 times\ndone\n"
        assert recorder.returncode == 0


@pytest.mark.parametrize("victim", ["front", "back"])
def test_the_target_outlives_the_recorder(tmp_path, victim):
    with recording_a_server(tmp_path) as (recorder, target):
        back = status_of(target, "PPid")
        os.kill(recorder.pid if victim == "front" else int(back), signal.SIGKILL)
        wait_until(lambda: status_of(target, "PPid") != back)
        wait_for_progress(target)
        assert recorder.communicate()[0] == "interrupted 0 times\ndone\n"
    assert [path.name for path in tmp_path.glob("perf*")] == ["perf.data"] * (victim == "front")


def test_job_control(tmp_path):
    with recording_a_server(tmp_path) as (recorder, target):
        for _ in range(5):
            os.kill(target, signal.SIGSTOP)
            wait_until(lambda: status_of(target, "State") == "T")
            time.sleep(0.01)
            wait_until(lambda: status_of(target, "State") == "T")  # It has stayed stopped.
            os.kill(target, signal.SIGCONT)
            wait_for_progress(target)
        assert recorder.communicate()[0] == "interrupted 0 times\ndone\n"


@pytest.mark.skipif(not may_attach(), reason="Yama allows only descendants")
def test_attaches_and_detaches(tmp_path):
    with started(tmp_path, recorded(), "serve") as target:
        target.stdout.readline()
        # How much processor time fits in the duration depends on the load.
        wait_until(lambda: summary(record(tmp_path, "-p", target.pid, "--duration=0.2"))[0])
        assert {sample.process for sample in read_perf_data(tmp_path / "perf.data")} == {target.pid}
        assert status_of(target.pid, "TracerPid") == "0"
        wait_for_progress(target.pid)

        with started(tmp_path, PROFKIT, "record", "-p", target.pid, "-o", "to-end") as recorder:
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
            wait_until(children.read_text)
            target.stdin.close()  # It stays a zombie, which the recorder must take for its end.
            recorder.communicate()
            assert recorder.returncode == 0
        assert target.stdout.read() == "interrupted 0 times\ndone\n"
        assert target.wait() == 0


@pytest.mark.skipif(not may_attach(), reason="Yama allows only descendants")
@pytest.mark.parametrize("words", ["-p {} -p {}", "-p {},{}"])
def test_every_process_that_is_named_is_recorded(tmp_path, words):
    with (started(tmp_path, recorded(), "serve") as one,
          started(tmp_path, recorded(), "serve") as two):
        def sees_both():
            record(tmp_path, *words.format(one.pid, two.pid).split(), "--duration=0.2")
            seen = {sample.process for sample in read_perf_data(tmp_path / "perf.data")}
            return seen == {one.pid, two.pid}

        one.stdout.readline()
        two.stdout.readline()
        wait_until(sees_both)
        assert "there is no process" in record(tmp_path, *words.format(2**31 - 1, one.pid).split(),
                                               status=1).err


@pytest.mark.skipif(not may_attach(), reason="Yama allows only descendants")
def test_suspending_the_recorder_never_holds_the_target(tmp_path):
    with started(tmp_path, recorded(), "serve") as target:
        target.stdout.readline()
        with started(tmp_path, PROFKIT, "record", "-F", 5000, "--burst=65536", "-p", target.pid,
                     "-o", "/dev/null") as recorder:
            for _ in range(3):
                wait_until(lambda: status_of(target.pid, "TracerPid") != "0")
                os.killpg(recorder.pid, signal.SIGTSTP)
                wait_until(lambda: status_of(recorder.pid, "State") == "T")
                wait_for_progress(target.pid)
                os.killpg(recorder.pid, signal.SIGCONT)
            recorder.terminate()
            assert recorder.wait() == 0


def test_a_32_bit_program_is_left_alone(tmp_path):
    program = compiled("-m32", "-O1", "-nostdlib", "-static", PROGRAMS / "narrow.c")
    try:
        run(program, status=7)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    done = record(tmp_path, program, status=7)
    assert done.err.count("it is a 32-bit program") == 1


def test_says_why_tracing_is_forbidden(tmp_path):
    done = run(confined(), "seccomp", PROFKIT, "record", "touch", "ran", cwd=tmp_path, status=1,
               env={"ASAN_OPTIONS": "detect_leaks=0"})  # The leak checker needs ptrace too.
    assert "seccomp" in done.err and "--cap-add=SYS_PTRACE" in done.err
    assert not list(tmp_path.iterdir())


def test_says_who_traces_the_process_already(tmp_path):
    with started(tmp_path, confined(), "traced") as target:
        target.stdout.readline()
        done = profkit("record", "-p", target.pid, cwd=tmp_path, status=1)
    assert "traces it already" in done.err


def test_warns_of_a_process_that_forbids_tracing(tmp_path):
    done = run(confined(), "powerless", PROFKIT, "record", "-F", 1000, recorded(), "undumpable",
               cwd=tmp_path)
    assert done.out == "done\n"
    assert done.err.count("warning: cannot trace process") == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can drop root")
def test_names_the_capability_for_a_process_that_drops_root(tmp_path):
    done = run("setpriv", "--bounding-set=-sys_ptrace", PROFKIT, "record", "-F", 1000, recorded(),
               "drop", cwd=tmp_path, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "it has dropped root" in done.err and "--cap-add=SYS_PTRACE" in done.err
