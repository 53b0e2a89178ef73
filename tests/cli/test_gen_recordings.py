"""What holds for a recording whatever is made of it: a sample profile, fdata or a match."""

import random
import re
from types import SimpleNamespace

import pytest

from gen_support import (BIAS, LIBRARY, LINES, PROBES, PerfData, dump, gen, image, moved,
                         same_as_llvm, sampled, saved, script, script_of)
from support import called_as, compiled, profkit, run

KERNEL = 0xffffffff81e00f17
FORMATS = pytest.mark.parametrize("form", ["text", "fdata"])
HUGE_PAGE = 2 << 20


@pytest.fixture
def code():
    return image(sampled(*LINES))


def text_of(code, samples, stacks=False):
    return code.mapping() + script_of(moved(samples, code.bias), stacks)


def convert(directory, code, form, *contents, flags=(), **options):
    paths = [saved(directory, content, f"recording{i}") for i, content in enumerate(contents)]
    inputs = [f"--perfdata={path}" if i % 2 else f"--ps={path}" for i, path in enumerate(paths)]
    if form == "match":
        return profkit("match", "--old-binary", code.path, "--binary", code.path, *paths, "-o", "-",
                       **options)
    return profkit("gen", f"--binary={code.path}", *inputs, f"--format={form}", "-o", "-", *flags,
                   **options)


def loops(code, wrong, count=1000):
    """Samples of one loop, of which `wrong` have a target that its jump does not."""
    jump = next(at for at, here in code.code.items() if here.kind == "branch"
                and code.symbols["unrolled"] < here.target < at)
    top = code.code[jump].target
    return ([([top], [(jump, top)] * 2)] * (count - wrong)
            + [([top], [(jump, code.code[top].next)] * 2)] * wrong)


@pytest.mark.parametrize("form, stacks", [("text", False), ("text", True), ("fdata", False),
                                          ("match", False)])
def test_one_rule_says_whether_a_recording_fits(tmp_path, code, form, stacks):
    def outcome(wrong, status):
        return convert(tmp_path, code, form, text_of(code, loops(code, wrong), stacks),
                       status=status)

    assert "do not fit the code of" not in outcome(9, 0).err
    assert re.search(r"warning: .*: 9.9% of its branches do not fit", outcome(99, 0).err)
    done = outcome(101, 1)
    assert re.search(r"error: .*: 10.1% of its branches do not fit", done.err) and not done.out


@pytest.mark.parametrize("form", ["text", "fdata", "match"])
def test_what_is_not_of_this_code_is_refused(tmp_path, code, form):
    other = image(sampled(*LINES, "-Os"))
    plain = "".join(f"{at + BIAS:16x}\n" for at in code.code)
    only_calls = [(stack, [(a, b) for a, b in taken if a in code.code
                           and code.code[a].kind == "call"]) for stack, taken in code.samples()]
    for binary, content, what in [(other, script(code.path), "branches"),
                                  (other, code.mapping() + plain, "sampled addresses"),
                                  (code, text_of(code, only_calls), "runs between branches")]:
        assert f"of its {what} do not fit" in convert(tmp_path, binary, form, content, status=1).err


def test_unsymbolized_counts_of_another_build_are_refused(tmp_path, code):
    counts = convert(tmp_path, code, "text", script(code.path), flags=["--skip-symbolization"]).out
    assert "do not fit the code" in profkit("gen", f"--binary={sampled(*LINES, '-Os')}", "-o", "-",
                                            f"--up={saved(tmp_path, counts)}", status=1).err


@FORMATS
def test_a_large_recording_does_not_hide_a_wrong_one(tmp_path, code, form):
    contents = text_of(code, loops(code, 0)), text_of(code, loops(code, 5, 5))
    assert "recording1: 100.0% of" in convert(tmp_path, code, form, *contents, status=1).err


@pytest.mark.parametrize("form, layout", [("text", {}), ("text", {"stacks": True}), ("fdata", {}),
                                          ("text", {"branches": False}),
                                          ("fdata", {"branches": False})], ids=str)
def test_recordings_add_up(tmp_path, code, form, layout):
    whole, parts = PerfData(**layout), []
    whole.map(code, BIAS)
    for seed in range(3):
        bias, part = BIAS + seed * 0x10000000, PerfData(**layout)
        part.map(code, bias)
        part.add(moved(code.samples(100, seed), bias))
        whole.add(moved(code.samples(100, seed), BIAS))
        parts.append(part.file())
    wanted = convert(tmp_path, code, form, whole.file()).out
    assert wanted != convert(tmp_path, code, form, parts[-1]).out
    assert convert(tmp_path, code, form, *parts).out == wanted
    done = convert(tmp_path, code, form, code.mapping(), *parts[::-1])
    assert done.out == wanted and "recording0: it holds no samples" in done.err


def test_perf2bolt_adds_up_its_inputs(tmp_path, code):
    (_, [(jump, top), _]), perf2bolt = loops(code, 0)[0], called_as("perf2bolt", tmp_path)
    paths = [saved(tmp_path, f"B {jump:x} {top:x} {count} 1\n", str(count)) for count in (3, 40)]
    assert run(perf2bolt, "--pa", "-p", paths[0], "-p", paths[1], "-o", "-",
               code.path).out.endswith(" 2 43\n")


def test_samples_without_a_stack_count_beside_those_with_one(tmp_path, code):
    samples = loops(code, 0, 10)
    stacked, flat = text_of(code, samples, stacks=True), text_of(code, samples)
    wanted = convert(tmp_path, code, "text", stacked, stacked).out
    assert convert(tmp_path, code, "text", stacked, flat).out == wanted
    assert convert(tmp_path, code, "text", stacked + flat).out == wanted


@pytest.mark.parametrize("heading", ["", "worker 1    4321 "])
def test_plain_samples_with_and_without_stacks_count_once_each(tmp_path, code, heading):
    """There is more of each kind than is read at once."""
    main, ping = code.symbols["main"] + BIAS, code.symbols["ping"] + BIAS
    stacked = f"{heading}\n\t{ping:16x}\n\t{main:16x}\n\n" * 120000
    flat = f"{heading} {main:16x}\n" * 250000
    for text in stacked + flat, flat + stacked:
        out = convert(tmp_path, code, "fdata", code.mapping() + text, flags=["-ba"]).out
        assert out == "no_lbr\n1 main 0 250000\n1 ping 0 120000\n"


@FORMATS
def test_inputs_that_cannot_be_used_are_refused(tmp_path, code, form):
    data, plain = PerfData(), PerfData(branches=False)
    for each in data, plain:
        each.map(code, BIAS)
        each.add(moved(code.samples(20), BIAS))
    stranger = code.mapping(name="/bin/other") + script_of(moved(code.samples(20), BIAS))
    for contents, cause in [
            ([data.file() * 2], f"byte {len(data.file())}: another recording follows"),
            ([data.pipe() * 2], f"byte {len(data.pipe())}: another recording follows"),
            ([data.pipe() + data.file()], "another recording follows"),
            ([data.file() + script(code.path).encode()], "other data follows"),
            ([script(code.path).encode() + data.file()], "binary data"),
            ([data.file(), plain.file()], "recording1: it has no branches"),
            ([plain.file(), data.file()], "recording0: it has no branches"),
            ([stranger, data.file()], "was not recorded")]:
        assert cause in convert(tmp_path, code, form, *contents, status=1).err
    assert convert(tmp_path, code, form, data.file() + bytes(512) + b"\2 \x88\0").out


@FORMATS
def test_several_processes_can_be_chosen(tmp_path, code, form):
    data = PerfData()
    for pid in 7, 8, 9:
        data.map(code, BIAS, pid=pid)
        data.add(moved(code.samples(50, pid), BIAS), pid=pid)
    wanted = convert(tmp_path, code, form, text_of(code, code.samples(50, 7) + code.samples(50, 9)))
    for flags in ["--pid=7,9"], ["--pid=9", "--pid=7"]:
        assert convert(tmp_path, code, form, data.file(), flags=flags).out == wanted.out


def test_a_choice_of_process_is_followed_or_refused(tmp_path, code):
    samples = moved(code.samples(50), BIAS)
    wanted = convert(tmp_path, code, "text", code.mapping() + script_of(samples)).out
    by_thread = "".join(f"{7 + i % 2:7} " + script_of([each]) for i, each in enumerate(samples))
    for text, is_clear in [(script_of(samples), True),
                           (code.mapping(pid=8) + script_of(samples), False),
                           ("PERF_RECORD_FORK(7:8):(7:7)\n" + by_thread, True),
                           ("PERF_RECORD_COMM: a:b:7/8\n" + by_thread, True),
                           (by_thread, False)]:
        done = convert(tmp_path, code, "text", code.mapping() + text, flags=["--pid=7"],
                       status=int(not is_clear))
        assert done.out == wanted if is_clear else "which process each sample is from" in done.err


@pytest.mark.parametrize("form, stacks", [("text", False), ("text", True), ("fdata", False)])
@pytest.mark.parametrize("kernel, has_way_in", [(KERNEL, True), (KERNEL, False), (0, False)])
def test_interrupts_change_nothing(tmp_path, code, form, stacks, kernel, has_way_in):
    """Each comes just after a branch, so many return to the first byte of a function."""
    def interrupted(taken):
        for source, target in taken:
            yield kernel, target
            if has_way_in:
                yield from [(KERNEL + 9, KERNEL + 99), (target, KERNEL)]
            yield source, target

    samples = moved(code.samples(100), BIAS)
    noisy = [([KERNEL, *stack], [*interrupted(taken)]) for stack, taken in samples]
    clean, got = (convert(tmp_path, code, form, code.mapping() + script_of(each, stacks))
                  for each in (samples, noisy))
    assert got.out == clean.out


def test_pre_aggregated_returns_from_interrupts_and_build_ids(tmp_path, code):
    def fdata(text, *flags, status=0):
        return convert(tmp_path, code, "fdata", text, flags=["--pa", *flags], status=status)

    (_, [(jump, top), _]), ours = loops(code, 0)[0], code.build_id.hex()
    branch = f"B {jump:x} {top:x} 3 0\n"
    wanted = fdata(branch).out
    assert fdata(branch + f"B {KERNEL:x} {code.symbols['main']:x} 5 0\n").out == wanted
    for name in ours, f"0x{ours}", f"0X{ours.upper()}":
        assert fdata(f"B {name}:{jump:x} {name}:{top:#x} 3 0\n").out == wanted
    stranger = f"B 0xabcd:{jump:x} 0xabcd:{top:x} 3 0\n"
    assert "build ID 0xabcd, which is not that of" in fdata(stranger, status=1).err
    assert fdata(stranger, "--ignore-build-id").out == wanted
    both = branch + f"S {top:x} 4\n"
    assert "both branches and plain samples" in fdata(both, status=1).err
    assert fdata(both, "-ba=false").out == wanted and fdata(both, "-ba").out.endswith(" 4\n")


@FORMATS
@pytest.mark.parametrize("layout", [(), ("-fno-pic", "-no-pie")], ids=["pie", "fixed"])
@pytest.mark.parametrize("seen", ["as it moves", "head", "tail", "all"])
def test_code_that_was_copied_to_anonymous_memory(tmp_path, form, layout, seen):
    """The code has several pages, so that a part of it can move."""
    code, data = image(sampled(*LINES, "-falign-functions=1024", *layout)), PerfData()
    start, size = code.start + code.bias, -(-code.size // 4096) * 4096
    piece = SimpleNamespace(path=code.path, start=code.start, offset=code.offset, size=4096)
    if seen == "as it moves":
        data.map(code, code.bias)
        data.map_anonymous(start, size, time=1, name="/anon_hugepage (deleted)")
    elif seen == "head":
        data.map(piece, code.bias)
        data.map_anonymous(start + 4096, size - 4096)
    elif seen == "tail":
        piece.start, piece.offset = code.start + size - 4096, code.offset + size - 4096
        data.map_anonymous(start, size - 4096)
        data.map(piece, code.bias)
    else:
        data.map_anonymous(start, size)
    data.add(moved(code.samples(), code.bias), time=2)
    assert (convert(tmp_path, code, form, data.file()).out
            == convert(tmp_path, code, form, script(code.path)).out)


def test_code_that_is_mapped_anew_piece_by_piece_is_one_mapping(tmp_path, code):
    data = PerfData()
    data.map(code, BIAS)
    for at in range(code.size - 600, code.size, 2):
        data.map(SimpleNamespace(path=code.path, start=code.start + at, offset=code.offset + at,
                                 size=1), BIAS)
    data.add(moved(code.samples(), BIAS))
    assert (convert(tmp_path, code, "text", data.file()).out
            == convert(tmp_path, code, "text", script(code.path)).out)


def test_compiled_code_in_the_place_of_a_library_is_not_the_library(tmp_path, code):
    data = PerfData()
    data.map(code, BIAS)
    data.add(moved(code.samples(100), BIAS), time=1)
    data.map_anonymous(BIAS - 4096, HUGE_PAGE, time=2)
    data.add(moved(code.samples(100, seed=2), BIAS + 1), time=3)
    assert (convert(tmp_path, code, "text", data.file()).out
            == convert(tmp_path, code, "text", text_of(code, code.samples(100))).out)


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
def test_zeros_for_all_functions_need_no_samples(tmp_path, flags):
    code, option = image(sampled(*flags)), "--fill-zero-for-all-funcs"
    nothing = saved(tmp_path, "0\n0\n")
    if flags == LINES:  # With probes, LLVM writes nothing.
        same_as_llvm(tmp_path, code.path, f"--up={nothing}", option)
    profkit("gen", f"--binary={code.path}", f"--up={nothing}", option, "-o", tmp_path / "zeros")
    wanted = dump(tmp_path / "zeros")
    assert "never_called:0:0" in wanted
    elsewhere = script_of([([LIBRARY], [(LIBRARY, LIBRARY)])])
    for content in "", code.mapping(), code.mapping() + elsewhere:
        done = convert(tmp_path, code, "text", content, flags=[option])
        assert dump(saved(tmp_path, done.out, "profile")) == wanted
    some = convert(tmp_path, code, "text", text_of(code, loops(code, 0)), flags=[option]).out
    assert "never_called:0:0" in some


NAMES = ["worker 1", "dd", "4321", "#1 a: b", "cc1 [2]", "pool 3/4", "a 1.5:", "face 0", "app"]
FIELDS = ["comm", "pid", "tid", "time", "period", "event", "sym", "dso"]


def field_sets():
    chance = random.Random(3)
    sets = [[], FIELDS, *([name] for name in FIELDS), ["comm", "pid"], ["time", "period"]]
    return sets + [[name for name in FIELDS if chance.random() < 0.5] for _ in range(8)]


@pytest.mark.parametrize("layout, last", [({}, "ip,brstack"), ({}, "brstack"),
                                          ({"branches": False}, "ip"),
                                          ({"branches": False, "stacks": True}, "ip"),
                                          ({"stacks": True}, "ip,brstack")], ids=str)
def test_every_set_of_columns_that_perf_script_prints(tmp_path, layout, last):
    """The names of its functions look like addresses, and many of its addresses look decimal."""
    source = saved(tmp_path, """volatile int sink;
        static void bad(int n) { while (n--) sink = n; }
        __attribute__((noinline)) void add(int n) { bad(n); sink = 1; }
        __attribute__((noinline)) void f(int n) { while (n % 3) add(n--); }
        int main(int n, char **v) { while (sink) f(n++); }""", "names.c")
    code = image(compiled("-O1", "-g", "-fno-pic", "-no-pie", source))
    data, samples = PerfData(**layout), code.samples(4 * len(NAMES))
    # Only without a mapping does every perf print the frames of a stack as they were recorded.
    if "stacks" not in layout:
        data.map(code, 0, pid=1234567)
    for number, name in enumerate(NAMES):
        data.name(name, 1234567, 1234567 + number)
    for number, sample in enumerate(samples):
        data.add([sample], 1234567, time=10**9 * 7**(number % 9), period=401130 * (number % 4) + 1,
                 thread=1234567 + number % len(NAMES))
    path = saved(tmp_path, data.file(), "perf.data")
    form = "text" if layout.get("branches", True) else "fdata"
    reference = script_of(samples, "stacks" in layout) if form == "text" else "".join(
        f"{stack[0]:16x}\n" for stack, _ in samples)
    wanted = convert(tmp_path, code, form, code.mapping() + reference).out.split("\n", 1)[1]
    for fields in field_sets():
        if last == "brstack" and {"sym", "dso"} & {*fields}:
            continue
        text = run("perf", "script", "-i", path, "--show-mmap-events", "--show-task-events",
                   "--max-stack=200", "-F", ",".join([*fields, last])).out
        flags = ["--pid=1234567"] * bool({"pid", "tid"} & {*fields})
        done = convert(tmp_path, code, form, text, flags=flags)
        assert done.out.split("\n", 1)[1] == wanted and "not a sample" not in done.err, fields


def test_columns_of_other_releases_of_perf(tmp_path, code):
    samples = moved(code.samples(50), BIAS)
    wanted = convert(tmp_path, code, "text", code.mapping() + script_of(samples, True)).out
    text = code.mapping()
    for stack, taken in samples:
        text += f"worker 12 {7:5} [003] {1:5}.000001: {1:10} cycles:u: \n"
        text += "".join(f"\t{frame:16x} mix<1, 2> (inlined)\n\t{frame:16x} add (/a b/app)\n"
                        for frame in stack)
        text += "".join(f" {a:#x} (/a b/app)/{b:#x} (/a b/app)/P/-/-/0/COND/- " for a, b in taken)
        text += "\n\n"
    assert convert(tmp_path, code, "text", text, flags=["--pid=7"]).out == wanted


def with_offsets(code, samples, names_files):
    """As perf 6.1 prints stacks. The library's offsets would fit the binary too."""
    def frame(address):
        inside = address < LIBRARY
        offset = (address if inside else max(code.symbols.values())) - code.start + code.offset
        file = f" f(int) ({code.path if inside else '/lib/libc.so.6'})"
        return f"\t{offset:16x}{file * names_files}\n"
    return code.mapping() + "".join(
        "\n" + "".join(map(frame, stack))
        + "".join(f" {a:#x}/{b:#x}/P/-/-/0 " for a, b in taken) + "\n"
        for (stack, _), (_, taken) in zip(samples, moved(samples, code.bias)))


@pytest.mark.parametrize("flags", [(), ("-fno-pic", "-no-pie")], ids=["pie", "fixed"])
def test_stacks_of_file_offsets_are_placed_by_their_files(tmp_path, flags):
    code = image(sampled(*LINES, *flags))
    samples = code.samples()
    assert (convert(tmp_path, code, "text", with_offsets(code, samples, True)).out
            == convert(tmp_path, code, "text", text_of(code, samples, stacks=True)).out)
    nameless = with_offsets(code, samples, True).replace("(/lib/libc.so.6)", "(inlined)")
    assert "--no-inline" in convert(tmp_path, code, "text", nameless, status=1).err
    plain = [(stack, []) for stack, _ in samples]
    addresses = "".join(f"{stack[0]:16x}\n" for stack, _ in moved(samples, code.bias))
    assert (convert(tmp_path, code, "fdata", with_offsets(code, plain, True)).out
            == convert(tmp_path, code, "fdata", code.mapping() + addresses).out)


def test_stacks_of_file_offsets_without_their_files_are_refused(tmp_path, code):
    path = saved(tmp_path, with_offsets(code, code.samples(), False))
    assert "add dso to its fields" in gen(code.path, path, status=1).err
    assert (gen(code.path, path, "--ignore-stack-samples").out
            == convert(tmp_path, code, "text", script(code.path)).out)
    plain = with_offsets(code, [(stack, []) for stack, _ in code.samples()], False)
    assert "add dso to its fields" in convert(tmp_path, code, "text", plain, status=1).err


def test_file_offsets_that_fall_in_a_large_binary_are_refused(tmp_path):
    padding = saved(tmp_path, ".text\npadding: .fill 0x20000, 1, 0x90\n", "padding.s")
    code = image(sampled(*LINES, "-fno-pic", "-no-pie", "-Wl,--image-base=0x10000", padding))
    assert code.start - code.offset < 0x20000
    del code.symbols["padding"]
    path = saved(tmp_path, with_offsets(code, code.samples(), False))
    assert "add dso to its fields" in gen(code.path, path, status=1).err
