// Explore: asks what the address asks, and shows the answer on the map and in the list.

import { choose } from "../address.js";
import { get, ifMissing, send, session } from "../api.js";
import { $, fill, h, update } from "../dom.js";
import { curlBox, failure, loading, notice, reporting } from "../notices.js";
import { poll } from "../poll.js";
import { placeCard } from "./card.js";
import { changesFor, sendFeedback } from "./changes.js";
import { become, connectControls, randomUser, showControls } from "./controls.js";
import { historyView, middleOf, readFeedback, readHistory } from "./history.js";
import { listRows, listSummary } from "./list.js";
import { PlaceMap } from "./map.js";
import { followPlaces, readPlace } from "./places.js";
import { readPosition, readQuestion, requestFor, writePosition } from "./question.js";
import { DAYS, zoneAt } from "./time.js";

const POLL_SECONDS = 10;
const NO_ANSWER = { items: [] };
let map, refocus;
let shown = null; // the question on screen, and all that was read for it
let requestId; // of the list on screen, as it was recorded

export function explore(params, signal) {
  if (!map) start();
  const question = readQuestion(params);
  showControls(question);
  setBusy(true);
  if (!params.get("user") && !params.has("visitor")) return poll(signal, () => chooseSomeone(signal), showFailure);
  let again = false;
  async function load() {
    const read = await readAll(question, again, signal);
    signal.throwIfAborted();
    if (!again) requestId = read.requestId;
    if (!again || JSON.stringify(read.content) !== JSON.stringify(shown)) show(read.content, again);
    again = true;
    return POLL_SECONDS;
  }
  // A list that is on screen stays there while the service is away.
  poll(signal, load, (error) => again || showFailure(error));
}

function start() {
  map = new PlaceMap($("#map"), session.setup.tiles, { onPick: pick, onPoint: point, onPin: movePin });
  connectControls({ pick, near: () => shown?.position ?? map.centre });
  followPlaces(map);
  fill($("#results"), loading());
}

async function chooseSomeone(signal) {
  const [user, { total }] = await Promise.all([randomUser(signal), get("pois", { limit: 1, include_private: true }, signal)]);
  if (total) return become(user, { replace: true });
  showInstead(notice("No places yet", h("a", { href: "#overview", class: "warm" }, "See how to load your data")));
}

/** A list that is only read `again` was not served again, so it is a preview. */
async function readAll(question, again, signal) {
  const { subject, mode, pin, day } = question;
  const [history, place, feedback] = await Promise.all([
    readHistory(question, signal),
    subject && readPlace(subject, signal),
    (subject || mode === "history") && readFeedback(question, signal),
  ]);
  const needsZone = DAYS.includes(day) || mode === "history";
  const spot = (pin || needsZone) && (readPosition(pin) ?? middleOf(history.visits) ?? (await anySpot(signal)));
  const zone = needsZone ? await zoneAt(spot, signal) : null;
  const position = pin ? spot : null;
  const request = requestFor(question, position, zone);
  const asking = (subject || mode !== "history") && send(again ? { ...request, preview: true } : request, signal);
  // A place that this user may not see has a card, but no similar places.
  const { request_id: requestId, ...answer } = (await (subject ? asking.catch(ifMissing(null)) : asking)) || NO_ANSWER;
  return { requestId, content: { question, history, place, feedback, position, zone, request, answer } };
}

/** For someone with no history: amid the popular places. */
async function anySpot(signal) {
  const { items } = await send({ method: "POST", path: "recommendations", body: { k: 30 }, preview: true }, signal);
  return middleOf(items) ?? map.centre;
}

function show(content, quietly) {
  const { question, history, place, position, answer } = content;
  const isNew = !shown || topicOf(question) !== topicOf(shown.question);
  const before = isNew ? null : new Set(shown.answer.items.map((item) => item.poi_id));
  shown = content;
  // Bound to this answer's user, whoever the address names by the time of a click.
  const on = { point, open, ...changesFor(question.user) };
  (isNew ? fill : update)($("#results"), panel(content, before, on));
  update($("#request"), curlBox(content.request));
  setBusy(false);
  if (isNew) scrollToTop();
  map.showPin(position, question.radius);
  map.showList({ items: answer.items, visits: history.visits, subject: place, start: !place && question.mode === "tour" && position });
  const around = question.mode === "history" && !place ? history.visits : position ? [] : answer.items.map(causeOf);
  if (!quietly) map[isNew ? "frame" : "reveal"]([...answer.items, ...around, place, position]);
}

/** While this stays the same, the map and the list keep their place. */
const topicOf = ({ user, mode, subject, pin, radius, category, group, tag }) =>
  JSON.stringify([user, mode, subject, Boolean(pin), radius, category, group, tag]);

function panel(content, before, on) {
  const { place, question, answer } = content;
  if (place) return [placeCard(content, on), answer.strategy && [h("h3", {}, "Similar places"), listRows(content, before, on)]];
  return question.mode === "history" ? historyView(content, on) : [listSummary(content), listRows(content, before, on)];
}

function scrollToTop() {
  $("#results").scrollTop = 0;
  // On a small screen it is the panel that scrolls.
  if ($("#results").getBoundingClientRect().top < $("#panel").getBoundingClientRect().top) $("#results").scrollIntoView();
}

/** A list that is about to be replaced takes no clicks. */
function setBusy(busy) {
  const results = $("#results");
  refocus ||= results.contains(document.activeElement);
  results.ariaBusy = results.inert = busy;
  if (busy) return;
  if (refocus && document.activeElement === document.body) results.focus({ preventScroll: true });
  refocus = false;
}

function showInstead(message) {
  shown = null;
  update($("#results"), message);
  fill($("#request"));
  map.showPin(null);
  map.showList({ items: [], visits: [] });
  setBusy(false);
}

const showFailure = (error) => showInstead(failure(error));

const causeOf = (item) => item.reason && [shown.place, ...shown.history.visits].find((place) => place && place.poi_id === item.reason.poi_id);

function point(item) {
  map.highlight(item, item && causeOf(item));
  for (const row of $("#results").querySelectorAll(".item")) row.classList.toggle("lit", row.dataset.poi === item?.poi_id);
}

const movePin = (latlng) => choose({ [shown.question.mode === "tour" ? "start" : "here"]: writePosition(latlng.wrap()) });

function pick(place) {
  if (shown?.question.user !== null || shown.place) return open(place);
  const { checkIn, removeCheckIn } = changesFor(null);
  (shown.question.picks.includes(place.poi_id) ? removeCheckIn : checkIn)(place);
}

function open(place) {
  // A look by the operator is no click by the user, so only made-up users' clicks are counted.
  if (session.demo && place.reason && shown.question.user !== null) {
    reporting(sendFeedback)(shown.question.user, { poi_id: place.poi_id, kind: "click", request_id: requestId });
  }
  choose({ place: place.poi_id });
}
