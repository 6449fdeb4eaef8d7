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

function quantity(typed, { ranges, unit, missing }) {
  if (!typed || missing.includes(typed)) return null;
  const listed = ranges.find(([name]) => name === typed);
  if (listed) return listed[1];
  const bare = unit && typed.endsWith(unit) ? typed.slice(0, -unit.length).trim() : typed;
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
    hint.textContent = Number.isNaN(value)
      ? "Type a number such as 12.5, or a range such as 10-14."
      : `${unusual ? "Outside the usual" : "Usually"} ${usual}`;
    hint.className = Number.isNaN(value) || unusual ? "warn" : "";
    control.setAttribute("aria-invalid", Number.isNaN(value));
    if (typed && value === null) return { value, remark: `${column.name}: ${typed} is a code for unknown, and was taken as such.` };
    const remark = `${column.name}: ${typed} is outside the usual ${usual}, so check it.`;
    return { value, remark: unusual && `${remark} ${treatment(value, conditions)}` };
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
