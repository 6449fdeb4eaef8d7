// The rule table. Only one page of it is ever in the document, so its length costs little.
const PAGE = 12;
const places = new Map(data.columns.map(({ name }, place) => [name, place]));
const items = data.rules.conditions.map(({ column, ...own }) =>
  ({ ...own, column: data.columns[places.get(column)], place: places.get(column), text: `${column} is ${own.term}` }));
const sides = data.rules.sides.map((side) => side.map((item) => items[item]));
const sideText = (side) => side.map((item) => item.text).join(" AND ");
const rules = data.rules.antecedents.map((antecedent, place) => {
  const [conditions, conclusion] = [sides[antecedent], sides[data.rules.consequents[place]]];
  const text = `IF ${sideText(conditions)} THEN ${sideText(conclusion)}`.toLowerCase();
  const rule = { place, conditions, conclusion, text };
  for (const [name, values] of Object.entries(data.rules.measures)) rule[name] = values[place];
  return rule;
});
const view = { rules, page: 0, sort: "place", direction: 1, chosen: 0 };

const pValue = (p) => (p < 0.001 ? "<0.001" : p.toFixed(3));
const isShare = (measure) => measure === "confidence" || measure === "support";

function refilter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [feature, conclusion, measure] = ["feature", "conclusion", "measure"].map((id) => byId(id).value);
  const bound = byId("bound").valueAsNumber / (isShare(measure) ? 100 : 1);
  const uses = (item) => item.place === Number(feature);
  const { sort, direction } = view;
  byId("bound-name").textContent = isShare(measure) ? "Value (%)" : "Value";
  view.rules = rules
    .filter((rule) =>
      words.every((word) => rule.text.includes(word)) &&
      (!feature || rule.conditions.some(uses) || rule.conclusion.some(uses)) &&
      (!conclusion || rule.conclusion[0] === items[conclusion]) &&
      !(measure === "p_adjusted" ? rule[measure] > bound : rule[measure] < bound * (1 - 1e-12)))
    .sort((a, b) => direction * ((a[sort] > b[sort]) - (a[sort] < b[sort])));
  turnTo(0);
}

function ruleLines(rule) {
  const line = (word, item) => html("div", {}, html("span", { class: "word" }, word), " ", item.text,
    item.span ? [" ", html("span", { class: "span" }, `(${item.span.replace("<=", "≤")})`)] : []);
  return [
    ...rule.conditions.map((item, at) => line(at ? "AND" : "IF", item)),
    ...rule.conclusion.map((item) => line("THEN", item)),
  ];
}

function ruleRow(rule) {
  const cell = (words) => html("td", { class: "n" }, words);
  const row = html("tr", { tabindex: 0, "data-place": rule.place, "aria-current": rule.place === view.chosen },
    cell(counted(rule.place + 1)), html("td", { class: "rule" }, ruleLines(rule)),
    [percent(rule.confidence), percent(rule.support), rule.lift.toFixed(2)].map(cell),
    cell(html("span", { class: rule.p_adjusted > data.alpha ? "warn" : "" }, pValue(rule.p_adjusted))));
  row.onclick = () => {
    choose(rule.place);
    byId("rule-detail").scrollIntoView({ block: "nearest" });
  };
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

function turnTo(page) {
  const [start, total] = [(view.page = page) * PAGE, view.rules.length];
  const shown = view.rules.slice(start, start + PAGE);
  document.querySelector("#rule-table tbody").replaceChildren(...shown.map(ruleRow));
  byId("shown").textContent = total
    ? `${counted(start + 1)}–${counted(start + shown.length)} of ${counted(total)}`
    : "No rule matches.";
  byId("previous").disabled = page === 0;
  byId("next").disabled = start + PAGE >= total;
  byId("download").disabled = total === 0;
  for (const button of document.querySelectorAll("[data-sort]")) {
    const order = view.direction > 0 ? "ascending" : "descending";
    button.parentNode.setAttribute("aria-sort", button.dataset.sort === view.sort ? order : "none");
  }
}

function choose(place) {
  const rule = rules[(view.chosen = place)];
  const cells = data.rules.cells.map((counts) => html("td", { class: "n" }, counted(counts[place])));
  const head = (words, more = {}) => html("th", more, words);
  const drawn = [...rule.conditions, ...rule.conclusion.filter((item) => item.column.centres.length || item.place !== data.target)];
  const fuzzy = drawn.some((item) => item.column.centres.length);
  byId("rule-detail").replaceChildren(
    html("h3", {}, `Rule ${counted(place + 1)}`),
    html("div", { class: "rule" }, ruleLines(rule)),
    html("table", { class: "plain", id: "cells" },
      html("tr", {}, head("cases"), head("THEN holds", { class: "n" }), head("does not", { class: "n" })),
      html("tr", {}, head("IF holds"), cells[0], cells[1]),
      html("tr", {}, head("does not"), cells[2], cells[3])),
    html("p", { class: "note" },
      `Confidence ${percent(rule.confidence)} (95% interval ${percent(rule.confidence_low)} to ${percent(rule.confidence_high)}). `,
      `It covers ${percent(rule.sensitivity)} of the cases where THEN holds. `,
      fuzzy ? "A borderline case counts in part. " : "",
      rule.p_adjusted > data.alpha ? html("b", { class: "warn" }, "Chance could explain this rule.") : ""),
    html("p", { class: "legend" }, legend()),
    ...drawn.map((item) => chart(item.column, item)));
  for (const row of document.querySelectorAll("#rule-table tbody tr")) {
    row.setAttribute("aria-current", Number(row.dataset.place) === place);
  }
}

// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
const csvText = (words) => `"${words.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

function download() {
  const measures = Object.keys(data.rules.measures);
  const lines = view.rules.map((rule) => [
    rule.place + 1, csvText(sideText(rule.conditions)), csvText(sideText(rule.conclusion)),
    ...measures.map((name) => rule[name]),
  ]);
  const csv = [["rank", "antecedent", "consequent", ...measures], ...lines].join("\r\n");
  const href = URL.createObjectURL(new Blob([`\ufeff${csv}\r\n`], { type: "text/csv" }));
  html("a", { href, download: "rules.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function showRules() {
  const used = new Set(sides.flat().map((item) => item.place));
  const concluded = new Set(rules.map((rule) => rule.conclusion[0]));
  data.columns.forEach(({ name }, place) => {
    if (used.has(place) && place !== data.target) byId("feature").add(new Option(name, place));
  });
  items.forEach((item, number) => {
    const name = item.place === data.target ? item.term : item.text;
    if (concluded.has(item)) byId("conclusion").add(new Option(name, number));
  });
  byId("filters").oninput = refilter;
  byId("previous").onclick = () => turnTo(view.page - 1);
  byId("next").onclick = () => turnTo(view.page + 1);
  byId("download").onclick = download;
  for (const button of document.querySelectorAll("[data-sort]")) {
    const { sort } = button.dataset;
    button.onclick = () => {
      const bestFirst = isShare(sort) || sort === "lift" ? -1 : 1;
      Object.assign(view, { sort, direction: sort === view.sort ? -view.direction : bestFirst });
      refilter();
    };
  }
  for (const link of document.querySelectorAll("[data-rule]")) {
    link.onclick = () => choose(Number(link.dataset.rule));
  }
  refilter();
  choose(0);
}

if (rules.length) showRules();
