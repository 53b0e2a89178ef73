"""Drives the pages that profkit writes in headless Chromium, from file://, as a reader would."""

import atexit
import functools
import os
import tempfile
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--disable-smooth-scrolling", "--host-resolver-rules=MAP * ~NOTFOUND",
         *(["--no-sandbox"] if os.geteuid() == 0 else [])]
WIDE, PHONE = (1400, 900), (390, 800)
PATIENCE = 120  # Seconds, for a loaded machine.

# What a test's script can use to see what a reader sees.
LOOKING = """
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const $ = (selector, root) => $$(selector, root)[0];
const texts = (selector, root) => $$(selector, root).map(node => node.textContent);
const rows = id => $$(`#${id} tbody tr`).map(row => texts('td', row));
const statusOf = id => $(`#${id} [role=status]`).textContent;
const overview = () => ({
  title: $('h1').textContent,
  figures: Object.fromEntries($$('.figure').map(figure => texts('h2, .value', figure))),
  curves: Object.fromEntries($$('.chart').map(chart =>
    [$('h2', chart).textContent, $$('.curve', chart).length])),
  tables: Object.fromEntries($$('.table').map(table => [table.id, rows(table.id)])),
  frames: texts('.frame'),
});
"""


@functools.cache
def chromium():
    """One for each process of a test run, since starting it costs more than most tests."""
    home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    options = webdriver.ChromeOptions()
    for flag in [*FLAGS, f"--user-data-dir={home.name}/data"]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    driver = webdriver.Chrome(options=options, service=Service(
        "/usr/bin/chromedriver", env={**os.environ, "HOME": home.name}))
    atexit.register(home.cleanup)
    atexit.register(driver.quit)
    return driver


class Page:
    def __init__(self, driver):
        self.driver = driver

    def see(self, expression):
        return self.driver.execute_script(f"{LOOKING} return {expression}")

    def wait(self, expression):
        def look(driver):
            assert not (errors := driver.get_log("browser")), errors
            return self.see(expression)
        return WebDriverWait(self.driver, PATIENCE, 0.02).until(look)

    def find(self, selector, text=None):
        """The first element that matches, and has exactly that text if one is given."""
        found = [node for node in self.driver.find_elements(By.CSS_SELECTOR, selector)
                 if text is None or node.get_property("textContent") == text]
        assert found, f"no {selector} {text or ''}"
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", found[0])
        return found[0]

    def click(self, selector, text=None):
        self.find(selector, text).click()

    def point(self, selector, text=None, share=0.5):
        """Moves the mouse that far across the element, and gives the lines of the tooltip."""
        node = self.find(selector, text)
        ActionChains(self.driver, duration=0).move_to_element_with_offset(
            node, round(node.rect["width"] * (share - 0.5)), 0).perform()
        return self.see("texts('#tooltip > div')")

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def tap(self, selector, text=None):
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()",
                                         self.find(selector, text))
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind, points in (("touchStart", [point]), ("touchEnd", [])):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                        {"type": kind, "touchPoints": points})

    def search(self, query):
        self.see("document.activeElement.blur()")
        self.press("/", query)


@contextmanager
def opened(path, fragment="", size=WIDE, scheme="light"):
    """The page at `path`. An error in its scripts, or a load that is blocked, fails the test."""
    driver = chromium()
    driver.get("about:blank")
    driver.get_log("browser")
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size == PHONE})
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": scheme}]})
    driver.get(path.as_uri() + fragment)
    yield Page(driver)
    driver.execute_script("localStorage.clear()")
    assert not (errors := driver.get_log("browser")), errors


def rendered(path, expression="overview()"):
    with opened(path) as page:
        return page.see(expression)
