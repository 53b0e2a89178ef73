"""Outputs that are not a plain file in a folder of one's own."""

import os
import socket
import subprocess
import tempfile

import pytest

from instr_support import Function, merged, text_profile
from support import PROFKIT, profkit, run

PROFILE = text_profile([Function("f", list(range(40000)))]).encode()
OLD = b"old" * 400000
NOBODY = 65534
IS_ROOT = os.geteuid() == 0


def merge_to(path, fd, profile=PROFILE):
    return subprocess.run([PROFKIT, "merge", "-", "-o", path], input=profile, pass_fds=[fd],
                          capture_output=True).returncode


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd", f"/proc/{os.getpid()}/fd"],
                         ids=["dev", "self", "parent"])
@pytest.mark.parametrize("make", [tempfile.TemporaryFile, tempfile.NamedTemporaryFile])
def test_the_file_behind_a_descriptor_gets_the_result(tmp_path, folder, make):
    with make(dir=tmp_path) as held:
        fd, names = held.fileno(), os.listdir(tmp_path)
        os.pwrite(fd, OLD, 0)
        assert merge_to(f"{folder}/{fd}", fd, b"no\nprofile\n") == 1
        assert os.pread(fd, len(OLD), 0) == OLD
        assert merge_to(f"{folder}/{fd}", fd) == 0
        assert held.read() == merged("-", stdin=PROFILE) and os.listdir(tmp_path) == names


def test_a_descriptor_that_appends_keeps_what_is_there(tmp_path):
    (tmp_path / "log").write_bytes(b"old")
    with open(tmp_path / "log", "ab") as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        assert merge_to(tmp_path / "link", log.fileno()) == 0
    assert (tmp_path / "log").read_bytes() == b"old" + merged("-", stdin=PROFILE)


def test_a_descriptor_may_be_a_socket():
    small = text_profile([Function("f", [1])]).encode()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert merge_to(f"/dev/fd/{theirs.fileno()}", theirs.fileno(), small) == 0
        assert ours.recv(1 << 16) == merged("-", stdin=small)


@pytest.mark.parametrize("temporaries", ["", "/nowhere"])
def test_a_writable_file_in_a_folder_that_is_not(tmp_path, temporaries):
    output = tmp_path / "out"
    output.write_bytes(OLD)
    tmp_path.chmod(0o555)
    plain = ["setpriv", "--bounding-set=-dac_override"] if IS_ROOT else []
    command = [*plain, PROFKIT, "merge", "-", "-o", output]
    inode, env = output.stat().st_ino, {"TMPDIR": temporaries} if temporaries else {}
    run(*command, stdin="no\nprofile\n", env=env, status=1)
    assert output.read_bytes() == OLD
    run(*command, stdin=PROFILE, env=env)
    assert output.read_bytes() == merged("-", stdin=PROFILE) and output.stat().st_ino == inode
    tmp_path.chmod(0o755)


def test_a_file_that_is_a_mount_point(tmp_path):
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("mount namespaces are not permitted")
    (tmp_path / "host").write_bytes(OLD)
    (tmp_path / "out").touch()
    run("unshare", "-rm", "sh", "-c", 'mount --bind host out && "$0" merge - -o out', PROFKIT,
        stdin=PROFILE, cwd=tmp_path)
    assert (tmp_path / "host").read_bytes() == merged("-", stdin=PROFILE)
    assert sorted(os.listdir(tmp_path)) == ["host", "out"]


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a file away")
@pytest.mark.parametrize("is_sticky", [False, True])
def test_a_replaced_file_keeps_its_owner(tmp_path, is_sticky):
    """A sticky folder refuses the rename only when the result is complete."""
    output = tmp_path / "out"
    output.write_bytes(OLD)
    os.chown(output, NOBODY, NOBODY)
    if is_sticky:
        os.chown(tmp_path, NOBODY, NOBODY)
        tmp_path.chmod(0o1777)
        run("setpriv", "--bounding-set=-fowner,-chown", PROFKIT, "merge", "-", "-o", output,
            stdin=PROFILE)
    else:
        profkit("merge", "-", "-o", output, stdin=PROFILE)
    assert output.read_bytes() == merged("-", stdin=PROFILE) and os.listdir(tmp_path) == ["out"]
    assert (output.stat().st_uid, output.stat().st_gid) == (NOBODY, NOBODY)
