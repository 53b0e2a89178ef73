"""Instrumented profiles for tests: from real runs, and made up in every format."""

import hashlib
import struct
import zlib
from dataclasses import dataclass, field

from support import PROGRAMS, cached, compiled, llvm, profdata, profkit, run

FRONT_END = ("-O1", "-fprofile-instr-generate")
IR = ("-O1", "-fprofile-generate")
MCDC = (*FRONT_END, "-fcoverage-mapping", "-fcoverage-mcdc")
BYTE_COVERAGE = (*IR, "-mllvm", "-pgo-block-coverage")
TEMPORAL = (*IR, "-mllvm", "-pgo-temporal-instrumentation")
VTABLES = (*IR, "--driver-mode=g++", "-mllvm", "-enable-vtable-value-profiling")

IR_FLAG, BYTE_FLAG, TEMPORAL_FLAG = 1 << 56, 1 << 60, 1 << 63


def program(*flags, version=22, source="busy.c"):
    return compiled(*flags, PROGRAMS / source, compiler=llvm("clang", version))


def runs_of(binary, arguments=([100], [37], [250])):
    """A raw profile for each list of arguments."""
    def make(directory):
        for number, words in enumerate(arguments):
            run(binary, *words, env={"LLVM_PROFILE_FILE": directory / f"{number}.profraw"})

    return sorted(cached(["runs", binary, arguments], make).glob("*.profraw"))


def raw_profiles(*flags, **options):
    return runs_of(program(*flags, **options))


def merged(*arguments, **options):
    return profkit("merge", *arguments, **options).stdout


def text_of(*arguments, **options):
    return profkit("merge", "--text", *arguments, **options).out


def llvm_merged(directory, *arguments, version=22):
    output = directory / "llvm.profdata"
    profdata("merge", "-j", 1, "-o", output, *arguments, version=version)
    return output.read_bytes()


def indexed_version(data):
    return struct.unpack_from("<I", data, 8)[0]


def md5(name):
    return struct.unpack("<Q", hashlib.md5(name.encode()).digest()[:8])[0]


def padded(data):
    return data + bytes(-len(data) % 8)


def uleb128(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + uleb128(value >> 7)


@dataclass
class Function:
    name: str
    counters: list
    hash: int = 1
    bitmap: bytes = b""
    calls: list = field(default_factory=list)  # For each site, counts by function name.
    sizes: list = field(default_factory=list)  # For each site, counts by size.


def text_profile(functions, flags=":ir"):
    lines = [flags]
    for f in functions:
        lines += [f.name, f.hash, len(f.counters), *f.counters]
        if f.bitmap:
            lines += [f"${len(f.bitmap)}", *f.bitmap]
        kinds = [(kind, sites) for kind, sites in enumerate((f.calls, f.sizes)) if sites]
        lines += [len(kinds)] if kinds else []
        for kind, sites in kinds:
            lines += [kind, len(sites)]
            for site in sites:
                lines += [len(site), *(f"{value}:{count}" for value, count in site.items())]
    return "".join(f"{line}\n" for line in lines)


def value_block(function, addresses, order):
    body = b""
    kinds = [(kind, sites) for kind, sites in enumerate((function.calls, function.sizes)) if sites]
    for kind, sites in kinds:
        body += struct.pack(f"{order}II", kind, len(sites)) + padded(bytes(map(len, sites)))
        for site in sites:
            for value, count in site.items():
                body += struct.pack(f"{order}QQ", addresses.get(value, value), count)
    return struct.pack(f"{order}II", 8 + len(body), len(kinds)) + body


def raw_profile(functions, version=10, bits=64, order="<", flags=IR_FLAG, base=0x400000,
                build_id=b"", compress=False, addresses=None):
    """A raw profile, written from the format's description and not from profkit's table."""
    pointer, mask = ("Q" if bits == 64 else "I"), (1 << bits) - 1
    counter = "B" if flags & BYTE_FLAG else "Q"
    data_at, counters_at, bitmap_at = base + 0x300000, base + 0x100000, base + 0x200000
    addresses = addresses or {f.name: base + 16 * i for i, f in enumerate(functions)}
    records = counters = bitmap = values = b""
    for f in functions:
        origin = data_at + len(records) if version >= 8 else 0
        pointers = [counters_at + len(counters) - origin]
        pointers += [0] if version >= 11 else []
        pointers += [bitmap_at + len(bitmap) - origin] if version >= 9 else []
        pointers += [addresses[f.name], 0]
        record = struct.pack(f"{order}QQ{len(pointers)}{pointer}IHH", md5(f.name), f.hash,
                             *(p & mask for p in pointers), len(f.counters), len(f.calls),
                             len(f.sizes))
        record += bytes(4 if version >= 10 else 0)
        record += struct.pack(f"{order}I", len(f.bitmap)) if version >= 9 else b""
        records += padded(record)
        counters += struct.pack(f"{order}{len(f.counters)}{counter}", *f.counters)
        bitmap += f.bitmap
        values += value_block(f, addresses, order) if f.calls or f.sizes else b""

    plain = "\1".join(f.name for f in functions).encode()
    packed = zlib.compress(plain) if compress else b""
    names = uleb128(len(plain)) + uleb128(len(packed)) + (packed or plain) if functions else b""
    ids = struct.pack(f"{order}Q", len(build_id)) + padded(build_id) if build_id else b""
    origin = data_at if version >= 8 else 0
    header = [0xff6c70726f667281 if bits == 64 else 0xff6c70726f665281, flags | version]
    header += [len(ids)] if version >= 7 else []
    header += [len(functions), 0, len(counters) // struct.calcsize(counter), -len(counters) % 8]
    header += [len(bitmap), -len(bitmap) % 8] if version >= 9 else []
    header += [0, 0, 0] if version >= 11 else []
    header += [len(names), (counters_at - origin) & mask]
    header += [(bitmap_at - origin) & mask] if version >= 9 else []
    header += [base] + ([0, 0, 2] if version >= 10 else [1])
    header += [len(ids)] if version == 6 else []
    return (struct.pack(f"{order}{len(header)}Q", *header) + ids + records + padded(counters)
            + padded(bitmap) + padded(names) + values)


def indexed_14(function):
    """One function in the version that only LLVM 23 writes."""
    f = function
    data = struct.pack(f"<QQ{len(f.counters)}QQ", f.hash, len(f.counters), *f.counters,
                       len(f.bitmap)) + padded(f.bitmap) + bytes(8) + value_block(f, {}, "<")
    summary = struct.pack("<8Q", 6, 0, 1, len(f.counters), *[max(f.counters)] * 3, sum(f.counters))
    bucket = struct.pack("<HQQQ", 1, md5(f.name), len(f.name), len(data)) + f.name.encode() + data
    start = 72 + len(summary)
    table = start + len(padded(bucket))
    header = struct.pack("<9Q", 0x8169666f72706cff, 14, 0, 0, table, 0, table + 24, 0, table + 32)
    return header + summary + padded(bucket) + struct.pack("<5Q", 1, 1, start, 0, 0)


def random_functions(rng, count, values=True, bitmaps=True):
    """The same names and shapes for any `rng`; only the counts differ."""
    names = [f"dir/file.c;f{i}" if i % 5 == 0 else f"f{i}" for i in range(count)]

    def site(choices):
        return {c: rng.randrange(1, 9) for c in rng.sample(choices, rng.randrange(min(count, 12)))}

    return [Function(name, [rng.choice((0, 0, rng.randrange(5000))) for _ in range(1 + i * 7 % 11)],
                     hash=i % 3, bitmap=rng.randbytes(i % 4 if bitmaps else 0),
                     calls=[site(names) for _ in range(i % 3 if values else 0)],
                     sizes=[site(range(20)) for _ in range(i % 2 if values else 0)])
            for i, name in enumerate(names)]


def write_all(directory, contents, suffix="prof"):
    paths = [directory / f"{i:04}.{suffix}" for i in range(len(contents))]
    for path, content in zip(paths, contents):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return paths


def trace_profile(traces, stream_size=None):
    """A text profile of (weight, names) pairs, with a record for each name."""
    lines = [":ir", ":temporal_prof_traces", len(traces), stream_size or len(traces)]
    lines += [line for weight, names in traces for line in (weight, ",".join(names))]
    names = dict.fromkeys(name for _, names in traces for name in names)
    return text_profile([Function(name, [1]) for name in names], "\n".join(map(str, lines)))
