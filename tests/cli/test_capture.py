"""`profkit capture`: what it keeps, and that the compiler behaves as it does without it."""

import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from capture_support import INSTRUMENT, as_text, capture, repair
from support import PROGRAMS, called_as, llvm, profkit, run

CLANG = (llvm("clang"), *INSTRUMENT)


def dumps(folder):
    return [gzip.decompress(path.read_bytes()).decode() for path in sorted(folder.glob("*"))]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("version", [14, 16, 19, 22])
def test_objects_and_messages_are_as_without_it(version, tmp_path):
    # One warning comes from the front end, before the dump, and one from the back end, after it.
    write(tmp_path / "a.c", "void g(char *); void f(void) { char a[999], unused; g(a); }\n")
    command = [llvm("clang", version), "-O2", "-g", "-fprofile-generate", "-Wall",
               "-Wframe-larger-than=9", "-c", "a.c"]
    plain = run(*command, cwd=tmp_path)
    wanted = (tmp_path / "a.o").read_bytes()
    captured = capture("deep/ir", *command, cwd=tmp_path)
    assert "2 warnings" in plain.err and (captured.out, captured.err) == (plain.out, plain.err)
    assert (tmp_path / "a.o").read_bytes() == wanted
    dump, = dumps(tmp_path / "deep" / "ir")
    assert "@llvm.instrprof.increment" in dump and "warning" not in dump


def test_other_commands_pass_through(tmp_path):
    write(tmp_path / "a.c", "int main(void) { return 0; }\n")
    run(*CLANG, "-c", "a.c", cwd=tmp_path)
    strict = [llvm("clang"), "-fprofile-generate", "-Werror"]
    for command in ([*strict, "a.o"], [*strict, "-E", "a.c"], [llvm("clang"), "-c", "a.c"]):
        assert capture("ir", *command, cwd=tmp_path).err == ""
    assert capture("ir", "sh", "-c", "cat; exit 7", stdin="in", status=7, cwd=tmp_path).out == "in"
    write(tmp_path / "a.c", "nonsense\n")
    assert "error:" in capture("ir", *CLANG, "-c", "a.c", cwd=tmp_path, status=1).err
    assert not dumps(tmp_path / "ir")


def test_a_response_file_may_name_another(tmp_path):
    write(tmp_path / "a.c", "int f(void) { return 1; }\n")
    write(tmp_path / "outer", "-O2 @inner\n")
    write(tmp_path / "inner", "-fprofile-generate\n")
    command = [llvm("clang"), "@outer", "-c", "a.c"]
    capture("ir", *command, cwd=tmp_path)
    assert len(dumps(tmp_path / "ir")) == 1
    write(tmp_path / "inner", "@outer @outer\n")
    assert "recursive" in capture("ir", *command, cwd=tmp_path, status=1).err


def test_namesakes_stay_apart_and_an_edit_replaces_its_dump(tmp_path):
    def build(part, version="first"):
        write(tmp_path / part / "util.c", f"int {part}_{version}(void) {{ return 1; }}\n")
        write(tmp_path / part / "flags", "-O2 '-fprofile-generate'\n")
        capture(tmp_path / "ir", llvm("clang"), "@flags", "-c", "util.c", cwd=tmp_path / part)
    with ThreadPoolExecutor() as pool:
        list(pool.map(build, "abcd"))
    build("a", "second")
    capture(tmp_path / "ir", *CLANG, "-c", "util.c", "-o", "pic.o", cwd=tmp_path / "b")
    text = "".join(dumps(tmp_path / "ir"))
    assert [text.count(f"@{name}(") for name in ("a_first", "a_second", "b_first", "d_first")] == \
        [0, 1, 2, 1]


def test_the_dump_of_a_moved_file_does_not_take_its_counts(tmp_path):
    def build(side, source):
        capture(f"{side}/ir", *CLANG, "main.c", source, cwd=tmp_path)
        run("./a.out", env={"LLVM_PROFILE_FILE": f"{side}/profile"}, cwd=tmp_path)
    write(tmp_path / "main.c", "void work(void); int main(void) { work(); }\n")
    write(tmp_path / "a.c", "volatile int n; static void step(void) { n++; }\n"
          "void (*volatile next)(void) = step; void work(void) { while (n < 99) next(); }\n")
    build("old", "a.c")
    build("new", "a.c")
    (tmp_path / "a.c").rename(tmp_path / "b.c")
    build("new", "b.c")
    repair(tmp_path / "old", tmp_path / "new", tmp_path / "out")
    assert as_text(tmp_path / "out") == as_text(tmp_path / "new" / "profile")


def test_rustc_gives_the_same_program_and_whole_dumps_when_incremental(tmp_path):
    (tmp_path / "scratch").mkdir()
    environment = {"PROFKIT_CAPTURE_DIR": tmp_path / "my ir", "TMPDIR": tmp_path / "scratch"}
    wrapper = called_as("profkit-capture", tmp_path)
    command = ["rustc", "-C", "profile-generate", PROGRAMS / "coverage.rs", "-o", "app"]
    run(*command, cwd=tmp_path)
    wanted = (tmp_path / "app").read_bytes()
    run(wrapper, *command, cwd=tmp_path, env=environment)
    assert (tmp_path / "app").read_bytes() == wanted
    sizes = []
    for version in (1, 1, 2):
        run(wrapper, *command, "-Cincremental=cache", f"-Cmetadata={version}", cwd=tmp_path,
            env=environment)
        dump, = dumps(tmp_path / "my ir")
        sizes.append(dump.count("\ndefine "))
        next((tmp_path / "my ir").iterdir()).write_text("")
    assert len(set(sizes)) == 1 and sizes[0] > 1 and not list((tmp_path / "scratch").iterdir())


def test_the_dump_of_an_upgraded_crate_does_not_take_its_counts(tmp_path):
    def build(side, version):
        write(tmp_path / version / "lib.rs", "#[inline(never)] pub fn odd(n: usize) -> bool "
              "{ if n % 2 == 1 { println!(); } n > 9 }")
        rustc = ["rustc", "-O", "-Cprofile-generate", f"-Cmetadata={version}"]
        capture(f"{side}/ir", *rustc, "--crate-type=lib", "--crate-name=odd", f"{version}/lib.rs",
                cwd=tmp_path)
        capture(f"{side}/ir", *rustc, "--extern=odd=libodd.rlib", "main.rs", cwd=tmp_path)
        run("./main", env={"LLVM_PROFILE_FILE": f"{side}/profile"}, cwd=tmp_path)
    write(tmp_path / "main.rs", "fn main() { for n in 0..99 { "
          "std::hint::black_box(odd::odd as fn(usize) -> bool)(n); } }")
    build("old", "1")
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    build("new", "2")
    assert len(dumps(tmp_path / "new" / "ir")) == 3
    repair(tmp_path / "old", tmp_path / "new", tmp_path / "out")
    assert as_text(tmp_path / "out") == as_text(tmp_path / "new" / "profile")


def test_mistakes(tmp_path):
    def error(*arguments, folder=""):
        return profkit("capture", *arguments, env={"PROFKIT_CAPTURE_DIR": folder}, status=1,
                       cwd=tmp_path).err
    assert "--dir=DIR" in error("--", "true")
    assert "relative path" in error("true", folder="ir")
    assert "no compiler" in error("--dir=ir")
    assert "absent: cannot run" in error("--dir=ir", "absent")
    write(tmp_path / "a.c", "int f(void) { return 1; }\n")
    assert "a.c/ir: cannot make the folder" in error("--dir=a.c/ir", *CLANG, "-c", "a.c")
    assert not (tmp_path / "a.o").exists()
