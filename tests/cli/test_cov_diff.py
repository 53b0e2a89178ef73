"""`cov --diff`, on what git and diff really write."""

import shutil

import pytest
from cov_support import MARKUP, SOURCES, age, copy_of_project, cov, line_of, measured, write_files
from support import fuzz, run

SHAPES = "lib/shapes.cc"
RAN, NEVER_RAN = line_of(SHAPES, "return CLAMP"), line_of(SHAPES, "never();")
BEFORE = {
    SHAPES: SOURCES[SHAPES].replace("return CLAMP(age)", "-- x").replace("never();", "++ y", 1),
    "app/first.cc": SOURCES["app/one.cc"].replace("Box<int> box;", "Box<long> box;"),
    MARKUP: SOURCES[MARKUP].removesuffix("}") + "};",
    "app/removed.cc": "int removed;\n", "logo": b"\0",
    **{name: SOURCES[name] for name in ("lib/shapes.h", "app/two.cc")}}
ADDED = {"app/one.cc": {3: 1}, SHAPES: {RAN: 1, NEVER_RAN: 0}, MARKUP: {3: 0}}


def git(folder, *arguments):
    return run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments,
               cwd=folder, env={"GIT_CONFIG_GLOBAL": "/dev/null"}).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The project as the second commit of a repository, with the first in ../old."""
    folder = copy_of_project(tmp_path_factory.mktemp("diff"))
    old = folder.parent / "old"
    write_files(old, BEFORE)
    write_files(folder, {"logo": b"\0\1", "README": "+++ a\n@@ b\n", ".gitignore": "build\n"})
    shutil.rmtree(folder / ".git")
    git(folder, "init")
    for tree in (old, folder):
        git(folder, f"--work-tree={tree}", "add", "-A")
        git(folder, "commit", "-m", "Change it\n\n--- a note\n+ and more")
    return folder


def added(folder, diff, *options, **expecting):
    found = measured(folder, "build", "--diff=-", *options, stdin=diff, **expecting)
    return {name: file["lines"] for name, file in found["files"].items()}


@pytest.mark.parametrize("command", [
    "diff HEAD^", "diff -U0 HEAD^", "diff --no-prefix --binary HEAD^", "show --stat -p",
    "-c diff.mnemonicPrefix -c core.quotePath=false diff -W HEAD^", "format-patch --stdout -1"])
def test_only_the_added_lines_count(folder, command):
    assert added(folder, git(folder, *command.split())) == ADDED


def test_a_diff_of_two_folders(folder):
    diff = run("diff", "-ru", "old", "copy", cwd=folder.parent, status=1).stdout
    assert added(folder, diff) == {SHAPES: ADDED[SHAPES], MARKUP: ADDED[MARKUP]}


def test_a_folder_is_not_taken_for_a_prefix(folder):
    (folder / "one.cc").write_text("int other;\n")
    text = SOURCES["app/one.cc"].split("\n")[2]
    assert added(folder, f"--- /dev/null\n+++ app/one.cc\n@@ -0,0 +3 @@\n+{text}\n") == {
        "app/one.cc": {3: 1}}


def test_a_diff_as_people_save_it(folder):
    diff = git(folder, "diff", "HEAD^")
    for saved in (b"\xef\xbb\xbf" + diff.replace(b"\n", b"\r\n"), diff.replace(b"\n \n", b"\n\n"),
                  diff.rstrip(), b"\n\n" + diff + b"\n\n"):
        assert added(folder, saved) == ADDED


def test_the_gate_judges_the_diff(folder):
    diff = git(folder, "diff", "HEAD^")
    done = cov(folder, "build", "--diff=-", "--fail-under=51", stdin=diff, status=2)
    assert "2 of 4 added lines" in done.err and f"  {NEVER_RAN}\n" in done.out
    cov(folder, "build", "--diff=-", "--fail-under=100", "--include=app", stdin=diff)
    for nothing in (b"", git(folder, "diff", "HEAD^", "README")):
        done = cov(folder, "build", "--diff=-", "--fail-under=100", stdin=nothing)
        assert (done.out, done.err) == ("The diff adds no lines of code.\n", "")


def test_a_file_that_was_not_built_is_named(folder):
    found = measured(folder, "build/libshapes.so", "build/raw", "--diff=-",
                     warning="binaries: app/", stdin=git(folder, "diff", "HEAD^"))
    assert found["unbuilt"] == ["app/one.cc"]


def test_a_gate_cannot_pass_by_looking_elsewhere(folder, tmp_path):
    diff = git(folder, "diff", "HEAD^")
    for options, cause in ((["--remap=.=/nowhere"], "no source file of the binaries lies in"),
                           ([f"--remap=.={folder}", "--root=lib"], "one.cc, which is not in")):
        assert cause in cov(folder, "build", "--diff=-", *options, stdin=diff, status=1).err
    edited = copy_of_project(tmp_path)
    write_files(edited, {SHAPES: "int x;\n" + SOURCES[SHAPES]})
    age(10 ** 8, edited / SHAPES)
    diff = f"--- a/{SHAPES}\n+++ b/{SHAPES}\n@@ -0,0 +1 @@\n+int x;\n"
    assert "changed after the build" in cov(edited, "build", "--diff=-", stdin=diff, status=1).err


@pytest.mark.parametrize("diff, cause", [
    ("diff -R HEAD^ lib", f"{SHAPES}:{RAN}: this is not the line"),
    ("diff --color HEAD^", "input:1: the diff has colours"), ("log -p", "a second time"),
    ("diff --stat HEAD^", "not a unified diff"),
    (b"--- a\n+++ b\n@@@ -1 -1 +1 @@@\n", "input:3: this is the combined diff"),
    (b"--- a\n+++ b\n@@ -1 +1,2 @@\n a\n", "input:4: the diff ends in the middle"),
    (b"--- a\n+++ b\n@@ -1 +1 @@\n a\n+b\n", "input:4: the hunk has more lines"),
    (b"--- a\n+++ b\n@@ -1 +4294967296 @@\n a\n", "input:3: expected @@"),
    (b'--- a\n+++ "b\\q"\n', "input:2: this is not the name"),
    (b"@@ -1 +1 @@\n a\n", "no lines with"),
    ("--- a\n".encode("utf-16"), "UTF-16")])
def test_a_diff_that_cannot_be_used(folder, diff, cause):
    diff = git(folder, *diff.split()) if isinstance(diff, str) else diff
    assert cause in cov(folder, "build", "--diff=-", stdin=diff, status=1).err


def test_fuzz_briefly(folder, tmp_path):
    fuzz("diff", [git(folder, "show"), SOURCES[SHAPES].encode()], tmp_path, runs=5000)
