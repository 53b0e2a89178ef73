"""Bad days: damaged and mismatched inputs, full disks and kills."""

import os
import pty
import random
import signal
import struct
import subprocess
import time

import pytest

from instr_support import (BYTE_FLAG, IR_FLAG, MCDC, TEMPORAL, VTABLES, Function, md5, merged,
                           random_functions, raw_profile, raw_profiles, text_of, text_profile,
                           write_all)
from support import PROFKIT, fuzz, profkit, run

GOOD = raw_profile([Function("f", [1, 2], sizes=[{8: 1}]), Function("g", [3])])


def test_empty_files_are_named_and_counted(tmp_path):
    paths = write_all(tmp_path, [b"", GOOD, GOOD, GOOD])
    done = profkit("merge", *paths)
    assert f"warning: {paths[0]}: empty file" in done.err
    assert done.err.endswith("lost 1 of 4 inputs (25%): 1 empty, 0 invalid\n")
    assert done.stdout == merged(*paths[1:])
    assert "more than --max-lost=20" in profkit("merge", "--max-lost=20", *paths, status=1).err
    # A shard that is all empty files does not spoil the next merge.
    assert merged("-", *paths[1:], stdin=merged(paths[0])) == done.stdout


def test_a_skipped_input_contributes_nothing(tmp_path):
    other = raw_profile([Function("h", [7], sizes=[{1: 1}])], build_id=b"other")
    text = text_profile([Function("early", [1]), Function("late", [1, 2])])
    paths = write_all(tmp_path, [GOOD[:-1], GOOD, GOOD + other[:-8], text[:-2]])
    output = tmp_path / "out"
    assert "3 of 4 inputs cannot be used" in profkit("merge", *paths, "-o", output, status=1).err
    assert not output.exists()
    for lenience in ("--failure-mode=all", "--failure-mode=warn", "--max-lost=75"):
        done = profkit("merge", lenience, *paths)
        assert done.stdout == merged(paths[1])
        assert "lost 3 of 4 inputs (75%)" in done.err
    profkit("merge", "--failure-mode=all", paths[0], status=1)
    profkit("merge", "--failure-mode=warn", paths[0])


@pytest.mark.parametrize("other, message", [
    (raw_profile([Function("f", [1])], flags=0), "front-end instrumentation with the IR"),
    (text_profile([Function("f", [1])], ""), "front-end instrumentation with the IR"),
    (raw_profile([Function("f", [1])], flags=IR_FLAG | BYTE_FLAG),
     "single-byte coverage with the counts"),
    (text_profile([Function("f", [1])], ":ir\n:entry_first"), "by -pgo-instrument-entry with"),
    (raw_profile([Function("f", [1])], flags=IR_FLAG | 1 << 55), "-pgo-instrument-loop-entries"),
    (GOOD + raw_profile([Function("f", [1])], flags=0), "an earlier module in this file"),
    ("main:10:1\n 1: 10\n", "a sample profile in text, where instrumented"),
    (raw_profile([], version=4), "raw version 4 is not supported"),
    (b"\x81rforpm\xff" + bytes(40), "raw MemProf version 0"),
    (b"\xfflprofi\x81" + struct.pack("<Q", 15), "indexed version 15 is not supported"),
    (b"\x1f\x8b\x08", "unpack it first"),
    (":ir\nf\n1\n2\n5\n".encode("utf-16"), "save the file as UTF-8"),
    (":ir\nf\n1\n2\n5\n", ":5: the file ends where a counter"),
    (":ir\nf\n1\n1\n-5\n", ":5: expected a counter from 0 to 2^64 - 1, not '-5'"),
    (":ir\nf\n1\n0\n", ":4: expected at least one counter"),
    (":irr\n", ":1: expected a flag"),
    (":ir\nf\n1\n1\n1\n:ir\n", "flags come only at the top"),
    (":ir\nf\n1\n2000000000\n1\n", "the file ends"),
    (GOOD[:150], "byte 128: truncated or damaged in the function records"),
    (GOOD + b"garbage!", f"byte {len(GOOD)}: what follows a profile is not another profile"),
], ids=lambda value: value if isinstance(value, str) and "\n" not in value else "")
def test_refusals_name_the_file_and_the_cause(tmp_path, other, message):
    paths = write_all(tmp_path, [GOOD, other])
    error = profkit("merge", *paths, status=1).err
    assert error.startswith(f"warning: {paths[1]}") and message in error and "\nnote: " in error


def test_a_damaged_name_in_an_indexed_profile_is_noticed(tmp_path):
    indexed = merged("-", stdin=text_profile([Function("function", [1])]))
    paths = write_all(tmp_path, [indexed, indexed.replace(b"function", b"junction")])
    for inputs in (paths, paths[::-1]):
        assert "'junction' does not match its stored MD5" in profkit("merge", *inputs, status=1).err


def test_a_large_input_that_fails_late_leaves_no_function_behind(tmp_path):
    indexed = merged("--llvm=22", "-", stdin=text_profile(random_functions(random.Random(1), 2500)))
    paths = write_all(tmp_path, [GOOD, indexed + b"more"])
    for inputs in (paths, paths[::-1]):
        done = profkit("merge", "--failure-mode=all", *inputs)
        assert "4 bytes follow the end" in done.err and done.stdout == merged(paths[0])


def test_an_impossible_counter_costs_one_function(tmp_path):
    def functions(first):
        return [Function("f", [first] + [2] * 20, sizes=[{8: 1}]), Function("g", [3])]

    paths = write_all(tmp_path, [raw_profile(functions(first)) for first in (1, 2**60, 1)])
    assert f"{paths[1]}: 95.5% of the counts" in profkit("merge", *paths, status=1).err
    done = profkit("merge", "--text", "--max-lost=32", *paths)
    assert f"{paths[1]}: f: impossible counter value {2**60}" in done.err
    expected = [Function("f", [2] + [4] * 20, sizes=[{8: 2}]), Function("g", [9])]
    assert done.out == text_of("-", stdin=text_profile(expected))


def test_counters_are_kept_when_the_runtime_wrote_no_values():
    done = profkit("merge", "--text", "-", stdin=GOOD[:-40])
    assert "the value profiles are missing" in done.err
    assert done.out == text_of("-", stdin=text_profile([Function("f", [1, 2], sizes=[{}]),
                                                        Function("g", [3])]))


def test_value_blocks_with_room_to_grow_or_left_blank():
    def functions(first):
        return [Function("f", [1], sizes=[first]), Function("g", [1], sizes=[{8: 3}])]

    raw = raw_profile(functions({4: 2}))
    start, first, second = raw[:-80], raw[-80:-40], raw[-40:]
    for block, values in ((struct.pack("<I", 56) + first[4:] + bytes(16), {4: 2}),
                          (struct.pack("<II", 40, 0) + first[8:], {})):
        for command in (["merge", "--text"], ["show", "--all-functions", "--memop-sizes"]):
            assert profkit(*command, "-", stdin=start + block + second).out == \
                profkit(*command, "-", stdin=raw_profile(functions(values))).out


@pytest.mark.parametrize("bit", [61, 62, 63])
def test_records_that_differ_only_in_high_bits_are_told_apart(tmp_path, bit):
    """The first file is sound, and its module must not vouch for the second's record."""
    sound = raw_profile([Function("f", [1], hash=5 | 1 << bit)])
    damaged = bytearray(raw_profile([Function("f", [1], hash=5)]))
    counters_field = damaged.index(struct.pack("<Q", md5("f"))) + 16
    offset, = struct.unpack_from("<Q", damaged, counters_field)
    for change in range(1 << bit, 1 << 64, 1 << bit):
        struct.pack_into("<Q", damaged, counters_field, (offset + change) % 2**64)
        inputs = write_all(tmp_path, [sound, bytes(damaged)])
        assert "lie outside their section" in profkit("merge", *inputs, status=1).err


def specimens():
    raws = [raw_profiles(*MCDC)[0], raw_profiles(*TEMPORAL)[0],
            raw_profiles(*VTABLES, source="shapes.cc")[0]]
    return [*(raw.read_bytes() for raw in raws),
            *(merged("--keep-vtable-symbols", raw) for raw in raws),
            *(merged("--text", raw) for raw in raws),
            raw_profile(random_functions(random.Random(1), 4), version=9, bits=32, order=">")]


@pytest.mark.parametrize("number", range(10))
def test_every_truncation_and_flipped_byte(tmp_path, number):
    data, rng = specimens()[number], random.Random(number)
    damaged = [data[:size] for size in range(len(data))]
    damaged += [data[:i] + bytes([data[i] ^ 1 << rng.randrange(8)]) + data[i + 1:]
                for i in range(len(data))]
    (tmp_path / "inputs").mkdir()
    write_all(tmp_path / "inputs", [data, *damaged])
    results = [profkit("merge", "--failure-mode=warn", "-j", threads, tmp_path / "inputs")
               for threads in (1, 3)]
    assert "invalid" in results[0].err
    assert (results[0].stdout, results[0].err) == (results[1].stdout, results[1].err)
    profkit("show", "--all-functions", "-", stdin=results[0].stdout)


def test_fuzz(tmp_path):
    fuzz("instr", specimens(), tmp_path, runs=5000)


def test_the_output_may_be_an_input_or_a_link(tmp_path):
    raw, total = write_all(tmp_path, [GOOD, merged("-", stdin=GOOD)])
    total.chmod(0o640)
    (tmp_path / "link").symlink_to(total.name)
    profkit("merge", total, raw, "-o", tmp_path / "link")
    assert total.read_bytes() == merged(raw, raw)
    assert (tmp_path / "link").is_symlink() and total.stat().st_mode & 0o777 == 0o640


def test_the_old_output_survives_a_failed_write(tmp_path):
    large = raw_profile(random_functions(random.Random(1), 200))
    raw, output = write_all(tmp_path, [large, b"old"])
    error = run("prlimit", "--fsize=1000", PROFKIT, "merge", raw, "-o", output, status=1).err
    assert f"{output}: cannot write" in error and "free some space" in error
    assert output.read_bytes() == b"old" and len(list(tmp_path.iterdir())) == 2
    assert "No space left" in profkit("merge", raw, "-o", "/dev/full", status=1).err


def test_the_old_output_survives_a_kill(tmp_path):
    # Its warnings fill a pipe that nobody reads, which holds the merge with its output open.
    *empties, output = write_all(tmp_path, [b""] * 3000 + [b"old"])
    merge = subprocess.Popen([PROFKIT, "merge", *empties, "-o", output], stderr=subprocess.PIPE)
    assert merge.stderr.read(8) == b"warning:"
    merge.kill()
    assert merge.wait() == -signal.SIGKILL
    assert output.read_bytes() == b"old"


def test_a_long_merge_shows_progress_only_on_a_terminal(tmp_path):
    good, = write_all(tmp_path, [GOOD])
    os.mkfifo(tmp_path / "slow")
    controller, terminal = pty.openpty()
    for errors in (terminal, subprocess.PIPE):
        merge = subprocess.Popen([PROFKIT, "merge", good, "slow", "-o", "out"], cwd=tmp_path,
                                 stderr=errors)
        with open(tmp_path / "slow", "wb") as slow:
            time.sleep(1.1)
            slow.write(GOOD)
        assert not merge.communicate()[1] and merge.returncode == 0
    os.close(terminal)
    assert b"1 of 2" in os.read(controller, 1000)
    os.close(controller)


def test_binary_data_is_kept_off_a_terminal():
    controller, terminal = pty.openpty()
    done = subprocess.run([PROFKIT, "merge", "-"], input=GOOD, stdout=terminal,
                          stderr=subprocess.PIPE)
    os.close(controller)
    os.close(terminal)
    assert done.returncode == 1 and b"refusing to write binary data to a terminal" in done.stderr


@pytest.mark.parametrize("command, option", [
    ("merge", "-f"), ("merge", "-r"), ("merge", "--binary-file"), ("show", "--debug-info"),
    ("merge", "--supplement-instr-with-sample")])
def test_the_output_does_not_replace_an_options_file(tmp_path, command, option):
    raw, other = write_all(tmp_path, [GOOD, "# kept\n"])
    assert "would replace" in profkit(command, raw, option, other, "-o", other, status=1).err
    assert other.read_text() == "# kept\n"


def test_standard_input_is_not_both_profile_and_remapping():
    assert "named twice" in profkit("merge", "-r", "-", "-", stdin=GOOD, status=1).err


def test_stray_text_is_not_taken_for_a_damaged_profile():
    assert "that the file is a profile" in profkit("show", "-", stdin="Dear\nall\n", status=1).err
