"""Seeded sample profiles of every layout, and the binary encodings put together by hand."""

import hashlib
import random
import struct
import tempfile
import zlib

from support import corpus_files, profdata, profkit

KINDS = ["lines", "probes", "contexts", "probe-contexts", "preinlined"]
NAMES = [f"_Z{n}f{'n' * (n % 7)}v" for n in range(24)] + ["main", "helper.__uniq.17"]
# All but the one in compact binary, which LLVM 22 no longer reads.
CORPUS = [case for case in corpus_files("*.afdo", "*.afdotext", "*sample*")
          if "compat-sample" not in case.id]


def md5(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def site(rng):
    return f"{rng.randrange(8)}" + (f".{rng.choice([1, 2, 300, 70000, 1 << 27])}"
                                    if rng.random() < 0.25 else "")


def instance(rng, kind, name, depth, callees=()):
    """The total and the lines of one function. `callees` are (site, name) pairs to call."""
    heat = int(10 ** rng.uniform(0, 6))
    lines, total, indent = [], 0, " " * depth
    calls = {site(rng): set(rng.sample(NAMES, rng.choice([0, 0, 1, 3])))
             for _ in range(rng.randrange(7))}
    for where, callee in callees:
        calls.setdefault(where, set()).add(callee)
    for where, targets in calls.items():
        count = rng.randrange(heat + 1)
        total += count
        lines.append(f"{indent}{where}: {count}" + "".join(
            f" {target}:{rng.choice([count, count // 3])}" for target in sorted(targets)))
        if kind == "vtables" and targets:
            lines.append(f"{indent}{where}: vtables _ZTV1B:{count} _ZTV1A:{rng.randrange(9)}")
    for _ in range(rng.choice([0, 0, 1, 2, 9 if depth == 1 else 0])):
        if "contexts" in kind or kind == "preinlined" or depth > 3:
            break
        callee = rng.choice(NAMES)
        inner_total, inner = instance(rng, kind, callee, depth + 1)
        total += inner_total
        lines += [f"{indent}{rng.choice([site(rng), 9])}: {callee}:{inner_total}", *inner]
    if "probe" in kind:
        lines.append(f"{indent}!CFGChecksum: {md5(name) >> 12}")
    if kind in ("probe-contexts", "preinlined") and rng.random() < 0.5:
        lines.append(f"{indent}!Attributes: {rng.randint(1, 3 if kind == 'preinlined' else 1)}")
    return total, lines


def contexts(count):
    """The same tree for every seed, so that profiles have contexts in common."""
    rng = random.Random(0)
    callees = {name: [] for name in NAMES[-4:]}
    while len(callees) < count:
        caller, where, callee = rng.choice(list(callees)), site(rng), rng.choice(NAMES)
        callees[caller].append((where, callee))
        callees.setdefault(f"{caller}:{where} @ {callee}", [])
    return callees


def text_profile(kind, seed):
    rng = random.Random(f"{kind} {seed}")
    has_contexts = "contexts" in kind or kind == "preinlined"
    lines = []
    for path, callees in (contexts(90) if has_contexts else dict.fromkeys(NAMES, ())).items():
        if rng.random() < 0.8:
            total, body = instance(rng, kind, path.split(" @ ")[-1], 1, callees)
            title = f"[{path}]" if has_contexts else path
            lines += [f"{title}:{total}:{rng.choice([0, rng.randrange(99)])}", *body]
    return "\n".join(lines) + "\n"


def saved(directory, name, content):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def generated(directory, kind, *seeds):
    return [saved(directory, f"{kind}-{seed}.txt", text_profile(kind, seed)) for seed in seeds]


def llvm_dump(profile):
    """LLVM's text for the bytes of a profile."""
    return profdata("merge", "--sample", "--text", "-", "-o", "-", stdin=profile).out


def ours(*arguments, **options):
    return profkit("merge", *arguments, "-o", "-", **options).stdout


def theirs(*arguments, **options):
    with tempfile.NamedTemporaryFile() as output:  # LLVM cannot write extbinary to a pipe.
        profdata("merge", "--sample", *arguments, "-o", output.name, **options)
        return output.read()


def uleb(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7f | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def extbinary(*sections, version=103):
    """Each section is a type, its flags and its content, which is compressed if they say so."""
    start = uleb(0x5350524f46343204, version) + struct.pack("<Q", len(sections))
    table, body = b"", b""
    for kind, flags, content in sections:
        if flags & 1:
            stream = zlib.compress(content)
            content = uleb(len(content), len(stream)) + stream
        offset = len(start) + 32 * len(sections) + len(body)
        table += struct.pack("<4Q", kind, flags, offset, len(content))
        body += content
    return start + table + body


def gcc_profile(version=0x3430372a, depth=1):
    """main, which calls `target` and has `inner` inlined `depth` deep; then an alias of it."""
    def words(*values):
        return struct.pack(f"<{len(values)}I", *values)

    def string(text):
        if version == 2:
            return words(len(text) + 1) + text + b"\0"
        return words(len(text) // 4 + 1) + text.ljust(len(text) // 4 * 4 + 4, b"\0")

    main = (words(5, 0, 0, 1, 1) + words(2 << 16 | 1, 1, 40, 0) + words(7, 2, 0, 30, 0)
            + words(3 << 16, 1, 0, 1) * (depth - 1) + words(3 << 16, 1, 1, 0, 1 << 16, 0, 2, 0))
    return (b"adcg" + words(version, 0, 0xaa000000, 0, 3) + string(b"main") + string(b"inner")
            + string(b"target") + words(0xac000000, 0, 2) + main + main)
