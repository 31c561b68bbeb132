// An answer as a numbered list, under a line that says who answered.

import { h } from "../dom.js";
import { distance, nameOf, plural } from "../format.js";
import { notice } from "../notices.js";
import { at, located } from "./markers.js";

const PICKS_TO_START = 3;
const STRATEGIES = { personalized: "Personalized", nearby: "Popular nearby", popular: "Popular places" };

/** `before` has the ids that were listed before a check-in or dismissal, to point out the rest. */
export function listView(question, answer, history, before, on) {
  const [title, detail] = describe(question, answer, history);
  const tone = answer.strategy === "personalized" ? "good" : "muted";
  const aside = question.subject
    ? [actions(question.subject, on)[0], h("button", { class: "small", onclick: on.back }, "Back")]
    : h("span", { class: `badge ${tone}` }, STRATEGIES[answer.strategy]);
  const rows = answer.items.map((item, index) => row(item, index, before?.has(item.poi_id) === false, history, on));
  return [
    h("div", { id: "summary", role: "status" }, h("div", { class: "row" }, h("h2", { class: "grow" }, title), aside), h("p", {}, detail)),
    rows.length ? h("ol", {}, rows) : notice("No place fits", h("p", {}, "Widen the radius, move the pin or remove a category.")),
  ];
}

function describe({ user, mode, subject }, answer, { total, visits }) {
  if (subject) return [`Like ${nameOf(subject)}`, [subject.category, subject.region].filter(Boolean).join(" · ")];
  if (user === null) {
    const left = PICKS_TO_START - total;
    const ask = `Click ${plural(left, total ? "more place" : "place")} that you like on the map.`;
    return ["For you, a new visitor", `${left > 0 ? ask : `From your ${total} places.`} No history is stored.`];
  }
  const past = total ? `${plural(total, "check-in")} at ${plural(visits.length, "place")}` : "No check-ins under this id";
  if (mode === "tour") return [`A walk for ${user}`, `${plural(answer.items.length, "stop")} in ${distance(answer.total_km)}, from the pin`];
  if (mode === "next") return [`Next for ${user}`, total ? `Last seen at ${nameOf(visits[0])}` : past];
  return [`For ${user}`, past];
}

function row(item, index, fresh, history, on) {
  const km = item.leg_km ?? item.distance_km;
  const facts = [item.name && item.category, km != null && `${item.leg_km == null ? "" : "+"}${distance(km)}`].filter(Boolean);
  const [point, leave] = [() => on.point(item), () => on.point(null)];
  return h(
    "li",
    { class: fresh ? "item fresh" : "item", "data-poi": item.poi_id, onmouseenter: point, onmouseleave: leave, onfocusin: point, onfocusout: leave },
    h("span", { class: "number" }, index + 1),
    h(
      "div",
      { class: "row" },
      h("button", { class: "name", title: `Places like ${nameOf(item)}`, onclick: () => on.open(item) }, nameOf(item)),
      h("span", { class: "facts" }, facts.join(" · ")),
    ),
    h("p", { class: "reason" }, reasonWords(item, history)),
    h("div", { class: "actions row" }, actions(item, on)),
  );
}

/** Sets the visit's name in the colour that it has on the map. With no pin, distances are from it. */
function reasonWords(item, { visits }) {
  const { text, poi_id } = item.reason;
  const visit = visits.find((visit) => visit.poi_id === poi_id);
  if (!visit || !text.endsWith(nameOf(visit))) return text;
  const apart = item.distance_km == null && located(item) && located(visit) && ` · ${distance(at(item).distanceTo(at(visit)) / 1000)}`;
  return [text.slice(0, -nameOf(visit).length), h("b", {}, nameOf(visit)), apart && h("span", { class: "muted" }, apart.replaceAll(" ", "\u00a0"))];
}

const actions = (place, on) => [
  h("button", { class: "small", "aria-label": `Check in at ${nameOf(place)}`, onclick: () => on.checkIn(place) }, "Check in"),
  h("button", { class: "small", "aria-label": `Dismiss ${nameOf(place)}`, onclick: () => on.dismiss(place) }, "Dismiss"),
];
