// Explore: asks the question, and shows the answer on the map and in the list.

import { get, send, session } from "../api.js";
import { $, fill, h } from "../dom.js";
import { count, nameOf, plural } from "../format.js";
import { curlBox, failure, loading, notice, reporting, toast } from "../notices.js";
import { connectControls, loadCategories, randomUser, showControls } from "./controls.js";
import { checkIn, dismiss, readHistory, sendFeedback } from "./history.js";
import { listView } from "./list.js";
import { PlaceMap } from "./map.js";
import { positionOf, question, requestFor } from "./question.js";

const PAGE = 10_000;
const MOST_PLACES = 100_000;
let map, answer, history;
let asking = new AbortController();

export async function explore({ tiles }) {
  if (!map) {
    map = new PlaceMap($("#map"), tiles, { onPick: pick, onPoint: point, onPin: movePin });
    connectControls({ ask, become, pick, centre: () => positionOf(map.centre) });
  }
  if (answer) return ask({}, "stay");
  fill($("#results"), loading());
  try {
    const [user, { total }] = await Promise.all([randomUser(), get("pois", { limit: 1, include_private: true }), loadCategories()]);
    reporting(loadPlaces)();
    if (total) return await become(user);
    showControls(ask);
    fill($("#results"), notice("No places yet", h("a", { href: "#overview", class: "warm" }, "See how to load your data")));
  } catch (error) {
    fill($("#results"), failure(error, explore));
  }
}

async function loadPlaces() {
  let [places, page] = [[], null];
  do {
    page = await get("pois", { limit: PAGE, cursor: page?.next_cursor });
    places = places.concat(page.items);
    map.showPlaces(places);
  } while (page.next_cursor && places.length < MOST_PLACES);
  const missing = places.filter((place) => place.lat == null).length;
  const unplaced = missing > 0 && `, ${count(missing)} with no position`;
  fill($("#place-count"), page.next_cursor && `${count(places.length)} of `, plural(page.total, "public place"), unplaced);
}

function become(user) {
  $("#user").value = user ?? "";
  const mode = user === null ? "recommendations" : question.mode;
  return ask({ user, mode, picks: [], dismissed: [], subject: null });
}

/** `view` says what the map does: "frame" the answer, "reveal" it, or "stay". */
async function ask(changes, view = "frame", before = null) {
  Object.assign(question, changes);
  asking.abort();
  const { signal } = (asking = new AbortController());
  const request = requestFor(question);
  showControls(ask);
  map.showPin(question.position, question.radius);
  fill($("#request"), curlBox(request));
  $("#results").ariaBusy = true;
  try {
    [answer, history] = await Promise.all([send(request, signal), readHistory(question, signal)]);
    show(view, before);
  } catch (error) {
    if (signal.aborted) return;
    fill($("#results"), failure(error, () => ask({})));
    map.showList({ items: [], visits: [] });
  }
  $("#results").ariaBusy = false;
}

function show(view, before) {
  const { subject, position, mode } = question;
  const results = $("#results");
  const hadFocus = results.contains(document.activeElement);
  const on = { point, open, checkIn: change(checkIn, "Checked in at"), dismiss: change(dismiss, "Dismissed"), back: () => ask({ subject: null }) };
  fill(results, listView(question, answer, history, before, on));
  if (hadFocus) results.focus({ preventScroll: true });
  if (view === "frame") results.scrollTop = 0;
  map.showList({ items: answer.items, visits: history.visits, subject, start: !subject && mode === "tour" && position });
  const causes = position ? [] : answer.items.map(causeOf);
  if (view !== "stay") map[view]([...answer.items, ...causes, subject, position]);
}

const causeOf = (item) => [question.subject, ...history.visits].find((place) => place?.poi_id === item.reason.poi_id);

function point(item) {
  map.highlight(item, item && causeOf(item));
  for (const row of $("#results").querySelectorAll(".item")) row.classList.toggle("lit", row.dataset.poi === item?.poi_id);
}

const movePin = (latlng) => ask({ position: positionOf(latlng) }, "reveal");

function pick(place) {
  if (question.user !== null) return open(place);
  const others = question.picks.filter((other) => other.poi_id !== place.poi_id);
  ask({ picks: others.length < question.picks.length ? others : [...others, place], subject: null }, "reveal");
}

function open(place) {
  // A look by the operator is no click by the user, so only made-up users' clicks are counted.
  if (session.demo && question.user !== null && place.reason) {
    reporting(sendFeedback)(question.user, { poi_id: place.poi_id, kind: "click", request_id: answer.request_id });
  }
  ask({ subject: place });
}

const change = (write, done) =>
  reporting(async (place) => {
    const undo = await write(question, place);
    if (!undo) return;
    const again = () => ask({ subject: null }, "reveal", new Set(answer.items.map((item) => item.poi_id)));
    toast(`${done} ${nameOf(place)}`, reporting(async () => (await undo(), again())));
    await again();
  });
