"""Recordings of binaries that BOLT rewrote, against LLVM's perf2bolt and llvm-bolt."""

import re

import pytest
from bolt_support import (FIXED, PROBES, SCRIPT, address_of, bolt, control_flow, fdata_counts,
                          fixed_duktape, recording, tool)
from support import PROGRAMS, cached, compiled, fuzz, llvm, profkit, run

LAYOUT = ("-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
          "-split-all-cold")
LONG = ("long",)


@pytest.fixture
def perf2bolt(tmp_path):
    return tool("perf2bolt", tmp_path)


def saved(text, name):
    return cached([text, name], lambda directory: (directory / name).write_text(text)) / name


def rewritten(binary, arguments, *flags, version=22):
    def make(directory):
        profkit("gen", "--format=fdata", f"--binary={binary}",
                f"--perfdata={recording(binary, *arguments)}", "-o", directory / "fdata")
        run(llvm("llvm-bolt", version), binary, "-data", directory / "fdata", *LAYOUT, *flags,
            "-o", directory / "rewritten")
    return cached(["rewritten", binary, *arguments, *flags, version], make) / "rewritten"


def convert(converter, directory, name, binary, *arguments):
    """The fdata's counts, and the YAML as sorted words for each function."""
    fdata, yaml = directory / f"{name}.fdata", directory / f"{name}.yaml"
    converter(binary, *arguments, "--ignore-build-id", "-o", fdata, "-w", yaml)
    mark, text = fdata.read_text().split("\n", 1)
    assert mark == "boltedcollection"
    whole = profkit("merge", yaml, "-o", "-").out
    names = {number: name for name, number in re.findall(r"name: +(\S+)\s+fid: +(\d+)", whole)}
    whole = re.sub(r"fid: +(\d+)", lambda found: f"fid: {names.get(found[1])}", whole)
    whole = re.sub(r"extern: +\d+", "", whole)  # LLVM leaves out entries from outside.
    functions = whole.split("\n  - name:")[1:]
    return fdata_counts(text), {function.split()[0]: sorted(re.findall(r"\w+: +[^\s,]+", function))
                                for function in functions}


def llvm_perf2bolt(*arguments):
    run(llvm("perf2bolt"), *arguments)


@pytest.mark.parametrize("build", ["clang", "gcc"])
def test_fdata_and_yaml_equal_llvms(perf2bolt, tmp_path, build):
    original = control_flow(*FIXED) if build == "clang" else control_flow("-Wl,-q", compiler="gcc")
    # Not by heat, which may swap the two functions named `local`.
    binary = rewritten(original, LONG, "--enable-bat", "-lite=0", "-reorder-functions=none")
    data = recording(binary, *LONG)
    ours = convert(perf2bolt, tmp_path, "ours", binary, "-p", data)
    theirs = convert(llvm_perf2bolt, tmp_path, "llvm", binary, "-p", data)
    # The table lacks one of its blocks. LLVM misplaces the calls, and BOLT discards it.
    del ours[1]["tail_calls"], theirs[1]["tail_calls"]
    assert ours == theirs
    assert len(ours[0]) > 50 and "checked_table" in ours[1]
    bolt(original, tmp_path / "ours.fdata")
    bolt(original, tmp_path / "ours.yaml")
    assert perf2bolt(binary, "-p", data, "--profile-format=yaml", "-o", "-").out == \
        (tmp_path / "ours.yaml").read_text()


def test_a_binary_without_relocations_is_rewritten_in_place(perf2bolt, tmp_path):
    original = control_flow(compiler="gcc")
    binary = rewritten(original, LONG, "--enable-bat", "-reorder-functions=none")
    data = recording(binary, *LONG)
    perf2bolt(binary, "-p", data, "-o", tmp_path / "ours")
    llvm_perf2bolt(binary, "-p", data, "--ignore-build-id", "-o", tmp_path / "llvm")
    assert {*(tmp_path / "llvm").read_text().splitlines()} <= \
        {*(tmp_path / "ours").read_text().splitlines()}
    bolt(original, tmp_path / "ours")


def test_duktape_runs_cold_fragments_and_code_that_was_left(perf2bolt, tmp_path):
    original = fixed_duktape()
    other = saved("for (var i = 0, s = 0; i < 300000; i++) s += i % 7;", "other.js")
    binary = rewritten(original, (other, 1), "--enable-bat")
    data = recording(binary, SCRIPT, 5)
    perf2bolt(binary, "-p", data, "-o", tmp_path / "ours")
    llvm_perf2bolt(binary, "-p", data, "--ignore-build-id", "-o", tmp_path / "llvm")
    ours, theirs = (fdata_counts((tmp_path / name).read_text().split("\n", 1)[1])
                    for name in ("ours", "llvm"))
    assert theirs <= ours and not any(".cold" in edge for edge in ours)
    interpreter = "1 duk__js_execute_bytecode_inner/"
    assert all(theirs[edge] == ours[edge] for edge in ours if edge.startswith(interpreter))
    done = perf2bolt(binary, "-p", data, "-o", "-", "-w", tmp_path / "yaml", status=1)
    assert "BOLT left no hashes" in done.err and "-lite=0" in done.err
    assert done.out == (tmp_path / "ours").read_text() and not (tmp_path / "yaml").exists()


def test_the_steps_of_a_promoted_call_are_left_out(perf2bolt, tmp_path):
    source = saved("int one(int x) { return x + 1; }\nint (*volatile call)(int) = one;\n"
                   "int main(void) { volatile int x = 0;\n"
                   "for (int i = 0; i < 60000000; i++) x = call(i); }\n", "promoted.c")
    original = compiled("-O2", *FIXED, source)
    binary = rewritten(original, (), "--enable-bat", "-lite=0", "-indirect-call-promotion=all")
    assert re.search(r"call\w* +\w+ <one>", run("objdump", "-d", binary).out)
    perf2bolt(binary, "-p", recording(binary), "-o", tmp_path / "fdata", "-w", tmp_path / "yaml")
    bolt(original, tmp_path / "fdata")
    # The loop is one block, which goes round once for each call.
    text = (tmp_path / "yaml").read_text()
    calls, rounds = (sum(map(int, re.findall(rf"{key}, cnt: (\d+)", text)))
                     for key in (r"fid: \d+", "bid: 1"))
    assert calls and rounds == pytest.approx(calls, rel=0.2)
    bolt(original, tmp_path / "yaml")


def test_second_entry_points(perf2bolt, tmp_path):
    main = saved("int outer(int), inner(int);\nint main(void) { volatile int x = 0;\n"
                 "for (int i = 0; i < 30000000; i++) x = i % 3 ? outer(i) : inner(i); }\n",
                 "main.c")
    original = compiled("-O2", *FIXED, main, PROGRAMS / "second_entry.s")
    binary = rewritten(original, (), "--enable-bat", "-lite=0")
    data = recording(binary)
    ours = convert(perf2bolt, tmp_path, "ours", binary, "-p", data)
    assert ours == convert(llvm_perf2bolt, tmp_path, "llvm", binary, "-p", data)
    assert "disc: 1" in ours[1]["main"]
    bolt(original, tmp_path / "ours.yaml")


def test_functions_of_one_name_and_file_keep_their_counts_when_swapped(perf2bolt, tmp_path):
    original = control_flow(*FIXED)
    order = tmp_path / "order"
    order.write_text("local/2\ntwin\nlocal/1\n")
    binary = rewritten(original, LONG, "--enable-bat", "-lite=0", "-reorder-functions=user",
                       f"-function-order={order}")
    text = perf2bolt(binary, "-p", recording(binary, *LONG), "-o", "-").out
    assert set(re.findall(r"^1 twin \w+ 1 (local\S+)", text, re.M)) == {"local/control_flow.c/2"}


def test_plain_samples_in_a_cold_fragment(perf2bolt, tmp_path):
    original = control_flow(*FIXED)
    binary = rewritten(original, LONG, "--enable-bat")
    cold = int(re.search(r"(\w+) t dead_ends\.cold", run("nm", binary).out)[1], 16)
    (tmp_path / "text").write_text(f"E cycles\nS {cold:x} 7\nS {address_of(binary, 'main'):x} 2\n")
    fdata = perf2bolt(binary, "--pa", "-ba", "-p", tmp_path / "text", "-o", "-", "-w",
                      tmp_path / "yaml").out
    offset = re.fullmatch(r"no_lbr cycles\nboltedcollection\n1 dead_ends (\w+) 7\n1 main 0 2\n",
                          fdata)[1]
    graph = profkit("gen", "--format=fdata", "--print-cfg", "--print-only=^dead_ends$",
                    f"--binary={original}").out
    assert offset != "0" and f"block +0x{offset}" in graph
    assert re.search(r"events: +7\n", (tmp_path / "yaml").read_text())
    bolt(original, tmp_path / "yaml")


def test_the_table_of_llvm_19(perf2bolt, tmp_path):
    original = control_flow(*FIXED)
    binary = rewritten(original, LONG, "--enable-bat", "-lite=0", version=19)
    perf2bolt(binary, "-p", recording(binary, *LONG), "-o", tmp_path / "fdata")
    assert "1 table_in_loop" in (tmp_path / "fdata").read_text()
    bolt(original, tmp_path / "fdata")


@pytest.mark.parametrize("flags", [("--enable-bat",), ()])
def test_match_takes_the_recording_with_the_rewritten_binary(tmp_path, flags):
    old, new = control_flow(*PROBES), control_flow("-O3", *PROBES)
    binary = rewritten(old, LONG, *flags)
    output = tmp_path / "fdata"
    profkit("match", f"--old-binary={binary}", f"--binary={new}", "--min-matched=95",
            recording(binary, *LONG), "-o", output)
    bolt(new, output)
    for arguments in ([f"--old-binary={binary}", f"--binary={new}"],
                      [f"--old-binary={new}", f"--binary={binary}"]):
        done = profkit("match", *arguments, output, "-o", tmp_path / "other", status=1)
        assert "name the binary that BOLT was given" in done.err


def table_of(binary):
    """Its offset in the file, and its bytes."""
    sections = run("readelf", "-SW", binary).out
    start, size = (int(field, 16) for field in
                   re.search(r"\.note\.bolt_bat +NOTE +\w+ (\w+) (\w+)", sections).groups())
    return start, binary.read_bytes()[start:start + size]


def test_a_damaged_table_is_refused_with_its_place(perf2bolt, tmp_path):
    binary = rewritten(control_flow(*FIXED), LONG, "--enable-bat")
    (start, table), damaged = table_of(binary), tmp_path / "rewritten"
    contents = bytearray(binary.read_bytes())
    contents[start + 4:start + 8] = (len(table) // 2).to_bytes(4, "little")
    damaged.write_bytes(contents)
    done = perf2bolt(damaged, "-p", recording(binary, *LONG), "-o", tmp_path / "fdata", status=1)
    place = int(re.search(r"byte (\d+): .* address translation table", done.err)[1])
    assert start < place < start + len(table) and not (tmp_path / "fdata").exists()


def test_fuzz(tmp_path):
    _, table = table_of(rewritten(control_flow(*FIXED), LONG, "--enable-bat"))
    fuzz("bolt_translation", [table], tmp_path)
