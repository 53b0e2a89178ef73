// A file: its source with counts, and ways to get to what never ran.

const CONTEXT_LINES = 4; // Around what a diff adds.
const LINES_PER_BLOCK = 200, MOST_LINES_DRAWN_AT_ONCE = 5000;

const TROUBLES = {
  missing: 'This file was not found, so only its counts are shown.',
  changed: 'This file changed after it was compiled, so the counts are beside the wrong lines.',
  newer: 'This file is newer than its binaries. If it was edited, its counts may be misplaced.',
};

const preferences = {stopsAtPartial: false};

// A site has a script for each file, and a single page an element.
function loadPart(file) {
  if (!file.script) return JSON.parse(document.getElementById(`part-${file.number}`).textContent);
  return new Promise(resolve => {
    const script = html('script', {src: file.script});
    script.onload = script.onerror = () => {
      resolve(script.coverage);
      script.remove();
    };
    document.head.append(script);
  });
}

// By number: each line's count, state, branches and decisions.
function describeLines(file, part, source) {
  const lists = {counted: part.lines, excluded: part.excluded_lines,
    unchanged: part.unchanged_lines ?? []};
  const last = Math.max(part.text === undefined ? 0 : source.lineCount,
    ...Object.values(lists).map(list => list.at(-1)?.[0] ?? 0));
  const lines = Array.from({length: last + 1}, () => ({state: '', branches: [], decisions: []}));
  for (const [standing, list] of Object.entries(lists))
    for (const [number, count] of list)
      Object.assign(lines[number],
        {count, state: standing !== 'counted' ? standing : count ? 'hit' : 'miss'});
  for (const kind of ['branches', 'decisions'])
    for (const item of part[kind]) lines[item.start[0]]?.[kind].push(item);
  for (const [number, count] of part.lines) {
    const line = lines[number];
    line.hasMark = count && file.source !== 'changed' && source.hasMark(number);
    if (count && (line.hasMark || missedOf(branchScore(line.branches)) ||
                  missedOf(decisionScore(line.decisions)))) line.state = 'partial';
  }
  for (const [first, end] of part.added ?? []) {
    for (const line of lines.slice(first, end + 1)) line.isAdded = true;
    for (const line of lines.slice(Math.max(first - CONTEXT_LINES, 1), end + CONTEXT_LINES + 1))
      line.isNearAdded = true;
  }
  return lines;
}

function lineElement(file, source, line, number) {
  const code = html('code', {}, source.nodes(number, line.hasMark));
  const scores = [['', 'branches taken', branchScore(line.branches)],
    ['MC/DC ', 'conditions shown to decide', decisionScore(line.decisions)]]
    .filter(([, , score]) => score.total);
  const indent = /^\s*/.exec(source.line(number))[0].replaceAll('\t', '    ').length;
  if (indent) code.style.setProperty('--indent', indent);
  return html('div', {class: `line ${line.state}${line.isAdded ? ' added' : ''}`, id: `L${number}`},
    html('a', {class: 'number', href: linkTo(file, number), tabindex: -1}, `${number}`),
    html('span', {class: 'runs', title: line.state === 'excluded' ? 'Excluded by a marker'
      : line.state && `Ran ${counted(line.count, 'time')}`},
    line.state && (line.count < 1000 ? `${line.count}` : shortNumber.format(line.count))),
    code,
    scores.length && html('button', {class: 'forks', 'aria-expanded': false},
      scores.map(([label, meaning, score]) => html('span', {
        class: missedOf(score) ? 'lacking' : '', title: `${fractionOf(score)} ${meaning}`,
      }, `${label}${score.covered}/${score.total}`))));
}

function functionList(file, functions) {
  const list = html('div', {class: 'list'});
  const ontoggle = () => list.firstChild || fill(list, {},
    functions.toSorted((a, b) => !b.count - !a.count).map(({name, lines, count}) =>
      html('a', {href: linkTo(file, lines[0]), title: name}, html('code', {}, name),
        html('span', {class: count ? '' : 'never'}, count ? exactCount(count) : 'never called'))));
  const missed = missedOf(file.totals.functions);
  return html('details', {class: 'card calls', ontoggle}, html('summary', {},
    counted(functions.length, 'function'),
    missed && html('span', {class: 'note'}, `, ${exactCount(missed)} never called`)), list);
}

// A long file's blocks start as plain text, which the browser can search, and are drawn when they
// come near. A line's `draw` does that at once.
function listingElement(file, part, source, lines) {
  const isLong = lines.length > MOST_LINES_DRAWN_AT_ONCE;
  const listing = html('div', {
    class: `listing${isLong ? ' long' : ''}${part.added ? ' diff' : ''}`,
    style: `--digits: ${`${lines.length}`.length}`,
  });
  const watcher = new IntersectionObserver(entries => {
    for (const {target, isIntersecting} of entries) if (isIntersecting) target.draw();
  }, {rootMargin: '100% 0px'});

  function blockElement(first, end) {
    const own = lines.slice(first, end);
    const block = html('div', {class: 'block plain', style: `--lines: ${own.length}`},
      own.map((_, i) => source.line(first + i)).join('\n'));
    block.draw = () => {
      if (own[0].element) return;
      block.classList.remove('plain');
      block.replaceChildren(...own.map((line, i) =>
        (line.element = lineElement(file, source, line, first + i))));
    };
    for (const line of own) line.draw = block.draw;
    if (isLong) watcher.observe(block);
    else block.draw();
    return block;
  }

  const isFolded = line => part.added ? !line.isNearAdded : part.text === undefined && !line.state;
  for (let first = 1, end = 1; first < lines.length; first = end) {
    const folds = isFolded(lines[first]), blocks = [];
    while (end < lines.length && isFolded(lines[end]) === folds) end++;
    if (folds && !part.added) continue;
    for (let at = first; at < end; at += LINES_PER_BLOCK)
      blocks.push(blockElement(at, Math.min(at + LINES_PER_BLOCK, end)));
    fill(listing, {}, !folds ? blocks : [html('details', {class: 'fold'},
      html('summary', {}, counted(end - first, 'unchanged line')), blocks)]);
  }
  return listing;
}

function fileView(file, part) {
  const source = new SourceText(part.text ?? '', part.regions);
  const lines = describeLines(file, part, source);
  const listing = listingElement(file, part, source, lines);

  function setOpen(line, isOpen) {
    if (isOpen) line.draw?.();
    const button = line.element?.querySelector('.forks');
    if (!button || Boolean(line.tables) === isOpen) return;
    button.ariaExpanded = isOpen;
    line.tables?.remove();
    line.tables = isOpen && html('div', {class: 'tables'},
      line.branches.length && branchTable(source, line.branches),
      line.decisions.map(decision => decisionTable(source, decision))) || null;
    if (isOpen) line.element.after(line.tables);
  }

  function toggleLacking() {
    const isOpen = !lines.some(line => line.tables);
    for (const line of lines) setOpen(line, isOpen && line.state === 'partial');
    reveal();
  }

  let chosen = {first: 0, last: 0};
  const partial =
    lines.flatMap((line, number) => line.state === 'partial' ? [[number, number]] : []);
  const stops = () => preferences.stopsAtPartial
    ? [...part.uncovered, ...partial].sort((a, b) => a[0] - b[0]) : part.uncovered;
  const status = html('span', {role: 'status'});

  function showStatus() {
    const all = stops(), at = all.findIndex(([first]) => first === chosen.first);
    status.textContent = !all.length ? 'Every line ran'
      : at < 0 ? counted(all.length, 'gap') : `Gap ${at + 1} of ${exactCount(all.length)}`;
    for (const button of steppers) button.disabled = !all.length;
  }

  function reveal() {
    const element = lines[chosen.first]?.element;
    element?.closest('details')?.setAttribute('open', '');
    element?.scrollIntoView({block: 'center'});
  }

  function choose(first, last, scrolls = true) {
    for (const line of listing.querySelectorAll('.chosen')) line.classList.remove('chosen');
    chosen = {first, last};
    for (const line of lines.slice(Math.max(first - LINES_PER_BLOCK, 0), last + 1)) line.draw?.();
    for (const line of lines.slice(first, last + 1)) line.element?.classList.add('chosen');
    if (scrolls) reveal();
    showStatus();
  }

  // The address follows, but the way back leads to the last file and not to the last line.
  function go(first, last, scrolls) {
    history.replaceState(null, '', linkTo(file, first, last));
    choose(first, last, scrolls);
  }

  function step(isForward) {
    const all = stops();
    const stop = isForward ? all.find(([first]) => first > chosen.first) ?? all[0]
      : all.findLast(([first]) => first < chosen.first) ?? all.at(-1);
    if (stop) go(...stop);
  }

  listing.onclick = event => {
    const number = Number(event.target.closest('.line')?.id.slice(1));
    if (event.target.closest('.forks')) setOpen(lines[number], !lines[number].tables);
    if (!event.target.matches('.number') || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const anchor = event.shiftKey && chosen.first || number;
    go(Math.min(anchor, number), Math.max(anchor, number), false);
  };

  const steppers = [['Previous gap', '↑', false], ['Next gap', '↓', true]].map(
    ([label, arrow, isForward]) => html('button',
      {'aria-label': label, title: `${label} (${isForward ? 'n' : 'p'})`,
        onclick: () => step(isForward)}, arrow));
  const partialBox = html('input', {
    type: 'checkbox',
    onchange() {
      preferences.stopsAtPartial = partialBox.checked;
      showStatus();
    },
  });
  partialBox.checked = preferences.stopsAtPartial;
  const mapMark = kind => ([first, last]) => html('i', {
    class: kind, title: `Line ${first}`, onclick: () => go(first, last),
    style: `left: ${(first - 1) * 100 / lines.length}%;` +
      `width: ${(last - first + 1) * 100 / lines.length}%`,
  });
  const visit = by => () => {
    const neighbour = data.files[file.number + by];
    if (neighbour) location.hash = linkTo(neighbour);
  };

  return {
    choose,
    keys: {n: () => step(true), j: () => step(true), p: () => step(false), k: () => step(false),
      b: toggleLacking, ']': visit(1), '[': visit(-1)},
    content: [
      html('h1', {}, file.label),
      html('p', {class: 'note'}, data.diff ? `The lines added to ${file.name}` : file.name),
      TROUBLES[file.source] && html('p', {class: 'alert'}, TROUBLES[file.source]),
      figures(file.totals),
      part.functions.length && functionList(file, part.functions),
      html('section', {class: 'card source', id: 'source'},
        html('div', {class: 'bar'},
          html('div', {class: 'controls'}, status,
            partial.length && html('label', {title: 'Stop at lines that ran in part'}, partialBox,
              `and ${exactCount(partial.length)} partial`),
            partial.some(([number]) => lines[number].branches.length) &&
              html('button', {class: 'all-branches', title: 'Show the missed branches (b)',
                onclick: toggleLacking}, 'Branches'),
            steppers),
          html('div', {class: 'map', 'aria-hidden': true},
            partial.map(mapMark('partial')), part.uncovered.map(mapMark('miss')))),
        listing),
      keyHints([['n', 'p'], 'next and previous gap'], [['b'], 'missed branches'],
        [['[', ']'], 'other files'], [['u'], 'up'], [['/'], 'find a file']),
    ],
  };
}
