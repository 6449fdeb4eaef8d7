// A typed patient's risk over time. The library has traced the curves of evenly spaced scores, as
// cumulative hazards. In a Cox model their logarithms lie on a straight line along the score.
function risksOver({ scores, hazards }, score) {
  const between = (low, high, share) => low ** (1 - share) * high ** share;
  return hazards.map((own) => -Math.expm1(-along(scores, own, score, between)));
}

function curveChart({ times, ticks, rising }, own, average) {
  const [left, right, top, bottom] = [40, WIDTH - 14, 8, 150];
  const x = (time) => left + ((right - left) * time) / (times.at(-1) || 1);
  const y = (share) => bottom - (bottom - top) * share;
  const line = (risks, kind) =>
    svg("polyline", { class: kind, points: risks.map((risk, at) => [x(times[at]), y(rising ? risk : 1 - risk)]).join(" ") });
  const parts = [
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
      svg("line", { x1: left, x2: right, y1: y(share), y2: y(share), class: "grid" }),
      text(left - 5, y(share) + 4, `${100 * share}%`, "end"),
    ]),
    ...ticks.map((tick) => text(x(tick), bottom + 14, short(tick))),
    text((left + right) / 2, bottom + 28, cut(data.time, 48)),
    svg("line", { x1: x(data.horizon), x2: x(data.horizon), y1: top, y2: bottom, class: "leader" }),
    line(average, "average"), line(own, "own"),
  ];
  const title = `${rising ? "Risk of the event" : "Free of the event"}: this patient, and an average one (dashed)`;
  return html("figure", { class: "chart", id: "own-curve" }, html("figcaption", {}, title),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${bottom + 34}`, role: "img", "aria-label": title }, parts));
}
