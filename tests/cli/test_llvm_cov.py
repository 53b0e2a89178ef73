"""The stand-in for llvm-cov, beside llvm-cov 22, on programs that are compiled and run."""

import json
import os
import shutil

import pytest

from llvm_cov_support import (COVERAGE, EVERYTHING, SHIMS, inputs, llvm_cov, project, same,
                              same_folders, without_own_words)
from support import PROGRAMS, cached, llvm, profdata, run

ALL_COLUMNS = ["-show-instantiation-summary", "-show-mcdc-summary"]
MAIN_OUTPUTS = [["report", *ALL_COLUMNS], ["export"], ["export", "-format=lcov"],
                ["show", *EVERYTHING]]


def same_in_main_outputs(*arguments, **options):
    return [same(*command, *arguments, **options) for command in MAIN_OUTPUTS]


@pytest.mark.parametrize("version", [14, 16, 19, 22])
def test_each_compiler(version):
    report, *_ = same_in_main_outputs(*inputs(project(version)))
    # The placeholders of unused functions are no mismatches.
    assert report.err == ""


def test_compilers_mixed_in_one_run(tmp_path):
    old, middle, new = project(14), project(19, "-O1"), project(22, "-O1")
    profile = tmp_path / "all.profdata"
    run(SHIMS / "llvm-profdata", "merge", old / "raw", middle / "raw", new / "raw", "-o", profile)
    same_in_main_outputs(old / "templates", "-object", middle / "macros",
                         "-object", old / "library.so", "-object", new / "templates",
                         "-instr-profile", profile)


def test_rust(tmp_path):
    def make(folder):
        run("rustc", "-Cinstrument-coverage", PROGRAMS / "coverage.rs", "-o", "app", cwd=folder)
        run(folder / "app", env={"LLVM_PROFILE_FILE": folder / "app.profraw"})

    folder = cached(["rust coverage", run("rustc", "-V").out, PROGRAMS / "coverage.rs"], make)
    run(SHIMS / "llvm-profdata", "merge", "-sparse", folder / "app.profraw", "-o", tmp_path / "p")
    same_in_main_outputs(folder / "app", "-instr-profile", tmp_path / "p")


@pytest.mark.parametrize("arguments", """
report
report -use-color -show-mcdc-summary -show-instantiation-summary
report -show-region-summary=false -show-branch-summary=0 -j 1
report -ignore-filename-regex=inline -ignore-filename-regex=\\.c$
report -ignore-filename-regex=.
report -ignore-filename-regex=inline| -ignore-filename-regex=\\w -ignore-filename-regex=x{
report src/parts
report src/templates.cc src/include/checks.h
report src/templates.cc
report src -ignore-filename-regex=deep
report templates
report missing.c
report -show-functions -use-color -show-mcdc-summary src/templates.cc src/include src/parts/macros.c
report -show-functions -show-branch-summary=false -Xdemangler=c++filt src/templates.cc
report -name=main
export -summary-only
export -skip-expansions -skip-functions
export -skip-branches src/templates.cc src/include/inline.h
export -ignore-filename-regex=include
export -format=lcov -summary-only
export -format=lcov -skip-functions -skip-branches
export -format=lcov -unify-instantiations=false
export -format=lcov -Xdemangler=c++filt src/templates.cc src/include/checks.h
show
show src/parts/macros.c
show -use-color -show-expansions -show-branches=percent -show-mcdc -show-regions
show -show-regions -show-line-counts -show-instantiations=false
show -binary-counters -show-branches=count -show-line-counts-or-regions
show -Xdemangler c++filt -Xdemangler -n -use-color
show -name=check -name=classify -show-expansions -show-branches=count -show-mcdc
show -name-regex=^_Z.*box -Xdemangler=c++filt -line-coverage-lt=100
show -line-coverage-gt=0 --show-branches=count --show-expansions
show -region-coverage-lt=50 -region-coverage-gt=99.5
""".split("\n")[1:-1])
def test_options(arguments):
    command, *rest = arguments.split()
    same(command, *inputs(project()), *rest, cwd=project())


@pytest.mark.parametrize("arguments", [
    ["-format=html"],
    ["-format=html", *EVERYTHING, *ALL_COLUMNS, "-Xdemangler=c++filt", "-project-title=<A & B>"],
    ["-format=html", "-show-regions", "-show-branches=percent", "-tab-size=8", "-binary-counters",
     "-coverage-watermark=90,75", "-show-created-time=false", "-show-region-summary=false"],
    ["-format=html", "-show-directory-coverage"],
    ["-format=html", "-name=larger", "-name=choose", "-show-expansions"],
    ["-format=text", "-project-title=Title", *EVERYTHING],
    ["-format=text", "-show-directory-coverage", "-use-color"],
    ["-format=text", "-show-directory-coverage", "-name=larger"],
], ids=" ".join)
def test_output_folders(tmp_path, arguments):
    extension = "html" if "html" in arguments[0] else "txt"
    names = same_folders(tmp_path, *inputs(project()), *arguments)
    assert {f"index.{extension}", f"coverage{project()}/src/include/inline.h.{extension}"} <= names


def test_html_on_standard_output():
    arguments = ["show", *inputs(project()), "-format=html", *EVERYTHING]
    theirs = run(llvm("llvm-cov"), *arguments).stdout
    assert without_own_words(llvm_cov(*arguments).stdout) == without_own_words(theirs)


def test_list_of_names(tmp_path):
    names = tmp_path / "names"
    lines = ["# Comment", "allowlist_fun:main", "", "[other]", "allowlist_fun:never_called",
             "[llvm*]", "allowlist_fun:*box?[a-i]E5check*", "allowlist_fun:macros.c:{choose,none}",
             "allowlist_fun:_Z11used_by_alli=category", "fun:_Z10never_usedi"]
    names.write_text("\n".join(lines) + "\n")
    arguments = ["show", *inputs(project()), f"-name-allowlist={names}"]
    clean = same(*arguments).out
    assert "macros.c:choose:" in clean and "check" in clean and "never_" not in clean
    names.write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    assert llvm_cov(*arguments).out == clean
    names.write_text("main\n")
    assert f"{names}:1: 'main' is no entry" in llvm_cov(*arguments, status=1).err


def test_sources_option_and_empty_profile():
    folder = project()
    same("report", "-object", folder / "templates", "-empty-profile", "-sources", "-j=1",
         folder / "src/templates.cc", folder / "src/include")
    same_in_main_outputs(folder / "macros", "-empty-profile")


@pytest.mark.parametrize("version", [19, 22])
def test_single_byte_coverage(version):
    same_in_main_outputs(*inputs(project(version, "-mllvm", "-enable-single-byte-coverage")))


def test_correlated_profile(tmp_path):
    folder = project(22, "-mllvm", "-profile-correlate=binary")
    run(folder / "macros", env={"LLVM_PROFILE_FILE": tmp_path / "raw"})
    profdata("merge", f"-binary-file={folder / 'macros'}", tmp_path / "raw", "-o", tmp_path / "p")
    *_, lcov, _ = same_in_main_outputs(folder / "macros", "-instr-profile", tmp_path / "p")
    assert "FNDA:0,never_called\n" in lcov.out and "FNDA:1,main\n" in lcov.out


def test_objects_and_archives(tmp_path):
    folder = project()
    run(llvm("clang++"), "-std=c++17", "-w", *COVERAGE, "-fcoverage-mcdc", "-c",
        folder / "src/templates.cc", folder / "src/parts/deep/library.cc", cwd=tmp_path)
    run(llvm("clang"), "-c", "-xc", "-", "-o", tmp_path / "plain.o", stdin="int plain;")
    members = ["templates.o", "plain.o", "library.o"]
    export = ["export", "-instr-profile", folder / "all.profdata"]
    expected = same(*export, *(f"-object={name}" for name in members), cwd=tmp_path).out
    # llvm-cov itself finds nothing in an archive if one member has no mapping.
    for archive, flags in ("all.a", "rc"), ("thin.a", "rcT"):
        run(llvm("llvm-ar"), flags, archive, *members, cwd=tmp_path)
        assert llvm_cov(*export, archive, cwd=tmp_path).out == expected


@pytest.mark.parametrize("target", ["powerpc64-linux", "arm-linux-gnueabi"])
def test_other_byte_order_and_width(tmp_path, target):
    folder = project()
    run(llvm("clang"), f"--target={target}", "-w", *COVERAGE, "-fcoverage-mcdc", "-c",
        folder / "src/parts/macros.c", "-o", tmp_path / "macros.o")
    same("export", tmp_path / "macros.o", "-instr-profile", folder / "all.profdata")


def test_relative_and_moved_sources(tmp_path):
    folder = project(22, "-fcoverage-compilation-dir=.")
    same_in_main_outputs(*inputs(folder), cwd=folder)
    same_in_main_outputs(*inputs(folder), f"-compilation-dir={folder}/raw/..")
    shutil.copytree(folder / "src", tmp_path / "moved")
    moved = [f"-path-equivalence=src/include,{tmp_path}/moved/include/",
             f"-path-equivalence=.,{folder}"]
    same("show", *inputs(folder), *moved, *EVERYTHING)
    only = same("export", "-format=lcov", *inputs(folder), *moved, tmp_path / "moved")
    assert only.out.count("SF:") == 2


def test_changed_and_missing_sources(tmp_path):
    folder = project()
    shutil.copytree(folder / "src", tmp_path / "src")
    (tmp_path / "src/include/checks.h").unlink()
    (tmp_path / "src/include/inline.h").write_text("short\n\nfile")
    macros = tmp_path / "src/parts/macros.c"
    macros.write_bytes(b"\xef\xbb\xbf" + macros.read_bytes().replace(b"\n", b"\r\n"))
    arguments = [*inputs(folder), f"-path-equivalence={folder},{tmp_path}", *EVERYTHING]
    shown = same("show", *arguments, "-use-color")
    assert shown.err.count("warning") == 1
    assert f"{tmp_path}/src/include/checks.h: cannot" in shown.err
    same_folders(tmp_path, *arguments, "-format=html")


def test_binaries_found_by_build_id(tmp_path):
    folder = project()
    notes = run(llvm("llvm-readelf"), "-n", folder / "library.so").out
    build_id = notes.split("Build ID: ")[1].split()[0]
    place = tmp_path / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    place.parent.mkdir(parents=True)
    shutil.copy(folder / "library.so", place)
    arguments = ["report", folder / "macros", "-object", folder / "templates", "-check-binary-ids",
                 "-instr-profile", folder / "all.profdata"]
    assert "library.cc" in same(*arguments, "-debug-file-directory", tmp_path).out
    assert f"no binary has the build ID {build_id}" in llvm_cov(*arguments, status=1).err


def test_mismatched_functions_are_named(tmp_path):
    folder = project()
    changed = (folder / "src/parts/macros.c").read_text().replace("return total;", "return n ?: 1;")
    (tmp_path / "macros.c").write_text(changed)
    run(llvm("clang"), "-w", *COVERAGE, "-c", f"-I{folder}/src/parts", "macros.c", cwd=tmp_path)
    report = same("report", tmp_path / "macros.o", "-instr-profile", folder / "all.profdata")
    assert "1 function has mismatched data: macros.c:choose\n" in report.err
    assert "newer than the profile" in report.err


def test_same_bytes_on_any_number_of_threads():
    for command in MAIN_OUTPUTS:
        outputs = {llvm_cov(*command, *inputs(project()), f"-j={threads}").stdout
                   for threads in (1, 2, 7)}
        assert len(outputs) == 1


def test_a_source_named_twice_counts_once():
    folder = project()
    once, twice = (json.loads(llvm_cov("export", *inputs(folder), *sources, cwd=folder).out)
                   for sources in (["src"], ["src/templates.cc", "src"]))
    assert once == twice


def test_a_second_binary_needs_its_option():
    folder = project()
    done = llvm_cov("report", folder / "macros", folder / "templates", "-empty-profile")
    assert "templates: it is taken for a source file" in done.err and "--object" in done.err


def test_demangler_that_fails():
    arguments = ["show", *inputs(project())]
    done = llvm_cov(*arguments, "-Xdemangler=false")
    assert done.out == llvm_cov(*arguments).out and "names stay mangled" in done.err
    assert "cannot run the demangler" in llvm_cov(*arguments, "-Xdemangler=/none", status=1).err


@pytest.mark.parametrize("arguments, message", [
    ("gcov main.gcda", "the command 'gcov' is not supported"),
    ("reprot", "did you mean report?"),
    ("report macros", "either --instr-profile or --empty-profile"),
    ("report -empty-profile", "no binary given"),
    ("report macros -empty-profile -format=html", "llvm-cov show"),
    ("show macros -empty-profile -format=lcov", "llvm-cov export"),
    ("export macros -empty-profile -format=html", "llvm-cov show"),
    ("report macros -empty-profile -show-functions", "needs source files"),
    ("report macros -empty-profile -debuginfod", "--debuginfod is not supported"),
    ("show macros -empty-profile -path-equivalence=a", "'a' is not a pair of folders"),
    ("show macros -empty-profile -coverage-watermark=50,60", "not a pair of percentages"),
    ("show macros -empty-profile -o all.profdata", "all.profdata/coverage: cannot create"),
    ("report macros -instr-profile=macros", "not an indexed profile"),
    ("report missing -empty-profile", "missing: cannot open"),
    ("report /bin/sh -empty-profile", "/bin/sh: no coverage data found"),
])
def test_refusals(arguments, message):
    done = llvm_cov(*arguments.split(), status=1, cwd=project())
    assert message in done.err and done.out == ""


@pytest.mark.parametrize("target, name", [
    ("arm64-apple-macos", "Mach-O"), ("x86_64-windows-msvc", "COFF"), ("wasm32", "WebAssembly")])
def test_other_containers_are_refused(tmp_path, target, name):
    run(llvm("clang"), f"--target={target}", *COVERAGE, "-c", "-xc", "-", "-o", tmp_path / "f.o",
        stdin="int f(void) { return 1; }")
    assert name in llvm_cov("report", tmp_path / "f.o", "-empty-profile", status=1).err


def test_output_that_cannot_be_written():
    done = run("sh", "-c", '"$@" >/dev/full', "sh", SHIMS / "llvm-cov", "export",
               *inputs(project()), status=1, env={"PATH": os.defpath})
    assert "standard output: cannot write" in done.err
