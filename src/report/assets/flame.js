// Flame graphs, callers above callees. Only the frames that are wide enough to see are drawn.

const ROW_HEIGHT = 21, MOST_ROWS = 32, MOST_ANCESTORS = 4, NARROWEST_LABEL = 26;

function flamePart(part) {
  if (!part.total) return card(part, html('p', {class: 'empty'}, 'Nothing was counted'));
  const {frames, hasContexts} = buildFlame(part), [root] = frames;
  const shareOf = frame => frame.total / root.total;
  const baseShareOf = frame => frame.baseTotal / root.baseTotal;
  const graph = html('div', {class: 'graph', role: 'group', 'aria-label': part.title,
    onpointerleave: () => tooltip.hide()});
  const status = html('span', {role: 'status'}), detail = html('div', {class: 'detail'});
  const reset = html('button', {onclick: () => zoom(root)}, 'Zoom out');
  // `zoomed` fills the width. `chosen` is described, and is where Tab enters the graph.
  let zoomed = root, chosen = root, drawnWidth = 0;
  let rows = [];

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

  const nameOf = frame => frame.label ?? symbolElement(frame.symbol, true);

  function figuresOf(frame) {
    const measure = (count, share) => `${formats.count(count)} (${percentage(share)})`;
    const own = frame.children.reduce((rest, child) => rest - child.total, frame.total);
    return [
      [frame.isInlined ? 'Total, inlined' : 'Total', measure(frame.total, shareOf(frame))],
      hasContexts && frame.symbol !== undefined && ['Self', measure(own, own / root.total)],
      root.baseTotal && ['In the base', measure(frame.baseTotal, baseShareOf(frame))],
    ].filter(Boolean);
  }

  function choose(box) {
    chosen = box.frame;
    graph.querySelector('[tabindex="0"]')?.setAttribute('tabindex', -1);
    box.element.tabIndex = 0;
    detail.replaceChildren(
      chosen.label ? html('b', {}, chosen.label) : symbolLink(chosen.symbol, nameOf(chosen)),
      ...figuresOf(chosen).map(([label, value]) => html('span', {}, `${label} ${value}`)));
  }

  function zoom(frame) {
    chosen = frame;
    address.go({zoom: frame === root ? '' : frame.id});
    rows.flat().find(box => box.frame.id === frame.id).element.focus({preventScroll: true});
  }

  function press(event, box) {
    const row = rows[box.row], index = row.indexOf(box);
    const neighbours = {
      ArrowLeft: row[index - 1], ArrowRight: row[index + 1], Home: row[0], End: row.at(-1),
      ArrowUp: box.above, ArrowDown: rows[box.row + 1]?.find(other => other.above === box),
    };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === 'Escape') zoom(zoomed.parent ?? root);
    else if (event.key === 'o') detail.querySelector('a')?.click();
    else if (event.key in neighbours) neighbours[event.key]?.element.focus();
    else return;
    event.preventDefault();
  }

  // A frame whose children are not drawn is marked for what the search finds among them.
  function place(frame, above, left, width, hidesChildren) {
    const box = {frame, above, row: above ? above.row + 1 : 0};
    const mark = search.words.length &&
      (isHit(frame) || (hidesChildren && hitTotal(frame)) ? 'hit' : 'missed');
    box.element = html('button', {
      class: ['frame', mark, frame.isBundle && 'bundle'].filter(Boolean).join(' '), tabindex: -1,
      'aria-label': `${labelOf(frame)}, ${percentage(shareOf(frame))}`,
      style: `top: ${box.row * ROW_HEIGHT}px; left: ${left / drawnWidth * 100}%; ` +
        `width: ${width / drawnWidth * 100}%; background-color: ${colorOf(frame)}`,
      // The second click of two would land on whatever the first one put there.
      onclick: event => void (event.detail > 1 || zoom(frame)),
      onmousedown: event => void (event.detail > 1 && event.preventDefault()),
      onfocus: () => choose(box),
      onkeydown: event => press(event, box),
      onpointermove: event => void (event.pointerType === 'touch' ||
        tooltip.show(event, nameOf(frame), figuresOf(frame))),
    }, width >= NARROWEST_LABEL && labelOf(frame));
    graph.append(box.element);
    (rows[box.row] ??= []).push(box);
    return box;
  }

  function placeTree(frame, above, left, width) {
    const hidesChildren = frame !== zoomed &&
      (frame.isBundle || above.row + 2 === MOST_ROWS || width < NARROWEST);
    const box = place(frame, above, left, width, hidesChildren);
    for (const [child, share] of hidesChildren ? [] : shareWidth(frame, width, drawnWidth)) {
      placeTree(child, box, left, share);
      left += share;
    }
  }

  function draw() {
    const hadFocus = graph.contains(document.activeElement);
    drawnWidth = graph.clientWidth || innerWidth;
    rows = [];
    tooltip.hide();
    graph.replaceChildren();
    const ancestors = [];
    for (let up = zoomed.parent; up && ancestors.length < MOST_ANCESTORS; up = up.parent)
      ancestors.unshift(up);
    placeTree(zoomed, ancestors.reduce((above, up) => place(up, above, 0, drawnWidth), null), 0,
      drawnWidth);
    const box = rows.flat().find(({frame}) => frame.id === chosen.id) ?? rows[ancestors.length][0];
    choose(box);
    if (hadFocus) box.element.focus({preventScroll: true});
    graph.style.height = `${rows.length * ROW_HEIGHT}px`;
    reset.hidden = zoomed === root;
    status.textContent = search.words.length
      ? `Matches hold ${percentage(hitTotal(root) / root.total)} of the total`
      : 'Click or Enter zooms in, Escape out. Arrow keys move, and O opens the function.';
  }

  search.listeners.push(draw);
  address.watch('zoom', id => {
    chosen = zoomed = frameWithId(frames, id);
    draw();
  });
  const fit = () => void (graph.clientWidth === drawnWidth || draw());
  addEventListener('resize', fit);
  addEventListener('DOMContentLoaded', fit);
  const keys = root.baseTotal ? {Hotter: 'hotter', Unchanged: 'plain', Colder: 'colder'}
    : hasContexts ? {'Out of line': 'called', Inlined: 'inlined'}
      : {'File or scope': 'plain', Function: 'called'};
  return card(part, detail, graph, html('div', {class: 'controls'}, status, reset,
    legend(Object.entries(keys).map(([title, key]) => ({title, color: `var(--frame-${key})`})))));
}
