// Numbers, times and places in words.

const NONE = "–";
const UNITS = [["year", 31_557_600], ["day", 86_400], ["hour", 3600], ["minute", 60]];

export const count = (n) => n?.toLocaleString("en") ?? NONE;
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? NONE : `${(100 * share).toFixed(1)}%`);
export const fixed = (n, digits) => n?.toFixed(digits) ?? NONE;
export const nameOf = (place) => place.name || place.category || `Place ${place.poi_id}`;

export const distance = (km) =>
  km < 0.995 ? `${Math.round(km * 100) * 10} m` : `${km.toFixed(km < 100 ? 1 : 0)} km`;

export const day = (time) => new Date(time).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });

export const moment = (time, timeZone) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short", hourCycle: "h23", timeZone });

/** A spelling to match by, without letter case or accents. */
export const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f'’]/g, "").toLowerCase().trim();

/** Those of the facts that are known, on one line. */
export const facts = (...parts) => parts.filter(Boolean).join(" · ");

export function age(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? [];
  return unit ? `${plural(Math.floor(seconds / size), unit)} ago` : "just now";
}
