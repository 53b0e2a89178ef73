"""How `profkit gen` reads recordings, and what it says of input that it cannot use."""

import random
import re

import pytest

from gen_support import (BIAS, LIBRARY, LINES, PROBES, PerfData, dump, gen, image, moved,
                         same_as_llvm, sampled, saved, script, script_of)
from support import called_as, fuzz, llvm, profkit, run

OTHER_BIAS = BIAS + 0x10000000


@pytest.fixture
def code():
    return image(sampled(*LINES))


def profile_of(directory, code, content, *flags):
    return gen(code.path, saved(directory, content), *flags)


def expected(directory, code, samples, stacks=False):
    return profile_of(directory, code, code.mapping() + script_of(moved(samples, BIAS), stacks)).out


def perf_data(code, count=400, **layout):
    data = PerfData(**layout)
    data.map(code, BIAS)
    data.add(moved(code.samples(count), BIAS))
    return data


@pytest.mark.parametrize("layout", [{}, {"stacks": True}, {"order": ">"}, {"attribute_size": 80},
                                    {"attribute_size": 256, "branch_filter": 9 | 1 << 17}], ids=str)
def test_perf_data_gives_what_its_text_does(tmp_path, code, layout):
    wanted = expected(tmp_path, code, code.samples(), "stacks" in layout)
    data = perf_data(code, **layout)
    data.records.insert(5, data.record(200, bytes(24)))  # A type from the future.
    assert profile_of(tmp_path, code, data.file()).out == wanted
    assert gen(code.path, "-", stdin=data.pipe()).out == wanted
    data.compress()
    assert profile_of(tmp_path, code, data.file()).out == wanted


def test_the_command_line_of_llvms_own_training(tmp_path, code):
    saved(tmp_path, perf_data(code, stacks=True).file(), "X")
    run(called_as("llvm-profgen", tmp_path), f"--binary={code.path}", "--perfdata=X",
        "--output=X.profraw", cwd=tmp_path)
    wanted = expected(tmp_path, code, code.samples(), stacks=True)
    assert dump(tmp_path / "X.profraw") == dump(saved(tmp_path, wanted, "wanted"))


@pytest.mark.parametrize("stacks", [False, True])
def test_aggregated_text(tmp_path, code, stacks):
    samples = moved(code.undisputed_samples(), BIAS)
    text = code.mapping() + "".join(f"{i % 9 + 1}\n" + script_of([sample], stacks).rstrip() + "\n"
                                    for i, sample in enumerate(samples))
    same_as_llvm(tmp_path, code.path, saved(tmp_path, text))


@pytest.mark.parametrize("stacks", [False, True])
def test_text_as_people_save_it(tmp_path, code, stacks):
    text = script(code.path, stacks)
    changed = "\ufeff" + ("# header\n\n" + text.rstrip()).replace("\n", "\r\n")
    assert profile_of(tmp_path, code, changed).out == profile_of(tmp_path, code, text).out


def test_mappings_follow_processes_forks_and_execs(tmp_path, code):
    first, second, child, after_exec = (code.samples(50, seed) for seed in range(4))
    data = PerfData()
    data.add(moved(child, BIAS), pid=9, time=20)  # Records are not in order of time.
    data.map(code, BIAS, pid=7, time=1)
    data.map(code, OTHER_BIAS, pid=8, time=2)
    data.fork(9, 7, time=10)
    data.exec(9, time=30)
    data.add(moved(first, BIAS), pid=7, time=5)
    data.add(moved(second, OTHER_BIAS), pid=8, time=6)
    data.add(moved(after_exec, BIAS), pid=9, time=40)
    done = profile_of(tmp_path, code, data.file())
    assert done.out == expected(tmp_path, code, first + second + child)
    assert "25.0% of samples (50) left out: outside the binary" in done.err
    done = profile_of(tmp_path, code, data.file(), "--pid=8")
    assert done.out == expected(tmp_path, code, second)
    assert "75.0% of samples (150) left out: from other processes" in done.err


def test_build_id_comes_before_the_name(tmp_path, code):
    def with_identity(**identity):
        data = PerfData()
        data.map(code, BIAS, **identity)
        data.add(moved(code.samples(), BIAS))
        return saved(tmp_path, data.file(), "perf.data")

    wanted = expected(tmp_path, code, code.samples())
    assert gen(code.path, with_identity(name="/opt/renamed", build_id=code.build_id)).out == wanted
    rebuilt = with_identity(build_id=b"\1" * 20)
    assert "the build IDs differ" in gen(code.path, rebuilt, status=1).err
    assert gen(code.path, rebuilt, "--ignore-build-id").out == wanted


def test_kernel(tmp_path):
    binary = sampled(*LINES, "-fno-pic", "-static", "-nostdlib", "-mcmodel=kernel",
                     "-Wl,--image-base=0xffffffff81000000,--unresolved-symbols=ignore-all,-e,main",
                     "-Wl,--no-rosegment")
    code, slide = image(binary), 0x1200000
    branches = [(at, here.target) for at, here in code.code.items()
                if here.kind == "branch" and here.target in code.code]
    text = (f"PERF_RECORD_MMAP -1/0: [{code.start + slide:#x}(0x1000000) @ {code.start + slide:#x}]"
            ": x [kernel.kallsyms]_text\n")
    samples = [([b + slide], [(c + slide, d + slide), (a + slide, b + slide)])
               for a, b in branches for c, d in branches if 0 <= c - b < 40]
    wanted = same_as_llvm(tmp_path, binary, saved(tmp_path, text + script_of(samples)), "--kernel")

    # The command in the kernel's own documentation.
    data = PerfData()
    data.map_kernel(code.start + slide, 0x1000000)
    data.add(samples)
    saved(tmp_path, data.file(), "F")
    run(called_as("llvm-profgen", tmp_path), "--kernel", f"--binary={binary}", "--perfdata=F",
        "-o", "OUT", cwd=tmp_path)
    assert dump(tmp_path / "OUT") == wanted
    assert dump(saved(tmp_path, gen(binary, tmp_path / "F").out, "told")) == wanted

    # Other tools have no --kernel.
    fdata = run(called_as("perf2bolt", tmp_path), "-p", "F", "-o", "-", binary, cwd=tmp_path).out
    unmoved = script_of([([ip - slide], [(a - slide, b - slide) for a, b in taken])
                         for (ip,), taken in samples])
    assert fdata == gen(binary, saved(tmp_path, unmoved), "--format=fdata").out
    assert "100.0%" in profkit("match", "--old-binary", binary, "--binary", binary, "F", "-o",
                               "matched", cwd=tmp_path).out


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
@pytest.mark.parametrize("layout, cause", [
    ({"branches": False}, "no branch stacks"),
    ({"branches": False, "stacks": True}, "no branch stacks"),
    ({"branch_filter": 17}, "only some kinds of branches")])
def test_samples_without_branches_give_a_coarser_profile(tmp_path, flags, layout, cause):
    code = image(sampled(*flags))
    data = PerfData(**layout)
    data.map(code, BIAS)
    # One sample on each instruction of chain_middle(), which is a single block.
    inside = [at for at in code.code
              if code.symbols["chain_middle"] <= at < code.symbols["chain_start"]]
    data.add(moved([([at], []) for at in inside] * 10, BIAS))
    done = profile_of(tmp_path, code, data.file())
    assert cause in done.err and "coarser" in done.err
    assert re.findall(r"^\w+", done.out, re.M) == ["chain_middle"]
    assert set(re.findall(r"^ [\d.]+: (\d+)", done.out, re.M)) == {"160"}


def test_dropped_samples_are_reported_by_reason(tmp_path, code):
    loop = next(at for at, here in code.code.items() if here.kind == "branch" and here.target < at
                and at > code.symbols["unrolled"])
    top = code.code[loop].target
    good = ([top], [(loop, top)] * 3)
    data = PerfData(stacks=True)
    data.map(code, BIAS)
    data.add(moved([good] * 5 + [([LIBRARY], [(LIBRARY, LIBRARY)])] * 2 + [([top], [])]
                   + [([code.symbols["main"]], good[1])]
                   + [([top], [(loop, top), (loop, code.symbols["main"])])], BIAS))
    data.event(2, data.pack("QQ", 0, 10), 7, 1)
    err = profile_of(tmp_path, code, data.file(), "--show-detailed-warning").err
    for line in ("used 6 of 20 samples", "50.0% of samples (10) left out: lost by the kernel",
                 "10.0% of samples (2) left out: outside", "(1) left out: no branch stack",
                 "(1) left out: in a prologue", "9.1% of ranges (1) left out: they run backwards",
                 f"code cannot run from {code.symbols['main']:#x} to {loop:#x}"):
        assert line in err


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
@pytest.mark.parametrize("stacks", [False, True])
def test_code_without_debug_information_is_reported(tmp_path, flags, stacks):
    code = image(sampled(*flags))

    def run_through(name):
        start = code.symbols[name]
        end = next(at for at, here in code.code.items() if at > start and here.kind != "plain")
        return [LIBRARY], [(end, LIBRARY), (LIBRARY, start)]

    samples = [run_through(name) for name in ("_start", "ping", "ping", "ping")]
    done = profile_of(tmp_path, code, code.mapping() + script_of(moved(samples, BIAS), stacks))
    assert "25.0% of ranges (1) left out: no debug information" in done.err


def refusal(directory, binary, content, *flags):
    """The message. What was at the output's place must be untouched."""
    output = saved(directory, "old", "output")
    done = profkit("gen", f"--binary={binary}", f"--ps={saved(directory, content)}", "-o", output,
                   *flags, status=1)
    assert output.read_text() == "old" and "note: " in done.err
    return done.err


def test_an_empty_profile_is_a_failure_that_names_the_cause(tmp_path, code):
    samples = script_of(moved(code.samples(), BIAS))
    others = code.mapping(name="/usr/lib/libc.so.6") + code.mapping(name="/bin/other")
    single = script_of(moved([(stack, taken[:1]) for stack, taken in code.samples()], BIAS))
    for content, cause in [
            ("", "the file is empty"),
            ("hello, world\n", "neither perf.data nor"),
            (code.mapping(), "it holds no samples"),
            (others + samples, "was not recorded; it has /bin/other, /usr/lib/libc.so.6"),
            (samples, "does not say where"),
            (code.mapping(bias=OTHER_BIAS) + samples, "none of the 400 samples is in it"),
            (code.mapping() + single, "no usable sample has two branches")]:
        assert cause in refusal(tmp_path, code.path, content)
    for flags, cause in [(("-g0",), "no debug information"),
                         (("-g0", "-Wl,-s"), "no debug information")]:
        assert cause in refusal(tmp_path, sampled(*flags), script(code.path))
    assert "nothing is left" in refusal(tmp_path, code.path, script(code.path),
                                        "--trim-cold-profile",
                                        "--profile-summary-cold-count=99999999")


@pytest.mark.parametrize("stacks", [False, True])
def test_threads_keep_the_order_of_mappings_in_long_text(tmp_path, code, stacks):
    samples = code.samples(400)
    runs = [code.mapping(bias) + script_of(moved(samples, bias), stacks) * 6
            for bias in (BIAS, OTHER_BIAS)]
    text = "".join(runs) * 5
    assert len(text) > 5 << 20
    once = profile_of(tmp_path, code, code.mapping() + "".join(
        "60\n" + script_of([sample], stacks) for sample in moved(samples, BIAS))).out
    for threads in ("-j1", "-j7"):
        assert profile_of(tmp_path, code, text, threads).out == once
        assert gen(code.path, "-", threads, stdin=text).out == once


def test_threads_name_the_line_of_a_sample_that_never_ends(tmp_path, code):
    good = script(code.path) * 8
    text = good + "\n" * 100 + "x" * (9 << 20) + "\n" + good
    for source, stdin in (saved(tmp_path, text), None), ("-", text):
        said = {gen(code.path, source, threads, stdin=stdin, status=1).err
                for threads in ("-j1", "-j7")}
        assert len(said) == 1
        line = re.search(r":(\d+): no sample ends within the next 4 MiB", said.pop())
        assert good.count("\n") - 401 < int(line[1]) <= good.count("\n") + 101


def test_damaged_recordings(tmp_path, code):
    data = perf_data(code)
    assert re.search(r"byte \d+: truncated", refusal(tmp_path, code.path, data.file()[:-100]))
    assert "cut short" in profile_of(tmp_path, code, data.pipe()[:-100]).err
    data.records.append(data.record(71, data.pack("Q32x", 16)) + b"\xff" * 16)
    assert "hardware trace" in refusal(tmp_path, code.path, data.file())
    data.records.pop()
    data.records[3] = data.record(9, bytes(8))
    assert "a sample is shorter than its fields" in refusal(tmp_path, code.path, data.file())
    done = profile_of(tmp_path, code, script(code.path)[:-20])
    assert "recording:401: this line is cut short" in done.err
    lines = script(code.path).splitlines(keepends=True)
    cut = "".join(line[:-20] + "\n" if number % 20 == 7 else line
                  for number, line in enumerate(lines))
    assert re.search(r":8: this line is cut .*20 of 401 lines", refusal(tmp_path, code.path, cut))


@pytest.mark.parametrize("text, message", [
    ("2\n10-20:1\n", ":2: expected a rising range FIRST-LAST:COUNT, but found nothing more"),
    ("", ": it lists no ranges"),
    ("1\n20-10:1\n0\n", ":2: expected a rising range"),
    ("0\n1\n10-20:1\n", ":3: expected FROM->TO:COUNT"),
    ("[main @ f]\n0\n0\n", ":1: expected a frame FUNCTION:LINE"),
    ("[0x10 @ f]\n0\n0\n", ":1: expected the address of a call"),
    ("[" + "f:1 @ " * 5000 + "f]\n", ":1: calls are nested more than 4096 deep"),
], ids=range(7))
def test_damaged_unsymbolized_text(tmp_path, code, text, message):
    assert message in profkit("gen", f"--binary={code.path}", f"--up={saved(tmp_path, text)}",
                              "-o", tmp_path / "out", status=1).err


def test_very_deep_stacks_keep_their_innermost_frames(tmp_path):
    code = image(sampled(*PROBES))
    call = next(at for at, here in code.code.items()
                if here.kind == "call" and here.target == code.symbols["fibonacci"] < at)
    back, entry = code.code[call].next, code.symbols["fibonacci"]
    branch = next(at for at, here in code.code.items() if at > entry and here.kind == "branch")
    target = code.code[branch].target
    deep = [([target, *[back] * 4200], [(branch, target), (call, entry)])]
    text = code.mapping() + script_of(moved(deep, BIAS), stacks=True)
    out = profile_of(tmp_path, code, text, "--compress-recursion=0", "--csspgo-preinliner=0",
                     "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0").out
    assert 4094 <= max(line.count(" @ ") for line in out.splitlines()) < 4096


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
def test_any_addresses_give_a_profile_that_llvm_reads(tmp_path, flags):
    code, chance = image(sampled(*flags)), random.Random(5)

    def garble(address):
        return chance.choices([address, address + 1, chance.choice(list(code.code)), 0, 2**64 - 1],
                              [200, 1, 2, 1, 1])[0]

    samples = [([*map(garble, stack)], [(garble(a), garble(b)) for a, b in branches])
               for stack, branches in code.samples()]
    for stacks in (False, True):
        text = code.mapping() + "".join(f"{chance.choice([1, 1, 1, 2**40])}\n"
                                        + script_of([sample], stacks)
                                        for sample in moved(samples, BIAS))
        text += f"{2**63}\n{script_of(moved(code.samples(1), BIAS), stacks)}" * 3
        assert "main:" in dump(saved(tmp_path, profile_of(tmp_path, code, text).out, "profile"))


@pytest.mark.parametrize("words, message", [
    ("--ps=in -o out", "no binary given"),
    ("--binary=app -o out", "no recording given"),
    ("--binary=app --ps=in", "no output given"),
    ("--binary=app --ps=in --up=in -o out", "two inputs were given"),
    ("--binary=app --ps=other --ps=in -o in", "would replace an input"),
    ("--binary=app --ps=in -o out --pid=1,x", "'x' is not a process ID"),
    ("--binary=app --ps=in -o in", "would replace an input"),
    ("--binary=app --ps=in -o out --format=fdata --use-md5", "--use-md5 does not apply"),
    ("--binary=app --ps=in -o out --nl", "--nl does not apply"),
    ("--binary=app --up=in -o out --pid=1", "--pid needs samples"),
    ("--binary=app --ps=in -o out --compress-recursion=-2", "'-2' is not a limit"),
    ("--binary=in --ps=in -o out", "in: not an ELF file"),
])
def test_usage(tmp_path, words, message):
    saved(tmp_path, "text", "in")
    assert message in profkit("gen", *words.split(), cwd=tmp_path, status=1).err


def test_every_option_of_llvm_profgen_is_known():
    theirs = run(llvm("llvm-profgen"), "--help-hidden").out.split("ProfGen Options:")[1]
    ours = profkit("gen", "--help").out
    names = re.findall(r"^  --?([\w-]+)", theirs, re.M)
    assert len(names) > 30 and not [name for name in names if f"-{name}" not in ours]


def test_show_mmap_events(tmp_path, code):
    words = [f"--binary={code.path}", f"--ps={saved(tmp_path, script(code.path))}",
             "--show-mmap-events", "-o", tmp_path / "out"]
    assert profkit("gen", *words).out == run(llvm("llvm-profgen"), *words).out


def test_fuzz_recordings(tmp_path, code):
    plain, compressed = perf_data(code, 2, stacks=True), perf_data(code, 2)
    plain.fork(8, 7, 2)
    plain.exec(8, 3)
    compressed.compress()
    samples = moved(code.samples(2), BIAS)
    texts = ["3\n" + script_of(samples), script_of(samples, stacks=True),
             f"PERF_RECORD_SAMPLE(IP, 0x2): 7/7: {BIAS + 0x1800:#x} addr: {BIAS + 0x9010:#x}"]
    fuzz("recording", [plain.file(), plain.pipe(), compressed.file(),
                       *((code.mapping() + text).encode() for text in texts)], tmp_path)


def test_fuzz_unsymbolized(tmp_path):
    rows = b"  1\n  10-2f:3\n  1\n  2f->10:2\n"
    fuzz("unsymbolized", [rows, b"[main:1.2 @ f]\n" + rows, b"[0x10 @ 0x20]\n" + rows], tmp_path)
