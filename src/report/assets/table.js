// Tables. All rows are searched and sorted, but only those shown become elements.

const FIRST_ROWS = 15, MORE_ROWS = 100, FIRST_PORTIONS = 3;

function barCell(unit, value, largest) {
  const sign = unit === 'change' ? (value < 0 ? 'down' : 'up') : '';
  const length = largest ? Math.abs(value) / largest : 0;
  return html('div', {class: `meter ${sign}`}, html('span', {}, formatted(unit, value)),
    html('div', {}, html('i', {style: `width: ${length * 100}%`})));
}

const mixTotal = cells => cells.reduce((sum, cell, i) => i % 2 ? sum + Number(cell) : sum, 0);

const nameCell = (symbol, isOpen) => symbolLink(symbol, symbolElement(symbol, isOpen));

// A cell is one symbol, or a list in which each is followed by a number.
const symbolsIn = cell => Array.isArray(cell) ? cell.filter((_, i) => i % 2 === 0) : [cell];

// Unless the row is open, only the first entries and those that the search finds.
function listCell(cells, isOpen, figuresOf) {
  const entries = records(cells, 2).map(([symbol, number], i) => ({symbol, number, i}));
  const listed = entries.filter(({symbol, i}) =>
    isOpen || i < FIRST_PORTIONS || (search.words.length && search.symbolHits[symbol]));
  return [
    ...listed.map(({symbol, number, i}) =>
      html('div', {class: 'portion'}, figuresOf(number, i), nameCell(symbol, isOpen))),
    listed.length < entries.length &&
      html('div', {class: 'note'}, `and ${entries.length - listed.length} more`),
  ];
}

function mixCell(cells, isOpen) {
  const total = mixTotal(cells) || 1, shareOf = count => Number(count) / total;
  const colorOf = i => i < FIRST_PORTIONS ? seriesColor(i) : 'var(--faint)';
  const digits = formatted('count', cells[1]).length;
  return [
    html('div', {class: 'bars'}, records(cells, 2).slice(0, FIRST_PORTIONS).map(([, count], i) =>
      html('i', {style: `width: ${shareOf(count) * 100}%; background: ${colorOf(i)}`}))),
    ...listCell(cells, isOpen, (count, i) => [swatch(colorOf(i)),
      html('span', {class: 'percent'}, percentage(shareOf(count))),
      html('span', {class: 'number', style: `width: ${digits}ch`}, formatted('count', count))]),
  ];
}

const stackCell = (cells, isOpen) =>
  listCell(cells, isOpen, line => html('span', {class: 'offset'}, `+${line}`));

function cellContent(unit, value, isOpen, longestBar) {
  switch (unit) {
    case 'text': return value;
    case 'symbol':
      return [nameCell(value, isOpen), isOpen && storedName(value) !== readableName(value) &&
        html('div', {class: 'stored'}, storedName(value))];
    case 'mix': return mixCell(value, isOpen);
    case 'stack': return stackCell(value, isOpen);
    case 'share': case 'change': return barCell(unit, value, longestBar);
    default: return formatted(unit, value);
  }
}

const hasHit = cell => symbolsIn(cell).some(symbol => search.symbolHits[symbol]);
const finders =
  {text: value => search.finds(value.toLowerCase()), symbol: hasHit, mix: hasHit, stack: hasHit};

// Names sort upwards first, as they are shown, and numbers downwards.
const nameKey = symbol => shownName(symbol).toLowerCase();
const sortKeys = {text: value => value, symbol: nameKey, stack: cells => nameKey(cells[0])};
const numericKeys = {change: Math.abs, mix: cells => Number(cells[1]) / (mixTotal(cells) || 1)};

function tablePart(part, isSearched = true) {
  const {columns, cells} = part;
  const count = cells.length / columns.length;
  if (!count) return card(part, html('p', {class: 'empty'}, 'None'));
  const cellAt = (row, column) => cells[row * columns.length + column];
  const order = Array.from({length: count}, (_, row) => row);
  // All the bars of a table have one scale, so that they can be compared across columns.
  const hasBar = columns.map(({unit}) => unit === 'share' || unit === 'change');
  const longestBar = cells.reduce((most, cell, i) =>
    hasBar[i % columns.length] ? Math.max(most, Math.abs(cell)) : most, 0);

  const isFiltered = () => isSearched && search.words.length > 0;
  let found = order, limit = FIRST_ROWS;
  const body = html('tbody'), status = html('span', {role: 'status'});
  // A button that hides itself hands the focus to the other.
  const limitButton = (label, next) => html('button', {
    onclick({currentTarget: button}) {
      limit = next();
      show();
      (button.hidden ? button === more ? fewer : more : button).focus();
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
      onkeydown: event => void (event.key === 'Enter' && event.target === element && toggle()),
    }, columns.map(({unit, title}, i) => html('td', {class: unit, 'data-title': title},
      cellContent(unit, cellAt(row, i), isOpen, longestBar))));
    return element;
  }

  function show() {
    const shown = found.slice(0, limit);
    body.replaceChildren(...shown.map(row => rowElement(row, false)));
    const among = isFiltered() ? ` among ${formats.count(count)}` : '';
    status.textContent = !found.length ? `No match${among}`
      : `${formats.count(shown.length)} of ${formats.count(found.length)}` +
        (among && ` ${found.length === 1 ? 'match' : 'matches'}${among}`);
    more.hidden = shown.length === found.length;
    fewer.hidden = shown.length <= FIRST_ROWS;
  }

  function filter() {
    const isFound = row => columns.some((column, i) => finders[column.unit]?.(cellAt(row, i)));
    found = isFiltered() ? order.filter(isFound) : order;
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
  if (isSearched) search.listeners.push(filter);
  show();
  const table = html('table', {}, html('thead', {}, html('tr', {}, headings)), body);
  return card(part, html('div', {class: 'scroll'}, table),
    html('div', {class: 'controls'}, status, fewer, more));
}
