"""`merge` on sample profiles, against llvm-profdata and clang."""

import random
import re

import pytest
from sample_profiles import (CORPUS, KINDS, generated, llvm_dump, md5, ours, saved, text_profile,
                             theirs)
from support import PROGRAMS, called_as, llvm, profdata, profkit, run

COLD = "--profile-summary-cold-count=3000"
MERGE_COLD, TRIM_COLD = "--sample-merge-cold-context", "--sample-trim-cold-context"
NEST, FLATTEN = (f"--convert-sample-profile-layout={layout}" for layout in ("nest", "flat"))
OPTIONS = [
    "", "--text", "--use-md5", "--compress-all-sections", "--gen-partial-profile",
    "--text --split-layout", FLATTEN, NEST, "--function=n{3}|main", "--no-function=^_Z1",
    "--function=_Z --no-function=nnv$", "--output-size-limit=5000",
    "--text --output-size-limit=20000", "--profile-summary-contextless=false",
    "--profile-isfs --fs-discriminator-pass=Base", "--profile-isfs --fs-discriminator-pass=Pass2",
    "--fs-discriminator-pass=Base",
]
CONTEXT_OPTIONS = [
    f"{NEST} --generate-merged-base-profiles", f"--text {NEST} --generate-merged-base-profiles",
    f"--text {NEST}", f"{NEST} --split-layout", MERGE_COLD, TRIM_COLD,
    f"{MERGE_COLD} {COLD}", f"{TRIM_COLD} {COLD}", f"{MERGE_COLD} {TRIM_COLD} {COLD}",
    f"{MERGE_COLD} {COLD} --sample-frame-depth-for-cold-context=2", f"{MERGE_COLD} {COLD} {NEST}",
    f"{MERGE_COLD} {TRIM_COLD} --profile-summary-cutoff-cold=900000",
    f"{TRIM_COLD} --profile-summary-cutoff-cold=900000 --profile-summary-contextless=false",
]
CASES = ([(kind, options) for kind in ("lines", "probe-contexts") for options in OPTIONS]
         + [(kind, options) for kind in ("probes", "contexts", "preinlined")
            for options in ("", "--text", FLATTEN, NEST)]
         + [("probes", "--split-layout"), ("lines", f"{TRIM_COLD} {COLD}")]
         + [("preinlined", options) for options in CONTEXT_OPTIONS]
         + [("probe-contexts", options) for options in CONTEXT_OPTIONS[1::3]])


def summary(profile):
    shown = profdata("show", "--sample", "--detailed-summary", "/dev/stdin",
                     stdin=profile).out
    return shown[shown.index("Total functions"):]


def flags(profile):
    shown = profkit("show", "--show-sec-info-only", "-", stdin=profile).out
    return set(",".join(re.findall(r"{(.+)}", shown)).split(",")) - {""}


@pytest.mark.parametrize("kind, options", CASES)
def test_each_option_gives_what_llvm_gives(tmp_path, kind, options):
    first, second, third = generated(tmp_path, kind, 1, 2, 3)
    words = [first, second, f"--weighted-input=3,{third}", *options.split()]
    mine, reference = ours(*words), theirs(*words)
    if "--text" in options:
        assert mine == reference
    elif mine != reference:
        assert llvm_dump(mine) == llvm_dump(reference)
        assert summary(mine) == summary(reference)
        assert flags(mine) - {"uniq"} == flags(reference) - {"uniq"}


@pytest.mark.parametrize("options", ["", "--binary", "--split-layout", "--gen-partial-profile"])
def test_line_profiles_have_llvms_very_bytes(tmp_path, options):
    words = [*generated(tmp_path, "lines", 1, 2), *options.split()]
    assert ours(*words) == theirs(*words)


@pytest.mark.parametrize("path", CORPUS)
def test_the_corpus_merges_as_in_llvm(path):
    for options in ["", "--use-md5 --compress-all-sections", FLATTEN, f"{TRIM_COLD} {NEST}"]:
        words = [path, path, *options.split()]
        mine, reference = ours(*words), theirs(*words)
        assert mine == reference or llvm_dump(mine) == llvm_dump(reference), options


@pytest.mark.parametrize("kind", [*KINDS, "vtables"])
def test_round_trips_keep_everything(kind):
    encodings = [["--text"], [], ["--compress-all-sections"]]
    if "contexts" not in kind and kind != "preinlined":
        encodings += [["--split-layout"], ["--split-layout", "--text"]]
    if kind == "lines":
        encodings.append(["--binary"])
    for seed in range(5):
        rng = random.Random(seed)
        profile = expected = ours("--text", "-", stdin=text_profile(kind, seed))
        for encoding in rng.sample(encodings, len(encodings)):
            profile = ours("-", *encoding, stdin=profile)
        assert ours("--text", "-", stdin=profile) == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", ["", "--compress-all-sections --use-md5"])
def test_llvms_extbinary_is_read(tmp_path, kind, options):
    profile = theirs(*generated(tmp_path, kind, 1), *options.split())
    assert ours("--text", "-", stdin=profile).decode() == llvm_dump(profile)


@pytest.mark.parametrize("kind", KINDS)
def test_threads_do_not_change_the_bytes(tmp_path, kind):
    inputs = generated(tmp_path, kind, *range(11))
    assert len({ours(*inputs, f"-j{threads}") for threads in (1, 2, 3, 16)}) == 1
    assert ours("--text", *inputs) == theirs("--text", *inputs)


def test_large_profiles_are_compacted_and_written_by_threads(tmp_path):
    inputs = [saved(tmp_path, f"{n}.txt", "".join(
        f"f{i}:{i}:1\n" + "".join(f" {n + j}: {i} f{j}:{n}\n" for j in range(8))
        for i in range(5000))) for n in range(5)]
    assert ours(*inputs, "-j1") == ours(*inputs, "-j4") == theirs(*inputs)


def test_vtable_counts_are_kept_unless_refused(tmp_path):
    inputs = generated(tmp_path, "vtables", 1, 2)
    option = "--extbinary-write-vtable-type-prof"
    assert ours(*inputs) == ours(*inputs, option) == theirs(*inputs, option)
    assert ours(*inputs, f"{option}=false") == theirs(*inputs)
    plain = generated(tmp_path, "lines", 1)
    assert ours(*plain, option) == theirs(*plain, option)


def test_each_vtable_count_is_written_once_in_text():
    text = ("f:9:1\n 1: 5 g:5\n 1: vtables A:5 \n 1: g:1\n  1: 1\n 2: vtables B:2 \n"
            " 3: h:3\n  1: 3\n 3: vtables A:1 B:2 \n")
    assert ours("--text", "-", stdin=ours("-", stdin=text)).decode() == text


def test_flow_sensitive_discriminators_survive_text(tmp_path):
    original = theirs(*generated(tmp_path, "lines", 1), "--profile-isfs")
    text = ours("--text", "-", stdin=original)
    assert ours("-", stdin=text) == original
    assert llvm_dump(text) == llvm_dump(original)


def test_a_mix_of_discriminator_kinds_is_refused(tmp_path):
    plain, = generated(tmp_path, "lines", 1)
    sensitive = saved(tmp_path, "fs", ours(plain, "--profile-isfs"))
    done = profkit("merge", plain, sensitive, "-o", "-", status=1)
    assert re.search(f"{sensitive}: .*flow-sensitive.*{plain}", done.err)
    assert ours(plain, sensitive, "--profile-isfs") == ours(sensitive, sensitive)


def test_a_profile_is_partial_if_every_input_is(tmp_path):
    whole, = generated(tmp_path, "lines", 1)
    partial = saved(tmp_path, "partial", ours(whole, "--gen-partial-profile"))
    assert "partial" in flags(ours(partial, partial))
    assert "partial" not in flags(ours(partial, whole))
    assert "partial" not in flags(ours(partial, "--gen-partial-profile=false"))


def test_md5_names_stay_hashed_and_keep_the_unique_mark(tmp_path):
    plain, = generated(tmp_path, "lines", 1)
    hashed = saved(tmp_path, "hashed", ours(plain, "--use-md5"))
    again = ours(hashed)
    assert flags(again) == {"fixlenmd5", "uniq"}
    assert llvm_dump(again) == llvm_dump(hashed.read_bytes())


@pytest.mark.parametrize("kind", ["lines", "probe-contexts"])
def test_hashed_and_spelled_names_add_up(tmp_path, kind):
    plain, = generated(tmp_path, kind, 1)
    hashed = saved(tmp_path, "hashed", ours(plain, "--use-md5"))
    assert ours(hashed, plain) == ours(plain, hashed) == ours(plain, plain)


def test_filters_and_remapping_reach_hashed_names(tmp_path):
    hashed = saved(tmp_path, "hashed", ours("-", "--use-md5", stdin="a:2:0\n 1: 2\nb:1:0\n 1: 1\n"))
    for option in ("--function=a", "--no-function=b"):
        assert ours("--text", hashed, option).decode() == f"{md5('a')}:2:0\n 1: 2\n"
    renamed = ours("--text", hashed, "-r", saved(tmp_path, "map", "b a\n"))
    assert renamed.decode() == f"{md5('a')}:3:0\n 1: 3\n"


def test_remapping_gives_what_llvm_gives(tmp_path):
    words = [*generated(tmp_path, "lines", 1, 2), "-r",
             saved(tmp_path, "map", "_Z1fnv main\n_Z2fnnv new\n_Z3fnnnv new\n")]
    assert ours(*words) == theirs(*words)


def test_remapping_keeps_contexts_and_checksums(tmp_path):
    text = "[old:1 @ old]:5:1\n 1: 5 old:2\n !CFGChecksum: 7\n"
    renamed = ours("--text", "-", "-r", saved(tmp_path, "map", "old new\n"), stdin=text)
    assert renamed.decode() == text.replace("old", "new")


def test_symbol_lists(tmp_path):
    profile, = generated(tmp_path, "lines", 1)
    first, second = (f"--prof-sym-list={saved(tmp_path, name, text)}"
                     for name, text in (("first", "z\nb\n\n a \n"), ("second", "c")))
    listed = saved(tmp_path, "listed", ours(profile, first))
    assert listed.read_bytes() == theirs(profile, first)
    for options in ([], [second], ["--drop-profile-symbol-list", second],
                    ["--profile-symbol-list-cutoff=2"]):
        assert ours(profile, listed, *options) == theirs(profile, listed, *options)
    windows = saved(tmp_path, "windows", "\ufeffz\r\nb\r\n\r\na")
    assert ours(profile, f"--prof-sym-list={windows}") == listed.read_bytes()


@pytest.mark.parametrize("kind, options, lost", [
    ("vtables", "--binary", "vtable counts"),
    ("lines", "--binary --profile-isfs", "flow-sensitive"),
    ("lines", "--text --gen-partial-profile", "partial"),
    ("lines", "--text --use-md5", "--use-md5 is ignored"),
    ("lines", "--text --compress-all-sections", "--compress-all-sections is ignored"),
    ("lines", "--binary --split-layout", "--split-layout is ignored"),
    ("lines", MERGE_COLD, "no contexts"),
])
def test_nothing_is_lost_in_silence(tmp_path, kind, options, lost):
    assert lost in profkit("merge", *generated(tmp_path, kind, 1), *options.split()).err


@pytest.mark.parametrize("options, cause", [
    ("--split-layout", "cannot hold calling contexts"),
    ("--binary", "cannot hold calling contexts"),
    (f"--binary {FLATTEN}", "cannot hold probe checksums"),
    ("--output-size-limit=10", "limit of 10 bytes"),
    ("--sample-frame-depth-for-cold-context=0", "at least 1"),
    ("--prof-sym-list=absent", "absent"),
])
def test_a_failure_leaves_the_output_alone(tmp_path, options, cause):
    output = saved(tmp_path, "output", "old")
    done = profkit("merge", *generated(tmp_path, "probe-contexts", 1), *options.split(),
                   "-o", output, status=1)
    assert cause in done.err
    assert output.read_text() == "old"


def test_the_output_may_be_an_input(tmp_path):
    profile, = generated(tmp_path, "lines", 1)
    expected = theirs(profile, profile)
    profkit("merge", profile, profile, "-o", profile)
    assert profile.read_bytes() == expected


@pytest.mark.parametrize("other, cause", [("probes", "probe-based"),
                                          ("contexts", "context-sensitive")])
def test_unlike_profiles_are_refused_by_name(tmp_path, other, cause):
    first, second = generated(tmp_path, "lines", 1) + generated(tmp_path, other, 1)
    for command in ("merge", "overlap"):
        done = profkit(command, first, second, status=1)
        assert f"{second}: this profile is {cause}, but {first} is" in done.err


def test_other_kinds_are_refused_by_name(tmp_path):
    instrumented = saved(tmp_path, "instr", "main\n1\n1\n5\n")
    done = profkit("merge", *generated(tmp_path, "lines", 1), instrumented, status=1)
    assert f"{instrumented}: this is an instrumented profile" in done.err


def test_differing_checksums_name_the_files_and_the_function(tmp_path):
    text = "f:9:1\n 1: 5\n 2: g:4\n  1: 4\n  !CFGChecksum: {}\n !CFGChecksum: {}\n"
    inputs = [saved(tmp_path, "other", "h:1:1\n 1: 1\n !CFGChecksum: 1\n")]
    inputs += [saved(tmp_path, name, text.format(*sums))
               for name, sums in (("old", (1, 2)), ("inner", (3, 2)), ("outer", (1, 4)))]
    done = profkit("merge", "--text", "--failure-mode=all", *inputs)
    assert done.stdout == theirs("--text", *inputs)
    mismatch = "Function hash mismatch: checksum"
    assert f"{inputs[2]}: f:2 @ g: {mismatch} 3, but 1 in {inputs[1]}" in done.err
    assert f"{inputs[3]}: f: {mismatch} 4, but 2 in {inputs[1]}" in done.err


@pytest.mark.parametrize("body", ["{0}:0\n", "0:{0}\n", "0:0\n 1: {0}\n", "0:0\n 1: 0 g:{0}\n",
                                  "0:0\n 1: g:0\n  1: {0}\n"])
def test_sums_saturate_with_a_warning(tmp_path, body):
    half = "big:" + body.format(1 << 63)
    path = saved(tmp_path, "half", half)
    for inputs in ([path, path], [f"--weighted-input=2,{path}"], ["-"]):
        done = profkit("merge", "--text", *inputs, stdin=half * 2)
        assert done.out == "big:" + body.format((1 << 64) - 1)
        assert "big: Counter overflow" in done.err


def test_failure_modes(tmp_path):
    good, = generated(tmp_path, "probes", 1)
    cut = saved(tmp_path, "cut", ours(good)[:-9])
    late = saved(tmp_path, "late", text_profile("probes", 2) + "nonsense\n")
    inputs = [cut, saved(tmp_path, "empty", ""), good, late]
    assert f"{cut}: byte" in profkit("merge", *inputs, status=1).err
    assert ours(*inputs, "--failure-mode=all") == ours(good)
    profkit("merge", cut, late, "--failure-mode=all", status=1)
    assert llvm_dump(ours(cut, "--failure-mode=warn")) == ""


def test_the_command_lines_of_real_clients(tmp_path):
    """The kernel's documentation leaves out --sample; LLVM's own training names files .profraw."""
    tool = called_as("llvm-profdata", tmp_path)
    inputs = [saved(tmp_path, f"{seed}.profraw", theirs("-", stdin=text_profile("lines", seed)))
              for seed in (1, 2)]
    for kind in ([], ["--sample"]):
        assert run(tool, "merge", "-o", tmp_path / "out", *kind, *inputs).err == ""
        assert (tmp_path / "out").read_bytes() == theirs(*inputs)


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("title, options", [
    ("main", ""), ("main", "--use-md5 --compress-all-sections"), ("main", "--split-layout"),
    ("main", "--binary"), ("main", "--text --profile-isfs"), ("[main]", ""), ("[main]", NEST),
])
def test_clang_compiles_with_our_output(tmp_path, version, title, options):
    others = text_profile("contexts" if "[" in title else "lines", 1).replace("main", "other")
    text = f"{others}{title}:99000:4321\n" + "".join(f" {n}: 4321\n" for n in range(1, 9))
    profile = saved(tmp_path, "profile", ours("-", *options.split(), stdin=text))
    done = run(llvm("clang", version), "-O1", "-g", "-S", "-emit-llvm", "-o", "-", "-Werror",
               f"-fprofile-sample-use={profile}", PROGRAMS / "inlining.c")
    assert '"function_entry_count", i64 432' in done.out


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("title", ["main", "[main]"])
def test_clang_finds_our_probe_checksums(tmp_path, version, title):
    clang = [llvm("clang", version), "-O1", "-S", "-emit-llvm", "-o", "-",
             "-fpseudo-probe-for-profiling", PROGRAMS / "inlining.c"]
    checksum = re.search(r'i64 (\d+), !"main"', run(*clang).out)[1]
    text = f"{title}:99000:4321\n 1: 4321\n !CFGChecksum: {checksum}\n"
    profile = saved(tmp_path, "profile", ours("-", stdin=text))
    assert '"function_entry_count", i64 432' in run(*clang, f"-fprofile-sample-use={profile}").out


def test_plain_binary_refuses_names_that_no_compiler_would_match():
    hashed = ours("-", "--use-md5", stdin="f:9:1\n 1: 9\n")
    assert "cannot hold MD5" in profkit("merge", "--binary", "-", stdin=hashed, status=1).err
