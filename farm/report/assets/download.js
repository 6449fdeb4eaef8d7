// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
const csvText = (words) => `"${words.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

function download(listed) {
  const measures = Object.keys(data.rules.measures);
  const limits = (rule) => rule.items.filter(({ span }) => span).map(({ column, span }) => `${column.name} ${span}`);
  const lines = listed.map((rule) => [
    rule.place + 1, csvText(sideText(rule.conditions)), csvText(sideText(rule.conclusion)),
    csvText(limits(rule).join("; ")), findings.has(rule.place),
    ...measures.map((name) => (Number.isNaN(rule[name]) ? "" : rule[name])),
  ]);
  const csv = [["rank", "antecedent", "consequent", "limits", "finding", ...measures], ...lines].join("\r\n");
  const href = URL.createObjectURL(new Blob([`\ufeff${csv}\r\n`], { type: "text/csv" }));
  html("a", { href, download: "rules.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
