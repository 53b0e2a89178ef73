"""`merge --supplement-instr-with-sample`, against llvm-profdata and clang."""

import hashlib
import random
import re

import pytest
from instr_support import Function, llvm_merged, merged, text_of, text_profile
from sample_profiles import ours, saved
from support import PROGRAMS, compiled, llvm, profkit, run

BUSY = Function("busy", [10_000_000, 500_000, 40])
HOT = (1 << 64) - 1


def supplement(directory, functions, samples):
    return [saved(directory, "counted", text_profile(functions)),
            f"--supplement-instr-with-sample={saved(directory, 'sampled', samples)}"]


def unique(symbol, file):
    return f"{symbol}.__uniq.{int(hashlib.md5(file.encode()).hexdigest(), 16)}"


def random_case(rng, counted_unique=False, sampled_unique=False):
    functions, symbols = [BUSY, Function("twice", [0] * 12), Function("twice", [0], hash=2)], []
    for i in range(60):
        name, file = f"f{i % 55}", f"dir/{i}.c"
        is_static = i % 3 == 0 or i % 55 < 5
        counters = [rng.randrange(rng.choice([2, 30, 3000])) * (rng.random() < i % 5 / 4)
                    for _ in range(rng.choice([3, 10, 20]))]
        counted = unique(name, file) if counted_unique else name
        functions.append(Function(f"{file};{counted}" if is_static else name, counters,
                                  calls=[{"busy": max(counters)}]))
        symbols.append(unique(name, file) if sampled_unique and is_static else name)

    def body(depth):
        heat = int(10 ** rng.uniform(0, 7))
        lines = [f"{' ' * depth}{n}: {rng.randrange(heat + 1)}\n" for n in range(1, 4)]
        if depth < 3 and rng.random() < 0.4:
            lines += [f"{' ' * depth}5: {rng.choice([*symbols, *['early'] * 30])}:9\n",
                      body(depth + 1)]
        return "".join(lines)

    return functions, "".join(f"{name}:9:1\n{body(1)}"
                              for name in [*rng.sample(symbols, 40), "twice", "absent"])


@pytest.mark.parametrize("options", [
    "", "--suppl-min-size-threshold=0", "--zero-counter-threshold=0.3", "--sparse",
    "--zero-counter-threshold=1", "--instr-prof-cold-threshold=5000",
])
def test_each_option_gives_what_llvm_gives(tmp_path, options):
    for seed in range(3):
        words = [*supplement(tmp_path, *random_case(random.Random(seed))), *options.split()]
        assert merged(*words, "--llvm=22") == llvm_merged(tmp_path, *words)
        assert text_of(*words) != text_of(words[0])


@pytest.mark.parametrize("counted, sampled", [(True, False), (False, True), (True, True)])
def test_either_build_may_have_unique_names(tmp_path, counted, sampled):
    words = supplement(tmp_path, *random_case(random.Random(1), counted, sampled))
    assert text_of(*words).encode() == llvm_merged(tmp_path, "--text", *words)


@pytest.mark.parametrize("name", ["f", "a.cxx;f", "old.c:f"])
@pytest.mark.parametrize("options", [[], ["--use-md5"]])
def test_names_that_llvm_does_not_match(tmp_path, name, options):
    samples = ours("-", *options, stdin="f:900:1\n 1: 900\n")
    assert f"{HOT}\n" in text_of(*supplement(tmp_path, [BUSY, Function(name, [0] * 10)], samples))


def test_namesakes_are_reported_and_left_alone(tmp_path):
    functions = [BUSY, Function("a.c;f", [0] * 10), Function("b.c;f", [0] * 10)]
    words = supplement(tmp_path, functions, "f:900:1\n 1: 900\n")
    done = profkit("merge", "--text", *words)
    assert done.out == text_of(words[0])
    assert "several static functions are named f" in done.err


def test_several_inputs_are_merged_first(tmp_path):
    counted, option = supplement(tmp_path, *random_case(random.Random(2)))
    both = saved(tmp_path, "both", merged(counted, counted))
    assert text_of(counted, counted, option) == text_of(both, option)


def test_the_sample_profile_must_be_one(tmp_path):
    words = supplement(tmp_path, [BUSY], text_profile([BUSY]))
    assert "sampled: this is an instrumented profile" in profkit("merge", *words, status=1).err


def test_clang_stops_treating_the_function_as_cold(tmp_path):
    source = PROGRAMS / "inlining.c"
    run(compiled("-O0", "-fprofile-generate", source), env={"LLVM_PROFILE_FILE": tmp_path / "raw"})
    unrun = re.sub(r"(?s)(\nmain\n.*?Values:\n)([\d\n]*)",
                   lambda found: found[1] + re.sub(r"\d+", "0", found[2]),
                   text_of(tmp_path / "raw"))
    samples = saved(tmp_path, "sampled", "main:900:1\n 1: 900\n")

    def entry_count(*options):
        profile = saved(tmp_path, "profile", merged("-", *options, stdin=unrun))
        code = run(llvm("clang"), "-O0", "-S", "-emit-llvm", "-o", "-", source,
                   f"-fprofile-use={profile}").out
        tag = re.search(r"@main\(.* !prof (!\d+)", code)
        return tag and int(re.search(tag[1] + r' = .*"function_entry_count", i64 (\d+)', code)[1])

    assert entry_count() == 0
    assert entry_count(f"--supplement-instr-with-sample={samples}",
                       "--suppl-min-size-threshold=0") != 0
