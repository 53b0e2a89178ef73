"""The report page under a reader's mouse, keyboard and finger, on a desk and on a phone."""

import instr_support
import pytest
from browser import PHONE, WIDE, opened
from instr_support import Function
from sample_profiles import saved
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys
from test_report import CONTEXTS, report

PARSE = "ns::parse(char const*)"
VIEW = """Object.fromEntries($$('#function .table').map(table => [$('h2', table).textContent,
    [$('.note', table)?.textContent, ...$$('tbody tr', table).map(row => texts('td', row))]]))"""
FOCUSED = "document.activeElement.textContent"
both_widths = pytest.mark.parametrize("size", [WIDE, PHONE], ids=["wide", "phone"])


@both_widths
def test_a_function_has_a_view_of_its_own(tmp_path, size):
    with opened(report(tmp_path, CONTEXTS), size=size) as page:
        page.click("#functions a", PARSE)
        assert page.see("texts('#function .value')") == ["65.00%", "65", "40", "7", "65.00%"]
        assert page.see("new Set($$('#function .content > .controls button')"
                        ".map(button => button.offsetTop)).size") == 1
        assert page.see(VIEW) == {
            "Callers": ["These add up to the entries (7).", ["main", "6"], [PARSE, "1"]],
            "Callees": [None, [PARSE, "1"]],
            "Hot spots": [None, ["line +1", "55"], ["line +2", "10"]],
            "As a target": [None, ["main", "call at line +1", "8", f"75.00%6{PARSE}25.00%2skip"]]}
        page.click("#function a", "main")
        assert page.see(VIEW)["Callers"] == [
            "Unexplained: 1 of the entries (1), whose callers the profile does not have."]
        page.driver.back()
        page.wait(f"$('#function h1').textContent == '{PARSE}'")
        page.press(Keys.ESCAPE)
        page.wait("!location.hash")
        assert page.see(FOCUSED) == PARSE


def test_the_address_and_the_theme_are_kept(tmp_path):
    state = """[$('header input').value, rows('functions').length, texts('.frame'),
                $('#function').open, document.documentElement.dataset.theme]"""
    with opened(report(tmp_path, CONTEXTS)) as page:
        page.click("#theme")
        page.search("skip")
        page.click(".frame", "skip")
        page.press("o")
        expected = ["skip", 1, ["all", "main", "skip"], True, "dark"]
        assert page.see(state) == expected
        page.driver.refresh()
        assert page.see(state) == expected
        page.driver.get("about:blank")
        page.driver.back()
        assert page.see(state) == expected
        for _ in range(3):
            page.driver.back()
        page.wait("!location.hash")
        assert page.see(state)[:2] == ["", 3]


def test_names_are_found_and_sorted_as_they_are_shown(tmp_path):
    names = ["_ZN2ns3BoxINS_12LongArgumentEE3getIiEET_v", "get", "getter", "_Z1aIiEvv", "<i>"]
    with opened(report(tmp_path, instr_support.text_profile(
            [Function(name, [1]) for name in names]))) as page:
        page.click("#functions th button", "Function")
        shown = "rows('functions').map(row => row[0])"
        assert page.see(shown) == ["<i>", "a<int>()", "get", "getter", "ns::Box<…>::get<int>()"]
        for query, found in [("ns::Box<…>::get<int>()", 1), ("get", 3), ('"get"', 1)]:
            page.search(query)
            assert len(page.see(shown)) == found
        page.search("absent")
        assert page.see("statusOf('functions')") == "No match among 5"
        page.search("<i>")
        page.click("#functions a")
        assert page.see("[$('#function h1').textContent, $$('#function h1 b *').length]") == [
            "<i>", 0]


@both_widths
def test_every_frame_can_be_reached_and_is_marked(tmp_path, size):
    counts = [10 ** 9] + [1000] * 40 + [1] * 400
    profile = "".join(f"f{n}:0:0\n 1: {count}\n" for n, count in enumerate(counts))
    explore = """(function explore(seen) {
        const bundles = $$('.bundle').filter(node => node.style.top != '0px' &&
                                                     node.style.width != '100%').length;
        for (const node of $$('.frame:not(.bundle)')) seen.add(node.ariaLabel.split(',')[0]);
        const here = address.shown.get('zoom') ?? '';
        for (let i = 0; i < bundles; i++) {
          $$('.bundle').at(-1 - i).click();
          explore(seen);
          address.go({zoom: here});
        }
        return seen;
      })(new Set()).size"""
    with opened(report(tmp_path, profile), size=size) as page:
        page.search("f440")
        assert page.see("$$('.hit').map(node => node.getBoundingClientRect().width > 5)") == [True]
        assert page.see(explore) == 1 + len(counts)


def test_the_graph_by_keyboard_and_by_double_click(tmp_path):
    with opened(report(tmp_path, CONTEXTS)) as page:
        page.click("nav a", "Flame graph")
        page.press(Keys.TAB)
        while not page.see("document.activeElement.matches('.frame')"):
            page.press(Keys.TAB)
        page.press(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
        assert page.see("texts('.detail > *')") == ["skip", "Total 25 (25.00%)", "Self 25 (25.00%)"]
        page.press(Keys.ENTER)
        assert page.see(f"[texts('.frame'), {FOCUSED}]") == [["all", "main", "skip"], "skip"]
        page.press(Keys.ESCAPE)
        assert page.see(f"[$$('.frame').length, {FOCUSED}]") == [5, "main"]
        ActionChains(page.driver, duration=0).double_click(page.find(".frame", "skip")).perform()
        assert page.see("texts('.frame')") == ["all", "main", "skip"]


def test_the_focus_outlasts_a_button_that_hides(tmp_path):
    with opened(report(tmp_path, "".join(f"f{n}:0:0\n 1: 1\n" for n in range(20)))) as page:
        page.click("#functions button", "Show more")
        assert page.see(FOCUSED) == "Show fewer"
        page.press(Keys.ENTER)
        assert page.see(f"[{FOCUSED}, statusOf('functions')]") == ["Show more", "15 of 20"]


def test_nothing_lies_off_a_phones_screen(tmp_path):
    name = "_ZN9namespace" + "20a_rather_long_scope_" * 4 + "11telling_endEv"
    profile = CONTEXTS.replace("_ZN2ns5parseEPKc", name).replace(": 40", ": 4000000000000")
    base = saved(tmp_path, "base", profile.replace(": 25", ": 24"))
    cut = """$$('nav a, td, td b, .portion > *, .figure, #theme').filter(node => {
        const box = node.getBoundingClientRect();
        return box.right > innerWidth || node.scrollWidth > Math.ceil(box.width) + 1;
      }).map(node => node.textContent)"""
    with opened(report(tmp_path, profile, "--base", base), size=PHONE) as page:
        assert page.see(f"[document.documentElement.scrollWidth, {cut}]") == [PHONE[0], []]
        assert page.see("rows('colder')[0][1]") == "−<0.01%"
        assert page.see("$('#theme').offsetWidth") >= 40
        page.tap(".frame", "main")
        page.wait("$('.detail a')?.textContent == 'main'")
