// Reads a history, finds where it centres, and lists it.

import { choose } from "../address.js";
import { get, route } from "../api.js";
import { h } from "../dom.js";
import { count, facts, moment, nameOf, plural } from "../format.js";
import { FEEDBACK } from "./changes.js";
import { placeRow, smallButton, summary } from "./list.js";
import { at, located } from "./markers.js";
import { placeOf } from "./places.js";

const NEWEST = 5000;
const MORE_ROWS = 200;
const [WALK_METRES, MOST_COMPARED] = [1000, 300];

/** `visits` are places with a `count`, the latest first. */
export async function readHistory({ user, picks }, signal) {
  const { total, items } =
    user === null
      ? { total: picks.length, items: await Promise.all(picks.toReversed().map((id) => placeOf(id, signal))) }
      : await get(route`users/${user}/checkins`, { limit: NEWEST }, signal);
  const visits = new Map();
  for (const item of items) {
    visits.set(item.poi_id, { ...item, count: (visits.get(item.poi_id)?.count ?? 0) + (item.visits ?? 1) });
  }
  return { total, checkins: items, visits: [...visits.values()] };
}

/** The newest, or that on the subject, each with its place. Clicks come last, and once for each place. */
export async function readFeedback({ user, dismissed, subject, rows }, signal) {
  const all =
    user === null
      ? dismissed.toReversed().map((id) => ({ poi_id: id, kind: "dismiss" }))
      : (await get(route`users/${user}/feedback`, {}, signal)).items;
  const wanted = all.filter((item) => !subject || item.poi_id === subject);
  const distinct = [...Map.groupBy(wanted, (item) => `${item.kind} ${item.poi_id}`).values()].map(([newest]) => newest);
  distinct.sort((a, b) => (a.kind === "click") - (b.kind === "click"));
  const items = await Promise.all(distinct.slice(0, rows).map(async (item) => ({ ...(await placeOf(item.poi_id, signal)), ...item })));
  return { total: distinct.length, items };
}

/** The place with the most of the others within a walk, which a remote home or office is not. */
export function middleOf(places) {
  const points = places.filter(located).slice(0, MOST_COMPARED).map(at);
  const company = points.map((point) => points.filter((other) => point.distanceTo(other) < WALK_METRES).length);
  const best = points[company.indexOf(Math.max(...company))];
  return best && { lat: best.lat, lon: best.lng };
}

export function historyView({ question: { user, rows }, history, feedback, zone }, on) {
  const when = (item) => item.timestamp && moment(item.timestamp, zone);
  const stars = ({ rating }) => rating != null && h("span", { class: "warm" }, ` ★ ${rating}`);
  const checkin = (item) =>
    placeRow(item, on, {
      key: item.checkin_id,
      mark: h("span", { class: "mark good" }),
      text: [facts(when(item), item.visits > 1 && plural(item.visits, "visit")), stars(item)],
      actions: smallButton("Remove", `Remove the check-in at ${nameOf(item)}`, () => on.removeCheckIn(item)),
    });
  const opinion = (item) =>
    placeRow(item, on, {
      key: `${item.kind} ${item.poi_id}`,
      mark: h("span", { class: `mark ${FEEDBACK[item.kind].tone}` }),
      text: facts(FEEDBACK[item.kind].done, when(item)),
      actions: smallButton("Undo", `Undo: ${FEEDBACK[item.kind].done} ${nameOf(item)}`, () => on.removeFeedback(item, item.kind)),
    });
  const section = (title, total, items) => total > 0 && [h("h3", {}, `${title} (${count(total)})`), h("ol", { "data-key": title }, items)];
  const more = Math.max(history.checkins.length, feedback.total) > rows;
  return [
    summary(`History of ${user ?? "this visitor"}`, history.total + feedback.total ? `Newest first. Times are in ${zone}.` : "Nothing yet."),
    section("Feedback", feedback.total, feedback.items.map(opinion)),
    section(user === null ? "Picks" : "Check-ins", history.total, history.checkins.slice(0, rows).map(checkin)),
    more && h("p", { class: "notice" }, h("button", { onclick: () => choose({ rows: rows + MORE_ROWS }, { replace: true }) }, "Show more")),
  ];
}
