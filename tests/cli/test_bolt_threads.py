"""BOLT profiles that are large enough to be cut into parts, which threads take."""

import random
import re
from collections import Counter

import pytest
from support import profkit
from test_bolt_profiles import SCHEMAS, TREE

FDATA_PART = 62 << 10


def merged(tmp_path, *texts, options=(), status=0):
    """The result, which must not depend on the number of threads."""
    paths = [tmp_path / f"{number}.prof" for number in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_bytes(text.encode())
    alone, *others = (profkit("merge", "-j", threads, *options, *paths, status=status)
                      for threads in (1, 2, 7))
    assert all((other.out, other.err) == (alone.out, alone.err) for other in others)
    return alone


def edges(count):
    return [f"1 f{i // 50} {i % 50 + 1:x} 1 f{i // 50} {i % 7 * 100:x}" for i in range(count)]


def sums(*texts):
    result = Counter()
    for line in "".join(texts).splitlines():
        edge, mispredicted, count = line.rsplit(" ", 2)
        result.update({(edge, 0): int(mispredicted), (edge, 1): int(count)})
    return result


def test_threads_that_meet_the_same_new_lines_lose_no_count(tmp_path):
    generator = random.Random(1)
    known = edges(20000)
    texts = ["".join(f"{edge} {generator.randrange(12)} {generator.randrange(1 << 33)}\n"
                     for edge in lines)
             for lines in (known[:3000] * 5, known, sorted(known[9000:12000] * 3), known[::-1])]
    done = merged(tmp_path, *texts)
    assert done.out.count("\n") == len(known)
    assert sums(done.out) == sums(*texts)


def test_threads_share_the_rows_past_their_own_counters(tmp_path):
    text = "".join(f"{edge} 1 2\n" for edge in edges(9000))
    (tmp_path / "run").write_text(text)
    assert sums(profkit("merge", "-j", 256, *[tmp_path / "run"] * 8).out) == sums(text * 8)


@pytest.mark.parametrize("size", [FDATA_PART - 1, FDATA_PART, FDATA_PART + 1, 3 * FDATA_PART + 5])
def test_threads_cut_fdata_between_lines_of_any_length(tmp_path, size):
    lines = [f"1 {name * (size - 15)} 1 1 g 0 0 1\n" for name in "bcde"]
    text = "".join(lines[:2] + ["1 a 1 1 g 0 0 1\n"] + lines[2:])
    assert sums(merged(tmp_path, text).out) == sums(text)


@pytest.mark.parametrize("damage, message", [
    ("1 main 4 1 ma", "expected the target's name"),
    ("no_lbr", "plain samples follow branch data"),
    ("boltedcollection", "data from a binary that BOLT rewrote follows"),
])
def test_threads_name_the_first_bad_line_of_fdata(tmp_path, damage, message):
    lines = [f"{edge} 0 1" for edge in edges(15000)]
    good = "\n".join(lines) + "\n"
    lines[10] = "# note"
    lines[9000], lines[9001], lines[14000] = damage, "oops", "oops"
    bad = "\ufeff" + "\r\n".join(lines) + "\r\n"
    assert f"1.prof:9001: {message}" in merged(tmp_path, good, bad, status=1).err
    assert sums(merged(tmp_path, bad, good, bad, options=["--failure-mode=all"]).out) == sums(good)


def test_threads_judge_a_function_that_spans_parts_as_one(tmp_path):
    def profile(start):
        blocks = "".join(f"1 main {at + 0x1b:x} 1 main {at + 0x40:x} 0 1000\n"
                         for at in range(start, start + 0x40 * 6000, 0x40))
        return "".join(f"{edge} 0 500\n" for edge in edges(4000)) + blocks + "1 z 1 1 z 2 0 100\n"
    error = merged(tmp_path, profile(0x100), profile(0xf8), status=1).err
    assert re.search(r"1\.prof:4001: probably of .* only 0 of the 6000 hot edges of main", error)


def large_yaml():
    head, function, tail = re.split(r"(?<=functions:\n)|(?=pseudo_probe_desc:)", SCHEMAS["22"])
    return head + "".join(function.replace("main", f"f{i}").replace(" 1\n", f" {i}\n", 1)
                          for i in range(1, 901)) + tail


def test_threads_read_yaml_as_people_save_it(tmp_path):
    text = large_yaml()
    clean = merged(tmp_path, text).out
    assert clean.count("inline_tree") == 900
    assert merged(tmp_path, "\ufeff# note\r\n" + text.replace("\n", " \r\n#  - a\r\n")).out == clean
    folded = re.sub(r"(name: +)(f\d+)", r"\1'\2\n  - a'", text)
    assert merged(tmp_path, folded).out == re.sub(r"(name: +f\d+)", r"\1 - a", clean)


@pytest.mark.parametrize("old, new, message", [
    ("f800\n", "f2\n", "f2 is listed twice"),
    ("fid:             800", "fid: x", "expected a number"),
    ("f800\n", "f800\n    guid: 1\n", "these probes are in another schema than line 22's"),
    ("f800\n    fid:             800\n    hash:            0xAA",
     "f800\n    fid: 800\n    hash: 1", "of a different build: f800 has another hash"),
    (TREE[-20:], "", "the last line has no line ending"),
])
def test_threads_name_the_bad_line_of_yaml(tmp_path, old, new, message):
    text = large_yaml()
    line = text[:text.index(old)].count("\n") + 1 + ("guid" in new)
    error = merged(tmp_path, text, text.replace(old, new), status=1).err
    assert f"1.prof:{line}: {message}" in error


def test_a_damaged_line_is_refused_even_if_another_input_has_its_edge(tmp_path):
    good = "1 f 10 1 g 0 3 5\n"
    assert "1.prof:2" in merged(tmp_path, good, good + good.replace("3", "3\r"), status=1).err
