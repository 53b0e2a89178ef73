"""Raw profiles that hold only counters, and take their records from the binary."""

import re
import shutil

import pytest

from instr_support import (BYTE_COVERAGE, FRONT_END, IR, MCDC, TEMPORAL, llvm_merged, merged,
                           program, raw_profiles, runs_of, text_of)
from support import PROGRAMS, compiled, fuzz, llvm, profdata, profkit, run

NO_VALUES = ("-mllvm", "-disable-vp")
DEBUG = ("-g", *NO_VALUES, "-mllvm", "-profile-correlate=debug-info")
BINARY = (*NO_VALUES, "-mllvm", "-profile-correlate=binary")


@pytest.mark.parametrize("option, flags, source", [
    ("--debug-info", (*IR, *DEBUG), "busy.c"),
    ("--debug-info", (*IR, *DEBUG, "-gdwarf-4", "-fuse-ld=lld", "-Wl,--gc-sections"), "busy.c"),
    ("--debug-info", (*BYTE_COVERAGE, *DEBUG), "busy.c"),
    ("--debug-info", (*TEMPORAL, *DEBUG, "--driver-mode=g++"), "shapes.cc"),
    ("--binary-file", (*IR, *BINARY, "-Wl,--build-id=none"), "busy.c"),
    ("--binary-file", (*FRONT_END, *BINARY, "--driver-mode=g++", "-fuse-ld=lld"), "shapes.cc"),
])
def test_bytes_equal_llvms(tmp_path, option, flags, source):
    binary = program(*flags, source=source)
    inputs = [f"{option}={binary}", *runs_of(binary)]
    done = profkit("merge", "--llvm=22", *inputs)
    assert (done.stdout, done.err) == (llvm_merged(tmp_path, *inputs), "")
    assert f"pass {option}=BINARY" in profkit("merge", *inputs[1:], status=1).err


@pytest.mark.parametrize("flags, version", [
    ((*IR, "-g", "-mllvm", "-debug-info-correlate", *NO_VALUES), 14),
    ((*IR, *DEBUG, "-gsplit-dwarf"), 19),
])
def test_older_compilers_and_split_dwarf(flags, version):
    binary = program(*flags, version=version)
    assert text_of(f"--debug-info={binary}", *runs_of(binary)) == \
        text_of(*raw_profiles(*IR, *NO_VALUES, version=version))


def test_bitmaps_are_kept():
    # LLVM drops them.
    binary = program(*MCDC, *BINARY)
    text = text_of(f"--binary-file={binary}", *runs_of(binary))
    assert "Bitmap" in text and text == text_of(*raw_profiles(*MCDC))


def test_show():
    binary = program(*IR, *DEBUG)
    for options in ([], ["--detailed-summary", "--show-prof-sym-list"]):
        arguments = ["show", f"--debug-info={binary}", *options]
        assert profkit(*arguments).out == profdata(*arguments).out
    shown = profkit("show", "--function=tangle", "--counts", f"--debug-info={binary}",
                    runs_of(binary)[0]).out
    plain = raw_profiles(*IR, *NO_VALUES)[0]
    assert shown == profkit("show", "--function=tangle", "--counts", plain).out


def test_several_binaries_and_a_directory_of_debug_files(tmp_path):
    first, second = program(*IR, *DEBUG), program(*IR, *BINARY, source="inlining.c")
    raws = [*runs_of(first), *runs_of(second, ([],))]
    expected = merged(f"--debug-info={first}", f"--binary-file={second}", *raws)
    assert "none of the binaries" in profkit("merge", f"--debug-info={first}", *raws, status=1).err
    for binary in (first, second):
        build_id = re.search(r"Build ID: (\w+)", run(llvm("llvm-readelf"), "-n", binary).out)[1]
        (tmp_path / ".build-id" / build_id[:2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(binary, tmp_path / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug")
    assert merged(f"--debug-file-directory={tmp_path}", "--correlate=binary", *raws) == expected


@pytest.mark.parametrize("flags, warning", [(NO_VALUES, ""), (DEBUG, "counts are skipped")],
                         ids=["with records", "stripped"])
def test_objects_that_were_built_otherwise(tmp_path, flags, warning):
    (tmp_path / "other.c").write_text(
        "volatile int n; __attribute__((constructor)) void other() { n++; }")
    run(llvm("clang"), *IR, *flags, "-w", "-c", "other.c", cwd=tmp_path)
    run(llvm("llvm-strip"), "--strip-debug", "other.o", cwd=tmp_path)
    run(llvm("clang"), *IR, *DEBUG, PROGRAMS / "busy.c", "other.o", cwd=tmp_path)
    run("./a.out", env={"LLVM_PROFILE_FILE": "raw"}, cwd=tmp_path)
    done = profkit("merge", "--text", "--max-lost=10", "--debug-info=a.out", "raw", cwd=tmp_path)
    assert ("parts of the others" in done.err) == bool(warning)
    assert "\nmain\n" in done.out and ("\nother\n" in done.out) == (done.err == "")
    assert warning in done.err and bool(warning) == bool(done.err)


def test_a_program_that_is_partly_built_for_correlation_needs_its_binary(tmp_path):
    (tmp_path / "other.c").write_text("__attribute__((constructor)) void other() {}")
    run(llvm("clang"), *FRONT_END, *BINARY, "-c", PROGRAMS / "busy.c", cwd=tmp_path)
    run(llvm("clang"), *FRONT_END, "other.c", "busy.o", cwd=tmp_path)
    run("./a.out", env={"LLVM_PROFILE_FILE": "raw"}, cwd=tmp_path)
    assert "name the binary" in profkit("merge", "raw", cwd=tmp_path, status=1).err
    text = text_of("--binary-file=a.out", "raw", cwd=tmp_path)
    assert "main\n" in text and "other\n" in text


def test_binaries_that_cannot_serve(tmp_path):
    binary = program(*IR, *DEBUG)
    run(llvm("llvm-strip"), binary, "-o", tmp_path / "stripped")
    for other, message in ((tmp_path / "stripped", "before it is stripped"),
                           (compiled("-O1", PROGRAMS / "busy.c"), "no counters section")):
        assert message in profkit("merge", f"--debug-info={other}", *runs_of(binary), status=1).err


def test_two_binaries_of_one_size_without_build_ids_are_not_guessed_between():
    flags = (*FRONT_END, *BINARY, "-Wl,--build-id=none")
    first, second = program(*flags), program(*flags, "-Dmain=other", "-Wl,--defsym=main=other")
    raw = runs_of(second)[0]
    assert "\nother\n" in "\n" + text_of("--binary-file", second, "--binary-file", second, raw)
    error = profkit("merge", "--binary-file", first, "--binary-file", second, raw, status=1).err
    assert f"either {first} or {second} may have written" in error


def test_a_binary_with_record_sections_is_not_shown_alone():
    error = profkit("show", "--debug-info", program(*FRONT_END, *BINARY), status=1).err
    assert "name one of its profiles too" in error


def test_fuzz(tmp_path):
    pairs = [(raw_profiles(*TEMPORAL)[0], compiled("-O1", PROGRAMS / "busy.c"))]
    for number, flags in enumerate([(*IR, *DEBUG), (*IR, *BINARY), (*MCDC, *BINARY)]):
        # Without the code, most mutations fall on bytes that are read.
        run(llvm("llvm-objcopy"), "--only-keep-debug", program(*flags), tmp_path / str(number))
        pairs.append((runs_of(program(*flags))[0], tmp_path / str(number)))
    for raw, binary in pairs[1:]:
        assert "\nmain\n" in "\n" + text_of(f"--debug-info={binary}", raw)
    fuzz("instr_binary", [raw.stat().st_size.to_bytes(2, "little") + raw.read_bytes()
                          + binary.read_bytes() for raw, binary in pairs], tmp_path, runs=3000)
