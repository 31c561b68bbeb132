// Reads a history, and changes one. A real user's changes only after a confirmation.

import { get, route, send, session } from "../api.js";
import { nameOf } from "../format.js";
import { confirmed } from "../notices.js";

const NEWEST = 5000;

/** `visits` are places with a `count`, the latest first. */
export async function readHistory({ user, picks }, signal) {
  const { total, items } =
    user === null
      ? { total: picks.length, items: picks.toReversed() }
      : await get(route`users/${user}/checkins`, { limit: NEWEST }, signal);
  const visits = new Map();
  for (const item of items) {
    visits.set(item.poi_id, { ...item, count: (visits.get(item.poi_id)?.count ?? 0) + (item.visits ?? 1) });
  }
  return { total, visits: [...visits.values()] };
}

const allowed = (title, text, verb) => session.demo || confirmed(title, text, verb);

// Each change returns the function that undoes it, or nothing if it was called off.

export async function checkIn(question, place) {
  const { user } = question;
  if (user === null) return add(question, "picks", place);
  const warning = `This stores a real check-in at ${nameOf(place)} in the history of ${user}, and changes what your app shows them.`;
  if (!(await allowed("Check in for a real user?", warning, "Store the check-in"))) return;
  const receipt = await send({ method: "POST", path: "checkins", body: { user_id: user, poi_id: place.poi_id } });
  return () => send({ method: "DELETE", path: route`users/${user}/checkins/${receipt.checkin_ids[0]}` });
}

export async function dismiss(question, place) {
  const { user } = question;
  if (user === null) return add(question, "dismissed", place.poi_id);
  const warning = `This takes ${nameOf(place)} out of every list that your app shows ${user}.`;
  if (!(await allowed("Dismiss for a real user?", warning, "Store the dismissal"))) return;
  await sendFeedback(user, { poi_id: place.poi_id, kind: "dismiss" });
  return () => send({ method: "DELETE", path: route`users/${user}/dismissals/${place.poi_id}` });
}

export const sendFeedback = (user, body) => send({ method: "POST", path: route`users/${user}/feedback`, body });

function add(question, list, value) {
  question[list] = [...question[list], value];
  return () => (question[list] = question[list].filter((other) => other !== value));
}
