"""`profkit match` with instrumented profiles and the compiler's IR."""

import gzip
import re
import shutil

import pytest

from capture_support import (INSTRUMENT, as_text, attempt_repair, capture, instr_overlap, repair,
                             trained)
from match_support import EVERY_CHANGE
from support import PROGRAMS, fuzz, llvm, profdata, profkit, run

TEMPORAL = ("-mllvm", "-pgo-temporal-instrumentation")
ENTRY_FIRST = ("-mllvm", "-pgo-instrument-entry")
VTABLES = ("-mllvm", "-enable-vtable-value-profiling")


def complaints(build, profile, *flags, source="drift.c", version=22):
    """What clang says of the profile, even of functions that have none."""
    weak = "comdat" if version == 14 else "comdat-weak"
    return run(llvm("clang", version), "-O2", *flags, f"-fprofile-use={profile}", "-mllvm",
               "-pgo-warn-missing-function", "-mllvm", f"-no-pgo-warn-mismatch-{weak}=false",
               "-S", "-emit-llvm", "-o", "/dev/null", source, cwd=build).err


def plain_dump(build):
    dump, = (build / "ir").iterdir()
    return gzip.decompress(dump.read_bytes())


def with_dumps(folder, **dumps):
    (folder / "ir").mkdir(parents=True)
    for name, content in dumps.items():
        (folder / "ir" / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("build", [trained, lambda: trained(*TEMPORAL),
                                   lambda: trained(*VTABLES, source="drift.cc")],
                         ids=["c", "traces", "c++"])
def test_an_unchanged_build_keeps_its_profile(build, tmp_path):
    report = repair(build(), build(), tmp_path / "out")
    assert report["exact"] == pytest.approx(1) and report["dropped_if_stale"] == 0
    assert as_text(tmp_path / "out") == as_text(build() / "profile")


@pytest.mark.parametrize("version", [14, 16, 19, 22])
def test_every_clang_takes_the_repaired_profile_as_fresh(version, tmp_path):
    changes = ("-g", "-DCHECKED", "-DMOVED", "-DRENAMED", "-DEXTRACTED")
    old, new, out = trained(version=version), trained(*changes, version=version), tmp_path / "out"
    report = repair(old, new, out)
    assert "hash mismatch" in complaints(new, old / "profile", *changes, version=version)
    assert complaints(new, out, *changes, version=version) == ""
    stale = instr_overlap(old / "profile", new / "profile")
    assert stale < 0.3 and report["dropped_if_stale"] == pytest.approx(1 - stale, abs=0.05)
    assert instr_overlap(out, new / "profile") > max(0.85, report["matched"] - 0.05)
    assert instr_overlap(out, new / "profile", "IndirectCall profile") > 0.99


def test_a_new_compiler_and_new_counter_places(tmp_path):
    new = trained(*ENTRY_FIRST)
    for old in (trained(), trained(version=14)):
        repair(old, new, tmp_path / "out")
        assert complaints(new, tmp_path / "out") == ""
        assert instr_overlap(tmp_path / "out", new / "profile") > 0.98
    repair(trained(), new, tmp_path / "out")
    assert as_text(tmp_path / "out") == as_text(new / "profile")


def test_a_moved_file_renames_functions_targets_and_traces(tmp_path):
    new = trained(*TEMPORAL, saved_as="moved/other.c")
    report = repair(trained(*TEMPORAL), new, tmp_path / "out")
    assert report["renamed_functions"] > 4 and report["changed_functions"] == 0
    text = as_text(tmp_path / "out")
    assert text == as_text(new / "profile")
    assert "other.c;often:" in text and "main,moved/other.c;interpret," in text


def test_templates_exceptions_and_other_inlining(tmp_path):
    flags = (*VTABLES, "-mllvm", "-preinline-threshold=30")
    old, new = trained(*VTABLES, source="drift.cc"), trained(*flags, source="drift.cc")
    report = repair(old, new, tmp_path / "out")
    assert "mismatch" not in complaints(new, tmp_path / "out", *flags, source="drift.cc")
    assert instr_overlap(tmp_path / "out", new / "profile") > max(0.85, report["matched"] - 0.05)
    assert instr_overlap(tmp_path / "out", new / "profile", "VTable profile") > 0.99


def test_rust_symbols_change_with_the_version_and_the_mangling(tmp_path):
    old = trained("-Cmetadata=1", source="tokens.rs")
    for flags in (["-Cmetadata=2"], ["-Cmetadata=1", "-Csymbol-mangling-version=v0"]):
        new = trained(*flags, source="tokens.rs")
        assert repair(old, new, tmp_path / "out")["dropped_if_stale"] > 0.9
        assert instr_overlap(tmp_path / "out", new / "profile") > 0.97


def test_an_equal_hash_does_not_mean_equal_counters(tmp_path):
    for side, branch in [("old", "(i % 10 > 6) a++; else b = i"),
                         ("new", "(i % 10 <= 6) b = i; else a++")]:
        (tmp_path / side).mkdir()
        (tmp_path / side / "a.c").write_text(
            f"int a, b; int main(void) {{ for (int i = 0; i < 1000; i++) if {branch}; }}")
        capture("ir", llvm("clang"), "-O0", "-fprofile-generate", "a.c", cwd=tmp_path / side)
        run("./a.out", env={"LLVM_PROFILE_FILE": "profile"}, cwd=tmp_path / side)
    report = repair(tmp_path / "old", tmp_path / "new", tmp_path / "out")
    fresh = as_text(tmp_path / "new" / "profile")
    assert report["dropped_if_stale"] == 0 and as_text(tmp_path / "old" / "profile") != fresh
    assert as_text(tmp_path / "out") == fresh


GUESSES = """
#define APART __attribute__((noinline))
volatile int a, b;
APART void fail(void) { b = -1; }
APART void rare(int n) { if (n % 4 == 1) a += 3; }
#ifdef NEW
APART void helper(void) { for (int i = 0; i < a % 9; i++) b++; }
APART void by_pointer(void) { b /= 7; }
void (*volatile pointer)(void) = by_pointer;
#endif
APART void step(int n) {
    a ^= n;
#ifdef NEW
    rare(n), helper();
    if (b < 0) fail();
#endif
}
int main(void) {
    for (int i = 0; i < 100000; i++) step(i);
    for (int i = 0; i < 400; i++) rare(i);
}
"""


def test_what_is_guessed_of_new_code(tmp_path):
    (tmp_path / "a.c").write_text(GUESSES)
    capture("new/ir", llvm("clang"), *INSTRUMENT, "-DNEW", "-c", "a.c", cwd=tmp_path)
    capture("old/ir", llvm("clang"), *INSTRUMENT, "a.c", cwd=tmp_path)
    run("./a.out", env={"LLVM_PROFILE_FILE": "old/profile"}, cwd=tmp_path)
    repair(tmp_path / "old", tmp_path / "new", tmp_path / "out")
    counts = {name: sorted(map(int, values.split())) for name, values in re.findall(
        r"(\w+)\n# Func Hash:\n(?:.*\n){4}((?:\d+\n)+)", as_text(tmp_path / "out"))}
    assert counts["fail"] == [0] and "by_pointer" not in counts
    assert counts["step"] == [0, 100000]
    # A new loop repeats, and a function with a new caller grows in proportion.
    assert counts["helper"][0] == 100000 < counts["helper"][1]
    taken, entries = counts["rare"]
    assert entries > 1000 and taken == pytest.approx(entries / 4, rel=0.01)


def test_virtual_functions_of_a_template_whose_types_change(tmp_path):
    (tmp_path / "a.cc").write_text("""
        struct Pool { virtual void take() = 0; };
        template <SIZE size> struct Sized : Pool { SIZE used; void take() override { used++; } };
        Sized<8> small; Sized<16> medium; Sized<32> large;
        Pool *volatile pools[] = {&small, &large, &large, &medium, &large, &small};
        int main() { for (int i = 0; i < 600; i++) pools[i % 6]->take(); }""")
    for side, size in [("old", "int"), ("new", "long")]:
        capture(f"{side}/ir", llvm("clang++"), *INSTRUMENT, f"-DSIZE={size}", "a.cc", cwd=tmp_path)
        run("./a.out", env={"LLVM_PROFILE_FILE": f"{side}/profile"}, cwd=tmp_path)
    assert repair(tmp_path / "old", tmp_path / "new", tmp_path / "out")["renamed_functions"] == 3
    assert as_text(tmp_path / "out") == as_text(tmp_path / "new" / "profile")


def test_a_function_that_becomes_virtual_is_the_target_of_its_calls(tmp_path):
    (tmp_path / "a.cc").write_text("""
        struct Sink { VIRTUAL __attribute__((noinline)) void put(int n) { sum += n; } int sum; };
        Sink sink, *volatile pointer = &sink;
        int main() { for (int i = 0; i < 600; i++) pointer->put(i); }""")
    for side, word in [("old", ""), ("new", "virtual")]:
        capture(f"{side}/ir", llvm("clang++"), *INSTRUMENT, f"-DVIRTUAL={word}", "a.cc",
                cwd=tmp_path)
        run("./a.out", env={"LLVM_PROFILE_FILE": f"{side}/profile"}, cwd=tmp_path)
    repair(tmp_path / "old", tmp_path / "new", tmp_path / "out")
    assert "\n_ZN4Sink3putEi:600\n" in as_text(tmp_path / "out")


def test_the_compilers_own_dumps_serve_too(tmp_path):
    run(llvm("clang"), *INSTRUMENT, "-mllvm", "-print-after=pgo-instr-gen,ctx-instr-gen", "-mllvm",
        f"-ir-dump-directory={tmp_path}/ir", "-c", "drift.c", "-o", "/dev/null", cwd=PROGRAMS)
    dump, = (tmp_path / "ir").iterdir()
    dump.write_bytes(b"\xef\xbb\xbf" + dump.read_bytes().replace(b"\n", b"\r\n").rstrip())
    repair(trained(), tmp_path, tmp_path / "out", "--format=text", profile=trained() / "raw")
    assert as_text(tmp_path / "out") == as_text(trained() / "profile")
    shutil.copy(dump, tmp_path / "ir" / "earlier.ll")
    assert "a second dump of drift.c" in \
        attempt_repair(trained(), tmp_path, tmp_path / "out", status=1).err


def test_the_report_and_its_options(tmp_path):
    old, new, out = trained(), trained(*EVERY_CHANGE), tmp_path / "out"
    text = attempt_repair(old, new, out, "--explain=fold", "--report", tmp_path / "page").out
    assert re.match(r"The compiler would have dropped \d\d\.\d% .*\nMatched .* IR\n", text)
    assert re.search(r"^kept +1\.0000 +\d+  drift.c;fold -> drift.c;fold", text, re.M)
    assert "Dropped if stale" in (tmp_path / "page").read_text()
    for threads in (1, 4):
        attempt_repair(old, new, tmp_path / "again", "-j", threads)
        assert (tmp_path / "again").read_bytes() == out.read_bytes()
    assert "--min-matched" in attempt_repair(old, new, out, "--min-matched=100", status=1).err


def test_code_that_was_not_captured_keeps_its_records(tmp_path):
    (tmp_path / "more").write_text(":ir\nlibrary\n7\n2\n30\n12\n")
    profkit("merge", trained() / "profile", tmp_path / "more", "-o", tmp_path / "both")
    repair(trained(), trained(), tmp_path / "out", profile=tmp_path / "both")
    assert as_text(tmp_path / "out") == as_text(tmp_path / "both")


def test_code_that_only_the_new_build_captured_keeps_records_that_fit(tmp_path):
    (tmp_path / "main.c").write_text("volatile int n; void rare(int);\n"
                                     "int main(void) { while (n < 9999) n++; rare(9); }\n")
    (tmp_path / "rare.c").write_text("extern volatile int n;\n"
                                     "void rare(int i) { while (i--) if (i % 4) n++; }\n")
    capture("new/ir", llvm("clang"), *INSTRUMENT, "main.c", "rare.c", cwd=tmp_path)
    run("./a.out", env={"LLVM_PROFILE_FILE": "old/profile"}, cwd=tmp_path)
    capture("old/ir", llvm("clang"), *INSTRUMENT, "-c", "main.c", cwd=tmp_path)
    repair(tmp_path / "old", tmp_path / "new", tmp_path / "out")
    assert as_text(tmp_path / "out") == as_text(tmp_path / "old" / "profile")


def test_a_heap_profile_is_left_out_with_a_warning(tmp_path):
    (tmp_path / "heap").write_text(
        "---\nHeapProfileRecords:\n  - GUID: 0x1\n    CallSites:\n      - Frames:\n"
        "          - { Function: 0x1, LineOffset: 1, Column: 1, IsInlineFrame: false }\n...\n")
    profkit("merge", trained() / "profile", tmp_path / "heap", "-o", tmp_path / "both")
    done = attempt_repair(trained(), trained(), tmp_path / "out", profile=tmp_path / "both")
    assert "heap profile cannot be matched" in done.err
    assert as_text(tmp_path / "out") == as_text(trained() / "profile")


def test_bad_dumps_are_refused(tmp_path):
    text, stored = plain_dump(trained()), next((trained() / "ir").iterdir()).read_bytes()
    out = tmp_path / "out"
    out.write_text("earlier")
    for number, (dumps, message) in enumerate([
            ({}, "no dump of instrumented code"),
            ({"a": stored, "b": b""}, "/b: the dump is empty"),
            ({"a": stored, "b": b"notes\n"}, "/b: this is no dump"),
            ({"a": stored, "b": stored}, "a second dump of"),
            ({"a": stored[:-40]}, "cut short"),
            ({"a": text[:text.index(b"  br ")]}, "cut off inside a function"),
            ({"a": text[:text.rindex(b"define ")]}, "cut off before the end"),
            ({"a": text[:-6]}, "cut off inside its metadata"),
            ({"a": re.sub(rb".*increment.*i32 0\)\n", b"", text)}, "each of its counters")]):
        bad = with_dumps(tmp_path / str(number), **dumps)
        for old, new in [(bad, trained()), (trained(), bad)]:
            assert message in attempt_repair(old, new, out, profile=trained() / "profile",
                                             status=1).err
    assert out.read_text() == "earlier"


def test_profiles_that_do_not_fit_are_refused(tmp_path):
    def error(profile, new=trained()):
        return attempt_repair(trained(), new, tmp_path / "out", profile=profile, status=1).err
    assert "do not fit the code" in error(trained(*EVERY_CHANGE) / "profile")
    assert "placed in another way" in error(trained(*ENTRY_FIRST) / "profile")
    assert "pass a build of the program" in error(None, trained(*VTABLES, source="drift.cc"))
    for text, message in [(":fe\nmain\n1\n1\n1\n", "front-end"),
                          (":csir\nmain\n1\n1\n1\n", "context-sensitive"),
                          ("main:10:1\n 1: 10\n", "only an instrumented profile")]:
        (tmp_path / "other").write_text(text)
        assert message in error(tmp_path / "other")
    assert not (tmp_path / "out").exists()


def test_mistakes_on_the_command_line(tmp_path):
    ir, app = trained() / "ir", trained() / "app"
    for arguments, message in [(["--ir", ir], "add --old-ir"),
                               (["--old-ir", ir], "--ir DIR"),
                               (["--old-ir", ir, "--binary", app], "both binaries and IR"),
                               (["--old-ir", ir, "--ir", ir, "--format=fdata"], "indexed or as"),
                               (["--old-binary", app, "--binary", app], "`profkit capture`")]:
        assert message in profkit("match", *arguments, trained() / "profile", "-o",
                                  tmp_path / "out", status=1).err


def test_hot_marks_are_carried(tmp_path):
    marked = re.sub(r"(;interpret\n(?:.*\n){5})\d+", rf"\g<1>{2**64 - 1}",
                    as_text(trained() / "profile"))
    (tmp_path / "marked").write_text(marked)
    repair(trained(), trained(*EVERY_CHANGE), tmp_path / "out", profile=tmp_path / "marked")
    assert "<PseudoHot>" in profdata("show", "--function=interpret", tmp_path / "out").out


def test_fuzzed_dumps(tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZ_IR", str(trained() / "ir"))
    monkeypatch.setenv("FUZZ_PROFILE", str(trained() / "profile"))
    seeds = [plain_dump(trained()), plain_dump(trained()) + b"\n",
             plain_dump(trained(*EVERY_CHANGE))]
    fuzz("match_ir", seeds, tmp_path, runs=300)
