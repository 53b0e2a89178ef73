"""The runtime links wherever compiler-rt's does, and after a clean run its files hold the same."""

import platform
import re
import shutil
import signal

import pytest

from runtime_support import (FRONT_END, IR, SOURCES, act, as_text, build, functions, library,
                             link_flags, object_file, work_in)
from support import BUILD, PROFKIT, cached, compiled, llvm, profdata, profkit, run

MODES = {
    "ir": IR,
    "front-end": FRONT_END,
    "mcdc": (*FRONT_END, "-fcoverage-mcdc"),
    "temporal": (*IR, "-mllvm", "-pgo-temporal-instrumentation"),
    "blocks": ("-O1", "-fprofile-generate", "-mllvm", "-pgo-block-coverage"),
    "timed-blocks": ("-O1", "-fprofile-generate", "-mllvm", "-pgo-block-coverage", "-mllvm",
                     "-pgo-temporal-instrumentation"),
    "single-byte": (*FRONT_END, "-mllvm", "-enable-single-byte-coverage"),
    "relocated": (*IR, "-mllvm", "-runtime-counter-relocation"),
    "continuous": (*IR, "-fprofile-continuous"),
    "dynamic-sites": (*IR, "-mllvm", "-vp-static-alloc=false"),
}
CASES = [(version, mode) for version in (14, 16, 19) for mode in ("ir", "front-end")]
CASES += [(19, "mcdc"), *((22, mode) for mode in MODES)]
ACTIONS = "work=1000 spread=12 decide=3 decide=4"


@pytest.mark.parametrize("version,mode", CASES)
def test_a_clean_run_holds_what_compiler_rt_holds(tmp_path, version, mode):
    ours = build(*MODES[mode], version=version)
    act(build(*MODES[mode], version=version, ours=False), ACTIONS, tmp_path / "theirs")
    assert act(ours, ACTIONS, tmp_path / "ours").err == ""
    assert as_text(tmp_path / "ours", version=version) == \
        as_text(tmp_path / "theirs", version=version)

    # Killed, it lacks only the step that would have ended main().
    act(ours, ACTIONS + " kill=9", tmp_path / "killed", status=-signal.SIGKILL)
    killed, clean = (functions(tmp_path / name, version=version) for name in ("killed", "ours"))
    assert all(killed[name] == clean[name] for name in ("unit", "spread", "decide", "even"))


@pytest.mark.parametrize("version,mode", [(14, "ir"), (19, "ir"), (22, "mcdc"), (22, "blocks")])
def test_a_pool_holds_what_compiler_rt_s_holds(tmp_path, version, mode):
    # compiler-rt matches call targets by address, so its program must stay in one place.
    for ours in (False, True):
        program = build(*MODES[mode], version=version, ours=ours, link=[] if ours else ["-no-pie"])
        for actions in ("work=10 decide=3", "work=20 spread=5 decide=4", "decide=0"):
            act(program, actions, tmp_path / str(ours) / "%m")
    assert functions(tmp_path / "True", version=version) == \
        functions(tmp_path / "False", version=version)


def test_a_temporal_pool_keeps_every_count(tmp_path):
    for actions in ("work=10", "spread=2 work=10"):
        assert act(build(*MODES["temporal"]), actions, tmp_path / "%m").err == ""
    assert work_in(tmp_path) == 20
    assert "unit,even,odd" in as_text(tmp_path).replace("target100,", "").replace("target101,", "")


@pytest.mark.parametrize("flags", [(), ("-Wl,--gc-sections",), ("-static",), ("-flto",)], ids=str)
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_counters_are_mapped_with_each_linker(tmp_path, linker, flags):
    compile_flags = ("-flto",) if "-flto" in flags else ()
    program = build(*MODES["mcdc"], *compile_flags, link=[f"-fuse-ld={linker}", *flags])
    act(program, "work=1000 decide=3 kill=9", tmp_path / "raw", status=-signal.SIGKILL)
    assert work_in(tmp_path / "raw") == 1000
    assert any(functions(tmp_path / "raw")["decide"].bitmap)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize("mode", ["ir", "mcdc"])
def test_the_flags_need_not_come_last(tmp_path, linker, position, mode):
    objects = [object_file(*MODES[mode], "-DUNIT=a", source="library.c"), object_file(*MODES[mode])]
    objects[position:position] = link_flags()
    program = compiled(*MODES[mode], f"-fuse-ld={linker}", *objects)
    done = act(program, "work=10 dump reset fork=1 work=1000 kill=9", tmp_path / "raw")
    assert done.err == "" and work_in(tmp_path / "raw") == 1010


def test_counters_that_share_a_page_are_written_at_exit(tmp_path):
    script = "SECTIONS { __llvm_prf_cnts : SUBALIGN(8) { *(__llvm_prf_cnts) } " \
             ".neighbour : { LONG(1) } } INSERT AFTER .data"
    place = cached([script], lambda directory: (directory / "script").write_text(script))
    program = build(*IR, link=["-fuse-ld=lld", "-T", place / "script"])
    done = act(program, "work=10 write work=10 fork=2 work=100", tmp_path / "raw")
    assert "only at a normal exit" in done.err
    assert work_in(tmp_path / "raw") == 220


def test_profkit_reads_the_same(tmp_path):
    for actions in (ACTIONS, "work=10 fork=2 spread=300"):
        act(build(*IR), actions, tmp_path / "%m")
    assert profkit("merge", "--text", tmp_path).out == as_text(tmp_path)


def test_llvm_cov_reports_the_same(tmp_path):
    reports = []
    for ours in (False, True):
        program = build(*MODES["mcdc"], ours=ours)
        act(program, ACTIONS, tmp_path / "raw")
        profdata("merge", tmp_path / "raw", "-o", tmp_path / "indexed")
        reports.append(run(llvm("llvm-cov"), "show", "--show-mcdc", program,
                           f"-instr-profile={tmp_path / 'indexed'}").out)
    assert reports[0] == reports[1] and "MC/DC Coverage for Decision" in reports[0]


def test_cxx_with_vtables(tmp_path):
    flags = (*IR, "-mllvm", "-enable-vtable-value-profiling")
    run(build(*flags, source="shapes.cc", ours=False), env={"LLVM_PROFILE_FILE": tmp_path / "raw"})
    for _ in range(3):
        run(build(*flags, source="shapes.cc"), env={"LLVM_PROFILE_FILE": tmp_path / "pool" / "%m"})
    options = ["--keep-vtable-symbols"]
    ours = functions(tmp_path / "pool", options=options)
    assert ours == functions(*[tmp_path / "raw"] * 3, options=options)
    assert ours["_Z11count_sidesRK5Shape"].sites[2] == \
        [{"_ZTV7PolygonILi3EE": 60, "_ZTV7PolygonILi4EE": 30}]


@pytest.mark.parametrize("kind,option", [("debug-info", "--debug-info"),
                                         ("binary", "--binary-file")])
def test_records_that_stay_in_the_binary(tmp_path, kind, option):
    program = build(*IR, "-g", "-mllvm", f"-profile-correlate={kind}", "-mllvm", "-disable-vp")
    act(program, "work=10 fork=2 work=100", tmp_path / "%m")
    act(program, "work=1000 kill=9", tmp_path / "%m", status=-signal.SIGKILL)
    assert work_in(tmp_path, options=[f"{option}={program}"]) == 1210


@pytest.mark.parametrize("flag", ["--coverage", "-fsanitize=undefined"])
def test_beside_other_runtimes(tmp_path, flag):
    program = build(*IR, link=[flag, object_file(flag, "-DUNIT=a", source="library.c")])
    act(program, "work=10 kill=9", "raw", status=-signal.SIGKILL, cwd=tmp_path)
    assert work_in(tmp_path / "raw") == 10


def test_a_program_whose_counters_were_all_dropped_leaves_an_empty_profile(tmp_path):
    unused = object_file(*FRONT_END, "-ffunction-sections", "-DUNIT=a", source="library.c")
    program = compiled("-fuse-ld=lld", "-Wl,--gc-sections", SOURCES / "nothing.c", unused,
                       *link_flags())
    for _ in range(2):
        assert act(program, "", tmp_path / "%m").err == ""
        [path] = tmp_path.iterdir()
        assert "Total functions: 0" in profdata("show", path).out
        assert "Total functions: 0" in profkit("show", path).out


def test_the_build_id_is_recorded(tmp_path):
    program = build(*IR, link=["-Wl,--build-id=0x0123456789"])
    act(program, "", tmp_path / "%b")
    assert "0123456789" in profdata("show", "--binary-ids", tmp_path / "0123456789").out


def test_the_wrong_archive_is_reported(tmp_path):
    program = compiled(*FRONT_END, "-D_GNU_SOURCE", SOURCES / "actions.c", *link_flags(16))
    done = act(program, "work=10 dump", tmp_path / "raw")
    assert done.out == "-1\n" and done.err.count("\n") == 1 and "--llvm=N" in done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["-Cinstrument-coverage", "-Cprofile-generate"])
def test_rust(tmp_path, flag):
    version = int(re.search(r"LLVM version: (\d+)", run("rustc", "-vV").out)[1])
    if not shutil.which(llvm("llvm-profdata", version)):
        pytest.skip(f"llvm-profdata {version} is not installed")
    run("rustc", flag, SOURCES / "closures.rs", *link_flags(version, "--rustc"), cwd=tmp_path)
    act(tmp_path / "closures", "", tmp_path / "pool" / "%m")
    act(tmp_path / "closures", "abort", tmp_path / "pool" / "%m", status=-signal.SIGABRT)
    assert functions(tmp_path / "pool", version=version)["unit"].counts[0] == 2000


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program makes its own system calls")
@pytest.mark.parametrize("version,gift", [(14, 65536), (22, 65536), (22, 0)])
def test_freestanding(tmp_path, version, gift):
    program = compiled(*IR, "-ffreestanding", "-nostdlib", "-static", f"-DGIFT={gift}",
                       SOURCES / "firmware.c", *link_flags(version, "--freestanding"),
                       compiler=llvm("clang", version))
    (tmp_path / "raw").write_bytes(run(program, status=0 if gift else 1).stdout)
    unit = functions(tmp_path / "raw", version=version)["unit"]
    assert unit.counts[0] == 10 and unit.sites[0][0]["even"] == 5
    assert (unit.sites[0] == [{"even": 5, "odd": 5}] * 200) == bool(gift)


def symbols(*arguments):
    return {line.split()[-1] for line in run(llvm("llvm-nm"), *arguments).out.splitlines()
            if " " in line}


def test_only_the_interface_is_visible():
    for archive in (BUILD / "lib" / "profkit").glob("*.a"):
        assert all(name.startswith(("__llvm_profile_", "profkit_"))
                   for name in symbols("--extern-only", "--defined-only", archive))
    table = run(llvm("llvm-readelf"), "--dyn-syms", library("a")).out
    assert re.findall(r"DEFAULT +\d+ (\S+)", table) == ["library_work"]
    assert not any(name.startswith("lprof") for name in symbols(build(*IR)))


def test_link_flags_in_an_installation_that_has_moved(tmp_path):
    first, moved = tmp_path / "first", tmp_path.resolve() / "moved"
    (first / "bin").mkdir(parents=True)
    installed = shutil.copy(PROFKIT, first / "bin")
    assert "a part of profkit is missing" in run(installed, "link-flags", status=1).err
    run("cmake", "--install", BUILD / "runtime", "--prefix", first)
    first.rename(moved)
    (tmp_path / "link").symlink_to(moved / "bin" / "profkit")
    assert (moved / "include" / "profkit_bare.h").exists()
    for version, raw in ((14, 8), (17, 8), (18, 9), (19, 10), (22, 10), (23, 11)):
        [archive] = moved.rglob(f"libprofkit_rt_{raw}.a")
        assert run(tmp_path / "link", "link-flags", f"--llvm={version}").out.split()[-1] == \
            str(archive)


@pytest.mark.parametrize("argument,message", [("--llvm=13", "only for 14 to 23"),
                                              ("22", "unexpected argument")])
def test_link_flags_refuses(argument, message):
    assert message in profkit("link-flags", argument, status=1).err
