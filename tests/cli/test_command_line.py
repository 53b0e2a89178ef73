"""The driver and the option parser."""

import pytest

from instr_support import IR, Function, indexed_14, program, raw_profile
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


@pytest.mark.parametrize("repeated, last", [
    (["--failure-mode=any", "-failure-mode=all"],
     "--failure-mode=all overrides --failure-mode=any"),
    (["-sparse", "-sparse=false"], "--sparse=false overrides --sparse"),
    (["--binary", "--text"], "--text overrides --binary"),
    (["-o", "other"], "--output=out overrides --output=other"),
    (["-sparse", "--sparse=true", "-j", "2", "--num-threads=2", "--function=f", "--function=f"],
     ""),
])
def test_a_later_setting_wins_as_in_llvm_but_says_so(files, repeated, last):
    arguments = ["merge", "a", *repeated, "-o", "out"]
    profdata(*arguments, cwd=files)
    expected = (files / "out").read_bytes()
    (files / "out").unlink()
    assert profkit(*arguments, "--llvm=22", cwd=files).err == (last and f"warning: {last}\n")
    assert (files / "out").read_bytes() == expected and not (files / "other").exists()


@pytest.mark.parametrize("command, option", [
    ("merge", "-r"), ("merge", "--function"), ("merge", "--prof-sym-list"),
    ("merge", "--supplement-instr-with-sample"), ("show", "--function"), ("report", "--base"),
    ("order", "--binary"),
])
def test_a_second_input_does_not_displace_the_first(files, command, option):
    assert "has both 'a' and 'b c'" in \
        profkit(command, "a", option, "a", option, "b c", cwd=files, status=1).err


@pytest.mark.parametrize("arguments, message", [
    (["a", "--prof-sym-list=a"], "does not apply to instrumented"),
    (["-", "--supplement-instr-with-sample=a"], "does not apply to sample"),
    (["-", "--binary-file=a"], "does not apply to sample"),
    (["-", "--prof-sym-list=a", "--text"], "no place for --prof-sym-list"),
    (["-", "--prof-sym-list=-"], "standard input is named twice"),
    (["-", "--prof-sym-list=a", "-o", "a"], "would replace an input"),
])
def test_a_file_that_would_not_be_used_is_refused(files, arguments, message):
    assert message in profkit("merge", *arguments, stdin="f:1:1\n 1: 1\n", cwd=files, status=1).err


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
    (["show", "a", "-o", "a"], "would replace an input"),
    (["merge", "--memprof-random-hotness", "a"], "makes up figures"),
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


@pytest.mark.parametrize("text", ["z:1:1\n 1: 1\na\rb:9:1\n 1: 9\n", "z\n1\n1\n1\na\rb\n1\n1\n1\n"],
                         ids=["sample", "instrumented"])
def test_text_is_not_written_with_a_carriage_return_in_a_name(text):
    assert "text cannot hold the name 'a?b'" in \
        profkit("merge", "--text", "-", stdin=text, status=1).err
    assert b"a\rb" in profkit("merge", "-", stdin=text).stdout


def test_fuzz(tmp_path):
    fuzz("command_line", [b"-o 'a b' --sparse=true -j4 --max-lost 2.5", b"old new\n"], tmp_path)


@pytest.mark.parametrize("content, identity", [
    (raw_profile([Function("f", [1])], version=8), "raw instrumented profile, version 8, from "
                                                   "LLVM 14 to 17; compilers read it after"),
    (indexed_14(Function("f", [1])), "version 14; the clang, rustc and llvm-cov of LLVM 23 and"),
    ("f\n1\n1\n1\n", "an instrumented profile in text; "),
    ("f:1:1\n 1: 1\n", "a sample profile in text; clang reads it"),
    ("1 f 4 1 f 8 0 25\n", "a BOLT fdata profile; llvm-bolt reads it"),
], ids=lambda value: "")
def test_show_identifies_a_profile_apart_from_llvms_text(tmp_path, content, identity):
    done = profkit("show", "-", stdin=content)
    assert done.err.startswith("-: ") and identity in done.err
    borrowed = run(called_as("llvm-profdata", tmp_path), "show", "-", stdin=content)
    assert (borrowed.out, borrowed.err) == (done.out, "")


def test_show_identifies_other_files():
    binary = profkit("merge", "-", stdin="f:1:1\n 1: 1\n").stdout
    assert "version 103; LLVM 10 and later read its extensible" in \
        profkit("show", "-", stdin=binary).err
    assert "it is instrumented" in profkit("show", program(*IR)).out
    assert "--perfscript=" in profkit("show", "-", stdin=" 4005dc 0x4005e9/0x4005ce/P/-/-/0\n").out
