"""The stand-in on mappings that no installed compiler writes: old, random, huge and damaged."""

import json
import random
import re

import pytest

from llvm_cov_support import (BRANCH, CONDITION, DECISION, EVERYTHING, GAP, SKIPPED, assemble,
                              counter, difference, expansion, llvm_cov, profile_of, project, record,
                              same, same_folders, sections, uleb)
from support import fuzz, llvm, run

COUNTERS = 4
WHOLE = ([counter(0)], 1, 1, 9, 1)


def random_extent(rng):
    """Small numbers, so that regions often share an end, overlap or are empty."""
    start, end = sorted((rng.randint(1, 8), rng.randint(1, 4)) for _ in range(2))
    return [*start, *end]


def random_function(rng, has_branches):
    part_count = rng.choice([1, 1, 2, 5])
    counts = [0, *(counter(i) for i in range(COUNTERS)), 3, 7]
    parts = [[([rng.choice(counts[1:])], *random_extent(rng))] for _ in range(part_count)]
    for number, regions in enumerate(parts):
        if number:
            rng.choice(parts[:number]).append(([expansion(number)], *random_extent(rng)))
        for _ in range(rng.randint(0, 7)):
            extent, count = random_extent(rng), rng.choice(counts)
            may_branch = has_branches and extent[0] >= regions[0][1]
            regions.append(rng.choice([
                ([count], *extent), ([count], *extent), ([SKIPPED], *extent),
                ([count], *extent[:3], extent[3] | GAP),
                ([BRANCH, count, rng.choice(counts)] if may_branch else [count], *extent)]))
    return record([(rng.randint(1, 2), sorted(regions, key=lambda region: region[1:3]))
                   for regions in parts], [(counter(0), counter(1)), (3, counter(2))])


def write_sources(folder):
    files = [folder, folder / "a.c", folder / "b.c"]
    for file in files[1:]:
        file.write_text("abcdef\n" * 10)
    return files


@pytest.mark.parametrize("version", [4, 5, 6, 7])
def test_random_regions(tmp_path, version):
    """Each group of functions has files of its own, so that regions meet in many ways."""
    rng = random.Random(version)
    units, counts = [], {}
    for group in range(60):
        (tmp_path / str(group)).mkdir()
        functions = {f"f{group}_{i}": random_function(rng, version >= 5)
                     for i in range(rng.randint(1, 3))}
        units.append(sections(write_sources(tmp_path / str(group)), functions, version))
        counts |= {name: [rng.choice([0, 0, 1, 7, 1234]) for _ in range(COUNTERS)]
                   for name in functions if rng.random() < 0.9}
    arguments = [assemble(tmp_path / "f.o", *units), "-instr-profile",
                 profile_of(tmp_path / "p", counts)]
    same("export", *arguments)
    same("export", "-format=lcov", *arguments)
    same("show", *EVERYTHING, "-use-color", *arguments)
    same_folders(tmp_path, "-format=html", *EVERYTHING, *arguments)


def random_conditions(rng, count):
    """A graph of && and ||, as (ID, the next if true, the next if false)."""
    ids = iter(range(2, count + 1))

    def build(size, first, if_true, if_false):
        if size == 1:
            return [(first, if_true, if_false)]
        left, second = rng.randint(1, size - 1), next(ids)
        exits = rng.choice([(second, if_false), (if_true, second)])
        return build(left, first, *exits) + build(size - left, second, if_true, if_false)

    return build(count, 1, 0, 0)


def path_count(conditions, at=1):
    exits = next(exits for number, *exits in conditions if number == at)
    return sum(path_count(conditions, to) if to else 1 for to in exits)


@pytest.mark.parametrize("llvm_version", [18, 22])
def test_random_decisions_in_both_meanings(tmp_path, llvm_version):
    rng = random.Random(llvm_version)
    functions, bitmaps = {}, {}
    for name in (f"f{i}" for i in range(40)):
        regions, bits = [WHOLE], 0
        for line in 2, 3:
            conditions = random_conditions(rng, rng.randint(2, 6 if llvm_version == 18 else 9))
            if llvm_version == 18:
                index, bits = bits // 8, bits + max(8, 1 << len(conditions))
            else:
                index = bits = bits + path_count(conditions)
            regions.append(([DECISION, index, len(conditions)], line, 1, line, 20))
            regions += [([CONDITION, counter(0), counter(1), *condition], line, at, line, at + 1)
                        for at, condition in enumerate(conditions, 1)]
        functions[name] = record([(1, regions)])
        bitmaps[name] = [rng.getrandbits(8) for _ in range((bits + 7) // 8)]
    profile = profile_of(tmp_path / "p", dict.fromkeys(functions, [1, 1]), bitmaps, llvm_version)
    arguments = [assemble(tmp_path / "f.o", sections(write_sources(tmp_path), functions)),
                 "-instr-profile", profile]
    same("export", *arguments)
    assert "-Pair: covered" in same("show", "-show-mcdc", *arguments).out


def one_function(folder, data, counts=(1,), **options):
    """The arguments that report on it."""
    binary = assemble(folder / "f.o", sections(write_sources(folder), {"f": data}, **options))
    return [binary, "-instr-profile", profile_of(folder / "p", {"f": counts})]


def test_versions_mixed_in_one_binary(tmp_path):
    """Only from version 6 on is the first name a folder."""
    units = [sections(["/built", f"v{version}.c"], {f"f{version}": record([(1, [WHOLE])])}, version)
             for version in (5, 7)]
    done = llvm_cov("export", "-format=lcov", assemble(tmp_path / "f.o", *units), "-empty-profile")
    assert re.findall("SF:(.*)", done.out) == ["/built/v7.c", "v5.c"]


def test_count_below_zero(tmp_path):
    data = record([(1, [WHOLE, ([difference(0)], 2, 1, 4, 1), ([difference(1) + 1], 6, 1, 8, 1)])],
                  [(counter(0), counter(1)), (difference(0), counter(1))])
    done = llvm_cov("export", "-format=lcov", *one_function(tmp_path, data, [5, 7]))
    assert "DA:3,0\n" in done.out and "DA:7,5\n" in done.out
    assert "below zero, shown as 0: f\n" in done.err and "-fprofile-update=atomic" in done.err


def test_large_counts_and_line_numbers(tmp_path):
    data = record([(1, [([counter(0)], 100_000, 1, 100_001, 1),
                        ([BRANCH, counter(0), counter(1)], 100_000, 2, 100_000, 3)])])
    arguments = one_function(tmp_path, data, [1 << 63, 1 << 32])
    (tmp_path / "a.c").write_text("x\n" * 100_001)
    same("export", *arguments)
    assert f"BRDA:100000,0,1,{1 << 32}\n" in llvm_cov("export", "-format=lcov", *arguments).out
    assert llvm_cov("show", *arguments).out.endswith("\n100001|  9.22E|x\n\n")


def test_too_few_counters_and_lost_conditions_are_named(tmp_path):
    done = same("report", *one_function(tmp_path, record([(1, [([counter(3)], 1, 1, 2, 1)])])))
    assert "too few counters in the profile: f\n" in done.err
    data = record([(1, [WHOLE, ([DECISION, 3, 2], 2, 1, 2, 9),
                        ([CONDITION, counter(0), counter(0), 1, 2, 0], 2, 1, 2, 3)])])
    done = same("export", *one_function(tmp_path, data))
    assert "decision that lacks conditions: f\n" in done.err


def test_names_stay_text_and_pages_stay_inside(tmp_path):
    name, file = "<script>'\"&", "../<b>#1 é?.c"
    (tmp_path / "work").mkdir()
    (tmp_path / file[3:]).write_text("</pre><script>\n" * 10)
    functions = dict.fromkeys([name, "g"], record([(1, [WHOLE])]))
    binary = assemble(tmp_path / "f.o", sections([".", file], functions))
    exported = same("export", binary, "-empty-profile", cwd=tmp_path / "work")
    assert json.loads(exported.out)["data"][0]["functions"][0]["name"] == name
    llvm_cov("show", binary, "-empty-profile", "-format=html", "-o", "out", cwd=tmp_path / "work")
    page = (tmp_path / "work/out/coverage/^" / f"{file[3:]}.html").read_text()
    assert "<script>" not in page and "<b>" not in page
    assert "&lt;script&gt;&apos;&quot;&amp;" in page
    index = (tmp_path / "work/out/index.html").read_text()
    assert "href='coverage/%5E/%3Cb%3E%231%20%C3%A9%3F.c.html'" in index


def test_two_spellings_of_one_path_make_one_page(tmp_path):
    files = [*write_sources(tmp_path), f"{tmp_path}/./a.c"]
    functions = {"f": record([(1, [WHOLE])]), "g": record([(3, [WHOLE])])}
    done = llvm_cov("show", assemble(tmp_path / "f.o", sections(files, functions)),
                    "-instr-profile", profile_of(tmp_path / "p", {"f": [77]}),
                    "-o", tmp_path / "out")
    assert f"{tmp_path}/./a.c: it is not shown" in done.err
    assert "77|abcdef" in (tmp_path / f"out/coverage{tmp_path}/a.c.txt").read_text()


def test_many_expansions_in_one_function(tmp_path):
    """Each macro may return, so it starts a region that lasts to the end of the function."""
    count = 75_000
    body = [([counter(0)], 1, 1, count + 2, 1)]
    for line in range(2, count + 2):
        body += [([expansion(line - 1)], line, 1, line, 2), ([counter(0)], line, 3, count + 2, 1)]
    macro = (2, [([counter(0)], 1, 1, 1, 6), ([BRANCH, counter(0), counter(1)], 1, 2, 1, 3)])
    arguments = one_function(tmp_path, record([(1, body), *[macro] * count]), [1, 0])
    (tmp_path / "a.c").write_text("M(x);\n" * (count + 2))
    lcov = llvm_cov("export", "-format=lcov", *arguments).out
    assert f"BRF:{2 * count}\nBRH:{count}\nLF:{count + 2}\nLH:{count + 2}\n" in lcov
    shown = llvm_cov("show", *EVERYTHING, *arguments, tmp_path / "a.c").out
    assert shown.count("Branch (1:2): [True: 1, False: 0]") == count


@pytest.mark.parametrize("depth", [4000, 5000])
def test_deep_expansions_and_expressions(tmp_path, depth):
    parts = [(1, [([expansion(part + 1)], 1, 1, 1, 2)]) for part in range(depth)]
    sums = [(index + 1 << 2 | 3, counter(0)) for index in range(50_000)] + [(0, 0)]
    arguments = one_function(tmp_path, record([*parts, (2, [([3], 1, 1, 1, 2)])], sums))
    assert "FNDA:50000,f\n" in llvm_cov("export", "-format=lcov", *arguments).out
    show = ["show", "-show-expansions", "-format=html", *arguments]
    if depth <= 4096:
        assert llvm_cov(*show).out.count("<div class='expansion-view'>") == depth
    else:
        assert "nest more than 4096 deep" in llvm_cov(*show, status=1).err


@pytest.mark.parametrize("data, message", [
    (record([(1, [WHOLE])])[:-1], "truncated or damaged in a function's regions"),
    (uleb(1 << 40), "a function cannot have 1099511627776 files"),
    (uleb(1, 1, 1 << 40), "truncated or damaged in a function's counter expressions"),
    (record([(3, [WHOLE])]), "a function names file 3 of a unit that has 3"),
    (record([(1, [])]), "a function has no regions"),
    (record([(1, [([7 << 3], 1, 1, 1, 2)])]), "a region is of the unknown kind 7"),
    (record([(1, [([1], 1, 5, 1, 2)])]), "a region ends before it starts"),
    (record([(1, [([1], 1, 1, 1 << 30, 2)])]), "a region ends on line 1073741824, and the limit"),
    (record([(1, [([difference(0)], 1, 1, 1, 2)])]), "a counter expression is missing"),
    (record([(1, [([2], 1, 1, 1, 2)])], [(2, 1)]), "a counter expression is missing, or refers to"),
    (record([(1, [([expansion(1)], 1, 1, 1, 2)])]), "a macro expands to file 1 of 1"),
    (record([(1, [([expansion(0)], 1, 1, 1, 2)])]), "a function's macros expand to each other"),
    (record([(1, [([expansion(1)], 1, 1, 1, 2)] * 2), (1, [WHOLE])]), "two macros of a function"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damaged_records(tmp_path, data, message):
    binary = assemble(tmp_path / "f.o", sections(write_sources(tmp_path), {"f": data}))
    done = llvm_cov("show", binary, "-empty-profile", "-o", tmp_path / "out", status=1)
    place = re.search(rf"{binary}: byte (\d+): {message}", done.err)
    assert place and 0 <= int(place[1]) - binary.read_bytes().rindex(data) <= len(data)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("section, change, message", [
    ("covmap", lambda data: data[:12] + b"\2" + data[13:], "version 3 is not supported"),
    ("covmap", lambda data: data[:12] + b"\7" + data[13:], "version 8 is not supported"),
    ("covmap", lambda data: data[:20], "truncated or damaged in a unit's file names"),
    ("covmap", lambda data: data[:24] + b"????" + data[28:], "does not inflate"),
    ("covfun", lambda data: data[:30], "truncated or damaged in a function's coverage record"),
    ("covfun", lambda data: data[:20] + b"????" + data[24:], "belongs to no unit"),
    ("prf_names", lambda data: data[:-1], "truncated or damaged in the names"),
    ("prf_names", lambda data: data[:-1] + b"g", "is not among the binary's names"),
])
def test_damaged_sections(tmp_path, section, change, message):
    unit = sections(write_sources(tmp_path), {"f": record([(1, [WHOLE])])})
    unit[f"__llvm_{section}"] = change(unit[f"__llvm_{section}"])
    done = llvm_cov("export", assemble(tmp_path / "f.o", unit), "-empty-profile", status=1)
    assert f"{tmp_path}/f.o: " in done.err and message in done.err and done.out == ""


def test_fuzz(tmp_path):
    seeds = []
    for name in "macros", "library.so":
        run(llvm("llvm-objcopy"), f"--dump-section=__llvm_covfun={tmp_path}/records",
            project() / name, tmp_path / "copy")
        records = (tmp_path / "records").read_bytes()
        while records:
            size = 28 + int.from_bytes(records[8:12], "little")
            seeds.append(b"\0" + records[28:size])
            records = records[size + -size % 8:]
    unit = sections(["/built", "../a.c"], {"f": record([(1, [WHOLE])])})
    seeds += [bytes([number + 1]) + data for number, data in enumerate(unit.values())]
    fuzz("coverage_mapping", seeds, tmp_path, runs=3000)
