"""The library's examples give what the commands give, and the release's interface still holds."""

import re

import pytest

from bolt_support import exact_profile
from gen_support import LINES, PROBES, sampled, saved, script
from instr_support import IR, TEMPORAL, merged, raw_profiles, runs_of
from match_support import drift
from support import BUILD, IS_SANITIZED, PROGRAMS, ROOT, compiled, profkit, run


def example(name, *arguments, **options):
    return run(BUILD / "tests" / f"example_{name}", *arguments, **options)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("reader, format", [("clang", "extbinary"), ("bolt", "fdata")])
@pytest.mark.parametrize("flags, stacks", [(LINES, False), (PROBES, True)])
def test_generate(tmp_path, out, reader, format, flags, stacks):
    binary = sampled(*flags)
    recording = saved(tmp_path, script(binary, stacks))
    example("generate", reader, binary, out, recording, recording)
    assert out.read_bytes() == profkit("gen", f"--binary={binary}", f"--format={format}", "-o", "-",
                                       *[f"--perfscript={recording}"] * 2).stdout
    assert "not an ELF file" in example("generate", reader, recording, out, recording, status=1).err


def test_match_fdata(tmp_path, out):
    old, new = drift(), drift("-DONE_SITE")
    said = example("match", exact_profile(old), old, new, out).out
    report = profkit("match", exact_profile(old), "--old-binary", old, "--binary", new,
                     "-o", tmp_path / "theirs").out
    assert sorted(out.read_text().splitlines()) == \
        sorted((tmp_path / "theirs").read_text().splitlines())
    assert re.fullmatch(r"(\S+%) matched\n", said)[1] in report


def test_match_samples(tmp_path, out):
    binary, profile = sampled(*PROBES), tmp_path / "profile"
    example("generate", "clang", binary, profile, saved(tmp_path, script(binary)))
    assert example("match", profile, binary, binary, out).out == "100.0% matched\n"
    profkit("match", profile, "--old-binary", binary, "--binary", binary, "-o", tmp_path / "theirs")
    assert merged("--text", out) == merged("--text", tmp_path / "theirs")


def test_order(tmp_path):
    source = PROGRAMS / "start_ups.c"
    raws = runs_of(compiled(*TEMPORAL, "-mllvm", "-disable-preinline", source),
                   ([3], [1, 2], [0], [2], [1]))
    profile, binary = saved(tmp_path, merged(*raws)), compiled("-O1", source)
    assert example("order", profile, binary).out == \
        profkit("order", profile, "--binary", binary).out
    assert "no temporal traces" in example("order", raw_profiles(*IR)[0], binary, status=1).err


PAIRS = {
    "instrumented": ("f\n7\n2\n5\n3\nfg\n9\n1\n20\nh\n1\n1\n4\n", "f\n7\n2\n1\n9\nfg\n9\n1\n2\n"),
    "sample": ("f:30:2\n 1: 10\n 2: 20\nfg:4:1\n 3: 4\nh:9:0\n 1: 9\n", "f:9:2\n 1: 8\n 2: 1\n"),
    "bolt": ("1 f 4 1 f 8 0 25\n1 fg 2 1 fg 6 0 3\n1 h 1 1 h 3 0 7\n", "1 f 4 1 f 8 0 1\n"),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_overlap(tmp_path, kind):
    base, test = (saved(tmp_path, text, name) for text, name in zip(PAIRS[kind], "ab"))
    figure = re.search(r"(?:overlap|similarity): (\S+%)", profkit("overlap", base, test).out)[1]
    assert example("overlap", base, test).out == f"{figure}\n" != "100.000%\n"
    assert example("overlap", base, base).out == "100.000%\n"


@pytest.mark.parametrize("kind", PAIRS)
def test_filter(tmp_path, out, kind):
    profile = saved(tmp_path, PAIRS[kind][0])
    example("filter", profile, "^f", "g$", out)
    assert out.read_bytes() == merged("--function=^f", "--no-function=g$", profile) \
        != merged(profile)
    example("filter", profile, "(", "", out, status=1)


@pytest.mark.skipif(IS_SANITIZED, reason="the plain build is the one that is released")
def test_the_interface_of_the_release_still_holds(tmp_path):
    """docs/library.md says how the description is made."""
    def compare(description):
        return run("abidiff", "--no-added-syms", "--no-architecture", "--no-default-suppression",
                   "--fail-no-debug-info", description, BUILD / "libprofkit.so", status=None)

    release = ROOT / "tests" / "abi" / "libprofkit-0.1.0.xml"
    done = compare(release)
    assert done.returncode == 0, done.out + done.err
    # Some of abidiff's options hide changes to structures, so make sure that it sees one.
    moved = release.read_text().replace("layout-offset-in-bits='96'", "layout-offset-in-bits='104'")
    assert "offset changed" in compare(saved(tmp_path, moved)).out
