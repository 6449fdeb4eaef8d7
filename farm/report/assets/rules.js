// The rules as objects, and how one reads.
const items = data.rules.conditions.map((own) => ({ ...own, column: data.columns[own.place] }));
const sides = data.rules.sides.map((side) => side.map((item) => items[item]));
const sideText = (side) => side.map((item) => item.text).join(" AND ");
const findings = new Set(data.rules.findings);
const rules = data.rules.antecedents.map((antecedent, place) => {
  const [conditions, conclusion] = [sides[antecedent], sides[data.rules.consequents[place]]];
  const text = `IF ${sideText(conditions)} THEN ${sideText(conclusion)}`.toLowerCase();
  const rule = { place, conditions, conclusion, text, items: [...conditions, ...conclusion] };
  for (const [name, values] of Object.entries(data.rules.measures)) rule[name] = Number(values[place]);
  return rule;
});

const pValue = (p) => (p < 0.001 ? "<0.001" : p.toFixed(3));
const FORMATS = {
  share: percent,
  ratio,
  p: pValue,
  decimal: (number) => number.toFixed(2),
  count: (number) => counted(Math.round(number)),
};

function ruleLines(rule) {
  const line = (word, item) => html("div", {}, html("span", { class: "word" }, word), " ", item.text,
    item.span ? [" ", html("span", { class: "span" }, `(${signs(item.span)})`)] : []);
  return [
    ...rule.conditions.map((item, at) => line(at ? "AND" : "IF", item)),
    ...rule.conclusion.map((item) => line("THEN", item)),
  ];
}

const badge = (rule) => (findings.has(rule.place) ? [" ", html("span", { class: "badge" }, "finding")] : []);
