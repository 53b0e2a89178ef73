// Flame graphs, callers above callees. Only the frames that are wide enough to see are drawn.

const ROW_HEIGHT = 21, MOST_ROWS = 32, MOST_ANCESTORS = 4, NARROWEST = 0.0015;
const LARGEST_BUNDLE = 500;

function addFrame(parent, fields) {
  const frame = {parent, children: [], total: 0, baseTotal: 0, ...fields};
  parent?.children.push(frame);
  return frame;
}

// Without contexts, the files, namespaces and classes in the names give the tree its shape.
function scopeFor(root, symbol, total, baseTotal) {
  const {file, scopes} = parseName(readableName(symbol));
  let scope = root;
  for (const label of scopes.length ? scopes : [file].filter(Boolean)) {
    const key = withoutLongArguments(label);
    scope.scopes ??= new Map();
    if (!scope.scopes.has(key)) scope.scopes.set(key, addFrame(scope, {label: key}));
    scope = scope.scopes.get(key);
    scope.total += total;
    scope.baseTotal += baseTotal;
  }
  return scope;
}

function buildFlame(part) {
  const rows = records(part.cells, 5);
  const hasContexts = rows.some(([parent]) => parent);
  const frames = [addFrame(null, {label: 'all', total: part.total, baseTotal: part.baseTotal})];
  for (const [parent, symbol, count, baseCount, isInlined] of rows) {
    const total = Number(count), baseTotal = Number(baseCount);
    const above = hasContexts ? frames[parent] : scopeFor(frames[0], symbol, total, baseTotal);
    frames.push(addFrame(above, {symbol, total, baseTotal, isInlined}));
  }
  return {root: frames[0], hasContexts};
}

const isHit = frame => frame.symbol !== undefined && search.symbolHits[frame.symbol];

// What the search finds below `root`, counting a frame inside another only once.
function hitTotal(root) {
  let total = 0;
  for (const pending = [root]; pending.length;) {
    const frame = pending.pop();
    if (isHit(frame)) total += frame.total;
    else for (const child of frame.children) pending.push(child);
  }
  return total;
}

// The children by falling total. Those below `least` are bundled, so that a zoom can reach them.
function visibleChildren(frame, least) {
  const sorted = frame.children.sort((a, b) => b.total - a.total);
  const visible = sorted.filter(child => child.total >= least);
  for (let start = visible.length; start < sorted.length; start += LARGEST_BUNDLE) {
    const children = sorted.slice(start, start + LARGEST_BUNDLE);
    const sum = field => children.reduce((total, child) => total + child[field], 0);
    const total = sum('total');
    if (total < least) break;
    visible.push({
      parent: frame, children, total, baseTotal: sum('baseTotal'), isBundle: true,
      label: `${children.length} smaller frames`,
    });
  }
  return visible;
}

function flamePart(part) {
  if (!part.total) return card(part, html('p', {class: 'empty'}, 'Nothing was counted'));
  const {root, hasContexts} = buildFlame(part);
  const shareOf = frame => frame.total / root.total;
  const baseShareOf = frame => frame.baseTotal / root.baseTotal;
  const graph = html('div', {class: 'graph', onpointerleave: () => tooltip.hide()});
  const status = html('span', {role: 'status'});
  const reset = html('button', {onclick: () => draw(root)}, 'Zoom out');
  let focus = root;

  function colorOf(frame) {
    if (root.baseTotal) {
      // Full strength at four times the share, or a quarter of it.
      const doublings = Math.log2(shareOf(frame) / baseShareOf(frame));
      return `color-mix(in oklab, var(--frame-${doublings > 0 ? 'hotter' : 'colder'}) ` +
        `${Math.min(Math.abs(doublings) * 50, 100)}%, var(--frame-plain))`;
    }
    if (frame.symbol === undefined) return 'var(--frame-plain)';
    return `color-mix(in oklab, var(--frame-${frame.isInlined ? 'inlined' : 'called'}) ` +
      `${60 + frame.symbol * 17 % 41}%, var(--card))`;
  }

  function labelOf(frame) {
    if (frame.symbol === undefined) return frame.label;
    const {scopes, name} = parseName(readableName(frame.symbol));
    return [...hasContexts ? scopes.slice(-1) : [], name].map(withoutLongArguments).join('::');
  }

  function describe(event, frame) {
    const measure = (count, share) => `${formats.count(count)} (${percentage(share)})`;
    const own = frame.children.reduce((rest, child) => rest - child.total, frame.total);
    tooltip.show(event, frame.label ?? symbolElement(frame.symbol, true), [
      [frame.isInlined ? 'Total, inlined' : 'Total', measure(frame.total, shareOf(frame))],
      hasContexts && frame.symbol !== undefined && ['Self', measure(own, own / root.total)],
      root.baseTotal && ['In the base', measure(frame.baseTotal, baseShareOf(frame))],
    ].filter(Boolean));
  }

  function place(frame, row, left, width) {
    const isLegible = width > 0.02;
    const mark = search.words.length &&
      (isHit(frame) || (frame.isBundle && hitTotal(frame)) ? 'hit' : 'missed');
    graph.append(html('button', {
      class: ['frame', mark, frame.isBundle && 'bundle'].filter(Boolean).join(' '),
      tabindex: isLegible ? 0 : -1,
      style: `top: ${row * ROW_HEIGHT}px; left: ${left * 100}%; width: ${width * 100}%; ` +
        `background-color: ${colorOf(frame)}`,
      onclick: () => draw(frame === focus ? frame.parent ?? root : frame),
      onpointermove: event => describe(event, frame),
    }, isLegible && labelOf(frame)));
  }

  // Returns the number of rows in use.
  function placeTree(frame, row, left) {
    place(frame, row, left, frame.total / focus.total);
    if (row + 1 === MOST_ROWS) return MOST_ROWS;
    let rows = row + 1;
    if (frame.isBundle && frame !== focus) return rows;
    for (const child of visibleChildren(frame, focus.total * NARROWEST)) {
      rows = Math.max(rows, placeTree(child, row + 1, left));
      left += child.total / focus.total;
    }
    return rows;
  }

  function draw(frame) {
    focus = frame;
    tooltip.hide();
    graph.replaceChildren();
    const ancestors = [];
    for (let up = focus.parent; up && ancestors.length < MOST_ANCESTORS; up = up.parent)
      ancestors.unshift(up);
    ancestors.forEach((ancestor, row) => place(ancestor, row, 0, 1));
    const rows = placeTree(focus, ancestors.length, 0);
    graph.style.height = `${rows * ROW_HEIGHT}px`;
    reset.hidden = focus === root;
    status.textContent = search.words.length
      ? `Matches hold ${percentage(hitTotal(root) / root.total)} of the total`
      : `Click a frame to zoom${rows === MOST_ROWS ? ' and to see deeper' : ''}`;
  }

  search.listeners.push(() => draw(focus));
  draw(root);
  const keys = root.baseTotal ? {Hotter: 'hotter', Unchanged: 'plain', Colder: 'colder'}
    : hasContexts ? {'Out of line': 'called', Inlined: 'inlined'}
      : {'File or scope': 'plain', Function: 'called'};
  return card(part, graph, html('div', {class: 'controls'}, status, reset,
    legend(Object.entries(keys).map(([title, key]) => ({title, color: `var(--frame-${key})`})))));
}
