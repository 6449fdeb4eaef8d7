// The form's fields. Each reads its value as the library would: null if missing, NaN if unreadable.
const BOUND = String.raw`(-?(?:\d+(?:\.\d+)?|\.\d+))`;
const CLOSED = new RegExp(`^${BOUND} ?(?:[-–—]|to) ?${BOUND}$`, "i");
const OPEN = new RegExp(String.raw`^(?:([<>]=?|[≤≥]) ?${BOUND}|${BOUND} ?\+)$`);

function midpoint(range) {
  const [closed, open] = [CLOSED.exec(range), OPEN.exec(range)];
  if (closed) return Number(closed[1]) <= Number(closed[2]) ? (Number(closed[1]) + Number(closed[2])) / 2 : NaN;
  if (!open) return NaN;
  const bound = open[2] ?? open[3];
  const halfDigit = 0.5 * 10 ** -(bound.split(".")[1] ?? "").length;
  return Number(bound) + halfDigit * ({ "<": -1, ">": 1 }[open[1]] ?? 0);
}

const withoutUnit = (typed, { unit }) => (unit && typed.endsWith(unit) ? typed.slice(0, -unit.length).trim() : typed);

function quantity(typed, column) {
  const { ranges, missing } = column;
  if (!typed || missing.includes(typed)) return null;
  const listed = ranges.find(([name]) => name === typed);
  if (listed) return listed[1];
  const bare = withoutUnit(typed, column);
  const number = readNumber(bare);
  if (Number.isNaN(number)) return midpoint(bare);
  return missing.some((code) => readNumber(code) === number) ? null : number;
}

// Beyond the last bend of every condition, all values count the same.
function treatment(value, conditions) {
  const bends = conditions.flatMap(({ at, degrees }) =>
    at.filter((_, k) => [degrees[k - 1], degrees[k + 1]].some((beside) => beside !== undefined && beside !== degrees[k])));
  const [first, last] = [Math.min(...bends), Math.max(...bends)];
  if (value >= first && value <= last) return "It was used as typed.";
  const rounded = (number) => short(Number(number.toPrecision(3)));
  return `It counts the same as any value ${value < first ? `below ${rounded(first)}` : `above ${rounded(last)}`}.`;
}

function quantityField(column, conditions, number) {
  const [control, hint] = [html("input", { type: "text", placeholder: "Not known" }), html("small")];
  const { ranges, usual: [low, high] } = column;
  const usual = ranges.length ? `${ranges[0][0]} to ${ranges.at(-1)[0]}` : `${short(low)} to ${short(high)} ${column.unit}`.trim();
  const list = html("datalist", { id: `ranges-${number}` }, ranges.map(([name]) => new Option(name)));
  if (ranges.length) control.setAttribute("list", list.id);
  function read() {
    const typed = control.value.trim();
    const value = quantity(typed, column);
    const unusual = value !== null && (value < low || value > high);
    const cure = typed.includes(",")
      ? "A comma could mark thousands or decimals: leave it out, or use a point."
      : "Type a number such as 12.5, or a range such as 10-14.";
    hint.textContent = Number.isNaN(value) ? cure : `${unusual ? "Outside the usual" : "Usually"} ${usual}`;
    hint.className = Number.isNaN(value) || unusual ? "warn" : "";
    control.setAttribute("aria-invalid", Number.isNaN(value));
    const remarks = [
      typed && value === null && `${typed} is a code for unknown, and was taken as such.`,
      value !== null && value !== readNumber(withoutUnit(typed, column)) && `${typed} was read as ${short(value)}.`,
      unusual && `${typed} is outside the usual ${usual}, so check it. ${treatment(value, conditions)}`,
    ];
    return { value, remarks: remarks.filter(Boolean).map((remark) => `${column.name}: ${remark}`) };
  }
  return { control, read, beside: [hint, list] };
}

// Rare categories have no names here, so those that every rule treats alike are offered as one.
function categoryField(_, conditions) {
  const control = html("select", {}, new Option("Not known", ""));
  const rare = new Map();
  conditions[0].in.forEach((name, at) => {
    const degrees = conditions.map((condition) => condition.degrees[at]).join();
    if (!data.model.hidden.includes(name)) control.add(new Option(name, at));
    else if (!rare.has(degrees)) control.add(rare.set(degrees, new Option(name, at)).get(degrees));
  });
  if (rare.size === 1) [...rare.values()][0].text = "A rare category";
  return { control, read: () => ({ value: control.value === "" ? null : Number(control.value) }), beside: [] };
}

function field(column, conditions, number) {
  const { control, read, beside } = (conditions[0].at ? quantityField : categoryField)(column, conditions, number);
  control.dataset.column = column.name;
  return { label: html("label", {}, html("span", {}, column.name), control, beside), read, name: column.name };
}

// The model's prediction for typed values, as farm/models computes it, beside an average patient's.
// That is one of whom nothing is known, so that each condition takes its mean degree.
const answer = {
  noun: "risk",
  text: percent,
  roughText: roughPercent,
  effect: (change) => Math.exp(change).toFixed(2),
  leastEffect: 0.005,
  ...outcome.answer,
};

function degree({ at, degrees, if_missing }, value = null) {
  if (value === null) return if_missing;
  return at ? along(at, degrees, value) : degrees[value];
}

function predict(values) {
  const degrees = model.rules.map((rule) => rule.conditions.reduce((all, c) => all * degree(c, values.get(c.column)), 1));
  return { degrees, risks: outcome.risks(degrees.map((fired, at) => fired * model.rules[at].weight)) };
}

// With most values unknown, the answer is a guess, and no figure has a decimal.
function riskCard({ risks }, average, remarks, unknown, asked) {
  const [lead, isGuess] = [outcome.lead(risks), unknown > asked / 2];
  const text = isGuess ? answer.roughText : answer.text;
  return [
    html("h3", {}, outcome.title(lead)),
    html("p", { class: "big", "data-risk": risks[lead] }, isGuess ? html("span", {}, "A guess: about ") : [], text(risks[lead])),
    ...(unknown ? [html("p", { class: "warn", id: "assumed" }, `Not known, and taken as average: ${unknown} of ${asked} values.`)] : []),
    html("p", { class: "note" }, `With every value average, it is ${text(average.risks[lead])}. Among all cases it was ${text(outcome.observed(lead))}.`),
    ...remarks.map((remark) => html("p", { class: "alert" }, remark)),
    outcome.chart({ risks, average: average.risks, lead, text }),
  ];
}

// A rule counts as much by firing less than usual as by firing more.
function reasons(patient, average) {
  const changes = model.rules.map((rule, at) => {
    const sign = outcome.sign(rule, outcome.lead(patient.risks));
    return { rule, at, effect: (patient.degrees[at] - average.degrees[at]) * rule.weight * sign };
  }).sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
  const row = ({ rule, at, effect }) => html("tr", { "data-effect": effect },
    html("td", {}, `IF ${rule.antecedent} THEN `, html("b", {}, rule.consequent),
      patient.degrees[at] < average.degrees[at] ? html("small", {}, patient.degrees[at] ? "Fires less than on average" : "Does not fire") : []),
    [patient.degrees[at].toFixed(2), average.degrees[at].toFixed(2), answer.effect(effect)].map((words) => cell(words)));
  const names = ["degree", "average", outcome.factor];
  const tables = [["raised", 1], ["lowered", -1]].flatMap(([id, sign]) => {
    const rows = changes.filter(({ effect }) => sign * effect >= answer.leastEffect).map(row);
    const heads = html("tr", {}, head(`what ${id} it`), names.map((name) => head(name, { class: "n" })));
    return rows.length ? [html("table", { class: "plain", id }, heads, rows)] : [];
  });
  return tables.length ? tables : [html("p", {}, "No rule sets this patient apart from an average one.")];
}

function showPatient() {
  const [form, conditions] = [byId("patient-form"), model.rules.flatMap((rule) => rule.conditions)];
  const fields = data.columns.flatMap((column, number) => {
    const asked = conditions.filter((condition) => condition.column === column.name);
    return asked.length ? [field(column, asked, number)] : [];
  });
  const average = predict(new Map());
  function say(words) {
    byId("risk").replaceChildren();
    byId("fired").replaceChildren(html("p", {}, words));
  }
  function update() {
    const readings = fields.map(({ read }) => read());
    const unknown = readings.filter(({ value }) => value === null).length;
    if (readings.some(({ value }) => Number.isNaN(value))) return say(`Correct the marked value to see a ${answer.noun}.`);
    const remarks = readings.flatMap((reading) => reading.remarks ?? []);
    if (unknown && unknown === fields.length && !remarks.length) return say(`No value has been typed, so there is no ${answer.noun} to show.`);
    const patient = predict(new Map(fields.map(({ name }, at) => [name, readings[at].value])));
    byId("risk").replaceChildren(...riskCard(patient, average, remarks, unknown, fields.length));
    return byId("fired").replaceChildren(...reasons(patient, average));
  }
  form.querySelector(".fields").append(...fields.map(({ label }) => label));
  form.oninput = update;
  form.onreset = () => setTimeout(update);
  form.onsubmit = (event) => event.preventDefault();
  update();
}

if (model) showPatient();
