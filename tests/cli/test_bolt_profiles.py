"""merge, show and overlap for fdata and BOLT's YAML, against merge-fdata and llvm-bolt."""

import json
import random
import re
from collections import Counter

import pytest
from bolt_support import (FIXED, PROBES, SCRIPT, bolt, control_flow, exact_profile, fdata_counts,
                          fixed_duktape, tool, yaml_profile)
from support import fuzz, llvm, profkit, run

BRANCHES = "1 main 4 1 main 10 1 30\n1 main 8 1 f/1 0 0 10\n1 f/1 2 1 f/1 6 0 10\n"
SAMPLES = "no_lbr cycles:u:\n1 main 4 30\n"

HEADER = """---
header:
  profile-version: 1
  binary-name:     app
  binary-build-id: abc123
  profile-flags:   [ lbr ]
  profile-origin:  ''
  profile-events:  ''
  dfs-order:       false
  hash-func:       xxh3
functions:
  - name:            main
    fid:             1
    hash:            0xAA
    exec:            3
    nblocks:         3
    blocks:
      - bid:             0
        insns:           2
        hash:            0xB0
        succ:            [ { bid: 2, cnt: 2, mis: 1 }, { bid: 1, cnt: 1 } ]
"""
TREE = """    inline_tree:     [ {  }, { g: 1, cs: 4 }, { p: 1, cs: 2 } ]
pseudo_probe_desc:
  gs:              [ 0x11, 0x22 ]
  gh:              [ 0, 1 ]
  hs:              [ 0xC1, 0xC2 ]
...
"""
SCHEMAS = {
    "none": HEADER + "...\n",
    "flat": HEADER + """\
        pseudo_probes:   [ { guid: 0x11, id: 1, type: 0 }, { guid: 0x22, id: 3, type: 2 } ]
    guid:            0x11
    pseudo_probe_desc_hash: 0xC1
...
""",
    "masks": HEADER + """\
        probes:          [ { blx: 5, blk: [ 70 ], call: [ 4 ] }, { icall: [ 2 ], id: 1 }, \
{ blx: 1, ids: [ 1, 2 ] } ]
""" + TREE,
    "22": HEADER + """\
        probes:          [ {  }, { blk: [ 2, 2 ], ids: [ 1, 2 ] } ]
      - bid:             1
        insns:           1
        calls:           [ { off: 0x5, fid: 0, cnt: 0, pp: 6, ppn: 1, ind: true } ]
""" + TREE,
}


@pytest.fixture
def merge_fdata(tmp_path):
    return tool("merge-fdata", tmp_path)


@pytest.fixture
def files(tmp_path):
    """Writes each text to a file named by its number."""
    def write(*texts):
        paths = [tmp_path / f"{number}.prof" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_bytes(text.encode())
        return paths
    return write


def resolved(text):
    """YAML unwrapped, with calls sorted and each node's GUID and checksum for its index."""
    text = re.sub(r",\s*\n\s+", ", ", text)
    # Whether a build ID is quoted depends on its digits, and so on the checkout's path.
    text = re.sub(r"(build-id: +)'(\w+)'", r"\1\2", text)
    text = re.sub(r"(calls: +)\[ (.*) \]",
                  lambda calls: calls[1] + ", ".join(sorted(re.findall("{.*?}", calls[2]))), text)
    body, _, descriptors = text.partition("pseudo_probe_desc:\n")
    if not descriptors:
        return body
    gs, gh, hs = (items.replace(",", " ").split() for items in re.findall(r"\[(.*)\]", descriptors))

    def resolve(tree):
        nodes, index = [], 0
        for node in re.findall(r"{(.*?)}", tree[1]):
            fields = dict(re.findall(r"(\w+): (\d+)", node))
            index = int(fields.pop("g", index))
            nodes.append((gs[index], hs[int(gh[index])], fields))
        return f"inline_tree: {nodes}"
    return re.sub(r"inline_tree:(.*)", resolve, body)


def scaled(text, factor):
    return re.sub(r"\b(cnt|mis|exec|extern):( +)(\d+)",
                  lambda field: f"{field[1]}:{field[2]}{int(field[3]) * factor}", text)


def yaml_counts(text):
    """Every count but the entries from outside, which merge-fdata does not add up."""
    counts, function, block = Counter(), None, None
    for line in resolved(text).splitlines():
        if found := re.match(r"  - name: +(.*)", line):
            function, block = found[1], None
        elif found := re.match(r" +- bid: +(\d+)", line):
            block = found[1]
        elif found := re.match(r" +exec: +(\d+)", line):
            counts[function, block] += int(found[1])
        for edge, count in re.findall(r"{ ([^}]*?), cnt: (\d+)", line):
            counts[function, block, edge] += int(count)
    return +counts


def duktape_profile():
    return exact_profile(fixed_duktape(), SCRIPT, 1)


def test_fdata_is_merged_as_merge_fdata_does(merge_fdata, files, tmp_path):
    lines = duktape_profile().read_text().splitlines(keepends=True)
    generator = random.Random(1)
    inputs = files(*("".join(line for line in lines if generator.random() < 0.7) for _ in range(5)))
    done = merge_fdata(*inputs)  # As cargo-pgo, rustc and tc-build call it.
    assert done.err == ""
    theirs = run(llvm("merge-fdata"), *inputs)
    assert sorted(done.out.splitlines()) == sorted(theirs.out.splitlines())
    for threads in 1, 4:
        assert profkit("merge", "-j", threads, *reversed(inputs)).out == done.out
    assert merge_fdata("-q", *inputs).out == done.out
    assert merge_fdata("-o", tmp_path / "merged", ",".join(map(str, inputs))).out == ""
    assert (tmp_path / "merged").read_text() == done.out
    bolt(fixed_duktape(), tmp_path / "merged")


@pytest.mark.parametrize("threads", [1, 3, 20])
def test_sums_are_exact_for_counts_of_any_length_and_lines_of_any_spelling(files, threads):
    generator, wanted, texts = random.Random(threads), Counter(), []
    for _ in range(12):
        lines = []
        for _ in range(700):
            name, offset = f"f{generator.randrange(20)}", generator.randrange(1, 30)
            counts = [generator.randrange(10 ** generator.randrange(1, 16)) for _ in range(2)]
            for column, count in enumerate(counts):
                wanted[f"1 {name} {offset:x} 1 g 0", column] += count
            spelling = generator.choice(["1 {} {:x} 1 g 0 {} {}\n"] * 5 + [
                "2 {} {:04X} 1 \\g 0 {:08} {}\r\n", " 1\t{}  {:x} 1 g 00 {}\t{} \n\n"])
            lines.append(spelling.format(name, offset, *counts))
        texts.append("".join(lines))
    merged = [line.rsplit(" ", 2)
              for line in profkit("merge", "-j", threads, *files(*texts)).out.splitlines()]
    assert 2 * len(merged) == len(wanted)
    assert {(edge, column): int(count) for edge, *counts in merged
            for column, count in enumerate(counts)} == wanted


def test_weights_loads_and_escapes(files):
    first, second = files("1 a\\ b 1 2 c\\\\ 0 1 2\n4 a\\ b 1 3 [heap] 8 5\n",
                          "1 a\\ b 1 1 c\\\\ 0 10 20\n")
    assert profkit("merge", f"--weighted-input=3,{first}", second).out == \
        "1 a\\ b 1 1 c\\\\ 0 13 26\n4 a\\ b 1 3 [heap] 8 15\n"


def test_a_carriage_return_cannot_be_escaped():
    # Sorted into the output's first line, it would make that file unreadable.
    error = profkit("merge", "-", stdin="1 z 1 1 z 2 0 1\n1 a\\\rz 1 1 z 0 0 1\n", status=1).err
    assert ":2: expected a name and a hexadecimal offset" in error


def test_markers_come_in_the_order_that_bolt_reads(files, tmp_path):
    (path,) = files("boltedcollection\n" + SAMPLES)
    profkit("merge", path, path, "-o", path)
    assert path.read_text() == "no_lbr cycles:u:\nboltedcollection\n1 main 4 60\n"
    bolt(control_flow(*FIXED), path)


def test_counts_stop_where_bolt_can_read_them(files):
    (path,) = files(f"1 a 1 1 a 2 0 {2**62}\n")
    done = profkit("merge", *[path] * 5)
    assert done.out == f"1 a 1 1 a 2 0 {2**63 - 1}\n"
    assert "counter overflow" in done.err


def test_filters_keep_entry_counts_and_remapping_sees_local_names(files):
    path, remapping = files(BRANCHES, "f g\n")
    assert profkit("merge", path, "-r", remapping, "--function=^g").out == \
        "0 [unknown] 0 1 g/1 0 0 10\n1 g/1 2 1 g/1 6 0 10\n"


@pytest.mark.parametrize("text", [BRANCHES, SAMPLES, SCHEMAS["22"]],
                         ids=["fdata", "samples", "yaml"])
def test_text_as_people_save_it(files, text):
    clean, saved = files(text, "\ufeff\r\n# note\r\n" + text.replace("\n", " \r\n\r\n"))
    assert profkit("merge", saved).out == profkit("merge", clean).out


@pytest.mark.parametrize("good, bad, message", [
    (BRANCHES, BRANCHES[:-2], ":3: the last line has no line ending"),
    (BRANCHES, BRANCHES + "1 main 4 1 ma\n", ":4: expected the target's name"),
    (BRANCHES, BRANCHES + "1 main 4 1 main 8 0 -1\n", ":4: expected a decimal count"),
    (BRANCHES, BRANCHES + f"1 main 4 1 main 8 0 {2**64}\n", ":4: expected a decimal count"),
    (BRANCHES, BRANCHES + "1 main 4 1 main 8 0 1 1\n", ":4: expected the line to end"),
    (BRANCHES, BRANCHES * 100 + "\n" + BRANCHES[:-3] + "x\n", ":304: expected a decimal count"),
    (BRANCHES, "oops\n" + BRANCHES, ":1: expected a digit"),
    (BRANCHES, BRANCHES + "1 main 4 30\n", ":4: a plain sample"),
    (BRANCHES, BRANCHES + SAMPLES, ":4: plain samples follow branch data"),
    (SAMPLES, SAMPLES + BRANCHES, ":3: branch data among plain samples"),
    (SAMPLES, SAMPLES.replace("cycles", "c\1c"), ":1: the name of an event holds a control"),
    (BRANCHES, SAMPLES, ":1: this file has plain samples"),
    (BRANCHES, "boltedcollection\n" + BRANCHES, ":1: this was recorded on a binary that BOLT"),
    (BRANCHES, SCHEMAS["none"], ":1: this is a BOLT YAML profile"),
    *((SCHEMAS["22"], SCHEMAS["22"].replace(old, new), message) for old, new, message in [
        ("abc123", "abc124", ":5: of a different build"),
        ("0xAA", "0xAB", ":12: of a different build: main has another hash"),
        ("0xB0", "0xB1", ":18: of a different build: main has another block"),
        ("main", "other", ":12: of a different build: fid 1 is not other"),
        ("cs: 4", "cs: 5", "another inline tree"),
        ("0xC2", "0xC3", "another inline tree"),
        ("[ lbr ]", "[ sample ]", ":6: branch data cannot be mixed"),
        ("false", "true", "dfs-order"),
        ("bid: 2,", "bid: 3,", ":18: block 3 is named, but nblocks is 3"),
        ("ppn: 1", "ppn: 3", "beyond the 3 of the inline tree"),
        ("g: 1", "g: 2", "past the end of gs"),
        ("p: 1,", "p: 2,", "comes before its parent"),
        ("[ 0, 1 ]", "[ 0, 2 ]", "past the end of hs"),
        ("insns:           2", "insns: many", ":19: expected a number"),
        ("insns:           2", "size: 2", ":19: unknown key 'size' in a block"),
        ("    fid:             1\n", "", "lacks the key 'fid'"),
        ("{  }, { blk", "{ blx: 1 }, { blk", "another schema"),
        (" ]\n...\n", "", "the last line has no line ending"),
        ("...\n", SCHEMAS["22"], "a second YAML document"),
    ]),
    (SCHEMAS["22"], SCHEMAS["masks"], "another schema than the earlier inputs'"),
], ids=lambda value: value[:40] if "\n" not in value else "")
def test_a_bad_input_is_named_and_adds_nothing(files, tmp_path, good, bad, message):
    good_path, bad_path = files(good, bad)
    done = profkit("merge", good_path, bad_path, "-o", tmp_path / "merged", status=1)
    assert re.search(rf"{bad_path}:\d+:", done.err) and message in done.err
    assert not (tmp_path / "merged").exists()
    assert profkit("merge", "--failure-mode=all", good_path, bad_path, good_path).out == \
        profkit("merge", good_path, good_path).out


def test_loss_limits(merge_fdata, files):
    inputs = files("", BRANCHES + "1 oops\n", BRANCHES, BRANCHES)
    assert "more than --max-lost=40" in merge_fdata("--max-lost=40", *inputs, status=1).err
    done = merge_fdata("--max-lost=50", *inputs)
    assert "1 empty, 1 invalid" in done.err
    assert fdata_counts(done.out) == fdata_counts(BRANCHES * 2)


def test_merge_fdata_fails_when_every_input_is_empty(merge_fdata, files):
    inputs = files("", "")
    assert "would be empty" in merge_fdata(*inputs, status=1).err
    assert merge_fdata("--failure-mode=warn", *inputs).out == ""


def test_fdata_of_another_build_is_suspected(files):
    text = duktape_profile().read_text()
    moved = re.sub(r"(?m)^(1 (\S*duk_hobject_getprop\S*)) (\w+)",
                   lambda line: f"{line[1]} {int(line[3], 16) + 1:x}", text)
    first, second = files(text, moved)
    assert "`profkit match`" in profkit("merge", first, second, status=1).err
    done = profkit("merge", "--failure-mode=all", first, second)
    assert re.search(rf"{second}:\d+: probably of a different build .*hobject_getprop", done.err)


def test_workloads_that_run_other_parts_of_a_function_are_added(files):
    def blocks(start):
        """Of 0x20 bytes. Each jumps over the next, as the cases of an interpreter might."""
        return "".join(f"1 main {at + 0x1b:x} 1 main {at + 0x40:x} 0 1000\n"
                       for at in range(start, start + 0x800, 0x40))
    first, between, apart, shifted = files(*map(blocks, [0x100, 0x120, 0x1000, 0xf8]))
    done = profkit("merge", first, between, apart)
    assert done.err == ""
    assert fdata_counts(done.out) == fdata_counts(blocks(0x100) + blocks(0x120) + blocks(0x1000))
    assert "another build" in profkit("merge", first, shifted, status=1).err
    # What looks like one long block is a gap between two that were seldom sampled.
    sparse = blocks(0x100) + "1 main 2000 1 main 2010 0 1\n"
    assert profkit("merge", *files(sparse, blocks(0x1000))).err == ""


@pytest.mark.parametrize("schema", SCHEMAS)
def test_every_schema_survives_a_merge(files, schema):
    (path,) = files(SCHEMAS[schema])
    done = profkit("merge", path, f"--weighted-input=2,{path}")
    assert done.err == ""
    assert resolved(done.out) == resolved(scaled(SCHEMAS[schema], 3))


def test_descriptors_are_renumbered(files):
    other = SCHEMAS["22"].replace("main", "other") \
        .replace("fid:             1", "fid:             2") \
        .replace("0x11, 0x22", "0x33, 0x11").replace("0xC1, 0xC2", "0xC3, 0xC1")
    merged = resolved(profkit("merge", *files(SCHEMAS["22"], other)).out)
    assert re.findall("inline_tree.*", merged) == \
        re.findall("inline_tree.*", resolved(SCHEMAS["22"]) + resolved(other))


def test_a_call_that_ran_replaces_its_placeholder(files):
    ran = SCHEMAS["22"].replace("fid: 0, cnt: 0, pp: 6, ppn: 1, ind: true", "fid: 7, cnt: 4")
    assert "[ { off: 0x5, fid: 7, cnt: 4, pp: 6, ppn: 1, ind: true } ]" in \
        profkit("merge", *files(SCHEMAS["22"], ran)).out


@pytest.mark.parametrize("name", ["'it''s: {x} #1'", "'null'", "'12'", '"a\\u2028\\u000A\\u0022"'])
def test_names_stay_text(files, name):
    (path,) = files(SCHEMAS["none"].replace("main", name))
    assert profkit("merge", path).out == path.read_text()


def test_real_yaml_keeps_its_probes(merge_fdata, files, tmp_path):
    binary = control_flow(*PROBES)
    lines = exact_profile(binary).read_text().splitlines(keepends=True)
    parts = files("".join(lines), "".join(lines[::2]), "".join(lines[1::3]))
    whole, *others = (yaml_profile(binary, part) for part in parts)
    assert "inline_tree" in whole.read_text()
    assert resolved(merge_fdata(whole, whole).out) == resolved(scaled(whole.read_text(), 2))

    merged = tmp_path / "merged.fdata"
    merge_fdata("-o", merged, *others, whole)  # As LLVM's perf-helper.py calls it.
    assert yaml_counts(merged.read_text()) == \
        sum((yaml_counts(path.read_text()) for path in (whole, *others)), Counter())
    assert profkit("merge", "-j", 1, *others, whole).out == merged.read_text()
    bolt(binary, merged)
    changed = control_flow("-O0", *PROBES)
    done = run(llvm("llvm-bolt"), changed, "-data", merged, "--infer-stale-profile",
               "--stale-matching-with-pseudo-probes", "-o", "/dev/null")
    assert "inferred profile for" in done.out

    theirs = run(llvm("merge-fdata"), "-q", "--print=exec", whole, whole)
    ours = merge_fdata("-q", "--print=exec", whole, whole)
    assert ours.out == theirs.out == ""
    assert sorted(ours.err.splitlines()) == sorted(theirs.err.splitlines()[3:])


def test_the_output_of_merge_fdata_loses_only_its_probes(files):
    (path,) = files(SCHEMAS["22"])
    path.write_text(run(llvm("merge-fdata"), path).out)
    done = profkit("merge", path)
    assert "probes without an inline tree or pseudo_probe_desc are left out" in done.err
    assert "inline_tree" not in done.out
    assert yaml_counts(done.out) == yaml_counts(SCHEMAS["22"])


def test_yaml_cut_between_lines_is_invalid(files):
    assert ":21: the profile lacks its closing '...'" in \
        profkit("merge", *files(HEADER), status=1).err


def test_show(files):
    fdata, yaml = files(BRANCHES, SCHEMAS["22"])
    text = profkit("show", fdata).out
    assert "Total functions: 2\nTotal edges: 3\nTotal branches: 40\nTotal calls: 10\n" in text
    assert re.search(r"30 +75.00% +0  main\n +10 +25.00% +10  f/1\n", text)
    assert re.search(r"30 +1  main\+0x4 -> \+0x10\n +10 +0  main\+0x8 -> f/1\n", text)
    assert "main" not in profkit("show", "--function=f", fdata).out
    assert "f/1" not in profkit("show", "--topn=1", fdata).out

    assert "main block 0 -> block 2" in profkit("show", yaml).out
    report = json.loads(profkit("show", "--json", yaml).out)
    assert report["functions"] == [{"name": "main", "branches": 3, "calls": 0, "entries": 3}]
    assert report["edges"][0] == {"from": {"function": "main", "block": 0}, "count": 2,
                                  "to": {"function": "main", "block": 2}, "mispredicted": 1}


def test_returns_from_libraries_are_not_calls(files):
    plain, returning = files(BRANCHES, BRANCHES + "0 [unknown] 0 1 main d 0 99\n")
    assert "Total calls: 10\n" in profkit("show", returning).out
    assert "Call overlap: 100.000%" in profkit("overlap", plain, returning).out


def test_overlap(files):
    base, test, samples = files(BRANCHES, "1 main 4 1 main 10 0 2\n1 g 1 1 g 2 0 2\n", SAMPLES)
    assert "Edge overlap: 100.000%\nCall overlap: 100.000%" in profkit("overlap", base, base).out
    report = json.loads(profkit("overlap", "--json", base, test).out)
    assert (report["edge_overlap"], report["call_overlap"]) == (0.5, 0)
    assert (report["in_both"], report["only_in_base"], report["only_in_test"]) == (1, 1, 1)
    assert {item["name"]: item["lost_share"] for item in report["functions"]} == \
        {"main": 0.25, "f/1": 0.25}
    assert "plain samples" in profkit("overlap", base, samples, status=1).err


def test_overlap_of_changed_code_is_nothing(files):
    paths = files(SCHEMAS["none"], SCHEMAS["none"].replace("0xAA", "0xAB"))
    text = profkit("overlap", *paths).out
    assert "Edge overlap: 0.000%" in text and "main (code differs)" in text


def test_fuzz(tmp_path):
    seeds = [BRANCHES + "4 a\\ b 1 3 c 8 5\n", "boltedcollection\n" + SAMPLES, *SCHEMAS.values()]
    # With the header last, even so little text is cut into parts.
    header, function = HEADER.split("functions:\n")
    functions = (function.replace("main", f"'f{i}'").replace(" 1\n", f" {i}\n") for i in range(3))
    seeds.append("---\nfunctions:\n" + "".join(functions) + header[4:] + "...\n")
    fuzz("bolt_profiles", [f"{seed}\0{seed}".encode() for seed in seeds], tmp_path, runs=5000)
