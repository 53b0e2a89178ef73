"""profkit order, on made-up traces and on a program that lld relinks."""

import random
import re
import statistics

import pytest

from browser import rendered
from instr_support import IR, TEMPORAL, merged, raw_profiles, runs_of, trace_profile, write_all
from support import PROGRAMS, compiled, llvm, profdata, profkit, run


def names_in(order):
    return [line for line in order.splitlines() if not line.startswith("#")]


def order_of(traces, *options):
    return profkit("order", *options, "-", stdin=trace_profile(traces)).out


def functions(prefix, count):
    return [f"{prefix}{i}" for i in range(count)]


@pytest.mark.parametrize("step", [1, -1])
def test_the_heavy_trace_comes_first(step):
    heavy, light = functions("heavy", 200), functions("light", 200)
    assert names_in(order_of([(1000, heavy), (1, light)][::step])) == heavy + light


def test_shared_functions_lie_between_those_that_share_them():
    shared, left, right = (functions(prefix, 150) for prefix in "slr")
    order = names_in(order_of([(2, shared + left), (1, shared + right)]))
    assert [name[0] for name in order] == ["l"] * 150 + ["s"] * 150 + ["r"] * 150


def random_traces(seed, count):
    """Each runs some of 30 features, roughly in order."""
    rng = random.Random(seed)
    features = [functions(f"feature{i}_", rng.randrange(5, 60)) for i in range(30)]
    return [(1, [name for i in sorted(rng.sample(range(30), 12), key=lambda i: rng.gauss(i, 4))
                 for name in features[i]]) for _ in range(count)]


def pages(order, trace):
    page_of = {name: i // 32 for i, name in enumerate(order)}
    return [page_of[name] for name in trace if name in page_of]


def area(order, traces):
    return sum(len(set(touched[:i + 1])) for touched in (pages(order, t) for _, t in traces)
               for i in range(len(touched)))


@pytest.mark.parametrize("seed", range(3))
def test_output_and_held_out_area_are_as_llvms(tmp_path, seed):
    traces = random_traces(seed, 12)
    profile, = write_all(tmp_path, [merged("-", stdin=trace_profile(traces))])
    outputs = [tool("order", "--num-test-traces=3", profile).out for tool in (profkit, profdata)]
    orders = [names_in(output) for output in outputs]
    assert sorted(orders[0]) == sorted(orders[1])
    for output, order in zip(outputs, orders):
        assert output.startswith(f"# Ordered {len(order)} functions\n# Total area under the page "
                                 f"fault curve: {area(order, traces[-3:]):e}\n# Warning: Mach-O")
    ours, theirs = (sum(len(set(pages(order, t))) for _, t in traces[:-3]) for order in orders)
    assert ours < theirs


def test_threads_change_nothing():
    traces = random_traces(5, 40)
    assert len({order_of(traces, "-j", threads) for threads in (1, 2, 7)}) == 1


def test_local_and_repeated_functions():
    assert order_of([(1, ["dir/a.c;f", "g", "dir/a.c;f"])]).endswith(".\n# dir/a.c\nf\ng\n")


@pytest.mark.parametrize("options, message", [
    (["--num-test-traces=1"], "must be smaller than the total number of traces"),
    (["--page-size=5000"], "power of two"),
    ([f"--binary={PROGRAMS}/start_ups.c"], "start_ups.c: "),
    (["--report=page.html"], "--report needs real pages"),
    (["another"], "one profile, not 2"),
])
def test_refusals(options, message):
    text = trace_profile([(1, ["f"])])
    assert message in profkit("order", *options, "-", stdin=text, status=1).err


def test_a_profile_without_traces_says_how_to_record_them():
    assert "-pgo-temporal-instrumentation" in profkit("order", raw_profiles(*IR)[0], status=1).err


SOURCE = PROGRAMS / "start_ups.c"
RUNS, WEIGHTS = ([3], [1, 2], [0], [2], [1]), (1, 2, 50, 3, 1)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    raws = runs_of(compiled(*TEMPORAL, "-mllvm", "-disable-preinline", SOURCE), RUNS)
    inputs = [f"--weighted-input={weight},{raw}" for weight, raw in zip(WEIGHTS, raws)]
    return write_all(tmp_path_factory.mktemp("order"), [merged(*inputs)])[0]


def link(output, *flags):
    """Any warning of the linker's is an error."""
    run(llvm("clang"), "-O1", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--fatal-warnings", SOURCE,
        *flags, "-o", output)
    run(output, 0, 1, 2, 3)
    return output


def pages_of_runs(binary):
    listing = run(llvm("llvm-nm"), "--defined-only", "--print-size", binary).out
    symbols = re.findall(r"^(\w+) (\w+) [tT] (main|shared|[abcd])(?![a-z])", listing, re.M)
    assert len(symbols) == 151
    return [len({page for start, size, kind in symbols
                 if kind in ("main", "shared", *("abcd"[feature] for feature in features))
                 for page in range(int(start, 16) >> 12,
                                   (int(start, 16) + int(size, 16) - 1 >> 12) + 1)})
            for features in RUNS]


@pytest.mark.parametrize("flags", [[], ["-flto=thin"]], ids=["plain", "lto"])
def test_relinked_pages_are_as_predicted_and_no_more_than_llvms(tmp_path, profile, flags):
    binary, order = link(tmp_path / "app", *flags), tmp_path / "order"
    report = profkit("order", "--binary", binary, "--num-test-traces=1", profile, "-o", order).err
    assert "Left out 1 functions" in report and "feature_of" not in order.read_text()
    before = pages_of_runs(binary)
    after = pages_of_runs(link(binary, *flags, f"-Wl,--symbol-ordering-file={order}"))
    means = [statistics.fmean(side[:-1], WEIGHTS[:-1]) for side in (before, after)]
    assert "4 traces: {:.1f} before, {:.1f} after".format(*means) in report
    assert f"1 held-out traces: {before[-1]:.1f} before, {after[-1]:.1f} after" in report
    assert means[1] < means[0] * 0.6

    profdata("order", profile, "-o", order)
    for rival in ([f"-Wl,--symbol-ordering-file={order},--no-warn-symbol-ordering"],
                  [f"-Wl,--irpgo-profile={profile},--bp-startup-sort=function"]):
        theirs = pages_of_runs(link(binary, *flags, *rival))
        assert statistics.fmean(after, WEIGHTS) <= statistics.fmean(theirs, WEIGHTS)


def test_renamed_and_local_symbols_are_resolved(tmp_path):
    def function(name, binding="static"):
        return f'__attribute__((used)) {binding} void f{len(name)}(void) __asm__("{name}");' \
               f"{binding} void f{len(name)}(void) {{}}\n"

    names = ["promoted.llvm.123", "u.__uniq.77", "u.__uniq.888", "split.part.0.isra.1",
             "split.cold", "namesake"]
    (tmp_path / "a.c").write_text("".join(map(function, names)) + "int main(void) {}\n")
    (tmp_path / "b.c").write_text(function("own") + function("real", "") +
                                  'void other(void) __attribute__((alias("real")));')
    run(llvm("clang"), "a.c", "b.c", "-o", "app", cwd=tmp_path)
    trace = ["main", "src/a.c;promoted", "src/a.c;u.__uniq.77", "src/a.c;split", "src/b.c;namesake",
             "src/b.c;own", "real", "other", "inlined"]
    order = order_of([(1, trace)], "--binary", tmp_path / "app")
    assert names_in(order) == ["main", "promoted.llvm.123", "u.__uniq.77", "split.part.0.isra.1",
                               "own", "other"]
    assert "# Left out 2 functions" in order


def test_report(tmp_path, profile):
    page = tmp_path / "page.html"
    profkit("order", "--binary", link(tmp_path / "app"), "--num-test-traces=1", "--report", page,
            profile)
    shown = rendered(page, "document.body.innerText")
    assert "The held-out traces" in shown and "15 of 151" in shown


def test_the_order_does_not_replace_the_profile(tmp_path):
    profile, = write_all(tmp_path, [trace_profile([(1, ["f"])])])
    assert "would replace an input" in profkit("order", profile, "-o", profile.name, cwd=tmp_path,
                                               status=1).err


def test_the_wrong_binary_is_refused(tmp_path, profile):
    other = compiled("-O1", PROGRAMS / "busy.c")
    error = profkit("order", "--binary", other, profile, status=1).err
    assert "it has 1 of the 152 functions" in error
    stripped = link(tmp_path / "stripped", "-s")
    assert "before it is stripped" in profkit("order", "--binary", stripped, profile, status=1).err


def test_local_functions_as_llvm_17_names_them():
    order = order_of([(1, ["main", "src/a.c:helper", "-[Box put:]", "b.m:-[Box at:put:]"])])
    assert names_in(order) == ["main", "helper", "-[Box put:]", "-[Box at:put:]"]


def test_the_report_does_not_replace_the_order(tmp_path, profile):
    options = ["--binary=app", "-o", tmp_path / "both", "--report", tmp_path / "both"]
    assert "would both go to" in profkit("order", *options, profile, status=1).err
