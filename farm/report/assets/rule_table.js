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
  const [phrases, bound] = [searched(byId("search").value), readBound(kindOf(name) === "share")];
  const { sort, direction } = view;
  view.rules = rules
    .filter((rule) =>
      phrases.every((matches) => rule.items.some((item) => matches.has(item))) &&
      (!feature || rule.items.some((item) => item.place === Number(feature))) &&
      (!conclusion || rule.conclusion[0] === items[conclusion]) &&
      (Number.isNaN(bound) || (atMost ? rule[name] <= bound : rule[name] >= bound * (1 - 1e-12))))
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
    choose(rule);
    byId("rule-detail").scrollIntoView({ block: "nearest" });
  });
  row.addEventListener("keydown", (event) => {
    if (event.key === "Enter") row.click();
  });
  return row;
}

function turnTo(page) {
  const [start, total] = [(view.page = page) * PAGE, view.rules.length];
  const shown = view.rules.slice(start, start + PAGE);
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
  for (const row of document.querySelectorAll("#rule-table tbody tr")) {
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
  choose(rule);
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
  byId("clear-filter").onclick = clearFilter;
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).onclick = () => {
      if (byId(id).getAttribute("aria-disabled") === "false") turnTo(view.page + step);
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
      reveal(rules[link.dataset.rule]);
    };
  }
  refilter();
}
