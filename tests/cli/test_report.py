"""`report`, as a browser shows it, and `export`, as pprof reads it."""

import gzip
import json
import re

import instr_support
import pytest
from browser import opened, rendered
from instr_support import IR, VTABLES, Function, raw_profiles
from sample_profiles import KINDS, generated, ours, saved
from support import corpus_files, fuzz, profdata, profkit, run

CONTEXTS = """[main]:0:1
 1: 10 _ZN2ns5parseEPKc:6 skip:2
[main:1 @ _ZN2ns5parseEPKc]:0:6
 1: 40
 2: 10 _ZN2ns5parseEPKc:1
[main:1 @ _ZN2ns5parseEPKc:2 @ _ZN2ns5parseEPKc]:0:1
 1: 15
[main:1 @ skip]:0:2
 1: 25
"""
NESTED = """main:0:1
 1: 10
 2: _Z1fi:0
  1: 20
  2: g:0
   1: 30
 3: _Z1fi:0
  1: 1
g:0:1
 1: 4
"""
FDATA = """1 main 4 1 main 10 0 70
1 main 12 1 _Z1fi/a.cc/1 0 0 9
1 main 12 1 g 0 0 3
1 _Z1fi/a.cc/1 2 1 _Z1fi/a.cc/1 8 1 30
1 _Z1fi/a.cc/1 9 1 main 14 0 9
0 [unknown] 0 1 main 0 0 1
"""
YAML = """---
header: {profile-version: 1, binary-name: a, profile-flags: [lbr]}
functions:
  - {name: main, fid: 1, hash: 0x1, exec: 1, nblocks: 3, blocks: [
      {bid: 1, insns: 4, succ: [{bid: 2, cnt: 70}], calls: [
        {off: 0x1, fid: 2, cnt: 9}, {off: 0x1, fid: 1, cnt: 3}, {off: 0x6, fid: 2, cnt: 5}]}]}
  - {name: 'g(*2)', fid: 2, hash: 0x2, exec: 14, nblocks: 1}
...
"""


def report(directory, profile, *options):
    page = directory / "report.html"
    if isinstance(profile, (str, bytes)):
        profile = saved(directory, "profile", profile)
    assert profkit("report", profile, *options, "-o", page).err == ""
    return page


def parts(page):
    """The page's data without a browser: figures by title, and tables as rows with names."""
    data = json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(), re.S)[1])
    names = [entry if isinstance(entry, str) else entry[0] for entry in data["symbols"]]
    readers = {"symbol": lambda cell: names[cell],
               "mix": lambda cell: {names[n]: count for n, count in zip(cell[::2], cell[1::2])}}
    found = {}
    for part in data["parts"]:
        found[part["title"]] = part.get("value", part)
        if part["type"] == "table":
            units = [readers.get(column["unit"], lambda cell: cell) for column in part["columns"]]
            found[part["title"] + " rows"] = [
                [read(cell) for read, cell in zip(units, row)]
                for row in zip(*[iter(part["cells"])] * len(units))]
    return found


def folded(profile, *options):
    lines = profkit("export", "-", *options, stdin=profile).out.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def pprof(directory, profile, *options):
    output = directory / "profile.pb.gz"
    profkit("export", "--format=pprof", "-", "-o", output, stdin=profile)
    done = run("go", "tool", "pprof", *options, output, env={"HOME": directory})
    assert done.err.replace("Main binary filename not available.\n", "") == ""
    return done.out


def test_a_reader_can_search_sort_zoom_and_point(tmp_path):
    background = "getComputedStyle(document.body).backgroundColor"
    with opened(report(tmp_path, CONTEXTS)) as page:
        seen = {"start": page.see("overview()"), "curve": page.point(".chart svg", share=0.08),
                "frame": page.point(".frame", "ns::parse")}
        page.click("th button", "Function")
        seen["sorted"] = page.see("rows('functions').map(row => row[0])")
        page.search("PARSE const")
        seen["found"] = page.see(
            "[rows('functions').length, statusOf('functions'), statusOf('flame-graph')]")
        page.search("_ZN2ns")
        page.click("#functions tbody td.count")
        seen["opened"] = page.see("rows('functions')[0][0]")
        page.search("skip")
        seen["calls"] = page.see("rows('calls')")
        page.click(".frame", "skip")
        seen["zoomed"] = page.see("$$('.frame').map(node => [node.textContent, node.style.width])")
        seen["backgrounds"] = [page.see(background)]
        page.click("#theme")
        seen["backgrounds"].append(page.see(background))
    parse = "ns::parse(char const*)"
    assert seen["start"] == {
        "title": "profile",
        "figures": {"Total": "100", "Functions": "3", "90% lies in": "2", "99% lies in": "3",
                    "Hot threshold": "10"},
        "curves": {"Cumulative hotness of functions": 1, "Cumulative hotness of lines": 1},
        "frames": ["all", "main", "ns::parse", "ns::parse", "skip"],
        "tables": {
            "functions": [[parse, "65.00%", "65", "40", "7", "65.00%"],
                          ["skip", "25.00%", "25", "25", "2", "25.00%"],
                          ["main", "10.00%", "10", "10", "1", "100.00%"]],
            "value-sites": [["main", "call at line +1", "8", f"75.00%6{parse}25.00%2skip"]],
            "hot-spots": [[parse, "line +1", "55"], ["skip", "line +1", "25"],
                          ["main", "line +1", "10"], [parse, "line +2", "10"]],
            "calls": [["main", parse, "6"], ["main", "skip", "2"], [parse, parse, "1"]]}}
    assert seen["curve"] == ["Hottest functions: 1", "This profile65.00%"]
    assert seen["frame"] == [parse, "Total65 (65.00%)", "Self50 (50.00%)"]
    assert seen["sorted"] == ["main", parse, "skip"]
    assert seen["found"] == [1, "1 of 1 match among 3", "Matches hold 65.00% of the total"]
    assert seen["opened"] == parse + "_ZN2ns5parseEPKc"
    assert seen["calls"] == [["main", "skip", "2"]]
    assert seen["zoomed"] == [["all", "100%"], ["main", "100%"], ["skip", "100%"]]
    assert len(set(seen["backgrounds"])) == 2


def test_names_stay_text_and_counts_stay_exact(tmp_path):
    names = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "\"'&amp;\\\u2028é",
             "__proto__"]
    largest = (1 << 64) - 3
    functions = [Function(name, [largest >> n], calls=[{name: 1}]) for n, name in enumerate(names)]
    path = saved(tmp_path, "<b>", instr_support.text_profile(functions))
    page = report(tmp_path, path, "--base", path)
    seen, elements = rendered(page, "[overview(), $$('img, main script, h1 *').length]")
    assert [row[0] for row in seen["tables"]["functions"]] == names
    assert seen["tables"]["functions"][0][2] == f"{largest:,}"
    assert (seen["title"], elements) == ("<b>", 0)
    assert page.read_text().count("</script") == 2


def test_names_are_shortened_and_grouped_by_scope(tmp_path):
    shown = {
        "_ZN2ns3BoxINS_12LongArgumentEE3getIiEET_v": "ns::Box<…>::get<int>()",
        "_ZN2ns3BoxINS_12LongArgumentEElsEi": "ns::Box<…>::operator<<(int)",
        "_ZZN2ns3runEvENKUlvE_clEv": "ns::run()::{lambda()#1}::operator()() const",
        "dir/a.cc;_ZN12_GLOBAL__N_11fEv": "dir/a.cc;(anonymous namespace)::f()",
        "_ZN2ns4autoIiEEDcv": "ns::auto<int>()",
        "a/rather/long/path/b.c;f": "…/b.c;f", "-[Cell draw:]": "-[Cell draw:]", "_Znot": "_Znot",
    }
    seen = rendered(report(tmp_path, instr_support.text_profile(
        [Function(name, [100 - n]) for n, name in enumerate(shown)])))
    assert [row[0] for row in seen["tables"]["functions"]] == list(shown.values())
    assert seen["frames"][:5] == ["all", "ns", "Box<…>", "get<int>", "operator<<"]
    assert "a/rather/long/path/b.c" in seen["frames"]


def test_a_hundred_thousand_functions_make_few_elements(tmp_path):
    count = 100_100
    path = report(tmp_path, "".join(f"_Z7f{n:06}v:0:0\n 1: {n + 1} _Z7f{n:06}v:{n + 1}\n"
                                    for n in range(count)))
    with opened(path) as page:
        assert page.see("$$('*').length") < 2000
        assert page.see("$('#flame-graph .note').textContent").endswith(
            "The coldest 100 are left out.")
        for _ in range(2):
            page.click(".bundle:last-child")
        assert page.see("$$('.frame').length") < 300
        page.click("#functions button", "Show more")
        assert page.see("statusOf('functions')") == "115 of 100,100"
        page.search("f000007(")
        assert page.see("rows('functions')") == [["f000007()", "<0.01%", "8", "8", "8"]]
        page.click("#functions a")
        assert page.see("texts('#function .value')") == ["<0.01%", "8", "8", "8"]
        assert "the profile or this page" in page.see("$('#function .table .note').textContent")


def test_a_profile_without_counts(tmp_path):
    path = saved(tmp_path, "idle", "f:0:0\n 1: 0\n")
    seen = rendered(report(tmp_path, path, "--base", path))
    assert (seen["figures"]["Total"], seen["frames"]) == ("0", [])
    assert seen["tables"]["functions"] == [["f", "0.00%", "0", "0", "0"]]


def test_what_changed_goes_by_share(tmp_path):
    def profile(**counts):
        return "".join(f"{name}:0:0\n 1: {count}\n" for name, count in counts.items())

    base = profile(same=1, hotter=1, colder=5, gone=2, idle=1, woken=0)
    now = profile(same=10, hotter=45, colder=25, idle=0, woken=5, added=15)
    for content in (base, ours("-", "--use-md5", stdin=base)):
        page = report(tmp_path, now, "--base", saved(tmp_path, "base", content))
        found = parts(page)
        assert found["Hotter rows"] == [["hotter", 0.35, 0.1, 0.45, 1, 45]]
        assert found["Colder rows"] == [["colder", -0.25, 0.5, 0.25, 5, 25]]
        assert [row[1] for row in found["Lost rows"]] == [-0.2, -0.1]
        assert [row[0] for row in found["New rows"]] == ["added", "woken"]
    seen = rendered(page)
    assert [seen["figures"][title] for title in ("Overlap", "New", "Lost")] == [
        "45.00%", "20.00%", "30.00%"]
    assert seen["tables"]["colder"] == [["colder", "−25.00%", "50.00%", "25.00%", "5", "25"]]
    assert set(seen["curves"].values()) == {2}


def test_a_scope_in_the_base_includes_its_lost_functions(tmp_path):
    kept, gone = "_ZN2ns4keptEv:0:0\n 1: 3\n", "_ZN2ns4goneEv:0:0\n 1: 1\n"
    with opened(report(tmp_path, kept, "--base", saved(tmp_path, "base", kept + gone))) as page:
        assert page.point(".frame", "ns") == ["ns", "Total3 (100.00%)", "In the base4 (100.00%)"]


def test_a_real_run_has_llvms_figures_and_its_call_targets(tmp_path):
    raw = raw_profiles(*IR)[0]
    found = parts(report(tmp_path, raw))
    shown = profdata("show", "--detailed-summary", "--all-functions", "--ic-targets", raw).out
    assert f"Total count: {found['Total']}\n" in shown
    assert f"Total functions: {len(found['Functions rows'])}\n" in shown
    assert f">= {found['Hot threshold']} account for 99% " in shown
    targets = [(name, str(count)) for _, site, _, mix in found["Value sites rows"]
               for name, count in mix.items() if site.startswith("indirect call")]
    assert targets and sorted(targets) == sorted(re.findall(r"\[ *\d+, (\S+), +(\d+) \]", shown))


def test_vtables_are_named(tmp_path):
    found = parts(report(tmp_path, raw_profiles(*VTABLES, source="shapes.cc")[0]))
    names = [name for _, site, _, mix in found["Value sites rows"] for name in mix
             if site.startswith("vtable")]
    assert names and all("vtable for " in name for name in names)


def test_instrumented_records_that_need_care(tmp_path):
    functions = [Function("f", [5, 1], sizes=[{1: 5, 8: 4, 9: 3, 16: 2, 513: 1}]),
                 Function("f", [7], hash=2), Function("f", [900], hash=1 << 60),
                 Function("marked", [(1 << 64) - 1, 3])]
    found = parts(report(tmp_path, instr_support.text_profile(functions, ":csir\n:entry_first")))
    assert found["Functions rows"] == [["f", 1, 13, 7, 12], ["marked", 0, 0, 0, 0]]
    assert list(found["Value sites rows"][0][3]) == [
        "1 byte", "8 bytes", "9 to 15 bytes", "16 bytes", "513 bytes or more"]
    assert folded(instr_support.text_profile(functions[2:3], ":csir")) == {"f": 900}


def test_bolt_profiles(tmp_path):
    found = parts(report(tmp_path, FDATA))
    assert found["Functions rows"] == [
        ["main", 0.7, 70, 70, 1], ["f(int)/a.cc/1", 0.3, 30, 30, 9], ["g", 0, 0, 0, 3]]
    assert found["Value sites rows"] == [
        ["main", "call at +0x12", 12, {"f(int)/a.cc/1": 9, "g": 3}]]
    assert found["Calls rows"] == [["main", "f(int)/a.cc/1", 9], ["main", "g", 3],
                                   ["[unknown]", "main", 1]]
    found = parts(report(tmp_path, YAML))
    assert found["Functions rows"] == [["main", 1, 70, 70, 1], ["g(*2)", 0, 0, 0, 14]]
    assert found["Value sites rows"] == [["main", "call in block 1", 12, {"g(*2)": 9, "main": 3}]]
    assert folded("no_lbr cycles\n1 main 4 7\n1 main 8 2\n") == {"main": 9}


def test_calls_count_however_they_were_compiled(tmp_path):
    nested = "main:0:1\n 1: 100 foo:100\n 2: foo:0\n  1: 900\nfoo:0:100\n 1: 97\n"
    contexts = ("[main]:0:1\n 1: 100 foo:100\n[main:1 @ foo]:100:100\n 1: 100\n"
                "[main:2 @ foo]:900:900\n 1: 900\n !Attributes: 1\n")
    duplicated = nested.replace("900\n", "900\n  !Attributes: 4\n").replace(":0:100", ":0:1000")
    for profile in (nested, contexts, duplicated):
        found = parts(report(tmp_path, profile))
        assert found["Calls rows"] == [["main", "foo", 1000, 900]]
        assert ["foo", 1000] in [row[0::4] for row in found["Functions rows"]]


@pytest.mark.parametrize("path", corpus_files("libbinder.afdo"))
def test_a_function_that_is_always_inlined_has_its_callers(tmp_path, path):
    found = parts(report(tmp_path, path))
    name, = [row[0] for row in found["Functions rows"] if "finishWrite" in row[0]]
    callers = [row[2] for row in found["Calls rows"] if row[1] == name]
    assert len(callers) >= 9
    assert [sum(callers)] == [row[4] for row in found["Functions rows"] if row[0] == name]


@pytest.mark.parametrize("kind", [*KINDS, "vtables"])
def test_every_view_has_the_total_of_llvms_summary(tmp_path, kind):
    path, = generated(tmp_path, kind, 1)
    for text in (path.read_bytes(), ours(path, "--text", "--convert-sample-profile-layout=nest",
                                         "--generate-merged-base-profiles")):
        shown = profdata("show", "--sample", "--detailed-summary", "/dev/stdin", stdin=text).out
        found = parts(report(tmp_path, text))
        assert f"Total count: {found['Total']}\n" in shown
        assert sum(row[2] for row in found["Functions rows"]) == found["Total"]
        assert sum(folded(text).values()) == found["Total"]


@pytest.mark.parametrize("path", corpus_files("libbinder.afdo", "cargo_testsuite.profdata"))
def test_the_corpus_has_llvms_total(tmp_path, path):
    kind = ["--sample"] if path.suffix == ".afdo" else []
    shown = profdata("show", *kind, "--detailed-summary", path).out
    assert f"Total count: {parts(report(tmp_path, path))['Total']}\n" in shown


def test_folded_stacks():
    assert folded(NESTED) == {"main": 10, "main;f(int)": 21, "main;f(int);g": 30, "g": 4}
    assert "main;_Z1fi" in folded(NESTED, "--demangle=false")
    functions = [Function("a.cc;_ZL1fv", [2]), Function("two\nlines", [1])]
    assert folded(instr_support.raw_profile(functions)) == {"a.cc:f()": 2, "two?lines": 1}


@pytest.mark.parametrize("profile", [
    CONTEXTS, NESTED, FDATA, instr_support.text_profile([Function("_Z1fi", [3, 4])]),
], ids=["contexts", "nested", "bolt", "instrumented"])
def test_pprof_reads_the_same_stacks(tmp_path, profile):
    stacks = {}
    for trace in pprof(tmp_path, profile, "-traces", "-symbolize=none").split("-+-")[1:-1]:
        count, frames = re.match(r"-+\s+(\d+)\s+(.*)\n-+", trace, re.S).groups()
        names = [name.strip().removesuffix(" (inline)") for name in frames.splitlines()]
        stack = ";".join(reversed(names))
        stacks[stack] = stacks.get(stack, 0) + int(count)
    assert stacks == folded(profile)


def test_pprof_knows_what_was_inlined(tmp_path):
    top = pprof(tmp_path, NESTED, "-top")
    assert "Type: samples" in top and "100% of 65 total" in top
    assert re.search(r"21 .* 51 .* f\(int\) \(inline\)", top)
    assert b"_Z1fi" in gzip.decompress((tmp_path / "profile.pb.gz").read_bytes())


def test_pprof_has_each_call_with_its_line_and_keeps_the_weights(tmp_path):
    profile = "main:0:1\n 2: 6 f:6\n 5: g:0\n  1: 2 f:2\nf:0:10\n 0: 10\n 1: 90\n"
    raw = pprof(tmp_path, profile, "-raw")
    places = {number: re.findall(r"(\w+) :(\d+) s=1", lines) for number, lines in
              re.findall(r"^ +(\d+): 0x0 M=1 (.*(?:\n {8,}.*)*)", raw, re.M)}
    stacks = {" ".join(f"{name}:{line}" for number in numbers.split()
                       for name, line in places[number]): int(weight)
              for weight, numbers in re.findall(r"^ +(\d+): ([\d ]+)$", raw, re.M)}
    assert stacks == {"f:1 main:3": 60, "f:1 g:2 main:6": 20, "f:1": 20, "main:1": 6,
                      "g:1 main:6": 2}


def test_a_name_that_doubles_with_each_parameter_stays_mangled():
    def name(doublings):
        references = [f"S{digit}_" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:doublings]]
        return "_Z1f1PIiiE" + "".join(f"S_I{last}{last}E" for last in references)

    assert list(folded(f"{name(1)}:1:1\n 1: 1\n")) == [
        "f(P<int, int>, P<P<int, int>, P<int, int> >)"]
    assert list(folded(f"{name(36)}:1:1\n 1: 1\n")) == [name(36)]


def test_the_deepest_profile(tmp_path):
    text = "[" + "f:1 @ " * 4095 + "f]:1:1\n 1: 5\n"
    assert folded(text) == {";".join(["f"] * 4096): 5}
    assert parts(report(tmp_path, text))["Functions rows"] == [["f", 1, 5, 5, 1, 1]]


@pytest.mark.parametrize("words, cause", [
    ("report", "expected one profile, not 0"), ("export samples samples", "not 2"),
    ("report absent", "absent: cannot"), ("report empty", "empty: this is an empty file"),
    ("export cut", "cut: byte"), ("export samples --format=svg", "folded, pprof"),
    ("report samples --base bolt", "bolt: this BOLT profile has branches, but the sample"),
    ("report samples --base ./output", "would replace an input"),
    ("export ./output", "would replace an input"),
])
def test_a_failure_leaves_the_output_alone(tmp_path, words, cause):
    for name, content in dict(samples=NESTED, output=NESTED, bolt=FDATA, empty="",
                              cut=ours("-", stdin=NESTED)[:-9]).items():
        saved(tmp_path, name, content)
    assert cause in profkit(*words.split(), "-o", "output", cwd=tmp_path, status=1).err
    assert (tmp_path / "output").read_text() == NESTED


def test_fuzz_briefly(tmp_path):
    counted = [Function("a.cc;_Z1fi", [3, 4], calls=[{"g": 2}], sizes=[{9: 1}]), Function("g", [1])]
    texts = [CONTEXTS, NESTED, FDATA, YAML, instr_support.text_profile(counted)]
    fuzz("report", [*(text.encode() for text in texts), instr_support.raw_profile(counted),
                    ours("-", "--use-md5", stdin=CONTEXTS)], tmp_path, runs=2000)
