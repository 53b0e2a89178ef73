"""The checks of the source's shape, on small trees that break each rule."""

import sys

import pytest

from support import ROOT, run


@pytest.mark.parametrize("files, message", [
    ({"gen/a.c": '#include "code/b.h"', "code/b.c": "#include <gelf.h>", "code/b.h": ""}, None),
    ({"code/a.c": '#include "gen/b.h"'}, "code may not include gen"),
    ({"other/a.c": ""}, "other is missing"),
    ({"gen/a.c": '#include "gen/b.h"', "gen/b.h": '#include "gen/a.h"'}, "a circle"),
    ({"gen/x/a.c": '#include "gen/y/b.h"', "gen/y/c.c": '#include "gen/x/d.h"'}, "a circle"),
    ({"gen/a.c": "struct a {\n};", "code/b.h": "struct a {\n};"}, "more than once"),
    ({"gen/a.c": '#include "code/b.h"', "code/b.h": "#include <elfutils/libdw.h>"}, "libdw"),
])
def test_each_rule(tmp_path, files, message):
    for name, text in {"layers.txt": "code\ngen\n", **files}.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(text)
    done = run(sys.executable, ROOT / "scripts" / "check_layers.py", tmp_path,
               status=1 if message else 0)
    assert (message or "") in done.err
