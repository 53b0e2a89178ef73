// What every page of ours shares: its data, elements, counts and the bar at the top.

const data = JSON.parse(document.getElementById('data').textContent);

// Children that are strings become text nodes. Nothing on the page is built from markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// A record's cells lie one after another in a flat array.
function records(cells, width) {
  return Array.from({length: cells.length / width},
    (_, row) => cells.slice(row * width, (row + 1) * width));
}

const wholeNumber = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const shortNumber = new Intl.NumberFormat('en-US',
  {notation: 'compact', maximumSignificantDigits: 3});

// A count that a double cannot hold comes as a string.
const exactCount = value => wholeNumber.format(typeof value === 'string' ? BigInt(value) : value);

// A browser may forbid storage, and the choice then lasts only as long as the page.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const THEME_KEY = 'profkit-theme';
const storedTheme = withStorage(storage => storage.getItem(THEME_KEY));
if (storedTheme) document.documentElement.dataset.theme = storedTheme;

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = isDark ? 'light' : 'dark';
  withStorage(storage => storage.setItem(THEME_KEY, root.dataset.theme));
}

// The key `/` goes to the box.
function searchBox(label, onQuery) {
  const box = html('input', {
    type: 'search', placeholder: `${label}  /`, 'aria-label': label, spellcheck: false,
    oninput: () => onQuery(box.value),
  });
  addEventListener('keydown', event => {
    if (event.key !== '/' || event.target === box) return;
    event.preventDefault();
    box.select();
  });
  return box;
}

const topBar = (...children) => html('header', {}, html('strong', {}, 'profkit'), ...children,
  html('button', {id: 'theme', 'aria-label': 'Light or dark theme', onclick: toggleTheme}));
