// The rules as objects, and how one reads.
const items = data.rules.conditions.map((item) => ({ ...item, column: data.columns[item.place] }));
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
  ...outcome.formats,
};

function ruleLines(rule) {
  const line = (word, item) => html("div", {}, html("span", { class: "word" }, word), " ", item.text,
    item.span ? [" ", html("span", { class: "span" }, `(${item.span})`)] : []);
  return [
    ...rule.conditions.map((item, at) => line(at ? "AND" : "IF", item)),
    ...rule.conclusion.map((item) => line("THEN", item)),
  ];
}

const badge = (rule) => (findings.has(rule.place) ? [" ", html("span", { class: "badge" }, "finding")] : []);

// The chosen rule: its counts, and its conditions over their columns' histograms.
function fourCounts(rule) {
  const cells = data.rules.cells.map((counts) => cell(counted(counts[rule.place])));
  const names = outcome.cellNames(rule);
  return html("table", { class: "plain", id: "cells" },
    html("tr", {}, head("cases"), names.map((name) => head(name, { class: "n" }))),
    html("tr", {}, head("IF holds"), cells[0], cells[1]),
    html("tr", {}, head("all others"), cells[2], cells[3]));
}

const ruleCard = byId("rule-detail");

function showRuleCard(rule) {
  if (!rule) return ruleCard.replaceChildren(html("p", {}, "No rule matches."));
  const drawn = rule.items.filter(({ column, place }) => column && (column.knots.length || place !== data.target));
  return ruleCard.replaceChildren(
    html("h3", {}, `Rule ${counted(rule.place + 1)}`),
    html("div", { class: "rule" }, ruleLines(rule)),
    data.rules.cells ? fourCounts(rule) : "",
    html("p", { class: "note" }, outcome.figures(rule),
      rule.adjusted_ratio >= 0 ? `Adjusted ${outcome.ratio} ${ratioInterval(rule, "adjusted_ratio")}. ` : "",
      rule.p_adjusted > data.alpha ? html("b", { class: "warn" }, "Chance could explain this rule, or a part of it.") : ""),
    html("p", { class: "legend" }, legend()),
    ...drawn.map((item) => chart(item.column, item)));
}

// A name or a phrase matches whole, so that "age" does not find "stage".
// Scripts such as Chinese put no spaces between words, and match anywhere.
const LETTER = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{N}\p{M}]/u;
const folded = (words) => words.normalize("NFC").toLowerCase().replace(/[\s_]+/g, " ").trim();

function holdsPhrase(text, phrase, unfinished = false) {
  const joins = (edge, beside = "") => LETTER.test(edge) && LETTER.test(beside);
  for (let at = text.indexOf(phrase); at >= 0; at = text.indexOf(phrase, at + 1)) {
    if (!joins(phrase[0], text[at - 1]) && (unfinished || !joins(phrase.at(-1), text[at + phrase.length]))) return true;
  }
  return false;
}

// What may stand before and after a rule that was copied from a row or a card.
const [RANK, FIGURES] = [/^[\d\s.,]*(?:finding\s*)?(?=if\s)/i, /^(?:\.|\s[\d\s.,%<>∞–+-]*| in| than in the rest\.)$/];
const spellings = (name, term) =>
  [name, term, `${name} is ${term}`, `${name} ${term}`, `${term} ${name}`].map(folded);
const known = new Set(data.columns.flatMap(({ name, terms }) => terms.flatMap((term) => spellings(name, term))));
for (const item of items) {
  item.folded = folded(item.text);
  item.spellings = [item.folded, ...spellings(item.name, item.term)];
  for (const spelling of item.spellings) known.add(spelling);
}

// The closest reading that there is: so "smoker" finds "non-smoker" only if nothing is called "smoker".
function meant(phrase) {
  if (known.has(phrase)) return items.filter((item) => item.spellings.includes(phrase));
  const holding = (unfinished) => (item) => item.spellings.some((text) => holdsPhrase(text, phrase, unfinished));
  const copied = (item) => phrase.startsWith(item.folded) && FIGURES.test(phrase.slice(item.folded.length));
  return [copied, holding(false), holding(true)].map((test) => items.filter(test)).find(({ length }) => length) ?? [];
}

// For each phrase of the query, the conditions that match it. A rule needs one of each.
function searched(typed) {
  const query = items.reduce((rest, { span }) => (span ? rest.replaceAll(`(${span})`, "") : rest), typed).replace(RANK, "");
  const isOne = !folded(query) || known.has(folded(query)) || meant(folded(query)).length;
  const joints = /\b(?:IF|THEN)\s/.test(query) ? /\b(?:IF|AND|THEN)\s/ : /,|(?:^|\s)(?:if|and|then)(?=\s|$)/i;
  return (isOne ? [query] : query.split(joints)).map(folded).filter(Boolean).map((phrase) => new Set(meant(phrase)));
}

// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
const csvText = (words) => `"${words.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

function download(listed) {
  const measures = Object.keys(data.rules.measures);
  const lines = listed.map((rule) => [
    rule.place + 1, csvText(sideText(rule.conditions)), csvText(sideText(rule.conclusion)),
    csvText(rule.conditions.map(({ limits }) => limits).join(" AND ")), findings.has(rule.place),
    ...measures.map((name) => (Number.isNaN(rule[name]) ? "" : rule[name])),
  ]);
  const csv = [["rank", "antecedent", "consequent", "limits", "finding", ...measures], ...lines].join("\r\n");
  const href = URL.createObjectURL(new Blob([`\ufeff${csv}\r\n`], { type: "text/csv" }));
  html("a", { href, download: "rules.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The rule table. Only one page of it is ever in the document, so its length costs little.
const PAGE = 12;
const view = { rules, page: 0, sort: "place", direction: 1, chosen: undefined };
const kindOf = (measure) => data.rules.shown.find(({ name }) => name === measure)?.kind;
const rowOf = (rule) => document.querySelector(`#rule-table [data-place="${rule.place}"]`);

// NaN, which every rule passes, where nothing readable is typed.
function readBound(isShare) {
  const typed = byId("bound").value.trim();
  const bound = readNumber(isShare ? typed.replace(/ ?%$/, "") : typed);
  const unreadable = Boolean(typed) && Number.isNaN(bound);
  byId("bound").setAttribute("aria-invalid", unreadable);
  byId("bound-name").textContent = unreadable ? "Not a number" : isShare ? "Value (%)" : "Value";
  return bound / (isShare ? 100 : 1);
}

function filterInWords(bound) {
  const chosen = (id) => byId(id).selectedOptions[0].text;
  return [
    byId("search").value.trim() && `search “${byId("search").value.trim()}”`,
    byId("feature").value && `feature ${chosen("feature")}`,
    byId("conclusion").value && `conclusion ${chosen("conclusion")}`,
    !Number.isNaN(bound) && `${chosen("measure")} ${byId("bound").value.trim()}`,
  ].filter(Boolean).join("; ");
}

function refilter() {
  const [feature, conclusion, measure] = ["feature", "conclusion", "measure"].map((id) => byId(id).value);
  const [name, atMost] = [measure.replace("_below", ""), "most" in byId("measure").selectedOptions[0].dataset];
  const isShare = kindOf(name) === "share";
  const [phrases, bound] = [searched(byId("search").value), readBound(isShare)];
  const { sort, direction } = view;
  // A figure that is shown as the bound meets it, but no p-value is rounded into significance.
  const shownAs = (value) => (kindOf(name) === "p" ? value : readNumber(FORMATS[kindOf(name)](value).replace(/[,%]/g, "")) / (isShare ? 100 : 1));
  view.rules = rules
    .filter((rule) =>
      phrases.every((matches) => rule.items.some((item) => matches.has(item))) &&
      (!feature || rule.items.some((item) => item.place === Number(feature))) &&
      (!conclusion || rule.conclusion[0] === items[conclusion]) &&
      (Number.isNaN(bound) || (atMost ? rule[name] <= bound : rule[name] >= bound) || shownAs(rule[name]) === bound))
    .sort((a, b) => direction * ((a[sort] > b[sort]) - (a[sort] < b[sort])));
  view.filter = filterInWords(bound);
  turnTo(0);
  choose(view.rules.includes(view.chosen) ? view.chosen : view.rules[0]);
}

function ruleRow(rule) {
  const row = html("tr", { tabindex: 0, "data-place": rule.place, "aria-current": rule === view.chosen },
    cell(counted(rule.place + 1), badge(rule)), html("td", { class: "rule" }, ruleLines(rule)),
    data.rules.shown.map(({ name, kind }) =>
      cell(html("span", { class: kind === "p" && rule[name] > data.alpha ? "warn" : "" }, FORMATS[kind](rule[name])))));
  row.addEventListener("click", () => {
    openCard(rule);
    if (!NARROW.matches) ruleCard.scrollIntoView({ block: "nearest" });
    row.scrollIntoView({ block: "nearest" });
  });
  row.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    row.click();
  });
  return row;
}

// Where the card has no room beside the table, it opens under its row.
const NARROW = matchMedia("screen and (max-width: 1000px)");

function putCardBack() {
  document.querySelector(".explorer").append(ruleCard);
  byId("opened")?.remove();
}

function openCard(rule) {
  choose(rule);
  putCardBack();
  const row = rowOf(rule);
  if (NARROW.matches) row.after(html("tr", { id: "opened" }, html("td", { colspan: row.cells.length }, ruleCard)));
}

function turnTo(page) {
  const [start, total] = [(view.page = page) * PAGE, view.rules.length];
  const shown = view.rules.slice(start, start + PAGE);
  putCardBack();
  document.querySelector("#rule-table tbody").replaceChildren(...shown.map(ruleRow));
  byId("shown").textContent = total
    ? `${counted(start + 1)}–${counted(start + shown.length)} of ${counted(total)}`
    : "No rule matches.";
  byId("rules-left-out").textContent =
    (view.filter ? `Filtered by ${view.filter}, which ${counted(total)} of the ${counted(rules.length)} rules match. ` : "") +
    (shown.length < total ? `This print has ${shown.length} of the ${counted(total)}; the page itself has the rest.` : "");
  // A button that is truly disabled would drop the keyboard's place.
  byId("previous").setAttribute("aria-disabled", page === 0);
  byId("next").setAttribute("aria-disabled", start + PAGE >= total);
  byId("download").disabled = total === 0;
  for (const button of document.querySelectorAll("[data-sort]")) {
    const order = view.direction > 0 ? "ascending" : "descending";
    button.parentNode.setAttribute("aria-sort", button.dataset.sort === view.sort ? order : "none");
  }
}

function choose(rule) {
  showRuleCard((view.chosen = rule));
  for (const row of document.querySelectorAll("#rule-table [data-place]")) {
    row.setAttribute("aria-current", Number(row.dataset.place) === rule.place);
  }
}

function clearFilter() {
  for (const id of ["search", "feature", "conclusion", "bound"]) byId(id).value = "";
  refilter();
}

function reveal(rule) {
  if (!view.rules.includes(rule)) clearFilter();
  turnTo(Math.floor(view.rules.indexOf(rule) / PAGE));
  openCard(rule);
  rowOf(rule).focus({ preventScroll: true });
  rowOf(rule).scrollIntoView({ block: "center" });
}

function offerChoices() {
  const used = new Set(items.map((item) => item.place));
  const concluded = new Set(rules.map((rule) => rule.conclusion[0]));
  data.columns.forEach(({ name }, place) => {
    if (used.has(place) && place !== data.target) byId("feature").add(new Option(name, place));
  });
  items.forEach((item, number) => {
    const name = item.column && item.place === data.target ? item.term : item.text;
    if (concluded.has(item)) byId("conclusion").add(new Option(name, number));
  });
}

function showRules() {
  offerChoices();
  byId("filters").addEventListener("input", ({ target }) => {
    if (target.id === "measure") byId("bound").value = "";
    refilter();
  });
  NARROW.onchange = putCardBack;
  byId("clear-filter").onclick = clearFilter;
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).onclick = () => {
      if (byId(id).getAttribute("aria-disabled") === "true") return;
      turnTo(view.page + step);
      choose(view.rules[view.page * PAGE]);
      byId("rule-table").tHead.scrollIntoView({ block: "nearest" });
    };
  }
  byId("download").onclick = () => download(view.rules);
  for (const button of document.querySelectorAll("[data-sort]")) {
    const { sort } = button.dataset;
    button.onclick = () => {
      const bestFirst = [undefined, "p"].includes(kindOf(sort)) ? 1 : -1;
      Object.assign(view, { sort, direction: sort === view.sort ? -view.direction : bestFirst });
      refilter();
    };
  }
  for (const link of document.querySelectorAll("[data-rule]")) {
    link.onclick = (event) => {
      event.preventDefault();
      history.pushState(null, "", link.hash); // so that Back returns to the finding
      reveal(rules[link.dataset.rule]);
    };
  }
  refilter();
}

if (rules.length) showRules();
