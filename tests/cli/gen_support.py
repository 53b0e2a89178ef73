"""Made-up recordings of real binaries, and profiles of them from both generators."""

import functools
import random
import re
import struct
from dataclasses import dataclass

from support import PROGRAMS, cached, compiled, llvm, profdata, profkit, run

LINES = ("-fdebug-info-for-profiling",)
PROBES = ("-fpseudo-probe-for-profiling",)
FLOW = ("-mllvm", "-enable-fs-discriminator", "-mllvm", "-improved-fs-discriminator")
ARM = ("--target=aarch64-linux-gnu", "-fPIC", "-shared", "-nostdlib", "-Wl,-Bsymbolic")
SPLIT = ("-fbasic-block-sections=all", "-funique-basic-block-section-names")
BIAS = 0x55aa00000000
LIBRARY = 0x7f0000001000


def with_probes_in_their_parts(flags):
    """Clang names the function in every probe of a split one, and then cannot assemble them."""
    def make(directory):
        lines, part = [], None
        for line in run(llvm("clang"), *flags, "-S", "-o", "-").out.splitlines():
            if label := re.match(r"([A-Za-z_][\w.]*):", line):
                part = label[1]
            lines.append(re.sub(r"^(\s*\.pseudoprobe.* )\S+$", rf"\g<1>{part}", line))
        (directory / "split.s").write_text("\n".join(lines) + "\n")
    return cached(flags, make) / "split.s"


def sampled(*flags):
    words = ["-O2", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", *flags,
             PROGRAMS / "sampled.c"]
    if {*SPLIT, *PROBES} <= {*flags}:
        words = [with_probes_in_their_parts(words)]
    return compiled("-fuse-ld=lld", "-Wl,--build-id=sha1", *words)


@dataclass
class Instruction:
    kind: str  # call, jump, branch, return, trap or plain
    target: int | None
    next: int


KINDS = {"call": r"callq?|bl|blr", "jump": r"jmpq?|b|br", "return": r"retq?",
         "trap": r"int3|ud2|hlt|brk|udf", "branch": r"j\w+|b\.\w+|[ct]bn?z"}


class Image:
    """A binary as llvm-objdump and llvm-readelf see it."""

    def __init__(self, path):
        self.path, self.code, self.symbols = path, {}, {}
        listing = run(llvm("llvm-objdump"), "-d", "--no-show-raw-insn", "-j.text", path).out
        for address, name in re.findall(r"^([0-9a-f]+) <(.*)>:$", listing, re.M):
            self.symbols[name] = int(address, 16)
        rows = re.findall(r"^ *([0-9a-f]+):\s+(\S+)([^#\n]*(?:#[^ ][^\n]*)?)", listing, re.M)
        for (address, mnemonic, operands), following in zip(rows, rows[1:] + [("0",)]):
            kind = next((k for k, form in KINDS.items() if re.fullmatch(form, mnemonic)), "plain")
            target = re.search(r"\b0x([0-9a-f]+) <", operands)
            self.code[int(address, 16)] = Instruction(kind, target and int(target[1], 16),
                                                      int(following[0], 16))
        headers = run(llvm("llvm-readelf"), "-lnW", path).out
        offset, address, size = (int(n, 16) for n in re.search(
            r"LOAD +(\S+) +(\S+) +\S+ +(\S+) +\S+ R E", headers).groups())
        self.offset, self.start = offset & ~0xfff, address & ~0xfff
        self.size = address + size - self.start
        self.bias = BIAS if "DYN (" in headers else 0
        self.build_id = bytes.fromhex("".join(re.findall(r"Build ID: (\w+)", headers)))

    def mapping(self, bias=None, pid=7, name=None):
        start = self.start + (self.bias if bias is None else bias)
        return (f"PERF_RECORD_MMAP2 {pid}/{pid}: [{start:#x}({self.size:#x}) @ {self.offset:#x} "
                f"08:01 1 0]: r-xp {name or self.path}\n")

    @functools.cached_property
    def sources(self):
        """By address, what llvm-symbolizer says of the innermost frame."""
        text = run(llvm("llvm-symbolizer"), "--verbose", "--no-inlines", f"--obj={self.path}",
                   stdin="".join(f"{address:#x}\n" for address in self.code)).out
        return dict(zip(self.code, text.split("\n\n")))

    def function_at(self, address):
        return max((start, name.split(".__part")[0]) for name, start in self.symbols.items()
                   if start <= address)[1]

    def head_is_misfiled(self, at, target, stack):
        """Whether LLVM's line-based contexts count this call apart from the callee's lines."""
        if at not in self.code or target not in self.symbols.values():
            return False
        callers = stack[:-1] if self.code[at].kind == "call" else stack
        return "Discriminator" in self.sources[at] or any(
            self.function_at(frame - 1) == self.function_at(at) for frame in callers
            if frame < LIBRARY)

    def undisputed_samples(self, count=400):
        """Without what line-based contexts treat otherwise than LLVM's, on purpose."""
        walk = self.branches(random.Random(1), lambda at: "start line" in self.sources[at])
        result, steps = [], []
        while len(result) < count:
            at, target, stack = next(walk)
            steps = [] if self.head_is_misfiled(at, target, stack) else [*steps, (at, target)]
            if len(steps) == 8:
                result.append(([target, *stack[::-1]], steps[::-1]))
                steps = []
        return result

    def branches(self, chance, may_enter=bool):
        """Walks the code at random. Yields each taken branch, and the return addresses after it."""
        starts = sorted(set(self.symbols.values()))
        entries = [address for name, address in self.symbols.items()
                   if "__part" not in name and may_enter(address)]
        at, stack = LIBRARY, []
        while True:
            here = self.code.get(at)
            if here is None:  # Another binary returns, or calls back.
                if stack and (len(stack) > 12 or chance.random() < 0.7):
                    here = Instruction("return", None, 0)
                else:
                    here = Instruction("call", chance.choice(entries), LIBRARY + 64)
            target = here.target
            if here.kind == "plain" or here.kind == "branch" and chance.random() < 0.5:
                at = here.next
                continue
            if here.kind == "trap" or len(stack) > 40:  # As if by longjmp().
                at, stack = LIBRARY, []
                continue
            if here.kind == "return":
                target = stack.pop() if stack else LIBRARY
            elif target is None and here.kind == "jump" and chance.random() < 0.8:
                start = max(address for address in starts if address <= at)
                target = chance.choice([start] + [
                    other.next for address, other in self.code.items()
                    if start <= address < at + 200 and other.kind in ("jump", "return")])
            elif target is None:
                target = chance.choice(entries)
            if here.kind == "call":
                stack.append(here.next)
            target = target if target in self.code or target >= LIBRARY else LIBRARY
            yield at, target, stack
            at = target

    def samples(self, count=400, seed=1):
        """Each is a stack, innermost first, and 16 branches, newest first."""
        walk, result = self.branches(random.Random(seed)), []
        for _ in range(count):
            steps = [next(walk) for _ in range(16)]
            _, leaf, returns = steps[-1]
            result.append(([leaf, *returns[::-1]], [step[:2] for step in steps[::-1]]))
        return result


image = functools.cache(Image)


def moved(samples, bias):
    def move(address):
        return address if address >= LIBRARY else address + bias
    return [([*map(move, stack)], [(move(a), move(b)) for a, b in branches])
            for stack, branches in samples]


def script_of(samples, stacks=False):
    text = ""
    for stack, branches in samples:
        records = "".join(f" {a:#x}/{b:#x}/P/-/-/0 " for a, b in branches)
        if stacks:
            text += "".join(f"\t{frame:16x}\n" for frame in stack) + records + "\n\n"
        else:
            text += f"{stack[0]:16x}{records}\n"
    return text


@functools.cache
def script(binary, stacks=False):
    code = image(binary)
    by_lines = b".pseudo_probe" not in binary.read_bytes()
    samples = code.undisputed_samples() if stacks and by_lines else code.samples()
    return code.mapping() + script_of(moved(samples, code.bias), stacks)


def saved(directory, content, name="recording"):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def gen(binary, recording, *flags, **options):
    """Our profile as text, in the result's `out`."""
    return profkit("gen", f"--binary={binary}", f"--perfscript={recording}", "--format=text",
                   "-o", "-", *flags, **options)


def dump(profile):
    return profdata("merge", "--sample", "--text", profile).out


def same_as_llvm(directory, binary, source, *flags):
    """Checks that LLVM reads the same profile from both generators, and returns its text."""
    words = [f"--binary={binary}", source if "=" in str(source) else f"--perfscript={source}"]
    run(llvm("llvm-profgen"), *words, *flags, "-o", directory / "theirs")
    profkit("gen", *words, *flags, "-o", directory / "ours")
    read = (lambda path: path.read_text()) if "--skip-symbolization" in flags else dump
    ours = read(directory / "ours")
    assert ours == read(directory / "theirs")
    assert ours.count("\n") > 5
    return ours


class PerfData:
    """Writes perf.data. Every record carries a process and a time."""

    IP, TID, TIME, CALLCHAIN, PERIOD, BRANCH_STACK = 1, 2, 4, 32, 256, 2048

    def __init__(self, branches=True, stacks=False, branch_filter=9, attribute_size=128, order="<"):
        self.fields = (self.IP | self.TID | self.TIME | self.PERIOD | self.CALLCHAIN * stacks
                       | self.BRANCH_STACK * branches)
        self.order, self.records = order, []
        sample_id_all = 1 << (18 if order == "<" else 63 - 18)
        self.attribute = self.pack("IIQQQQQ24xQ", 0, attribute_size, 0, 1, self.fields, 0,
                                   sample_id_all, branch_filter).ljust(attribute_size, b"\0")
        self.has_hardware_index = branch_filter & 1 << 17

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def record(self, kind, body, misc=2):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def event(self, kind, body, pid, time, misc=2):
        body += bytes(-len(body) % 8) + self.pack("IIQ", pid, pid, time)
        self.records.append(self.record(kind, body, misc))

    def map(self, code, bias, pid=7, time=0, name=None, build_id=b""):
        self.event(10, self.pack("IIQQQB3x20sII", pid, pid, code.start + bias, code.size,
                                 code.offset, len(build_id), build_id, 5, 2)
                   + f"{name or code.path}\0".encode(), pid, time, 2 | bool(build_id) << 14)

    def map_kernel(self, start, size):
        everyone = 0xffffffff
        self.event(1, self.pack("IIQQQ", everyone, 0, start, size, start)
                   + b"[kernel.kallsyms]_text\0", everyone, 0, 1)

    def fork(self, pid, parent, time):
        self.event(7, self.pack("IIIIQ", pid, parent, pid, parent, time), pid, time)

    def exec(self, pid, time):
        self.event(3, self.pack("II", pid, pid) + b"other\0", pid, time, 1 << 13)

    def name(self, name, pid, thread):
        self.event(3, self.pack("II", pid, thread) + f"{name}\0".encode(), pid, 0)

    def map_anonymous(self, start, size, pid=7, time=0, name="//anon"):
        self.event(10, self.pack("IIQQQ24xII", pid, pid, start, size, start, 5, 2)
                   + f"{name}\0".encode(), pid, time)

    def add(self, samples, pid=7, time=1, thread=None, period=1):
        for stack, branches in samples:
            body = self.pack("QIIQQ", stack[0], pid, thread or pid, time, period)
            if self.fields & self.CALLCHAIN:
                body += self.pack(f"Qq{len(stack)}Q", len(stack) + 1, -512, *stack)
            if self.fields & self.BRANCH_STACK:
                body += self.pack("Q", len(branches)) + bytes(8 * bool(self.has_hardware_index))
                body += b"".join(self.pack("QQQ", *branch, 0) for branch in branches)
            self.records.append(self.record(9, body))

    def compress(self):
        """One zstd frame of raw blocks, cut so that records straddle the pieces."""
        data, self.records = b"".join(self.records), []
        for at in range(0, len(data), 5001):
            block = data[at:at + 5001]
            start = b"" if at else b"\x28\xb5\x2f\xfd\x00\x58"
            self.records.append(
                self.record(81, start + (len(block) << 3).to_bytes(3, "little") + block))

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def file(self):
        data, entry = b"".join(self.records), self.attribute + bytes(16)
        return self.magic() + self.pack("QQQQQQ48x", 104, len(entry), 104, len(entry),
                                        104 + len(entry), len(data)) + entry + data

    def pipe(self):
        return (self.magic() + self.pack("Q", 16) + self.record(64, self.attribute + bytes(8))
                + b"".join(self.records))
