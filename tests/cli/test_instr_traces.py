"""Temporal traces through a merge: weights, limits, and a fair sample."""

import collections
import re

import pytest

from instr_support import (TEMPORAL_FLAG, IR_FLAG, Function, merged, raw_profile, text_of,
                           trace_profile, write_all)
from support import profdata, profkit


def traces_of(profile):
    """The stream's size, and each trace's weight and names."""
    shown = profkit("show", "--temporal-profile-traces", "-", stdin=profile).out
    seen = int(re.search(r"seen=(\d+)", shown)[1])
    found = re.findall(r"\(weight=(\d+) count=\d+\):\n((?:    .*\n)*)", shown)
    return seen, [(int(weight), names.split()) for weight, names in found]


def raw_trace(**times):
    return raw_profile([Function(name, [time, 1]) for name, time in times.items()],
                       flags=IR_FLAG | TEMPORAL_FLAG)


def test_timestamps_become_a_trace():
    raw = raw_trace(late=9, never=0, early=2, unset=2**64 - 1, middle=5)
    assert traces_of(raw) == traces_of(merged("-", stdin=raw)) == \
        (1, [(1, ["early", "middle", "late"])])


def test_weights_set_raw_traces_and_multiply_stored_ones(tmp_path):
    text = trace_profile([(3, ["a", "b"]), (2**63, ["b"])])
    paths = write_all(tmp_path, [raw_trace(a=1), text, merged("-", stdin=text)])
    result = merged(*(f"--weighted-input={w},{path}" for w, path in zip((5, 7, 1), paths)))
    assert traces_of(result) == (5, [(5, ["a"]), (21, ["a", "b"]), (2**64 - 1, ["b"]),
                                     (3, ["a", "b"]), (2**63, ["b"])])


def test_llvm_reads_our_traces_and_we_read_its(tmp_path):
    text = text_of("-", stdin=trace_profile([(4, ["x.c;a", "b"]), (1, ["b"])], stream_size=17))
    ours, source = write_all(tmp_path, [merged("-", stdin=text), text])
    assert profdata("merge", "--text", ours).out == text
    profdata("merge", source, "-o", tmp_path / "theirs")
    assert text_of(tmp_path / "theirs") == text


@pytest.mark.parametrize("option, expected", [
    ("max-trace-length=2", (1, [(1, ["a", "b"])])),
    ("max-trace-length=0", (0, [])),
    ("trace-reservoir-size=0", (1, [])),
])
def test_limits(option, expected):
    raw = raw_trace(a=1, b=2, c=3)
    assert traces_of(merged(f"--temporal-profile-{option}", "-", stdin=raw)) == expected


@pytest.mark.parametrize("body, message", [
    ("2\n2\n1\na\n", "the file ends"),
    ("1\n1\nheavy\na\n", ":5: expected"),
    ("2\n1\n1\na\n1\na\n", ":4: "),
])
def test_a_malformed_trace_is_placed(body, message):
    text = ":ir\n:temporal_prof_traces\n" + body
    assert message in profkit("merge", "-", stdin=text, status=1).err


STREAM, KEPT, SEEDS = 40, 8, 120


def flat(merge, paths):
    return merge(paths)


def lopsided(merge, paths):
    """Shards of very different sizes, one of them too small to have been sampled."""
    return merge([merge(paths[:25]), merge(paths[25:28]), merge(paths[28:39]), paths[39]])


def rolling(merge, paths):
    """A running total that takes a few more inputs each time."""
    total = []
    for first in range(0, STREAM, 10):
        total = [merge(total + paths[first:first + 10])]
    return total[0]


@pytest.mark.parametrize("shape", [flat, lopsided, rolling])
def test_every_trace_is_equally_likely_to_be_kept(tmp_path, shape):
    paths = write_all(tmp_path, [trace_profile([(1 + 50 * (i % 2), [f"f{i}"])])
                                 for i in range(STREAM)])
    kept = collections.Counter()
    for seed in range(SEEDS):
        outputs = (tmp_path / f"merged{i}" for i in range(STREAM))

        def merge(inputs):
            output = next(outputs)
            assert profkit("merge", "--text", f"--seed={seed}", "-o", output, *inputs,
                           f"--temporal-profile-trace-reservoir-size={KEPT}").err == ""
            return output

        text = shape(merge, paths).read_text()
        assert f"Stream Size:\n{STREAM}\n" in text
        sample = re.findall(r"^f(\d+),$", text, re.M)
        assert len(set(sample)) == KEPT
        kept.update(map(int, sample))

    # Chi-squared beyond its 0.1% points: single traces with 39 degrees of freedom, tens with 3.
    expected, share = SEEDS * KEPT / STREAM, KEPT / STREAM

    def chi_squared(size):
        counts = [sum(kept[i + j] for j in range(size)) for i in range(0, STREAM, size)]
        variance = size * expected * (1 - share)
        return sum((count - size * expected)**2 for count in counts) / variance

    assert chi_squared(1) < 72.1 and chi_squared(10) < 16.3


def test_the_seed_decides_and_threads_do_not(tmp_path):
    paths = write_all(tmp_path, [raw_trace(**{f"f{i}": 1}) for i in range(400)])
    sample = merged("-j", 1, *paths)
    assert merged("-j", 2, *paths) == merged("-j", 7, *paths) == sample
    assert merged("--seed=1", *paths) != sample
    seen, traces = traces_of(sample)
    assert (seen, len(traces)) == (400, 100)
    assert 35 <= sum(int(names[0][1:]) >= 200 for _, names in traces) <= 65


def test_an_input_that_kept_too_few_is_warned_of(tmp_path):
    paths = write_all(tmp_path, [trace_profile([(1, ["a"])], stream_size=1000),
                                 trace_profile([(1, ["b"])] * 5)])
    assert "kept too few of its traces" in profkit("merge", *paths).err
