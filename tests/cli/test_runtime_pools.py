"""Files that many processes share, while some are killed at the worst moment."""

import collections
import itertools
import random
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from runtime_support import (FRONT_END, IR, SOURCES, TEMPORAL, act, as_text, build, functions,
                             link_flags, object_file, parse_text, size_of, spread_of, start,
                             start_paused, work_in, work_of)
from support import ROOT, cached, compiled, fuzz, llvm, profkit, run

KILLED = -signal.SIGKILL


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
def test_200_processes_of_which_some_are_killed(tmp_path, flags):
    program, pattern, rng = build(*flags), tmp_path / "%2m", random.Random(9)
    # Those to be killed call decide(), and the others unit(), so each count can be checked.
    doomed = [rng.random() < 0.3 for _ in range(200)]
    actions = {True: "decide=1 pause decide=2", False: "work=500 pause work=500"}
    processes = [start(program, actions[is_doomed], pattern) for is_doomed in doomed]
    for process, is_doomed in rng.sample(list(zip(processes, doomed)), 200):
        process.stdin.close()
        if is_doomed:
            process.kill()
    for process, is_doomed in zip(processes, doomed):
        assert process.stderr.read() == b"" and (process.wait() == 0 or is_doomed)
        process.stdout.close()
        process.stderr.close()
    assert len(list(tmp_path.iterdir())) <= 2
    assert work_in(tmp_path) == 1000 * doomed.count(False)


def test_a_pool_shrinks_back(tmp_path):
    program = build(*IR)
    act(program, "work=2", tmp_path / "%m")
    alone = size_of(tmp_path)
    processes = [start_paused(program, "work=10 pause", tmp_path / "%m") for _ in range(8)]
    assert work_in(tmp_path) == 82
    for process in random.Random(1).sample(processes, 8):
        process.communicate()
    assert work_in(tmp_path) == 82 and size_of(tmp_path) == alone


def test_a_crowded_pool_does_not_grow_while_runs_replace_each_other(tmp_path):
    program, running, sizes = build(*FRONT_END), collections.deque(), []
    for number in range(600):
        running.append(start_paused(program, "work=2 pause", tmp_path / "%m"))
        if number >= 60:
            running.popleft().communicate()
        sizes.append(size_of(tmp_path))
    for process in running:
        process.communicate()
    assert work_in(tmp_path) == 1200
    assert max(sizes) < 3 * sizes[59] and size_of(tmp_path) == sizes[0]


def test_a_pool_of_killed_runs_stays_small(tmp_path):
    sizes = []
    for _ in range(12):
        act(build(*IR), "work=10 kill=9", tmp_path / "%m", status=KILLED)
        sizes.append(size_of(tmp_path))
    assert work_in(tmp_path) == 120 and max(sizes) == sizes[1]


@pytest.mark.parametrize("version", [14, 22])
def test_values_that_outgrow_their_place(tmp_path, version):
    program, pattern = build(*IR, "-DWIDE", version=version), tmp_path / "%m"
    first = start_paused(program, "pause wide=200", pattern)
    second = start_paused(program, "pause work=2", pattern)
    assert first.communicate()[1] == b""
    for finish in (second.communicate, lambda: act(program, "work=2", pattern), lambda: None):
        found = functions(tmp_path, version=version)
        assert found["wide"].sites[0] == [dict.fromkeys(spread_of(200), 1)] * 200
        assert "" not in found
        finish()
    assert work_in(tmp_path, version=version) == 4


def dying(flags, version=22):
    hook = compiled("-D_GNU_SOURCE", "-c", "-fPIC", SOURCES / "die_at_write.c", name="hook.o")
    return build(*flags, version=version, link=[hook])


def traces_in(path):
    """How many traces the file has seen, and those that it has kept."""
    text = profkit("merge", "--text", "--temporal-profile-trace-reservoir-size=101", path).out
    seen = re.search(r"Trace Stream Size:\n(\d+)", text)
    return int(seen[1]), [line.strip(",").split(",")
                          for line in re.findall(r"# Weight:\n1\n(.*)", text)]


@pytest.mark.parametrize("version,flags,actions,failure", [
    (14, IR, "", {}), (22, IR, "", {}), (22, FRONT_END, "", {}), (22, IR, "", {"FAIL": 1}),
    (22, TEMPORAL, "", {}), (22, (*IR, "-DWIDE"), "wide=60", {})],
    ids=["14", "22", "front-end", "full-disk", "temporal", "outgrown"])
def test_death_at_every_change_to_the_file(tmp_path, version, flags, actions, failure):
    program = dying(flags, version)
    before, pool = tmp_path / "before", tmp_path / "pool"
    act(program, "work=10", before / "%m")
    act(program, "work=100 kill=9", before / "%m", status=KILLED)
    for step in itertools.count(1):
        shutil.rmtree(pool, ignore_errors=True)
        shutil.copytree(before, pool)
        done = act(program, f"{actions} spread=20", pool / "%m", status=None,
                   env={"DIE_AT": step, **failure})
        assert done.returncode in (0, 0 if failure else KILLED)
        assert done.err.count("\n") <= 1 and (not done.err or "No space left" in done.err)
        found = functions(pool, version=version)
        spread = found["spread"]
        assert work_of(found) == 110
        assert flags == FRONT_END or spread.sites[0] == [spread_of(20 * spread.counts[0])]
        assert flags != TEMPORAL or traces_in(pool)[0] == 2 + spread.counts[0]
        # The next run copes with what is left.
        assert act(program, "work=1000", pool / "%m").err == ""
        if step % 4 == 0:
            assert work_in(pool, version=version) == 1110
        if done.returncode == 0 and not done.err:
            break
    assert step > 8


def test_death_at_every_step_of_passing_a_segment_from_child_to_child(tmp_path):
    program, seen = dying(IR), set()
    for step in itertools.count(1):
        pool = tmp_path / str(step)
        done = act(program, "fork_in_turn=4 work=10 _exit", pool / "%m", status=None,
                   env={"DIE_AT": step})
        assert act(program, "work=100", pool / "%m").err == ""
        seen.add(work_in(pool))
        if done.returncode == 0:
            break
    assert seen == {100, 110, 120, 130, 140}


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
def test_kills_at_random_moments_of_a_fold(tmp_path, flags):
    program, rng = build(*flags), random.Random(6)
    for _ in range(150):
        process = start_paused(program, "work=10 spread=30 pause", tmp_path / "%m")
        process.stdin.close()
        time.sleep(rng.random() * 0.0006)
        process.kill()
        process.wait()
        process.stdout.close()
        process.stderr.close()
    assert work_in(tmp_path) == 1500
    assert functions(tmp_path)["target129"].counts == [150 * 30]


def test_merging_while_programs_come_and_go(tmp_path):
    program, pool = build(*IR), tmp_path / "pool"
    act(program, "work=1000", pool / "%m")
    with ThreadPoolExecutor(3) as runs:
        waiting = [runs.submit(act, program, "fork=2 spread=200", pool / "%m") for _ in range(90)]
        most = 0
        while not waiting[-1].done():
            done = profkit("merge", "--text", pool)
            found = parse_text(done.out)
            assert done.err == "" and found["unit"].counts[0] == 1000
            assert found["unit"].sites[0] == [{"even": 500, "odd": 500}]
            assert most <= found["spread"].counts[0] <= 180
            most = found["spread"].counts[0]
            assert all(count <= most * spread_of(200)[name] + 200 * 6
                       for name, count in found["spread"].sites[0][0].items())
    assert functions(pool)["spread"].sites[0] == [spread_of(200, times=180)]


def test_each_run_keeps_its_trace(tmp_path):
    program = build(*TEMPORAL)
    act(program, "work=2", tmp_path / "%m")
    live = start_paused(program, "decide=1 pause", tmp_path / "%m")
    act(program, "spread=1 fork=1 decide=1 _exit parent fork=1 exec=/bin/true", tmp_path / "%m")
    act(program, "spread=2 kill=9", tmp_path / "%m", status=KILLED)
    for finish in (live.communicate, lambda: None):
        seen, traces = traces_in(tmp_path)
        telling = {"unit", "decide", "target100", "target101"}
        assert seen == 5 and sorted([name for name in trace if name in telling]
                                    for trace in traces) == [
            ["decide"], ["target100"], ["target100", "decide"], ["target100", "target101"],
            ["unit"]]
        finish()
    # LLVM reads one trace from a file, and gets the first run's.
    assert "main,unit,even,odd" in as_text(tmp_path) and work_in(tmp_path) == 2


def test_a_pool_keeps_a_fair_sample_of_traces_in_a_bounded_size(tmp_path):
    program, sizes = build(*TEMPORAL), []
    for number in range(600):
        act(program, f"spread={number // 150 + 1}", tmp_path / "%m")
        sizes.append(size_of(tmp_path))
    seen, traces = traces_in(tmp_path)
    quarters = collections.Counter(trace[-1] for trace in traces)
    assert (seen, len(traces)) == (600, 101) and max(sizes) == sizes[2]
    assert len(quarters) == 4 and all(10 <= count <= 42 for count in quarters.values())


def test_targets_without_a_record_stay_apart(tmp_path):
    source = tmp_path / "outside.c"
    source.write_text("int getpid(void), getuid(void);"
                      "int (*volatile calls[])(void) = {getpid, getuid};"
                      "int main(void) { for (int i = 0; i < 10; i++) calls[i & 1](); }")
    run(llvm("clang"), *IR, source, *link_flags(), cwd=tmp_path)
    for _ in range(3):
        act(tmp_path / "a.out", "", tmp_path / "pool" / "%m")
    assert as_text(tmp_path / "pool").count("** External Symbol **:15\n") == 2


def first_release(flags, version):
    """actions.c with the runtime of the release that fixed the pool's layout."""
    release = "fd51f15"
    if run("git", "cat-file", "-e", release, cwd=ROOT, status=None).returncode:
        pytest.skip("the history of the project is not here")
    raw_version = 8 if version == 14 else 10

    def make(folder):
        sources = run("git", "archive", release, "runtime", "src/wire", cwd=ROOT).stdout
        run("tar", "x", stdin=sources, cwd=folder)
        run("cc", "-r", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE", "-I.", "-Isrc",
            f"-DPK_RT_RAW_VERSION={raw_version}", "-o", "runtime.o",
            *(path for part in ("runtime", "runtime/core", "runtime/hosted", "src/wire")
              for path in (folder / part).glob("*.c")), cwd=folder)

    return compiled(object_file(*flags, version=version),
                    cached([release, raw_version], make) / "runtime.o")


@pytest.mark.parametrize("version,flags", [(14, IR), (22, IR), (22, FRONT_END), (22, TEMPORAL)],
                         ids=["14", "22", "front-end", "temporal"])
def test_a_pool_of_the_first_release_is_added_to(tmp_path, version, flags):
    old, new = first_release(flags, version), build(*flags, version=version)
    act(old, "work=2", tmp_path / "%m")
    doomed = [start_paused(old, "work=10 pause", tmp_path / "%m") for _ in range(2)]
    live = start_paused(old, "work=100 pause work=100", tmp_path / "%m")
    for process in doomed:
        process.kill()
        process.communicate()
    assert work_in(tmp_path, version=version) == 122
    assert act(new, "work=1000", tmp_path / "%m").err == "" and live.communicate()[1] == b""
    assert act(new, "work=10000", tmp_path / "%m").err == ""
    [path] = tmp_path.iterdir()
    assert work_in(path, version=version) == 11222


def test_death_while_the_first_segment_is_written(tmp_path):
    for step in range(1, 7):
        act(dying(IR), "", tmp_path / str(step), status=KILLED, env={"DIE_AT": step})
    act(build(*IR), "work=2", tmp_path / "whole")
    assert work_in(tmp_path) == 2


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x40]) + data[at + 1:]


DAMAGE = {
    "cut": lambda data: data[:len(data) // 2],
    "text": lambda data: b"not a profile\n",
    "zeroed": lambda data: bytes(len(data)),
    "trailing": lambda data: data + b"junk",
    "record": lambda data: flip(data, 128 + int.from_bytes(data[16:24], "little") + 64 * 5),
    "last-block": lambda data: data.rstrip(b"\0")[:-300].ljust(len(data), b"\xff"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_pool_is_set_aside(tmp_path, damage):
    program = build(*IR)
    act(program, "work=2", tmp_path / "%m")
    [path] = tmp_path.iterdir()
    damaged = DAMAGE[damage](path.read_bytes())
    path.write_bytes(damaged)
    done = act(program, "work=10", tmp_path / "%m")
    assert done.err.startswith("LLVM Profile Warning: ") and done.err.count("\n") == 1
    assert work_in(path) == 10 and path.with_suffix(".damaged").read_bytes() == damaged


def test_damage_during_a_run(tmp_path):
    processes = [start_paused(build(*IR), "work=10 pause work=100", tmp_path / "%m")
                 for _ in range(2)]
    [path] = tmp_path.iterdir()
    with open(path, "r+b") as file:
        file.write(b"junk")
    assert [b"damaged" in process.communicate()[1] for process in processes] == [True, False]
    assert work_in(path) == 220


def test_fuzz(tmp_path):
    act(build(*IR, "-mllvm", "-enable-vtable-value-profiling",
              source="shapes.cc"), "", tmp_path / "raw")
    fuzz("runtime_profile", [(tmp_path / "raw").read_bytes()], tmp_path, runs=5000)


def test_programs_of_one_shape_keep_their_coverage_apart(tmp_path):
    programs = [build(*FRONT_END, link=[f"-Wl,--build-id=0x{digit * 16}"]) for digit in "12"]
    for program in programs * 2:
        act(program, "work=3", tmp_path / "%m")
    [path] = tmp_path.iterdir()
    assert profkit("show", "--all-functions", path).out.count("\n  main:") == 2
