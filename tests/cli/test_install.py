"""An installation and the Debian package, each used with nothing of the checkout at hand."""

import os
import re
import shutil

import pytest

from instr_support import IR, merged, raw_profiles
from support import BUILD, IS_SANITIZED, PROGRAMS, ROOT, llvm, profkit, run

pytestmark = [pytest.mark.skipif(IS_SANITIZED, reason="the plain build is the one installed"),
              pytest.mark.xdist_group("install")]


def install(directory):
    run("cmake", "--install", BUILD, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved")


def unpack_package(directory):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    package, = directory.glob("profkit_*.deb")
    assert "libdw1" in run("dpkg-deb", "--field", package, "Depends").out
    run("dpkg-deb", "--extract", package, directory / "root")
    return directory / "root" / "usr"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("install").resolve())


@pytest.mark.parametrize("make", [install, unpack_package])
def test_the_main_job(tmp_path, make):
    prefix = make(tmp_path.resolve())
    assert sorted(os.listdir(prefix / "bin")) == ["profkit", "profkit-dask"]
    for path in prefix.rglob("*"):
        assert prefix in path.resolve(strict=True).parents
        if path.suffix in (".pc", ".cmake"):
            assert str(ROOT) not in path.read_text()
    assert "PATH" not in run(llvm("llvm-readelf"), "--dynamic", prefix / "bin" / "profkit").out
    shutil.copy(PROGRAMS / "busy.c", tmp_path)
    done = run("sh", "-ec", """
        clang-22 -O1 -fprofile-generate=raw busy.c $(profkit link-flags) -o busy
        ./busy
        PATH=$(profkit shim-dir):$PATH
        for tool in llvm-profdata llvm-cov llvm-profgen perf2bolt merge-fdata; do
            $tool --version
        done
        llvm-profdata merge -o busy.profdata raw
        clang-22 -O1 -Werror -fprofile-use=busy.profdata busy.c -S -emit-llvm -o -
        """, env={"PATH": f"{prefix}/bin:{os.environ['PATH']}"}, cwd=tmp_path)
    assert len(re.findall(r"LLVM version 22\.\d+\.\d+\nprofkit \d", done.out)) == 5
    assert "branch_weights" in done.out and done.err == ""


def check_example(program, directory, prefix):
    raws, output = raw_profiles(*IR), directory / "out"
    done = run(program, output, *raws, env={"LD_LIBRARY_PATH": prefix / "lib"})
    assert done.out.split()[1] == "tangle" and output.read_bytes() == merged(*raws)


@pytest.mark.parametrize("linkage", [[], ["--static"]])
def test_pkg_config(tmp_path, prefix, linkage):
    flags = run("pkg-config", "--cflags", "--libs", *linkage, "profkit",
                env={"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}).out
    flags = flags.replace("-lprofkit", "-l:libprofkit.a") if linkage else flags
    run("cc", "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-o", tmp_path / "hottest",
        prefix / "share/doc/profkit/examples/hottest.c", *flags.split())
    check_example(tmp_path / "hottest", tmp_path, prefix)


def test_pkg_config_for_a_static_link_with_binaries(tmp_path, prefix):
    flags = run("pkg-config", "--cflags", "--libs", "--static", "profkit-binaries",
                env={"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}).out
    run("cc", "-o", tmp_path / "generate", prefix / "share/doc/profkit/examples/generate.c",
        *flags.replace("-lprofkit", "-l:libprofkit.a").split())
    assert "usage" in run(tmp_path / "generate", status=2).err


def test_cmake_package(tmp_path, prefix):
    run("cmake", "-G", "Ninja", "-S", prefix / "share/doc/profkit/examples", "-B", tmp_path,
        f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    for name in ("hottest", "hottest_static"):
        check_example(tmp_path / name, tmp_path, prefix)


def test_the_library_exports_its_header_and_no_more(prefix):
    headers = sorted((prefix / "include" / "profkit").iterdir())
    run("g++", "-fsyntax-only", "-Wall", "-pedantic", "-Werror", f"-I{prefix}/include", "-xc++",
        *headers)
    declared = re.findall(r"^(?!typedef)\w.*?\b(pk_\w+)\(",
                          "".join(header.read_text() for header in headers), re.M)
    symbols = run(llvm("llvm-nm"), "-Dj", "--defined-only", prefix / "lib" / "libprofkit.so").out
    exported = [re.fullmatch(r"(\S+)@@PROFKIT_[\d.]+", symbol)[1] for symbol in symbols.split()]
    assert {name for name in exported if not name.startswith("PROFKIT_")} == set(declared)


def commands():
    return re.findall(r"^  (\S+)", profkit("--help").out, re.M)


def options_of(command):
    return set(re.findall(r"^  (?:-\S+, )?(-[\w-]+)", profkit(command, "--help").out, re.M))


def test_manual_pages_have_every_option(prefix):
    def page(name):
        done = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n",
                   prefix / "share" / "man" / "man1" / f"{name}.1")
        assert done.err == ""
        return done.out

    for command in commands():
        assert f"profkit-{command}(1)" in page("profkit")
        assert options_of(command) <= set(re.findall(r"-[\w-]+", page(f"profkit-{command}")))


def test_bash_completes(prefix):
    def complete(*words):
        script = ('. "$0"; COMP_WORDS=(profkit "$@"); COMP_CWORD=$#; '
                  '_profkit profkit "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; '
                  'echo "${COMPREPLY[@]}"')
        return run("bash", "-c", script, prefix / "share/bash-completion/completions/profkit",
                   *words).out.split()

    assert complete("me") == ["merge"]
    assert complete("merge", "--failure-mode", "=", "a") == ["any", "all"]
    assert complete("merge", "a") == []
    for command in commands():
        assert set(complete(command, "-")) == options_of(command) | {"--help"}


def test_zsh_completes(prefix):
    script = """
        zmodload zsh/zpty
        zpty shell zsh -f
        zpty -w shell "fpath=($1 \\$fpath); autoload compinit; compinit -uD"
        zpty -w shell 'profkit() echo got $@'
        zpty -w shell $'profkit me\\t--failure-m\\tw\\t'
        zpty -r shell line '*got merge*\n'
        print -r -- $line
    """
    done = run("zsh", "-fc", script, "zsh", prefix / "share/zsh/site-functions", timeout=60,
               env={"TERM": "vt100"})
    assert "got merge --failure-mode=warn" in done.out
