// What every part of the page uses: cards, names, numbers, the search and the tooltip.

const card = (part, ...children) => html('section', {class: `card ${part.type}`},
  html('h2', {}, part.title), part.note && html('p', {class: 'note'}, part.note), ...children);

function storedName(symbol) {
  const entry = data.symbols[symbol];
  return Array.isArray(entry) ? entry[1] : entry;
}

function readableName(symbol) {
  const entry = data.symbols[symbol];
  return Array.isArray(entry) ? entry[0] : entry;
}

// Splits `file.cc;int ns::Class<T>::method(char) const` into the scopes `file.cc`, `ns` and
// `Class<T>`, the name `method` and the rest. The return type, which only templates have, goes.
function parseName(text) {
  const fileEnd = text.indexOf(';');
  const file = text.slice(0, Math.max(fileEnd, 0));
  let scopes = [], start = fileEnd + 1, depth = 0, end = start;
  for (; end < text.length; end++) {
    const c = text[end];
    if (end === start && /^operator\W/.test(text.slice(end, end + 9))) {
      const parameters = text.indexOf('(', end + 9);
      end = parameters < 0 ? text.length : parameters;
      break;
    }
    if (c === '(' && !depth && end > start) {
      // A lambda or a local class has a whole function as its scope.
      const local = /^\([^()]*\)( const)?(?=::)/.exec(text.slice(end));
      if (local) end += local[0].length - 1;
      else if (text.startsWith('decltype(', start)) depth++;
      else break;
    } else if ('<({['.includes(c)) {
      depth++;
    } else if ('>)}]'.includes(c)) {
      depth--;
    } else if (!depth && c === ' ' && text.includes('(', end)) {
      [scopes, start] = [[], end + 1];
    } else if (!depth && text.startsWith('::', end)) {
      scopes.push(text.slice(start, end));
      start = ++end + 1;
    }
  }
  return {file, scopes, name: text.slice(start, end), rest: text.slice(end)};
}

const withoutLongArguments = word => word.replace(/(?<!^operator<?)<.{12,}>/s, '<…>');

// The function's own name stands out. Unless `isWhole`, a long path is cut, and so are the return
// type and long template arguments of a demangled name.
function symbolElement(symbol, isWhole) {
  const text = readableName(symbol);
  const {file, scopes, name, rest} = parseName(text);
  const isBrief = !isWhole && text !== storedName(symbol);
  const prefix = file && `${file};`;
  const scope = isBrief ? scopes.map(word => `${withoutLongArguments(word)}::`).join('')
    : text.slice(prefix.length, text.length - name.length - rest.length);
  return html('span', {class: 'symbol'}, isWhole ? prefix : prefix.replace(/^.{16,}\//s, '…/'),
    scope, html('b', {}, isBrief ? withoutLongArguments(name) : name), rest);
}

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
  change: value =>
    `${value < 0 ? '−' : value > 0 ? '+' : ''}${Math.abs(value * 100).toFixed(2)}%`,
};

const formatted = (unit, value) => value === null ? '–' : formats[unit](value);

const search = {
  words: [],
  listeners: [],
  symbolTexts: null,
  symbolHits: null,

  set(query) {
    this.words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (this.words.length) {
      this.symbolTexts ??= data.symbols.map(entry => String(entry).toLowerCase());
      this.symbolHits = this.symbolTexts.map(text => this.finds(text));
    }
    document.body.classList.toggle('searching', this.words.length > 0);
    for (const listener of this.listeners) listener();
  },

  finds(lowerCaseText) {
    return this.words.every(word => lowerCaseText.includes(word));
  },
};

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
