#!/usr/bin/env python3
"""profkit match on profiles for the compiler: how much of a fresh profile's gain it keeps.

  bench_repair.py [--parts=overlap,saving,lines] [PAIR...]

Without a PAIR, it uses Duktape and googletest with seeded edits. A PAIR is a folder that holds two
releases of any program, in old/ and new/, and two shell scripts:

  build OUTPUT       runs in old/ or new/. It uses $CC or $CXX with $CFLAGS, or else Cargo.
  run PROGRAM SEED   runs in the PAIR folder. Seed 1 trains, and seed 2 is measured.

Savings are of executed instructions, which cachegrind counts, against a build with no profile.
"""

import argparse
import hashlib
import json
import re
import shutil
from pathlib import Path

from harness import DATA, PROFKIT, ROOT, llvm, peak_megabytes, run, seconds
from source_edits import edit

WORK = DATA / "repair"
DUKTAPE = Path("/usr/share/duktape")
GOOGLETEST = Path("/usr/src/googletest/googletest")
LINES = "-gline-tables-only -gdwarf-4 -fdebug-info-for-profiling"
SALVAGE = "-mllvm -salvage-stale-profile -mllvm -salvage-unused-profile"


def make_pair(name: str, sources: dict[str, str], build: str, workload: str) -> Path:
    folder = WORK / "pairs" / name
    for path, text in {**sources, "build": build, "run": workload}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def duktape_pair() -> Path:
    source = (DUKTAPE / "duktape.c").read_text()
    return make_pair("duktape-edits", {"old/duktape.c": source,
                                       "new/duktape.c": edit(source, 2, 0.1)},
                     f'$CC $CFLAGS -I{DUKTAPE} duktape.c "{ROOT}/demo/driver.c" -lm -o "$1"',
                     f'"$1" "{ROOT}/demo/work.js" 1 "$2"')


def googletest_pair() -> Path:
    names = ["gtest", "gtest-port", "gtest-printers", "gtest-test-part"]
    source = "".join((GOOGLETEST / "src" / f"{name}.cc").read_text() for name in names)
    sources = {f"{side}/src/{name}.cc": "" for side in ("old", "new") for name in names}
    sources |= {"old/src/gtest.cc": source, "new/src/gtest.cc": edit(source, 1, 0.4)}
    return make_pair("googletest-edits", sources,
                     f"$CXX $CFLAGS -I. -I{GOOGLETEST} -I{GOOGLETEST}/include "
                     f'{GOOGLETEST}/src/gtest-all.cc "{ROOT}/bench/programs/many_tests.cc" -o "$1"',
                     '"$1" --gtest_shuffle --gtest_random_seed="$2" '
                     '--gtest_filter="*Text*-*.Prints/*7"')


class Pair:
    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder.resolve(), folder.resolve().name
        self.work = WORK / self.name
        self.work.mkdir(parents=True, exist_ok=True)
        self.is_rust = (folder / "old" / "Cargo.toml").exists()

    def build(self, side: str, name: str, flags: str, ir: Path | None = None) -> Path:
        """`flags` are clang's. Those that rustc has too differ only in their first letter."""
        output = self.work / name
        if not output.exists():
            wrapper = f"{run([PROFKIT, 'shim-dir']).strip()}/profkit-capture" if ir else ""
            run(["sh", "-e", self.folder / "build", output], cwd=self.folder / side, env={
                "CC": f"{wrapper} {llvm('clang')}", "CXX": f"{wrapper} {llvm('clang++')}",
                "CFLAGS": f"-O2 -w {flags}", "RUSTFLAGS": flags.replace("-fprofile", "-Cprofile"),
                "RUSTC_WRAPPER": wrapper, "PROFKIT_CAPTURE_DIR": str(ir),
                "CARGO_TARGET_DIR": str(self.work / "target")})
            shutil.rmtree(self.work / "target", ignore_errors=True)
        return output

    def workload(self, program: Path, seed: int) -> list[object]:
        return ["sh", "-e", self.folder / "run", program, seed]

    def trained(self, side: str) -> Path:
        profile, raw = self.work / f"{side}.profdata", self.work / f"{side}.profraw"
        if not profile.exists():
            program = self.build(side, f"{side}.gen", "-fprofile-generate",
                                 self.work / f"{side}.ir")
            run(self.workload(program, 1), env={"LLVM_PROFILE_FILE": str(raw)}, cwd=self.folder)
            run([PROFKIT, "merge", raw, "-o", profile])
        return profile

    def repair_command(self) -> list[object]:
        self.trained("new")
        return [PROFKIT, "match", "--old-ir", self.work / "old.ir", "--ir", self.work / "new.ir",
                self.trained("old"), "-o", self.work / "repaired.profdata", "--show-format=json"]

    def sampled(self, side: str) -> Path:
        profile, recording = self.work / f"{side}.afdo", self.work / f"{side}.data"
        if not profile.exists():
            program = self.build(side, f"{side}.lines", LINES)
            run([PROFKIT, "record", "-F", 1000, "-o", recording, "--", "sh", "-c",
                 'for round in 1 2 3 4 5 6 7 8; do "$@"; done', "-", *self.workload(program, 1)],
                cwd=self.folder)
            run([PROFKIT, "gen", "--binary", program, "--perfdata", recording, "-o", profile])
        return profile

    def instructions(self, flags: str = "", profile: Path | None = None) -> int:
        """Of the new release. The count is kept for as long as the profile stays the same."""
        key = hashlib.sha256(flags.encode() + (profile.read_bytes() if profile else b""))
        count = self.work / f"{key.hexdigest()[:16]}.count"
        if not count.exists():
            program = self.build("new", count.stem, f"{flags}{profile or ''}")
            said = run(["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes",
                        "--cachegrind-out-file=/dev/null", *self.workload(program, 2)],
                       cwd=self.folder)
            counts = re.findall(r"I +refs: +([\d,]+)", said)
            count.write_text(str(max(int(number.replace(",", "")) for number in counts)))
            program.unlink()
        return int(count.read_text())


def overlap(first: Path, second: Path) -> float:
    said = run([llvm("llvm-profdata"), "overlap", first, second])
    return float(re.findall(r"Edge profile overlap: ([\d.]+)%", said)[0]) / 100


def bench_overlap(pairs: list[Pair]) -> None:
    print(f"\n{'Overlap with a fresh profile':<30}{'stale':>8}{'repaired':>10}{'reported':>10}"
          f"{'time':>9}{'memory':>9}")
    for pair in pairs:
        command, fresh = pair.repair_command(), pair.trained("new")
        said = run(command)
        reported = json.loads(said[said.index("{\n"):])["matched"]
        print(f"{pair.name:<30}{overlap(pair.trained('old'), fresh):>8.1%}"
              f"{overlap(pair.work / 'repaired.profdata', fresh):>10.1%}{reported:>10.1%}"
              f"{min(seconds(command) for _ in range(3)):>7.2f} s"
              f"{peak_megabytes(command):>6.0f} MB", flush=True)


def print_savings(pair: Pair, plain: int, fresh: int, others: list[int]) -> None:
    shares = "".join(f"{(plain - other) / (plain - fresh):>10.0%}" for other in others)
    print(f"{pair.name:<30}{1 - fresh / plain:>12.1%}{shares}", flush=True)


def bench_saving(pairs: list[Pair]) -> None:
    print(f"\n{'Share of the saving':<30}{'fresh saves':>12}{'stale':>10}{'repaired':>10}")
    for pair in pairs:
        run(pair.repair_command())
        profiles = [pair.trained("new"), pair.trained("old"), pair.work / "repaired.profdata"]
        fresh, *others = (pair.instructions("-fprofile-use=", profile) for profile in profiles)
        print_savings(pair, pair.instructions(), fresh, others)


def bench_lines(pairs: list[Pair]) -> None:
    print(f"\n{'The same, by line samples':<30}{'fresh saves':>12}{'stale':>10}{'salvaged':>10}"
          f"{'repaired':>10}")
    for pair in (pair for pair in pairs if not pair.is_rust):
        stale, fresh, repaired = pair.sampled("old"), pair.sampled("new"), pair.work / "ours.afdo"
        run([PROFKIT, "match", "--old-binary", pair.work / "old.lines", "--binary",
             pair.work / "new.lines", stale, "-o", repaired])
        use = f"{LINES} -fprofile-sample-use="
        print_savings(pair, pair.instructions(), pair.instructions(use, fresh),
                      [pair.instructions(use, stale), pair.instructions(f"{SALVAGE} {use}", stale),
                       pair.instructions(use, repaired)])


def main() -> None:
    parts = {"overlap": bench_overlap, "saving": bench_saving, "lines": bench_lines}
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("pairs", nargs="*", type=Path, metavar="PAIR")
    arguments = parser.parse_args()
    pairs = [Pair(folder) for folder in arguments.pairs or [duktape_pair(), googletest_pair()]]
    for name in arguments.parts.split(","):
        parts[name](pairs)


if __name__ == "__main__":
    main()
