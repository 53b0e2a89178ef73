"""The readers of sample profiles: rare forms, files as people save them, and damage."""

import pytest
from sample_profiles import (KINDS, extbinary, gcc_profile, llvm_dump, md5, ours, saved,
                             text_profile, uleb)
from support import fuzz, profdata, profkit

MOST_FRAMES = 4096
SUMMARY = (1, 0, uleb(5, 5, 1, 1, 1, 0))
NAMES = (2, 0, uleb(1) + b"main\0")
FUNCTION = (32, 0, uleb(1, 0, 5, 1, 2, 0, 5, 0, 0))
MAIN = "main:5:1\n 2: 5\n"


def as_text(profile):
    return ours("--text", "-", stdin=profile).decode()


def refusal(directory, content):
    path = saved(directory, "input", content)
    return profkit("show", "--sample", path, status=1).err.replace(str(path), "FILE")


@pytest.mark.parametrize("kind", ["vtables", "probe-contexts"])
@pytest.mark.parametrize("change", [
    lambda text: "\ufeff" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", " \t\n\n  \n"),
    lambda text: "# a title\n" + text.replace("\n", "\n # a note\n"),
    lambda text: text.rstrip(),
])
def test_text_as_people_save_it(kind, change):
    text = text_profile(kind, 1)
    assert as_text(change(text)) == as_text(text)


def test_joined_files_add_up():
    assert as_text(f"\ufeff{MAIN}" * 2) == "main:10:2\n 2: 10\n"


def test_demangled_names():
    text = ("ns::f(int, char):9:1\n 1: 5 g<char *>:3 std::v<a<char> >::at:2\n"
            " 2: -[Cell draw:in:]:4\n  1: 4\n")
    assert as_text(text) == llvm_dump(text) == text
    context = "[ns::f(int):3.1 @ g@plt:2 @ ns::h]:9:1\n 1: 9\n"
    assert as_text(ours("-", stdin=context)) == context


def test_inlined_md5_names_read_back_from_text():
    text = f"{md5('f')}:4:1\n 1: {md5('g')}:4\n  1: 4\n"
    assert as_text(text) == text


@pytest.mark.parametrize("name", [b"two\nlines", b"#comment", b" indented", b"[context]"])
def test_names_that_text_cannot_hold_are_refused(name):
    profile = extbinary(SUMMARY, (2, 0, uleb(1) + name + b"\0"), FUNCTION)
    assert "text cannot hold" in profkit("merge", "--text", "-", stdin=profile, status=1).err


@pytest.mark.parametrize("line, cause", [
    ("g:1", "expected 'NAME:TOTAL:HEAD'"),
    (f"g:{1 << 64}:1", "expected 'NAME:TOTAL:HEAD'"),
    (" 3 5", "expected 'LINE[.DISCRIMINATOR]'"),
    (" 65536: 5", "0 to 65535"),
    (f" 1.{1 << 32}: 5", "32 bits"),
    (" 3: -5", "expected 'SITE: COUNT"),
    (" 3: 1,000 g:5", "expected 'SITE: COUNT"),
    (f" 3: {1 << 64} g:5", "expected 'SITE: COUNT"),
    (" 3: 5 g", "expected 'SITE: COUNT"),
    (" 3: vtables g", "expected 'SITE: vtables"),
    (" 3: 5 g\0h:5", "null byte"),
    (" !Checksum: 5", "expected '!CFGChecksum"),
    ("\t3: 5", "indented by a tab"),
    ("[main:1 @ g]:1:1", "are mixed"),
    ("[main:-1 @ g]:1:1", "0 to 65535"),
])
def test_bad_text_names_the_line_and_the_cause(tmp_path, line, cause):
    message = refusal(tmp_path, f"{MAIN}{line}\n")
    assert "FILE:3: " in message and cause in message


def test_other_bad_text(tmp_path):
    assert "FILE:1: an indented line" in refusal(tmp_path, " 1: f:1:1\n")
    assert "FILE:1: expected 'NAME:TOTAL:HEAD'" in refusal(tmp_path, "main:5\n 2: 5\n")
    assert "UTF-16" in refusal(tmp_path, MAIN.encode("utf-16"))
    assert "FILE:6: main: Function hash mismatch" in refusal(
        tmp_path, f"{MAIN} !CFGChecksum: 1\n{MAIN} !CFGChecksum: 2\n")


def test_md5_names_as_uleb128():
    profile = extbinary(SUMMARY, (2, 1 << 32, uleb(1, md5("main"))), FUNCTION)
    assert as_text(profile) == llvm_dump(profile) == MAIN.replace("main", str(md5("main")))


@pytest.mark.parametrize("encoding", ["--compbinary", "--binary", "--extbinary"])
def test_the_encodings_of_llvm_14(tmp_path, encoding):
    old = tmp_path / "old"
    profdata("merge", "--sample", encoding, "-", "-o", old, version=14,
             stdin=text_profile("lines", 1))
    expected = profdata("merge", "--sample", "--text", old, "-o", "-", version=14).out
    assert sorted(as_text(old.read_bytes()).split()) == sorted(expected.split())


def test_each_name_table_serves_the_functions_after_it():
    profile = extbinary(SUMMARY, NAMES, FUNCTION, (2, 1, uleb(1) + b"next\0"), FUNCTION)
    assert as_text(profile) == llvm_dump(profile) == MAIN + MAIN.replace("main", "next")


@pytest.mark.parametrize("sections, cause", [
    ([SUMMARY, (77, 0, b"later"), NAMES, FUNCTION], "unknown type 77"),
    ([SUMMARY, NAMES, FUNCTION, (3, 1 << 32, b"\xff" * 16)], "unknown flags 0x100000000"),
    ([(1, 1 << 40, SUMMARY[2]), NAMES, FUNCTION], "unknown flags 0x10000000000"),
    ([SUMMARY, NAMES, (32, 0, b"\xff"), (4, 4, b"")], "unknown flags 0x4"),
], ids=["type", "symbols", "summary", "common"])
def test_what_a_newer_llvm_wrote_is_unsupported_and_not_damaged(tmp_path, sections, cause):
    message = refusal(tmp_path, extbinary(*sections))
    assert cause in message and "not supported" in message and "damaged" not in message


def test_an_unknown_section_that_is_empty_holds_nothing_to_lose():
    assert ours("--text", "-", stdin=extbinary(SUMMARY, (77, 0, b""), NAMES, FUNCTION)) == \
        MAIN.encode()


def test_attributes_are_kept_in_every_layout():
    text = "f:9:1\n 1: 5\n 2: g:4\n  1: 4\n  !Attributes: 5\n"
    assert llvm_dump(ours("-", stdin=text)) == text


@pytest.mark.parametrize("profile, cause", [
    (extbinary(SUMMARY, version=104), "version 104"),
    (uleb(0x5350524f46343205, 103), "this encoding"),
    (uleb(0x5350524f463432ff, 103) + SUMMARY[2] + NAMES[2], "after 0 of 1 functions"),
    (extbinary(SUMMARY, NAMES, FUNCTION)[:-1], "past the end of the file"),
    (extbinary(SUMMARY, FUNCTION), "name 0 is past the end"),
    (extbinary(SUMMARY, (2, 0, uleb(1 << 60))), "the name table"),
    (extbinary(SUMMARY, (2, 0, NAMES[2] + b"x")), "1 bytes too many"),
    (extbinary(SUMMARY, NAMES, (32, 0, uleb(1, 0, 5, 1 << 60))), "a function"),
    (extbinary(SUMMARY, NAMES, (32, 1, uleb(1, 0, 5, 1, 1 << 16, 0))), "out of range"),
    (extbinary(SUMMARY, NAMES, (6, 0, uleb(1, 0))), "no frames"),
    (extbinary(SUMMARY, (2, 1, NAMES[2]))[:-1] + b"?", "does not inflate"),
    (gcc_profile(version=0x4232322a), "gcov version"),
    (gcc_profile()[:-3], "truncated"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damage_names_the_byte_and_the_cause(tmp_path, profile, cause):
    message = refusal(tmp_path, profile)
    assert "FILE: " in message and "byte " in message and cause in message


@pytest.mark.parametrize("version", [0x3430372a, 1, 2])
def test_gcc_profiles(version):
    expected = "main:42:10\n 2.1: 40 target:30\n 3: inner:2\n  1: 2\n"
    assert as_text(gcc_profile(version)) == llvm_dump(gcc_profile()) == expected


def nested(form, frames):
    if form == "text":
        return "f:1:1\n" + "".join(f"{' ' * n}1: f:1\n" for n in range(1, min(frames, 5000)))
    if form == "text context":
        return "[" + "f:1 @ " * (frames - 1) + "f]:1:1\n"
    if form == "gcc":
        return gcc_profile(depth=frames - 1)
    if form == "context":
        return extbinary((1, 2 << 32, SUMMARY[2]), NAMES,
                         (6, 0, uleb(1, frames) + uleb(0, 1, 0) * frames), FUNCTION)
    if form == "metadata":
        return extbinary(SUMMARY, NAMES, FUNCTION,
                         (5, 0, uleb(0) + uleb(1, 1, 0, 0) * (frames - 1) + uleb(0)))
    return extbinary(SUMMARY, NAMES,
                     (32, 0, uleb(1, 0) + uleb(1, 0, 1, 1, 0, 0) * (frames - 1) + uleb(1, 0, 0)))


@pytest.mark.parametrize("form", ["text", "text context", "binary", "context", "metadata", "gcc"])
def test_nesting_is_refused_past_the_limit(tmp_path, form):
    for frames in (MOST_FRAMES + 1, 1_000_000):
        assert f"more than {MOST_FRAMES} deep" in refusal(tmp_path, nested(form, frames))
    deepest = saved(tmp_path, "deepest", nested(form, MOST_FRAMES))
    assert ours("-", stdin=ours(deepest, deepest)) == ours(f"--weighted-input=2,{deepest}")


@pytest.mark.parametrize("form", ["binary", "context"])
def test_every_command_works_at_the_limit(tmp_path, form):
    deepest = saved(tmp_path, "deepest", nested(form, MOST_FRAMES))
    for options in ("merge --text", "merge --convert-sample-profile-layout=flat", "show --topn=1",
                    "merge --convert-sample-profile-layout=nest", "show --json",
                    f"overlap {deepest}"):
        assert profkit(*options.split(), deepest, "-o", "/dev/null").err == ""


def test_fuzz_briefly(tmp_path):
    texts = ["\n".join(text_profile(kind, 1).split("\n")[:25]) for kind in [*KINDS, "vtables"]]
    seeds = [text.encode() for text in texts] + [ours("-", stdin=text) for text in texts]
    seeds += [ours("-", option, stdin=texts[0])
              for option in ("--binary", "--use-md5", "--split-layout", "--compress-all-sections")]
    newest = profkit("merge", "--gcc", "--gcov-version=3", "-", stdin=gcc_profile()).stdout
    fuzz("sample", [*seeds, gcc_profile(), gcc_profile(2), newest], tmp_path, runs=4000)
