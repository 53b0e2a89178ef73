"""Profiles for GCC's -fauto-profile, judged by GCC's own dumps."""

import os
import re
import shutil

import pytest
from support import PROGRAMS, ROOT, cached, compiled, profkit, run

NEWEST = "x86_64-conda-linux-gnu-gcc"
SOURCE = PROGRAMS / "skewed.c"

TEXT = """main:135:5
 1: 10
 2: 40 f:30
 2.1: 25 g:20 f:5
 3.2: inner:60
  1: 60
f:7:35
 0: 7
"""


@pytest.fixture(params=["gcc", NEWEST])
def gcc(request):
    found = shutil.which(request.param, path=f"{os.environ['PATH']}:{ROOT / 'build/tools/bin'}")
    return found or pytest.skip("conda-forge's GCC is not installed")


def profile_of(gcc):
    binary = compiled("-O2", "-g", SOURCE, compiler=gcc)

    def make(directory):
        profkit("record", "-F", 500, "--call-stacks", "-o", directory / "data", "--", binary)
    data = cached(["recording with stacks", binary], make) / "data"
    return profkit("gen", "--format=gcc", f"--binary={binary}", f"--perfdata={data}",
                   "-o", "-").stdout


def as_text(profile):
    return profkit("merge", "--text", "-", stdin=profile).out


def to_gcc(profile, *options, **more):
    return profkit("merge", "--gcc", *options, "-", stdin=profile, **more)


def block_count(dump, statement):
    """The count of the last block that holds `statement`."""
    before = dump[:dump.rindex(statement)]
    return int(re.findall(r"<bb \d+> \[count: (\d+)", before)[-1])


@pytest.mark.parametrize("is_merged", [False, True])
def test_the_counts_arrive(gcc, tmp_path, is_merged):
    (tmp_path / "gcov").write_bytes(profile_of(gcc))
    if is_merged:
        profkit("merge", "--gcc", "gcov", "gcov", "-o", "gcov", cwd=tmp_path)
    done = run(gcc, "-O2", "-g", "-Werror", "-fauto-profile=gcov", "-fdump-ipa-afdo=afdo",
               "-fdump-tree-optimized=optimized", SOURCE, "-o", "app", cwd=tmp_path)
    assert done.err == ""
    dump = (tmp_path / "afdo").read_text()
    assert 5 < block_count(dump, " often =") / block_count(dump, " seldom =") < 10
    assert block_count(dump, " inlined_often =") > 2 * block_count(dump, " inlined_seldom =")
    assert re.search(r"== usual\b", (tmp_path / "optimized").read_text())


def test_gen_makes_the_profile_as_gcc_reads_it(gcc):
    text = as_text(profile_of(gcc))
    heads = {name: int(head) for name, head in re.findall(r"^(\S+):\d+:(\d+)$", text, re.M)}
    assert set(heads) == {"main", "step", "usual", "unusual"}
    assert 0.9 < heads["step"] / (heads["usual"] + heads["unusual"]) < 1.1
    assert set(re.findall(r"(?m)^ +[\d.]+: \d+((?: \w+:\d+)+)$", text)[0].split()) == \
        {f"{name}:{heads[name]}" for name in ("usual", "unusual")}
    assert " step:" not in text


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version_reads_back_and_stays(version):
    profile = to_gcc(TEXT, f"--gcov-version={version}").stdout
    folded = TEXT.replace(" 2: 40 f:30\n 2.1: 25 g:20 f:5", " 2: 40 f:35 g:20")
    assert as_text(profile) == (TEXT if version == 3 else folded.replace("135", "110"))
    assert profile[4] == version and to_gcc(profile).stdout == profile


def test_the_default_version_is_gcc_12s():
    assert to_gcc(TEXT).stdout[4] == 2


@pytest.mark.parametrize("profile, cause", [
    ("[main:1 @ f]:5:1\n 1: 5\n", "cannot hold calling contexts"),
    ("f:5:1\n 1: 5\n !CFGChecksum: 7\n", "cannot hold probe checksums"),
    ("f:5:1\n 1.70000: g:5\n  1: 5\n", "cannot hold the discriminator 70000"),
    (":ir\nf\n1\n1\n5\n", "holds sample profiles")])
def test_what_the_format_cannot_hold(profile, cause):
    done = to_gcc(profile, status=1)
    assert cause in done.err and not done.stdout


def test_a_cut_summary_is_refused_with_its_place():
    done = profkit("show", "-", stdin=to_gcc(TEXT, "--gcov-version=3").stdout[:100], status=1)
    assert re.search(r"byte \d+: .* the summary", done.err)


def test_an_inlined_destructor_has_the_name_of_a_symbol(tmp_path):
    (tmp_path / "app.cc").write_text(
        "volatile int sink;\nstruct Guard { ~Guard() { sink = sink + 1; } };\n"
        "int main() { for (int i = 0; i < 60000000; i++) Guard guard; }\n")
    run("g++", "-O2", "-g", "app.cc", "-o", "app", cwd=tmp_path)
    profkit("record", "-F", 500, "-o", "data", "--", "./app", cwd=tmp_path)
    profkit("gen", "--format=gcc", "--binary=app", "--perfdata=data", "-o", "gcov", cwd=tmp_path)
    text = as_text((tmp_path / "gcov").read_bytes())
    assert re.findall(r"_ZN5Guard\w+", text) == ["_ZN5GuardD2Ev"]
