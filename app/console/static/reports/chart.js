// Charts that stretch to their box. The axes' text is HTML, so that it does not stretch too.

import { h, svg } from "../dom.js";

/** The next round number, such as 40 or 0.25, whose half is round too. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= value);
}

function chart(description, top, ends, shapes) {
  const tick = (value) => h("span", {}, value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }));
  const rules = [0, 50, 100].map((y) => svg("line", { class: "rule", x1: 0, x2: 100, y1: y, y2: y }));
  return h(
    "figure",
    { class: "chart" },
    h("div", { class: "y" }, [top, top / 2, 0].map(tick)),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": description }, rules, shapes),
    h("div", { class: "x" }, ends.map((end) => h("span", {}, end))),
  );
}

/** `bars` are `{ label, value }`. */
export function barChart(description, bars) {
  const top = roundUp(Math.max(...bars.map((bar) => bar.value), 2));
  const width = 100 / bars.length;
  const shapes = bars.map(({ label, value }, index) => {
    const height = (100 * value) / top;
    const box = { x: (index + 0.12) * width, width: 0.76 * width, y: 100 - height, height };
    return svg("rect", box, svg("title", {}, `${label}: ${value.toLocaleString("en", { maximumFractionDigits: 1 })}`));
  });
  return chart(description, top, [bars[0].label, bars.at(-1).label], shapes);
}

/** `points` are `[epoch, value]`. */
export function curveChart(description, points) {
  const top = roundUp(Math.max(...points.map(([, value]) => value)));
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const line = points.map(([x, y]) => `${(100 * (x - first)) / (last - first)},${100 - (100 * y) / top}`).join(" ");
  const shapes = [svg("polygon", { points: `0,100 ${line} 100,100` }), svg("polyline", { points: line })];
  return chart(description, top, [`Epoch ${first}`, `Epoch ${last}`], shapes);
}
