// The tables of branches and of MC/DC that open under a line.

const waysOf = branch => ['true', 'false'].filter(way => way in branch).map(way => branch[way]);
const measuredOf = decision => decision.conditions.filter(({constant}) => !constant);

const scoreOf = outcomes => ({covered: outcomes.filter(Boolean).length, total: outcomes.length});
const branchScore = branches => scoreOf(branches.flatMap(waysOf));
const decisionScore = decisions => scoreOf(decisions.flatMap(measuredOf).map(({pair}) => pair));

const smallTable = (kind, titles, rows) => html('div', {class: `panel ${kind}`}, html('table', {},
  html('thead', {}, html('tr', {}, titles.map(title => html('th', {}, title)))),
  html('tbody', {}, rows)));

const excerptCell = (source, place, ...before) =>
  html('td', {class: 'excerpt', title: source.excerpt(place)}, before, source.excerpt(place));

function branchTable(source, branches) {
  const wayCell = count => count === undefined
    ? html('td', {class: 'constant', title: 'A constant rules this out'}, '–')
    : html('td', {class: count ? '' : 'never'}, count ? exactCount(count) : 'never');
  return smallTable('branches', ['Branch', 'True', 'False'], branches.map(branch =>
    html('tr', {}, excerptCell(source, branch), wayCell(branch.true), wayCell(branch.false))));
}

// Each test that ran is a column. The two that show a condition's effect stand out in its row.
function decisionTable(source, {conditions, vectors}) {
  const truthCell = (letter, isOfPair) => html('td', {class: `truth${isOfPair ? ' paired' : ''}`},
    letter === '-' ? '·' : letter);
  const verdictCell = ({constant, pair}) => constant ? html('td', {class: 'constant'}, 'constant')
    : pair ? html('td', {class: 'shown'},
      `by ${pair.map(i => i + 1).toSorted((a, b) => a - b).join(' and ')}`)
      : html('td', {class: 'never'}, 'not shown');
  const titles = ['MC/DC condition', ...vectors.map((_, i) => `${i + 1}`), 'Decides alone'];
  return smallTable('mcdc', titles, [
    ...conditions.map((condition, row) => html('tr', {}, excerptCell(source, condition),
      vectors.map((vector, i) => truthCell(vector[row], condition.pair?.includes(i))),
      verdictCell(condition))),
    html('tr', {class: 'outcome'}, html('td', {}, vectors.length ? 'Outcome' : 'Never evaluated'),
      vectors.map(vector => truthCell(vector.at(-1))), html('td')),
  ]);
}
