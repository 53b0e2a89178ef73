"""`profkit match` with recordings, BOLT's YAML and sample profiles."""

import re

import pytest

from bolt_support import bolt, exact_profile, yaml_profile
from match_support import EVERY_CHANGE, LINES, PROBES, drift, edge_overlap, inlining, match
from support import PROGRAMS, cached, fuzz, llvm, profdata, profkit, run

STACKS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
FOR_LINES = ("-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-fuse-ld=lld")
CONTEXTS = ("--gen-cs-nested-profile=false", "--csspgo-preinliner=false")


def recording(binary, *options):
    def make(directory):
        profkit("record", "-F", 200, *options, "-o", directory / "data", "--", binary, "long")
    return cached(["recording", binary, *options], make) / "data"


def generated(binary, output, *record_options):
    profkit("gen", "--binary", binary, "--perfdata", recording(binary, *record_options),
            "--format=text", "-o", output, *(CONTEXTS if record_options else ()))
    return output


def exact_samples(binary, output):
    match(binary, binary, output, "--format=text")
    return output


def sample_overlap(first, second):
    shown = profdata("overlap", "--sample", first, second).out
    return float(re.search(r"Whole program profile similarity: ([\d.]+)%", shown)[1]) / 100


def branch_weights(profile, *macros):
    """What clang makes of the profile when it is not allowed to repair it."""
    ir = run(llvm("clang"), "-O2", "-w", "-g", "-fpseudo-probe-for-profiling", *macros,
             f"-fprofile-sample-use={profile}", "-mllvm", "-salvage-stale-profile=false",
             "-mllvm", "-report-profile-staleness", "-S", "-emit-llvm", "-o", "-",
             PROGRAMS / "drift.c")
    invalid = int(re.search(r"\((\d+)/\d+\) of functions' profile are invalid", ir.err)[1])
    return invalid, len(re.findall(r'!"branch_weights"', ir.out))


def test_yaml_with_probes_needs_no_old_binary(tmp_path):
    for old, new in [(drift(), drift(*EVERY_CHANGE)),
                     (inlining("noinline"), inlining("always_inline")),
                     (inlining("always_inline"), inlining("noinline"))]:
        for binary in (None, old):
            match(binary, new, tmp_path / "out", profile=yaml_profile(old, exact_profile(old)))
            assert edge_overlap(new, tmp_path / "out") > 0.93
        bolt(new, tmp_path / "out")


def test_a_recording_is_matched_to_fdata(tmp_path):
    new = drift(*EVERY_CHANGE)
    match(drift(), new, tmp_path / "out", profile=recording(drift()))
    assert edge_overlap(new, tmp_path / "out") > 0.93
    bolt(new, tmp_path / "out")


def test_plain_samples_become_edges(tmp_path):
    new = drift(*EVERY_CHANGE)
    exact, plain = exact_profile(drift()).read_text(), tmp_path / "plain"
    targets = [line.split()[3:] for line in exact.splitlines()]
    plain.write_text("no_lbr\n" + "".join(f"1 {name} {at} {count}\n"
                                          for known, name, at, _, count in targets if known == "1"))
    match(drift(), new, tmp_path / "out", profile=plain)
    assert edge_overlap(new, tmp_path / "out") > 0.5
    bolt(new, tmp_path / "out")


def test_fdata_becomes_the_sample_profile_that_llvm_profgen_makes(tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    match(drift(), drift(), ours, "--format=extbinary", profile=recording(drift()))
    script = recording(drift(), "--format=perfscript")
    run(llvm("llvm-profgen"), "--binary", drift(), "--perfscript", script, "--output", theirs)
    assert sample_overlap(ours, theirs) > 0.95


@pytest.mark.parametrize("has_old_binary", [True, False])
def test_clang_takes_a_matched_sample_profile_as_fresh(has_old_binary, tmp_path):
    macros = ["-DCHECKED", "-DMOVED", "-DRENAMED"]
    stale = exact_samples(drift(), tmp_path / "stale")
    fresh, matched = exact_samples(drift(*macros), tmp_path / "fresh"), tmp_path / "matched"
    report = match(drift() if has_old_binary else None, drift(*macros), matched, profile=stale)
    assert report["changed_functions"] == 1 and report["matched"] > 0.9
    assert sample_overlap(matched, fresh) > (0.9 if has_old_binary else 0.7)
    (stale_invalid, stale_weights), (invalid, weights) = \
        branch_weights(stale, *macros), branch_weights(matched, *macros)
    assert (stale_invalid, invalid) == (1, 0) and weights > 2 * stale_weights


def test_a_sample_profile_of_the_same_binary_is_unchanged(tmp_path):
    binary = drift(*STACKS)
    for options in ([], ["-g"]):
        stale = generated(binary, tmp_path / "stale", *options)
        assert stale.read_text().count("[") or not options
        match(binary, binary, tmp_path / "out", profile=stale)
        assert (tmp_path / "out").read_text() == stale.read_text()


def test_calling_contexts_are_renumbered_and_can_become_fdata(tmp_path):
    old, new = drift(*STACKS), drift(*STACKS, *EVERY_CHANGE)
    stale = generated(old, tmp_path / "stale", "-g")
    match(old, new, tmp_path / "out", profile=stale)
    fresh = generated(new, tmp_path / "fresh", "-g")

    def contexts(profile):
        return set(re.findall(r"^\[(.*interpret.*(?:mix|places))\]", profile.read_text(), re.M))
    assert contexts(tmp_path / "out") == contexts(fresh) != set()
    match(old, new, tmp_path / "out", "--format=fdata", profile=stale)
    assert edge_overlap(new, tmp_path / "out") > 0.9


def test_hashed_names_stay_hashed(tmp_path):
    new, hashed = drift("-DCHECKED"), tmp_path / "hashed"
    stale = exact_samples(drift(), tmp_path / "stale")
    profkit("merge", "--sample", "--use-md5", stale, "-o", hashed)
    match(drift(), new, tmp_path / "out", profile=hashed)
    match(drift(), new, tmp_path / "named", profile=stale)
    profkit("merge", "--sample", "--use-md5", tmp_path / "named", "-o", hashed)
    assert profdata("show", "--sample", tmp_path / "out").out == \
        profdata("show", "--sample", hashed).out


def built_for_lines(source, *macros):
    def make(directory):
        (directory / "drift.c").write_text(source)
        run(llvm("clang"), *FOR_LINES, *macros, "drift.c", "-o", "program", cwd=directory)
    return cached([source, *FOR_LINES, *macros], make) / "program"


def test_samples_follow_their_lines(tmp_path):
    source = (PROGRAMS / "drift.c").read_text().replace("define MIX noinline",
                                                        "define MIX always_inline")
    edited = re.sub(r"\n +(if|case|for|sum)\b", r"\n/* A remark. */\\\g<0>", source)
    old, new = built_for_lines(source), built_for_lines(edited, "-Ddigits=places")
    stale, fresh, out = generated(old, tmp_path / "stale"), tmp_path / "fresh", tmp_path / "out"
    assert match(old, old, out, profile=stale)["dropped_if_stale"] == 0
    assert out.read_text() == stale.read_text()
    # The code is the same, so the same recording gives the profile that is wanted.
    profkit("gen", "--binary", new, "--perfdata", recording(old), "--ignore-build-id",
            "--format=text", "-o", fresh)
    report = match(old, new, out, profile=stale)
    assert report["dropped_if_stale"] > 0.5 and report["renamed_functions"] == 1
    assert sample_overlap(stale, fresh) < 0.6 and out.read_text() == fresh.read_text()
    moved = built_for_lines(edited, "-DMOVED", "-DCHECKED")
    match(old, moved, out, profile=stale)
    assert sample_overlap(out, generated(moved, fresh)) > 0.8


def test_what_a_sample_profile_needs(tmp_path):
    def error(old, new, profile, *options):
        return profkit("match", "--old-binary", old, "--binary", new, profile, "-o", tmp_path / "o",
                       *options, status=1).err
    by_lines, with_lines = tmp_path / "lines", drift(flags=FOR_LINES)
    by_lines.write_text("main:10:1\n 1: 10\n")
    assert "cannot become fdata" in error(drift(), drift(), by_lines, "--format=fdata")
    assert "--old-binary" in profkit("match", "--binary", drift(), by_lines, "-o", tmp_path / "o",
                                     status=1).err
    assert "no debug information" in error(drift(flags=("-O2",)), with_lines, by_lines)
    by_lines.write_text("main:10:1\n 900: 10\n")
    assert "do not fit the code" in error(with_lines, with_lines, by_lines)
    assert "no pseudo probes" in error(drift(), drift(flags=LINES), exact_profile(drift()),
                                       "--format=text")
    assert "do not fit the code" in error(drift("-DCHECKED", flags=PROBES), drift(),
                                          exact_samples(drift(), tmp_path / "other"))


def test_fuzzed_profiles(tmp_path, monkeypatch):
    old, new = inlining("noinline"), inlining("always_inline")
    monkeypatch.setenv("FUZZ_OLD_BINARY", str(old))
    monkeypatch.setenv("FUZZ_NEW_BINARY", str(new))
    seeds = [exact_profile(old), yaml_profile(old, exact_profile(old)),
             exact_samples(old, tmp_path / "samples")]
    fuzz("match", [seed.read_bytes() for seed in seeds], tmp_path, runs=2000)
