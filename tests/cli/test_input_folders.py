"""Merging a folder that programs, and earlier merges, also write to."""

import fcntl
import os
import subprocess
import time
from pathlib import Path

import pytest

from instr_support import Function, merged, raw_profile, write_all
from support import PROFKIT, profkit, run

GOOD = raw_profile([Function("f", [1, 2])])
LARGE = raw_profile([Function("f", list(range(40000)))])
KINDS = pytest.mark.parametrize("content", [GOOD, "f:10:1\n 1: 10\n", "1 f 4 1 f 8 0 25\n"],
                                ids=["instr", "sample", "fdata"])


def start_behind_lock(pool, *arguments):
    """Starts a command, and returns when it waits for the lock that the caller holds on `pool`."""
    process = subprocess.Popen([PROFKIT, *arguments], stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE)
    inode = f":{pool.stat().st_ino} "
    while not any("->" in line and inode in line
                  for line in Path("/proc/locks").read_text().splitlines()):
        assert process.poll() is None, "the pool was read while a writer held its lock"
        time.sleep(0.01)
    return process


@pytest.mark.parametrize("command", [["merge", "--text"], ["show", "--all-functions", "--counts"]])
@pytest.mark.parametrize("change", ["shrink", "replace"])
def test_a_pool_is_read_as_its_writer_leaves_it(tmp_path, command, change):
    pool, other = write_all(tmp_path, [LARGE[:-99], GOOD])
    with open(pool, "r+b", buffering=0) as writer:
        fcntl.lockf(writer, fcntl.LOCK_EX, 1)
        reader = start_behind_lock(pool, *command, pool)
        if change == "shrink":
            writer.write(GOOD)
            writer.truncate()
        else:
            other.rename(pool)
    assert reader.communicate() == (profkit(*command, "-", stdin=GOOD).stdout, b"")


def test_a_running_programs_lease_does_not_hold_up_a_merge(tmp_path):
    pool, = write_all(tmp_path, [GOOD])
    with open(pool, "r+b") as writer:
        fcntl.lockf(writer, fcntl.LOCK_EX, 0, 1)
        assert merged(pool, timeout=60) == merged("-", stdin=GOOD)


def test_a_slow_reader_of_the_output_does_not_hold_up_programs(tmp_path):
    pool, = write_all(tmp_path, [LARGE])
    show = subprocess.Popen([PROFKIT, "show", "--all-functions", "--counts", pool],
                            stdout=subprocess.PIPE)
    assert show.stdout.read(8) == b"Counters"
    with open(pool, "r+b") as writer:
        fcntl.lockf(writer, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert show.poll() is None and b"39999" in show.communicate()[0]


@KINDS
def test_a_file_that_is_removed_after_the_listing_is_not_lost(tmp_path, content):
    kept, removed = write_all(tmp_path, [content, b""])
    with open(removed, "r+b") as writer:
        fcntl.lockf(writer, fcntl.LOCK_EX, 1)
        merge = start_behind_lock(removed, "merge", "--max-lost=0", tmp_path)
        removed.unlink()
    output, error = merge.communicate()
    assert (merge.returncode, output) == (0, merged(kept)) and b"removed since" in error


def test_a_dangling_link_is_invalid(tmp_path):
    write_all(tmp_path, [GOOD])
    (tmp_path / "link").symlink_to("nowhere")
    assert "1 of 2 inputs cannot be used" in profkit("merge", tmp_path, status=1).err


@KINDS
def test_pools_that_were_set_aside_are_lost_and_temporaries_left_out(tmp_path, content):
    good, aside, unfinished = write_all(tmp_path, [content] * 3)
    aside = aside.rename(tmp_path / "0.profraw.damaged")
    unfinished.rename(tmp_path / ".profkit-tmp-7")
    done = profkit("merge", tmp_path)
    assert done.stdout == merged(good)
    assert f"{aside}: a pool that" in done.err and "lost 1 of 2 inputs (50%)" in done.err
    assert "more than --max-lost" in profkit("merge", "--max-lost=49", tmp_path, status=1).err
    assert merged(good, aside) == merged(good, good)


@KINDS
def test_the_output_is_no_part_of_its_folder(tmp_path, content):
    good, = write_all(tmp_path, [content])
    for inputs in (["."], ["."], ["--weighted-input=1,."], ["-f", "-"]):
        assert profkit("merge", *inputs, "-o", "out", cwd=tmp_path, stdin=f"{tmp_path}\n").err == ""
        assert (tmp_path / "out").read_bytes() == merged(good)
    profkit("merge", ".", "out", "-o", "out", cwd=tmp_path)
    assert (tmp_path / "out").read_bytes() == merged(good, good)
    assert run("sh", "-c", '"$0" merge . > out', PROFKIT, cwd=tmp_path).err == ""
    assert (tmp_path / "out").read_bytes() == merged(good)


def test_the_output_does_not_replace_a_raw_profile_in_the_folder(tmp_path):
    first, _ = write_all(tmp_path, [GOOD, GOOD])
    assert "would replace an input" in profkit("merge", tmp_path, "-o", first, status=1).err
    assert first.read_bytes() == GOOD


@KINDS
def test_a_failure_of_the_machine_is_not_an_invalid_input(tmp_path, content):
    """Reading the start of one's own memory gives an I/O error."""
    good, = write_all(tmp_path, [content])
    error = profkit("merge", "--failure-mode=warn", good, "/proc/self/mem", status=1).err
    assert error.startswith("error: /proc/self/mem: cannot read: ")


def test_running_out_of_descriptors_is_not_an_invalid_input(tmp_path):
    """The output takes the last descriptor."""
    good, = write_all(tmp_path, [GOOD])
    error = run("prlimit", "--nofile=4", PROFKIT, "merge", "--failure-mode=warn", good, "-o",
                tmp_path / "out", status=1).err
    assert "ulimit -n" in error and "invalid" not in error and os.listdir(tmp_path) == [good.name]
