// An answer as a numbered list, under a line that says who answered.

import { h } from "../dom.js";
import { distance, facts, nameOf, plural } from "../format.js";
import { badge, notice } from "../notices.js";
import { at, located } from "./markers.js";

const PICKS_TO_START = 3;
const STRATEGIES = { personalized: "Personalized", nearby: "Popular nearby", popular: "Popular places" };

export const smallButton = (text, label, onclick) => h("button", { class: "small", "aria-label": label, onclick }, text);

export const summary = (title, detail, aside) =>
  h("div", { id: "summary", role: "status" }, h("div", { class: "row" }, h("h2", { class: "grow" }, title), aside), h("p", {}, detail));

export function placeRow(place, on, { key = place.poi_id, mark, fact, text, actions, fresh }) {
  const [point, leave] = [() => on.point(place), () => on.point(null)];
  return h(
    "li",
    { class: fresh ? "item fresh" : "item", "data-key": key, "data-poi": place.poi_id, onmouseenter: point, onmouseleave: leave, onfocusin: point, onfocusout: leave },
    mark,
    h(
      "div",
      { class: "row" },
      h("button", { class: "name", title: `About ${nameOf(place)}`, onclick: () => on.open(place) }, nameOf(place)),
      h("span", { class: "facts" }, facts(place.name && place.category, fact)),
    ),
    h("p", { class: "reason" }, text),
    h("div", { class: "actions row" }, actions),
  );
}

export function listSummary({ question, answer, history }) {
  const tone = answer.strategy === "personalized" ? "good" : "muted";
  return summary(...describe(question, answer, history), badge(tone, STRATEGIES[answer.strategy]));
}

function describe({ user, mode }, answer, { total, visits }) {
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

/** `before` has the ids that were listed before a small change, to point out the rest. */
export function listRows({ answer, history }, before, on) {
  function row(item, index) {
    const km = item.leg_km ?? item.distance_km;
    return placeRow(item, on, {
      mark: h("span", { class: "number" }, index + 1),
      fact: facts(item.price && "$".repeat(item.price), km != null && `${item.leg_km == null ? "" : "+"}${distance(km)}`),
      text: reasonWords(item, history),
      actions: [
        smallButton("Check in", `Check in at ${nameOf(item)}`, () => on.checkIn(item)),
        smallButton("Dismiss", `Dismiss ${nameOf(item)}`, () => on.giveFeedback(item, "dismiss")),
      ],
      fresh: before?.has(item.poi_id) === false,
    });
  }
  if (answer.items.length) return h("ol", {}, answer.items.map(row));
  return notice("No place fits", h("p", {}, "Widen the radius, move the pin, choose another hour or remove a filter."));
}

/** Sets the visit's name in the colour that it has on the map. With no pin, distances are from it. */
function reasonWords(item, { visits }) {
  const { text, poi_id } = item.reason;
  const visit = visits.find((visit) => visit.poi_id === poi_id);
  if (!visit || !text.endsWith(nameOf(visit))) return text;
  const apart = item.distance_km == null && located(item) && located(visit) && ` · ${distance(at(item).distanceTo(at(visit)) / 1000)}`;
  return [text.slice(0, -nameOf(visit).length), h("b", {}, nameOf(visit)), apart && h("span", { class: "muted" }, apart.replaceAll(" ", "\u00a0"))];
}
