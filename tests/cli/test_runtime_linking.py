"""The runtime links and counts wherever compiler-rt's does, and where there is no libc."""

import platform
import re
import shutil
import signal

import pytest

from runtime_support import (FRONT_END, IR, SOURCES, act, build, functions, library, line_counts,
                             link_flags, marked_lines, object_file, parse_text, rust_build,
                             rust_llvm, work_in)
from support import BUILD, PROFKIT, compiled, llvm, profkit, run

MODES = {"ir": IR, "mcdc": (*FRONT_END, "-fcoverage-mcdc")}


@pytest.mark.parametrize("flags", [(), ("-Wl,--gc-sections",), ("-static",), ("-flto",)], ids=str)
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_counters_are_mapped_with_each_linker(tmp_path, linker, flags):
    compile_flags = ("-flto",) if "-flto" in flags else ()
    program = build(*MODES["mcdc"], *compile_flags, link=[f"-fuse-ld={linker}", *flags])
    act(program, "work=1000 decide=3 kill=9", tmp_path / "raw", status=-signal.SIGKILL)
    assert work_in(tmp_path / "raw") == 1000
    assert any(functions(tmp_path / "raw")["decide"].bitmap)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize("mode", ["ir", "mcdc"])
def test_the_flags_need_not_come_last(tmp_path, linker, position, mode):
    objects = [object_file(*MODES[mode], "-DUNIT=a", source="library.c"), object_file(*MODES[mode])]
    objects[position:position] = link_flags()
    program = compiled(*MODES[mode], f"-fuse-ld={linker}", *objects)
    done = act(program, "work=10 dump reset fork=1 work=1000 kill=9", tmp_path / "raw")
    assert done.err == "" and work_in(tmp_path / "raw") == 1010


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("ours", [(True, True), (True, False), (False, True)], ids=str)
def test_a_thin_program_with_two_libraries(tmp_path, mode, ours):
    program_is_ours, libraries_are_ours = ours
    libraries = [library(name, libraries_are_ours, flags=MODES[mode]) for name in "ab"]
    program = build(*MODES[mode], source="nothing.c", ours=program_is_ours,
                    link=["-fuse-ld=bfd", "-Wl,--no-as-needed", *libraries])
    assert act(program, "", tmp_path / "raw").err == ""
    assert {"main", "a", "b"} <= set(functions(tmp_path / "raw"))


@pytest.mark.parametrize("name", ["raw", "%m"])
def test_libraries_of_each_runtime_and_compiler_in_one_process(tmp_path, name):
    libraries = [library("a", version=14), library("b", ours=False), library("c", False, 16)]
    actions = "".join(f"open={path} call=10 " for path in libraries)
    assert act(build(*IR), f"{actions} work=2 fork=2 work=2", tmp_path / name).err == ""
    text = profkit("merge", "--text", tmp_path).out
    counts = {name: function.counts[0] for name, function in parse_text(text).items()}
    # compiler-rt's children write their parent's counts again.
    assert [counts[name] for name in ("a", "b", "c", "unit")] == [10, 30, 30, 6]


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
def test_static_musl(tmp_path, flags):
    source = SOURCES / "library.c"
    code = [compiled(*flags, "--target=x86_64-linux-musl", "-DUNIT=a", "-c", source, name="a.o")]
    (tmp_path / "main.c").write_text("int fork(void), wait(int *); void library_work(long);\n"
                                     "int main(void) { if (fork()) wait(0); library_work(5); }")
    run("musl-gcc", "-static", "main.c", *code, *link_flags(), cwd=tmp_path)
    assert act(tmp_path / "a.out", "", tmp_path / "raw").err == ""
    assert functions(tmp_path / "raw")["a"].counts[0] == 10


@pytest.mark.parametrize("version", [14, 16, 19])
@pytest.mark.parametrize("linker,options", [
    (["-fuse-ld=bfd", *FRONT_END], ()), (["-fuse-ld=lld", *FRONT_END], ()), (["-fuse-ld=gold"], ()),
    ([], ("--llvm=16",)), ([], ("--llvm=23",))], ids=str)
def test_the_records_tell_the_version_when_the_link_does_not(tmp_path, version, linker, options):
    program = compiled(object_file(*FRONT_END, version=version), *linker, *link_flags(*options))
    assert act(program, "work=10", tmp_path / "raw").err == ""
    assert work_in(tmp_path / "raw", version=version) == 10


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_the_compilers_own_library_tells_the_version(tmp_path, linker):
    """LLVM 18's records look like those of its successors."""
    (tmp_path / "version.c").write_text(
        "__attribute__((weak)) const unsigned long long __llvm_profile_raw_version = 9;")
    run("cc", "-c", "version.c", cwd=tmp_path)
    run("ar", "rc", "later.a", "version.o", cwd=tmp_path)
    run(llvm("clang"), f"-fuse-ld={linker}", object_file(*FRONT_END), *link_flags(), "later.a",
        cwd=tmp_path)
    act(tmp_path / "a.out", "work=10", tmp_path / "raw")
    assert "version 9, from LLVM 18" in profkit("show", tmp_path / "raw").err


@pytest.mark.parametrize("flags", [IR, FRONT_END], ids=["ir", "front-end"])
def test_objects_of_two_raw_versions_are_reported_at_the_start(tmp_path, flags):
    older = object_file(*flags, "-DUNIT=a", source="library.c", version=16)
    done = act(build(*flags, link=[older]), "work=10 dump _exit", tmp_path / "raw")
    assert done.out == "-1\n" and done.err.count("\n") == 1
    assert "mix more than one raw version" in done.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["-Cinstrument-coverage", "-Cprofile-generate"])
def test_rust(tmp_path, flag):
    version = rust_llvm()
    run("rustc", flag, SOURCES / "closures.rs", *link_flags("--rustc"), cwd=tmp_path)
    act(tmp_path / "closures", "", tmp_path / "pool" / "%m")
    act(tmp_path / "closures", "abort", tmp_path / "pool" / "%m", status=-signal.SIGABRT)
    assert functions(tmp_path / "pool", version=version)["unit"].counts[0] == 2000


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("has_rustc_flags", [True, False])
@pytest.mark.parametrize("flag,host_flags", [("-Cinstrument-coverage", ()),
                                             ("-Cinstrument-coverage", FRONT_END),
                                             ("-Cprofile-generate", IR)], ids=str)
def test_a_rust_static_library_in_a_c_host(tmp_path, linker, has_rustc_flags, flag, host_flags):
    version = rust_llvm()
    archive = rust_build(flag, "--crate-type=staticlib", SOURCES / "work.rs",
                         *(link_flags("--rustc") if has_rustc_flags else ()), name="libwork.a")
    (tmp_path / "main.c").write_text("void work(void (*)(void)), _exit(int); void then(void) {}\n"
                                     "int main(void) { work(then); work(then); _exit(0); }")
    link = [llvm("clang", version), f"-fuse-ld={linker}", *host_flags[:2], "main.c"]
    done = run(*link, archive, *link_flags(), cwd=tmp_path, status=None)
    if done.returncode:
        # lld takes a compiler-rt that the library holds before it looks at --wrap.
        assert linker == "lld" and host_flags and not has_rustc_flags, done.err
        assert "duplicate symbol" in done.err
        run(*link, *link_flags(), archive, cwd=tmp_path)
    assert act(tmp_path / "a.out", "", tmp_path / "raw").err == ""
    assert functions(tmp_path / "raw", version=version)["work"].counts[0] == 2
    assert not any(name.startswith("lprof") for name in symbols(tmp_path / "a.out"))


def test_a_crate_with_a_doctest(tmp_path):
    version = rust_llvm()
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text('[package]\nname = "one"\nversion = "0.1.0"\n')
    (tmp_path / "src" / "lib.rs").write_text(
        "/// ```\n/// assert_eq!(one::one(), 1);\n/// ```\n#[no_mangle] pub fn one() -> i32 { 1 }\n"
        "#[test] fn twice() { assert_eq!(one() + one(), 2); }\n")
    flags = " ".join(["-Cinstrument-coverage", *map(str, link_flags("--rustc"))])
    done = run("cargo", "test", "--offline", cwd=tmp_path,
               env={"RUSTFLAGS": flags, "LLVM_PROFILE_FILE": tmp_path / "raw" / "%m"})
    assert done.out.count("1 passed") == 2
    assert functions(tmp_path / "raw", version=version)["one"].counts[0] >= 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program makes its own system calls")
@pytest.mark.parametrize("version,gift", [(14, 65536), (22, 65536), (22, 0)])
def test_freestanding(tmp_path, version, gift):
    program = compiled(*IR, "-ffreestanding", "-nostdlib", "-static", f"-DGIFT={gift}",
                       SOURCES / "firmware.c", *link_flags(f"--llvm={version}", "--freestanding"),
                       compiler=llvm("clang", version))
    (tmp_path / "raw").write_bytes(run(program, status=0 if gift else 1).stdout)
    unit = functions(tmp_path / "raw", version=version)["unit"]
    assert unit.counts[0] == 10 and unit.sites[0][0]["even"] == 5
    assert (unit.sites[0] == [{"even": 5, "odd": 5}] * 200) == bool(gift)


@pytest.mark.parametrize("version,level", [(14, "-O0"), (19, "-Os"), (22, "-O2")])
def test_a_cortex_m_image(tmp_path, version, level):
    source = SOURCES / "cortex_m.c"
    run(llvm("clang", version), "--target=thumbv7m-none-eabi", level, "-ffreestanding",
        *FRONT_END, "-mllvm", "-enable-value-profiling", "-c", source,
        *link_flags("--freestanding", "--sources"), cwd=tmp_path)
    run(llvm("ld.lld"), "-T", SOURCES / "cortex_m.ld", "cortex_m.o", "profkit_bare.o",
        "-o", "image", cwd=tmp_path)
    run("qemu-system-arm", "-M", "mps2-an385", "-nographic", "-nic", "none", "-semihosting",
        "-kernel", "image", cwd=tmp_path, timeout=60)
    counts = line_counts(tmp_path / "image", source, tmp_path / "firmware.profraw", version)
    for times in (0, 3, 4, 7):
        assert [counts[line] for line in marked_lines(source, f" {times} times")] == [times]
    found = functions(tmp_path / "firmware.profraw", version=version)
    assert set(found) == {"even", "odd", "blink"}
    assert sorted(found["blink"].sites[0][0].values()) == [3, 4]


@pytest.mark.parametrize("target", ["thumbv6m-none-eabi", "riscv32-none-elf", "aarch64-none-elf"])
def test_the_sources_need_only_the_compilers_arithmetic(tmp_path, target):
    run(llvm("clang"), f"--target={target}", "-Os", "-ffreestanding", "-Wall", "-Werror", "-c",
        *link_flags("--freestanding", "--sources"), cwd=tmp_path)
    needed = symbols("--undefined-only", tmp_path / "profkit_bare.o")
    assert not [name for name in needed if not re.match(r"__(st(art|op)_|aeabi_[ul]|clz)", name)]


def symbols(*arguments):
    return {line.split()[-1] for line in run(llvm("llvm-nm"), *arguments).out.splitlines()
            if " " in line}


def test_only_the_interface_is_visible():
    archives = list((BUILD / "lib" / "profkit").glob("*.a"))
    assert len(archives) == 9
    for archive in archives:
        assert all(name.startswith(("__llvm_profile_", "__wrap___llvm_profile_", "profkit_"))
                   for name in symbols("--extern-only", "--defined-only", archive))
    table = run(llvm("llvm-readelf"), "--dyn-syms", library("a")).out
    assert re.findall(r"(?:DEFAULT|HIDDEN) +\d+ (\S+)", table) == ["library_work"]
    assert not any(name.startswith("lprof") for name in symbols(build(*IR)))


def test_link_flags_in_an_installation_that_has_moved(tmp_path):
    first, moved = tmp_path / "first", tmp_path.resolve() / "moved"
    (first / "bin").mkdir(parents=True)
    installed = shutil.copy(PROFKIT, first / "bin")
    assert "a part of profkit is missing" in run(installed, "link-flags", status=1).err
    run("cmake", "--install", BUILD / "runtime", "--prefix", first)
    first.rename(moved)
    (tmp_path / "link").symlink_to(moved / "bin" / "profkit")
    assert (moved / "include" / "profkit_bare.h").exists()
    for version, raw in ((14, 8), (17, 8), (18, 9), (19, 10), (22, 10), (23, 11)):
        [archive] = moved.rglob(f"libprofkit_rt_{raw}.a")
        assert run(tmp_path / "link", "link-flags", f"--llvm={version}").out.split()[-1] == \
            str(archive)
    source = run(tmp_path / "link", "link-flags", "--freestanding", "--sources").out.split()
    run("gcc", "-ffreestanding", "-c", *source, cwd=tmp_path)
    assert all(str(moved) in word for word in source)
    moved.rename(tmp_path / "with space")
    done = run(tmp_path / "with space" / "bin" / "profkit", "link-flags", status=1)
    assert done.out == "" and "without spaces" in done.err


@pytest.mark.parametrize("strip", [(), ("-s",)], ids=str)
@pytest.mark.parametrize("ours,said", [(True, "profkit's runtime"), (False, "compiler-rt's")])
def test_show_says_which_runtime_is_linked(ours, said, strip):
    assert f"it links {said}" in profkit("show", build(*FRONT_END, ours=ours, link=strip)).out


@pytest.mark.parametrize("argument,message", [("--llvm=13", "only for 14 to 23"),
                                              ("--sources", "with --freestanding"),
                                              ("22", "unexpected argument")])
def test_link_flags_refuses(argument, message):
    assert message in profkit("link-flags", argument, status=1).err
