// The scripts are joined into one module, this one first and then the outcome's.
// Users' text only ever becomes text nodes.
const data = JSON.parse(document.getElementById("payload").textContent);
const { model } = data;
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}
const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const counted = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });
const cut = (text, width) => (text.length > width ? `${text.slice(0, width - 1)}…` : text);
const signs = (span) => span.replace("<=", "≤").replace(">=", "≥");
const cell = (...words) => html("td", { class: "n" }, ...words);
const head = (words, more = {}) => html("th", more, words);

// Straight lines through `heights` at the rising `places`, level beyond the ends.
function along(places, heights, value, between = (low, high, share) => low + share * (high - low)) {
  const next = places.findIndex((place) => value < place);
  if (next <= 0) return heights.at(next);
  return between(heights[next - 1], heights[next], (value - places[next - 1]) / (places[next] - places[next - 1]));
}

// With a decimal point or comma. NaN for anything else, and for 1,000, which could be either.
function readNumber(typed) {
  const plain = /^[-+]?[1-9]\d{0,2},\d{3}$/.test(typed) ? typed : typed.replace(",", ".").replace("−", "-");
  const number = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
  return Number.isFinite(number) ? number : NaN;
}

function short(number) {
  const rounded = Number(number.toPrecision(12));
  const [plain, scientific] = [String(rounded), rounded.toExponential()];
  return plain.length > scientific.length + 3 ? scientific : plain;
}

// Only all or none reads as 100% or 0%.
function percent(share) {
  if (Number.isNaN(share)) return "–";
  if (share > 0 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

const roughPercent = (share) => `${Math.min(99, Math.max(1, Math.round(100 * share)))}%`;

// A ratio's limits have as many digits as the ratio itself.
const ratio = (value, like = value) => (Number.isNaN(value) ? "–" : value === Infinity ? "∞" : value.toFixed(like > 3 ? 1 : 2));

const interval = (rule, name, format) =>
  `${format(rule[name])} (95% interval ${format(rule[`${name}_low`])} to ${format(rule[`${name}_high`])})`;

const ratioInterval = (rule, name) => interval(rule, name, (value) => ratio(value, rule[name]));

// Paper cannot be clicked, so what is folded opens for printing.
function unfoldForPrint() {
  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...closed, ...document.querySelectorAll("details:not([open])")];
    for (const node of closed) node.open = true;
  });
  addEventListener("afterprint", () => {
    for (const node of closed.splice(0)) node.open = false;
  });
}

unfoldForPrint();
