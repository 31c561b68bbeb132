// Names on the backdrop: of regions from afar, and of places from close by.

import { colour } from "../dom.js";

const MOST_TRIED = 600;
const MOST_LABELS = 60;
const CLOSE_PIXELS = 160;

/** `landPixels` is the length on screen of a short walk. */
export function writeLabels(pen, spots, landPixels) {
  const close = landPixels > CLOSE_PIXELS || spots.length < MOST_LABELS;
  const labels = close ? placeLabels(spots) : regionLabels(spots);
  const family = getComputedStyle(document.body).fontFamily;
  Object.assign(pen, {
    font: close ? `11px ${family}` : `600 11px ${family}`,
    letterSpacing: close ? "0px" : "1.5px",
    fillStyle: close ? colour("muted") : "#c3cddd",
    strokeStyle: "#131b29",
    lineWidth: 4,
    lineJoin: "round",
    textAlign: "center",
  });
  const written = [];
  for (const { text, x, y } of labels.slice(0, MOST_TRIED)) {
    const half = pen.measureText(text).width / 2 + 10;
    if (written.some((o) => Math.abs(o.x - x) < o.half + half && Math.abs(o.y - y) < 34)) continue;
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
    if (written.push({ x, y, half }) === MOST_LABELS) break;
  }
}

const placeLabels = (spots) =>
  spots
    .filter(({ place }) => place.name)
    .map(({ place, x, y }) => ({ text: place.name.slice(0, 30), x, y: y + 16 }));

function regionLabels(spots) {
  const regions = new Map();
  for (const { place, x, y } of spots) {
    if (!place.region) continue;
    const sum = regions.get(place.region) ?? { x: 0, y: 0, count: 0 };
    regions.set(place.region, { x: sum.x + x, y: sum.y + y, count: sum.count + 1 });
  }
  return [...regions]
    .sort(([, a], [, b]) => b.count - a.count)
    .map(([name, { x, y, count }]) => ({ text: name.slice(0, 30).toUpperCase(), x: x / count, y: y / count }));
}
