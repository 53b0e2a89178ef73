// Shows the place that the address names, under a bar with the way to it and the search.

const main = html('main'), trail = html('nav', {'aria-label': 'Folders'});
const query = searchBox('Find a file', () => draw());
const scrolls = new Map(); // By folder, for the way back.
let view = {}, drawn = {}, drawings = 0;

function showTrail(place) {
  const steps = [];
  for (; place; place = place.parent)
    steps.unshift(html('a', {href: linkTo(place)}, place.label.replace(/(?<=.)\/$/, '')));
  trail.replaceChildren(...steps);
  trail.scrollLeft = trail.scrollWidth;
}

const failureView = (title, note) =>
  ({content: [html('h1', {}, title), html('p', {class: 'note'}, note)]});

async function viewOf(place, name, words) {
  if (words.length) return folderView(root, words);
  if (!place) return failureView('Not in this report', name);
  if (place.children) return folderView(place, words);
  const part = await loadPart(place);
  return part ? fileView(place, part) : failureView(place.label,
    `${place.script} cannot be loaded. Keep that folder beside this page, and reload.`);
}

async function draw() {
  const {name, first, last} = parseLink(location.hash);
  const words = query.value.toLowerCase().split(/\s+/).filter(Boolean);
  const place = places.get(name) ?? places.get(`${name}/`), drawing = ++drawings;
  if (!place || place !== drawn.place || words.length || drawn.isSearch) {
    const next = await viewOf(place, name, words), from = drawn.place;
    if (drawing !== drawings) return;
    if (from?.children && !drawn.isSearch) scrolls.set(from, scrollY);
    [view, drawn] = [next, {place, isSearch: words.length > 0}];
    main.replaceChildren();
    fill(main, {class: place?.children || words.length ? '' : 'file'}, view.content);
    showTrail(place ?? root);
    document.title = `${name || root.label} · coverage`;
    scrollTo(0, !words.length && scrolls.get(place) || 0);
    if (document.activeElement !== query) view.focusOn?.(from);
  }
  view.choose?.(first, last);
}

function endSearch() {
  query.value = '';
  query.blur();
  draw();
}

function onSearchKey({key}) {
  if (key === 'Enter' && drawn.isSearch && view.first()) location.hash = linkTo(view.first());
  if (key === 'Enter' || key === 'Escape') endSearch();
  if (key === 'ArrowDown') view.keys?.ArrowDown?.();
}

addEventListener('keydown', event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === query) return onSearchKey(event);
  const parent = drawn.place?.parent;
  const action = {
    ...view.keys, Escape: drawn.isSearch && endSearch,
    u: parent && (() => (location.hash = linkTo(parent))),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener('hashchange', endSearch);
// A link to the place that the search began in does not change the address.
addEventListener('click', ({target}) => {
  if (drawn.isSearch && target.closest('a')?.hash === location.hash) endSearch();
});
history.scrollRestoration = 'manual';
document.body.append(topBar(trail, query), main);
draw();
