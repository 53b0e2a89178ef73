"""`profkit gen` gives llvm-profgen's profiles, and clang uses them."""

import platform
import re

import pytest

from bolt_support import SCRIPT, fixed_duktape
from gen_support import (ARM, FLOW, LINES, PROBES, SPLIT, dump, gen, image, moved, same_as_llvm,
                         sampled, saved, script, script_of)
from support import PROGRAMS, called_as, compiled, llvm, profdata, profkit, run

FOLDED = ("-ffunction-sections", "-Wl,--icf=all", "-Wl,--gc-sections")
BUILDS = {
    "lines": LINES,
    "probes": PROBES,
    "flow-lines": (*LINES, *FLOW),
    "flow-probes": (*PROBES, *FLOW),
    "arm-lines": (*LINES, *ARM),
    "arm-probes": (*PROBES, *ARM),
    "fixed-dwarf-4": (*LINES, "-gdwarf-4", "-fno-pic", "-no-pie", "-gz=zlib"),
    "line-tables-only": (*LINES, "-gline-tables-only", "-funique-internal-linkage-names"),
    "split-lines": (*LINES, *SPLIT),
    "split-probes": (*PROBES, *SPLIT),
    # At address zero, LLVM would take a discarded function for the caller of all that is outside.
    "folded-lines": (*LINES, *FOLDED, f"-Wl,-z,dead-reloc-in-nonalloc=.debug_addr={2**64 - 1}"),
    "folded-probes": (*PROBES, *FOLDED),
    "probes-without-dwarf": (*PROBES, "-Wl,--strip-debug"),
    "dwo": (*LINES, "-gsplit-dwarf"),
}
# Without discarded functions, to which LLVM would give the calls from other binaries.
RUST = ("-O", "-g", "-Cforce-frame-pointers=yes", "-Clink-arg=-Wl,--no-gc-sections")
CONTEXTS = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0")
records = pytest.mark.skipif(platform.machine() != "x86_64", reason="the recorder needs x86-64")


def recording(directory, binary, stacks=False):
    return saved(directory, script(binary, stacks))


@pytest.mark.parametrize("build", BUILDS)
def test_builds(tmp_path, build):
    binary = sampled(*BUILDS[build])
    assert "fibonacci:" in same_as_llvm(tmp_path, binary, recording(tmp_path, binary))
    with_stacks = recording(tmp_path, binary, stacks=True)
    assert " @ " in same_as_llvm(tmp_path, binary, with_stacks, *CONTEXTS)
    assert "!Attributes" in same_as_llvm(tmp_path, binary, with_stacks)


FLAT_OPTIONS = ["--fill-zero-for-all-funcs", "--update-total-samples", "--use-md5",
                "--mark-all-context-preinlined", "--use-dwarf-correlation",
                "--trim-cold-profile --profile-summary-cutoff-cold=100000", "--skip-symbolization",
                "--skip-symbolization --use-offset=0",
                "--skip-symbolization --use-first-loadable-segment-as-base"]
CONTEXT_OPTIONS = [
    "--skip-symbolization", "--update-total-samples",
    "--generate-merged-base-profiles", "--csspgo-replay-preinline", "--csspgo-preinliner=0",
    "--use-context-cost-for-preinliner=0", "--sort-profiled-scc-member=0",
    "--profile-summary-cold-count=15 --sample-profile-cold-inline-threshold=30",
    "--sample-profile-hot-inline-threshold=1 "
    "--csspgo-preinliner-multiplier-for-previous-inlining=2",
    "--sample-profile-inline-growth-limit=2 --sample-profile-inline-limit-min=50",
    "--sample-profile-inline-limit-max=300",
    "--csprof-merge-cold-context --profile-summary-hot-count=40",
    "--csspgo-preinliner=0 --trim-cold-profile --csprof-max-cold-context-depth=2 "
    "--profile-summary-cutoff-hot=900000",
    *(" ".join([*CONTEXTS, option]) for option in (
        "--compress-recursion=0", "--compress-recursion=1",
        "--csprof-max-unsymbolized-context-depth=1", "--infer-missing-frames=0",
        "--max-search-depth=1"))]


@pytest.mark.parametrize("build", ["lines", "probes"])
@pytest.mark.parametrize("options, stacks", [*((o, False) for o in FLAT_OPTIONS),
                                             *((o, True) for o in CONTEXT_OPTIONS)])
def test_options(tmp_path, build, options, stacks):
    binary = sampled(*BUILDS[build])
    same_as_llvm(tmp_path, binary, recording(tmp_path, binary, stacks), *options.split())


def test_context_depth_with_probes(tmp_path):
    binary = sampled(*PROBES)
    same_as_llvm(tmp_path, binary, recording(tmp_path, binary, stacks=True), *CONTEXTS,
                 "--csprof-max-context-depth=2")


def recorded(directory, *command, options=("-g",)):
    """On a busy machine a short run can end before it is sampled, so runs are added up."""
    part, text = directory / "part", b""
    for _ in range(100):
        profkit("record", *options, "-F1000", "--burst=512", "--format=perfscript", "-o", part,
                "--", *command)
        text += part.read_bytes()
        if len(text) > 500000:
            break
    return saved(directory, text, "recorded")


@records
@pytest.mark.parametrize("command", [
    pytest.param(lambda: [fixed_duktape(), SCRIPT, 2], id="duktape"),
    pytest.param(lambda: [compiled(*RUST, PROGRAMS / "tokens.rs", compiler="rustc"), 100000],
                 id="rust")])
def test_real_programs(tmp_path, command):
    binary, *arguments = command()
    path = recorded(tmp_path, binary, *arguments, options=())
    same_as_llvm(tmp_path, binary, path)
    same_as_llvm(tmp_path, binary, path, "--skip-symbolization")


@records
def test_contexts_of_a_rust_program_keep_its_ranges(tmp_path):
    """Its `main` has no debug information, so LLVM drops nearly everything."""
    binary = compiled(*RUST, PROGRAMS / "tokens.rs", compiler="rustc")
    done = gen(binary, recorded(tmp_path, binary, 100000))
    lost = re.search(r"([\d.]+)% of ranges .* no debug information", done.err)
    assert not lost or float(lost[1]) < 15
    assert "tokens" in dump(saved(tmp_path, done.out, "profile"))


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
def test_cplusplus(tmp_path, flags):
    source = saved(tmp_path, """
        #include <atomic>
        #include <string>
        std::atomic<int> count;
        template <class T> T bump(T by) { return count.fetch_add(by) > 3 ? by : count += 2; }
        std::string name(bump(1), 'x');
        thread_local std::string own(bump(2), 'y');
        int main(int argc, char **) { while (bump(argc) < 9) name += own; }""", "names.cc")
    binary = tmp_path / "program"
    run(llvm("clang++"), "-O1", "-g", *flags, source, "-o", binary)
    for stacks in (False, True):
        text = same_as_llvm(tmp_path, binary, recording(tmp_path, binary, stacks))
        assert "_Z4bumpIiET_S0_" in text and not re.search(r"(^|: )__cxx_global_var_init", text)
    same_as_llvm(tmp_path, binary, recording(tmp_path, binary, True), "--skip-symbolization")


ODD_SYMBOLS = r"""
    static volatile int sink;
    __attribute__((noinline)) static int shared(int n) { return n % 3 ? sink : n * sink; }
    int imported(int n);
    #ifdef OTHER
    int imported(int n) { return shared(n) + shared(n + 1); }
    #else
    __attribute__((noinline)) int real(int n) { while (n % 7) n += sink; return n; }
    int alias(int n) __attribute__((alias("real")));
    int bare(int n);
    __asm__(".text; .globl bare, empty; .type empty, @function; empty: bare: jmp real;"
            ".section .text.last, \"ax\"; ret; at_the_end:; .text");
    int main(int n, char **v) { return alias(n) + bare(n) + shared(n) + imported(n); }
    #endif
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it holds x86 assembly")
@pytest.mark.parametrize("flags", [LINES, (*PROBES, "-funique-internal-linkage-names")],
                         ids=["lines", "probes"])
def test_aliases_bare_labels_and_names_that_lto_changed(tmp_path, flags):
    sources = [saved(tmp_path, ODD_SYMBOLS, "main.c"),
               saved(tmp_path, "#define OTHER\n" + ODD_SYMBOLS, "other.c")]
    binary = tmp_path / "program"
    run(llvm("clang"), "-O2", "-g", "-w", "-flto=thin", "-fuse-ld=lld", *flags, *sources,
        "-o", binary)
    assert any(".llvm." in name for name in image(binary).symbols)
    for stacks in (False, True):
        text = same_as_llvm(tmp_path, binary, recording(tmp_path, binary, stacks))
        assert "real" in text and ".llvm." not in text


@records
def test_a_library_with_code_in_two_segments(tmp_path):
    source = saved(tmp_path, """
        volatile int sink;
        __attribute__((noinline, section("far"))) void far_away(int n) { while (n--) sink += n; }
        int main() { for (int i = 0; i < 3000000; i++) far_away(i % 9); }""", "two.c")
    library, program = tmp_path / "libtwo.so", tmp_path / "program"
    run(llvm("clang"), "-O1", "-g", "-fPIC", "-shared", "-fuse-ld=lld", "-Wl,-Bsymbolic",
        "-Wl,--section-start=.text=0x10000,--section-start=far=0x400000", source, "-o", library)
    run(llvm("clang"), library, "-o", program)
    text = gen(library, recorded(tmp_path, program), "--ignore-stack-samples").out
    assert re.search(r"^far_away:[1-9]\d*:[1-9]", text, re.M)
    assert re.search(r" far_away:[1-9]", text)


def test_an_inline_function_that_several_units_describe_is_measured_once(tmp_path):
    shared = ("extern volatile int sink;\n"
              "[[gnu::noinline]] inline int both(int n) { return n % 3 ? n * sink : n / sink; }\n")
    sources = [saved(tmp_path, shared + "int other(int n) { return both(n) + 1; }", "other.cc"),
               saved(tmp_path, shared + "volatile int sink;\nint main(int n, char **) {\n"
                     "while (both(n++)) sink = n; }", "main.cc")]
    binary = tmp_path / "program"
    run(llvm("clang++"), "-O2", "-g", "-fuse-ld=bfd", "-fno-pic", "-no-pie", *sources,
        "-o", binary)
    size = int(re.search(r"(\w+) W _Z4bothi", run(llvm("llvm-nm"), "-S", binary).out)[1], 16)
    path = recording(tmp_path, binary, stacks=True)
    for most, is_inlined in ((size, False), (size + 1, True)):
        text = gen(binary, path, "--profile-summary-cold-count=9999",
                   f"--sample-profile-cold-inline-threshold={most}").out
        assert (": _Z4bothi:" in text) == is_inlined


def test_static_functions_of_one_name_keep_their_own_probes(tmp_path):
    body = ("static volatile int sink;\n"
            "__attribute__((noinline)) static int same(int n) { return n ? sink : sink * 3; }\n")
    sources = [saved(tmp_path, body + "int other(int n) { return same(n) + 1; }", "other.c"),
               saved(tmp_path, body + "int main(int n) { return same(n) + 2; }", "main.c")]
    binary = tmp_path / "program"
    run(llvm("clang"), "-O1", "-g", "-w", *PROBES, "-fno-unique-internal-linkage-names", *sources,
        "-o", binary)
    starts = re.findall(r"(\w+) t same", run(llvm("llvm-nm"), binary).out)
    ends = [next(at for at, here in image(binary).code.items()
                 if at > int(start, 16) and here.kind != "plain") for start in starts]
    counts = f"2\n{starts[0]}-{ends[0]:x}:5\n{starts[1]}-{ends[1]:x}:70\n0\n"
    done = profkit("gen", f"--binary={binary}", f"--up={saved(tmp_path, counts)}", "--use-offset=0",
                   "--format=text", "-o", "-")
    assert re.match(r"same:\d+:75\n 1: 75\n", done.out)


def test_sizes_are_known_though_dwarf_has_no_mangled_names(tmp_path):
    """LLVM looks sizes up by names that -gline-tables-only leaves out."""
    profiles = []
    for level in ("-g", "-gline-tables-only"):
        binary = compiled("-O2", level, *PROBES, "-w", "-fuse-ld=lld",
                          "-Wl,--unresolved-symbols=ignore-all", "-xc++", PROGRAMS / "sampled.c")
        path = recording(tmp_path, binary, stacks=True)
        profiles.append([
            gen(binary, path, "--profile-summary-cold-count=9999",
                f"--sample-profile-cold-inline-threshold={most}").out for most in (10, 60)])
    assert profiles[0] == profiles[1] and len(set(profiles[0])) == 2


def test_gcc_clones_and_cold_parts(tmp_path):
    binary = compiled("-O3", "-g", PROGRAMS / "sampled.c", compiler="gcc")
    same_as_llvm(tmp_path, binary, recording(tmp_path, binary))


def test_discarded_functions_do_not_cover_real_code(tmp_path):
    """In a small PIE, the lines of a large function left at address zero reach over the code."""
    dead = "void dead(volatile int *p) {\n" + "*p += 12345;\n" * 1500 + "}\n"
    source = saved(tmp_path, dead + (PROGRAMS / "sampled.c").read_text(), "both.c")
    binary = tmp_path / "program"
    run(llvm("clang"), "-O2", "-g", "-ffunction-sections", "-Wl,--gc-sections", source,
        "-o", binary)
    text = gen(binary, recording(tmp_path, binary)).out
    assert "dead" not in text and "never_called" not in text and "fibonacci:" in text
    assert all(int(line) < 30 or int(line) > 60000 for line in re.findall(r"^ +(\d+)", text, re.M))


def test_tail_calls_get_their_frames_back(tmp_path):
    binary = sampled(*PROBES)
    path = recording(tmp_path, binary, stacks=True)
    chain = r"interpret[^ ]* @ chain_start:\d+ @ chain_middle:\d+ @ chain_end\]"
    assert re.search(chain, gen(binary, path, *CONTEXTS).out)
    assert not re.search(chain, gen(binary, path, *CONTEXTS, "--infer-missing-frames=0").out)


@pytest.mark.parametrize("build", ["lines", "probes"])
@pytest.mark.parametrize("stacks", [False, True])
def test_unsymbolized_form_is_read_back(tmp_path, build, stacks):
    binary = sampled(*BUILDS[build])
    path = recording(tmp_path, binary, stacks)
    counts = saved(tmp_path, gen(binary, path, "--skip-symbolization").out, "counts")
    if build == "probes" and stacks:  # LLVM cannot read this one.
        again = profkit("gen", f"--binary={binary}", f"--up={counts}", "--format=text", "-o", "-")
        assert again.out == gen(binary, path).out
    else:
        same_as_llvm(tmp_path, binary, f"--unsymbolized-profile={counts}")


@pytest.mark.parametrize("build", ["lines", "probes"])
def test_a_profile_is_pre_inlined_later(tmp_path, build):
    binary = sampled(*BUILDS[build])
    text = gen(binary, recording(tmp_path, binary, stacks=True), *CONTEXTS).out
    same_as_llvm(tmp_path, binary, f"--llvm-sample-profile={saved(tmp_path, text, 'contexts')}")


@pytest.mark.parametrize("build", ["lines", "probes"])
def test_debug_binary(tmp_path, build):
    binary = sampled(*BUILDS[build])
    path = recording(tmp_path, binary)
    stripped, debug = tmp_path / binary.name, tmp_path / "debug"
    run(llvm("llvm-objcopy"), "--only-keep-debug", binary, debug)
    run(llvm("llvm-objcopy"), "--strip-all-gnu", binary, stripped)
    assert "--debug-binary" in gen(stripped, path, status=1).err
    assert gen(stripped, path, f"--debug-binary={debug}").out == gen(binary, path).out
    other = sampled(*LINES, *FLOW)
    assert "build ID is not that of" in gen(stripped, path, f"--debug-binary={other}", status=1).err


def test_symbol_list_and_flow_sensitive_flag(tmp_path):
    binary = sampled(*LINES, *FLOW)
    same_as_llvm(tmp_path, binary, recording(tmp_path, binary), "--populate-profile-symbol-list")
    theirs, ours = (profdata("show", "--sample", "--show-prof-sym-list", tmp_path / name).out
                    for name in ("theirs", "ours"))
    assert ours == theirs and "\nnever_called\n" in ours
    sections = profdata("show", "--sample", "--show-sec-info-only", tmp_path / "ours").out
    assert "fs-discriminator" in sections


def test_plain_binary_encoding(tmp_path):
    binary = sampled(*LINES)
    same_as_llvm(tmp_path, binary, recording(tmp_path, binary), "--format=binary")


def test_density(tmp_path):
    binary = sampled(*LINES)
    words = [f"--binary={binary}", f"--ps={recording(tmp_path, binary)}", "--show-density",
             "--profile-density-cutoff-hot=800000", "--profile-density-threshold=900",
             "-o", tmp_path / "out"]
    theirs = run(llvm("llvm-profgen"), *words)
    ours = run(called_as("llvm-profgen", tmp_path), *words)
    assert ours.out == theirs.out and "density >=" in ours.out
    assert re.search(r"[\d.]+x more samples", theirs.err)[0] in ours.err


def test_vtables(tmp_path):
    binary = compiled("-O1", "-g", "-fno-pic", "-no-pie", PROGRAMS / "shapes.cc",
                      compiler=llvm("clang++"))
    code = image(binary)
    symbols = run(llvm("llvm-nm"), binary).out
    loads = code.mapping()
    for name, count in (("_ZTV6Square", 3), ("_ZTV6Circle", 1), ("_ZTI6Circle", 1)):
        address = int(re.search(rf"(\w+) . {name}", symbols)[1], 16) + 16
        loads += (f"1 0x0 [0x60]: PERF_RECORD_SAMPLE(IP, 0x4002): 7/7: {code.symbols['main']:#x} "
                  f"period: 233 addr: {address:#x}\n ... thread: program:7\n") * count
    text = same_as_llvm(tmp_path, binary, recording(tmp_path, binary),
                        f"--data-access-perftrace={saved(tmp_path, loads, 'loads')}",
                        "--extbinary-write-vtable-type-prof")
    assert "vtables _ZTV6Circle:1 _ZTV6Square:3" in text


@pytest.mark.parametrize("build", ["lines", "probes"])
@pytest.mark.parametrize("stacks", [False, True])
def test_same_bytes_at_any_thread_count(tmp_path, build, stacks):
    binary = sampled(*BUILDS[build])
    code = image(binary)
    path = saved(tmp_path, code.mapping() + script_of(moved(code.samples(2500), code.bias), stacks))
    outputs = {profkit("gen", f"--binary={binary}", f"--ps={path}", "-o", "-", f"-j{n}").stdout
               for n in (1, 2, 7)}
    assert len(outputs) == 1


@records
@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
def test_clang_uses_the_profile(tmp_path, flags):
    binary, profile = sampled(*flags), tmp_path / "profile"
    profkit("gen", f"--binary={binary}", f"--ps={recorded(tmp_path, binary, 30000)}", "-o", profile)
    assert "interpret" in dump(profile)
    done = run(llvm("clang"), "-O2", "-g", *flags, f"-fprofile-sample-use={profile}", "-Werror",
               "-S", "-emit-llvm", "-o", "-", PROGRAMS / "sampled.c")
    assert re.search(r'"function_entry_count", i64 [1-9]\d', done.out)
    assert "branch_weights" in done.out


def test_fdata_is_what_perf2bolt_writes(tmp_path):
    binary = sampled(*LINES)
    path = recording(tmp_path, binary)
    run(called_as("perf2bolt", tmp_path), "-p", path, "-o", tmp_path / "fdata", binary)
    assert gen(binary, path, "--format=fdata").out == (tmp_path / "fdata").read_text()


def test_listing():
    binary = sampled(*PROBES)
    flags = [f"--binary={binary}", "--show-disassembly-only", "--show-source-locations",
             "--disassemble-functions=chain_end,ping"]
    theirs = run(llvm("llvm-profgen"), *flags, "-o", "/dev/null", "--ps=/dev/null").out
    ours = profkit("gen", *flags, "--show-pseudo-probe").out
    assert re.findall(r"^<.*", ours, re.M) == ["<ping>:", "<chain_end>:"]
    address = re.compile(r"^ *([0-9a-f]+):", re.M)
    assert address.findall(ours) == address.findall(theirs)
    assert re.search(r"\[block probe\] chain_end:\d+ @ \S*scramble\S*:1\n", ours)
    assert re.search(r"  chain_end:2\S* @ \S*scramble\S*:0", ours)
