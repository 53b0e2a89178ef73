"""A small project for `profkit cov`: two programs and a shared library.

A line that ends in `// =N` must have the count N, and one that ends in `// =-` none.
"""

import json
import os
import re
import shutil
from pathlib import Path

from support import cached, llvm, profkit, run

COVERAGE = ["-fprofile-instr-generate", "-fcoverage-mapping"]
MARKUP = "tools/<img src=x onerror=alert(1)> é&#%.c"

SOURCES = {
    "lib/shapes.h": """\
#define CLAMP(x) ((x) > 9 ? 9 : (x)) // =3
extern "C" int admit(int age, bool ticket, bool guest);
void note();

template <class T> int width(T value) { // =2
    if constexpr (sizeof(T) > 1) {
        if (value > 5)                  // =1
            return 5;                   // =1
    }
    note();                             // =1
    return 0;
}

template <class T> struct Box {
    T held;
    Box() : held() {}                   // =2
    int open() {                        // =1

        return 1;                       // =1
    }
};

inline int shared(int n) {              // =1
    // Only one program calls it.          =-
    return n;                           // =1
}

inline int unused() { return 1; }       // =0
""",
    "lib/shapes.cc": """\
#include "shapes.h"

void note() {}                          // =1

int admit(int age, bool ticket, bool guest) { // =3
    const char *text = "é</script><!--<b>"; if (age < 0) return *text;
    if (age > 17 && (ticket || guest))  // =3
        return CLAMP(age);              // =1
    auto never = [] {                   // =2
        note();                         // =0
        note();                         // =0
    };
    if (age == 99) {
        never();                        // =0

        never();                        // =0
    }
    if (age == 98)                      // LCOV_EXCL_BR_LINE
        return 2;                       // LCOV_EXCL_LINE
    return 0;                           // =2
}

// LCOV_EXCL_START
int debugging() { return 3; }           // =-
// LCOV_EXCL_STOP
""",
    "app/one.cc": """\
#include "../lib/shapes.h"
int main() {                            // =1
    Box<int> box;
    return width(7) + box.open() + shared(admit(20, true, false)) + CLAMP(1) < 0;
}
""",
    "app/two.cc": """\
#include "../lib/shapes.h"
struct Empty {};
int main() {                            // =1
    Box<Empty> box;
    return width('a') + admit(3, false, false) + admit(20, false, false) + CLAMP(1) < 0;
}
""",
    MARKUP: "int main(int count, char **words) {\n    return count > 1; // =0\n}",
}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def clang(folder, *arguments, version=22):
    run(llvm("clang", version), *COVERAGE, "-w", *arguments, cwd=folder)


def execute(folder, program, *arguments, profile="build/raw/%m.profraw"):
    run(folder / program, *arguments, env={"LLVM_PROFILE_FILE": folder / profile}, cwd=folder)


def build_project(folder):
    """Its paths are relative, so that a copy works as well."""
    write_files(folder, {**SOURCES, ".git/HEAD": ""})
    (folder / "build").mkdir()
    flags = ["-fcoverage-mcdc", "-fcoverage-compilation-dir=.", "-fno-exceptions"]
    clang(folder, *flags, "-shared", "-fPIC", "lib/shapes.cc", "-o", "build/libshapes.so")
    for name in ("one", "two"):
        clang(folder, *flags, f"app/{name}.cc", "-Lbuild", "-lshapes", "-Wl,-rpath,$ORIGIN", "-o",
              f"build/{name}")
        execute(folder, f"build/{name}")
    clang(folder, *flags, MARKUP, "-o", "build/idle")


def project():
    """Built and run. Treat it as read-only."""
    return cached([Path(__file__)], build_project)


def copy_of_project(tmp_path):
    return shutil.copytree(project(), tmp_path / "copy")


def age(seconds, *paths):
    for path in paths:
        then = path.stat().st_mtime - seconds
        os.utime(path, (then, then))


def cov(folder, *arguments, **options):
    return profkit("cov", *arguments, cwd=folder, **options)


def measured(folder, *arguments, warning="", **options):
    """The JSON, with its files by name and their lines by number."""
    done = cov(folder, *arguments, "--format=json", **options)
    assert warning in done.err if warning else done.err == ""
    found = json.loads(done.out)
    found["files"] = {file["name"]: {**file, "lines": dict(file["lines"])}
                      for file in found["files"]}
    return found


def line_of(name, text):
    return next(n for n, line in enumerate(SOURCES[name].split("\n"), 1) if text in line)


def check_counts(found, sources):
    for name, text in sources.items():
        stated = {number: None if mark[1] == "-" else int(mark[1])
                  for number, line in enumerate(text.split("\n"), 1)
                  if (mark := re.search(r" =(\d+|-)$", line))}
        counts = {number: found["files"][name]["lines"].get(number) for number in stated}
        assert counts == stated, (name, counts, stated)
