// A column's counts by class, with its terms over them. `chosen` is a condition to stand out.
const [WIDTH, MOST_PRINTED] = [340, 60];

function legend() {
  if (data.classes.length < 2) return [];
  const keys = data.classes.map(({ name, colour }) =>
    html("span", {}, html("i", { style: `background: ${colour}` }), name));
  return [html("b", {}, data.columns[data.target].name), ...keys];
}

function chart(column, chosen) {
  const totals = column.sizes ?? column.counts[0].map((_, bin) => sum(column.counts.map((counts) => counts[bin])));
  const draw = column.knots.length ? quantityChart : categoryChart;
  const [height, parts] = draw(column, totals, Math.max(1, ...totals), chosen);
  const spans = column.spans.flatMap((span, at) => (span ? [`${column.terms[at]}: ${span}`] : []));
  const label = [`Cases by ${column.name}`, ...spans].join(". ");
  const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label }, parts);
  return html("figure", { class: "chart" }, html("figcaption", {}, column.name), picture,
    column.above ? html("small", {}, `Not drawn: about ${counted(column.above)} cases above ${short(column.edges.at(-1))}.`) : []);
}

const text = (x, y, words, anchor = "middle", more = {}) =>
  svg("text", { x, y, "text-anchor": anchor, ...more }, words);

// One stacked bar. `box` turns the counts at a piece's two ends into a rectangle.
function stack(column, bin, box) {
  let below = 0;
  return column.counts.flatMap((counts, at) => {
    const [count, { name, colour }] = [counts[bin], data.classes[at]];
    const place = box(below, (below += count));
    const tip = svg("title", {}, `${name}: about ${counted(count)}`);
    return count ? [svg("rect", { ...place, fill: colour, class: "bar" }, tip)] : [];
  });
}

// Evenly spaced names cannot collide, as they would over the centres of a skewed column.
// Where they do not fit, terms are numbered, or only the chosen one is named.
function termName(column, at, chosen, [from, to], top) {
  const [name, span] = [column.terms[at], signs(column.spans[at])];
  const room = (WIDTH - 40) / column.terms.length;
  const fits = column.terms.every((term) => term.length * 6.3 <= room);
  const holds = (shape) => chosen?.degrees[shape.indexOf(1)] === 1;
  const held = holds(column.shapes[at]);
  const alone = !fits && chosen !== undefined;
  if (alone && at !== column.shapes.findIndex(holds)) return [];
  const place = alone ? WIDTH / 2 : 25 + (at + 0.5) * room;
  const spanned = alone || column.spans.every((other) => other.length * 5.6 <= room + 12);
  return [
    text(place, spanned ? 12 : 26, alone ? cut(chosen.term, 48) : fits ? name : String(at + 1), "middle", { class: held ? "name chosen" : "name" }),
    text(place, 26, alone ? signs(chosen.span) : spanned ? span : ""),
    svg("line", { x1: place, y1: 31, x2: Math.min(to, Math.max(from, place)), y2: top, class: "leader" }),
  ];
}

function quantityChart(column, totals, most, chosen) {
  const { edges, knots, shapes } = column;
  const [left, right, top, bottom] = [46, WIDTH - 26, 46, 156];
  const x = (value) => left + ((right - left) * (value - edges[0])) / (edges.at(-1) - edges[0]);
  const y = (share) => bottom - (bottom - top) * share;
  const parts = totals.flatMap((_, bin) =>
    stack(column, bin, (low, high) => ({
      x: x(edges[bin]) + 0.4,
      width: x(edges[bin + 1]) - x(edges[bin]) - 0.8,
      y: y(high / most),
      height: y(low / most) - y(high / most),
    })));
  const bends = knots.map((knot) => Math.min(right, Math.max(left, x(knot))));
  const outline = (degrees) =>
    [[left, y(degrees[0])], ...bends.map((bend, at) => [bend, y(degrees[at])]), [right, y(degrees.at(-1))]];
  shapes.forEach((shape, at) => {
    const points = outline(shape);
    const full = points.filter(([, height]) => height === top).map(([place]) => place);
    parts.push(svg("polyline", { points: points.join(" "), class: chosen ? "term faded" : "term" }));
    parts.push(...termName(column, at, chosen, [full[0], full.at(-1)], top));
  });
  if (chosen) {
    const points = outline(chosen.degrees);
    parts.push(svg("polygon", { points: [[left, bottom], ...points, [right, bottom]].join(" "), class: "area" }));
    parts.push(svg("polyline", { points: points.join(" "), class: "term chosen" }));
  }
  const longest = Math.max(...column.ticks.map((tick) => short(tick).length));
  const every = Math.ceil((8 * longest * column.ticks.length) / (right - left));
  const ticks = column.ticks.filter((_, at) => at % every === 0).map((tick) => [
    svg("line", { x1: x(tick), x2: x(tick), y1: bottom, y2: bottom + 4, class: "axis" }),
    text(x(tick), bottom + 16, short(tick)),
  ]);
  const upright = (at, words) => text(0, 0, words, "middle", { transform: `translate(${at} ${y(0.5)}) rotate(-90)` });
  const brief = most.toLocaleString("en", { notation: most > 9999 ? "compact" : "standard" });
  parts.push(
    ...ticks.flat(), svg("line", { x1: left, x2: right, y1: bottom, y2: bottom, class: "axis" }),
    text(left - 5, top + 4, brief, "end"), text(left - 5, bottom, "0", "end"), upright(left - 10, "cases"),
    text(right + 6, top + 4, "1", "start"), text(right + 6, bottom, "0", "start"), upright(right + 14, "degree"));
  return [bottom + 22, parts];
}

function categoryChart(column, totals, most, chosen) {
  const [right, step] = [WIDTH - 105, 34];
  const x = (count) => (right * count) / most;
  const rows = column.categories.map((name, at) => {
    const kind = chosen === undefined ? "" : chosen.degrees[column.terms.indexOf(name)] ? "chosen" : "faded";
    const top = at * step + 16;
    const within = (count) => x(Math.min(count, totals[at])); // each class is rounded on its own
    const bars = stack(column, at, (low, high) => ({ x: within(low), width: within(high) - within(low), y: top, height: 13 }));
    const label = text(0, top - 4, cut(name, 48), "start", { class: `name ${kind}` });
    const whole = svg("rect", { width: x(totals[at]), y: top, height: 13, class: "unclassed" });
    const size = text(x(totals[at]) + 4, top + 10, totals[at] ? `≈ ${counted(totals[at])} cases` : "few cases", "start");
    return svg("g", { class: kind }, label, whole, bars, size);
  });
  return [rows.length * step, rows];
}

function showTerms() {
  const [charts, more] = [byId("term-charts"), byId("all-terms")];
  const others = data.order.filter((place) => place !== data.target);
  const order = data.columns[data.target]?.knots.length ? [data.target, ...others] : others;
  function show(count) {
    order.slice(charts.children.length, count).forEach((place) => charts.append(chart(data.columns[place])));
    while (charts.children.length > count) charts.lastChild.remove();
    more.hidden = order.length <= count;
    byId("terms-left-out").textContent = more.hidden ? "" : `This print has ${count} of the ${counted(order.length)} columns.`;
  }
  let shown = order.length <= 9 ? 9 : 6;
  document.querySelector("#terms .legend").append(...legend());
  more.textContent = `Show all ${counted(order.length)} columns`;
  more.onclick = () => {
    show((shown = order.length));
    charts.focus({ preventScroll: true }); // the button has gone
  };
  addEventListener("beforeprint", () => show(Math.max(shown, MOST_PRINTED)));
  addEventListener("afterprint", () => show(shown));
  show(shown);
}

showTerms();
