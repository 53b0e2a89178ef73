"""The stand-in and `profkit cov`, beside llvm-cov: on googletest, and how their cost grows."""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import DATA, PROFKIT, ROOT, Command, compare, llvm, print_heading, run, seconds

STAND_IN = PROFKIT.parent / "lib" / "profkit" / "shims" / "llvm-cov"


def googletest_workload() -> Path:
    directory = DATA / "coverage"
    if not (directory / "all.profdata").exists():
        print(f"Building googletest with coverage in {directory} (a few minutes)", flush=True)
        run([ROOT / "bench" / "make_coverage_workload.sh", directory])
    return directory


def into(path: Path, *command: object) -> Command:
    """The command with its output in a file, as clients run it."""
    return ["sh", "-c", 'exec "$@" >"$0"', path, *command]


def compare_on_googletest(scratch: Path) -> None:
    data = googletest_workload()
    inputs = [f"@{data}/objects.rsp", f"-instr-profile={data}/all.profdata"]
    one_file = (data / "src" / "googletest" / "src" / "gtest-port.cc").resolve()
    print_heading("Coverage of googletest")
    for name, arguments in (
            ("report", ["report"]),
            ("lcov", ["export", "-format=lcov"]),
            ("JSON", ["export"]),
            ("HTML", ["show", "-format=html", f"-output-dir={scratch}/html"]),
            ("text", ["show"]),
            ("lcov of one file", ["export", "-format=lcov", "-sources", str(one_file)])):
        theirs, ours = scratch / f"{name}.llvm", scratch / f"{name}.profkit"
        compare(name, into(theirs, llvm("llvm-cov"), *arguments, *inputs),
                into(ours, STAND_IN, *arguments, *inputs), rounds=3)
        run(["cmp", theirs, ours])


def compare_cov_on_googletest(scratch: Path) -> None:
    """`profkit cov` starts from the raw profiles, and llvm-cov is not charged for their merge."""
    data = googletest_workload().resolve()
    inputs = [f"@{data}/objects.rsp", f"-instr-profile={data}/all.profdata"]
    cov: Command = [PROFKIT, "cov", data / "build", data / "raw", f"--root={data}", "--include=/"]
    one_file = "src/googletest/src/gtest-port.cc"
    lines = (data / one_file).read_text().splitlines(keepends=True)
    (scratch / "diff").write_text(f"--- /dev/null\n+++ b/{one_file}\n@@ -0,0 +1,{len(lines)} @@\n"
                                  + "".join(f"+{line}" for line in lines))
    print_heading("profkit cov on googletest")
    for name, theirs, ours in (
            ("table", ["report"], ["--format=text"]),
            ("lcov", ["export", "-format=lcov"], ["--format=lcov"]),
            ("JSON", ["export"], ["--format=json"]),
            ("HTML", ["show", "-format=html", f"-output-dir={scratch}/html"],
             ["-o", f"{scratch}/site/"]),
            ("a diff of one file", ["export", "-format=lcov", "-sources", str(data / one_file)],
             ["--format=lcov", f"--diff={scratch}/diff"])):
        compare(name, into(scratch / "theirs", llvm("llvm-cov"), *theirs, *inputs),
                into(scratch / "ours", *cov, *ours), rounds=3)


def many_functions(count: int) -> str:
    return "".join(f"int f{i}(int x) {{\n  return x > {i} && x < 9 ? 1 : 2;\n}}\n"
                   for i in range(count)) + "int main(void) { return !f0(1); }\n"


def many_expansions(count: int) -> str:
    return ("#define CHECK(x) if (x) total++\nint main(int n, char **v) {\n  int total = 0;\n"
            + "  CHECK(n > 1);\n" * count + "  return total;\n}\n")


def generated(make_source: Callable[[int], str], count: int) -> list[object]:
    """The arguments that report on a program, which is built and run once."""
    folder = DATA / "coverage-growth" / f"{make_source.__name__}-{count}"
    if not (folder / "p").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "main.c").write_text(make_source(count))
        run([llvm("clang"), "-fprofile-instr-generate", "-fcoverage-mapping", "-fuse-ld=lld",
             "main.c"], cwd=folder)
        run(["./a.out"], cwd=folder, env={"LLVM_PROFILE_FILE": "raw"})
        run([PROFKIT, "merge", "raw", "-o", "p"], cwd=folder)
    return [folder / "a.out", f"-instr-profile={folder}/p"]


def measure_growth(scratch: Path) -> None:
    # JSON repeats all of a function's regions in each of its expansions, so those are left out.
    modes = {"report": ["report"], "lcov": ["export", "-format=lcov"],
             "JSON": ["export", "-skip-expansions"],
             "HTML": ["show", "-format=html", "-show-expansions", "-show-branches=count"]}
    print(f"\n{'At ten times the size':<44}{'small':>10}{'large':>10}{'growth':>9}")
    for what, make_source, count in (("functions", many_functions, 100_000),
                                     ("expansions in a function", many_expansions, 75_000)):
        programs = [generated(make_source, size) for size in (count // 10, count)]
        commands = {name: [[STAND_IN, *arguments, *program] for program in programs]
                    for name, arguments in modes.items()}
        commands["cov"] = [[PROFKIT, "cov", Path(str(program[0])).parent, "--format=json"]
                           for program in programs]
        for name, pair in commands.items():
            small, large = (
                statistics.median(seconds(into(scratch / "out", *command)) for _ in range(5))
                for command in pair)
            print(f"{f'{count:,} {what}, {name}':<44}{small:>8.3f} s{large:>8.3f} s"
                  f"{large / small:>8.1f}x", flush=True)


def main() -> None:
    DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as scratch:
        compare_on_googletest(Path(scratch))
        compare_cov_on_googletest(Path(scratch))
        measure_growth(Path(scratch))


if __name__ == "__main__":
    main()
