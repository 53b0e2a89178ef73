"""What a merge computes, on made-up profiles."""

import itertools
import random
import struct
from dataclasses import replace

import pytest

from instr_support import (BYTE_FLAG, IR_FLAG, TEMPORAL_FLAG, Function, indexed_14, indexed_version,
                           llvm_merged, merged, random_functions, raw_profile, text_of,
                           text_profile, write_all)
from support import corpus_files, profdata, profkit

LARGEST = 2**64 - 3


def as_text(functions, flags=":ir"):
    return text_of("-", stdin=text_profile(functions, flags))


@pytest.mark.parametrize("version", range(5, 12))
@pytest.mark.parametrize("bits, order", itertools.product((32, 64), "<>"))
def test_every_raw_layout(tmp_path, version, bits, order):
    runs = [random_functions(random.Random(seed), 20, bitmaps=version >= 9) for seed in range(3)]
    raws = write_all(tmp_path, [
        raw_profile(functions, version, bits, order, base=0xf0000000 - i * 0x5000, compress=i == 1,
                    build_id=b"build id!" if version >= 6 else b"")
        for i, functions in enumerate(runs)])
    texts = write_all(tmp_path, [text_profile(functions) for functions in runs], "txt")
    assert text_of(*raws) == text_of(*texts)
    assert indexed_version(merged(*raws)) == {5: 5, 9: 11, 10: 12, 11: 13}.get(version, 7)
    # The installed tools vouch for the way that the tests write these versions.
    oracle = 22 if version == 10 else 16 if (version, order) == (8, "<") else None
    if oracle:
        assert profdata("merge", "--text", "-o", "-", *raws, version=oracle).out == text_of(*raws)


def test_raw_as_early_llvm_14_and_windows_wrote_it():
    functions = [Function("f", [1, 2]), Function("g", [3])]
    raw = raw_profile(functions, version=8)
    assert text_of("-", stdin=raw[:8] + b"\7" + raw[9:]) == as_text(functions)

    header = list(struct.unpack_from("<11Q", raw))
    header[5] += 1  # A word more of counters, which start seven bytes in.
    header[8] -= 7
    records, counters, names = raw[88:184], raw[184:208], raw[208:]
    windows = struct.pack("<11Q", *header) + records + bytes(7) + counters + bytes(1) + names
    assert text_of("-", stdin=windows) == as_text(functions)


def test_call_targets_without_records_keep_their_names():
    assert "elsewhere:5" in as_text([Function("f", [1], calls=[{"elsewhere": 5}])])


def test_indexed_14():
    function = Function("f", [5, 3], bitmap=b"\1\2\3", sizes=[{8: 2}])
    assert text_of("-", stdin=indexed_14(function)) == as_text([function], ":fe")


@pytest.mark.parametrize("llvm", range(10, 24))
def test_every_indexed_version_round_trips(tmp_path, llvm):
    text = as_text(random_functions(random.Random(llvm), 30, bitmaps=llvm >= 18))
    indexed, = write_all(tmp_path, [merged(f"--llvm={llvm}", "-", stdin=text)])
    assert text_of(indexed) == text
    oldest_reader = next(version for version in (14, 16, 19, 22) if version >= min(llvm, 22))
    assert profdata("merge", "--text", "-o", "-", indexed, version=oldest_reader).out == text


@pytest.mark.parametrize("count", [0, 1, 2, 3, 24, 47, 48, 49, 96, 1000])
def test_hash_table_is_llvms_at_every_size(tmp_path, count):
    paths = write_all(tmp_path, [text_profile(random_functions(random.Random(1), count))])
    assert merged("--llvm=22", *paths) == llvm_merged(tmp_path, *paths)


@pytest.mark.parametrize("count", [2, 3, 5, 47, 48, 200])
def test_records_of_one_name_are_in_llvms_order(tmp_path, count):
    rng = random.Random(count)
    functions = [Function(f"f{name}", [1], hash=rng.getrandbits(60))
                 for name in range(20) for _ in range(count)]
    paths = write_all(tmp_path, [text_profile(functions), text_profile(reversed(functions))])
    assert merged("--llvm=22", *paths) == llvm_merged(tmp_path, *paths)
    assert merged(paths[0]) == merged(paths[1])


@pytest.fixture(scope="module")
def many_programs(tmp_path_factory):
    """Runs of five programs that share functions, interleaved, in every format."""
    rng = random.Random(7)
    runs = [random_functions(rng, 10 + i % 5 * 9) for i in range(60)]
    contents = []
    for i, functions in enumerate(runs):
        text = text_profile(functions)
        # In one run in four, a function has resolved to another library.
        addresses = {f.name: 0x1000 * (i + 1) + 16 * j + (j == 3 and i % 4 == 0) * 2**33
                     for j, f in enumerate(functions)}
        contents.append(text if i % 7 == 0 else merged("-", stdin=text) if i % 7 == 1
                        else raw_profile(functions, addresses=addresses))
    directory = tmp_path_factory.mktemp("many")
    return write_all(directory, contents), write_all(directory, [*map(text_profile, runs)], "txt")


def test_whole_arrays_add_as_single_records_do(tmp_path, many_programs):
    mixed, texts = many_programs
    # LLVM's text reader carries a bitmap over to the next record, so it gets indexed files.
    indexed = write_all(tmp_path, [merged("--llvm=22", text) for text in texts])
    expected = llvm_merged(tmp_path, *indexed)
    assert merged("--llvm=22", *mixed) == merged("--llvm=22", *texts) == expected


def test_threads_and_input_order_change_nothing(many_programs):
    paths = list(many_programs[0])
    expected = merged("-j", 1, *paths)
    for threads in (2, 3, 16):
        random.Random(threads).shuffle(paths)
        assert merged("-j", threads, *paths) == expected


def test_threads_share_large_programs(tmp_path):
    # Each raw file takes several windows, and each profile several batches and piles of names.
    rng = random.Random(3)
    program = [replace(f, calls=[]) for f in random_functions(rng, 3500)]
    runs = [[replace(f, counters=[rng.choice((0, 0, 7)) * count for count in f.counters])
             for f in program[i % 2 * 100:]] for i in range(6)]
    raw = write_all(tmp_path, [*map(raw_profile, runs)], "raw")
    indexed = write_all(tmp_path, [merged("--llvm=22", path) for path in raw])
    expected = llvm_merged(tmp_path, *indexed)
    for paths in (raw, indexed, raw[:3] + indexed[3:]):
        for threads in (1, 3, 16):
            assert merged("--llvm=22", "-j", threads, *paths) == expected


def test_names_need_not_be_in_the_order_of_their_records():
    functions = [Function(name, [count]) for count, name in enumerate(("one", "two", "six"))]
    raw = raw_profile(functions).replace(b"one\1two\1six", b"two\1six\1one")
    assert text_of("-", stdin=raw) == as_text(functions)


def test_a_tree_of_merges_equals_one(tmp_path, many_programs):
    paths = many_programs[0]
    shards = write_all(tmp_path, [merged(*paths[i::4]) for i in range(4)])
    halves = write_all(tmp_path, [merged(*shards[:2]), merged(*shards[2:])], "half")
    assert merged(*halves) == merged(*paths)


def test_a_weight_is_repetition(many_programs):
    # LLVM leaves a value unweighted when it is new to its site.
    paths = many_programs[0][:10]
    weighted = [f"--weighted-input={i + 1},{path}" for i, path in enumerate(paths)]
    repeated = [path for i, path in enumerate(paths) for _ in range(i + 1)]
    assert merged(*weighted) == merged(*repeated)


def test_sites_are_cut_only_on_output(tmp_path):
    def site(values):
        return text_profile([Function("f", [1], sizes=[values])])

    crowd = site({size: 10 for size in range(255)})
    paths = write_all(tmp_path, [crowd, *[site({1000: 4})] * 3])
    text = text_of(*paths)
    assert "\n255\n1000:12\n0:10\n" in text and "254:10" not in text
    assert text_of(*reversed(paths)) == text


def test_byte_coverage_counts_runs(tmp_path):
    flags = IR_FLAG | BYTE_FLAG
    paths = write_all(tmp_path, [raw_profile([Function("f", counters)], flags=flags)
                                 for counters in ([0, 255, 0], [0, 255, 255])])
    assert text_of(*paths) == as_text([Function("f", [2, 0, 1])], ":ir\n:single_byte_coverage")


@pytest.mark.parametrize("write", [text_profile, raw_profile])
def test_counters_saturate(tmp_path, write):
    paths = write_all(tmp_path, [write([Function("f", [2**55, 1]), Function("g", [2])])])
    done = profkit("merge", "--text", *[f"--weighted-input=200,{paths[0]}"] * 3)
    assert done.out == as_text([Function("f", [LARGEST, 600]), Function("g", [1200])])
    assert done.err.count("Counter overflow in f") == 1 and "counter overflow" in done.err


def test_hot_and_warm_marks(tmp_path):
    hot, warm = 2**64 - 1, 2**64 - 2
    paths = write_all(tmp_path, [text_profile([Function("f", [mark, 0])])
                                 for mark in (warm, hot, 5)])
    assert text_of(paths[0], f"--weighted-input=9,{paths[1]}") == as_text([Function("f", [hot, 0])])
    done = profkit("merge", "--text", "--failure-mode=all", paths[0], paths[2])
    assert done.out == as_text([Function("f", [warm, 0])]) and "mismatch" in done.err


@pytest.mark.parametrize("other, message", [
    (Function("f", [1, 1, 1], bitmap=b"\2", sizes=[{}]), "counter mismatch"),
    (Function("f", [1, 1], bitmap=b"\2\2", sizes=[{4: 1}]), "bitmap size mismatch"),
    (Function("f", [1, 1], bitmap=b"\2", sizes=[{4: 1}, {}]), "value site count mismatch"),
])
def test_the_first_shape_wins(tmp_path, other, message):
    first = Function("f", [5, 6], bitmap=b"\1", sizes=[{4: 2}])
    paths = write_all(tmp_path, [raw_profile([f]) for f in (first, other, other, first)])
    assert "% of the counts" in profkit("merge", *paths, status=1).err
    for threads in (1, 4):
        done = profkit("merge", "--text", "--max-lost=70", "-j", threads, *paths)
        assert f"{paths[1]}: f: {message} with {paths[0]}" in done.err
        counters = [10, 12] if "counter" in message else [12, 14]
        assert done.out == as_text([Function("f", counters,
                                             bitmap=b"\3" if "site" in message else b"\1",
                                             sizes=[{4: 6 if "bitmap" in message else 4}])])


@pytest.mark.parametrize("place", [5, 9, 13])
def test_the_first_shape_wins_when_a_thread_takes_over_earlier_inputs(tmp_path, place):
    """The first inputs are slow to read, so threads that had the last ones come to help."""
    slow = [raw_profile([Function(f"g{n}_{i}", [1]) for i in range(1000)]) for n in range(place)]
    first, other = (raw_profile([Function("f", counters)]) for counters in ([1, 1], [1, 1, 1]))
    paths = write_all(tmp_path, [*slow, first, other, *[first] * 30])
    for threads in (2, 3, 7):
        done = profkit("merge", "--text", "-j", threads, *paths)
        assert f"{paths[place + 1]}: f: " in done.err and f"with {paths[place]}" in done.err
        assert as_text([Function("f", [31, 31])]).partition("f\n")[2] in done.out


def test_a_small_conflict_is_counted_and_a_function_that_never_ran_loses_none(tmp_path):
    busy = Function("busy", [97])
    paths = write_all(tmp_path, [raw_profile([busy, Function("f", counters)])
                                 for counters in ([0], [1, 1], [1, 1, 2])])
    assert text_of(*paths[:2]) == as_text([Function("busy", [194]), Function("f", [1, 1])])
    assert "lost 0.04 of 2 inputs (2%)" in profkit("merge", *paths[1:]).err
    assert "more than --max-lost=1 " in profkit("merge", "--max-lost=1", *paths[1:], status=1).err


def test_unknown_targets_are_added_by_rank(tmp_path):
    """Their addresses and their order differ from run to run."""
    runs = [{0x10: 5, "f": 12, 0x20: 9, 0x30: 1}, {0x50: 2, 0x60: 8, "f": 3}]
    raws = write_all(tmp_path, [raw_profile([Function("f", [1], calls=[site])]) for site in runs])
    shards = write_all(tmp_path, [merged(raws[0]), text_of(raws[1])], "shard")
    unknown = "** External Symbol **"
    for inputs in (raws, raws[::-1], shards, [shards[1], raws[0]]):
        assert f"\n4\n{unknown}:17\nf:15\n{unknown}:7\n{unknown}:1\n" in text_of(*inputs)
    assert merged("--llvm=22", *shards) == llvm_merged(tmp_path, *shards)
    assert merged("--llvm=22", raws[0]) == llvm_merged(tmp_path, raws[0])
    assert "IndirectCall profile overlap: 100.000%" in profkit("overlap", shards[0], raws[0]).out


@pytest.mark.parametrize("functions, figure", [
    ([Function("f", [7], hash=1 << 60), Function("g", [2])], 9),
    ([Function("f", [2**63, 2**63, 5])], 2**64 - 1),
], ids=["bit 60", "overflow"])
def test_the_summary_covers_every_count(tmp_path, functions, figure):
    """The total is the last of its six fields, after a header of version 7."""
    indexed = merged("-", stdin=text_profile(functions, ":fe"))
    assert struct.unpack_from("<Q", indexed, 40 + 16 + 40) == (figure,)
    assert "Total functions" in profdata("show", *write_all(tmp_path, [indexed])).out


def test_a_version_that_is_a_guess_says_so(tmp_path):
    def narrow(count):
        return [Function(f"f{i}", [1], hash=0x0fedcba987654321 + i) for i in range(count)]

    def outcome(functions, *options):
        done = profkit("merge", *options, "-", stdin=raw_profile(functions, flags=0))
        return indexed_version(done.stdout), "pass --llvm" in done.err

    twins = [Function(f"f{i}", [1], hash=0x0fedcba987654321) for i in range(9)]
    assert outcome(narrow(1)) == outcome(narrow(3)) == outcome(twins) == (13, True)
    assert outcome(narrow(4)) == outcome(narrow(1), "--llvm=22") == (13, False)
    assert outcome(narrow(1), "--llvm=19") == outcome([Function("f", [1])]) == (12, False)
    assert outcome(narrow(4), "--llvm=19") == (12, True)
    # A function that is left out is evidence all the same.
    assert outcome([*narrow(1), Function("idle", [0], hash=0xffedcba987654321)], "--sparse") == \
        (12, False)


def test_bitmaps_of_llvm_18_do_not_mix_with_later_ones(tmp_path):
    old, new, plain = write_all(tmp_path, [
        raw_profile([Function(name, [1], bitmap=bitmap)], version, flags=0)
        for name, bitmap, version in (("f", b"\1", 9), ("g", b"\1", 10), ("h", b"", 9))])
    assert "no llvm-cov could read them all" in profkit("merge", old, new, status=1).err
    assert indexed_version(merged(plain, new)) == 12
    for first, second in (old, new), (new, old):
        assert "no llvm-cov" in profkit("merge", "-", second, stdin=merged(first), status=1).err
        assert merged(first) == profkit("merge", "-", stdin=merged(first)).stdout


@pytest.mark.parametrize("options", [["--function=f1"], ["--no-function=^f[0-9]$"], ["--sparse"],
                                     ["--function=file|2$", "--no-function=f10"]])
def test_filters(tmp_path, options):
    paths = write_all(tmp_path, [raw_profile(random_functions(random.Random(3), 40))])
    assert merged("--llvm=22", *options, *paths) == llvm_merged(tmp_path, *options, *paths)


def test_remapping_joins_functions_and_follows_calls(tmp_path):
    (tmp_path / "map").write_bytes(b"\xef\xbb\xbf# renamed\r\nold new\r\n\r\na b\r\nb a")
    before = [Function("old", [1]), Function("new", [2]), Function("a", [3]),
              Function("b", [4], calls=[{"old": 5, "new": 1, "a": 2}])]
    after = [Function("new", [3]), Function("b", [3]),
             Function("a", [4], calls=[{"new": 6, "b": 2}])]
    assert text_of("-r", tmp_path / "map", "-", stdin=raw_profile(before)) == as_text(after)


def test_text_as_people_save_it():
    text = as_text(random_functions(random.Random(5), 12))
    saved = "\ufeff" + text.rstrip().replace("\n", " \r\n\r\n")
    assert text_of("-", stdin=saved) == text


def test_names_that_look_like_syntax():
    functions = [Function(name, [1], calls=[{name: 2}]) for name in ("$s4main", "a b:c", "-[A b:]")]
    text = as_text(functions)
    assert text_of("-", stdin=text) == text_of("-", stdin=raw_profile(functions)) == text
    for name in ("#a", "12", "$3", "a\nb"):
        raw = raw_profile([Function(name, [1])])
        error = profkit("merge", "--text", "-", stdin=raw, status=1).err
        assert "text cannot hold the name" in error


@pytest.mark.parametrize("path", corpus_files("*.profraw", "*.profdata*", "*.proftext"))
def test_corpus(tmp_path, path):
    if profdata("show", "--sample", path, status=None).returncode == 0:
        pytest.skip("a sample profile")
    ours = profkit("merge", "--instr", "--llvm=22", path, status=None)
    theirs = profdata("merge", "-j", 1, path, "-o", tmp_path / "llvm", status=None)
    if path.suffix == ".profraw" and theirs.returncode:
        assert ours.returncode == 0
        assert "Total functions: 0" not in profdata("show", *write_all(tmp_path, [ours.stdout])).out
    elif theirs.returncode:
        assert ours.returncode == 1
    else:
        assert ours.stdout == (tmp_path / "llvm").read_bytes()
        # From text we would keep more: the names of call targets that have no record.
        source = tmp_path / "llvm" if path.suffix == ".proftext" else path
        assert text_of("--instr", source) == profdata("merge", "--text", source).out


@pytest.mark.parametrize("rust_hash", [0x45c2ed2bb33e01af, 0x05c2ed2bb33e01af])
def test_rusts_hashes_say_nothing_of_the_version(rust_hash):
    rust = Function("_RNvCskK7mfDs1mzF_1m4main", [1], hash=rust_hash)
    alone = raw_profile([rust], flags=0)
    assert indexed_version(merged("-", stdin=alone)) == 12
    for llvm in (19, 22):
        assert profkit("merge", f"--llvm={llvm}", "-", stdin=alone).err == ""
    with_clang_22 = raw_profile([rust, Function("f", [1], hash=0x0fedcba987654321)], flags=0)
    assert indexed_version(merged("-", stdin=with_clang_22)) == 13


def test_sparse_keeps_the_names_that_a_trace_needs():
    raw = raw_profile([Function("exits", [1, 0]), Function("idle", [0, 0])],
                      flags=IR_FLAG | TEMPORAL_FLAG)
    done = profkit("order", "-", stdin=merged("--sparse", "-", stdin=raw))
    assert done.out.endswith("\nexits\n") and done.err == ""
