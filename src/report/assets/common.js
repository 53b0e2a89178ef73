// What every part of the page uses: cards, numbers, the address, the search and the tooltip.

const card = (part, ...children) => html('section', {class: `card ${part.type}`},
  html('h2', {}, part.title), part.note && html('p', {class: 'note'}, part.note), ...children);

const realNumber = new Intl.NumberFormat('en-US', {maximumFractionDigits: 3});

function percentage(share) {
  if (share > 0 && share < 0.0001) return '<0.01%';
  if (share > 0.9999 && share < 1) return '>99.99%';
  return `${(share * 100).toFixed(2)}%`;
}

const formats = {
  count: exactCount,
  real: value => realNumber.format(value),
  share: percentage,
  change: value => `${value < 0 ? '−' : value > 0 ? '+' : ''}${percentage(Math.abs(value))}`,
};

const formatted = (unit, value) => value === null ? '–' : formats[unit](value);

// What the reader has chosen lives after the `#`, so that a reload, Back and a link return to it:
// the search is `q`, the zoom `zoom`, and the open function `f`.
const address = {
  listeners: {},
  shown: new URLSearchParams(),

  watch(key, listener) {
    this.listeners[key] = listener;
  },

  with(changes) {
    const next = new URLSearchParams(this.shown);
    for (const [key, value] of Object.entries(changes)) {
      if (value) next.set(key, value);
      else next.delete(key);
    }
    return `#${next}`;
  },

  go(changes, replaces) {
    const next = this.with(changes);
    if (next !== this.with({})) history[replaces ? 'replaceState' : 'pushState'](null, '', next);
    this.follow();
  },

  follow() {
    const before = this.shown;
    this.shown = new URLSearchParams(location.hash.slice(1));
    for (const [key, listener] of Object.entries(this.listeners))
      if (before.get(key) !== this.shown.get(key)) listener(this.shown.get(key) ?? '');
  },
};

// A text is found if it has all the words. In quotes, a name must be just that.
const search = {
  words: [],
  listeners: [],
  symbolTexts: null,
  symbolHits: null,

  set(query) {
    const exact = /^\s*"(.+)"\s*$/s.exec(query)?.[1];
    this.words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (this.words.length) {
      this.symbolTexts ??= data.symbols.map((entry, i) => `${entry} ${shownName(i)}`.toLowerCase());
      this.symbolHits = this.symbolTexts.map((text, symbol) =>
        exact ? text.includes(exact.toLowerCase()) && isNamed(symbol, exact) : this.finds(text));
    }
    document.body.classList.toggle('searching', this.words.length > 0);
    for (const listener of this.listeners) listener();
  },

  finds(lowerCaseText) {
    return this.words.every(word => lowerCaseText.includes(word));
  },
};

function isNamed(symbol, text) {
  const [scope, name] = nameParts(symbol, false);
  return [storedName(symbol), readableName(symbol), shownName(symbol), scope + name].includes(text);
}

const tooltip = {
  node: html('div', {id: 'tooltip', role: 'tooltip', hidden: ''}),

  // Each line is a label and a value.
  show(event, title, lines) {
    this.node.replaceChildren(html('div', {class: 'title'}, title), ...lines.map(([label, value]) =>
      html('div', {class: 'line'}, html('span', {}, label), html('b', {}, value))));
    this.node.hidden = false;
    const {width, height} = this.node.getBoundingClientRect();
    const left = Math.max(8, Math.min(event.clientX + 14, innerWidth - width - 24));
    const fitsBelow = event.clientY + height + 24 < innerHeight;
    const top = fitsBelow ? event.clientY + 18 : Math.max(8, event.clientY - height - 12);
    this.node.style.translate = `${left}px ${top}px`;
  },

  hide() {
    this.node.hidden = true;
  },
};
