"""show and overlap print LLVM's text, and JSON."""

import json
import random

import pytest

from instr_support import (FRONT_END, IR, MCDC, TEMPORAL, Function, merged, random_functions,
                           raw_profile, raw_profiles, text_profile, write_all)
from support import corpus_files, profdata, profkit

SHOW_OPTIONS = [
    "",
    "--all-functions --counts --ic-targets --memop-sizes --show-vtables",
    "--all-functions --counts",
    "--function=a --counts --memop-sizes",
    "--topn=3 --hot-func-list",
    "--detailed-summary",
    "--detailed-summary --detailed-summary-cutoffs=999999,500000,12345",
    "--all-functions --value-cutoff=50 --topn=100",
    "--list-below-cutoff --value-cutoff=50",
    "--all-functions --text",
    "--covered",
    "--binary-ids --profile-version --temporal-profile-traces",
    "--all-functions --showcs",
]


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    raws = [raw_profiles(*flags)[0] for flags in (FRONT_END, IR, MCDC, TEMPORAL)]
    marked = text_profile([Function("hot", [2**64 - 1, 0]), Function("warm", [2**64 - 2]),
                           Function("a", [60, 0], calls=[{"hot": 0, "elsewhere": 0}])])
    return raws + write_all(tmp_path_factory.mktemp("show"), [marked, *map(merged, raws)])


@pytest.mark.parametrize("options", SHOW_OPTIONS)
def test_show_is_llvms(profiles, options):
    for path in profiles:
        arguments = ["show", *options.split(), path]
        assert profkit(*arguments).out == profdata(*arguments).out


@pytest.mark.parametrize("path", corpus_files("*.profdata*", "*.proftext"))
def test_show_corpus(path):
    options = ["--instr", *SHOW_OPTIONS[1].split(), "--detailed-summary", "--binary-ids",
               "--topn=9"]
    theirs = profdata("show", *options, path, status=None)
    ours = profkit("show", *options, path, status=theirs.returncode)
    if f"Total count: {2**64 - 1}" in ours.out:  # LLVM's total wraps, and its cutoffs with it.
        assert ours.out.split("Total count")[0] == theirs.out.split("Total count")[0]
    else:
        assert theirs.returncode or ours.out == theirs.out


@pytest.mark.parametrize("options", ["", "--value-cutoff=3000", "--function=f1"])
@pytest.mark.parametrize("seed", range(3))
def test_overlap_is_llvms(tmp_path, seed, options):
    rng = random.Random(seed)
    base, test = random_functions(rng, 30), random_functions(rng, 30 + seed * 4)
    for function in rng.sample(test, seed * 3):
        function.hash += 7
    paths = write_all(tmp_path, [raw_profile(base) * 2, merged("-", stdin=text_profile(test))])
    assert profkit("overlap", *options.split(), *paths).out == \
        profdata("overlap", *options.split(), *paths).out


def test_overlap_of_nothing(tmp_path):
    paths = write_all(tmp_path, [text_profile([Function("f", [count])]) for count in (1, 0)])
    assert profkit("overlap", *paths).out == f"Sum of edge counts for profile {paths[1]} is 0.\n"


def test_show_json():
    name = 'a"b\\c\té'
    raw = raw_profile([Function(name, [5, 2**55 + 1], hash=2**60 - 1, bitmap=b"\7",
                                calls=[{name: 4}], sizes=[{8: 3}]), Function("cold", [0])],
                      build_id=b"\1\xab")
    shown = json.loads(profkit("show", "--show-format=json", "--function=a", "--topn=1",
                               "--covered", "--detailed-summary-cutoffs=500000",
                               "--detailed-summary", "-", stdin=raw).out)
    call = shown["functions"][0]["indirect_calls"][0][0]
    assert int(call.pop("md5"), 16)
    assert shown == {
        "format": "raw", "version": 10, "instrumentation": "ir", "flags": [], "build_ids": ["01ab"],
        "summary": {"functions": 2, "blocks": 3, "total_count": 2**55 + 6, "max_function_count": 5,
                    "max_internal_block_count": 2**55 + 1,
                    "cutoffs": [{"cutoff": 500000, "min_count": 2**55 + 1, "blocks": 1}]},
        "functions": [{"name": name, "hash": "0x0fffffffffffffff", "counters": [5, 2**55 + 1],
                       "bitmap": [7], "indirect_calls": [[{"name": name, "count": 4}]],
                       "memop_sizes": [[{"size": 8, "count": 3}]]}],
        "covered": [{"name": name, "max_count": 2**55 + 1}],
        "top": [{"name": name, "max_count": 2**55 + 1}],
    }


def test_overlap_json(tmp_path):
    paths = write_all(tmp_path, [text_profile([Function("f", [1, 3])]),
                                 text_profile([Function("f", [4, 2]), Function("g", [2])])])
    shown = json.loads(profkit("overlap", "--show-format=json", "--function=f", *paths).out)
    assert shown["edges"] == {"overlap": 0.5, "mismatched": 0, "only_in_test": 0.25,
                              "base_total": 4, "test_total": 8}
    assert shown["functions"][0]["edges"]["overlap"] == pytest.approx(1 / 4 + 1 / 3)
