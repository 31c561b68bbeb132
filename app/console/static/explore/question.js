// What the address asks, and the request that asks it.

import { route } from "../api.js";
import { DAYS, instantOf } from "./time.js";

const K = 10;
const MODES = ["recommendations", "next", "tour", "history"];
/** In place of a position: wherever this user goes most. */
export const USUAL = "usual";

export function readQuestion(params) {
  const user = params.get("user") || null; // null for a visitor, who has `picks` and `dismissed`
  const modes = user === null ? ["history"] : MODES;
  const mode = modes.find((mode) => mode === params.get("mode")) ?? "recommendations";
  const [here, day] = [params.get("here"), params.get("day")];
  return {
    user,
    mode,
    picks: params.getAll("pick"),
    dismissed: params.getAll("dismissed"),
    subject: params.get("place"), // the place whose card and similar ones are shown
    // A tour has a pin of its own, which goes when the tour does.
    pin: mode === "tour" ? (params.get("start") ?? here ?? USUAL) : mode === "history" ? null : here,
    radius: params.get("radius"),
    category: params.getAll("category"),
    group: params.getAll("group"),
    tag: params.getAll("tag"),
    price: params.get("price"),
    day: day === "now" || DAYS.includes(day) ? day : null,
    hour: Math.min(Math.abs(parseInt(params.get("hour") ?? 9)) || 0, 23),
    closed: params.has("closed"),
    stops: params.get("stops") ?? 5,
    walk: params.get("walk") ?? 3,
    rows: Number(params.get("rows")) || 50,
  };
}

/** `position` is where the pin is, and `zone` the time zone there. */
export function requestFor(question, position, zone) {
  const { user, mode, subject, day } = question;
  const some = (list) => (list.length ? list : undefined);
  const filters = {
    ...position,
    radius_km: (position && Number(question.radius)) || undefined,
    category: some(question.category),
    group: some(question.group),
    tag: some(question.tag),
    max_price: Number(question.price) || undefined,
    at: DAYS.includes(day) ? instantOf(day, question.hour, zone) : (day ?? undefined),
    include_closed: question.closed || undefined,
    exclude: some(question.dismissed),
  };
  if (subject) return { path: route`pois/${subject}/similar`, query: { k: K, user_id: user, ...filters } };
  if (user === null) return { method: "POST", path: "recommendations", body: { visited: question.picks, k: K, ...filters } };
  if (mode === "history") return { path: route`users/${user}/checkins` };
  const own = mode === "tour" ? { stops: question.stops, max_km: question.walk } : { k: K };
  return { path: route`users/${user}/${mode}`, query: { ...own, ...filters } };
}

export const writePosition = ({ lat, lng }) => `${lat.toFixed(5)},${lng.toFixed(5)}`;

export function readPosition(text) {
  const [lat, lon] = (text ?? "").split(",").map(parseFloat);
  return Math.abs(lat) <= 90 && Math.abs(lon) <= 180 ? { lat, lon } : null;
}
