"""The manual's recipes, run as they are written."""

import os
import re
import shutil

import pytest

from support import BUILD, CACHE, IS_SANITIZED, PROGRAMS, ROOT, llvm, run

RECIPES = dict(re.findall(r"^## ([^\n]*)\n.*?```sh\n(.*?)```",
                          (ROOT / "docs" / "recipes.md").read_text(), re.M | re.S))

# For each: a command that shows the result, and what the recipe or that command must print.
CHECKS = {
    "PGO with Clang and CMake": ("llvm-readelf -S release/CMakeFiles/*/*.o", r"\.text\.hot"),
    "C and C++ coverage with CMake": (
        "profkit show build/libshapes.so; profkit show --function=sides coverage.profdata",
        r"(?s)app: [^\n]*profkit's runtime.*so: [^\n]*profkit's runtime.*Function count: 1\n"),
    "cargo-llvm-cov": ("cat coverage.info", r"DA:2,1\n"),
    "Rust coverage": ("", r"TOTAL +\d+ +[1-9]\d* +\d\d\.\d+%"),
    "Rust PGO": ("rustc -O -Cprofile-use=app.profdata --emit=llvm-ir=app.ll app.rs; cat app.ll",
                 "function_entry_count"),
    "A stale profile with CMake": ("llvm-readelf -S release/CMakeFiles/*/*.o",
                                   r"(?s)would have dropped [1-9]\d.*\.text\.hot"),
    "A stale profile with Cargo": (
        'RUSTFLAGS="-Cprofile-use=$PWD/app.profdata --emit=llvm-ir" $build\n'
        "grep -h '^define.*3app4main' target/*/release/deps/app-*.ll",
        r"(?s)would have dropped [1-9]\d.*3app4main[^\n]* !prof "),
    "Sample PGO on a cloud machine": ("llvm-profdata show --sample app.afdo", "Function: tangle"),
    "BOLT with a stale profile": ("./app", r"BOLT-INFO: [1-9]\d* out of \d+ functions .* profile"),
    "BOLT, release after release": (
        "./shipped", r"(?s)(BOLT-INFO: [1-9]\d* out of \d+ functions [^\n]* profile.*){3}"),
    "AutoFDO with GCC": (
        "gcc -O2 -fauto-profile=app.gcov -fdump-ipa-afdo=stdout -c app.c", r"count: [1-9]\d{3}"),
    "Go PGO": ("", r"(?s)PGO devirtualizing interface call shape.Area to \(\*Square\).Area"),
    "Rust sample PGO": (
        "rustc $flags -Zprofile-sample-use=app.afdo --emit=llvm-ir=app.ll app.rs; cat app.ll",
        r'(?s)"function_entry_count", i64 [1-9]\d\d'),
    "Sharded CI": ("profkit show --function=main coverage.profdata", "Function count: 3\n"),
}

# In these, what is counted happens in a process that ends without its exit handlers.
PROJECTS = {
    "Go PGO": {"go.mod": "module app\n\ngo 1.21\n",
               "main.go": (PROGRAMS / "shapes.go").read_text()},
    "Rust sample PGO": {
        "app.rs": (PROGRAMS / "tokens.rs").read_text().replace("(1000,", "(1000000,")},
    "C and C++ coverage with CMake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app C CXX)\n"
                          "add_library(shapes SHARED shapes.cc)\nadd_executable(app app.cc)\n"
                          "target_link_libraries(app shapes)\n"
                          "enable_testing()\nadd_test(NAME app COMMAND app)\n",
        "shapes.cc": "int sides() { return 3; }\n",
        "app.cc": "#include <cstdlib>\nint sides();\nint main() { std::_Exit(sides() - 3); }\n"},
    "cargo-llvm-cov": {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/main.rs": "fn main() {\n    std::process::abort();\n}\n",
        "tests/crash.rs": "use std::process::Command;\n#[test]\nfn crashes() {\n"
                          '    let mut app = Command::new(env!("CARGO_BIN_EXE_app"));\n'
                          "    assert!(!app.status().unwrap().success());\n}\n"},
}
PROJECTS["A stale profile with CMake"] = {"app.c": (PROGRAMS / "drift.c").read_text()}
PROJECTS["A stale profile with Cargo"] = {"Cargo.toml": PROJECTS["cargo-llvm-cov"]["Cargo.toml"],
                                          "src/main.rs": (PROGRAMS / "coverage.rs").read_text()}


def recent_go(path):
    """The environment for a Go that has -pgo. Each build compiles Go's runtime anew."""
    if IS_SANITIZED:
        pytest.skip("the plain run builds the Go programs")
    environment = {"PATH": f"{ROOT / 'build' / 'tools' / 'bin'}:{path}", "CGO_ENABLED": 0,
                   "GOCACHE": CACHE / "go", "GOFLAGS": "-buildvcs=false", "GOTOOLCHAIN": "local"}
    if "-pgo" not in run("sh", "-c", "go help build", env=environment, status=None).out:
        pytest.skip("Go 1.21 or later is not installed")
    return environment


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(tmp_path, title):
    rounds = 6_000_000 if "profkit record" in RECIPES[title] else 1000
    source = (PROGRAMS / "busy.c").read_text()
    (tmp_path / "app.c").write_text(source.replace(" : 100;", f" : {rounds};"))
    shutil.copy(PROGRAMS / "coverage.rs", tmp_path / "app.rs")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_executable(app app.c)\n")
    for name, text in PROJECTS.get(title, {}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    path = f"{BUILD}:{llvm('')}:{os.environ['PATH']}:{ROOT / 'build' / 'tools' / 'bin'}"
    if title == "cargo-llvm-cov" and not shutil.which(title, path=path):
        pytest.skip("cargo-llvm-cov is not installed")
    environment = recent_go(path) if title == "Go PGO" else {"PATH": path}
    check, expected = CHECKS[title]
    done = run("sh", "-ec", RECIPES[title] + check, cwd=tmp_path, env=environment)
    assert re.search(expected, done.out + done.err)
    if title == "Go PGO":  # Of its two calls, only the one that ran.
        assert re.findall(r"main.go:(\d+):\d+: inlining call to mix", done.err) == ["40"]
    complaints = r"warning: .*(mismatch|out of date)|invalid \(possibly stale\)"
    assert not re.search(complaints, done.out + done.err)
