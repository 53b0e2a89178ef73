"""The command lines of the programs that run llvm-cov, and the pages in a browser."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

from browser import opened
from llvm_cov_support import EVERYTHING, SHIMS, inputs, llvm_cov, project, same, same_folders
from support import IS_SANITIZED, ROOT, llvm, run

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="the other tests run the same code")

CARGO_IGNORES = (r"/rustc/([0-9a-f]+|[0-9]+\.[0-9]+\.[0-9]+)/|(/.*)?/(deep|examples|benches)/|"
                 r"/(tests\.rs|[0-9a-zA-Z_-]+[_-]tests\.rs)$|/target/llvm\-cov\-target($|/)")

CLIENTS = {
    "cargo-llvm-cov report": "report -use-color=0 -instr-profile=all.profdata -object macros "
                             f"-object templates -ignore-filename-regex {CARGO_IGNORES}",
    "cargo-llvm-cov codecov": "export -format=text -use-color=1 -instr-profile=all.profdata "
                              "-object templates",
    "grcov": "export templates --instr-profile all.profdata --format lcov",
    "gcovr": "export --instr-profile=all.profdata templates --object=library.so",
    "Bazel": "export -instr-profile all.profdata -format=lcov -ignore-filename-regex=^/none/.+ "
             "-object macros -object templates",
    "rules_rust": "export -format=lcov -instr-profile all.profdata -path-equivalence=.,'/root' "
                  "-ignore-filename-regex='.*external/.+' -ignore-filename-regex='/tmp/.+' macros",
    "Chromium": "export -skip-expansions -skip-functions -num-threads 4 -compilation-dir . "
                "-instr-profile all.profdata templates -object library.so src/include",
    "Chromium pages": "show -format=html -compilation-dir=. -instr-profile=all.profdata templates "
                      "-object=library.so -arch=ARCH -arch=ARCH -Xdemangler c++filt -Xdemangler -n",
    "OSS-Fuzz": "show -instr-profile=all.profdata -object=templates -line-coverage-gt=0 "
                "-object=library.so --show-branches=count --show-expansions "
                "-path-equivalence=/,/ -ignore-filename-regex=.*src/libfuzzer/.*",
    "OSS-Fuzz summary": "export -summary-only -instr-profile=all.profdata -object=templates "
                        "-path-equivalence=/,/out -ignore-filename-regex=.*src/libfuzzer/.*",
    "Swift PM": "export -instr-profile=all.profdata --arch ARCH templates",
    "CMake": "show macros -instr-profile=all.profdata -show-line-counts-or-regions -object=macros",
    "Bitcoin Core pages": "show templates --instr-profile=all.profdata --format=html "
                          "--show-instantiation-summary --show-line-counts-or-regions "
                          "--show-expansions --project-title=Core",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_command_line(tmp_path, monkeypatch, client):
    monkeypatch.chdir(project())
    command, *arguments = CLIENTS[client].replace("ARCH", os.uname().machine).split()
    if client.endswith("pages"):
        assert {"index.html", "style.css"} < same_folders(tmp_path, *arguments)
    else:
        assert same(command, *arguments).err == ""


def test_what_clients_look_for():
    assert re.search(r"\d+\.\d+\.\d+", llvm_cov("--version").out)[0].startswith("22.")
    assert "-show-mcdc" in llvm_cov("show", "--help").out


CRATE = {
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """pub fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b {
        a
    } else {
        b
    }
}

#[inline]
pub fn unused(x: u8) -> u8 {
    x / 2
}

#[test]
fn inside() {
    assert_eq!(larger(1, 2), 2);
}
""",
    "tests/outside.rs": "#[test]\nfn outside() {\n    assert_eq!(app::larger('a', 'b'), 'b');\n}\n",
}


def test_cargo_llvm_cov_without_llvm(tmp_path):
    tool = shutil.which("cargo-llvm-cov", path=f"{os.environ['PATH']}:{ROOT}/build/tools/bin")
    if not tool:
        pytest.skip("cargo-llvm-cov is not installed")
    for name, text in CRATE.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    # The path holds only Rust's tools and the linker.
    tools = tmp_path / "tools"
    tools.mkdir()
    sysroot = Path(run("rustc", "--print=sysroot").out.strip())
    for name in "cargo", "rustc", "rustdoc", "cc", "ld":
        found = shutil.which(name, path=f"{sysroot}/bin:{os.environ['PATH']}")
        (tools / name).symlink_to(found)

    def cargo(*arguments, cov=SHIMS / "llvm-cov", **options):
        return run(tool, "llvm-cov", *arguments, cwd=tmp_path, **options,
                   env={"PATH": tools, "LLVM_COV": cov, "LLVM_PROFDATA": SHIMS / "llvm-profdata"})

    table = cargo("--tests")
    assert re.search(r"TOTAL .* 11 +4 +63\.64%", table.out) and "warning" not in table.err
    for option in "--lcov", "--json", "--codecov", "--text", "--show-missing-lines":
        assert cargo("report", option).out == cargo("report", option, cov=llvm("llvm-cov")).out
    assert json.loads(cargo("report", "--json").out)["data"][0]["totals"]["lines"]["covered"] == 7
    assert 'lines-covered="7"' in cargo("report", "--cobertura").out
    cargo("report", "--fail-under-lines=60")
    cargo("report", "--fail-under-lines=70", status=1)
    cargo("report", "--html", "--show-instantiations")
    page = tmp_path / f"target/llvm-cov/html/coverage{tmp_path}/src/lib.rs.html"
    assert "app::larger::&lt;char&gt;" in page.read_text()


def test_pages_in_a_browser(tmp_path):
    llvm_cov("show", *inputs(project()), "-format=html", *EVERYTHING, "-o", tmp_path)
    selected_line = "$('.line-number', $('.selected').closest('tr')).textContent"
    with opened(tmp_path / "index.html") as page:
        page.click("a", "parts/macros.c")
        page.wait("document.readyState == 'complete' && $('.code')")
        assert "<b>Markup</b>" in page.see("$('.code').textContent")
        page.press("l")
        first = page.see(selected_line)
        page.press("l")
        assert int(page.see(selected_line)) > int(first)
        ActionChains(page.driver).key_down(Keys.SHIFT).send_keys("l").key_up(Keys.SHIFT).perform()
        assert page.see(selected_line) == first
        page.click("a", "next uncovered branch (B)")
        assert page.wait("$('.selected.branch')?.textContent") in ("True", "False")
        assert page.see("getComputedStyle($('.red')).backgroundColor") != "rgba(0, 0, 0, 0)"
