"""`show` and `overlap` on sample profiles, against llvm-profdata."""

import json

import pytest
from sample_profiles import CORPUS, KINDS, generated, md5, ours, saved, theirs
from support import corpus_files, profdata, profkit

CONTEXTS = ("[main]:9:1\n 1: 9 f:2\n !CFGChecksum: 7\n[main:1 @ f]:5:2\n 1: 5\n 1: vtables A:3\n"
            " !CFGChecksum: 8\n !Attributes: 1\n[f]:1:0\n 1: 1\n !CFGChecksum: 8\n")


def assert_same(*words):
    assert profkit(*words).out == profdata(*words, "--sample").out


def assert_same_but_for_ties(*words):
    """LLVM leaves rows of equal weight in the order of a hash table."""
    mine, reference = profkit(*words).out, profdata(*words, "--sample").out
    reference = reference.replace("-0.00%", "0.00% ")
    assert sorted(mine.splitlines()) == sorted(reference.splitlines())
    assert ([line.split()[0] for line in mine.splitlines()]
            == [line.split()[0] for line in reference.splitlines()])


@pytest.mark.parametrize("kind", [*KINDS, "vtables"])
def test_show_prints_what_llvm_prints(tmp_path, kind):
    text, = generated(tmp_path, kind, 1)
    binary = saved(tmp_path, "binary", ours(text, "--compress-all-sections", "--use-md5"))
    assert_same("show", text, "--detailed-summary", "--topn=3")
    assert_same("show", text, "--show-format=json")
    assert_same("show", binary, "--detailed-summary", "--all-functions")
    assert_same_but_for_ties("show", text, "--hot-func-list")


@pytest.mark.parametrize("kind, options", [
    ("lines", "--function=main"), ("lines", "--function=absent"),
    ("lines", "--function=main --all-functions"), ("lines", "--show-sec-info-only"),
    ("lines", "--profile-isfs --fs-discriminator-pass=Pass1"),
    ("contexts", "--detailed-summary --profile-summary-contextless=false"),
])
def test_show_options(tmp_path, kind, options):
    assert_same("show", *generated(tmp_path, kind, 2), *options.split())


@pytest.mark.parametrize("kind, options", [
    ("lines", "--split-layout --gen-partial-profile --profile-isfs"),
    ("probes", "--use-md5 --compress-all-sections"), ("preinlined", ""),
])
def test_section_tables(tmp_path, kind, options):
    path = saved(tmp_path, "binary", theirs(*generated(tmp_path, kind, 1), *options.split()))
    assert_same("show", path, "--show-sec-info-only")
    sections = json.loads(profkit("show", path, "--show-sec-info-only", "--json").out)
    assert max(section["offset"] + section["size"] for section in sections) == path.stat().st_size


def test_symbol_list(tmp_path):
    text, = generated(tmp_path, "lines", 1)
    symbols = saved(tmp_path, "symbols", "b\na\n")
    path = saved(tmp_path, "binary", ours(text, f"--prof-sym-list={symbols}"))
    assert_same("show", path, "--show-prof-sym-list")
    assert json.loads(profkit("show", path, "--show-prof-sym-list", "--json").out)["symbols"] == [
        "a", "b"]
    assert profkit("show", text, "--show-prof-sym-list").out.endswith("symbol list ========\n")


@pytest.mark.parametrize("path", CORPUS)
def test_the_corpus_shows_as_in_llvm(path):
    # On these two, LLVM's sum of totals wraps, and LLVM crashes for want of a summary.
    if path.stem not in ("overflow-sample", "sample-nametable-after-samples"):
        assert_same_but_for_ties("show", path, "--detailed-summary", "--hot-func-list")
    assert_same("show", path, "--json")


def test_function_chooses_contexts_hashes_and_parts_of_names():
    def chosen(function, profile=CONTEXTS):
        shown = profkit("show", "-", "--json", f"--function={function}", stdin=profile)
        return [entry.get("context", entry["name"]) for entry in json.loads(shown.out)]

    assert chosen("f") == ["main:1 @ f", "f"]
    assert chosen("main") == ["main"]
    assert chosen("main:1") == ["main:1 @ f"]
    assert chosen("absent") == []
    assert chosen("main", ours("-", "--use-md5", stdin=CONTEXTS)) == [str(md5("main"))]


def test_json_with_further_parts_is_one_object():
    shown = json.loads(profkit("show", "-", "--json", "--detailed-summary", "--topn=1",
                               stdin=CONTEXTS).out)
    assert shown["functions"][1] == {
        "name": "f", "total": 5, "head": 2, "context": "main:1 @ f", "checksum": 8, "attributes": 1,
        "vtables": [{"line": 1, "samples": 3, "vtable": "A"}], "body": [{"line": 1, "samples": 5}]}
    assert (shown["summary"]["total_count"], shown["summary"]["functions"]) == (15, 2)
    assert shown["hot_threshold"] == 6
    assert shown["hot_functions"] == [{"name": "main", "total": 9, "max": 9, "entry": 1}]


@pytest.mark.parametrize("kind", ["lines", "probes", "contexts"])
@pytest.mark.parametrize("options", [
    "", "--value-cutoff=0", "--value-cutoff=9000 --function=main", "--similarity-cutoff=300000",
    "--profile-summary-cutoff-hot=500000", "--profile-summary-hot-count=70",
])
def test_overlap_gives_llvms_figures(tmp_path, kind, options):
    assert_same_but_for_ties("overlap", *generated(tmp_path, kind, 1, 2), *options.split())


@pytest.mark.parametrize("path", corpus_files("sample-overlap-*", "libbinder*.afdo"))
def test_overlap_in_the_corpus(path):
    base = min(path.parent.glob(path.name[:9] + "*" + path.suffix))
    assert_same_but_for_ties("overlap", base, path, "--value-cutoff=0")


def test_overlap_without_samples(tmp_path):
    assert_same("overlap", saved(tmp_path, "zero", "f:0:0\n 1: 0\n"),
                *generated(tmp_path, "lines", 1))


def test_overlap_matches_hashed_names_with_spelled_ones(tmp_path):
    text, = generated(tmp_path, "lines", 1)
    hashed = saved(tmp_path, "hashed", ours(text, "--use-md5"))
    for pair in ((text, hashed), (hashed, text)):
        assert "sample overlap: 100.000%" in profkit("overlap", *pair).out


def test_overlap_as_json(tmp_path):
    base = saved(tmp_path, "base", "f:40:0\n 1: 30\n 2: 10\n")
    test = saved(tmp_path, "test", "f:20:0\n 1: 10\n 2: 10\ng:20:0\n 1: 20\n")
    report = json.loads(profkit("overlap", base, test, "--json", "--function=f").out)
    assert (report["similarity"], report["overlap"]) == pytest.approx((0.375 * 0.75, 20 / 60))
    assert report["functions"] == {"overlap": 0.5, "common": 1, "base_unique": 0, "test_unique": 1}
    assert [(entry["name"], entry["similarity"]) for entry in report["details"]] == [("f", 0.375)]
