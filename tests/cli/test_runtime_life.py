"""What the runtime leaves behind when programs die, fork, load libraries and call it."""

import os
import resource
import signal
import socket
import subprocess

import pytest

from runtime_support import (FRONT_END, IR, act, build, functions, library, spread_of, start_paused,
                             work_in)
from support import profdata, profkit

KILLED = -signal.SIGKILL


@pytest.fixture(scope="module")
def program():
    return build(*IR)


@pytest.fixture
def raw(tmp_path):
    return tmp_path / "run.profraw"


@pytest.mark.parametrize("ending,status", [
    *((f"kill={number}", -number) for number in map(int, (signal.SIGKILL, signal.SIGTERM,
                                                          signal.SIGSEGV, signal.SIGABRT))),
    ("_exit", 0), ("exec=/bin/true", 0), ("close_all", 0), ("chdir=/", 0)])
def test_any_ending(program, raw, ending, status):
    act(program, f"work=1000 spread=200 {ending}", raw.name, status=status, cwd=raw.parent)
    assert work_in(raw) == 1000
    assert functions(raw)["spread"].sites[0] == [spread_of(200)]


def test_large_value_counts_are_close_after_a_kill(program, raw):
    act(program, "work=2000000 kill=9", raw, status=KILLED)
    unit = functions(raw)["unit"]
    assert unit.counts[0] == 2000000
    assert 1000000 * 64 / 65 <= unit.sites[0][0]["even"] <= 1000000


def test_a_new_run_replaces_the_file_but_exec_adds_to_it(program, raw):
    for _ in range(2):
        act(program, "work=10 exec work=100", raw)
    assert work_in(raw) == 110


@pytest.mark.parametrize("before", ["", "dump", "close_all", "fork=1", "exec clear_environment"])
def test_exec_with_a_fresh_environment_adds_too(tmp_path, before):
    for _ in range(2):
        act(build(*FRONT_END[:1]), f"work=10 {before} clear_environment exec work=100", "",
            cwd=tmp_path)
    assert work_in(tmp_path / "default.profraw") == 110


@pytest.mark.parametrize("version", [14, 22])
def test_a_program_with_no_instrumented_function_replaces_the_file(tmp_path, raw, version):
    (tmp_path / "list").write_text("fun:absent\n")
    empty = build(*FRONT_END, f"-fprofile-list={tmp_path / 'list'}", source="nothing.c",
                  version=version)
    act(build(*FRONT_END, version=version), "work=2", raw)
    assert act(empty, "", raw).err == ""
    assert "Total functions: 0" in profkit("show", raw).out


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
@pytest.mark.parametrize("after", ["work=10", "work=10 write _exit", "fork=2 work=4 parent work=2",
                                   "open={library} call=1 close work=10"])
def test_truncation_costs_nothing(raw, flags, after):
    after = after.format(library=library("a", flags=flags))
    assert act(build(*flags), f"work=1000 truncate={raw} {after}", raw).err == ""
    assert work_in(raw) == (3010 if flags == FRONT_END and "fork" in after else 1010)


@pytest.mark.parametrize("before", ["close_all", "fork=1"])
def test_truncation_is_reported_where_it_costs_the_counts_so_far(program, raw, before):
    done = act(program, f"{before} work=1000 truncate={raw} work=10", raw)
    assert done.err.count("\n") == 1 and "was truncated" in done.err
    assert functions(raw)["unit"].counts[0] == 10


def test_truncation_by_a_program_with_compiler_rt(program, raw):
    ours = start_paused(program, "work=1000 pause work=10", raw)
    theirs = start_paused(build(*IR, ours=False), "work=100 pause", raw)
    assert ours.communicate()[1] == b"" and ours.returncode == 0
    theirs.communicate()
    assert work_in(raw) == 1110


def test_a_new_run_stays_clear_of_one_whose_file_was_truncated(program, raw):
    first = start_paused(program, "work=1000 pause work=10", raw)
    os.truncate(raw, 0)
    second = start_paused(program, "work=100 pause", raw)
    first.communicate()
    second.communicate()
    assert work_in(raw) == 1110


@pytest.mark.parametrize("cause", ["bus_error", f"kill={int(signal.SIGBUS)}"])
@pytest.mark.parametrize("ours", [True, False], ids=["program", "unloaded-library"])
def test_other_bus_errors_are_still_fatal(raw, cause, ours):
    act(build(*IR, ours=ours), f"open={library('a')} close {cause}", raw, status=-signal.SIGBUS)


@pytest.mark.parametrize("threads", ["", "idle_thread"])
@pytest.mark.parametrize("ours", [True, False], ids=["ours", "theirs"])
def test_unloading_leaks_nothing(tmp_path, threads, ours):
    cycle = f"open={library('a')} call=1 fork=1 parent close"
    done = act(build(*IR, ours=ours), f"{threads} {cycle} holdings {cycle} {cycle} holdings",
               tmp_path / "%m")
    before, after = done.out.split()
    assert before == after and functions(tmp_path)["a"].counts[0] == 3


@pytest.mark.parametrize("habit", ["", "close_all"])
def test_a_file_in_use_is_not_replaced(program, raw, habit):
    first = start_paused(program, f"work=10 {habit} pause work=100", raw)
    act(program, "work=1000", raw)
    first.communicate()
    assert work_in(raw) == 1110


@pytest.mark.parametrize("name", ["raw", "%p", "%m"])
@pytest.mark.parametrize("ending", ["", "kill=9", "exec"])
def test_work_before_a_fork_is_counted_once(program, tmp_path, name, ending):
    act(program, f"work=1000 fork=3 work=500 {ending}", tmp_path / name)
    assert work_in(tmp_path) == 2500
    assert len(list(tmp_path.iterdir())) == (4 if (name, ending) == ("%p", "exec") else 1)


def test_busy_children_lose_no_counts(program, raw):
    act(program, "work=2 fork=2 work=1000000 fork=2 work=1000000", raw)
    assert work_in(raw) == 6000002
    assert profdata("show", "--function=unit", raw).out.count("unit:") == 1


def test_a_child_without_fork_handlers_counts_with_its_parent(program, raw):
    act(program, "work=10 bare_fork=1 work=100", raw)
    assert functions(raw)["unit"].counts[0] == 110


def test_a_site_keeps_its_most_frequent_values(program, raw):
    assert act(program, "spread=300", raw).err == ""
    assert functions(raw)["spread"].sites[0] == [spread_of(300)]
    act(program, "spread=300", raw, env={"LLVM_VP_MAX_NUM_VALS_PER_SITE": 2})
    assert functions(raw)["spread"].sites[0] == [{"target399": 300, "target398": 299}]


def test_threads_lose_no_values(program, raw):
    act(program, "spread_in_threads=250 join", raw)
    assert functions(raw)["spread"].sites[0] == [spread_of(250, times=4)]


def test_threads_lose_no_values_while_the_file_changes(program, tmp_path):
    act(program, "spread_in_threads=250 write name=a write write name=b join", "raw", cwd=tmp_path)
    assert functions(tmp_path / "b")["spread"].sites[0] == [spread_of(250, times=4)]


def test_a_dump_from_a_signal_handler(program, raw):
    act(program, "work=2 dump_on_timer=500 spread=300 work=1000000000000", raw)
    assert functions(raw)["unit"].counts[0] >= 2


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("ending", ["", "kill=9"])
def test_libraries_share_a_file(raw, version, ending):
    linked, first, second = (library(name, version=version) for name in ("linked", "a", "b"))
    program = build(*IR, version=version, link=["-Wl,--no-as-needed", linked])
    actions = f"call=1 open={first} call=10 close open={first} call=10 work=2 fork=2 " \
              f"open={second} call=100 work=2 {ending}"
    act(program, actions, raw)
    found = functions(raw, version=version)
    assert [found[name].counts[0] for name in ("linked", "a", "b", "unit")] == [1, 20, 200, 6]
    assert found["library_work"].sites and "" not in found


def test_calls_reach_every_library(program, tmp_path):
    first, second = library("a"), library("b")
    act(program, f"open={first} call=1 reset call=10 name=new open={second} call=100 dump call=5",
        "old", cwd=tmp_path)
    found = functions(tmp_path / "new")
    assert (found["a"].counts[0], found["b"].counts[0]) == (10, 100)
    assert not (tmp_path / "old").exists()


def test_a_library_with_compiler_rt_shares_the_file(program, raw):
    theirs = library("a", ours=False)
    act(program, f"work=2 open={theirs} call=10 close fork=1 spread=300 work=2", raw)
    assert work_in(raw) == 4 and functions(raw)["a"].counts[0] == 10


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
@pytest.mark.parametrize("actions,expected", [
    ("work=2 reset work=10", {"raw": 10}),
    ("work=2 dump work=10", {"raw": 2}),
    ("work=2 dump dump write work=10 reset work=100 dump", {"raw": 102}),
    ("work=2 dump reset work=100 _exit", {"raw": 102}),
    ("work=2 write work=10 write work=100", {"raw": 112}),
    ("work=2 write work=10 reset work=100", {"raw": 102}),
    ("work=2 write work=10 stop work=100", {"raw": 2}),
    ("work=2 stop", {}),
    ("work=2 name=new work=10 _exit", {"new": 12}),
    ("work=2 write work=10 name=new work=100", {"raw": 2, "new": 112}),
    ("work=2 dump reset name=new work=10", {"raw": 2, "new": 10}),
    ("work=2 dump name=new reset work=10", {"raw": 2, "new": 10}),
    ("work=2 unlink=raw work=10", {"raw": 12}),
    ("work=2 unlink=raw write work=10 _exit", {"raw": 12}),
    ("work=2 write rename=old work=10 write work=100", {"old": 2, "raw": 112}),
    ("work=2 write rename=old work=10 reset work=100", {"old": 2, "raw": 100}),
    ("work=2 dump buffer=copy", {"raw": 2, "copy": 2}),
    ("work=2 outgrown_buffer=copy work=10", {"raw": 12, "copy": 2}),
    ("work=2 buffer=copy merge=copy merge=copy _exit", {"raw": 6, "copy": 2}),
    ("work=2 stream=new work=10", {"new": 12}),
    ("work=2 merging_stream=new dump reset work=10", {"new": 12}),
])
def test_the_interface(tmp_path, flags, actions, expected):
    done = act(build(*flags), actions, "raw", cwd=tmp_path)
    assert done.err == "" and set(done.out.split()) <= {"0"}
    assert {path.name: work_in(path) for path in tmp_path.iterdir()} == expected


def test_buffers_from_other_runs(program, tmp_path):
    act(program, "work=100 buffer=ours", "other", cwd=tmp_path)
    act(build(*FRONT_END), "work=2 buffer=alien", "other", cwd=tmp_path)
    (tmp_path / "cut").write_bytes((tmp_path / "ours").read_bytes()[:-8])
    done = act(program, "merge=ours merge=other merge=alien merge=cut", "raw", cwd=tmp_path)
    assert done.out == "0 0\n1 1\n1 1\n1 1\n" and work_in(tmp_path / "raw") == 100
    assert act(program, "merge=raw merge=ours", "again", cwd=tmp_path).out == "0 0\n0 0\n"
    assert work_in(tmp_path / "again") == 200


def test_a_program_that_starts_the_runtime_itself(tmp_path):
    program = build(*IR, "-DMANUAL")
    act(program, "work=2 reset work=10 buffer=copy", "raw", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]
    act(program, "work=2 write work=10 write work=100", "raw", cwd=tmp_path)
    assert work_in(tmp_path / "raw") == 12


def test_patterns(program, tmp_path):
    done = act(program, "pid names work=2", "%t/new/%h/%p-%c%z%4m", env={"TMPDIR": tmp_path})
    pid, name, prefix = done.out.split()
    [path] = (tmp_path / "new" / socket.gethostname()).iterdir()
    assert path.samefile(name) and path.parent.samefile(prefix) and work_in(path) == 2
    assert path.name.startswith(f"{pid}-") and path.name.endswith(f"_{int(pid) % 4}")


def test_default_names(tmp_path):
    for flags in (IR, FRONT_END):
        act(build(*flags), "", "", cwd=tmp_path)
    assert {path.name.strip("0123456789").split("_")[0] for path in tmp_path.iterdir()} == \
        {"default", "default.profraw"}


@pytest.mark.parametrize("pattern,cause", [("%m%m", "more than once"), ("%b", "--build-id")])
def test_a_bad_pattern_gets_the_default_name(tmp_path, pattern, cause):
    done = act(build(*IR, link=["-Wl,--build-id=none"]), "work=2", pattern, cwd=tmp_path)
    assert done.err.startswith("LLVM Profile Warning: ") and cause in done.err
    assert work_in(tmp_path / "default.profraw") == 2


def test_a_pipe(program, tmp_path):
    (tmp_path / "raw").write_bytes(act(program, "work=10", "/dev/stdout").stdout)
    assert work_in(tmp_path / "raw") == 10
    assert act(program, "work=10 dump", "/dev/null").out == "0\n"


def assert_one_error(text, cause):
    assert text.startswith("LLVM Profile Error: ") and text.count("\n") == 1 and cause in text


@pytest.mark.parametrize("pattern,cause", [
    ("/dev/full", "No space left on device"), ("file/raw", "Not a directory"),
    ("file/new/raw", "Not a directory"), (".", "Is a directory"), ("fifo", "No such device"),
    ("x" * 5000, "File name too long")], ids=lambda text: text[:20])
def test_an_unwritable_path(program, tmp_path, pattern, cause):
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "fifo")
    done = act(program, f"errno open={library('a')} work=2 write reset fork=2 work=2", pattern,
               cwd=tmp_path)
    assert done.out == "0\n-1\n"
    assert_one_error(done.err, cause)


@pytest.mark.parametrize("limit", [0, 5000, 50000])
def test_a_file_that_cannot_grow(program, raw, limit):
    done = subprocess.run([program, "work=2"], env={"LLVM_PROFILE_FILE": raw}, text=True,
                          capture_output=True, check=True, preexec_fn=lambda: resource.setrlimit(
                              resource.RLIMIT_FSIZE, (limit, limit)))
    assert_one_error(done.stderr, "File too large")
    assert raw.stat().st_size == 0


def test_a_file_that_stops_growing_keeps_what_it_has(program, raw):
    assert act(program, "file_limit=0 work=10", raw).err == ""
    assert work_in(raw) == 10
    done = act(build(*IR, "-DWIDE"), "file_limit=0 work=10 wide=200", raw)
    assert_one_error(done.err, "File too large")
    assert work_in(raw) == 10


def test_an_error_that_nobody_reads_is_not_fatal(program, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        subprocess.run([program, "work=2"], env={"LLVM_PROFILE_FILE": tmp_path}, stderr=closed,
                       check=True)


def test_a_place_that_appears_later(program, tmp_path):
    (tmp_path / "file").touch()
    act(program, "work=2 unlink=file", "file/raw", cwd=tmp_path)
    assert work_in(tmp_path / "file" / "raw") == 2
