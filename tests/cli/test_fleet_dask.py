"""`profkit-dask` gives the bytes that profkit gives alone."""

import json
import os
import signal
import sys
from contextlib import ExitStack

import pytest

from fleet_support import fleet, lay_out
from recording import CAN_RECORD, started, wait_until
from support import BUILD, IS_SANITIZED, PROFKIT, PROGRAMS, compiled, profkit, run

pytestmark = [CAN_RECORD, pytest.mark.skipif(IS_SANITIZED, reason="it tests a Python program")]
DASK = BUILD / "profkit-dask"
AWKWARD = "a $(touch hacked) 'b'\n;c"


def test_a_worker_is_killed_in_mid_run(tmp_path):
    options = [*lay_out(tmp_path, 10), "--max-lost=10", "day"]
    (tmp_path / "day" / "first-0.data").rename(tmp_path / "day" / AWKWARD)
    (tmp_path / "day" / "notes").write_text("hello\n")
    (tmp_path / "day" / "dangling").symlink_to("nowhere")
    alone = fleet(tmp_path, *options, "-o", "alone")
    # The workers' profkit holds up its fifth step, so that the kill is sure to meet one.
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "profkit-dask").write_bytes(DASK.read_bytes())
    (tools / "profkit").write_text(f"""#!/bin/sh
echo >> {tools}/steps
[ $(wc -l < {tools}/steps) -gt 5 ] && mkdir {tools}/once 2>/dev/null &&
    echo $PPID > {tools}/victim && exec sleep 100
exec {PROFKIT} "$@"
""")
    (tools / "profkit").chmod(0o755)

    def start(module, *arguments):
        return stack.enter_context(started(
            tmp_path, "timeout", "--foreground", 280, sys.executable, "-m",
            f"distributed.cli.{module}", "--host=127.0.0.1", "--scheduler-file=address",
            "--no-dashboard", "--dashboard-address=127.0.0.1:0", *arguments))

    with ExitStack() as stack:
        start("dask_scheduler", "--port=0")
        for _ in range(2):
            start("dask_worker", "--nthreads=1", "--no-nanny", f"--local-directory={tmp_path}/w")
        wait_until(lambda: (tmp_path / "address").exists() and
                   (tmp_path / "address").read_text().rstrip().endswith("}"))
        address = json.loads((tmp_path / "address").read_text())["address"]
        client = stack.enter_context(started(
            tmp_path, sys.executable, tools / "profkit-dask", "--scheduler", address, "--batch=2",
            *options, "--json", "-o", "cluster"))
        wait_until(lambda: client.poll() is not None or
                   (tools / "victim").exists() and (tools / "victim").read_text())
        assert client.poll() is None, client.stderr.read()
        os.kill(int((tools / "victim").read_text()), signal.SIGKILL)
        table, said = client.communicate(timeout=200)
    assert (client.returncode, said) == (0, alone.err)
    assert json.loads(table) == alone.table
    assert (tmp_path / "cluster").read_bytes() == (tmp_path / "alone").read_bytes()
    assert not (tmp_path / "hacked").exists()


def test_urls_on_a_local_cluster(tmp_path):
    options = lay_out(tmp_path)
    (tmp_path / "day" / "notes").write_text("hello\n")
    fleet(tmp_path, *options, "--max-lost=20", "day", "-o", "alone.fdata")
    url = f"file://{tmp_path}"
    done = run(DASK, "fleet", f"--binaries={url}/store", "--binary", f"{url}/next", "--max-lost=20",
               f"{url}/day", "-o", f"{url}/cluster.fdata", cwd=tmp_path)
    assert f"{url}/day/notes: neither perf.data" in done.out
    assert (tmp_path / "cluster.fdata").read_bytes() == (tmp_path / "alone.fdata").read_bytes()


def test_a_bad_option_of_the_last_step_is_refused_at_once(tmp_path):
    assert "--format" in run(DASK, "--binary=a", "-o", "b", "--format=pdf", "absent", status=1).err


def test_merging(tmp_path):
    program = compiled("-O1", "-w", "-fprofile-generate", PROGRAMS / "drift.c")
    for i in range(20):
        run(program, env={"LLVM_PROFILE_FILE": tmp_path / "raw" / f"{i}.profraw"})
    (tmp_path / "raw" / "1.profraw").write_bytes(b"\x81rforpl\xffcut")
    options = ["merge", "raw", "--weighted-input", "3,raw/2.profraw", "--sparse", "--max-lost"]
    profkit(*options, 5, "-o", "alone", cwd=tmp_path)
    done = run(DASK, *options, 5, "--batch=1", "-o", "cluster", cwd=tmp_path)
    assert "raw/1.profraw" in done.err and "lost 1 of 21 inputs" in done.err
    assert (tmp_path / "cluster").read_bytes() == (tmp_path / "alone").read_bytes()
    assert "--max-lost=4 allows" in run(DASK, *options, 4, "-o", "no", cwd=tmp_path, status=1).err

    kept = (tmp_path / "raw" / "3.profraw").read_bytes()
    assert "replace" in run(DASK, *options, 9, "-o", "raw/3.profraw", cwd=tmp_path, status=1).err
    assert (tmp_path / "raw" / "3.profraw").read_bytes() == kept


def test_a_merge_loses_what_it_loses_alone(tmp_path):
    (tmp_path / "in").mkdir()
    for name, checksum in [("a", 1), ("b", 1), ("c", 2), ("d.damaged", 1)]:
        (tmp_path / "in" / name).write_text(f"main:9:1\n 1: 9\n !CFGChecksum: {checksum}\n")
    (tmp_path / "in" / "link").symlink_to("nowhere")
    options = ["merge", "in", "--max-lost=60", "-o"]
    alone = profkit(*options, "alone", cwd=tmp_path)
    done = run(DASK, *options, "cluster", "--batch=1", cwd=tmp_path)
    assert "of 5 inputs (60%)" in alone.err and "of 5 inputs (60%)" in done.err
    assert "in/c" in done.err and "part-" not in done.err
    assert (tmp_path / "cluster").read_bytes() == (tmp_path / "alone").read_bytes()
