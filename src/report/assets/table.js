// Tables. All rows are searched and sorted, but only those shown become elements.

const FIRST_ROWS = 15, MORE_ROWS = 100, FIRST_PORTIONS = 3;

function barCell(unit, value, largest) {
  const sign = unit === 'change' ? (value < 0 ? 'down' : 'up') : '';
  const length = largest ? Math.abs(value) / largest : 0;
  return html('div', {class: `meter ${sign}`}, html('span', {}, formatted(unit, value)),
    html('div', {}, html('i', {style: `width: ${length * 100}%`})));
}

const mixTotal = cells => cells.reduce((sum, cell, i) => i % 2 ? sum + Number(cell) : sum, 0);

function mixCell(cells, isOpen) {
  const total = mixTotal(cells) || 1;
  const portions = records(cells, 2).map(([symbol, count], i) => ({
    symbol, count, share: Number(count) / total,
    color: i < FIRST_PORTIONS ? seriesColor(i) : 'var(--faint)',
  }));
  const listed = portions.filter(({symbol}, i) =>
    isOpen || i < FIRST_PORTIONS || (search.words.length && search.symbolHits[symbol]));
  return [
    html('div', {class: 'stack'}, portions.slice(0, FIRST_PORTIONS).map(({share, color}) =>
      html('i', {style: `width: ${share * 100}%; background: ${color}`}))),
    listed.map(({symbol, count, share, color}) => html('div', {class: 'portion'}, swatch(color),
      html('span', {title: formatted('count', count)}, percentage(share)),
      symbolElement(symbol, isOpen))),
    listed.length < portions.length &&
      html('div', {class: 'note'}, `and ${portions.length - listed.length} more`),
  ].flat();
}

function stackCell(cells, isOpen) {
  const frames = records(cells, 2);
  const listed = frames.filter(([symbol], i) =>
    isOpen || i < FIRST_PORTIONS || (search.words.length && search.symbolHits[symbol]));
  return [
    ...listed.map(([symbol, line]) => html('div', {class: 'portion'},
      html('span', {}, `+${line}`), symbolElement(symbol, isOpen))),
    listed.length < frames.length &&
      html('div', {class: 'note'}, `and ${frames.length - listed.length} more`),
  ];
}

function cellContent(unit, value, isOpen, longestBar) {
  switch (unit) {
    case 'text': return value;
    case 'symbol':
      return [symbolElement(value, isOpen), isOpen && storedName(value) !== readableName(value) &&
        html('div', {class: 'stored'}, storedName(value))];
    case 'mix': return mixCell(value, isOpen);
    case 'stack': return stackCell(value, isOpen);
    case 'share': case 'change': return barCell(unit, value, longestBar);
    default: return formatted(unit, value);
  }
}

const finders = {
  text: value => search.finds(value.toLowerCase()),
  symbol: value => search.symbolHits[value],
  mix: cells => cells.some((cell, i) => i % 2 === 0 && search.symbolHits[cell]),
};
finders.stack = finders.mix;

// Names sort upwards first, and numbers downwards.
const sortKeys = {text: value => value, symbol: readableName, stack: cells => readableName(cells[0])};
const numericKeys = {change: Math.abs, mix: cells => Number(cells[1]) / (mixTotal(cells) || 1)};

function tablePart(part) {
  const {columns, cells} = part;
  const count = cells.length / columns.length;
  if (!count) return card(part, html('p', {class: 'empty'}, 'None'));
  const cellAt = (row, column) => cells[row * columns.length + column];
  const order = Array.from({length: count}, (_, row) => row);
  // All the bars of a table have one scale, so that they can be compared across columns.
  const hasBar = columns.map(({unit}) => unit === 'share' || unit === 'change');
  const longestBar = cells.reduce((most, cell, i) =>
    hasBar[i % columns.length] ? Math.max(most, Math.abs(cell)) : most, 0);

  let found = order, limit = FIRST_ROWS;
  const body = html('tbody'), status = html('span', {role: 'status'});
  const limitButton = (label, next) => html('button', {
    onclick() {
      limit = next();
      show();
    },
  }, label);
  const more = limitButton('Show more', () => limit + MORE_ROWS);
  const fewer = limitButton('Show fewer', () => FIRST_ROWS);

  // A click opens a row, to show long names whole.
  function rowElement(row, isOpen) {
    function toggle() {
      const other = rowElement(row, !isOpen);
      element.replaceWith(other);
      other.focus({preventScroll: true});
    }
    const element = html('tr', {
      class: isOpen ? 'open' : '', tabindex: 0,
      onclick: () => void (getSelection().isCollapsed && toggle()),
      onkeydown: event => void (event.key === 'Enter' && toggle()),
    }, columns.map(({unit}, i) =>
      html('td', {class: unit}, cellContent(unit, cellAt(row, i), isOpen, longestBar))));
    return element;
  }

  function show() {
    const shown = found.slice(0, limit);
    body.replaceChildren(...shown.map(row => rowElement(row, false)));
    status.textContent = `${formats.count(shown.length)} of ${formats.count(found.length)}` +
      (search.words.length ? ` matches among ${formats.count(count)}` : '');
    more.hidden = shown.length === found.length;
    fewer.hidden = shown.length <= FIRST_ROWS;
  }

  function filter() {
    const isFound = row => columns.some((column, i) => finders[column.unit]?.(cellAt(row, i)));
    found = search.words.length ? order.filter(isFound) : order;
    limit = FIRST_ROWS;
    show();
  }

  function sortBy(index) {
    const unit = columns[index].unit, before = headings[index].getAttribute('aria-sort');
    const isRising = before ? before === 'descending' : unit in sortKeys;
    const keyOf = sortKeys[unit] ?? numericKeys[unit] ?? Number;
    const keys = Array.from({length: count}, (_, row) => keyOf(cellAt(row, index)));
    const sign = isRising ? 1 : -1;
    order.sort((a, b) => keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : a - b);
    for (const heading of headings) heading.removeAttribute('aria-sort');
    headings[index].setAttribute('aria-sort', isRising ? 'ascending' : 'descending');
    filter();
  }

  const headings = columns.map((column, i) => html('th', {class: column.unit},
    html('button', {onclick: () => sortBy(i)}, column.title)));
  search.listeners.push(filter);
  show();
  const table = html('table', {}, html('thead', {}, html('tr', {}, headings)), body);
  return card(part, html('div', {class: 'scroll'}, table),
    html('div', {class: 'controls'}, status, fewer, more));
}
