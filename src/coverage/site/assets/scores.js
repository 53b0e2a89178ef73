// Scores, and the tree of folders that adds them up.

const METRICS = Object.entries({
  lines: 'Lines', functions: 'Functions', regions: 'Regions', branches: 'Branches',
  conditions: 'MC/DC',
}).filter(([metric]) => metric === 'lines' || data.totals[metric].total);

const shareOf = ({covered, total}) => total ? covered / total : 1;
const missedOf = ({covered, total}) => total - covered;
const counted = (count, one, many = `${one}s`) =>
  `${exactCount(count)} ${count === 1 ? one : many}`;
const fractionOf = ({covered, total}) => `${exactCount(covered)} of ${exactCount(total)}`;

// Rounded down, so that only the whole is 100%.
const percentOf = ({covered, total}) =>
  total ? `${(Math.floor(covered * 1000 / total) / 10).toFixed(1)}%` : '–';

function gradeOf(score) {
  if (!score.total) return 'none';
  return shareOf(score) >= 0.9 ? 'good' : shareOf(score) >= 0.75 ? 'fair' : 'poor';
}

const gauge = score => html('div', {class: `gauge ${gradeOf(score)}`},
  html('i', {style: `width: ${shareOf(score) * 100}%`}));

const figures = totals => html('div', {class: 'figures'},
  METRICS.filter(([metric]) => totals[metric].total).map(([metric, title]) =>
    html('div', {class: 'card figure'}, html('h2', {}, title),
      html('div', {class: 'value'}, percentOf(totals[metric])), gauge(totals[metric]),
      html('p', {class: 'note'}, fractionOf(totals[metric])))));

const newFolder = (name, label, parent) => ({
  name, label, parent, children: [], fileCount: 0,
  totals: Object.fromEntries(METRICS.map(([metric]) => [metric, {covered: 0, total: 0}])),
});

// Files and folders by name. A folder's ends in a slash, and the root's is empty.
const places = new Map([['', newFolder('', data.root.replace(/.*\/(?=.)/, ''), null)]]);
const root = places.get('');

data.files.forEach((file, number) => {
  let folder = root;
  const labels = file.name.split(/(?<=.\/)/s);
  Object.assign(file, {number, label: labels.pop()});
  for (const label of labels) {
    const name = folder.name + label;
    if (!places.has(name))
      folder.children.push(places.set(name, newFolder(name, label, folder)).get(name));
    folder = places.get(name);
  }
  file.parent = folder;
  folder.children.push(file);
  places.set(file.name, file);
  for (; folder; folder = folder.parent) {
    folder.fileCount++;
    for (const [metric] of METRICS) {
      folder.totals[metric].covered += file.totals[metric].covered;
      folder.totals[metric].total += file.totals[metric].total;
    }
  }
});

// `#src/a.c:12` is a line, and `#src/a.c:12-15` several.
function linkTo(place, first, last = first) {
  const path = encodeURIComponent(place.name).replaceAll('%2F', '/');
  return `#${path}${first ? `:${first}` : ''}${last > first ? `-${last}` : ''}`;
}

function parseLink(hash) {
  const [, path, first, last = first] = /^#?(.*?)(?::(\d+)(?:-(\d+))?)?$/s.exec(hash);
  let name = path;
  try {
    name = decodeURIComponent(path);
  } catch {
    // A link that was typed may have a bare percent sign.
  }
  return {name, first: Number(first ?? 0), last: Number(last ?? 0)};
}

const keyHints = (...hints) => html('p', {class: 'note keys'}, hints.map(([keys, meaning]) =>
  html('span', {}, keys.map(key => html('kbd', {}, key)), meaning)));
