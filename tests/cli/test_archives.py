"""The reader of static libraries, on damaged ones."""

from support import PROGRAMS, compiled, fuzz, run


def test_fuzzing(tmp_path):
    member = tmp_path / "a_name_that_needs_the_table.o"
    member.write_bytes(compiled("-c", PROGRAMS / "narrow.c").read_bytes())
    run("ar", "rc", tmp_path / "lib.a", member)
    fuzz("archive", [(tmp_path / "lib.a").read_bytes().removeprefix(b"!<arch>\n")], tmp_path)
