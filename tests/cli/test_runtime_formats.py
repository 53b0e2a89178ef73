"""After a clean run, the runtime's files hold the same as compiler-rt's."""

import signal

import pytest

from runtime_support import (FRONT_END, IR, SOURCES, TEMPORAL, act, as_text, build, functions,
                             link_flags, object_file, work_in)
from support import cached, compiled, llvm, profdata, profkit, run

MODES = {
    "ir": IR,
    "front-end": FRONT_END,
    "mcdc": (*FRONT_END, "-fcoverage-mcdc"),
    "temporal": TEMPORAL,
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
