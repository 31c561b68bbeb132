// One place: what is known of it, why it is or is not listed, and what can be done with it.

import { choose } from "../address.js";
import { h } from "../dom.js";
import { count, facts, nameOf } from "../format.js";
import { listingOf } from "../listing.js";
import { badge } from "../notices.js";
import { correct, FEEDBACK } from "./changes.js";
import { smallButton, summary } from "./list.js";

const HIDE = { verb: "Hide", flag: "hidden", value: true, effect: "This takes it out of everyone's lists." };
const SHOW = { verb: "Stop hiding", flag: "hidden", value: false, effect: "It can then be in lists again." };
const PUBLISH = { verb: "Make public", flag: "private", value: false, effect: "Anyone may then be shown it. Be sure that it is not a home." };

export function placeCard({ question: { user }, place, history, feedback }, on) {
  const [tone, label, why] = listingOf(place);
  const own = history.visits.find((visit) => visit.poi_id === place.poi_id)?.count;
  const details = {
    Group: place.group,
    Hours: place.group && (place.opening_hours ?? "Not known, so never taken as closed"),
    Price: place.price && "$".repeat(place.price),
    Tags: place.tags?.join(", "),
    Chain: place.chain,
    Visitors: place.group && facts(count(place.visitors), own && user !== null && `${user} has been ${count(own)}×`),
    Id: place.poi_id,
  };
  const rows = Object.entries(details).filter(([, value]) => value);
  const back = smallButton("Back", null, () => choose({ place: null }));
  return [
    summary(nameOf(place), facts(place.category, ...(place.categories ?? []), place.region), back),
    h(
      "div",
      { id: "card", "data-key": "card" },
      h("p", {}, badge(tone, label), " ", why),
      h("dl", {}, rows.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)])),
      place.visibility && h("div", { class: "row" }, actions(user, place, feedback, on)),
    ),
  ];
}

function actions(user, place, feedback, on) {
  function opinion(kind) {
    const given = feedback.items.some((item) => item.poi_id === place.poi_id && item.kind === kind);
    const onclick = () => (given ? on.removeFeedback : on.giveFeedback)(place, kind);
    return h("button", { class: "small", "aria-pressed": String(given), onclick }, FEEDBACK[kind].verb);
  }
  const corrections = [place.hidden ? SHOW : HIDE, place.visibility === "held_back" && PUBLISH].filter(Boolean);
  return [
    smallButton("Check in", null, () => on.checkIn(place)),
    (user === null ? ["dismiss"] : ["like", "save", "dislike", "dismiss"]).map(opinion),
    corrections.map((correction) => smallButton(correction.verb, null, () => correct(place, correction))),
  ];
}
