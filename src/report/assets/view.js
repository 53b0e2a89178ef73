// The view of one function: what each table of the page says about it.

const viewColumns = data.parts.flatMap(part => (part.columns ?? [])
  .flatMap((column, index) => column.view === undefined ? [] : [{part, column, index}]));

// A name that opens its function, on a page that has such views.
function symbolLink(symbol, ...children) {
  if (!viewColumns.length) return children[0];
  const changes = {f: storedName(symbol)};
  return html('a', {
    class: 'open-function', href: address.with(changes),
    onclick(event) {
      event.stopPropagation();
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      address.go(changes);
    },
  }, ...children);
}

// The rows that name the symbol in one column. Where the column says no more, it is left out.
function rowsAbout(symbol, {part, column, index}) {
  const isKept = (_, i) => i !== index || column.unit !== 'symbol';
  const cells = [];
  for (let start = 0; start < part.cells.length; start += part.columns.length) {
    if (symbolsIn(part.cells[start + index]).includes(symbol))
      cells.push(...part.cells.slice(start, start + part.columns.length).filter(isKept));
  }
  return {type: 'table', title: column.view, columns: part.columns.filter(isKept), cells};
}

// How far the counts of a table are from the figure that they explain.
function balanceOf({columns, cells}, figure, isCut) {
  const index = columns.findIndex(({unit}) => unit === 'count');
  const sum = records(cells, columns.length).reduce((all, row) => all + BigInt(row[index]), 0n);
  const gap = BigInt(figure.value) - sum;
  const what = `the ${figure.title.toLowerCase()} (${exactCount(figure.value)})`;
  if (!gap) return sum ? `These add up to ${what}.` : undefined;
  const lacking = isCut ? 'the profile or this page' : 'the profile';
  return gap > 0
    ? `Unexplained: ${exactCount(gap)} of ${what}, whose callers ${lacking} does not have.`
    : `These are ${exactCount(-gap)} more than ${what}, which were counted apart from the calls.`;
}

function describeFunction(symbol) {
  const tables = viewColumns.map(source => ({...source, found: rowsAbout(symbol, source)}));
  const figures = tables.filter(({column, found}) => !column.view && found.cells.length)
    .flatMap(({found}) => found.columns.map((column, i) => ({...column, value: found.cells[i]})));
  const parts = tables.filter(({column}) => column.view).map(({column, found}) => {
    const figure = figures.find(({title}) => title === column.addsUpTo);
    const note = figure && balanceOf(found, figure, column.isCut);
    return {...found, note, isFirst: Boolean(column.addsUpTo)};
  }).filter(part => part.cells.length || part.note).sort((a, b) => b.isFirst - a.isFirst);
  return [
    figures.length && figureRow(figures),
    ...parts.map(part => tablePart(part, false)),
    !figures.length && html('p', {class: 'empty'}, 'The profile has no counts of its own for it.'),
  ].filter(Boolean);
}

function functionView() {
  const close = () => address.go({f: ''});
  const dialog = html('dialog', {
    id: 'function', 'aria-labelledby': 'function-name',
    onclose: () => void (dialog.open || close()),
    onclick: event => void (event.target === dialog && close()),
  });
  address.watch('f', name => {
    const symbol = name ? data.symbols.findIndex((_, i) => storedName(i) === name) : -1;
    if (symbol < 0) return dialog.close();
    const title = html('h1', {id: 'function-name', tabindex: -1}, symbolElement(symbol, true));
    const find = () => address.go({f: '', q: `"${name}"`, zoom: ''});
    dialog.replaceChildren(html('div', {class: 'content'},
      html('div', {class: 'controls'}, html('span'),
        html('button', {onclick: find}, 'Find on the page'),
        html('button', {onclick: close}, 'Close')),
      title, name !== readableName(symbol) && html('div', {class: 'stored'}, name),
      describeFunction(symbol)));
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
    title.focus({preventScroll: true});
  });
  return dialog;
}
