"""`profkit match` from fdata to fdata, against the exact profile of the new binary."""

import re

import pytest

from bolt_support import (ARM, FIXED, SCRIPT, bolt, control_flow, exact_profile, fixed_duktape,
                          our_graphs)
from match_support import (EVERY_CHANGE, LINES, PROBES, branches, drift, edge_overlap, entries,
                           inlining, match, overlap)
from source_edits import edit
from support import PROGRAMS, compiled, llvm, run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "matched.fdata"


def assert_balanced(binary, fdata):
    said = bolt(binary, fdata, "--top-functions-for-profile-quality-check=100")
    assert re.search(r"CFG flow conservation gap 0\.00% \(weighted\) 0\.00% \(worst\)", said), said


def test_the_same_binary_gets_the_same_profile(out):
    binary = fixed_duktape()
    exact = exact_profile(binary, SCRIPT, 1)
    report = match(binary, binary, out, profile=exact)
    assert report["exact"] == pytest.approx(1) and report["losses"] == []
    assert branches(out) == +branches(exact)
    assert branches(out, calls=True) == +branches(exact, calls=True)


@pytest.mark.parametrize("old, new", [("noinline", "always_inline"), ("always_inline", "noinline")])
@pytest.mark.parametrize("flags", [PROBES, LINES], ids=["probes", "lines"])
def test_a_callee_is_followed_into_and_out_of_its_caller(old, new, flags, out):
    old, new = inlining(old, flags), inlining(new, flags)
    report = match(old, new, out)
    assert edge_overlap(new, out) > 0.99
    assert report["inlined_calls"] + report["outlined_calls"] == 1
    assert entries(out, "bar") == entries(exact_profile(new), "bar")
    assert_balanced(new, out)


def test_an_inlined_call_takes_its_share_and_leaves_the_rest(out):
    old, new = drift(), drift("-DONE_SITE")
    report = match(old, new, out, "--explain=mix")
    sources = {source["kind"]: source for source in report["sources"]}
    left = entries(exact_profile(new), "mix")
    assert entries(out, "mix") == left == round(sources["kept"]["entries"])
    assert sources["kept"]["scale"] + sources["inlined"]["scale"] == pytest.approx(1)
    assert re.fullmatch(r"\S*interpret\S*:\d+ @ mix", sources["inlined"]["to"])
    assert edge_overlap(new, out) > 0.99


def test_a_function_collects_all_its_inlined_copies(out):
    old, new = drift("-DMIX=always_inline"), drift()
    report = match(old, new, out, "--explain=mix")
    assert [source["kind"] for source in report["sources"]] == ["outlined"] * 2
    assert entries(out, "mix") == entries(exact_profile(new), "mix")
    assert edge_overlap(new, out) > 0.99


CHANGES = {"checks": ["-DCHECKED"], "moved": ["-DMOVED"], "renamed": ["-DRENAMED"],
           "extracted": ["-DEXTRACTED"], "all": EVERY_CHANGE, "unoptimized": ["-O0"]}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("is_undone", [False, True], ids=["done", "undone"])
def test_changed_source_is_aligned(change, is_undone, out):
    old, new = (drift(), drift(*CHANGES[change]))[::-1 if is_undone else 1]
    report = match(old, new, out)
    true = edge_overlap(new, out)
    assert true > (0.9 if change in ("extracted", "unoptimized") else 0.97)
    assert true - (0.4 if change == "unoptimized" else 0.3) < report["matched"] < true + 0.05
    assert overlap(branches(exact_profile(new), calls=True), branches(out, calls=True)) > 0.93
    assert_balanced(new, out)


def test_renamed_functions_keep_their_counts(out):
    old, new = drift(), drift("-DRENAMED")
    report = match(old, new, out)
    assert (report["renamed_functions"], report["removed_functions"]) == (3, 0)
    for name in ("count_decimal_places", "weigh", "fold"):
        assert entries(out, name) == entries(exact_profile(new), name) > 0


def test_indirect_calls_keep_their_targets(out):
    new = drift(*EVERY_CHANGE)
    match(drift(), new, out)
    for name in ("often", "seldom"):
        assert entries(out, name) == entries(exact_profile(new), name) > 0


@pytest.mark.parametrize("seed", range(3))
def test_seeded_edits_in_a_file_of_another_name(seed, out, tmp_path):
    source = tmp_path / "edited.c"
    source.write_text(edit((PROGRAMS / "drift.c").read_text(), seed, 0.3))
    new = tmp_path / "edited"
    run(llvm("clang"), *PROBES, source, "-o", new)
    match(drift(), new, out)
    assert edge_overlap(new, out) > 0.93
    assert_balanced(new, out)


@pytest.mark.parametrize("old_flags, new_flags, compiler", [
    (LINES, LINES, llvm("clang")), (PROBES, LINES, llvm("clang")),
    (("-O2", *FIXED), ("-O2", *FIXED), llvm("clang")),
    (("-O2", "-g", "-no-pie", "-Wl,-q"), ("-O2", "-g", "-no-pie", "-Wl,-q"), "gcc"),
], ids=["lines", "one-has-probes", "no-debug-information", "gcc"])
def test_binaries_without_probes(old_flags, new_flags, compiler, out):
    old = drift(flags=old_flags, compiler=compiler)
    new = drift("-DCHECKED", "-DMOVED", flags=new_flags, compiler=compiler)
    assert match(old, new, out)["matched_by"] == "lines"
    assert edge_overlap(new, out) > 0.95
    bolt(new, out)


def test_a_long_loop_keeps_its_count_when_samples_missed_its_entry(out, tmp_path):
    old, new = (compiled("-O", "-g", "-Clink-arg=-Wl,-q", *flags, PROGRAMS / "long_loop.rs",
                         compiler="rustc") for flags in ([], ["--cfg=checked"]))
    lines = exact_profile(old).read_text().splitlines(keepends=True)
    (tmp_path / "hot").write_text("".join(line for line in lines if int(line.split()[7]) > 1000))
    assert match(old, new, out, profile=tmp_path / "hot")["matched"] > 0.45
    assert entries(out, "mix") == pytest.approx(1_000_000, rel=0.05)


@pytest.mark.parametrize("order", [1, -1], ids=["less-inlining", "more-inlining"])
def test_templates_virtual_calls_and_exceptions(order, out):
    old, new = [compiled(*PROBES, "-mllvm", f"-inline-threshold={threshold}", PROGRAMS / "drift.cc",
                         compiler=llvm("clang++")) for threshold in (500, 5)][::order]
    match(old, new, out)
    assert edge_overlap(new, out) > 0.93
    assert entries(out, "__cxa_begin_catch") > 0
    bolt(new, out)


def test_the_fragments_of_a_function_are_one(out, tmp_path):
    """BOLT does not instrument a split function, so the profile goes there and back."""
    flags = ("-g", "-no-pie", "-Wl,-q")
    whole = control_flow(*flags, "-fno-reorder-blocks-and-partition", compiler="gcc")
    split = control_flow(*flags, compiler="gcc")
    assert any(".cold" in name for name in our_graphs(split))
    match(whole, split, tmp_path / "split")
    bolt(split, tmp_path / "split")
    match(split, whole, out, profile=tmp_path / "split")
    assert edge_overlap(whole, out) > 0.99


def test_aarch64(out, tmp_path):
    """The code cannot be run here, so its counts come from the same probes on x86-64."""
    flags = ("-O2", "-g", "-fpseudo-probe-for-profiling", *ARM)
    first, second = drift(flags=flags), drift(*EVERY_CHANGE, flags=flags)
    match(drift(), first, tmp_path / "first")
    assert match(first, second, out, profile=tmp_path / "first")["matched"] > 0.75
    bolt(second, out)
    for name in ("count_decimal_places", "mix", "often"):
        calls = sum(count for (_, _, callee, _), count in branches(out, calls=True).items()
                    if name in callee)
        assert calls == pytest.approx(entries(exact_profile(drift(*EVERY_CHANGE)), name), rel=0.02)


@pytest.mark.parametrize("factor", [10**9, 10**15])
def test_huge_counts_keep_their_proportions(factor, out, tmp_path):
    lines = [line.rsplit(" ", 1) for line in exact_profile(drift()).read_text().splitlines()]
    huge = tmp_path / "huge"
    huge.write_text("".join(f"{rest} {int(count) * factor // 10}\n" for rest, count in lines))
    new = drift(*EVERY_CHANGE)
    match(drift(), new, out, profile=huge)
    assert edge_overlap(new, out) > 0.97


def test_the_same_bytes_at_any_thread_count(tmp_path):
    for threads in (1, 4):
        match(drift(), drift(*EVERY_CHANGE), tmp_path / str(threads), "-j", threads)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "4").read_bytes()


def test_mispredictions_keep_their_rate(out, tmp_path):
    lines = [line.split() for line in exact_profile(drift()).read_text().splitlines()]
    stale = tmp_path / "stale"
    stale.write_text("".join(f"{' '.join(line[:6])} {int(line[7]) // 4} {line[7]}\n"
                             for line in lines))
    match(drift(), drift("-DCHECKED"), out, profile=stale)
    rates = [int(line[6]) / int(line[7]) for line in map(str.split, out.read_text().splitlines())
             if "interpret" in line[1] and int(line[7]) > 1000 and line[6] != "0"]
    assert len(rates) > 15 and rates == pytest.approx([0.25] * len(rates), abs=0.01)
