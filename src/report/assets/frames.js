// The tree behind a flame graph, and how a frame's width is shared among its children.

// In pixels. Narrower frames are put in bundles, which a zoom opens.
const NARROWEST = 6, NARROWEST_BUNDLE = 24, MOST_BUNDLES = 8;

// A frame's `id` is its place in `frames`.
function addFrame(frames, parent, fields) {
  const frame = {id: frames.length, parent, children: [], total: 0, baseTotal: 0, ...fields};
  parent?.children.push(frame);
  frames.push(frame);
  return frame;
}

// Without contexts, the files, namespaces and classes in the names give the tree its shape.
function scopeFor(frames, symbol, total, baseTotal) {
  const {file, scopes} = parseName(readableName(symbol));
  let scope = frames[0];
  for (const label of scopes.length ? scopes : [file].filter(Boolean)) {
    const key = withoutLongArguments(label);
    scope.scopes ??= new Map();
    if (!scope.scopes.has(key)) scope.scopes.set(key, addFrame(frames, scope, {label: key}));
    scope = scope.scopes.get(key);
    scope.total += total;
    scope.baseTotal += baseTotal;
  }
  return scope;
}

function buildFlame(part) {
  const rows = records(part.cells, 5), frames = [];
  const hasContexts = rows.some(([parent]) => parent);
  addFrame(frames, null, {label: 'all', total: part.total, baseTotal: part.baseTotal});
  for (const [parent, symbol, count, baseCount, isInlined] of rows) {
    const total = Number(count), baseTotal = Number(baseCount);
    const above = hasContexts ? frames[parent] : scopeFor(frames, symbol, total, baseTotal);
    addFrame(frames, above, {symbol, total, baseTotal, isInlined});
  }
  for (const frame of frames)
    frame.children = frame.children.filter(child => child.total).sort((a, b) => b.total - a.total);
  return {frames, hasContexts};
}

// Some of a frame's children, side by side. It is not in the tree.
function bundleOf(parent, start, end) {
  const children = parent.children.slice(start, end);
  if (children.length < 2) return children[0] ?? parent;
  const sum = field => children.reduce((total, child) => total + child[field], 0);
  return {
    id: `${parent.id}.${start}.${end}`, parent, children, start, isBundle: true,
    total: sum('total'), baseTotal: sum('baseTotal'), label: `${children.length} smaller frames`,
  };
}

function frameWithId(frames, id) {
  const [number, start, end] = id.split('.').map(Number);
  const frame = frames[number]?.total ? frames[number] : frames[0];
  return end ? bundleOf(frame, start, end) : frame;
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

// Every child gets a width, alone or in a bundle. Bundles are never too narrow to be pointed at, so
// the others may give up a few pixels. `whole` is the width that a zoom gives a bundle.
function shareWidth(frame, width, whole) {
  const widthOf = child => child.total / frame.total * width;
  const shown = frame.children.filter(child => widthOf(child) >= NARROWEST);
  const rest = frame.children.slice(shown.length);
  const restWidth = rest.reduce((sum, child) => sum + widthOf(child), 0);
  const count = Math.min(Math.ceil(rest.length / (whole / NARROWEST / 2)), MOST_BUNDLES,
    Math.max(Math.floor(restWidth / NARROWEST_BUNDLE), 1));
  const owner = frame.isBundle ? frame.parent : frame, first = (frame.start ?? 0) + shown.length;
  const edge = i => first + Math.round(rest.length * i / count);
  for (let i = 0; i < count; i++) shown.push(bundleOf(owner, edge(i), edge(i + 1)));
  const widths = shown.map(child => Math.max(widthOf(child), NARROWEST));
  const scale = Math.min(width / widths.reduce((sum, each) => sum + each, 0), 1);
  return shown.map((child, i) => [child, widths[i] * scale]);
}
