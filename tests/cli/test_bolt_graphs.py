"""Control-flow graphs, against those of llvm-bolt and the compiler's own assembly."""

import re

import pytest
from bolt_support import (ARM, FIXED, PROBES, bolt_graphs, control_flow, fixed_duktape,
                          graph_text, our_graphs, tool)
from support import PROFKIT, PROGRAMS, compiled, fuzz, llvm, run

BINARIES = {
    "duktape": fixed_duktape,
    "rust": lambda: compiled("-O", "-Clink-arg=-Wl,-q", PROGRAMS / "tokens.rs", compiler="rustc"),
    "fixed": lambda: control_flow(*FIXED),
    "small": lambda: control_flow("-Os", *FIXED),
    "pie": lambda: control_flow("-Wl,-q"),
    "pie without relocations": control_flow,
    "fixed without relocations": lambda: control_flow("-fno-pic", "-no-pie"),
    "gcc": lambda: control_flow("-Wl,-q", compiler="gcc"),
    "gcc with endbr": lambda: control_flow("-Wl,-q,-z,ibtplt", "-fcf-protection", compiler="gcc"),
    "aarch64": lambda: control_flow(*ARM),
    "exceptions": lambda: compiled("-O2", *FIXED, PROGRAMS / "unwinding.cc",
                                   compiler=llvm("clang++")),
    "gcc exceptions": lambda: compiled("-O2", "-Wl,-q", PROGRAMS / "unwinding.cc", compiler="g++"),
}


@pytest.mark.parametrize("name", BINARIES)
def test_graphs_are_those_of_bolt(name):
    binary = BINARIES[name]()
    theirs, ours = bolt_graphs.bolt_graphs(binary), our_graphs(binary)
    assert theirs.keys() <= ours.keys()
    simple = bolt_graphs.compare(theirs, ours, simple=True)
    assert simple.edges > 5
    assert simple.differing == []


@pytest.mark.parametrize("name", BINARIES)
def test_bolt_accepts_every_edge_and_call(name):
    assert bolt_graphs.stale_functions(BINARIES[name](), PROFKIT) == []


def test_an_edge_too_many_would_be_noticed(monkeypatch):
    binary = control_flow(*FIXED)
    fdata = bolt_graphs.every_edge(binary, PROFKIT) + "1 checked_table 0 1 checked_table 1 0 1\n"
    monkeypatch.setattr(bolt_graphs, "every_edge", lambda *_: fdata)
    assert bolt_graphs.stale_functions(binary) == ["checked_table"]


@pytest.mark.parametrize("flags", [FIXED, (), ("-O0",), ARM], ids=["fixed", "pie", "O0", "aarch64"])
def test_tables_have_the_targets_that_the_compiler_gave_them(flags):
    assembly = compiled("-O2", "-w", *flags, "-S", PROGRAMS / "control_flow.c").read_text()
    tables = re.findall(r"^\.LJTI\w+:\n((?:\s+\.(?:byte|long|quad).*\n)+)", assembly, re.M)
    wanted = [len(set(table.splitlines())) for table in tables]
    found = [len(set(re.findall(r"case \S+ -> (\S+)", graph_text(control_flow(*flags), function))))
             for function in ("checked_table", "table_in_loop")]
    assert found == wanted


def test_tables_of_gcc_without_optimization():
    text = graph_text(control_flow("-O0", compiler="gcc"), "checked_table")
    assert text.count("case") == 7


def test_aarch64_tables_whose_address_is_kept_on_the_stack():
    binary = compiled(*ARM, PROGRAMS / "spilled_tables.s")
    assert re.findall(r"case \S+ -> (\S+)", graph_text(binary, "spilled")) == \
        ["+0x3c", "+0x40", "+0x44", "+0x64", "+0x68"]


def test_labels_in_data_start_blocks():
    for binary in control_flow("-Wl,-q"), control_flow(*ARM):
        assert graph_text(binary, "computed_goto").count("address-taken") == 2


def test_fragments_join_their_own_parents():
    binary = BINARIES["gcc"]()
    for number in 1, 2:
        text = graph_text(binary, f"local/{number}")
        assert re.findall(r"^fragment (\S+)", text, re.M) == [f"local.cold/{number}"]
        assert re.search(rf"jump \S+ -> local.cold/{number}", text)


def test_calls_lead_to_landing_pads_in_other_fragments():
    text = graph_text(BINARIES["gcc exceptions"](), "_Z9cleans_upi")
    pads = re.findall(r"call \S+ -> _Z9may_throwi unwinds-to (\S+)", text)
    assert len(pads) == 2
    assert f"block {pads[0]} landing-pad" in text
    assert "fragment _Z9cleans_upi.cold/1" in text


def test_exception_tables_of_functions_that_clang_split():
    def unwinding_calls(*flags):
        binary = compiled("-O2", *FIXED, *flags, PROGRAMS / "unwinding.cc",
                          compiler=llvm("clang++"))
        return sorted(re.findall(r"-> (\S+) unwinds-to", graph_text(binary, ".*")))
    assert unwinding_calls("-fbasic-block-sections=all") == unwinding_calls() != []


def test_code_after_calls_that_never_return_is_dead():
    text = graph_text(control_flow("-O0", *FIXED), "dead_ends")
    for callee in "give_up", "abort@PLT":
        assert re.search(rf"call (\S+) -> {callee}\n    next \1 -> \S+ dead\n", text)
    assert not re.search(r"call (\S+) .*\n    next \1 .* dead",
                         graph_text(control_flow("-O0", *FIXED), "recursive"))


def test_tail_calls():
    text = graph_text(control_flow("-Os", *FIXED), "tail_calls")
    assert set(re.findall(r"tail-call \S+ -> (\S+)", text)) == {"twin", "computed_goto"}
    assert re.search(r"tail-call (\S+) .*\n    next \1 ", text), "one of them is conditional"
    assert "tail-call" in graph_text(control_flow(*FIXED), "indirect_tail_call")


def test_probes_lie_in_their_blocks():
    text = graph_text(control_flow(*PROBES), "recursive")
    assert re.search(r"block \+0x0 entry\n    probes 1\b", text)
    call_probe = re.search(r"call \S+ -> \S+ probe (\d+)", text)[1]
    block = next(block for block in text.split("  block") if "call" in block)
    assert call_probe in re.search(r"probes (.*)", block)[1].split()


def test_binaries_that_cannot_be_read(tmp_path):
    perf2bolt = tool("perf2bolt", tmp_path)
    binary = control_flow(*FIXED)
    run(llvm("llvm-strip"), binary, "-o", tmp_path / "stripped")
    run(llvm("llvm-objcopy"), "--only-keep-debug", binary, tmp_path / "debug")
    unlinked = compiled("-c", PROGRAMS / "control_flow.c")
    for path, cause in ((tmp_path / "stripped", "no symbol table"),
                        (tmp_path / "debug", "debug file"), (unlinked, "not a linked")):
        assert cause in perf2bolt("--print-cfg", path, status=1).err


def test_fuzz(tmp_path):
    names = "pie", "aarch64", "gcc exceptions"
    fuzz("bolt_graphs", [BINARIES[name]().read_bytes() for name in names], tmp_path, runs=1500)
