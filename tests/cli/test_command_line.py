"""The driver and the option parser."""

import pytest

from support import called_as, fuzz, profdata, profkit, run


@pytest.fixture
def files(tmp_path):
    for name in ("a", "b c", "d,e"):
        (tmp_path / name).write_text("f\n1\n1\n1\n")
    return tmp_path


def listed(*arguments, **options):
    return profkit("merge", "--dump-input-file-list", *arguments, **options).out


@pytest.mark.parametrize("arguments", [
    ["a", "-weighted-input=3,a"],
    ["--weighted-input", "3,a", "b c", "-o", "x"],
    ["-f", "list", "a", "-j", "2"],
    ["@words"],
    ["-dump-input-file-list=true", "--", "a"],
])
def test_spellings_match_llvm(files, arguments):
    (files / "list").write_text("# shards\n\na\n7,b c\n")
    (files / "words").write_text("a 'b c'\n-weighted-input \"2,b c\" b\\ c @inner\n")
    (files / "inner").write_text("a")
    assert listed(*arguments, cwd=files) == \
        profdata("merge", "--dump-input-file-list", *arguments, cwd=files).out


def test_lists_may_be_saved_on_windows_and_piped(files):
    assert listed("-f", "-", stdin="\ufeffa\r\n\r\n2,b c\r\nd,e", cwd=files) == \
        "1,a\n2,b c\n1,d,e\n"


def test_directories_are_walked_in_order_of_name(files):
    (files / "c").mkdir()
    (files / "c" / "z").touch()
    assert listed(".", cwd=files) == "1,./a\n1,./b c\n1,./c/z\n1,./d,e\n"


@pytest.mark.parametrize("arguments, message", [
    (["marge"], "did you mean merge?"),
    (["merge", "--outpt=x"], "did you mean --output?"),
    (["merge", "--out=x"], "did you mean --output?"),
    (["merge", "a", "-o"], "-o needs a value"),
    (["merge", "-j", "many"], "'many' is not a whole number"),
    (["merge", "--failure-mode=some"], "choose one of any, all, warn"),
    (["merge", "--max-lost=101"], "101 is more than 100"),
    (["merge", "--weighted-input=0,a"], "must be a positive integer"),
    (["merge", "--function=(", "a"], "POSIX extended"),
    (["merge", "missing"], "missing: cannot open: No such file"),
    (["merge", "-", "-f", "-"], "standard input is named twice"),
    (["merge", "@loop"], "nest more than 32 deep"),
    (["merge"], "no input files specified"),
    (["show", "a", "a"], "show takes one profile"),
    (["show", "a", "-o", "a"], "would replace the profile"),
    (["show", "--memory", "a"], "use llvm-profdata for MemProf"),
])
def test_mistakes_are_explained(files, arguments, message):
    (files / "loop").write_text("@loop")
    assert message in profkit(*arguments, status=1, cwd=files).err


def test_every_command_has_help_with_an_example():
    overview = profkit("--help").out.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in overview.splitlines()]
    assert "merge" in commands
    for command in commands:
        assert f"profkit {command}" in profkit(command, "--help").out.split("Example:")[1]


def test_version_under_llvms_name(tmp_path):
    text = run(called_as("llvm-profdata", tmp_path), "--version").out
    assert "LLVM version 22." in text and "profkit" in text


def test_fuzz(tmp_path):
    fuzz("command_line", [b"-o 'a b' --sparse=true -j4 --max-lost 2.5", b"old new\n"], tmp_path)
