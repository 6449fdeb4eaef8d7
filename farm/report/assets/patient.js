// The rule classifier's prediction for typed values, as farm/models/additive/inference.py computes it.
const { model } = data;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const BOUND = String.raw`(-?(?:\d+(?:\.\d+)?|\.\d+))`;
const CLOSED = new RegExp(`^${BOUND} ?(?:[-–—]|to) ?${BOUND}$`, "i");
const OPEN = new RegExp(String.raw`^(?:([<>]=?|[≤≥]) ?${BOUND}|${BOUND} ?\+)$`);

// A number, or the value that stands for a range; null where empty, NaN where unreadable.
function quantity(typed, column) {
  if (!typed) return null;
  const listed = column.ranges.find(([name]) => name === typed);
  if (listed) return listed[1];
  if (NUMBER.test(typed)) return Number.isFinite(Number(typed)) ? Number(typed) : NaN;
  const [closed, open] = [CLOSED.exec(typed), OPEN.exec(typed)];
  if (closed) return Number(closed[1]) <= Number(closed[2]) ? (Number(closed[1]) + Number(closed[2])) / 2 : NaN;
  if (!open) return NaN;
  const bound = open[2] ?? open[3];
  const halfDigit = 0.5 * 10 ** -(bound.split(".")[1] ?? "").length;
  return Number(bound) + halfDigit * ({ "<": -1, ">": 1 }[open[1]] ?? 0);
}

function degree(condition, value) {
  const { at, degrees } = condition;
  if (value === null) return condition.if_missing;
  if (!at) return degrees[value];
  const next = at.findIndex((centre) => value < centre);
  if (next <= 0) return degrees.at(next);
  const along = (value - at[next - 1]) / (at[next] - at[next - 1]);
  return degrees[next - 1] + along * (degrees[next] - degrees[next - 1]);
}

function predict(values) {
  const scores = [...model.base];
  const fired = model.rules.map((rule) => {
    const strength = rule.conditions.reduce((all, c) => all * degree(c, values.get(c.column)), 1);
    scores[rule.concluded] += strength * rule.weight;
    const assumed = rule.conditions.some((c) => values.get(c.column) === null);
    return { rule, strength, assumed, adds: Math.abs(strength * rule.weight) };
  });
  const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
  return [odds.map((own) => own / sum(odds)), fired.filter(({ strength }) => strength > 0)];
}

// Rare categories have no names here, so those that every rule treats alike are offered as one.
function categoryField(conditions) {
  const select = html("select", {}, new Option("Not known", ""));
  const rare = new Map();
  conditions[0].in.forEach((name, at) => {
    const treatment = conditions.map(({ degrees }) => degrees[at]).join();
    if (!model.hidden.includes(name)) select.add(new Option(name, at));
    else if (!rare.has(treatment)) rare.set(treatment, new Option(name, at));
  });
  if (rare.size === 1) [...rare.values()][0].text = "A rare category";
  select.append(...rare.values());
  return select;
}

function field(column, conditions, number) {
  const hint = html("small");
  const categorical = !conditions[0].at;
  const control = categorical ? categoryField(conditions) : html("input", { type: "text", placeholder: "Not known" });
  const label = html("label", {}, html("span", {}, column.name), control, hint);
  control.dataset.column = column.name;
  if (column.ranges.length) {
    control.setAttribute("list", `ranges-${number}`);
    label.append(html("datalist", { id: `ranges-${number}` }, column.ranges.map(([name]) => new Option(name))));
  }
  function read() {
    if (categorical) return control.value === "" ? null : Number(control.value);
    const value = quantity(control.value.trim(), column);
    const [low, high] = column.ranges.length ? [column.edges[0], column.edges.at(-1)] : column.usual;
    const usual = column.ranges.length ? `${column.ranges[0][0]} to ${column.ranges.at(-1)[0]}` : `${short(low)} to ${short(high)}`;
    const unusual = value !== null && (value < low || value > high);
    hint.textContent = Number.isNaN(value)
      ? "Type a number such as 12.5, or a range such as 10-14."
      : `${unusual ? "Outside the usual" : "Usually"} ${usual}`;
    hint.className = Number.isNaN(value) || unusual ? "warn" : "";
    control.setAttribute("aria-invalid", Number.isNaN(value));
    return value;
  }
  return { label, read, name: column.name };
}

function showRisk(shares, unknown, asked) {
  const lead = model.positive ?? shares.indexOf(Math.max(...shares));
  const meters = shares.flatMap((share, at) => [
    html("dt", {}, model.classes[at]),
    html("dd", {}, html("i", { style: `width: ${100 * share}%`, class: at === lead ? "" : "base" })),
    html("dd", { "data-probability": share }, percent(share)),
  ]);
  byId("risk").replaceChildren(
    html("h3", {}, `${model.positive === null ? "Likeliest class:" : "Predicted risk:"} ${model.classes[lead]}`),
    html("p", { class: "big" }, percent(shares[lead])),
    html("p", { class: "note" }, `${percent(model.shares[lead])} of all cases are in this class.`),
    html("p", { class: "note warn" }, unknown ? `Not known, and taken as typical: ${unknown} of ${asked} values.` : ""),
    html("dl", { class: "meters" }, meters));
}

function showFired(fired) {
  const rows = fired.sort((a, b) => b.adds - a.adds).map(({ rule, strength, assumed, adds }) =>
    html("tr", {},
      html("td", {}, `IF ${rule.conditions.map((c) => `${c.column} is ${c.term}`).join(" AND ")} THEN `,
        html("b", {}, rule.consequent), assumed ? html("small", {}, "Uses a value that is not known") : ""),
      html("td", { class: "n" }, strength.toFixed(2)), html("td", { class: "n" }, adds.toFixed(2))));
  const head = html("tr", {}, html("th", {}, "rules that fire"), html("th", { class: "n" }, "degree"), html("th", { class: "n" }, "adds"));
  byId("fired").replaceChildren(rows.length ? html("table", { class: "plain" }, head, rows) : html("p", {}, "No rule fires."));
}

function showPatient() {
  const [form, conditions] = [byId("patient-form"), model.rules.flatMap((rule) => rule.conditions)];
  const fields = data.columns.flatMap((column, number) => {
    const own = conditions.filter((condition) => condition.column === column.name);
    return own.length ? [field(column, own, number)] : [];
  });
  function update() {
    const values = new Map(fields.map(({ name, read }) => [name, read()]));
    const say = (words) => byId("fired").replaceChildren(html("p", {}, words));
    if ([...values.values()].some(Number.isNaN)) {
      byId("risk").replaceChildren();
      return say("Correct the marked value to see a risk.");
    }
    const [shares, fired] = predict(values);
    const unknown = [...values.values()].filter((value) => value === null).length;
    showRisk(shares, unknown, fields.length);
    byId("risk").hidden = unknown > 0 && unknown === fields.length;
    return byId("risk").hidden ? say("Type a value to see the predicted risk.") : showFired(fired);
  }
  form.querySelector(".fields").append(...fields.map(({ label }) => label));
  form.oninput = update;
  form.onreset = () => setTimeout(update);
  form.onsubmit = (event) => event.preventDefault();
  update();
}

if (model) showPatient();
