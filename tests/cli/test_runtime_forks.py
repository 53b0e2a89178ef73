"""Programs that fork and confine themselves, under our runtime and under compiler-rt's."""

import array
import os
import re
import shutil
import signal

import pytest

from runtime_support import (FRONT_END, IR, SOURCES, act, build, functions, library, line_counts,
                             link_flags, marked_lines, public_folder, rust_build, rust_llvm,
                             size_of, spread_of, start_paused, work_in)
from support import ROOT, profdata, run

SERVICES = SOURCES / "services.c"
KINDS = ["server", "daemon", "libc-daemon", "plugins", "tests", "helpers"]
# The first seed kills nobody.
RUNS = [(0, "%m"), (1, "%m"), (2, "%p"), (3, "raw"), (4, "%4m"), (5, "%p-%m")]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can drop root")


def serve(flags, ours, kind, seed, pattern, folder):
    """Returns the program, the folder of its raw files, and how often each line really ran."""
    program = build(*flags, source="services.c", ours=ours)
    plugins = [library(name, ours, flags=flags) for name in "ab"]
    raw, truth = folder / f"raw-{ours}", folder / f"truth-{ours}"
    raw.mkdir()
    raw.chmod(0o777)
    done = run(program, kind, seed, truth, *plugins, env={"LLVM_PROFILE_FILE": raw / pattern})
    assert done.err == "" or not ours
    return program, raw, array.array("Q", truth.read_bytes())


@pytest.mark.parametrize("seed,pattern", RUNS)
@pytest.mark.parametrize("kind", KINDS)
def test_coverage_is_right_wherever_compiler_rt_s_is(kind, seed, pattern):
    with public_folder() as folder:
        program, raw, truth = serve(FRONT_END, True, kind, seed, pattern, folder)
        ours = line_counts(program, SERVICES, raw)
        program, raw, their_truth = serve(FRONT_END, False, kind, seed, pattern, folder)
        # Its processes may have written nothing, or over each other.
        merged = profdata("merge", raw, "-o", folder / "trial", status=None)
        is_usable = size_of(raw) and not merged.returncode and not merged.err
        theirs = line_counts(program, SERVICES, raw) if is_usable else None
    assert truth == their_truth and max(ours.values()) < 10**9
    for line in marked_lines(SERVICES, r"^ +RAN;"):
        if truth[line]:
            assert ours[line] > 0, line
        elif theirs and theirs[line] == 0:
            assert ours[line] == 0, line
    if seed == 0 and kind in ("tests", "plugins"):
        assert ours == theirs


@pytest.mark.parametrize("seed,pattern", RUNS)
@pytest.mark.parametrize("kind", KINDS)
def test_pgo_counts_each_call_once(kind, seed, pattern):
    with public_folder() as folder:
        _, raw, truth = serve(IR, True, kind, seed, pattern, folder)
        found = functions(raw)
    calls = {name: truth[marked_lines(SERVICES, rf"RAN; /\* {name} ")[0]]
             for name in ("handle", "small", "large")}
    assert {name: found[name].counts[0] for name in calls} == calls
    [targets] = found["handle"].sites[0]
    for name in ("small", "large"):
        count = sum(count for target, count in targets.items() if target.endswith(name))
        assert count == calls[name]
    if kind == "plugins":
        assert found["a"].counts[0] == found["b"].counts[0] == 26


@pytest.mark.parametrize("pattern", ["raw", "%p", "%m"])
@pytest.mark.parametrize("ending", ["exit", "_exit", "abort"])
def test_rust_coverage_after_a_fork(tmp_path, ending, pattern):
    version, source = rust_llvm(), SOURCES / "forks.rs"
    program = rust_build("-Cinstrument-coverage", source, *link_flags("--rustc"))
    assert act(program, ending, tmp_path / "raw" / pattern).err == ""
    counts = line_counts(program, source, tmp_path / "raw", version)
    assert all(counts[line] > 0 for line in marked_lines(source, "// ran"))
    assert [counts[line] for line in marked_lines(source, "// never")] == [0] * 3
    assert max(counts.values()) < 100


def test_front_end_pgo_counts_earlier_work_once(tmp_path):
    act(build(*FRONT_END[:1]), "work=1000 fork=3 work=500", tmp_path / "raw")
    assert work_in(tmp_path / "raw") == 2500


CONFINEMENTS = [pytest.param("setuid=65534", marks=as_root), "seccomp", "umask", "no_files",
                pytest.param("chroot=jail setuid=65534", marks=as_root)]


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
@pytest.mark.parametrize("ending", ["", "kill=9"])
@pytest.mark.parametrize("confinement", CONFINEMENTS)
def test_a_confined_process_and_its_children_keep_their_counts(flags, ending, confinement):
    with public_folder(0o755) as folder:
        (folder / "jail").mkdir()
        actions = f"{confinement} fork=3 work=1000 fork=2 work=1000 {ending} parent work=2"
        assert act(build(*flags), actions, "raw", cwd=folder).err == ""
        assert not list((folder / "jail").iterdir())
        # With coverage, each of six grandchildren also has its parent's thousand.
        assert work_in(folder / "raw") == (9008 if flags == IR else 15008)


@pytest.mark.parametrize("confinement", CONFINEMENTS)
def test_a_confined_process_may_dump_and_reset(confinement):
    with public_folder(0o755) as folder:
        (folder / "jail").mkdir()
        sizes = []
        for rounds in (3, 12):
            cycles = "work=10 fork=1 work=2 parent dump reset " * rounds
            assert act(build(*IR), f"{confinement} {cycles}", "raw", cwd=folder).err == ""
            assert work_in(folder / "raw") == 12 * rounds
            sizes.append((folder / "raw").stat().st_size)
        assert sizes[0] == sizes[1]


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
@pytest.mark.parametrize("confinement", CONFINEMENTS)
def test_children_of_a_process_that_closed_the_file_and_cannot_open_it(flags, confinement):
    with public_folder(0o755) as folder:
        (folder / "jail").mkdir()
        done = act(build(*flags), f"close_all {confinement} fork_in_turn=3 decide=1 parent work=2",
                   "raw", cwd=folder)
        assert done.err == "" and functions(folder / "raw")["decide"].counts[0] == 3
        assert work_in(folder / "raw") == 2


@as_root
def test_a_user_who_cannot_open_a_pool_gets_one_beside_it():
    with public_folder() as folder:
        actions = "work=2 close_all setuid=65534 fork=3 work=1000 kill=9"
        assert act(build(*IR), actions, folder / "%m.profraw").err == ""
        assert work_in(folder) == 3002 and len(list(folder.glob("*_0_u65534.profraw"))) == 1


def test_a_file_made_under_a_strict_umask_can_be_read(tmp_path):
    run("sh", "-c", f"umask 777; exec {build(*IR)} work=2", env={"LLVM_PROFILE_FILE": "raw"},
        cwd=tmp_path)
    assert (tmp_path / "raw").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
@pytest.mark.parametrize("pattern", ["%p", "%m"])
def test_children_that_only_call_exec_leave_nothing(tmp_path, flags, pattern):
    act(build(*flags), "work=10", tmp_path / "alone" / pattern)
    act(build(*flags), "work=10 fork_in_turn=200 exec=/bin/true", tmp_path / "forked" / pattern)
    assert size_of(tmp_path / "forked") == size_of(tmp_path / "alone")
    assert work_in(tmp_path / "forked") == 10


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("ending", ["", "kill=9"])
def test_a_server_s_file_does_not_grow_with_its_children(tmp_path, version, ending):
    sizes = []
    for count in (5, 100):
        server = start_paused(build(*IR, version=version),
                              f"fork_in_turn={count} work=2 spread=9 {ending} parent pause",
                              tmp_path / str(count))
        assert work_in(tmp_path / str(count), version=version) == 2 * count
        sizes.append((tmp_path / str(count)).stat().st_size)
        server.communicate()
        found = functions(tmp_path / str(count), version=version)
        assert found["spread"].sites[0] == [spread_of(9, count)] and "__profkit_vacant" not in found
    assert sizes[0] == sizes[1]


def test_children_whose_values_outgrow_their_segments(tmp_path):
    program = build(*IR, "-DWIDE")
    assert act(program, "fork=2 work=2 fork_in_turn=3 wide=200", tmp_path / "raw").err == ""
    assert functions(tmp_path / "raw")["wide"].sites[0] == [dict.fromkeys(spread_of(200), 6)] * 200


def test_a_thread_that_forked_may_end_before_its_process(tmp_path):
    done = act(build(*IR), "fork_in_thread fork_in_turn=20 work=2 parent work=1000 kill=9",
               tmp_path / "raw", status=-signal.SIGKILL)
    assert done.err == "" and work_in(tmp_path / "raw") == 1040


@pytest.mark.parametrize("kind,rounds", [("exit", 20), ("unload", 3)])
def test_a_fork_in_another_thread(tmp_path, kind, rounds):
    program = build(*IR, source="races.c")
    for _ in range(rounds):
        assert act(program, f"{kind} {library('a')}", tmp_path / "%m", timeout=60).err == ""
    assert functions(tmp_path)["a"].counts[0] == rounds * (100 if kind == "unload" else 1)


@pytest.mark.parametrize("when", [1, 2], ids=["in-main", "before-the-runtime"])
def test_fork_handlers_may_call_the_runtime(tmp_path, when):
    program = build(*IR, f"-DCALLS_RUNTIME={when}", source="races.c")
    assert act(program, f"handlers {library('a')}", tmp_path / "%m", timeout=60).err == ""
    assert functions(tmp_path)["a"].counts[0] == 1


@as_root
def test_a_library_that_is_loaded_after_dropping_root():
    with public_folder(0o755) as folder:
        plugin = shutil.copy(library("a"), folder)
        done = act(build(*IR), f"setuid=65534 open={plugin} call=10 fork=2 call=1 kill=9",
                   folder / "raw")
        assert done.err == "" and functions(folder / "raw")["a"].counts[0] == 12


def test_a_process_that_closed_the_file_may_get_its_old_place_again(tmp_path):
    program = build(*IR)
    act(program, "", tmp_path / "%m")
    actions = "close_all leave_child dump reset " + "work=2 fork_in_turn=1 work=2 parent " * 4
    assert act(program, actions, tmp_path / "%m").err == "" and work_in(tmp_path) == 16


def test_the_documented_system_calls_are_enough(tmp_path):
    manual = (ROOT / "docs" / "runtime.md").read_text()
    allowed = set(re.findall(r"`(\w+)`", manual.split("A seccomp filter must")[1].split("\n\n")[0]))
    for flags in (IR, FRONT_END):
        run("strace", "-f", "-o", tmp_path / "calls", build(*flags), "work=2", "seccomp", "fork=3",
            "spread=20", "fork_in_turn=3", "work=2", env={"LLVM_PROFILE_FILE": tmp_path / "%m"})
        confined = (tmp_path / "calls").read_text().split("PR_SET_SECCOMP")[1]
        own = {"clone", "wait4", "exit_group", "set_robust_list"}
        assert {"mmap"} <= set(re.findall(r"^\d+ +(\w+)\(", confined, re.M)) - own <= allowed
