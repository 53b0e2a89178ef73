// Lays the parts out, under a bar with links to them, the search and the choice of theme.

const headlineNumber = new Intl.NumberFormat('en-US',
  {notation: 'compact', minimumSignificantDigits: 3, maximumSignificantDigits: 3});

function figurePart({title, note, unit, value}) {
  const exact = formatted(unit, value);
  return html('div', {class: 'card figure'}, html('h2', {}, title),
    html('div', {class: 'value', title: exact},
      unit === 'count' && value >= 1e7 ? headlineNumber.format(value) : exact),
    note && html('p', {class: 'note'}, note));
}

function buildPage() {
  const builders = {figure: figurePart, chart: chartPart, table: tablePart, flame: flamePart};
  const main = html('main', {},
    html('h1', {}, data.title), data.note && html('p', {class: 'note'}, data.note));
  const links = html('nav');
  data.parts.forEach((part, index) => {
    const element = builders[part.type](part);
    if (part.type === 'figure' || part.type === 'chart') {
      if (data.parts[index - 1]?.type !== part.type)
        main.append(html('div', {class: `${part.type}s`}));
      main.lastChild.append(element);
    } else {
      element.id = part.title.toLowerCase().replace(/\W+/g, '-');
      links.append(html('a', {href: `#${element.id}`}, part.title));
      main.append(element);
    }
  });

  const query = searchBox('Search functions', text => search.set(text));
  query.hidden = !search.listeners.length;
  document.title = `${data.title} · profkit`;
  document.body.append(topBar(links, query), main, tooltip.node);
}

buildPage();
