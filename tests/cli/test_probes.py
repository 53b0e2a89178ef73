"""`profkit probes` decodes what llvm-profgen does, and encodes it to the same bytes."""

import json
import re
import struct
from collections import Counter

import pytest

from gen_support import ARM, FLOW, LINES, PROBES, SPLIT, gen, image, sampled, saved, script
from support import PROGRAMS, compiled, fuzz, llvm, profkit, run


def llvm_probes(binary):
    listing = run(llvm("llvm-profgen"), f"--binary={binary}", "--show-disassembly-only",
                  "--show-pseudo-probe", "--ps=/dev/null", "-o", "/dev/null").out
    found, pending = Counter(), []
    for line in listing.splitlines():
        if probe := re.search(r"FUNC: (\S+) Index: (\d+) +(?:Discriminator: (\d+) +)?Type: (\w+)",
                              line):
            pending.append((*re.findall(r"@ (\S+)", line), probe[1], int(probe[2]),
                            int(probe[3] or 0), probe[4].lower()))
        elif address := re.match(r" *([0-9a-f]+):\t", line):
            found.update((*probe, int(address[1], 16)) for probe in pending)
            pending = []
    return found


def flattened(node, callers=()):
    for probe in node["probes"]:
        yield (*callers, node["name"], probe["id"], probe["discriminator"],
               probe["type"].replace(" ", ""), probe["address"])
    for callee in node["inlined"]:
        yield from flattened(callee, (*callers, f"{node['name']}:{callee['call_site']}"))


@pytest.mark.parametrize("flags", [(), FLOW, ARM, SPLIT], ids=["plain", "flow", "arm", "split"])
def test_probes_are_llvms_and_encode_to_the_same_bytes(flags):
    binary = sampled(*PROBES, *flags)
    trees = json.loads(profkit("probes", "--verify", "--show-format=json", binary).out)
    ours = Counter(probe for tree in trees for probe in flattened(tree))
    assert ours == llvm_probes(binary) and len(ours) > 100
    assert any(probe[-3] for probe in ours) == (flags == FLOW)


def test_absolute_addresses_of_older_compilers():
    binary = compiled("-O2", "-g", *PROBES, "-no-pie", "-fno-pic", PROGRAMS / "sampled.c",
                      compiler=llvm("clang", 14))
    listing = profkit("probes", "--verify", "--function=chain_end", binary).out
    entry = re.match(r"chain_end \(GUID \d+, checksum \d+\)\n  1: block at 0x(\w+)\n", listing)
    symbols = image(binary).symbols
    assert symbols["chain_end"] <= int(entry[1], 16) < symbols["chain_middle"]


def test_dangling_probes_of_clang_12_have_no_count(tmp_path):
    """Clang 14 has the same encoding, and its assembler takes any attribute."""
    source = run(llvm("clang", 14), "-O2", "-g", *PROBES, "-fno-pic", "-S", "-o", "-",
                 PROGRAMS / "sampled.c").out
    guid = re.search(r"^unrolled:.*?\.pseudoprobe\s+(\d+) 1 ", source, re.M | re.S)[1]
    marked = re.sub(rf"(\.pseudoprobe\s+{guid} 2 0) 0", r"\1 2", source)
    profiles = []
    for name, text in ("plain", source), ("marked", marked):
        binary = tmp_path / name
        run(llvm("clang", 14), "-no-pie", saved(tmp_path, text, f"{name}.s"), "-o", binary)
        out = gen(binary, saved(tmp_path, script(binary))).out
        profiles.append(re.search(r"^unrolled:.*\n((?: .*\n)+)", out, re.M)[1])
    assert re.search(r"^  2: block at \w+, dangling$", profkit("probes", "--verify", binary).out,
                     re.M)
    assert profiles[1] == re.sub(r"^ 2: .*\n", "", profiles[0], flags=re.M) != profiles[0]


def test_refusals():
    assert "it has no pseudo probes" in profkit("probes", sampled(*LINES), status=1).err
    assert "no function with probes matches" in profkit("probes", "--function=absent",
                                                        sampled(*PROBES), status=1).err


def section(binary, name, directory):
    run(llvm("llvm-objcopy"), f"--dump-section={name}={directory / 'section'}", binary, "/dev/null")
    return (directory / "section").read_bytes()


def test_damage_is_placed(tmp_path):
    binary, cut = sampled(*PROBES), tmp_path / "cut"
    cut.write_bytes(section(binary, ".pseudo_probe", tmp_path)[:-2])
    run(llvm("llvm-objcopy"), f"--update-section=.pseudo_probe={cut}", binary, tmp_path / "damaged")
    assert re.search(r"byte \d+: truncated or damaged in .pseudo_probe",
                     profkit("probes", tmp_path / "damaged", status=1).err)


def test_gen_refuses_probes_without_names(tmp_path):
    binary, nameless = sampled(*PROBES), tmp_path / "program"
    empty = saved(tmp_path, "", "empty")
    run(llvm("llvm-objcopy"), f"--update-section=.pseudo_probe_desc={empty}", binary, nameless)
    path = saved(tmp_path, script(binary))
    assert "has probes, but no name" in gen(nameless, path, status=1).err
    assert "fibonacci:" in gen(nameless, path, "--use-dwarf-correlation").out


def test_gen_refuses_probes_that_have_lost_their_symbols(tmp_path):
    binary, bare = sampled(*PROBES), tmp_path / "program"
    run(llvm("llvm-objcopy"), "--wildcard", "--strip-symbol=*interpret*", binary, bare)
    assert re.search(r"interpret\S* ran, but has lost the symbol",
                     gen(bare, saved(tmp_path, script(binary)), status=1).err)


def test_fuzz_probes_and_line_programs(tmp_path):
    binary = sampled(*PROBES, *FLOW)
    seeds = [section(binary, name, tmp_path)
             for name in (".pseudo_probe", ".pseudo_probe_desc", ".debug_line")]
    index = struct.pack("<4I2Q2I6I", 5, 2, 1, 2, 0, 1, 0, 1, 1, 3, 0, 8, 8, 8)
    fuzz("sections", [*seeds, index], tmp_path, runs=5000)
