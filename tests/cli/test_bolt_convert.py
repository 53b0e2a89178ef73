"""perf2bolt and `gen --format=fdata`, against LLVM's perf2bolt and llvm-bolt."""

import re

import pytest
from bolt_support import (ARM, FIXED, SCRIPT, address_of, bolt, bolt_graphs, control_flow,
                          exact_profile, fdata_counts, fixed_duktape, graph_text, recording, tool)
from support import PROFKIT, PROGRAMS, compiled, fuzz, llvm, profkit, run


@pytest.fixture
def perf2bolt(tmp_path):
    return tool("perf2bolt", tmp_path)


def llvm_profile(directory, binary, *arguments):
    run(llvm("perf2bolt"), binary, *arguments, "-o", directory / "llvm.fdata")
    return (directory / "llvm.fdata").read_text()


def test_duktape_from_recording_to_optimized_binary(perf2bolt, tmp_path):
    binary, fdata = fixed_duktape(), tmp_path / "duktape.fdata"
    data = recording(binary, SCRIPT, 5)
    perf2bolt("-p", data, "-o", fdata, binary)  # As tc-build calls it.
    theirs = fdata_counts(llvm_profile(tmp_path, binary, "-p", data))
    ours = fdata_counts(fdata.read_text())
    assert len(theirs) > 100
    assert theirs <= ours
    assert ours.total() < 1.01 * theirs.total()
    for threads in 1, 5:
        assert profkit("gen", "--format=fdata", f"--binary={binary}", f"--perfdata={data}",
                       "-j", threads, "-o", "-").out == fdata.read_text()

    optimized = tmp_path / "optimized"
    done = run(llvm("llvm-bolt"), binary, "-data", fdata, "-o", optimized,
               "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions")
    assert "stale" not in done.out + done.err
    assert run(optimized, SCRIPT, 1).out == run(binary, SCRIPT, 1).out
    refusal = perf2bolt("-p", data, "-o", fdata, optimized, status=1).err
    assert "BOLT has already rewritten" in refusal


def test_position_independent_code_with_cold_fragments(perf2bolt, tmp_path):
    binary, fdata = control_flow("-Wl,-q", compiler="gcc"), tmp_path / "fdata"
    data = recording(binary, "long")
    perf2bolt("-p", data, "-o", fdata, binary)
    ours = fdata_counts(fdata.read_text())
    assert fdata_counts(llvm_profile(tmp_path, binary, "-p", data)) <= ours
    assert {"local/1", "local/2"} <= {edge.split()[1] for edge in ours}
    bolt(binary, fdata)


def test_perf_script_text(perf2bolt, tmp_path):
    binary = control_flow(*FIXED)
    data = recording(binary, "long")
    text = run("perf", "script", "-F", "pid,ip,brstack", "--show-mmap-events", "-i", data).stdout
    assert perf2bolt("-p", "-", "-o", "-", binary, stdin=text).out == \
        perf2bolt("-p", data, "-o", "-", binary).out


@pytest.mark.parametrize("flag", ["-ba", "-nl"])
def test_plain_samples(perf2bolt, tmp_path, flag):
    binary, fdata = control_flow(*FIXED), tmp_path / "fdata"
    data = recording(binary, "long")
    perf2bolt(flag, "-p", data, "-o", fdata, binary)
    marker, *ours = fdata.read_text().splitlines()
    assert marker.startswith("no_lbr")
    assert sorted(ours) == sorted(llvm_profile(tmp_path, binary, flag, "-p", data).splitlines()[1:])
    bolt(binary, fdata)


def test_pid(perf2bolt):
    binary = control_flow(*FIXED)
    data = recording(binary, "long")
    pid = int(run("perf", "script", "-F", "pid", "-i", data).out.split()[0])
    arguments = "-p", data, "-o", "-", binary
    assert perf2bolt(f"--pid={pid}", *arguments).out == perf2bolt(*arguments).out
    assert perf2bolt(f"--pid={pid + 1}", *arguments, status=1).out == ""


def test_yaml_is_left_to_bolt(perf2bolt, tmp_path):
    binary = control_flow(*FIXED)
    data = recording(binary, "long")
    done = perf2bolt("-p", data, "-o", "F.fdata", "-w", "it's.yaml", "--strict=false", binary,
                     cwd=tmp_path, status=1)  # As Wax calls it.
    assert "LLVM's internals" in done.err
    command = re.search(r"convert the fdata: llvm-bolt (.*)", done.err)[1]
    run("sh", "-c", f"{llvm('llvm-bolt')} {command}", cwd=tmp_path)
    assert "table_in_loop" in (tmp_path / "it's.yaml").read_text()
    assert "-data FDATA -w - " in perf2bolt("--aggregate-only", "--profile-format=yaml", "-p", data,
                                            "-o", "-", binary, status=1).err


def test_another_build_is_refused(perf2bolt, tmp_path):
    data = recording(control_flow(*FIXED), "long")
    other, output = control_flow("-O0", *FIXED), tmp_path / "fdata"
    perf2bolt("-p", data, "-o", output, other, status=1)
    done = perf2bolt("--ignore-build-id", "-p", data, "-o", output, other, status=1)
    assert "do not fit the code" in done.err
    assert not output.exists()


def test_an_input_is_never_replaced(perf2bolt, tmp_path):
    text = tmp_path / "text"
    text.write_text("S 1000 1\n")
    assert "replace an input" in perf2bolt("--pa", "-p", text, "-o", text, control_flow(*FIXED),
                                           status=1).err


def aggregated_lines(binary):
    """Traces through `recursive` and `locked`, in every form."""
    start, text = address_of(binary, "recursive"), graph_text(binary, "recursive")
    call = start + int(re.search(r"call (\S+)", text)[1], 16)
    last = start + int(re.search(r"block (\S+) returns", text)[1], 16)
    locked, text = address_of(binary, "locked"), graph_text(binary, "locked")
    locked_end = locked + int(re.search(r"block (\S+) returns", text)[1], 16)
    return [f"T {call:x} {start:x} {call:x} 5", f"B {call:x} {start:x} 7 2",
            f"F {start:x} {last:x} 100", f"f {call + 5:x} {last:x} 1000",
            f"r {call + 5:x} {last:x} 10000", f"R 0 {call + 5:x} {last:x} 100000",
            f"T X:7f0000001000 {locked:x} {locked_end:x} 3"]


def test_pre_aggregated_input(perf2bolt, tmp_path):
    binary, text, fdata = control_flow(*FIXED), tmp_path / "text", tmp_path / "fdata"
    lines = aggregated_lines(binary)
    text.write_text("".join(f"{line}\n" for line in lines))
    perf2bolt("--pa", "-p", text, "-o", fdata, binary)
    assert sorted(fdata.read_text().splitlines()) == \
        sorted(llvm_profile(tmp_path, binary, "--pa", "-p", text).splitlines())
    assert "1 recursive 0 2 12\n" in fdata.read_text()
    bolt(binary, fdata)

    saved = "\ufeff# by hand\r\n\r\n" + "".join(f" {line} \r\n" for line in lines)
    assert perf2bolt("--pa", "-p", "-", "-o", "-", binary, stdin=saved).out == fdata.read_text()


@pytest.mark.parametrize("flags", [FIXED, ARM], ids=["x86-64", "aarch64"])
def test_every_branch_and_run_is_converted_as_perf2bolt_does(perf2bolt, tmp_path, flags):
    binary, text, fdata = control_flow(*flags), tmp_path / "text", tmp_path / "fdata"
    lines = []
    for kind, place, *rest in bolt_graphs.our_lines(binary, PROFKIT):
        if kind == "function":
            start = int(rest[1], 16)
        elif kind in ("next", "jump", "case") and "dead" not in rest:
            source, target = start + int(place, 16), start + int(rest[1], 16)
            lines.append(f"F {source:x} {target:x} {len(lines) + 1}\n" if kind == "next" else
                         f"B {source:x} {target:x} {len(lines) + 1} 1\n")
    text.write_text("".join(lines))
    perf2bolt("--pa", "-p", text, "-o", fdata, binary)
    ours = fdata_counts(fdata.read_text())
    assert len(ours) > 40
    assert ours == fdata_counts(llvm_profile(tmp_path, binary, "--pa", "-p", text))
    bolt(binary, fdata)


def test_a_call_to_a_label_does_not_cost_the_function_its_profile(perf2bolt, tmp_path):
    binary, fdata = compiled(*FIXED, PROGRAMS / "inner_call.s"), tmp_path / "fdata"
    main = address_of(binary, "main")
    text = f"T {main + 2:x} {main + 12:x} {main + 14:x} 7\nB {main + 7:x} {main + 11:x} 7 0\n"
    perf2bolt("--pa", "-p", "-", "-o", fdata, binary, stdin=text)
    assert fdata.read_text() == "1 main 7 1 main b 0 7\n"
    bolt(binary, fdata)


def test_pre_aggregated_input_is_not_taken_for_perf_script(perf2bolt, tmp_path):
    binary, text = control_flow(*FIXED), tmp_path / "text"
    text.write_text("E cycles\n" + "".join(f"{line}\n" for line in aggregated_lines(binary)))
    assert "add --pa" in perf2bolt("-p", text, "-o", "-", binary, status=1).err


def test_imputed_fall_throughs(perf2bolt, tmp_path):
    binary, text = control_flow(*FIXED), tmp_path / "text"
    text.write_text("".join(f"{line}\n" for line in aggregated_lines(binary)[:2]))
    arguments = "--pa", "--impute-trace-fall-through", "-p", text
    ours = fdata_counts(perf2bolt(*arguments, "-o", "-", binary).out)
    assert ours == fdata_counts(llvm_profile(tmp_path, binary, *arguments))
    assert list(ours.values()) == [12, 12]


def test_records_that_do_not_fit_are_left_out(perf2bolt, tmp_path):
    binary, fdata = control_flow(*FIXED), tmp_path / "fdata"
    start = address_of(binary, "recursive")
    lines = [*aggregated_lines(binary), f"B {start:x} {start + 1:x} 1 0",
             f"F {start + 8:x} {start:x} 9"]
    done = perf2bolt("--pa", "-p", "-", "-o", fdata, binary, stdin="\n".join(lines) + "\n")
    assert "left out 1 branches and 9 runs" in done.err
    bolt(binary, fdata)


def test_samples_alone_give_a_warning(perf2bolt):
    binary = control_flow(*FIXED)
    done = perf2bolt("--pa", "-p", "-", "-o", "-", binary,
                     stdin=f"E cycles\nS {address_of(binary, 'main') + 1:x} 4\nS 10 1\n")
    assert done.out == "no_lbr cycles\n1 main 1 4\n"
    assert "no branch records" in done.err


@pytest.mark.parametrize("text, message", [
    ("B 10 20 1\n", ":1: expected 'B FROM TO COUNT MISPREDICTIONS'"),
    ("F 10 20 1\nF 10 2g 1\n", ":2: expected 'F START END COUNT'"),
    ("F 10 20 1\nQ 1\n", ":2: expected a pre-aggregated record"),
    ("F 10 20 1\nF 10 20 1", ":2: the last line has no line ending"),
    ("F 10 20 1\nE c\1c\n", ":2: the name of an event holds a control character"),
    ("F 10 20 1\n", "the profile would be empty"),
])
def test_bad_pre_aggregated_input(perf2bolt, text, message):
    assert message in perf2bolt("--pa", "-p", "-", "-o", "-", control_flow(*FIXED), stdin=text,
                                status=1).err


def test_every_edge_that_ran_is_in_our_graph():
    binary = control_flow(*FIXED)
    edges = set()
    for kind, place, *rest in map(str.split, graph_text(binary, ".*").splitlines()):
        if kind == "function":
            function = place
        elif kind in ("next", "jump", "case") and "dead" not in rest:
            edges.add((function, int(rest[1], 16)))
    ran = {(words[4], int(words[5], 16))
           for words in map(str.split, exact_profile(binary).read_text().splitlines())
           if words[1] == words[4] and words[5] != "0"}
    assert len(ran) > 20
    assert ran <= edges


def test_fuzz(tmp_path):
    fuzz("bolt_aggregated", [b"E cycles\nS 10 1\nB a:10 20 3 1\nT -1 20 -1 5\nr 0x20 30 1\n"],
         tmp_path)
