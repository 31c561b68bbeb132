// A day and an hour, as the clocks at a place show them.

import { get } from "../api.js";

export const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const DAY_MS = 86_400_000;
const zones = new Map();

export async function zoneAt({ lat, lon }, signal) {
  const key = `${lat},${lon}`;
  if (!zones.has(key)) zones.set(key, (await get("admin/console/zone", { lat, lon }, signal)).zone);
  return zones.get(key);
}

export const clock = (hour) => `${String(hour).padStart(2, "0")}:00`;

function offsetAt(time, timeZone) {
  const text = new Date(time).toLocaleString("en", { timeZone, timeZoneName: "longOffset" });
  return text.match(/[+-]\d\d:\d\d/)?.[0] ?? "Z";
}

/** The coming such day, in ISO 8601 with the zone's offset. */
export function instantOf(day, hour, zone) {
  const date = new Date(Date.now() + DAY_MS * ((DAYS.indexOf(day) - new Date().getUTCDay() + 7) % 7));
  const local = `${date.toISOString().slice(0, 10)}T${clock(hour)}`;
  // Twice, since the clocks may change between that hour in UTC and that hour there.
  return local + offsetAt(local + offsetAt(`${local}Z`, zone), zone);
}
