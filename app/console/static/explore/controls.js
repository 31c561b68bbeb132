// The inputs around the map: they change the address, and show what it holds.

import { choose, readAddress } from "../address.js";
import { get } from "../api.js";
import { comboBox } from "../combo.js";
import { $, fill, h } from "../dom.js";
import { distance, facts, folded, nameOf, plural } from "../format.js";
import { reporting } from "../notices.js";
import { kinds } from "./places.js";
import { readQuestion, USUAL } from "./question.js";
import { clock, DAYS } from "./time.js";

const FILTERS = ["category", "group", "tag"];
const current = () => readQuestion(readAddress().params);
const hasTime = ({ day, pin }) => Boolean(day || pin);
let shownUser;

export function become(user, options) {
  const visitor = user === null ? { visitor: 1, mode: null } : { visitor: null };
  const here = readAddress().params.has("here") ? USUAL : null;
  choose({ user, ...visitor, here, start: null, pick: null, dismissed: null, place: null, rows: null }, options);
}

/** The busiest of a few, since in real data most users have next to no history. */
export async function randomUser(signal) {
  const { items } = await get("admin/users", { random: true, limit: 3 }, signal);
  const others = items.filter((user) => user.user_id !== current().user);
  return (others.sort((a, b) => b.checkins - a.checkins)[0] ?? items[0])?.user_id ?? null;
}

/** `near()` gives the position that a search measures from. */
export function connectControls({ pick, near }) {
  comboBox($("#user"), {
    find: findUsers,
    none: "No id starts like that.",
    // Spaces around an id are a slip, unless someone has that very id.
    best: (options, text) => options.find((option) => option.label === text) ?? { label: text.trim() },
    onChoose: ({ label }) => (($("#user").value = label), become(label)),
  });
  comboBox($("#kind"), {
    find: findKinds,
    none: "No category, group or tag has that name.",
    onChoose: ({ filter, label }) => (($("#kind").value = ""), choose({ [filter]: [...new Set([...current()[filter], label])] })),
  });
  comboBox($("#search"), {
    find: (text) => findPlaces(text, near()),
    none: "No public place has that name.",
    onChoose: ({ place }) => (($("#search").value = ""), pick(place)),
  });

  $("#random").onclick = reporting(async () => become(await randomUser()));
  $("#visitor").onclick = () => become(null);
  for (const button of $("#modes").children) button.onclick = () => choose({ mode: button.value, place: null, start: null, rows: null });
  $("#here").onclick = () => choose(current().pin ? { here: null, radius: null } : { here: USUAL });
  $("#radius").onchange = ({ target }) => choose({ radius: target.value || null, ...(!current().pin && { here: USUAL }) });
  $("#open").onclick = () => choose(hasTime(current()) ? { closed: current().closed ? null : 1 } : { day: "now", closed: null });
  fill($("#day"), h("option", { value: "" }), h("option", { value: "now" }, "Now"), DAYS.map((day) => h("option", {}, day)));
  for (const name of ["day", "price", "stops", "walk"]) {
    $(`#${name}`).onchange = ({ target }) => target.reportValidity() && choose({ [name]: target.value || null });
  }
  $("#hour").oninput = ({ target }) => choose({ hour: target.value }, { replace: true });
}

export function showControls(question) {
  const { user, mode, subject, pin, day } = question;
  if (user !== shownUser) $("#user").value = (shownUser = user) ?? "";
  for (const button of $("#modes").children) {
    button.ariaPressed = !subject && button.value === mode;
    button.disabled = user === null && ["next", "tour"].includes(button.value);
  }
  for (const name of ["radius", "price", "day", "hour", "stops", "walk"]) $(`#${name}`).value = question[name] ?? "";
  $("#filters").hidden = mode === "history" && !subject;
  $("#here").ariaPressed = Boolean(pin);
  $("#here").disabled = mode === "tour" || mode === "history";
  $("#open").ariaPressed = hasTime(question) && !question.closed;
  fill($("#open"), DAYS.includes(day) ? "Open then" : "Open now");
  // Without a time, the API takes it as now given a position, and for a next place as it sees fit.
  fill($("#day").options[0], mode === "next" ? "Default time" : pin ? "Now" : "Any time");
  $("#day").options[1].hidden = Boolean(pin) && mode !== "next";
  $("#hour-options").hidden = !DAYS.includes(day);
  fill($("#clock"), `${clock(question.hour)} local time`);
  $("#tour-options").hidden = mode !== "tour" || Boolean(subject);
  fill($("#chips"), FILTERS.map((filter) => question[filter].map((label) => chip(filter, label))));
}

function chip(filter, label) {
  const onclick = () => ($("#here").focus(), choose({ [filter]: current()[filter].filter((other) => other !== label) }));
  return h("button", { class: "small", "aria-label": `Remove ${label}`, onclick }, filter !== "category" && `${filter}: `, `${label} ×`);
}

async function findUsers(text) {
  const { items } = await get("admin/users", { prefix: text.trim(), limit: 8 });
  return items.map((user) => ({ label: user.user_id, detail: plural(user.checkins, "check-in") }));
}

function findKinds(text) {
  const wanted = folded(text);
  const fit = (kind) => (folded(kind.label) === wanted) + folded(kind.label).startsWith(wanted);
  return kinds
    .filter((kind) => folded(kind.label).includes(wanted))
    .sort((a, b) => fit(b) - fit(a) || b.places - a.places)
    .slice(0, 50)
    .map((kind) => ({ ...kind, detail: facts(kind.filter, plural(kind.places, "place")) }));
}

async function findPlaces(q, position) {
  const { items } = q.trim() ? await get("pois", { q, ...position, limit: 8 }) : { items: [] };
  const away = (km) => km != null && `${distance(km)} away`;
  return items.map((place) => ({
    place,
    label: nameOf(place),
    detail: facts(place.category, place.region, plural(place.visitors, "visitor"), away(place.distance_km)),
  }));
}
