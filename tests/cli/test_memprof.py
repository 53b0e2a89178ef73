"""Heap profiles, beside llvm-profdata, and as clang uses them."""

import re
import struct

import instr_support
import pytest
from browser import opened
from instr_support import Function
from support import PROGRAMS, cached, compiled, fuzz, llvm, profdata, profkit, run
from test_report import parts

SOURCE = PROGRAMS / "allocating.cc"
PLAIN = ["-O1", "-gmlt", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer",
         "-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls"]
FLAGS = [*PLAIN, "-fmemory-profile", "-Wl,--build-id"]
YAML = """---
HeapProfileRecords:
  - GUID: foo
    AllocSites:
      - Callstack:
          - { Function: foo, LineOffset: 4294967295, Column: 4294967295, IsInlineFrame: true }
          - { Function: 0x1234567812345678, LineOffset: 2, Column: 4, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 5, TotalLifetime: 300000,
                        TotalLifetimeAccessDensity: 1 }
    CallSites:
      - Frames:
          - { Function: foo, LineOffset: 1, Column: 2, IsInlineFrame: false }
        CalleeGuids: [ a, b, c, d, e, f, g, 0x1 ]
  - GUID: 0x5
DataAccessProfiles:
  SampledRecords:
    - { Symbol: abc.llvm.1, AccessCount: 100, Locations: [{ FileName: "a b:.h", Line: 3 }] }
    - { Hash: 101010, AccessCount: 200 }
  KnownColdSymbols: [ foo, "true" ]
  KnownColdStrHashes: [ 999, 3 ]
...
"""


def program(version=22, *flags):
    return compiled(*FLAGS, *(flags or ["-no-pie"]), SOURCE, compiler=llvm("clang++", version))


def raw(binary, *arguments):
    def make(directory):
        run(binary, *arguments, cwd=directory, env={"MEMPROF_OPTIONS": "log_path=run"})
        written, = directory.glob("run.*")
        written.rename(directory / "raw")
    return cached([binary, *arguments], make) / "raw"


def merged(tool, path, *arguments, **options):
    tool("merge", *arguments, "-o", path, **options)
    return path


def records(path):
    """What LLVM reads in an indexed profile. The order of the functions is the hash table's."""
    text = profdata("show", "--memory", path).out.removesuffix("...\n")
    return sorted(re.split(r"^(?=  - GUID|Data)", text, flags=re.M))


def hints(profile, version=22):
    """The allocations' marks, with a second for clang's 200 as the lifetime of a cold one."""
    use = "-fmemory-profile-use" if version > 16 else "-fprofile-use"
    lifetime = "ave" if version > 16 else "min"
    code = run(llvm("clang++", version), *PLAIN, f"{use}={profile}", "-mllvm",
               f"-memprof-{lifetime}-lifetime-cold-threshold=1", "-S", "-emit-llvm", SOURCE,
               "-o", "-").out
    return re.sub(r"ProfileSummary.*", "", code)


@pytest.mark.parametrize("version, flags, arguments", [
    (22, [], []), (22, ["-pie", "-fPIE"], []), (19, [], []), (22, [], ["dump"]),
    (22, ["-no-pie", "-mllvm", "-memprof-histogram"], []),
], ids=["22", "pie", "19", "two dumps", "histograms"])
def test_a_raw_profile_is_shown_as_llvm_shows_it(version, flags, arguments):
    binary = program(version, *flags)
    words = ["show", "--memory", raw(binary, *arguments), "--profiled-binary", binary]
    # LLVM prints a pointer of its own, and of two dumps loses the second one's tallies of CPUs.
    unlike = r"(AccessHistogram|Num\w+Cpu|NumLifetimeOverlaps): \d+"
    ours, theirs = (re.sub(unlike, "", tool(*words).out) for tool in (profkit, profdata))
    assert ours == theirs and "SymbolName: _ZL7inlinedi" in ours
    assert ("AccessHistogramValues" in ours) == ("-memprof-histogram" in flags)


@pytest.mark.parametrize("options", [[], ["--memprof-version=2"], ["--memprof-version=4"],
                                     ["--memprof-full-schema"]])
def test_each_version_holds_what_llvms_does(tmp_path, options):
    words = [raw(program()), "--profiled-binary", program(), *options]
    theirs = merged(profdata, tmp_path / "theirs", *words)
    assert records(merged(profkit, tmp_path / "ours", *words)) == records(theirs)
    assert profkit("show", "--memory", theirs).out == profdata("show", "--memory", theirs).out
    # LLVM drops the heap profile of an indexed input.
    assert records(merged(profkit, tmp_path / "again", theirs)) == records(theirs)


@pytest.mark.parametrize("version", [16, 19, 22])
def test_clang_marks_the_same_allocations(tmp_path, version):
    words = [raw(program(version)), "--profiled-binary", program(version)]
    theirs = merged(profdata, tmp_path / "theirs", *words, version=version)
    expected = hints(theirs, version)
    assert '"cold"' in expected and '"notcold"' in expected
    assert hints(merged(profkit, tmp_path / "ours", *words), version) == expected
    assert hints(merged(profkit, tmp_path / "again", theirs), version) == expected


def test_several_runs_keep_their_contexts_and_all_their_calls(tmp_path):
    words = [raw(program()), raw(program(), "more"), "--profiled-binary", program()]
    ours = merged(profkit, tmp_path / "ours", *words, "-j=1")
    assert merged(profkit, tmp_path / "threads", *words, "-j=4").read_bytes() == ours.read_bytes()
    # LLVM 22 keeps only the first run that each of its threads reads.
    theirs = merged(profdata, tmp_path / "theirs", *words, "-j=2")
    shown = [profdata("show", "--memory", path).out for path in (ours, theirs)]
    assert shown[0].count("- Callstack:") == shown[1].count("- Callstack:")
    # LLVM keeps only the calls of the first run, so the second one's own context cannot be found.
    assert shown[0].count("- Frames:") == shown[1].count("- Frames:") + 1


def test_a_library_is_symbolized_too(tmp_path):
    library = compiled(*FLAGS, "-DLIBRARY", "-shared", "-fPIC", SOURCE, compiler=llvm("clang++"))
    binary = program(22, "-Wl,--no-as-needed", library)
    words = ["show", raw(binary), "--profiled-binary", binary]
    assert "_Z12from_libraryi" not in profkit(*words).out
    assert "_Z12from_libraryi" in profkit(*words, "--profiled-binary", library).out


def test_counters_and_a_heap_profile_share_a_file(tmp_path):
    counters = tmp_path / "counters"
    counters.write_text(instr_support.text_profile([Function("main", [1, 2])]))
    words = [counters, raw(program()), "--profiled-binary", program()]
    ours = merged(profkit, tmp_path / "ours", *words)
    theirs = merged(profdata, tmp_path / "theirs", *words)
    assert records(ours) == records(theirs)
    shown = profkit("show", "--all-functions", "--counts", ours)
    assert shown.out == profdata("show", "--all-functions", "--counts", theirs).out
    assert "also holds a heap profile" in shown.err
    assert "cannot hold both" in profkit("merge", "--text", ours, status=1).err


def test_yaml_goes_round(tmp_path):
    (tmp_path / "yaml").write_text(YAML)
    theirs = merged(profdata, tmp_path / "theirs", tmp_path / "yaml", "--memprof-version=4")
    shown = profdata("show", "--memory", theirs).out
    assert profkit("show", "--memory", theirs).out == shown
    for text in (YAML, shown, profkit("merge", "--text", theirs).out,
                 "\ufeff\n" + YAML.replace("\n", "\r\n").rstrip()):
        assert records(merged(profkit, tmp_path / "ours", "-", stdin=text)) == records(theirs)
    assert "would lose" in profkit("merge", theirs, "--memprof-version=3", status=1).err


def test_a_weight_multiplies_the_totals(tmp_path):
    (tmp_path / "yaml").write_text(YAML)
    text = profkit("merge", "--text", f"--weighted-input=3,{tmp_path}/yaml", tmp_path / "yaml").out
    assert re.findall(r"(?:TotalSize|AccessCount): +(\d+)", text) == ["5", "15", "800", "400"]
    assert "AllocCount overflows" in profkit(
        "merge", f"--weighted-input={1 << 32},{tmp_path}/yaml", status=1).err


def test_a_datum_keeps_the_locations_of_every_input(tmp_path):
    (tmp_path / "yaml").write_text(YAML)
    text = profkit("merge", "--text", tmp_path / "yaml", tmp_path / "yaml", "-",
                   stdin=YAML.replace("Line: 3", "Line: 9")).out
    assert re.findall(r" Line: +(\d+)", text) == ["3", "9"]


@pytest.mark.parametrize("keys", ["", "Hash: 1, Symbol: a,"])
def test_a_datum_has_one_name(keys):
    assert ":18: a sampled record needs either" in profkit(
        "merge", "--text", "-", stdin=YAML.replace("Hash: 101010,", keys), status=1).err


def test_the_report_lists_contexts(tmp_path):
    binary, page = program(), tmp_path / "page.html"
    indexed = merged(profkit, tmp_path / "indexed", raw(binary), "--profiled-binary", binary)
    found = []
    for profile in (indexed, raw(binary)):
        profkit("report", profile, "--profiled-binary", binary, "-o", page)
        found.append(parts(page))
        rows = found[-1]["Allocations rows"]
        assert sum(row[1] for row in rows) == found[-1]["Total"] and rows[0][1:3] == [4096, 1]
        assert rows[0][3] >= 1000 and rows[0][4] == 0
    assert found[0]["Total"] == found[1]["Total"]
    assert [row[6] for row in rows if row[1] == 1000] == [100000]
    with opened(page) as seen:
        assert seen.see("texts('#allocations tbody tr:first-child .symbol')") == [
            "inlined(int)", "make(int)", "main"]
        assert "Total, inlined" in seen.point(".frame", "inlined")[1]
    assert "main;make(int);inlined(int) 5096\n" in profkit(
        "export", raw(binary), "--profiled-binary", binary).out


def test_each_context_counts_once_whichever_records_list_it():
    def context(size, *names):
        frames = [f"{{Function: {name}, LineOffset: 1, Column: 1, IsInlineFrame: {inlined}}}"
                  for name, inlined in zip(names, ["true", "false"])]
        return f"{{Callstack: [{', '.join(frames)}], MemInfoBlock: {{TotalSize: {size}}}}}"
    outer_only, in_both = context(1, "a", "f"), context(20, "g", "f")
    once, twice = context(300, "f", "f"), context(4000, "g", "g")
    text = f"""HeapProfileRecords:
      - {{GUID: f, AllocSites: [{once}, {outer_only}, {in_both}]}}
      - {{GUID: g, AllocSites: [{twice}, {twice}, {in_both}]}}"""
    assert sorted(profkit("export", "-", stdin=text).out.splitlines()) == [
        "f;a 1", "f;f 300", "f;g 20", "g;g 4000"]


def test_what_is_refused(tmp_path):
    binary, profile = program(), raw(program())
    content = profile.read_bytes()
    bare = compiled("-O1", "-gmlt", "-fmemory-profile", "-Wl,--build-id", SOURCE,
                    compiler=llvm("clang++"))
    (tmp_path / "idle.cc").write_text("int idle() { return 0; }")
    run(llvm("clang++"), *PLAIN, "-c", "idle.cc", cwd=tmp_path)
    (tmp_path / "main.cc").write_text("int main() { delete new int; }")
    run(llvm("clang++"), "-fmemory-profile", "-Wl,--build-id", "main.cc", "idle.o", cwd=tmp_path)
    (tmp_path / "unlocated").write_bytes(
        run(tmp_path / "a.out", env={"MEMPROF_OPTIONS": "log_path=stdout"}).stdout)
    (tmp_path / "joined").write_bytes(content + raw(binary, "more").read_bytes())
    (tmp_path / "cut").write_bytes(content[:-8])
    (tmp_path / "new").write_bytes(content[:8] + struct.pack("<Q", 6) + content[16:])
    (tmp_path / "yaml").write_text(YAML.replace("TotalSize", "Size"))
    for words, cause in [
            ([profile], "--profiled-binary"),
            ([profile, "--profiled-binary", program(19)], "of another program"),
            ([profile, "--profiled-binary", "/bin/true"], "debug information"),
            ([raw(bare), "--profiled-binary", bare], "-fdebug-info-for-profiling"),
            ([profile, "--profiled-binary", binary, "--function=f"], "cannot be filtered"),
            ([profile, "--profiled-binary", binary, "--llvm=14"], "would lose the heap profile"),
            (["unlocated", "--profiled-binary", "a.out"], "no call stack passes through"),
            (["joined", "--profiled-binary", binary], "instead of joining"),
            (["cut", "--profiled-binary", binary], "cut: byte 0"),
            (["new", "--profiled-binary", binary], "version 6"),
            (["yaml"], "yaml:8: unknown key 'Size'")]:
        (tmp_path / "output").write_text("kept")
        assert cause in profkit("merge", *words, "-o", "output", cwd=tmp_path, status=1).err
        assert (tmp_path / "output").read_text() == "kept"


def test_fuzz_briefly(tmp_path, monkeypatch):
    words = [raw(program()), "--profiled-binary", program()]
    seeds = [YAML.encode(), raw(program()).read_bytes(),
             profkit("merge", "-", stdin=YAML).stdout,
             *(profkit("merge", *words, f"--memprof-version={n}").stdout for n in (0, 2, 3))]
    monkeypatch.setenv("PROFKIT_FUZZ_BINARY", str(program()))
    fuzz("heap", seeds, tmp_path, runs=3000)
