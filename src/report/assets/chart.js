// Line charts, in SVG.

const SERIES_COLORS = 6;
const seriesColor = index => `var(--series-${index % SERIES_COLORS})`;

// An axis from zero, or from one, to a round number. `place` maps a value to 0..1.
function makeScale(largest, unit, isLogarithmic) {
  if (isLogarithmic) {
    const decades = Math.max(Math.log10(largest), 1);
    return {
      ticks: Array.from({length: Math.floor(decades) + 1}, (_, power) => 10 ** power),
      place: value => Math.log10(Math.max(value, 1)) / decades,
    };
  }
  const rough = Math.max((largest || 1) / 5, unit === 'count' ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map(times => times * power).find(size => size >= rough * 0.999);
  const steps = Math.max(Math.ceil(largest / step - 0.001), 1);
  return {
    ticks: Array.from({length: steps + 1}, (_, i) => i * step),
    place: value => value / (steps * step),
  };
}

const tickLabel = (unit, value) =>
  unit === 'share' ? `${realNumber.format(value * 100)}%` : shortNumber.format(value);

function drawChart(part, series, width) {
  const box = {left: 62, right: width - 18, top: 10, bottom: 220, height: 264};
  const all = series.flatMap(line => line.points);
  const largest = axis => all.reduce((most, point) => Math.max(most, point[axis]), 0);
  const xScale = makeScale(largest(0), part.x.unit, part.isLogarithmic);
  const yScale = makeScale(largest(1), part.y.unit, false);
  const xOf = value => box.left + xScale.place(value) * (box.right - box.left);
  const yOf = value => box.bottom - yScale.place(value) * (box.bottom - box.top);

  const axes = [
    ...yScale.ticks.flatMap(tick => [
      svg('line', {x1: box.left, x2: box.right, y1: yOf(tick), y2: yOf(tick)}),
      svg('text', {x: box.left - 8, y: yOf(tick) + 4, 'text-anchor': 'end'},
        tickLabel(part.y.unit, tick))]),
    ...xScale.ticks.flatMap(tick => [
      svg('line', {x1: xOf(tick), x2: xOf(tick), y1: box.top, y2: box.bottom + 4}),
      svg('text', {x: xOf(tick), y: box.bottom + 18}, tickLabel(part.x.unit, tick))]),
    svg('text', {x: (box.left + box.right) / 2, y: box.height - 5}, part.x.title),
    svg('text', {transform: `translate(11 ${(box.top + box.bottom) / 2}) rotate(-90)`},
      part.y.title),
  ];
  const curves = series.map(({points, color}, index) => {
    const path = `M${points.map(([x, y]) => `${xOf(x)} ${yOf(y)}`).join('L')}`;
    return svg('g', {style: `color: ${color}`},
      !index && svg('path', {class: 'area', d: `${path}V${box.bottom}H${xOf(points[0][0])}Z`}),
      svg('path', {class: 'curve', d: `${path}h0`}));
  });

  const cursor = svg('g', {class: 'cursor'});
  function follow(event) {
    const pointer = event.clientX - event.currentTarget.getBoundingClientRect().left;
    const distance = point => Math.abs(xOf(point[0]) - pointer);
    const [x] = all.reduce((best, point) => distance(point) < distance(best) ? point : best);
    const found = series.map(({points}) => points.findLast(point => point[0] <= x) ?? points[0]);
    cursor.replaceChildren(svg('line', {x1: xOf(x), x2: xOf(x), y1: box.top, y2: box.bottom}),
      ...found.map((point, i) =>
        svg('circle', {cx: xOf(point[0]), cy: yOf(point[1]), r: 4, fill: series[i].color})));
    tooltip.show(event, `${part.x.title}: ${formatted(part.x.unit, x)}`,
      found.map((point, i) => [series[i].title, formatted(part.y.unit, point[1])]));
  }
  function leave() {
    cursor.replaceChildren();
    tooltip.hide();
  }
  return svg('svg', {
    width, height: box.height, role: 'img', 'aria-label': part.title,
    onpointermove: follow, onpointerleave: leave,
  }, svg('g', {class: 'axes'}, axes), curves.reverse(), cursor);
}

function chartPart(part) {
  const series = part.series
    .map((line, i) => ({title: line.title, points: records(line.cells, 2), color: seriesColor(i)}))
    .filter(line => line.points.length);
  if (!series.length) return card(part, html('p', {class: 'empty'}, 'Nothing to plot'));
  const plot = html('div', {class: 'plot'});
  const draw = () =>
    plot.clientWidth && plot.replaceChildren(drawChart(part, series, plot.clientWidth));
  new ResizeObserver(draw).observe(plot);
  addEventListener('DOMContentLoaded', draw);
  return card(part, plot, series.length > 1 && legend(series));
}

const swatch = color => html('i', {class: 'swatch', style: `background: ${color}`});

const legend = entries => html('div', {class: 'legend'},
  entries.map(({title, color}) => html('span', {}, swatch(color), title)));
