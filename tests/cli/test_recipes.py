"""The manual's recipes, run as they are written."""

import os
import re
import shutil

import pytest

from support import BUILD, PROGRAMS, ROOT, llvm, run

RECIPES = dict(re.findall(r"^## ([^\n]*)\n.*?```sh\n(.*?)```",
                          (ROOT / "docs" / "recipes.md").read_text(), re.M | re.S))

# For each: a command that shows the result, and what the recipe or that command must print.
CHECKS = {
    "PGO with Clang and CMake": ("llvm-readelf -S release/CMakeFiles/*/*.o", r"\.text\.hot"),
    "Rust coverage": ("", r"TOTAL +\d+ +[1-9]\d* +\d\d\.\d+%"),
    "Rust PGO": ("rustc -O -Cprofile-use=app.profdata --emit=llvm-ir=app.ll app.rs; cat app.ll",
                 "function_entry_count"),
    "Sample PGO on a cloud machine": ("llvm-profdata show --sample app.afdo", "Function: tangle"),
    "BOLT with a stale profile": ("./app", r"BOLT-INFO: [1-9]\d* out of \d+ functions .* profile"),
    "Sharded CI": ("profkit show --function=main coverage.profdata", "Function count: 3\n"),
}


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(tmp_path, title):
    rounds = 6_000_000 if "profkit record" in RECIPES[title] else 1000
    source = (PROGRAMS / "busy.c").read_text()
    (tmp_path / "app.c").write_text(source.replace(" : 100;", f" : {rounds};"))
    shutil.copy(PROGRAMS / "coverage.rs", tmp_path / "app.rs")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_executable(app app.c)\n")
    check, expected = CHECKS[title]
    done = run("sh", "-ec", RECIPES[title] + check, cwd=tmp_path,
               env={"PATH": f"{BUILD}:{llvm('')}:{os.environ['PATH']}"})
    assert re.search(expected, done.out)
    complaints = r"warning: .*(mismatch|out of date)|invalid \(possibly stale\)"
    assert not re.search(complaints, done.out + done.err)
