"""Files that many processes share, while some are killed at the worst moment."""

import itertools
import random
import shutil
import signal

import pytest

from runtime_support import (FRONT_END, IR, SOURCES, act, build, functions, spread_of, start,
                             start_paused, work_in)
from support import compiled, fuzz

KILLED = -signal.SIGKILL


def size_of(directory):
    return sum(path.stat().st_size for path in directory.iterdir())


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
    # A kill in the midst of folding may repeat counts, but never loses any.
    unit, finished = functions(tmp_path)["unit"], 1000 * doomed.count(False)
    assert unit.counts[0] >= finished
    assert not unit.sites or unit.sites[0][0]["even"] >= finished // 2


def test_a_pool_shrinks_back(tmp_path):
    program = build(*IR)
    act(program, "work=2", tmp_path / "%m")
    alone = size_of(tmp_path)
    processes = [start_paused(program, "work=10 pause", tmp_path / "%m") for _ in range(8)]
    assert work_in(tmp_path) == 82
    for process in random.Random(1).sample(processes, 8):
        process.communicate()
    assert work_in(tmp_path) == 82 and size_of(tmp_path) == alone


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


@pytest.mark.parametrize("version,flags,failure", [
    (14, IR, {}), (22, IR, {}), (22, FRONT_END, {}), (22, IR, {"FAIL": 1})],
    ids=["14", "22", "front-end", "full-disk"])
def test_death_at_every_change_to_the_file(tmp_path, version, flags, failure):
    hook = compiled("-D_GNU_SOURCE", "-c", "-fPIC", SOURCES / "die_at_write.c", name="hook.o")
    program = build(*flags, version=version, link=[hook])
    before, pool = tmp_path / "before", tmp_path / "pool"
    act(program, "work=10", before / "%m")
    act(program, "work=100 kill=9", before / "%m", status=KILLED)
    for step in itertools.count(1):
        shutil.rmtree(pool, ignore_errors=True)
        shutil.copytree(before, pool)
        done = act(program, "spread=20", pool / "%m", status=None, env={"DIE_AT": step, **failure})
        assert done.returncode in (0, 0 if failure else KILLED)
        assert done.err.count("\n") <= 1 and (not done.err or "No space left" in done.err)
        unit = functions(pool, version=version)["unit"]
        assert unit.counts[0] == 110
        assert not unit.sites or 55 <= unit.sites[0][0]["even"] <= 110
        # The next run copes with what is left.
        assert act(program, "work=1000", pool / "%m").err == ""
        if step % 4 == 0:
            assert functions(pool, version=version)["unit"].counts[0] == 1110
        if done.returncode == 0 and not done.err:
            break
    assert step > 8


def test_death_while_the_first_segment_is_written(tmp_path):
    hook = compiled("-D_GNU_SOURCE", "-c", "-fPIC", SOURCES / "die_at_write.c", name="hook.o")
    for step in range(1, 7):
        act(build(*IR, link=[hook]), "", tmp_path / str(step), status=KILLED, env={"DIE_AT": step})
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
