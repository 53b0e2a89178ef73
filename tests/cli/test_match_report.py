"""What `profkit match` says, and what it refuses."""

import re

import pytest

from bolt_support import control_flow, exact_profile
from browser import rendered
from match_support import EVERY_CHANGE, PROBES, drift, edge_overlap, inlining, match
from support import profkit


def attempt(old, new, output, *options, profile=None, status=0, **more):
    return profkit("match", "--old-binary", old, "--binary", new, profile or exact_profile(old),
                   "-o", output, *options, status=status, **more)


def test_the_text_and_the_json_agree(tmp_path):
    old, new = drift(), drift(*EVERY_CHANGE)
    report = match(old, new, tmp_path / "out")
    grades = [report[grade] for grade in ("exact", "loose", "inferred", "lost")]
    assert sum(grades) == pytest.approx(1) and report["matched"] == pytest.approx(sum(grades[:2]))
    text = attempt(old, new, tmp_path / "out", "--explain=mix").out
    assert re.findall(r"([\d.]+)% (?:exactly|loosely|inferred|lost)", text) == \
        [f"{100 * grade:.1f}" for grade in grades]
    assert re.search(r"interpret\S* \(source changed\)", text)
    assert re.search(r"^inlined +0\.\d+ +\d+  mix -> \S*interpret\S* @ mix$", text, re.M)
    assert "interpret" in report["losses"][0]["name"]


def test_a_function_that_is_gone_is_lost(tmp_path):
    old = drift("-DRENAMED", "-DEXTRACTED")
    new = drift("-DRENAMED", "-DEXTRACTED", "-DWITHOUT_DIGITS")
    report = match(old, new, tmp_path / "out")
    loss = report["losses"][0]
    assert (loss["name"], loss["reason"]) == ("count_decimal_places", "not in the new binary")
    assert report["lost"] == pytest.approx(loss["lost"], abs=0.01) and report["lost"] > 0.1
    assert edge_overlap(new, tmp_path / "out") > 0.97


def test_min_matched_fails_and_writes_no_profile(tmp_path):
    out = tmp_path / "out"
    out.write_text("earlier")
    done = attempt(drift(), drift(*EVERY_CHANGE), out, "--min-matched=100", status=1)
    assert "--min-matched asks for 100%" in done.err and done.out.startswith("Matched ")
    assert out.read_text() == "earlier"
    attempt(drift(), drift(), out, "--min-matched=100")
    assert "percentage" in attempt(drift(), drift(), out, "--min-matched=101", status=None).err


def test_a_profile_on_standard_output_moves_the_report(tmp_path):
    profile = exact_profile(drift())
    piped = attempt(drift(), drift("-DMOVED"), "-", profile="-", stdin=profile.read_bytes())
    done = attempt(drift(), drift("-DMOVED"), tmp_path / "out")
    assert (piped.out, piped.err) == ((tmp_path / "out").read_text(), done.out)


def test_the_page(tmp_path):
    report = match(drift(), drift(*EVERY_CHANGE), tmp_path / "out", "--explain=mix",
                   "--report", tmp_path / "page.html")
    page = rendered(tmp_path / "page.html")
    assert float(page["figures"]["Matched"].rstrip("%")) == \
        pytest.approx(100 * report["matched"], abs=0.1)
    assert page["curves"] == {"Coverage": 3}
    functions, sources = page["tables"].values()
    assert "interpret" in functions[0][0] and functions[0][-1] == "source changed"
    assert len(sources) == len(report["sources"])


def test_an_unknown_function_cannot_be_explained(tmp_path):
    assert "no function named 'absent'" in \
        attempt(drift(), drift(), tmp_path / "out", "--explain=absent").err


@pytest.mark.parametrize("profiled", [lambda: drift(*EVERY_CHANGE), lambda: inlining("noinline")],
                         ids=["another-build", "another-program"])
def test_the_profile_must_be_of_the_old_binary(profiled, tmp_path):
    error = attempt(drift(), drift("-DMOVED"), tmp_path / "out", profile=exact_profile(profiled()),
                    status=1).err
    assert "do not fit the code" in error and "very binary that was profiled" in error
    assert not (tmp_path / "out").exists()


def test_a_few_misfits_are_warned_of_and_reported(tmp_path):
    profile = tmp_path / "profile"
    profile.write_text(exact_profile(drift()).read_text() + "1 stranger 4 1 stranger 9 0 20000\n")
    done = attempt(drift(), drift(), tmp_path / "out", profile=profile)
    assert "warning" in done.err
    assert "stranger (the profile does not fit the old binary)" in done.out


@pytest.mark.parametrize("old, new", [
    (drift, lambda: inlining("noinline")), (lambda: inlining("always_inline"), drift),
    (drift, lambda: control_flow(*PROBES)), (lambda: control_flow(*PROBES), drift)])
def test_the_new_binary_must_be_related(old, new, tmp_path):
    assert "pass a build of the program that was profiled" in \
        attempt(old(), new(), tmp_path / "out", status=1).err


def test_mistakes_on_the_command_line(tmp_path):
    binary, profile, empty = drift(), exact_profile(drift()), tmp_path / "empty"
    empty.write_text("1 main 0 1 main 0 0 0\n")
    out, both = ["-o", tmp_path / "out"], ["--old-binary", binary, "--binary", binary]
    for arguments, message in [
            (["--binary", binary, profile, *out], "--old-binary"),
            (["--old-binary", binary, profile, *out], "--binary"),
            ([*both, profile], "-o FILE"),
            ([*both, profile, profile, *out], "merge the profiles first"),
            ([*both, empty, "-o", empty], "would replace an input"),
            ([*both, binary, *out], "ELF"),
            ([*both, empty, *out], "has no counts")]:
        done = profkit("match", *arguments, status=None)
        assert done.returncode and message in done.err, done.err
