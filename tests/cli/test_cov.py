"""`cov`: what it finds in a build folder, how it counts, and the formats that it writes."""

import os
import re
import shutil
import subprocess
import termios
import xml.etree.ElementTree as ElementTree

import pytest
from cov_support import (MARKUP, SOURCES, age, check_counts, clang, copy_of_project, cov, execute,
                         line_of, measured, project, write_files)
from support import BUILD, PROFKIT, llvm, profdata, profkit, run

BINARIES = ["build/libshapes.so", "build/one", "build/two", "build/idle"]
COUNTER = "int count(int n) { // =1\n    return n + 1; // =1\n}\n"
MAIN = "int count(int n);\nint main(void) { // =1\n    return count(1) != 2;\n}\n"


def read_lcov(text):
    files = {}
    for tag, value in (line.split(":", 1) for line in text.splitlines() if ":" in line):
        if tag == "SF":
            file = files[value] = {}
        else:
            file.setdefault(tag, []).append(value.split(","))
    return files


def line_counts(file):
    return {int(number): int(count) for number, count in file["DA"]}


def small_build(folder, *flags, version=22, files=None, runs=True):
    write_files(folder, {"count.c": COUNTER, "main.c": MAIN, "build/keep": "", **(files or {})})
    age(100, *folder.glob("*.[ch]"))
    clang(folder, "main.c", "count.c", *flags, "-o", "build/main", version=version)
    if runs:
        execute(folder, "build/main")


def test_a_build_folder_is_the_whole_job():
    done = cov(project(), "build")
    assert (done.err, done.out) == ("", f"""\
File{" " * 37}  Covered   Lines  Functions  Regions  Branches   MC/DC  Uncovered lines
app/one.cc{" " * 31}      4/4  100.0%     100.0%   100.0%    100.0%       -
app/two.cc{" " * 31}      4/4  100.0%     100.0%   100.0%    100.0%       -
lib/shapes.cc{" " * 28}    10/16   62.5%      66.6%    82.3%     66.6%   66.6%  10-12, 14-17
lib/shapes.h{" " * 29}    16/17   94.1%      80.0%    92.3%     50.0%       -  28
{MARKUP}      0/3    0.0%       0.0%     0.0%         -       -  1-3
Total{" " * 36}    34/44   77.2%      72.7%    84.8%     68.7%   66.6%
""")


def test_the_table_on_a_terminal(tmp_path):
    write_files(tmp_path, {"a.c": "int main(int n) {\n" + "if (n > 9)\nn++;\n" * 40 + "}\n"})
    clang(tmp_path, "a.c", "-o", "a")
    execute(tmp_path, "a")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([PROFKIT, "cov", tmp_path], stdout=terminal, check=True,
                   env={**os.environ, "NO_COLOR": ""})
    os.write(terminal, b"end\n")
    with open(screen) as shown:
        row = list(iter(shown.readline, "end\n"))[1].rstrip()
    os.close(terminal)
    assert "\33[31m51.2%\33[m" in row and "\33[32m100.0%" in row
    assert row.endswith("  3, 5, 7, 9, 11, 13, ...") and len(re.sub("\33.*?m", "", row)) <= 80


def test_a_line_counts_whatever_ran_it():
    found = measured(project(), "build")
    check_counts(found, SOURCES)
    header = found["files"]["lib/shapes.h"]
    assert [function["count"] for function in header["functions"]] == [2, 2, 1, 1, 0]
    assert (found["binaries"], found["profiles"]) == (4, 3)


def test_a_decision_has_its_vectors_and_pairs():
    decision, = measured(project(), "build")["files"]["lib/shapes.cc"]["decisions"]
    assert decision["start"] == [line_of("lib/shapes.cc", "age > 17"), 9]
    assert decision["vectors"] == ["F--F", "TFFF", "TT-T"]
    assert [condition.get("pair") for condition in decision["conditions"]] == [[0, 2], [1, 2], None]


def test_two_instantiations_make_a_pair(tmp_path):
    write_files(tmp_path, {"a.cc": "template <class T> bool both(T a, T b) { return a && b; }\n"
                           "int main() { return both(0, 1) + both('a', 'b') != 1; }\n"})
    clang(tmp_path, "-fcoverage-mcdc", "a.cc", "-o", "a")
    execute(tmp_path, "a")
    assert measured(tmp_path, ".")["totals"]["conditions"] == {"covered": 1, "total": 2}


def test_nothing_depends_on_order_threads_or_repeats():
    raws = sorted(str(path.relative_to(project())) for path in project().glob("build/raw/*"))
    results = {cov(project(), "--format=json", *paths).out for paths in (
        ["build"], ["-j1", *BINARIES, *raws], ["-j7", *raws[::-1], *BINARIES[::-1]],
        ["build", project() / "build", raws[0], BINARIES[0]])}
    assert len(results) == 1


def test_an_indexed_profile_counts_once(tmp_path):
    folder = copy_of_project(tmp_path)
    expected = measured(folder, "build")
    profdata("merge", "-sparse", "build/raw", "-o", "build/all.profdata", cwd=folder)
    assert measured(folder, "build", warning="as raw ones are given: build/all.prof") == expected
    shutil.rmtree(folder / "build/raw")
    found = measured(folder, "build", warning="share their counts: main\n")
    assert found["files"]["lib/shapes.cc"] == expected["files"]["lib/shapes.cc"]
    assert found["files"]["lib/shapes.h"]["functions"] == \
        expected["files"]["lib/shapes.h"]["functions"]


@pytest.mark.parametrize("version", [14, 19])
def test_earlier_compilers_give_llvms_lines(tmp_path, version):
    write_files(tmp_path, {"a.cc": """\
template <class T> int pick(T value) {
    if constexpr (sizeof(T) == 1) {
        value++;
    } else {
        value--; // =0
    }
    return value;
}
int main(int count, char **) {
    for (int i = 0; i < 3; i++)
        count += count > 99 ? pick(count) : pick('a') - 'b';
    return count - 1;
}
"""})
    clang(tmp_path, "-std=c++17", "a.cc", "-o", "a", version=version)
    execute(tmp_path, "a")
    profkit("merge", "build/raw", "-o", "a.profdata", cwd=tmp_path)
    theirs, = read_lcov(run(llvm("llvm-cov"), "export", "-format=lcov", "a",
                            "-instr-profile=a.profdata", cwd=tmp_path).out).values()
    ours, = read_lcov(cov(tmp_path, "a", "build", "--format=lcov").out).values()
    assert line_counts(ours) == line_counts(theirs) and line_counts(ours)[5] == 0


def test_macros_hide_no_line_and_add_none(tmp_path):
    write_files(tmp_path, {"a.c": r"""#include <stddef.h>
int main(void) {
#define TWICE(x) (x) + \
    /* It has \
       a comment. */ \
    (x)
    int n = TWICE(1);
    return &n == NULL;
}
"""})
    clang(tmp_path, "a.c", "-o", "a")
    execute(tmp_path, "a")
    assert measured(tmp_path, ".")["files"]["a.c"]["lines"] == dict.fromkeys([2, 3, 6, 7, 8, 9], 1)


@pytest.mark.parametrize("flags", [
    "-Wl,--build-id=none", "-mllvm -enable-single-byte-coverage",
    "-mllvm -profile-correlate=binary",
    "-g -mllvm -profile-correlate=debug-info", "OURS", "OURS -Wl,--build-id=none"])
def test_other_ways_to_build(tmp_path, flags):
    small_build(tmp_path, *flags.replace("OURS", profkit("link-flags").out).split())
    check_counts(measured(tmp_path, "build"), {"count.c": COUNTER, "main.c": MAIN})


def test_a_rust_program(tmp_path):
    source = ("fn unused() {} // =0\nfn twice<T: Copy>(a: T) -> (T, T) {\n    (a, a) // =2\n}\n"
              "fn main() {\n    println!(\"{:?}\", (twice(1), twice('a'))); // =1\n}\n")
    write_files(tmp_path, {"main.rs": source})
    run("rustc", "-Cinstrument-coverage", "-Adead_code", "main.rs", cwd=tmp_path)
    execute(tmp_path, "main")
    found = measured(tmp_path, ".")
    check_counts(found, {"main.rs": source})
    assert list(found["files"]) == ["main.rs"]
    assert found["totals"]["functions"] == {"covered": 2, "total": 3}


def test_other_files_in_the_folder(tmp_path):
    small_build(tmp_path, files={"spare.c": "int spare(void) { return 1; } // =0\n",
                                 "build/CMakeFiles/3.25.1/probe.c": "int main() {}\n"})
    build = tmp_path / "build"
    clang(build, "CMakeFiles/3.25.1/probe.c", "-o", "CMakeFiles/probe")
    clang(build, "-c", "../spare.c", "../count.c")
    run("ar", "rc", "libboth.a", "spare.o", "count.o", cwd=build)
    run(llvm("llvm-objcopy"), "--only-keep-debug", "main", "a.debug", cwd=build)
    shutil.copy(build / "main", build / "copy")
    (build / "link").symlink_to("main")
    (build / "dangling").symlink_to("nothing")
    (build / "broken").write_bytes((build / "main").read_bytes()[:100])
    os.mkfifo(build / "pipe")
    found = measured(tmp_path, "build")
    assert (list(found["files"]), found["binaries"]) == (["count.c", "main.c", "spare.c"], 2)
    check_counts(found, {name: (tmp_path / name).read_text() for name in found["files"]})
    (build / "raw/killed.profraw").touch()
    assert measured(tmp_path, "build", warning="lost: build/raw/killed.profraw") == found


def test_a_profile_that_does_not_fit_names_the_functions(tmp_path):
    small_build(tmp_path)
    profkit("merge", "build/raw", "-o", "old.profdata", cwd=tmp_path)
    (tmp_path / "build/raw").rename(tmp_path / "old")
    changed = COUNTER.replace("n + 1", "n ? n + 1 : 0")
    small_build(tmp_path, files={"count.c": changed})
    for old in ("old", "old.profdata"):
        error = cov(tmp_path, "build", old, status=1).err
        assert re.match(rf"error: {old}\S*: .* fit build/main, .* differ: count\n", error)
    check_counts(measured(tmp_path, "build", "old", "--skip-invalid", warning="differ: count"),
                 {"count.c": changed, "main.c": MAIN})

    # The hashes do not see this change, but the build ID does.
    small_build(tmp_path, files={"count.c": COUNTER.replace("n + 1", "n * 2")})
    error = cov(tmp_path, "build/main", "old", status=1).err
    assert "other builds, are left out: old/" in error and "no profile holds a run" in error


def test_a_function_that_lost_its_branches_does_not_fit(tmp_path):
    small_build(tmp_path, files={"count.c": "int count(int n) { return n ? 2 : 0; }\n"})
    profkit("merge", "build/raw", "-o", "old.profdata", cwd=tmp_path)
    small_build(tmp_path, files={"count.c": "int count(int n) { n++; }\n"}, runs=False)
    assert "differ: count\n" in cov(tmp_path, "build/main", "old.profdata", status=1).err


def test_indexed_profiles_add_up_and_may_come_through_a_pipe(tmp_path):
    small_build(tmp_path)
    profkit("merge", "build/raw", "-o", "one.profdata", cwd=tmp_path)
    found = measured(tmp_path, "build", "one.profdata", "-",
                     stdin=(tmp_path / "one.profdata").read_bytes())
    assert (found["profiles"], found["files"]["count.c"]["lines"]) == (3, {1: 3, 2: 3, 3: 3})


def test_without_build_ids_twins_are_refused(tmp_path):
    small_build(tmp_path, "-Wl,--build-id=none", files={"twin.c": MAIN})
    clang(tmp_path, "twin.c", "count.c", "-Wl,--build-id=none", "-o", "build/twin")
    assert "either build/main or build/twin may have" in cov(tmp_path, "build", status=1).err


def test_stale_binaries_do_not_mix_with_new_ones(tmp_path):
    small_build(tmp_path, files={"count.c": "\n\n\n" + COUNTER, "gone.c": "int main() {}\n"})
    clang(tmp_path, "gone.c", "-o", "build/gone")
    (tmp_path / "gone.c").unlink()
    (tmp_path / "build/main").rename(tmp_path / "build/old")
    age(50, tmp_path / "build/old")
    write_files(tmp_path, {"count.c": COUNTER})
    clang(tmp_path, "main.c", "count.c", "-o", "build/main")
    execute(tmp_path, "build/main", profile="build/new.profraw")
    warnings = cov(tmp_path, "build").err
    assert "are left out: build/gone\n" in warnings and "their build: build/old\n" in warnings
    files = measured(tmp_path, "build", warning="build/old")["files"]
    assert {name: file["lines"] for name, file in files.items()} == {
        "count.c": {1: 1, 2: 1, 3: 1}, "main.c": {2: 2, 3: 2, 4: 2}}


def test_sources_that_changed_or_are_missing_are_named(tmp_path):
    folder = copy_of_project(tmp_path)
    (folder / "app/one.cc").unlink()
    (folder / "app/two.cc").touch()
    write_files(folder, {"lib/shapes.cc": "\n" + SOURCES["lib/shapes.cc"]})
    age(10 ** 8, folder / "lib/shapes.cc")
    done = cov(folder, *BINARIES, "build/raw")
    assert re.findall(r"warning: source files (\w+ \w+).*: (.*)", done.err) == [
        ("are missing", str(folder / "app/one.cc")), ("changed after", "lib/shapes.cc"),
        ("are newer", "app/two.cc")]
    assert re.findall(r"^(\S+) \((\w+)\)", done.out, re.M) == [
        ("app/one.cc", "missing"), ("app/two.cc", "newer"), ("lib/shapes.cc", "changed")]


def test_a_line_that_is_put_in_is_noticed(tmp_path):
    small_build(tmp_path)
    write_files(tmp_path, {"count.c": COUNTER.replace("}", "    return n;\n}")})
    age(-10, tmp_path / "count.c")
    assert "count.c (changed)" in cov(tmp_path, "build").out


def test_lcov_keeps_apart_functions_of_one_name(tmp_path):
    both = f"#ifdef OTHER\n{COUNTER}#else\n{COUNTER}#endif\n"
    small_build(tmp_path, files={"count.c": both})
    clang(tmp_path, "-DOTHER", "-shared", "-fPIC", "count.c", "-o", "build/other.so")
    cov(tmp_path, "build", "-o", "all.info")
    file = read_lcov((tmp_path / "all.info").read_text())[str(tmp_path / "count.c")]
    assert file["FNDA"] == [["0", "count.2.18"], ["1", "count.6.18"]]
    assert "(2 of 3 functions)" in run("genhtml", "all.info", "-o", "html", cwd=tmp_path).out


@pytest.mark.parametrize("name, is_ours", [("%p-%m", False), ("a_%m_%p", False), ("%m", True)])
def test_twins_that_cannot_share_counts_get_no_warning(tmp_path, name, is_ours):
    flags = profkit("link-flags").out.split() if is_ours else []
    small_build(tmp_path, *flags, files={"twin.c": MAIN}, runs=False)
    clang(tmp_path, "twin.c", "count.c", *flags, "-o", "build/twin")
    for program, twins_count in (("main", 0), ("twin", 1)):
        execute(tmp_path, f"build/{program}", profile=f"build/{name}.profraw")
        files = measured(tmp_path, "build")["files"]
        assert (files["main.c"]["lines"][2], files["twin.c"]["lines"][2]) == (1, twins_count)


def test_own_folders_are_not_taken_for_a_toolchains(tmp_path):
    own = ["include/c++/a.h", "lib/clang/a.h", "src/cargo/git/a.h", "src/cargo/registry/a.h"]
    foreign = ["sdk/lib64/clang/22/include/a.h", "sdk/include/c++/v1/a.h", "sdk/include/c++/14/a.h",
               "cache/registry/src/example.org-0123456789abcdef/a-1.0.0/a.h",
               "cache/git/checkouts/a-0123456789abcdef/1234567/a.h"]
    files = {name: f"int f{i}(void) {{ return 0; }}\n" for i, name in enumerate(own + foreign)}
    includes = "".join(f'#include "{name}"\n' for name in files)
    small_build(tmp_path, files={**files, "count.c": includes + COUNTER})
    assert set(measured(tmp_path, "build")["files"]) == {"count.c", "main.c", *own}


def test_a_file_included_in_a_function_has_no_line_past_its_end(tmp_path):
    small_build(tmp_path, files={
        "cases.def": "case 1: return 2;\ncase 2: return 3;\n",
        "count.c": 'int count(int n) {\nswitch (n) {\n#include "cases.def"\n}\nreturn 0;\n}\n'})
    assert measured(tmp_path, "build")["files"]["cases.def"]["lines"] == {1: 1, 2: 0}


def test_a_gate_keeps_the_stale_binary_that_the_diff_needs(tmp_path):
    small_build(tmp_path, files={"tool.c": "int main(void) {\n    return 0;\n}\n"})
    clang(tmp_path, "tool.c", "-o", "build/tool")
    age(50, tmp_path / "build/tool")
    write_files(tmp_path, {"tool.c": "int main(void) {\n    return 1;\n}\n"})
    diff = b"--- a/tool.c\n+++ b/tool.c\n@@ -2 +2 @@\n-    return 0;\n+    return 1;\n"
    done = cov(tmp_path, "build", "--diff=-", "--fail-under=80", stdin=diff, status=2)
    assert "0 of 1 added lines" in done.err


def test_two_programs_with_the_same_functions(tmp_path):
    small_build(tmp_path, files={"twin.c": MAIN})
    clang(tmp_path, "twin.c", "count.c", "-o", "build/twin")
    assert "with the same functions: build/twin\n" in cov(tmp_path, "build").err
    execute(tmp_path, "build/twin", profile="build/twin.profraw")
    check_counts(measured(tmp_path, "build"), {"main.c": MAIN, "twin.c": MAIN})


@pytest.mark.parametrize("options, names", [
    ("--include=lib", "shapes.cc shapes.h"), ("--include=./app/ --exclude=t*", "one.cc"),
    ("--exclude=*.cc --exclude=tools", "shapes.h"), ("--include=**/lib/*.h", "shapes.h"),
    ("--include=shapes.h --include=ROOT/app/one.cc", "one.cc shapes.h"),
    ("--include=. --exclude=*/s* --exclude=*.c", "one.cc two.cc")])
def test_patterns(options, names):
    found = measured(project(), "build", *options.replace("ROOT", str(project())).split())
    assert [os.path.basename(name) for name in found["files"]] == names.split()


def test_paths_are_remapped(tmp_path):
    expected = measured(project(), "build")["files"]
    assert measured(tmp_path, project() / "build", f"--remap=.={project()}")["files"] == expected
    assert measured(tmp_path, project() / "build", "--root", project())["files"] == expected
    small_build(tmp_path, f"-ffile-prefix-map={tmp_path}=/nowhere/src")
    assert "missing: /nowhere/src/count.c, /nowhere/src/main.c\n" in cov(tmp_path, "build").err
    found = measured(tmp_path, "build", "--remap=/nowhere/src/=.", "--remap=/nowhere=/wrong",
                     "--remap=/nowhere/s=/wrong", warning="/nowhere/s=/wrong applies to no source")
    assert {name: file["source"] for name, file in found["files"].items()} == {
        "count.c": "current", "main.c": "current"}


def test_markers(tmp_path):
    def seen(folder, *options, **expecting):
        file = measured(folder, "build", *options, **expecting)["files"]["lib/shapes.cc"]
        return ([number for number, _ in file["excluded_lines"]],
                [file["totals"][metric]["total"] for metric in ("functions", "branches")])

    alone, inside = (line_of("lib/shapes.cc", text) for text in ("return 2", "debugging"))
    assert seen(project()) == ([alone, inside], [3, 12])
    assert seen(project(), "--markers=false") == ([], [4, 14])
    folder = copy_of_project(tmp_path)
    unclosed = SOURCES["lib/shapes.cc"].replace("STOP", "STOPPED").replace("\n", "\r\n")
    write_files(folder, {"lib/shapes.cc": unclosed})
    age(10 ** 8, folder / "lib/shapes.cc")
    assert seen(folder, warning=f"shapes.cc:{inside - 1}: this LCOV") == ([alone], [4, 12])


def test_the_gate():
    for percent, status in (("62.5", 0), ("62.51", 2)):
        done = cov(project(), "build", "--include=shapes.cc", "--fail-under", percent,
                   status=status)
        assert "10/16" in done.out
    assert done.err == "error: 10 of 16 lines are covered, and 62.50% is under 62.51%\n"


def test_genhtml_finds_the_same_totals(tmp_path):
    paths = ["build", "--exclude=tools"]  # genhtml gives that name to printf as a format.
    found = measured(project(), *paths)
    assert cov(project(), *paths, "-o", tmp_path / "a.info").err.startswith("Covered: lines 82.9%")
    for path, file in read_lcov((tmp_path / "a.info").read_text()).items():
        counts = line_counts(file)
        assert counts == found["files"][os.path.relpath(path, project())]["lines"]
        assert file["LF"] + file["LH"] == [[f"{len(counts)}"],
                                           [f"{sum(map(bool, counts.values()))}"]]
    done = run("genhtml", "--branch-coverage", "a.info", "-o", "html", cwd=tmp_path)
    assert done.err == ""
    assert {metric: {"covered": int(covered), "total": int(total)} for covered, total, metric
            in re.findall(r"\((\d+) of (\d+) (\w+)\)", done.out)} == {
        metric: found["totals"][metric] for metric in ("lines", "functions", "branches")}


def test_the_library_gives_the_same(tmp_path):
    done = run(BUILD / "tests" / "example_uncovered", tmp_path / "out", "build", cwd=project())
    assert [re.sub(r": \w+$", "", line) for line in done.out.splitlines()[1:]] == [
        "lib/shapes.cc: 6 of 16 lines never ran", "lib/shapes.h:28",
        "lib/shapes.h: 1 of 17 lines never ran", f"{MARKUP}:1", f"{MARKUP}: 3 of 3 lines never ran",
        "34 of 44 lines ran"]
    assert done.out.startswith("lib/shapes.cc:9: _ZZ5admit")
    assert done.err == "warning: --exclude=tests matches no source file\n"
    assert (tmp_path / "out").read_text() == cov(project(), "build", "--format=lcov").out
    assert "no profile" in run(BUILD / "tests" / "example_uncovered", tmp_path / "out", "build/one",
                               cwd=project(), status=1).err


def test_cobertura_has_the_same_lines():
    found = measured(project(), "build")
    root = ElementTree.fromstring(cov(project(), "build", "--format=cobertura").stdout)
    assert [root.get(key) for key in ("lines-covered", "lines-valid", "line-rate")] == [
        "34", "44", "0.7727"]
    assert root.findtext("sources/source") == str(project())
    assert [package.get("name") for package in root.iter("package")] == ["app", "lib", "tools"]
    assert {file.get("filename"): {int(line.get("number")): int(line.get("hits"))
                                   for line in file.find("lines")} for file in root.iter("class")} \
        == {name: file["lines"] for name, file in found["files"].items()}
    assert root.find(".//method[@name='admit']//line[@number='7']").get("condition-coverage") == \
        "83% (5/6)"


@pytest.mark.parametrize("words, cause", [
    ("", "no paths given"), ("absent", "absent: cannot open"), ("build/raw", "no binary"),
    ("build/one", "no profile"), ("build /bin/true", "/bin/true: the binary has no coverage"),
    ("build cut.profraw", "cut.profraw: byte"), ("build --remap=lib", "write FROM=TO"),
    ("build --include=absent", "--include=absent matches no source file"),
    ("build other.proftext", "no function of these binaries"),
    ("build -o build/one", "would replace an input"),
    ("build -o lib/shapes.h", "would replace an input"),
    ("build -o docs/", "not from profkit cov")])
def test_a_failure_changes_nothing(tmp_path, words, cause):
    folder = copy_of_project(tmp_path)
    write_files(folder, {"out": "old", "docs/index.html": "mine", "other.proftext": "f\n1\n1\n1\n",
                         "cut.profraw": next(folder.glob("build/raw/*")).read_bytes()[:200]})
    before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
    assert cause in cov(folder, "-o", "out", *words.split(), status=1).err
    assert {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")} == before
