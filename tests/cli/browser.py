"""Opens the pages that profkit writes in headless Chromium."""

import html
import json
import os
import re
import tempfile
from pathlib import Path

from support import run

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1400,900",
         *(["--no-sandbox"] if os.geteuid() == 0 else [])]

WATCH = """<script>
const errors = [];
addEventListener('error', event => errors.push(event.message));
addEventListener('securitypolicyviolation', event => errors.push(event.blockedURI));
</script>"""

# What a test's script can use, beside `$` and `$$`: see what a reader sees, and do what they do.
DRIVE = """<script>
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const $ = (selector, root) => $$(selector, root)[0];
const texts = (selector, root) => $$(selector, root).map(node => node.textContent);
const named = (selector, text) => $$(selector).find(node => node.textContent === text);
const rows = id => $$(`#${id} tbody tr`).map(row => texts('td', row));
const statusOf = id => $(`#${id} [role=status]`).textContent;
function type(query) {
  $('input').value = query;
  $('input').dispatchEvent(new Event('input'));
}
function point(node, share = 0.5) {
  const {left, width} = node.getBoundingClientRect();
  node.dispatchEvent(new PointerEvent('pointermove', {clientX: left + width * share}));
  return texts('#tooltip > div');
}
const overview = () => ({
  title: $('h1').textContent,
  figures: Object.fromEntries($$('.figure').map(figure => texts('h2, .value', figure))),
  curves: Object.fromEntries($$('.chart').map(chart =>
    [$('h2', chart).textContent, $$('.curve', chart).length])),
  tables: Object.fromEntries($$('.table').map(table => [table.id, rows(table.id)])),
  frames: texts('.frame'),
});
addEventListener('load', () => {
  let result;
  try {
    result = (() => { SCRIPT })();
  } catch (error) {
    errors.push(error.stack);
  }
  document.documentElement.textContent = `RESULT${JSON.stringify({result, errors})}END`;
});
</script>"""


def rendered(page, script="return overview()"):
    """What `script` returns once the page, given as a Path, has loaded without an error."""
    content = page.read_text().replace("<body>", "<body>" + WATCH, 1)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        driven = Path(scratch, "page.html")
        driven.write_text(content + DRIVE.replace("SCRIPT", script))
        dom = run("chromium", *FLAGS, f"--user-data-dir={scratch}/data", "--dump-dom",
                  driven.as_uri(), env={"HOME": scratch}).out
    outcome = json.loads(html.unescape(re.search(r">RESULT(.*)END<", dom, re.S)[1]))
    assert outcome["errors"] == []
    return outcome["result"]
