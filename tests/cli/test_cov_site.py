"""The HTML of `cov`, as a reader uses it."""

from urllib.parse import quote

import pytest
from browser import PHONE, WIDE, opened
from cov_support import (MARKUP, SOURCES, clang, copy_of_project, cov, execute, line_of, project,
                         write_files)
from selenium.webdriver.common.keys import Keys

pytestmark = pytest.mark.xdist_group("browser")

SHAPES = "lib/shapes.cc"
NAMES = "texts('#tree td a')"
CHOSEN = "[location.hash, texts('.chosen .number'), statusOf('source')]"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "made" / "here"
    cov(project(), "build", "--format=html", "-o", folder)
    return folder / "index.html"


def wait_for(page, title):
    page.wait(f"$('h1')?.textContent === {title!r}")


def test_the_tree_by_mouse(site):
    with opened(site) as page:
        assert page.see("overview().figures") == {
            "Lines": "77.2%", "Functions": "72.7%", "Regions": "84.8%", "Branches": "68.7%",
            "MC/DC": "66.6%"}
        assert page.see("rows('tree')[3]") == [
            "lib/2", "78.7%", "7", "75.0%", "86.6%", "64.2%", "66.6%"]
        page.click("th button", "Missed")
        page.click("#tree .twist[aria-label='Files in tools/']")
        assert page.see(NAMES) == ["lib/", "shapes.cc", "shapes.h", "tools/", "app/", "one.cc",
                                   "two.cc"]
        page.click("th button", "Missed")
        assert page.see(NAMES)[-3:] == ["lib/", "shapes.h", "shapes.cc"]
        page.click("#tree a", "lib/")
        wait_for(page, "lib/")
        page.click("#tree td.missed", "6")
        wait_for(page, "shapes.cc")
        page.driver.back()
        wait_for(page, "lib/")
        assert page.see(NAMES) == ["shapes.h", "shapes.cc"]


def test_from_the_tree_to_a_gap_by_keyboard(site):
    with opened(site) as page:
        page.press(Keys.DOWN, Keys.LEFT, Keys.DOWN, Keys.DOWN, Keys.ENTER)
        wait_for(page, "shapes.cc")
        page.press("n")
        assert page.see(CHOSEN) == [f"#{SHAPES}:10-12", ["10", "11", "12"], "Gap 1 of 2"]
        page.press("nnp")
        assert page.see(CHOSEN)[::2] == [f"#{SHAPES}:14-17", "Gap 2 of 2"]
        page.click(".bar input")
        page.press("p")
        assert page.see(CHOSEN)[:2] == [f"#{SHAPES}:13", ["13"]]
        page.press("]")
        wait_for(page, "shapes.h")
        page.press("u")
        wait_for(page, "lib/")
        page.search("APP tw")
        assert page.see("texts('#tree td a, .where')") == ["two.cc", "app/"]
        page.press(Keys.ENTER)
        wait_for(page, "two.cc")


def test_counts_branches_and_decisions(site):
    number = line_of(SHAPES, "age > 17")
    with opened(site, f"#{SHAPES}:{number}") as page:
        wait_for(page, "shapes.cc")
        assert page.see("texts('.chosen > *')") == [
            str(number), "3", SOURCES[SHAPES].split("\n")[number - 1], "5/6MC/DC 2/3"]
        assert page.see("texts('#L6 mark').join('')") == "return *text"
        assert page.see("texts('.excluded .number')") == ["19", "24"]
        page.click(".chosen .forks")
        assert page.see("$$('.panel').map(panel => $$('tbody tr', panel).map("
                        "row => texts('td', row).join('|')))") == [
            ["age > 17|2|1", "ticket|1|1", "guest|never|1"],
            ["age > 17|F|T|T|by 1 and 3", "ticket|·|F|T|by 2 and 3", "guest|·|F|·|not shown",
             "Outcome|F|F|T|"]]
        page.click("#L3 .number")
        assert page.see(CHOSEN)[:2] == [f"#{SHAPES}:3", ["3"]]
        page.click(".calls summary")
        page.wait("$('.list a')")
        page.click(".list .never")
        page.wait("texts('.chosen .number')[0] === '9'")


def test_names_and_source_stay_text(site, tmp_path):
    cov(project(), "build", "-o", tmp_path / "one.html")
    assert [path.name for path in tmp_path.iterdir()] == ["one.html"]
    for path in (site, tmp_path / "one.html"):
        with opened(path, f"#{SHAPES}") as page:
            wait_for(page, "shapes.cc")
            assert page.see("texts('.line code')") == SOURCES[SHAPES].splitlines()
            page.search("img")
            page.click("#tree td a")
            wait_for(page, MARKUP.removeprefix("tools/"))
            assert page.see("[texts('.line code'), $$('img, main b').length, location.hash]") == [
                SOURCES[MARKUP].splitlines(), 0, "#" + quote(MARKUP, safe="/()")]


def test_a_phone_in_the_dark(site):
    looks = "[$('html').scrollWidth, getComputedStyle($('body')).backgroundColor]"
    with opened(site, size=PHONE, scheme="dark") as page:
        assert page.see(looks) == [PHONE[0], "rgb(15, 18, 23)"]
        page.click("#tree a", "shapes.cc")
        wait_for(page, "shapes.cc")
        page.click("#L7 .forks")
        page.click("#theme")
        page.click("button[aria-label='Next gap']")
        assert page.see(looks) == [PHONE[0], "rgb(245, 246, 248)"]
        assert 100 < page.see("$('.chosen').getBoundingClientRect().top") < PHONE[1]


def test_a_diff_folds_the_rest(tmp_path):
    text = SOURCES[SHAPES].split("\n")[13]
    cov(project(), "build", "--diff=-", "-o", tmp_path,
        stdin=f"--- a/{SHAPES}\n+++ b/{SHAPES}\n@@ -13,0 +14 @@\n+{text}\n")
    with opened(tmp_path / "index.html", f"#{SHAPES}") as page:
        wait_for(page, "shapes.cc")
        assert page.see("['.added .number', '.miss .number', '.fold summary'].map(s => texts(s))") \
            == [["14"], ["14"], ["9 unchanged lines", "7 unchanged lines"]]


def test_a_long_file_is_drawn_as_it_is_needed(tmp_path):
    write_files(tmp_path, {"a.c": "int main() {}\n" + "// a\n" * 20_000 + "void far() {}\n"})
    clang(tmp_path, "a.c", "-o", "a")
    execute(tmp_path, "a")
    cov(tmp_path, "a", "build", "-o", "a.html")
    with opened(tmp_path / "a.html", "#a.c") as page:
        page.wait("$('#L1.hit')")
        assert page.see("[$$('.line').length < 1000, $('.listing').textContent.includes('far')]") \
            == [True, True]
        page.press("n")
        assert page.see(CHOSEN)[1] == ["20002"]
        assert 100 < page.see("$('.chosen').getBoundingClientRect().top") < WIDE[1]


def test_a_site_is_brought_up_to_date(tmp_path):
    folder, site = copy_of_project(tmp_path), tmp_path / "site"
    cov(folder, "build", "-o", f"{site}/")
    (site / "profkit-files/notes.js").write_text("mine")
    (folder / "app/one.cc").unlink()
    cov(folder, "build", "--include=app", "-o", site)
    texts = [path.read_text() for path in site.rglob("*.js")]
    assert len(texts) == 3 and "mine" in texts and "ticket" not in "".join(texts)
    with opened(site / "index.html", "#app/one.cc") as page:
        wait_for(page, "one.cc")
        assert page.see("[texts('.alert')[0], texts('.hit .number')]") == [
            "This file was not found, so only its counts are shown.", ["2", "3", "4", "5"]]
