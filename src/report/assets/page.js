// Lays the parts out, under a bar with links to them, the search and the choice of theme.

const MOST_FIGURES = 6;

const headlineNumber = new Intl.NumberFormat('en-US',
  {notation: 'compact', minimumSignificantDigits: 3, maximumSignificantDigits: 3});

function figurePart({title, note, unit, value}) {
  const exact = formatted(unit, value);
  return html('div', {class: 'card figure'}, html('h2', {}, title),
    html('div', {class: 'value', title: exact},
      unit === 'count' && value >= 1e7 ? headlineNumber.format(value) : exact),
    note && html('p', {class: 'note'}, note));
}

// Too many for one row are spread evenly over two, so that none is left alone.
function figureRow(figures) {
  const columns = figures.length > MOST_FIGURES ? Math.ceil(figures.length / 2) : figures.length;
  return html('div', {class: 'figures', style: `--columns: ${columns}`}, figures.map(figurePart));
}

// The address is taken, so the link scrolls by itself.
function sectionLink(title, element) {
  element.id = title.toLowerCase().replace(/\W+/g, '-');
  element.tabIndex = -1;
  return html('a', {
    href: `#${element.id}`,
    onclick(event) {
      event.preventDefault();
      element.focus({preventScroll: true});
      element.scrollIntoView();
    },
  }, title);
}

// Figures that follow one another are shown together, and so are charts.
function groupParts(parts) {
  const groups = [];
  for (const part of parts) {
    if (['figure', 'chart'].includes(part.type) && groups.at(-1)?.[0].type === part.type)
      groups.at(-1).push(part);
    else groups.push([part]);
  }
  return groups;
}

function buildPage() {
  const links = html('nav');
  const sections = groupParts(data.parts).map(group => {
    const [part] = group;
    if (part.type === 'figure') return figureRow(group);
    if (part.type === 'chart') return html('div', {class: 'charts'}, group.map(chartPart));
    const element = part.type === 'flame' ? flamePart(part) : tablePart(part);
    links.append(sectionLink(part.title, element));
    return element;
  });

  // A search is one step in the history, however many keys it takes.
  const query = searchBox('Search functions', q => address.go({q}, address.shown.has('q')));
  query.autocomplete = 'off';
  query.hidden = !search.listeners.length;
  address.watch('q', text => {
    if (query.value !== text) query.value = text;
    search.set(text);
  });
  document.title = `${data.title} · profkit`;
  document.body.append(topBar(links, query), html('main', {}, html('h1', {}, data.title),
    data.note && html('p', {class: 'note'}, data.note), sections), functionView(), tooltip.node);
  addEventListener('popstate', () => address.follow());
  address.follow();
}

buildPage();
