"""Every command finds a binary's debug information, wherever the build has put it."""

import re
import shutil
from pathlib import Path

import pytest

from gen_support import LINES, PROBES, gen, image, sampled, saved, script
from support import PROGRAMS, called_as, llvm, profdata, profkit, run

CLANG = llvm("clang")
OTHER = """volatile int other_sink;
static int square(int x) {
    if (x % 3)
        other_sink = x;
    return x * x;
}
int other(int x) {
    for (int i = 0; i < x; i++)
        x += square(i) / square(x + other_sink);
    return x;
}
"""


def build(directory, *flags, compiler=CLANG):
    """bin/app, from two units in obj, with a relative compilation directory."""
    for folder in "obj", "bin":
        (directory / folder).mkdir(parents=True)
    shutil.copy(PROGRAMS / "sampled.c", directory)
    saved(directory, OTHER, "other.c")
    for name in "sampled", "other":
        run(compiler, "-O2", "-g", f"-ffile-prefix-map={directory}=.", *flags, "-c", f"{name}.c",
            "-o", f"obj/{name}.o", cwd=directory)
    run(compiler, "obj/sampled.o", "obj/other.o", "-o", "bin/app", cwd=directory)
    return directory / "bin" / "app"


def profile(binary, like, *flags, **options):
    """Of the walk through `like`, which has the same code."""
    return gen(binary, "-", "--ignore-build-id", "--fill-zero-for-all-funcs", *flags,
               stdin=script(like), **options)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole"), *LINES)


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("flags", ["-gsplit-dwarf", "-gsplit-dwarf -fsplit-dwarf-inlining",
                                   "-gsplit-dwarf=single", "-gsplit-dwarf -gz=zlib -gdwarf64",
                                   "-gsplit-dwarf=single -fdebug-types-section"])
def test_split_units_and_packages(tmp_path, whole, version, flags):
    binary = build(tmp_path / "root", *LINES, version, *flags.split())
    wanted = profile(whole, whole).out
    assert "square:" in wanted and profile(binary, whole).out == wanted
    if "-gdwarf64" in flags:
        return
    moved = Path(shutil.move(binary, tmp_path))
    assert profile(moved, whole, cwd=tmp_path / "root").out == wanted
    assert "cannot find its split debug information in obj/" in profile(moved, whole, status=1).err
    run(llvm("llvm-dwp"), "-e", moved, "-o", tmp_path / "package", cwd=tmp_path / "root")
    assert profile(moved, whole, f"--dwp={tmp_path}/package").out == wanted
    (tmp_path / "package").rename(tmp_path / "app.dwp")
    assert profile(moved, whole).out == wanted


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("gcc", "-gdwarf-5 -fdebug-types-section"),
    (CLANG, "-gdwarf-4 -ffunction-sections"), (CLANG, "-gdwarf-5 -fbasic-block-sections=all"),
    (llvm("clang", 14), "-gdwarf-5")])
def test_split_range_lists(tmp_path, compiler, flags):
    plain = build(tmp_path / "plain", *flags.split(), compiler=compiler)
    split = build(tmp_path / "split", *flags.split(), "-gsplit-dwarf", compiler=compiler)
    assert profile(split, plain).out == profile(plain, plain).out


def test_what_cannot_be_read_gets_its_true_cause(tmp_path, whole):
    binary = build(tmp_path / "split", *LINES, "-gsplit-dwarf")
    part = tmp_path / "split" / "obj" / "other.dwo"
    for content, cause in [(part.with_name("sampled.dwo").read_bytes(), "it is of another build"),
                           (part.with_suffix(".o").read_bytes(), "holds no split debug"),
                           (part.read_bytes()[:300], "other.dwo: cannot read the section headers"),
                           (b"text", "other.dwo: not an ELF file")]:
        part.write_bytes(content)
        assert cause in profile(binary, whole, status=1).err
    assert "not a package" in profile(binary, whole, f"--dwp={binary}", status=1).err

    extended = build(tmp_path / "form", *LINES, "-mllvm", "-minimize-addr-in-v5=Form")
    assert "form 0x2001, an extension" in profile(extended, whole, status=1).err
    link = saved(tmp_path, b"absent.debug\0" + bytes(20), "link")
    run(llvm("llvm-objcopy"), f"--add-section=.gnu_debugaltlink={link}", whole, tmp_path / "app")
    assert "is in absent.debug" in profile(tmp_path / "app", whole, status=1).err
    saved(tmp_path, whole.read_bytes(), "absent.debug")  # The link starts from the binary's folder.
    profile(tmp_path / "app", whole)
    tables = build(tmp_path / "tables", "-gline-tables-only")
    assert "the first lines of functions" in profile(tables, tables, status=1).err


@pytest.mark.parametrize("hot, status", [("other", 1), ("unrolled", 0)])
def test_first_lines_are_needed_where_the_counts_are(tmp_path, hot, status):
    """As in a Rust program with line tables only, whose standard library has first lines."""
    binary = build(tmp_path, *LINES)
    run(CLANG, "-O2", "-gline-tables-only", "-c", "other.c", "-o", "obj/other.o", cwd=tmp_path)
    run(CLANG, "obj/sampled.o", "obj/other.o", "-o", binary, cwd=tmp_path)
    symbols = image(binary).symbols
    ranges = "".join(f"{symbols[name]:x}-{symbols[name]:x}:{1000 if name == hot else 1}\n"
                     for name in ["other", "unrolled"])
    done = profkit("gen", f"--binary={binary}", "--use-offset=0", "--format=text", "-o", "-",
                   "--unsymbolized-profile=-", stdin=f"2\n{ranges}0\n", status=status)
    assert ("the first lines of functions" in done.err) == bool(status)
    assert (": 1000\n" in done.out) != bool(status)


@pytest.mark.parametrize("tool, kind", [(llvm("llvm-objcopy"), "zstd"), ("objcopy", "zlib-gnu")])
def test_compressed_sections(tmp_path, whole, tool, kind):
    run(tool, f"--compress-debug-sections={kind}", whole, tmp_path / "app")
    assert profile(tmp_path / "app", whole).out == profile(whole, whole).out


def strip(binary, directory, folder="."):
    """Returns the stripped copy, which links to its debug file."""
    stripped, debug = directory / binary.name, directory / folder / "app.debug"
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug)
    run(llvm("llvm-objcopy"), "--strip-all", f"--add-gnu-debuglink={debug}", binary, stripped)
    return stripped


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("flags", [LINES, PROBES, (*LINES, "-Wl,--build-id=none,-q")],
                         ids=["lines", "probes", "no-build-id"])
def test_a_linked_debug_file_serves_every_command(tmp_path, flags, folder):
    binary = sampled(*flags)
    stripped, path = strip(binary, tmp_path, folder), saved(tmp_path, script(binary))
    perf2bolt = called_as("perf2bolt", tmp_path)
    commands = [lambda file: gen(file, path),
                lambda file: run(perf2bolt, "-p", path, "-o", "-", file),
                lambda file: profkit("match", "--old-binary", file, "--binary", file, path,
                                     "-o", "-")]
    if flags == PROBES:
        commands.append(lambda file: profkit("probes", "--verify", file))
    for command in commands:
        assert command(stripped).out == command(binary).out != ""

    debug = tmp_path / folder / "app.debug"
    run("objcopy", "--only-keep-debug", sampled(*flags, "-Os"), debug)
    for done in (gen(stripped, path, status=1),
                 run(perf2bolt, "-p", path, "-o", "-", stripped, status=1)):
        assert re.search(r"app.debug: its (build ID|code) is not that of", done.err)
    debug.unlink()
    assert "app.debug is not in" in gen(stripped, path, status=1).err


def test_a_debug_file_without_a_build_id_goes_by_its_checksum(tmp_path):
    binary = sampled(*LINES, "-Wl,--build-id=none")
    stripped = strip(binary, tmp_path)
    with open(tmp_path / "app.debug", "ab") as debug:
        debug.write(b"changed")
    assert "its checksum is not that of" in profile(stripped, binary, status=1).err


@pytest.mark.parametrize("flags", [("-profile-correlate=debug-info",),
                                   ("-profile-correlate=debug-info", "-gsplit-dwarf=single"),
                                   ("-profile-correlate=binary",)], ids=str)
def test_correlation_and_order_read_a_linked_debug_file(tmp_path, flags):
    options = ["-O1", "-g", "-fprofile-generate", "-mllvm", "-disable-vp", "-mllvm", *flags]
    run(CLANG, *options, "-c", PROGRAMS / "sampled.c", "-o", "app.o", cwd=tmp_path)
    run(CLANG, "-fprofile-generate", "-Wl,--build-id", "app.o", "-o", "app", cwd=tmp_path)
    binary, raw = tmp_path / "app", tmp_path / "raw"
    run(binary, env={"LLVM_PROFILE_FILE": raw})
    stripped = strip(binary, tmp_path / "stripped")
    texts = [profkit("merge", "--text", f"--binary-file={file}", raw, "-o", "-").out
             for file in (binary, stripped)]
    assert texts[0] == texts[1] and "\nfibonacci\n" in texts[0]

    traces = ":ir\n:temporal_prof_traces\n1\n1\n1\nmain,fibonacci,\n\n" + texts[0].split("\n", 2)[2]
    profdata("merge", saved(tmp_path, traces, "traces"), "-o", tmp_path / "indexed")
    orders = [profkit("order", f"--binary={file}", tmp_path / "indexed").out
              for file in (binary, stripped)]
    assert orders[0] == orders[1] and "fibonacci" in orders[0]


def test_the_systems_debug_files_are_found_by_build_id(tmp_path):
    library = Path(run(CLANG, "-print-file-name=libc.so.6").out.strip())
    notes = run(llvm("llvm-readelf"), "-n", library).out
    start, rest = re.search(r"Build ID: (\w\w)(\w+)", notes).groups()
    if not Path(f"/usr/lib/debug/.build-id/{start}/{rest}.debug").exists():
        pytest.skip("the C library's debug file is not installed")
    address = re.search(r"(\w+) T getenv", run(llvm("llvm-nm"), "-D", library).out)[1]
    done = gen(library, saved(tmp_path, f"      7 {address}\n"))
    assert re.match(r"\w*getenv:[1-9]", done.out)
