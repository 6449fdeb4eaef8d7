// The model's prediction for typed values, as farm/models computes it, beside an average patient's.
// That is one of whom nothing is known, so that each condition takes its mean degree.
const { model } = data;
const LEAST_EFFECT = 0.005;

function degree({ at, degrees, if_missing }, value = null) {
  if (value === null) return if_missing;
  return at ? along(at, degrees, value) : degrees[value];
}

function predict(values) {
  const scores = [...model.base];
  const degrees = model.rules.map((rule) => {
    const fired = rule.conditions.reduce((all, c) => all * degree(c, values.get(c.column)), 1);
    scores[rule.concluded] += fired * rule.weight;
    return fired;
  });
  if (model.curves) return { degrees, risks: risksOver(model.curves, scores[0]) };
  const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
  return { degrees, risks: odds.map((own) => own / sum(odds)) };
}

// The place in `risks` that the card leads with: the horizon, the positive class or the likeliest.
const leading = ({ risks }) => model.lead ?? risks.indexOf(Math.max(...risks));

function classMeters({ risks }, lead) {
  return html("dl", { class: "meters" }, risks.flatMap((share, at) => [
    html("dt", {}, model.classes[at]),
    html("dd", {}, html("i", { style: `width: ${100 * share}%`, class: at === lead ? "" : "base" })),
    html("dd", { "data-probability": share }, percent(share)),
  ]));
}

function riskCard(own, average, remarks) {
  const lead = leading(own);
  const title = model.curves
    ? `Predicted risk by ${data.horizon} (${data.time})`
    : `${model.lead === null ? "Likeliest class:" : "Predicted risk:"} ${model.classes[lead]}`;
  return [
    html("h3", {}, title),
    html("p", { class: "big", "data-risk": own.risks[lead] }, percent(own.risks[lead])),
    html("p", { class: "note" }, `With every value average, it is ${percent(average.risks[lead])}. Among all cases it was ${percent(model.observed[model.curves ? 0 : lead])}.`),
    ...remarks.map((remark) => html("p", { class: "alert" }, remark)),
    model.curves ? curveChart(model.curves, own.risks, average.risks) : classMeters(own, lead),
  ];
}

// A rule counts as much by firing less than usual as by firing more.
function reasons(own, average) {
  const changes = model.rules.map((rule, at) => {
    const isFor = model.curves || rule.concluded === leading(own);
    return { rule, at, effect: (own.degrees[at] - average.degrees[at]) * rule.weight * (isFor ? 1 : -1) };
  }).sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
  const row = ({ rule, at, effect }) => html("tr", { "data-effect": effect },
    html("td", {}, `IF ${rule.antecedent} THEN `, html("b", {}, rule.consequent),
      own.degrees[at] < average.degrees[at] ? html("small", {}, own.degrees[at] ? "Fires less than on average" : "Does not fire") : []),
    [own.degrees[at].toFixed(2), average.degrees[at].toFixed(2), Math.exp(effect).toFixed(2)].map((words) => cell(words)));
  const names = ["degree", "average", model.curves ? "hazard ×" : "odds ×"];
  const tables = [["raised", 1], ["lowered", -1]].flatMap(([id, sign]) => {
    const rows = changes.filter(({ effect }) => sign * effect >= LEAST_EFFECT).map(row);
    const heads = html("tr", {}, head(`what ${id} it`), names.map((name) => head(name, { class: "n" })));
    return rows.length ? [html("table", { class: "plain", id }, heads, rows)] : [];
  });
  return tables.length ? tables : [html("p", {}, "No rule sets this patient apart from an average one.")];
}

function showPatient() {
  const [form, conditions] = [byId("patient-form"), model.rules.flatMap((rule) => rule.conditions)];
  const fields = data.columns.flatMap((column, number) => {
    const own = conditions.filter((condition) => condition.column === column.name);
    return own.length ? [field(column, own, number)] : [];
  });
  const average = predict(new Map());
  function say(words) {
    byId("risk").replaceChildren();
    byId("fired").replaceChildren(html("p", {}, words));
  }
  function update() {
    const readings = fields.map(({ read }) => read());
    const unknown = readings.filter(({ value }) => value === null).length;
    if (readings.some(({ value }) => Number.isNaN(value))) return say("Correct the marked value to see a risk.");
    const remarks = readings.map(({ remark }) => remark).filter(Boolean);
    if (unknown && unknown === fields.length && !remarks.length) return say("No value has been typed, so there is no risk to show.");
    const own = predict(new Map(fields.map(({ name }, at) => [name, readings[at].value])));
    const assumed = html("p", { class: "note warn" }, `Not known, and taken as average: ${unknown} of ${fields.length} values.`);
    byId("risk").replaceChildren(...riskCard(own, average, remarks), ...(unknown ? [assumed] : []));
    return byId("fired").replaceChildren(...reasons(own, average));
  }
  form.querySelector(".fields").append(...fields.map(({ label }) => label));
  form.oninput = update;
  form.onreset = () => setTimeout(update);
  form.onsubmit = (event) => event.preventDefault();
  update();
}
