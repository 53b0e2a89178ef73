"""Real programs: our merge equals each compiler's own, and its tools use what we write."""

import re
import shutil

import pytest

from instr_support import (BYTE_COVERAGE, FRONT_END, IR, MCDC, TEMPORAL, VTABLES, indexed_version,
                           llvm_merged, merged, program, raw_profiles, runs_of, text_of,
                           write_all)
from support import PROGRAMS, called_as, compiled, llvm, profdata, profkit, run

STRICT = ["-Werror=profile-instr-out-of-date", "-Werror=profile-instr-unprofiled",
          "-Werror=profile-instr-missing", "-Werror=backend-plugin"]


def annotated(profile, version):
    """busy.c as IR with the profile's weights. Any mismatch is an error."""
    done = run(llvm("clang", version), "-O1", f"-fprofile-instr-use={profile}", *STRICT, "-S",
               "-emit-llvm", "-o", "-", PROGRAMS / "busy.c")
    assert done.err == "" and "branch_weights" in done.out
    return done.out


@pytest.mark.parametrize("flags", [FRONT_END, IR], ids=["front-end", "ir"])
@pytest.mark.parametrize("version", [14, 16, 19, 22])
@pytest.mark.parametrize("is_named", [False, True], ids=["inferred", "named"])
def test_each_compiler_uses_our_merge_as_its_own(tmp_path, version, flags, is_named):
    raws = raw_profiles(*flags, version=version)
    ours = tmp_path / "ours.profdata"
    said = profkit("merge", *raws, "-o", ours, *[f"--llvm={version}"] * is_named).err
    # The program has one function whose hash tells, and an older clang could have made it too.
    is_a_guess = (version, flags, is_named) == (22, FRONT_END, False)
    assert "pass --llvm=N" in said if is_a_guess else said == ""
    llvm_merged(tmp_path, *raws, version=version)
    assert annotated(ours, version) == annotated(tmp_path / "llvm.profdata", version)


def test_front_end_hashes_tell_clang_19_from_22():
    assert indexed_version(merged(*raw_profiles(*FRONT_END, version=19))) == 12
    assert indexed_version(merged(*raw_profiles(*FRONT_END, version=22))) == 13


@pytest.mark.parametrize("producer, reader", [(19, 22), (14, 11)])
def test_relabelling_front_end_hashes_is_warned_of(producer, reader):
    raws = raw_profiles(*FRONT_END, version=producer)
    assert "out of date" in profkit("merge", f"--llvm={reader}", *raws).err


@pytest.mark.parametrize("flags", [
    FRONT_END, IR, MCDC, BYTE_COVERAGE, TEMPORAL,
    (*BYTE_COVERAGE, "-mllvm", "-pgo-temporal-instrumentation"),
    (*IR, "-mllvm", "-pgo-function-entry-coverage"),
    (*IR, "-mllvm", "-pgo-instrument-entry", "-mllvm", "-pgo-instrument-loop-entries"),
    (*FRONT_END, "-fcoverage-mapping", "-mllvm", "-enable-single-byte-coverage"),
], ids=lambda flags: "".join(f for f in flags[1:] if f != "-mllvm"))
@pytest.mark.parametrize("options", [[], ["--sparse"]], ids=["dense", "sparse"])
def test_bytes_equal_llvms(tmp_path, flags, options):
    raws = raw_profiles(*flags)
    for inputs in (raws[:1], raws):
        assert merged("--llvm=22", *options, *inputs) == llvm_merged(tmp_path, *options, *inputs)
        expected = profdata("merge", "--text", "-j", 1, *options, *inputs).out
        mark = "# Only function entries are covered\n"
        assert text_of(*options, *inputs).replace(mark, "") == expected


def test_context_sensitive_second_pass(tmp_path):
    first = tmp_path / "first.profdata"
    profkit("merge", *raw_profiles(*IR), "-o", first)
    binary = tmp_path / "second"
    run(llvm("clang"), "-O1", f"-fprofile-use={first}", "-fcs-profile-generate", "-o", binary,
        PROGRAMS / "busy.c")
    run(binary, env={"LLVM_PROFILE_FILE": tmp_path / "cs.profraw"})
    inputs, both = [tmp_path / "cs.profraw", first], tmp_path / "both.profdata"
    profkit("merge", "--llvm=22", *inputs, "-o", both)
    assert both.read_bytes() == llvm_merged(tmp_path, *inputs)
    assert "CSInstrProf" in annotated(both, 22)
    for options in ([], ["--showcs"]):
        arguments = ["show", "--all-functions", "--counts", *options, both]
        assert profkit(*arguments).out == profdata(*arguments).out
    # LLVM adds the records of both passes, and reports more than 100%.
    for options in ([], ["--cs"]):
        assert "Edge profile overlap: 100.000%" in profkit("overlap", *options, both, both).out


def test_calls_outside_the_profile_do_not_hide_a_known_target(tmp_path):
    (tmp_path / "app.c").write_text("""
        #include <ctype.h>
        int own(int x) { return x * 3; }
        int (*volatile table[10])(int) = {own,     own,     own,     own,     isalpha,
                                          isalpha, isdigit, isdigit, isspace, isspace};
        int main(void) { for (int i = 0; i < 100000; i++) table[i % 10](i % 128); }""")
    raws = runs_of(compiled("-O2", "-fprofile-generate", tmp_path / "app.c"), ([], []))
    profkit("merge", "--llvm=22", *raws, "-o", tmp_path / "ours")
    assert (tmp_path / "ours").read_bytes() == llvm_merged(tmp_path, *raws)
    assert "call to own" in run(llvm("clang"), "-O2", "-fprofile-use=ours", "-c", "app.c",
                                "-Rpass=pgo-icall-prom", cwd=tmp_path).err


def test_builds_that_place_their_counters_differently_are_not_added():
    usual, other = raw_profiles(*IR), raw_profiles(*IR, "-mllvm", "-pgo-instrument-entry")
    assert "-pgo-instrument-entry" in profkit("merge", *usual, *other, status=1).err
    assert merged("--failure-mode=all", *usual, *other) == merged(*usual)


def test_text_keeps_coverage_of_entries_apart_from_that_of_blocks(tmp_path):
    raws = raw_profiles(*IR, "-mllvm", "-pgo-function-entry-coverage")
    text = text_of(*raws)
    assert merged("--llvm=14", "-", stdin=text) == merged("--llvm=14", *raws)
    assert "Total functions: 7" in profdata("show", *write_all(tmp_path, [text])).out


def test_vtables(tmp_path):
    raws = runs_of(program(*VTABLES, source="shapes.cc"), ([], ["twice"]))
    ours = tmp_path / "ours.profdata"
    profkit("merge", "--keep-vtable-symbols", *raws, "-o", ours)
    expected = profdata("merge", "--text", "--keep-vtable-symbols", "-j", 1, *raws).out
    assert "_ZTV6Square:199" in expected
    assert profdata("merge", "--text", "--keep-vtable-symbols", ours).out == expected
    assert text_of(ours) == text_of(*raws) == text_of("-", stdin=expected) == expected
    assert merged("--llvm=22", *raws) == llvm_merged(tmp_path, *raws)
    for path in (ours, raws[0]):
        arguments = ["show", "--all-functions", "--show-vtables", "--ic-targets", path]
        assert profkit(*arguments).out == profdata(*arguments).out


def test_compilers_mix_in_one_merge(tmp_path):
    raws = {version: raw_profiles(*FRONT_END, version=version)[0] for version in (14, 16, 19, 22)}
    converted = write_all(tmp_path, [llvm_merged(tmp_path, raw, version=version)
                                     for version, raw in raws.items()])
    assert text_of(*raws.values()) == profdata("merge", "--text", *converted).out
    assert indexed_version(merged(*raws.values())) == 7


@pytest.mark.parametrize("flags, source, llvm_version, lost", [
    (MCDC, "busy.c", 17, "MC/DC bitmaps"),
    (TEMPORAL, "busy.c", 16, "temporal traces"),
    (VTABLES, "shapes.cc", 18, "vtable value profiles"),
    (BYTE_COVERAGE, "busy.c", 11, "single-byte coverage"),
])
def test_lossy_conversions_are_refused(tmp_path, flags, source, llvm_version, lost):
    raws, output = raw_profiles(*flags, source=source), tmp_path / "out"
    error = profkit("merge", f"--llvm={llvm_version}", *raws, "-o", output, status=1).err
    assert f"would lose the {lost}" in error and f"--llvm={llvm_version + 1} or later" in error
    assert not output.exists()


def test_versioned_name_chooses_the_version(tmp_path):
    raws = raw_profiles(*IR)
    assert indexed_version(run(called_as("llvm-profdata-16", tmp_path), "merge", *raws).stdout) == 9
    previous = ["--write-prev-version", *raws]
    assert merged(*previous) == llvm_merged(tmp_path, *previous)


def coverage_report(binary, profile, *options):
    return run(llvm("llvm-cov"), "show", binary, f"--instr-profile={profile}", *options).out


def test_llvm_cov_reads_mcdc(tmp_path):
    binary = program(*MCDC)
    profkit("merge", "--sparse", *runs_of(binary), "-o", tmp_path / "ours")
    llvm_merged(tmp_path, *runs_of(binary))
    report = coverage_report(binary, tmp_path / "ours", "--show-mcdc")
    assert "MC/DC Coverage for Decision: 100.00%" in report
    assert report == coverage_report(binary, tmp_path / "llvm.profdata", "--show-mcdc")


def test_llvm_cov_reports_on_rust(tmp_path):
    binary = compiled("-Cinstrument-coverage", PROGRAMS / "coverage.rs", compiler="rustc")
    raws = runs_of(binary, ([], []))
    assert profkit("merge", "-sparse", *raws, "-o", tmp_path / "ours").err == ""
    report = coverage_report(binary, tmp_path / "ours")
    assert re.search(r"\|\s+222\|\s+steps \+= 1;", report)
    assert re.search(r"\|\s+0\|\s+println!\(\"too many", report)


def test_shared_library_and_program_in_one_file(tmp_path):
    library = compiled(*IR, "-shared", "-fPIC", "-Dmain=library_main", PROGRAMS / "busy.c",
                       name="libbusy.so")
    binary = compiled(*IR, PROGRAMS / "inlining.c", "-Wl,--no-as-needed", library)
    raws = runs_of(binary, ([], [1]))
    assert raws[0].read_bytes().count(b"\x81rforpl\xff") == 2
    assert merged("--llvm=22", *raws) == llvm_merged(tmp_path, *raws)


@pytest.mark.parametrize("command", [
    "merge -sparse -f LIST -o OUT -failure-mode=all",
    "merge -o OUT A B",
    "merge -f - -sparse -o OUT",
    "merge -output=OUT A B",
    "merge -o OUT -sparse=true -f LIST",
    "merge -output OUT A B",
    "merge --sparse A B --output OUT",
    "merge -o OUT DIRECTORY",
    "merge A B -output OUT",
    "merge -o OUT --sparse A",
    "merge --sparse -output=OUT -weighted-input=3,A -weighted-input=2,B",
])
def test_client_command_lines(tmp_path, command):
    (tmp_path / "DIRECTORY").mkdir()
    for name, raw in zip("AB", raw_profiles(*FRONT_END)):
        shutil.copy(raw, tmp_path / name)
        shutil.copy(raw, tmp_path / "DIRECTORY" / f"{name}.profclangr")
    (tmp_path / "LIST").write_text("A\nB\n")
    outputs = []
    for tool in (called_as("llvm-profdata-22", tmp_path), llvm("llvm-profdata")):
        done = run(tool, *command.split(), stdin="A\nB\n", cwd=tmp_path)
        outputs.append((done.out, done.err, (tmp_path / "OUT").read_bytes()))
        (tmp_path / "OUT").unlink()
    assert outputs[0] == outputs[1]
