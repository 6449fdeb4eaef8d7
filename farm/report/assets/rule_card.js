// The chosen rule: its counts, and its conditions over their columns' histograms.
const interval = (rule, name, format) =>
  `${format(rule[name])} (95% interval ${format(rule[`${name}_low`])} to ${format(rule[`${name}_high`])})`;

function fourCounts(rule) {
  const cells = data.rules.cells.map((counts) => cell(counted(counts[rule.place])));
  const events = rule.conclusion[0].term === "higher" ? ["event", "no event"] : ["no event", "event"];
  const names = data.horizon === null ? ["THEN holds", "does not"] : events;
  return html("table", { class: "plain", id: "cells" },
    html("tr", {}, head("cases"), names.map((name) => head(name, { class: "n" }))),
    html("tr", {}, head("IF holds"), cells[0], cells[1]),
    html("tr", {}, head("does not"), cells[2], cells[3]));
}

function figures(rule) {
  if (data.horizon !== null) {
    return `Risk by ${data.horizon}: ${interval(rule, "risk", percent)}. Hazard ratio ${interval(rule, "hazard_ratio", (value) => ratio(value, rule.hazard_ratio))}. `;
  }
  return `Confidence ${interval(rule, "confidence", percent)}. It covers ${percent(rule.sensitivity)} of the cases where THEN holds. `;
}

function showRuleCard(rule) {
  if (!rule) return byId("rule-detail").replaceChildren(html("p", {}, "No rule matches."));
  const drawn = rule.items.filter(({ column, place }) => column && (column.knots.length || place !== data.target));
  return byId("rule-detail").replaceChildren(
    html("h3", {}, `Rule ${counted(rule.place + 1)}`),
    html("div", { class: "rule" }, ruleLines(rule)),
    fourCounts(rule),
    html("p", { class: "note" }, figures(rule),
      drawn.some(({ column }) => column.knots.length) ? "A borderline case counts in part. " : "",
      rule.p_adjusted > data.alpha ? html("b", { class: "warn" }, "Chance could explain this rule, or a part of it.") : ""),
    html("p", { class: "legend" }, legend()),
    ...drawn.map((item) => chart(item.column, item)));
}
