"""`profkit record`: what it writes, and that LLVM's tools and perf read it."""

import re
from collections import Counter

import pytest

from recording import (BURSTS, CAN_RECORD, Symbols, read_perf_data, read_script, record, recorded,
                       summary)
from support import BUILD, PROGRAMS, ROOT, compiled, duktape, llvm, profkit, run

pytestmark = CAN_RECORD
CPU_FLAGS = open("/proc/cpuinfo").read().split()


def perf(directory, *arguments):
    return run("perf", *arguments, "-i", directory / "perf.data").out


@pytest.mark.parametrize("case, needs", [
    ("strings", []), ("library", []), ("x87", []), ("exceptions", []), ("thread_storage", []),
    ("rare", ["rdtscp"]), ("changing_code", []), ("avx", ["avx2", "fma", "bmi2"]),
    ("avx512", ["avx512bw"]),
])
def test_bursts_match_single_steps(case, needs):
    if not set(needs) <= set(CPU_FLAGS):
        pytest.skip(f"needs {needs}")
    program = compiled("-O2", "-fno-builtin", PROGRAMS / "varied_code.cc", compiler=llvm("clang++"))
    report = run(BUILD / "tests" / "test_record_steps", program, case).out
    counts = {name: int(count) for name, count in re.findall(r"(\w[a-z ]*) (\d+)[;\n]", report)}
    assert counts["compared"] > 200
    assert counts["unknown"] == 0
    assert counts["fault"] <= 1  # The closing trap.
    assert (counts["code change"] > 0) == (case == "changing_code")


def test_perf_reads_the_recording(tmp_path):
    done = record(tmp_path, "--burst=100", "--", recorded(), "work", 150)
    assert done.out == "done\n"
    samples = read_perf_data(tmp_path / "perf.data")
    assert summary(done)[:2] == (len(samples), sum(len(sample.branches) for sample in samples))
    assert [len(sample.branches) for sample in samples].count(32) > 0.6 * len(samples)
    assert max(len(sample.branches) for sample in samples) == 32
    assert all(sample.address == sample.branches[0][1] for sample in samples)
    assert {sample.name for sample in samples} == {"recorded"}
    assert done.err.endswith(
        f"next: profkit gen --binary={recorded()} --perfdata=perf.data -o app.prof\n")

    build_id = re.search(r"Build ID: (\w+)", run(llvm("llvm-readelf"), "-n", recorded()).out)[1]
    assert f"{build_id} {recorded()}\n" in perf(tmp_path, "buildid-list")
    kinds = perf(tmp_path, "script", "-F", "brstacksym")
    assert re.search(r"compute\+0x\w+/left\+0x0/\S*/CALL", kinds)
    assert re.search(r"left\+0x\w+/compute\+0x\w+/\S*/RET", kinds)


@pytest.mark.parametrize("form", ["perfdata", "perfscript"])
@pytest.mark.parametrize("layout", ["-no-pie", "-pie"])
def test_llvm_profgen_finds_the_true_proportions(tmp_path, form, layout):
    program = recorded(layout)
    # Two processes at once, which with -pie are at different addresses.
    record(tmp_path, "-F", 200, "--burst=1024", f"--format={form}", "-o", "out", "sh", "-c",
           '"$0" work 100 & "$0" work 100; wait', program)
    run(llvm("llvm-profgen"), f"--binary={program}", f"--{form}=out", "--format=text", "-o", "text",
        cwd=tmp_path)
    text = (tmp_path / "text").read_text()
    calls = {name: int(count) for name, count in re.findall(r"^(\w+):\d+:(\d+)$", text, re.M)}
    assert calls["left"] / calls["right"] == pytest.approx(3, rel=0.05)
    assert calls["leaf"] / calls["right"] == pytest.approx(5, rel=0.05)
    samples = (read_perf_data if form == "perfdata" else read_script)(tmp_path / "out")
    # Of 22 taken branches in four rounds, five call leaf(), so neither process has been lost.
    assert calls["leaf"] > 0.15 * sum(len(sample.branches) for sample in samples)


def test_bolt_finds_every_trace_in_the_code(tmp_path):
    program = duktape("-O2", "-g", "-fdebug-info-for-profiling", "-fno-pic", "-no-pie",
                      "-fuse-ld=lld", "-Wl,-q")
    command = [program, ROOT / "demo" / "work.js", 6]
    assert record(tmp_path, "-F", 300, *command).out == run(*command).out
    log = run(llvm("perf2bolt"), "-p", "perf.data", "-o", "fdata", program, cwd=tmp_path).out
    assert "ignored samples: 0 " in log
    assert "traces mismatching disassembled function contents: 0 " in log
    assert "duk__js_execute_bytecode_inner" in (tmp_path / "fdata").read_text()


def test_each_sample_has_its_own_call_stack(tmp_path):
    record(tmp_path, "-g", "--format=perfscript", "--burst=320", recorded(), "work", 200)
    symbols = Symbols(recorded())
    stacks = [tuple(symbols[address] for address in sample.stack)
              for sample in read_script(tmp_path / "perf.script")
              if symbols[sample.address] in ("leaf", "left", "right")]
    # A burst that starts in compute()'s own prologue never learns of its caller.
    whole = [stack for stack in stacks if "work_for" in stack and "main" in stack]
    assert len(whole) > 0.8 * len(stacks)
    assert {stack[:stack.index("work_for")] for stack in whole} == {
        ("leaf", "left", "compute"), ("leaf", "right", "compute"), ("left", "compute"),
        ("right", "compute")}

    run(llvm("llvm-profgen"), f"--binary={recorded()}", "--perfscript=perf.script", "--format=text",
        "--csspgo-preinliner=false", "--gen-cs-nested-profile=false", "-o", "text", cwd=tmp_path)
    contexts = (tmp_path / "text").read_text()
    assert re.search(r"^\[.*compute:\S+ @ right:\S+ @ leaf\]", contexts, re.M)
    assert not re.search(r"compute:\S+ @ leaf\]", contexts)


def test_perf_reads_call_stacks(tmp_path):
    record(tmp_path, "-g", "--burst=320", recorded(), "work", 100)
    text = perf(tmp_path, "script", "-F", "ip,sym")
    assert re.search(r" leaf\n\s+\w+ left\n\s+\w+ compute\n\s+\w+ work_for\n", text)


def test_threads_are_sampled_by_their_cpu_time(tmp_path):
    record(tmp_path, "-F", 200, "--burst=32", recorded(), "threads")
    samples = read_perf_data(tmp_path / "perf.data")
    counts = Counter(sample.name for sample in samples)
    # Their 100 and 300 ms earn 20 and 60 samples, however long they wait for a processor. A
    # recorder that is itself kept waiting takes fewer.
    assert 0 < counts["short"] <= 25 and 0 < counts["long) R ("] <= 70
    assert len({sample.process for sample in samples}) == 1
    assert len({sample.thread for sample in samples if sample.name != "recorded"}) == 2


@pytest.mark.parametrize("case", [["exec", 150], ["orphan"]])
def test_follows_the_work(tmp_path, case):
    done = record(tmp_path, "--burst=64", recorded(), *case)
    assert done.out == "done\n" and done.err.count("\n") == 1 + done.err.count("note:")
    samples, symbols = read_perf_data(tmp_path / "perf.data"), Symbols(recorded())
    working = [sample for sample in samples if symbols[sample.branches[0][0]] in ("leaf", "left")]
    assert any(sample.thread == sample.process for sample in working)


def test_follows_dlopen(tmp_path):
    library = compiled("-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", PROGRAMS / "recorded.c",
                       name="plugin.so")
    record(tmp_path, "--burst=64", recorded(), "plugin", library)
    places = perf(tmp_path, "script", "-F", "ip,sym,dso")
    assert re.search(rf"(leaf|left|compute) \({library}\)", places)


def test_follows_code_that_changes(tmp_path):
    record(tmp_path, "--burst=32", recorded(), "rewrite")
    loops = [branch for sample in read_perf_data(tmp_path / "perf.data")
             for branch in sample.branches if branch[1] == 0x10000000 and branch[0] >> 28 == 1]
    assert set(loops) == {(0x10000002, 0x10000000), (0x10000003, 0x10000000)}
    assert loops == sorted(loops)


def test_a_fault_ends_only_the_burst(tmp_path):
    done = record(tmp_path, "-F", 300, "--burst=65536", "-o", "/dev/null", recorded(), "faults")
    assert done.out == "done\n"
    assert "(most by faults)" in done.err


def test_runs_through_the_clock(tmp_path):
    if open("/sys/devices/system/clocksource/clocksource0/current_clocksource").read() != "tsc\n":
        pytest.skip("reading this clock may take a system call")
    done = record(tmp_path, "--burst=64", recorded(), "clock")
    assert float(BURSTS.search(done.err)[1]) < 50


def test_a_recording_without_samples_is_valid(tmp_path):
    done = record(tmp_path, "-F", 1, "--duration=0.000001", "true")
    assert summary(done) == (0, 0, 0)
    assert read_perf_data(tmp_path / "perf.data") == []


def test_the_next_command_can_be_pasted(tmp_path):
    done = record(tmp_path, "--burst=32", "--format=perfscript", "-o", "it's $x", recorded(),
                  "work", 100)
    words = run("sh", "-c", "printf '%s\\n' " + done.err.split("next: ")[1]).out.splitlines()
    assert "--perfscript=it's $x" in words


@pytest.mark.parametrize("arguments, message", [
    ([], "nothing to record"),
    (["-p", 1, "true"], "both a command and -p"),
    (["-F", 0, "true"], "-F cannot be zero"),
    (["--burst=31", "true"], "give 32 or more"),
    (["--duration=0", "true"], "--duration must be above zero"),
    (["-p", 2**31 - 1], "there is no process 2147483647"),
    (["./absent"], "./absent: cannot run: No such file"),
    (["-z", "--format=perfscript", "touch", "ran"], "only perf.data can be compressed"),
    (["-o", "absent/out", "touch", "ran"], "absent/out: cannot create"),
])
def test_refuses_before_anything_runs(tmp_path, arguments, message):
    assert message in profkit("record", *arguments, cwd=tmp_path, status=1).err
    assert not list(tmp_path.iterdir())
