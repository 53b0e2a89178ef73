"""Whatever a text writer emits, its reader gives back. A name that it cannot hold is refused."""

import json
import random

import pytest

from instr_support import TEMPORAL_FLAG, Function, merged, raw_profile
from sample_profiles import extbinary, uleb
from support import profkit

# Other formats' marks, and the punctuation of each of the four.
MARKS = ["adcg", "adcgain", "PERFILE2", "2ELIFREP", "---", "--- x", "%YAML", "header:", "no_lbr",
         "boltedcollection", "1 a b", "\x7fELF", "PK\3\4"]
PIECES = [*MARKS, "f", "g", "main", "_Z1fv", "0", "12", "0x1", "-", "+", ":", ":1", ":1:2", "::",
          ":ir", " ", "\t", " @ ", "@", "[", "]", "#", "$", ",", "!", "vtables ", "\\", "'", '"',
          "{", "é", "\ufeff", "\u2028", "...", "** External Symbol **", "null", "\r", "\n"]
SEEDS = pytest.mark.parametrize("seed", range(3))
ROUNDS = 120


def name_lists(seed, count):
    """Each list has one unusual name, so that one refusal does not hide the next fault."""
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        names = [f"zz{i}" for i in range(count)]
        names[rng.randrange(count)] = "".join(rng.choices(PIECES, k=rng.randint(1, 3)))
        yield names


def survives(profile, *options):
    """Whether text holds the profile. If it does, it must read back the same."""
    text = profkit("merge", "--text", "-", stdin=profile, status=None)
    if text.returncode:
        assert text.returncode == 1 and "text cannot hold the name" in text.err
        return False
    expected = merged(*options, "-", stdin=profile)
    assert merged(*options, "-", stdin=text.stdout) == expected, text.out
    return True


def instrumented(names, flags):
    stamp = [1] if flags & TEMPORAL_FLAG else []
    return raw_profile([Function(name, [*stamp, i + 1], bitmap=b"\1" * (i % 2),
                                 calls=[{names[0]: 3, 0x10: 2, 0x20: 1}] * (i == 1))
                        for i, name in enumerate(names)], flags=flags)


@SEEDS
@pytest.mark.parametrize("flags", [0, TEMPORAL_FLAG], ids=["bare", "traces"])
def test_instrumented(seed, flags):
    kept = [survives(instrumented(names, flags), "--llvm=22") for names in name_lists(seed, 3)]
    assert ROUNDS / 2 < sum(kept) < ROUNDS


def sampled(names, has_contexts):
    """names[0] inlines [1], and calls [2] through the vtable [3]. In a context, [4] calls it."""
    flags = 32 << 32 | has_contexts << 33
    table = uleb(len(names)) + b"".join(name.encode() + b"\0" for name in names)
    contexts = [(6, 0, uleb(2, 2, 4, 1, 0, 0, 0, 0, 1, 4, 0, 0))] if has_contexts else []
    inlinees = uleb(0) if has_contexts else uleb(1, 2, 0, 1, 4, 0, 0, 0)
    function = uleb(1, 0, 9, 1, 1, 0, 5, 1, 2, 5) + inlinees + uleb(1, 1, 0, 1, 3, 5)
    caller = uleb(1, 1, 3, 0, 0, 0) if has_contexts else b""
    return extbinary((1, flags, uleb(0, 0, 0, 0, 0, 0)), (2, 0, table), *contexts,
                     (32, 0, function + caller))


@SEEDS
@pytest.mark.parametrize("has_contexts", [False, True], ids=["nested", "contexts"])
def test_samples(seed, has_contexts):
    kept = [survives(sampled(names, has_contexts)) for names in name_lists(seed, 5)]
    assert ROUNDS / 2 < sum(kept) < ROUNDS


@pytest.mark.parametrize("name", [*MARKS, "a:1:2", ":odd"])
def test_a_first_name_may_look_like_another_format(name):
    assert survives(instrumented([name, "\xff"], 0), "--llvm=22")
    assert survives(sampled([name, "g", "h", "v", "main"], False))


def functions_of(text):
    shown = json.loads(profkit("show", "--json", "--topn=999", "-", stdin=text).out)
    return {function["name"] for function in shown["functions"]}


@SEEDS
def test_fdata(seed):
    names = {name for names in name_lists(seed, 1) for name in names if not {*name} & {*"\r\n"}}
    spelled = ["".join("\\" * (c in " \t\\") + c for c in name) for name in sorted(names)]
    text = merged("-", stdin="".join(f"1 {name} 4 1 {name} 8 0 1\n" for name in spelled))
    assert functions_of(text) == names and merged("-", stdin=text) == text


@SEEDS
def test_yaml(seed):
    names = {name for names in name_lists(seed, 1) for name in names}
    functions = "".join(f"  - {{ name: {json.dumps(name)}, fid: {i + 1}, hash: 1, exec: 1, "
                        "nblocks: 1 }\n" for i, name in enumerate(sorted(names)))
    text = merged("-", stdin="---\nheader: { profile-version: 1, binary-name: a, profile-flags: "
                             f"[ lbr ] }}\nfunctions:\n{functions}...\n")
    assert functions_of(text) == names and merged("-", stdin=text) == text
