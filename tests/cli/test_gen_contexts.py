"""Where line-based contexts differ from llvm-profgen's, because it loses or misfiles counts."""

import re
from collections import Counter

import pytest

from gen_support import (BIAS, LIBRARY, LINES, PROBES, dump, gen, image, moved, sampled, saved,
                         script_of)
from support import PROGRAMS, llvm, profkit, run

CONTEXTS = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0")


def recording(directory, code, samples, stacks=True):
    return saved(directory, code.mapping() + script_of(moved(samples, code.bias), stacks))


def contexts(text):
    """Each one's total and head count."""
    return {name: (int(total), int(head))
            for name, total, head in re.findall(r"^\[(.*)\]:(\d+):(\d+)$", text, re.M)}


def first_branch(code, start):
    return next(at for at, here in code.code.items() if at >= start and here.kind != "plain")


def entering(code, call, callers=()):
    """A sample of one call and of the callee's first run, which must end in a conditional jump."""
    entry = code.code[call].target
    branch = first_branch(code, entry)
    target = code.code[branch].target
    return [target, code.code[call].next, *callers], [(branch, target), (call, entry)]


def calls(code, caller, callee):
    return [at for at, here in code.code.items() if here.kind == "call"
            and here.target == code.symbols[callee] and code.function_at(at) == caller]


def test_a_context_starts_after_a_caller_without_debug_information(tmp_path):
    code = image(sampled(*LINES))
    bare = next(here.next for at, here in code.code.items()
                if here.kind == "call" and code.function_at(at) == "_start")
    [outer] = calls(code, "ping", "pong")
    [call] = calls(code, "pong", "fibonacci")
    below_bare_code = entering(code, call, [bare, code.code[outer].next])
    done = gen(code.path, recording(tmp_path, code, [below_bare_code]), *CONTEXTS)
    assert "left out" not in done.err and " @ fibonacci]" in done.out
    assert done.out == gen(code.path, recording(tmp_path, code, [entering(code, call)]),
                           *CONTEXTS).out


@pytest.mark.parametrize("depth, options", [
    (0, ()), (3, ()), (0, ("--csprof-max-context-depth=0",)),
    (3, ("--compress-recursion=0", "--csprof-max-context-depth=2"))])
def test_a_head_count_is_filed_with_the_lines_of_its_call(tmp_path, depth, options):
    code = image(sampled(*LINES))
    call = calls(code, "fibonacci", "fibonacci")[-1]
    assert "Discriminator" in code.sources[call]
    samples = [entering(code, call, [code.code[call].next] * depth)] * 7
    found = contexts(gen(code.path, recording(tmp_path, code, samples), *CONTEXTS, *options).out)
    [(total, head)] = [counts for counts in found.values() if counts[1]]
    assert head == 7 and total >= 7


def test_two_functions_inlined_at_one_site_are_told_apart(tmp_path):
    source = saved(tmp_path, """volatile int sink;
        static void one(void) { sink = 1; }
        static void two(void) {

            sink = 2; }
        int main(void) { one(); two(); return 0; }""", "two.c")
    run(llvm("clang"), "-O2", "-g", source, "-o", tmp_path / "two")
    code = image(tmp_path / "two")
    main = code.symbols["main"]
    samples = [([LIBRARY], [(first_branch(code, main), LIBRARY), (LIBRARY, main)])] * 5
    text = gen(code.path, recording(tmp_path, code, samples), *CONTEXTS).out
    assert "[main:0 @ one]:5:0\n 0: 5\n" in text and "[main:0 @ two]:5:0\n 2: 5\n" in text


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
def test_ignored_stacks_cost_no_samples(tmp_path, flags):
    code = image(sampled(*flags))
    flat = gen(code.path, recording(tmp_path, code, code.samples(), stacks=False))
    path = recording(tmp_path, code, code.samples())
    assert "in a prologue" in gen(code.path, path).err
    done = gen(code.path, path, "--ignore-stack-samples")
    assert (done.out, done.err) == (flat.out, flat.err)


def sums_by_function(text):
    """Over all contexts: the totals and the head counts."""
    sums = Counter()
    for name, (total, head) in contexts(text).items():
        sums[name.split(" @ ")[-1], "total"] += total
        sums[name.split(" @ ")[-1], "head"] += head
    return sums


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
@pytest.mark.parametrize("recursion", ["-1", "0"])
@pytest.mark.parametrize("limits", [
    (), ("--sample-profile-inline-limit-max=1", "--sample-profile-inline-limit-min=1"),
    ("--sample-profile-inline-limit-max=300", "--profile-summary-cold-count=15")])
def test_the_pre_inliner_loses_no_count(tmp_path, flags, recursion, limits):
    code = image(sampled(*flags))
    words = [recording(tmp_path, code, code.samples()), f"--compress-recursion={recursion}"]
    before = sums_by_function(gen(code.path, *words, *CONTEXTS).out)
    after = sums_by_function(gen(code.path, *words, "--gen-cs-nested-profile=0", *limits).out)
    assert after == before and before["fibonacci", "head"] > 10


def test_unsymbolized_counts_without_a_context_join_those_that_have_one(tmp_path):
    code = image(sampled(*LINES))
    paths = [saved(tmp_path, code.mapping() + script_of(moved(code.samples(100, seed), BIAS), seed),
                   f"recording{seed}") for seed in (0, 1)]
    counts = [saved(tmp_path, gen(code.path, path, "--skip-symbolization").out, f"{path.name}.up")
              for path in paths]
    wanted = gen(code.path, paths[0], f"--ps={paths[1]}", *CONTEXTS).out
    again = profkit("gen", f"--binary={code.path}", f"--up={counts[0]}", f"--up={counts[1]}",
                    "--format=text", "-o", "-", *CONTEXTS).out
    was_inlined = " !Attributes: 1\n"  # The form does not say.
    assert again.replace(was_inlined, "") == wanted.replace(was_inlined, "")


def test_clang_uses_line_based_contexts(tmp_path):
    code, profile = image(sampled(*LINES)), tmp_path / "profile"
    path = recording(tmp_path, code, code.samples())
    profkit("gen", f"--binary={code.path}", f"--ps={path}", "-o", profile)
    assert "fibonacci" in dump(profile)
    done = run(llvm("clang"), "-O2", "-g", *LINES, f"-fprofile-sample-use={profile}", "-Werror",
               "-S", "-emit-llvm", "-o", "-", PROGRAMS / "sampled.c")
    assert re.search(r'"function_entry_count", i64 [1-9]\d', done.out)
