"""`profkit fleet`, against gen, match and merge run by hand, and the exact profile."""

import gzip
import json
import os
import re
import shutil
import socket
import time

import pytest

from bolt_support import bolt, fdata_counts
from fleet_support import DAY, START, fleet, lay_out, recording_of, release, restamp
from match_support import LINES, PROBES, drift, edge_overlap, inlining
from recording import CAN_RECORD, read_perf_data, record, started, wait_until
from support import PROGRAMS, fuzz, llvm, profkit, run

pytestmark = CAN_RECORD


def build_id(binary):
    return run(llvm("llvm-readelf"), "-n", binary).out.split("Build ID: ")[1].split()[0]


def total(fdata):
    return sum(fdata_counts(fdata.read_text()).values())


def settle():
    """A file that has only just changed is not cached."""
    time.sleep(0.05)


@pytest.mark.parametrize("form", ["text", "fdata"])
def test_recordings_of_the_new_build_give_what_gen_gives(form, tmp_path):
    binary = release("next")
    inputs = [restamp(recording_of(binary), tmp_path / name) for name in "ab"]
    done = fleet(tmp_path, "--binary", binary, f"--format={form}", "-o", "out", "a", "b", "./a")
    profkit("gen", "--binary", binary, *[f"--perfdata={path}" for path in inputs],
            f"--format={form}", "-o", tmp_path / "gen")
    if form == "text":
        assert (tmp_path / "out").read_text() == (tmp_path / "gen").read_text()
    else:
        assert fdata_counts((tmp_path / "out").read_text()) == \
            fdata_counts((tmp_path / "gen").read_text())
    assert (done.err, done.table["recordings"], done.table["matched"]) == ("", 2, 1)


def test_two_past_releases_give_a_profile_that_bolt_takes(tmp_path):
    done = fleet(tmp_path, *lay_out(tmp_path), "-o", "out.fdata", "day")
    assert done.err == ""
    assert edge_overlap(release("next"), tmp_path / "out.fdata") > 0.85
    assert "stale" not in bolt(release("next"), tmp_path / "out.fdata")
    second, first = done.table["builds"]
    assert (first["build_id"], first["binary"]) == (build_id(release("first")), "store/first.bin")
    assert (first["recordings"], first["age_seconds"], second["age_seconds"]) == (3, 3 * DAY, 0)
    assert first["share"] + second["share"] == pytest.approx(1)
    assert first["share"] / second["share"] == pytest.approx(
        first["samples"] / second["samples"] * 0.5 ** (3 / 7))


@pytest.mark.parametrize("flags", [PROBES, (*LINES, "-fdebug-info-for-profiling")],
                         ids=["probes", "lines"])
def test_a_sample_profile_is_each_builds_matched_and_added(flags, tmp_path):
    fleet(tmp_path, *lay_out(tmp_path, 1, flags), "--half-life=none", "-o", "out", "day")
    for name in ["first", "second"]:
        profkit("gen", f"--binary=store/{name}.bin", f"--perfdata=day/{name}-0.data", "-o", name,
                cwd=tmp_path)
        profkit("match", f"--old-binary=store/{name}.bin", "--binary=next", name,
                "-o", f"{name}.new", cwd=tmp_path)
    profkit("merge", "first.new", "second.new", "-o", "sum", cwd=tmp_path)
    assert (tmp_path / "out").read_bytes() == (tmp_path / "sum").read_bytes()
    built = run(llvm("clang"), *[flag for flag in flags if flag != "-w"], "-DCHECKED", "-DMOVED",
                "-DRENAMED", "-DONE_SITE", "-fprofile-sample-use=out", "-S", "-emit-llvm", "-o-",
                PROGRAMS / "drift.c", cwd=tmp_path)
    assert "branch_weights" in built.out


@pytest.mark.parametrize("age, left", [(0, 1), (7, 0.5), (10.5, 0.5 ** 1.5), (21, 0.125), (400, 0)])
def test_samples_fade_from_the_newest_recording(age, left, tmp_path):
    binary = release("next")
    restamp(recording_of(binary), tmp_path / "new")
    restamp(recording_of(binary), tmp_path / "old", START - int(age * DAY))
    fleet(tmp_path, "--binary", binary, "-o", "one.fdata", "--weighted-input=1000,new")
    fleet(tmp_path, "--binary", binary, "-o", "two.fdata", "--weighted-input=1000,new",
          "--weighted-input=1000,old")
    assert total(tmp_path / "two.fdata") / total(tmp_path / "one.fdata") == \
        pytest.approx(1 + left, abs=1e-3)


def test_the_bytes_are_the_same_in_any_order_on_any_threads_packed_or_cached(tmp_path):
    options = [*lay_out(tmp_path), "--half-life=1d", "-o", "out"]
    fleet(tmp_path, *options, "-j1", "day")
    expected = (tmp_path / "out").read_bytes()
    files = sorted((tmp_path / "day").iterdir(), reverse=True)
    data = files[0].read_bytes()
    files[0].write_bytes(gzip.compress(data[:999]) + gzip.compress(data[999:]))
    files[1].write_bytes(run("zstd", "-c", files[1]).stdout)
    (tmp_path / "list").write_text("\ufeff" + "\r\n\r\n".join(map(str, files)))
    for name, some in [("a.part", files[::2]), ("b.part", files[1::2])]:
        profkit("fleet", *options[:-1], name, "--partial", *some, cwd=tmp_path)
    settle()
    for cached, arguments in [(0, ["-j5", "-f", "list"]), (0, ["b.part", "a.part"]),
                              (0, ["--cache=day/cache", "day"]), (6, ["--cache=day/cache", "day"])]:
        (tmp_path / "out").unlink()
        assert fleet(tmp_path, *options, *arguments).table["from_cache"] == cached
        assert (tmp_path / "out").read_bytes() == expected
    assert "counted twice" in fleet(tmp_path, *options, "a.part", files[0], status=1).err
    assert "half-life" in fleet(tmp_path, *options[:2], "-o", "out", "a.part", status=1).err


def test_a_cache_that_is_stale_or_damaged_is_not_believed(tmp_path):
    options = [*lay_out(tmp_path), "--max-lost=60", "day"]
    cached = [*options, "--cache=cache", "-o", "cached"]
    (tmp_path / "store" / "first.bin").rename(tmp_path / "first.bin")
    settle()
    assert fleet(tmp_path, *cached).table["used"] == 3
    (tmp_path / "first.bin").rename(tmp_path / "store" / "first.bin")
    assert fleet(tmp_path, *cached).table["from_cache"] == 3

    changed = tmp_path / "day" / "first-0.data"
    before = changed.stat()
    restamp(recording_of(release("first")), changed, START + 9 * DAY)
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    settle()
    assert fleet(tmp_path, *cached).table["from_cache"] == 5
    cut, flipped, empty = sorted((tmp_path / "cache").iterdir())[:3]
    cut.write_bytes(cut.read_bytes()[:-40])
    data = bytearray(flipped.read_bytes())
    data[-20] ^= 1
    flipped.write_bytes(data)
    empty.write_bytes(b"")
    assert fleet(tmp_path, *cached).table["from_cache"] == 3
    fleet(tmp_path, *options, "-o", "plain")
    assert (tmp_path / "cached").read_bytes() == (tmp_path / "plain").read_bytes()


def test_what_is_lost_is_named_and_limited(tmp_path):
    options = [*lay_out(tmp_path), "-o", "out", "day"]
    (tmp_path / "store" / "first.bin").unlink()
    whole = (tmp_path / "day" / "second-0.data").read_bytes()
    (tmp_path / "day" / "cut").write_bytes(whole[:len(whole) // 2])
    (tmp_path / "day" / "cut.gz").write_bytes(gzip.compress(whole)[:-30])
    (tmp_path / "day" / "empty").touch()
    (tmp_path / "day" / "notes").write_text("hello\n")
    (tmp_path / "out").write_text("yesterday's")
    for limit in [[], ["--max-lost=69"]]:
        table = fleet(tmp_path, *options, *limit, status=1).table
        assert (tmp_path / "out").read_text() == "yesterday's"
    lost = {row["recording"]: row for row in table["lost"]}
    assert len(lost) == 7 and (table["used"], table["recordings"]) == (3, 10)
    assert lost["day/first-1.data"]["build_id"] == build_id(release("first"))
    assert "truncated" in lost["day/cut"]["cause"] and "cut short" in lost["day/cut.gz"]["cause"]
    done = profkit("fleet", *options, "--max-lost=70", cwd=tmp_path)
    assert "lost 7 of 10 inputs" in done.err and "day/first-2.data: build " in done.out
    assert "replace an input" in fleet(tmp_path, *options[:2], "-o", "day/second-0.data", "day",
                                       status=1).err


def test_too_little_matched_fails(tmp_path):
    options = [*lay_out(tmp_path, 1, LINES), "-o", "out.fdata", "day"]
    done = fleet(tmp_path, *options, "--min-matched=100", status=1)
    assert "--min-matched asks for 100%" in done.err and not (tmp_path / "out.fdata").exists()
    assert done.table["matched"] == pytest.approx(
        sum(build["share"] * build["matched"] for build in done.table["builds"]))


def test_a_deploy_during_a_recording_counts_for_both_builds(tmp_path):
    options = lay_out(tmp_path, 0)
    shutil.copy(inlining("noinline", (*PROBES, "-Wl,--build-id")), tmp_path / "store" / "other")
    record(tmp_path, "-o", "both", "sh", "-c", "for b in first second; do rm -f app; "
           "cp store/$b.bin app; for i in $(seq 60); do ./app; store/other; done; done")
    table = fleet(tmp_path, *options, "-o", "out.fdata", "both").table
    assert sorted(build["state"] for build in table["builds"]) == ["foreign", "used", "used"]
    (tmp_path / "store" / "first.bin").unlink()
    done = fleet(tmp_path, *options, "-o", "out.fdata", "both", status=1)
    assert 0 < done.table["lost"][0]["share"] < 1 and "build that cannot be used" in done.err


def test_a_missing_build_is_known_by_a_name_that_differs_in_its_number(tmp_path):
    options = lay_out(tmp_path, 0)
    (tmp_path / "store" / "first.bin").rename(tmp_path / "app-9")
    shutil.copy(release("second"), tmp_path / "app-10")
    record(tmp_path, "-o", "both", "sh", "-c", "for i in $(seq 60); do ./app-9; ./app-10; done")
    table = fleet(tmp_path, *options, "-o", "out.fdata", "both", status=1).table
    assert [row["build_id"] for row in table["lost"]] == [build_id(release("first"))]


def test_one_host_cannot_swamp_the_rest_unnoticed(tmp_path):
    options = [*lay_out(tmp_path), "-o", "out", "day"]
    restamp(recording_of(release("first")), tmp_path / "day" / "late", START + 90 * DAY, "late")
    done = fleet(tmp_path, *options)
    assert "late swamps the other hosts" in done.err
    assert done.table["hosts"][0]["name"] == "late" and done.table["hosts"][0]["share"] > 0.99
    assert "--max-host-share=50" in fleet(tmp_path, *options, "--max-host-share=50", status=1).err


def test_a_few_samples_that_cannot_be_matched_do_not_fail_the_job(tmp_path):
    options = [*lay_out(tmp_path, 1), "-o", "out.fdata", "day"]
    fleet(tmp_path, *options)
    expected = (tmp_path / "out.fdata").read_bytes()
    old = drift("-DEXTRACTED", flags=(*PROBES, "-Wl,--build-id"))
    shutil.copy(old, tmp_path / "store" / "old")
    # Three samples in the loop of a function that the new build lacks.
    code = re.search(r"scan\S*>:\n(.+\n)+", run(llvm("llvm-objdump"), "-d", old).out)[0]
    source, target = next(
        (a, b) for a, b in re.findall(r"(\w+):.*\sj\w+\s+0x(\w+)", code) if a > b)
    (tmp_path / "day" / "few").write_text(
        f"PERF_RECORD_MMAP2 1/1: [0x201000(0x2000) @ 0 <{build_id(old)}>]: r-xp /old\n" +
        f" {target}{f' 0x{source}/0x{target}/P/-/-/0' * 3}\n" * 3)
    os.utime(tmp_path / "day" / "few", (START + 3 * DAY, START + 3 * DAY))
    done = fleet(tmp_path, *options)
    assert [row["cause"] for row in done.table["lost"]] == ["too few samples to be matched"]
    assert "lost 1 of 3" in done.err and (tmp_path / "out.fdata").read_bytes() == expected
    fleet(tmp_path, *options, "--max-lost=30", status=1)


def test_two_rewrites_with_one_build_id_are_not_mixed_up(tmp_path):
    options = [*lay_out(tmp_path, 0), "-o", "out.fdata", "a.data"]
    for name, order in [("a", "none"), ("b", "reverse")]:
        run(llvm("llvm-bolt"), release("first"), "--enable-bat", f"-reorder-blocks={order}",
            "-o", tmp_path / name)
    record(tmp_path, "-F", 2000, "-o", "a.data", "sh", "-c", "for i in $(seq 60); do ./a; done")
    for copy in ["b-copy", "c-copy"]:
        shutil.copy(tmp_path / "a", tmp_path / "store" / copy)
    assert fleet(tmp_path, *options).table["used"] == 1
    shutil.copy(tmp_path / "b", tmp_path / "store" / "a-rival")
    assert "same build ID" in fleet(tmp_path, *options, status=1).table["lost"][0]["cause"]


def test_a_stripped_copy_does_not_hide_the_symbols(tmp_path):
    options = [*lay_out(tmp_path, 1, LINES), "day"]
    first = tmp_path / "store" / "first.bin"
    run(llvm("llvm-strip"), "--strip-debug", first)
    fleet(tmp_path, *options, "-o", "whole.fdata")
    run(llvm("llvm-strip"), first, "-o", tmp_path / "store" / "deployed")
    fleet(tmp_path, *options, "-o", "both.fdata")
    assert (tmp_path / "both.fdata").read_bytes() == (tmp_path / "whole.fdata").read_bytes()


def test_no_recording_is_replaced_or_counted_twice_for_being_compressed(tmp_path):
    options = [*lay_out(tmp_path, 1), "day"]
    plain, packed = tmp_path / "day" / "first-0.data", tmp_path / "day" / "first-0.data.gz"
    packed.write_bytes(gzip.compress(plain.read_bytes(), 1))
    assert "replace an input" in fleet(tmp_path, *options, "-o", packed, status=1).err
    assert "counted twice" in fleet(tmp_path, *options, "-o", "out", status=1).err
    restamp(recording_of(release("first")), plain, START + DAY)
    assert fleet(tmp_path, *options, "-o", "out").table["used"] == 3


def test_a_recording_from_the_future_does_not_fade_the_others(tmp_path):
    options = [*lay_out(tmp_path, 1), "day", "-o"]
    fleet(tmp_path, *options, "right")
    restamp(recording_of(release("first")), tmp_path / "day" / "ahead", int(time.time()) + 99 * DAY)
    assert "future" in fleet(tmp_path, *options, "out", status=1).table["lost"][0]["cause"]
    fleet(tmp_path, *options, "out", "--max-lost=34")
    assert (tmp_path / "out").read_bytes() == (tmp_path / "right").read_bytes()


def strip_store(folder):
    for name in ["first", "second"]:
        binary = folder / "store" / f"{name}.bin"
        run(llvm("llvm-objcopy"), "--only-keep-debug", binary, folder / "store" / f"{name}-symbols")
        run(llvm("llvm-strip"), binary)


def test_debug_files_are_found_in_the_store_or_by_debuginfod(tmp_path):
    options = [*lay_out(tmp_path, 1, (*LINES, "-fdebug-info-for-profiling")), "day"]
    fleet(tmp_path, *options, "-o", "whole")
    strip_store(tmp_path)
    fleet(tmp_path, *options, "-o", "stripped")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    for name in ["first", "second"]:
        served = tmp_path / "served" / "buildid" / build_id(tmp_path / "store" / f"{name}.bin")
        served.mkdir(parents=True)
        shutil.copy(tmp_path / "store" / f"{name}.bin", served / "executable")
        shutil.copy(tmp_path / "store" / f"{name}-symbols", served / "debuginfo")
    with started(tmp_path / "served", "timeout", 120, "/usr/bin/python3", "-m", "http.server",
                 "--bind=127.0.0.1", port):
        wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        fleet(tmp_path, *options[1:], "-o", "fetched",
              env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
                   "DEBUGINFOD_CACHE_PATH": tmp_path / "downloads"})
    assert len({(tmp_path / name).read_bytes() for name in ["whole", "stripped", "fetched"]}) == 1


def test_show_lists_a_recordings_binaries(tmp_path):
    source = restamp(recording_of(release("first")), tmp_path / "perf.data", host="web7")
    (tmp_path / "packed").write_bytes(run("zstd", "-c", source).stdout)
    shown = json.loads(profkit("show", "--json", tmp_path / "packed").out)
    assert (shown["host"], shown["started"]) == ("web7", "2023-11-14T22:13:20Z")
    by_perf = run("perf", "script", "-i", source, "-F", "ip,dso").out
    busiest = shown["binaries"][0]
    assert (shown["samples"], busiest["samples"]) == \
        (by_perf.count("\n"), by_perf.count(f"({busiest['path']})"))
    assert busiest["build_id"] == build_id(release("first"))
    text = profkit("show", source).out
    assert "--perfdata=" in text
    assert f"{100 * busiest['share']:5.1f}%  {busiest['build_id']}" in text


@pytest.mark.parametrize("flags", [["-z"], ["-o", "-"], ["-z", "-o", "-"]], ids=" ".join)
def test_perf_reads_recordings_that_are_compressed_or_piped(flags, tmp_path):
    before = int(time.time())
    done = record(tmp_path, *flags, "sh", "-c", 'echo noise; for i in $(seq 60); do "$0"; done',
                  release("first"))
    if "-" in flags:
        (tmp_path / "perf.data").write_bytes(done.stdout)
        assert "noise" in done.err
    shown = json.loads(profkit("show", "--json", tmp_path / "perf.data").out)
    assert len(read_perf_data(tmp_path / "perf.data")) == shown["samples"] > 0
    assert ("-z" in flags) == ((tmp_path / "perf.data").stat().st_size < 200 * shown["samples"])
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(before))
    assert stamp <= shown["started"] <= time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    header = run("perf", "script", "--header", "-F", "ip", "-i", tmp_path / "perf.data").out
    assert f"hostname : {socket.gethostname()}" in header and "reference time" in header


def test_fuzz(tmp_path):
    options = lay_out(tmp_path, 1)
    profkit("fleet", *options, "--half-life=100s", "--partial", "-o", "sum", "day", cwd=tmp_path)
    fuzz("fleet", [(tmp_path / "sum").read_bytes()[16:-8]], tmp_path)
