"""Three releases of one program, their recordings, and running `profkit fleet` on them."""

import json
import shutil
import socket
import struct

from match_support import PROBES, drift
from recording import record
from support import cached, profkit

DAY = 86400
START = 1_700_000_000
RELEASES = {"first": (), "second": ("-DMOVED", "-DRENAMED"),
            "next": ("-DCHECKED", "-DMOVED", "-DRENAMED", "-DONE_SITE")}


def release(name, flags=PROBES):
    return drift(*RELEASES[name], flags=(*flags, "-Wl,--build-id"))


def recording_of(binary):
    """Long enough for hundreds of samples, however fast the machine."""
    def make(directory):
        record(directory, "-F", 2000, "--burst=256", "-o", "perf.data", "sh", "-c",
               'for i in $(seq 60); do "$0"; done >/dev/null', binary)
    return cached(["recording for a fleet", binary], make) / "perf.data"


def restamp(source, target, time=START, host="h"):
    """A copy that says it was recorded elsewhere, at another time."""
    data = bytearray(source.read_bytes())
    start, size = struct.unpack_from("<QQ", data, 40)
    sections = [struct.unpack_from("<QQ", data, start + size + 16 * i) for i in range(4)]
    (_, (name, room), _, (clock, _)) = sections
    assert data[name + 4:name + room].rstrip(b"\0") == socket.gethostname().encode()
    data[name + 4:name + room] = host.encode().ljust(room - 4, b"\0")
    struct.pack_into("<Q", data, clock + 8, time * 10**9)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(data)
    return target


def lay_out(folder, count=3, flags=PROBES):
    """`count` recordings each of two past releases in day/, and those releases in store/."""
    (folder / "store").mkdir()
    for number, name in enumerate(["first", "second"]):
        shutil.copy(release(name, flags), folder / "store" / f"{name}.bin")
        for i in range(count):
            restamp(recording_of(release(name, flags)), folder / "day" / f"{name}-{i}.data",
                    START + number * 3 * DAY + i * 4000, f"h{number}{i}")
    shutil.copy(release("next", flags), folder / "next")
    return ["--binaries=store", "--binary=next"]


def fleet(folder, *arguments, **options):
    """The finished command, with its table as `table`."""
    done = profkit("fleet", "--json", *arguments, cwd=folder, **options)
    done.table = json.loads(done.out) if done.out else None
    return done
