// A folder: its totals, and the tree below it, which can be sorted and searched.

const FIRST_ROWS = 80, MOST_MATCHES = 500;

const COLUMNS = [
  {id: 'name', title: 'Name', keyOf: place => place.label.toLowerCase()},
  ...METRICS.flatMap(([metric, title]) => [
    {id: metric, title, keyOf: ({totals}) => totals[metric].total ? shareOf(totals[metric]) : 2},
    ...metric === 'lines' ? [{id: 'missed', title: 'Missed', startsFalling: true,
      keyOf: ({totals}) => missedOf(totals.lines)}] : [],
  ]),
];

// These last from one folder to the next.
const order = {column: COLUMNS[0], isRising: true};
const openness = new Map();

function sorted(list) {
  const {column: {id, keyOf}, isRising} = order, sign = isRising ? 1 : -1;
  return list.toSorted((a, b) => (id === 'name' && !a.children - !b.children) ||
    (keyOf(a) < keyOf(b) ? -sign : keyOf(a) > keyOf(b) ? sign : 0));
}

// A folder that holds only another shares its row.
function shortcut(place) {
  while (place.children?.length === 1 && place.children[0].children) [place] = place.children;
  return place;
}

// Opens level after level, for as long as the rows stay few.
function openFirstLevels(folder) {
  let level = folder.children.map(shortcut), rows = level.length;
  while ((level = level.filter(place => place.children)).length) {
    const below = level.flatMap(place => place.children.map(shortcut));
    rows += below.length;
    if (rows > FIRST_ROWS && level.length > 1) return;
    for (const place of level) if (!openness.has(place)) openness.set(place, true);
    level = below;
  }
}

function scoreCell(id, totals) {
  if (id === 'missed')
    return html('td', {class: 'count missed'},
      missedOf(totals.lines) ? exactCount(missedOf(totals.lines)) : '');
  return html('td', {class: `score ${id} ${gradeOf(totals[id])}`, title: fractionOf(totals[id])},
    html('div', {}, id === 'lines' && gauge(totals.lines), percentOf(totals[id])));
}

function folderView(folder, words) {
  const body = html('tbody');
  let shown = [];

  function setOpen(place, isOpen) {
    openness.set(place, isOpen);
    show();
    focusOn(place);
  }

  const focusOn = place => body.rows[shown.indexOf(place)]?.querySelector('a').focus();

  function row(place, label, depth) {
    const isOpen = Boolean(openness.get(place));
    shown.push(place);
    return html('tr', {
      onclick(event) {
        if (event.target.closest('a')) return;
        if (place.children) setOpen(place, !isOpen);
        else location.hash = linkTo(place);
      },
    }, html('td', {class: 'name', style: `--depth: ${depth}`}, html('div', {},
      place.children ? html('button', {class: 'twist', tabindex: -1, 'aria-expanded': isOpen,
        'aria-label': `Files in ${label}`}) : html('span', {class: 'leaf'}),
      html('a', {href: linkTo(place), class: place.children ? 'folder' : ''}, label),
      words.length && html('span', {class: 'where'}, place.parent.name),
      place.children ? html('span', {class: 'tally'}, exactCount(place.fileCount))
        : place.source !== 'current' && html('span', {class: 'tag'}, place.source))),
    COLUMNS.slice(1).map(({id}) => scoreCell(id, place.totals)));
  }

  const rowsBelow = (parent, depth) => sorted(parent.children).map(shortcut).flatMap(place => [
    row(place, place.name.slice(parent.name.length), depth),
    ...openness.get(place) ? rowsBelow(place, depth + 1) : [],
  ]);

  const matches = words.length &&
    data.files.filter(file => words.every(word => file.name.toLowerCase().includes(word)));

  function show() {
    shown = [];
    const rows = matches
      ? sorted(matches).slice(0, MOST_MATCHES).map(file => row(file, file.label, 0))
      : rowsBelow(folder, 0);
    body.replaceChildren();
    fill(body, {}, rows);
    COLUMNS.forEach((column, i) => {
      headings[i].ariaSort =
        column === order.column ? (order.isRising ? 'ascending' : 'descending') : null;
    });
  }

  const headings = COLUMNS.map(column => html('th', {class: column.id}, html('button', {
    onclick() {
      order.isRising = column === order.column ? !order.isRising : !column.startsFalling;
      order.column = column;
      show();
    },
  }, column.title)));

  const focused = () => shown[document.activeElement.closest('tbody tr')?.sectionRowIndex];
  const step = by => focusOn(shown[focused() ? shown.indexOf(focused()) + by : 0] ?? focused());
  function fold() {
    let place = focused();
    if (openness.get(place)) return setOpen(place, false);
    while ((place = place?.parent) && !shown.includes(place));
    focusOn(place);
  }

  openFirstLevels(folder);
  show();
  const about = folder === root
    ? `${counted(folder.fileCount, 'file')} in ${data.root}, from ` +
      `${counted(data.binaries, 'binary', 'binaries')} and ${counted(data.profiles, 'profile')}`
    : counted(folder.fileCount, 'file');
  const title = folder === root
    ? `${data.diff ? 'Lines added to' : 'Coverage of'} ${root.label}` : folder.name;
  return {
    focusOn,
    first: () => shown[0],
    keys: {
      j: () => step(1), ArrowDown: () => step(1), k: () => step(-1), ArrowUp: () => step(-1),
      ArrowRight: () => focused()?.children && setOpen(focused(), true), ArrowLeft: fold,
    },
    content: [
      html('h1', {}, matches ? counted(matches.length, 'matching file') : title),
      matches ? matches.length > MOST_MATCHES &&
        html('p', {class: 'note'}, `The first ${MOST_MATCHES} are shown.`)
        : [html('p', {class: 'note'}, about), figures(folder.totals)],
      folder === root && data.unbuilt.length && html('p', {class: 'alert'},
        'The diff also adds to files that are in none of the binaries: ', data.unbuilt.join(', ')),
      !data.files.length && html('p', {class: 'empty'}, 'The diff adds no lines of code.'),
      shown.length && html('section', {class: 'card tree', id: 'tree'},
        html('table', {}, html('thead', {}, html('tr', {}, headings)), body)),
      keyHints([['↑', '↓'], 'move'], [['←', '→'], 'fold'], [['Enter'], 'open'],
        [['u'], 'up'], [['/'], 'find a file']),
    ].flat(),
  };
}
