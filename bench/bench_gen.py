#!/usr/bin/env python3
"""`profkit gen` beside llvm-profgen: the same profiles from real programs, then time and memory.

  bench_gen.py [equality] [speed] [scale]
"""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import DATA, PROFKIT, ROOT, Command, compare, llvm, print_bounds, print_heading, run

WORK = DATA / "gen"
DUKTAPE = Path("/usr/share/duktape")
GOOGLETEST = Path("/usr/src/googletest/googletest")
TRACE_BYTES = 100_000_000

COMMON = ["-O2", "-g", "-w", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
FLOW = ["-mllvm", "-enable-fs-discriminator", "-mllvm", "-improved-fs-discriminator"]
MODES = {
    "lines": ["-fdebug-info-for-profiling"],
    "probes": ["-fpseudo-probe-for-profiling"],
    "flow-lines": ["-fdebug-info-for-profiling", *FLOW],
    "flow-probes": ["-fpseudo-probe-for-profiling", *FLOW],
}
RUST_MODES: dict[str, list[str]] = {  # rustc inlines before probes could be inserted.
    "lines": [],
    "flow-lines": ["-Cllvm-args=-enable-fs-discriminator -improved-fs-discriminator"],
}


def made(path: Path, command: Command) -> Path:
    if not path.exists():
        run([*command, "-o", path])
    return path


@dataclass
class Program:
    binary: Path
    arguments: Command

    def trace(self, has_stacks: bool, size: int) -> Path:
        """The first `size` bytes of samples, from as many runs as that takes."""
        path = self.binary.with_suffix(f".{'stacks' if has_stacks else 'branches'}-{size}")
        if path.exists():
            return path
        text, part = b"", WORK / "part"
        while len(text) < size:
            run([PROFKIT, "record", "-F1000", "--burst=1024", "--format=perfscript", "-o", part,
                 *["-g"] * has_stacks, "--", self.binary, *self.arguments])
            text += part.read_bytes()
        path.write_bytes(text[:text.index(b"\n", text.rindex(b" 0x", 0, size)) + 1])
        return path


def duktape_objects(mode: str) -> list[Path]:
    return [made(WORK / f"{source.stem}-{mode}.o",
                 [llvm("clang"), *COMMON, *MODES[mode], f"-I{DUKTAPE}", "-c", source])
            for source in (DUKTAPE / "duktape.c", ROOT / "demo" / "driver.c")]


def duktape(mode: str, *more: Path) -> Program:
    name = f"duktape-{mode}" + "-large" * bool(more)
    binary = made(WORK / name, [llvm("clang++"), *duktape_objects(mode), *more, "-lm"])
    return Program(binary, [ROOT / "demo" / "work.js", 25])


def googletest_library(mode: str) -> Path:
    return made(WORK / f"gtest-{mode}.o",
                [llvm("clang++"), *COMMON, *MODES[mode], f"-I{GOOGLETEST}",
                 f"-I{GOOGLETEST}/include", "-c", GOOGLETEST / "src" / "gtest-all.cc"])


def googletest(mode: str) -> Program:
    samples = ["sample1.cc", "sample1_unittest.cc", "sample6_unittest.cc", "sample8_unittest.cc"]
    binary = made(WORK / f"googletest-{mode}",
                  [llvm("clang++"), *COMMON, *MODES[mode], f"-I{GOOGLETEST}/include",
                   googletest_library(mode), GOOGLETEST / "src" / "gtest_main.cc",
                   *(GOOGLETEST / "samples" / name for name in samples)])
    return Program(binary, ["--gtest_repeat=3000", "--gtest_shuffle", "--gtest_brief=1"])


def rust(mode: str) -> Program:
    """It keeps its unused functions, to which LLVM would give the calls from other binaries."""
    binary = made(WORK / f"rust-{mode}", ["rustc", "-O", "-g", "-Cforce-frame-pointers=yes",
                                          "-Clink-arg=-Wl,--no-gc-sections", *RUST_MODES[mode],
                                          ROOT / "tests/programs/tokens.rs"])
    return Program(binary, [1_000_000])


def commands(binary: Path, trace: Path) -> tuple[Command, Command]:
    words = [f"--binary={binary}", f"--perfscript={trace}", "-o"]
    return [llvm("llvm-profgen"), *words, WORK / "theirs"], [PROFKIT, "gen", *words, WORK / "ours"]


def outputs_agree() -> bool:
    theirs, ours = (run([llvm("llvm-profdata"), "merge", "--sample", "--text", WORK / name])
                    for name in ("theirs", "ours"))
    return theirs == ours and theirs.count("\n") > 100


def similarity() -> float:
    """In percent. Profiles with contexts differ from LLVM's where that loses or misfiles counts."""
    report = run([llvm("llvm-profdata"), "overlap", "--sample", WORK / "theirs", WORK / "ours"])
    return float(report.split("profile similarity: ")[1].split("%")[0])


def check_equality() -> None:
    print(f"\n{'Equal to the profile of LLVM':<34}{'flat':>10}{'contexts':>10}")
    programs = [*map(duktape, MODES), *map(googletest, MODES), *map(rust, RUST_MODES)]
    all_agree = True
    for program in programs:
        cells = ""
        for has_stacks in (False, True):
            for command in commands(program.binary, program.trace(has_stacks, TRACE_BYTES // 20)):
                run(command)
            agree = outputs_agree()
            all_agree &= agree or has_stacks
            cells += f"{'yes':>10}" if agree else f"{similarity():>9.1f}%"
        print(f"{program.binary.name:<34}{cells}", flush=True)
    if not all_agree:
        sys.exit("the profiles differ")


def measure(name: str, binary: Path, trace: Path, rounds: int) -> None:
    theirs, ours = commands(binary, trace)
    result = compare(name, theirs, ours, rounds=rounds)
    if not (outputs_agree() or "contexts" in name and similarity() >= 98):
        sys.exit(f"{name}: the profiles differ")
    print_bounds(result, ours, [trace], WORK / "ours", rounds=2 * rounds + 1)


def measure_speed() -> None:
    """The target is 12 times faster, in half the memory."""
    print_heading("Duktape, 100 MB of perf script")
    for mode in MODES:
        program = duktape(mode)
        measure(mode, program.binary, program.trace(False, TRACE_BYTES), 3)
    for mode in ("lines", "probes"):
        program = duktape(mode)
        measure(f"{mode}, contexts", program.binary, program.trace(True, TRACE_BYTES), 1)


def idle_code(mode: str) -> list[Path]:
    """Enough copies of googletest, which never runs, for ten times Duktape's code."""
    library, copies = googletest_library(mode), []
    for number in range(14):
        copies.append(WORK / f"idle-{mode}-{number}.o")
        run([llvm("llvm-objcopy"), "--keep-global-symbol=none", "--remove-section=.group",
             "--remove-section=.init_array", library, copies[-1]])
    return copies


def measure_scale() -> None:
    print_heading("Ten times the binary, or the trace")
    for mode in ("lines", "probes"):
        large = duktape(mode, *idle_code(mode))
        measure(f"{mode}, binary x10", large.binary, large.trace(False, TRACE_BYTES), 1)
    for mode, has_stacks in (("lines", False), ("probes", True)):
        program, longer = duktape(mode), WORK / "longer"
        with open(longer, "wb") as out:
            for _ in range(10):
                with open(program.trace(has_stacks, TRACE_BYTES), "rb") as trace:
                    shutil.copyfileobj(trace, out)
        measure(f"{mode}{', contexts' * has_stacks}, trace x10", program.binary, longer, 1)
        longer.unlink()


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    parts = {"equality": check_equality, "speed": measure_speed, "scale": measure_scale}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
