"""Short of memory, a command says so and leaves its old output as it was."""

import os
import shutil

import pytest

from instr_support import TEMPORAL, program, raw_profiles
from recording import CAN_RECORD
from support import IS_SANITIZED, PROFKIT, profkit, run

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers reserve terabytes")

MEGABYTE = 1 << 20
PROFILES = {
    "instrumented": "_Z1fILi{0}EEvv\n1\n2\n{0}\n7\n",
    "sample": "_Z1fILi{0}EEvv:{0}:1\n 1: {0} g:3\n",
    "fdata": "1 _Z1fILi{0}EEvv 4 1 g 0 0 {0}\n",
}


def capped(size, *arguments):
    return run("prlimit", f"--as={size}", PROFKIT, *arguments, status=None)


def is_refused(done):
    return done.returncode == 1 and "error: out of memory\n" in done.err


@pytest.mark.parametrize("kind", PROFILES)
@pytest.mark.parametrize("command, inputs", [("merge", 3), ("overlap", 2), ("report", 1)])
def test_each_cap_gives_the_whole_output_or_the_old_one(tmp_path, kind, command, inputs):
    profile, output = tmp_path / "profile", tmp_path / "output"
    profile.write_text("".join(map(PROFILES[kind].format, range(1, 30000))))
    arguments = [command, *[profile] * inputs, "-o", output]
    profkit(*arguments)
    whole = output.read_bytes()
    output.write_text("old")
    caps = (int(4 * MEGABYTE * 1.2**step) for step in range(40))
    refusals = 0
    for cap in caps:
        if not refusals and capped(cap, "--version").returncode:
            continue  # Too little to load the program.
        done = capped(cap, *arguments)
        if not done.returncode:
            break
        assert is_refused(done) and output.read_text() == "old", done.err
        refusals += 1
    assert refusals and output.read_bytes() == whole


def test_a_binary_that_does_not_fit_is_not_called_damaged(tmp_path):
    binary = shutil.copy(program(*TEMPORAL), tmp_path)
    os.truncate(binary, 1024 * MEGABYTE)
    assert is_refused(capped(256 * MEGABYTE, "order", "--binary", binary,
                             raw_profiles(*TEMPORAL)[0]))


@CAN_RECORD
def test_the_recorder_does_not_blame_a_security_policy(tmp_path):
    assert is_refused(capped(48 * MEGABYTE, "record", "-o", tmp_path / "perf.data", "true"))
    assert not list(tmp_path.iterdir())
