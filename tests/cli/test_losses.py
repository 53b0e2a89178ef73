"""What a merge may lose. The rules are the same for every kind of profile."""

from collections import namedtuple

import pytest

from instr_support import Function, merged, raw_profile, text_of, text_profile, write_all
from sample_profiles import gcc_profile
from support import called_as, profdata, profkit, run

YAML = """---
header:
  profile-version: 1
  binary-name: app
  binary-build-id: {}
  profile-flags: [ lbr ]
functions:
  - {{ name: f, fid: 1, hash: 0x1, exec: {}, nblocks: 1 }}
...
"""
Kind = namedtuple("Kind", "good unlike damaged idle")
KINDS = {
    "instr": Kind(raw_profile([Function("f", [7])]), text_profile([Function("f", [7])], ":fe"),
                  ":ir\nf\n1\n2\n5\n", raw_profile([Function("f", [0])])),
    "sample": Kind("f:7:1\n 1: 7\n", "f:7:1\n 1: 7\n !CFGChecksum: 5\n", "f:7:1\n 1 7\n",
                   "f:0:0\n 1: 0\n"),
    "fdata": Kind("1 f 4 1 f 8 0 7\n", "no_lbr\n1 f 4 7\n", "1 f 4 1 f 8 0 7\n1 f\n", "no_lbr\n"),
    "yaml": Kind(YAML.format("aa", 7), YAML.format("bb", 7), YAML.format("aa", "x"),
                 YAML.format("aa", 0)),
}
every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@every_kind
@pytest.mark.parametrize("fault", ["unlike", "damaged"])
def test_failure_modes(tmp_path, kind, fault):
    good, bad = write_all(tmp_path, [kind.good, getattr(kind, fault)])
    assert "1 of 2 inputs cannot be used" in profkit("merge", good, bad, status=1).err
    assert "more than --max-lost" in profkit("merge", "--max-lost=49", good, bad, status=1).err
    for lenience in ("--failure-mode=all", "--failure-mode=warn", "--max-lost=50"):
        done = profkit("merge", lenience, good, bad)
        assert done.stdout == merged(good) and "lost 1 of 2 inputs" in done.err


@every_kind
def test_an_empty_input_does_not_make_an_invalid_one_usable(tmp_path, kind):
    paths = write_all(tmp_path, [kind.damaged, "", "\n# nothing\n"])
    assert "none of the inputs" in profkit("merge", "--failure-mode=all", *paths, status=1).err
    assert "2 empty, 1 invalid" in profkit("merge", "--failure-mode=warn", *paths).err


@every_kind
def test_no_counts_do_not_replace_some(tmp_path, kind):
    good, empty, idle, damaged = write_all(tmp_path, [kind.good, "", kind.idle, kind.damaged])
    output = tmp_path / "out"
    for inputs in ([empty], [idle], ["--sparse", idle], ["--failure-mode=warn", damaged]):
        for _ in range(2):
            profkit("merge", *inputs, "-o", output)
        profkit("merge", good, "-o", output)
        assert "hold no counts" in profkit("merge", *inputs, "-o", output, status=1).err
        assert output.read_bytes() == merged(good)
        output.unlink()
    # Whoever filters every function out has asked for it.
    profkit("merge", good, "-o", output)
    profkit("merge", good, "--function=nothing", "-o", output)
    assert output.read_bytes() != merged(good)


def test_a_lenient_merge_fdata_keeps_the_old_profile_too(tmp_path):
    empty, output = write_all(tmp_path, ["", KINDS["fdata"].good])
    run(called_as("merge-fdata", tmp_path), "--failure-mode=warn", empty, "-o", output, status=1)
    assert output.read_text() == KINDS["fdata"].good


def test_names_tell_the_kind_of_empty_inputs(tmp_path):
    for name in ("a.fdata", "a.afdo", "a.profraw", "a"):
        (tmp_path / name).touch()
    assert merged("a.fdata", cwd=tmp_path) == b""
    profkit("merge", "a", "-o", "out.fdata", cwd=tmp_path)
    assert (tmp_path / "out.fdata").read_bytes() == b""
    for name, kind in (("a.afdo", "--sample"), ("a.profraw", "--instr")):
        profkit("merge", name, "-o", "out", cwd=tmp_path)
        profdata("show", kind, "out", cwd=tmp_path)


def build(checksum, changed, unchanged=100, name="changed"):
    return (f"{name}:{changed}:1\n 1: {changed}\n !CFGChecksum: {checksum}\n"
            f"same:{unchanged}:1\n 1: {unchanged}\n !CFGChecksum: 1\n")


def test_samples_of_another_build_are_lost(tmp_path):
    first, quarter, little = write_all(tmp_path, [build(5, 9), build(6, 25, 75), build(6, 2, 98)])
    error = profkit("merge", first, first, first, quarter, status=1).err
    assert f"error: {quarter}: 25% of the counts" in error and "`profkit match`" in error
    assert "same:175:2" in text_of("--max-lost=13", first, quarter)
    assert "(12.5%), more than" in profkit("merge", "--max-lost=12", first, quarter, status=1).err
    assert "lost 0.02 of 2 inputs (1%)" in profkit("merge", first, little).err


def test_conflicts_that_show_only_later_are_lost_too(tmp_path):
    hashed = merged("--use-md5", "-", stdin=build(6, 90))
    contexts = [f"[main:{site} @ f]:50:1\n 1: 50\n !CFGChecksum: {site}\n" for site in (1, 2)]
    paths = write_all(tmp_path, [build(5, 90), hashed, *contexts])
    for arguments in (paths[:2], [*paths[2:], "--convert-sample-profile-layout=flat"],
                      [*paths[2:], "--convert-sample-profile-layout=nest"],
                      [*paths[2:], "--sample-merge-cold-context",
                       "--profile-summary-cold-count=99"]):
        assert "probe checksums conflict" in profkit("merge", *arguments, status=1).err
        profkit("merge", "--failure-mode=all", *arguments)


@pytest.mark.parametrize("kind, options", [
    *(("instr", [f"--llvm={llvm}"]) for llvm in (14, 16, 17, 22)),
    ("traces", []), ("sample", []), ("sample", ["--compress-all-sections"]),
    ("sample", ["--binary"]), ("compact", []), ("gcc", []), ("yaml", []),
])
def test_nothing_after_the_end_of_a_profile_is_ignored(tmp_path, kind, options):
    if kind == "gcc":
        profile = gcc_profile()
    elif kind == "compact":
        profdata("merge", "--sample", "--compbinary", "-", "-o", tmp_path / "compact",
                 stdin=KINDS["sample"].good, version=14)
        profile = (tmp_path / "compact").read_bytes()
    elif kind == "traces":
        profile = merged("-", stdin=":ir\n:temporal_prof_traces\n1\n1\n1\nf,\nf\n1\n1\n1\n")
    else:
        profile = merged(*options, "-", stdin=KINDS[kind].good)
    profkit("merge", "-", stdin=profile)
    for command in ("merge", "show"):
        for tail in (profile, b"garbage\n"):
            assert "-:" in profkit(command, "-", stdin=profile + tail, status=1).err
