// What the console can change for a user or a place. Real data changes only after a confirmation.

import { choose, readAddress } from "../address.js";
import { ifMissing, route, send, session } from "../api.js";
import { nameOf } from "../format.js";
import { toast } from "../notices.js";
import { write } from "../write.js";

export const FEEDBACK = {
  like: { verb: "Like", done: "Liked", tone: "warm" },
  save: { verb: "Save", done: "Saved", tone: "warm" },
  dislike: { verb: "Dislike", done: "Disliked", tone: "bad" },
  dismiss: { verb: "Dismiss", done: "Dismissed", tone: "bad" },
  click: { done: "Clicked", tone: "muted" },
};

// The ids of check-ins that got no answer. Sent again under the same id, one is stored once.
const unanswered = new Map();
const newId = () => `console-${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;

const ifReal = (...confirm) => !session.demo && confirm;
const post = (path, body) => send({ method: "POST", path, body });
const remove = (path) => send({ method: "DELETE", path }).catch(ifMissing(null));

export const sendFeedback = (user, body) => post(route`users/${user}/feedback`, body);

export const changesFor = (user) => (user === null ? visitorChanges : userChanges(user));

function userChanges(user) {
  const effect = `This changes the real history of ${user}, and what your app shows them.`;
  const dropCheckIn = (id) => remove(route`users/${user}/checkins/${id}`);
  const addFeedback = ({ poi_id }, kind) => sendFeedback(user, { poi_id, kind });
  const dropFeedback = ({ poi_id }, kind) => remove(route`users/${user}/feedback/${kind}/${poi_id}`);
  return {
    checkIn(place) {
      const visit = JSON.stringify([user, place.poi_id]);
      const id = unanswered.get(visit) ?? newId();
      write({
        confirm: ifReal(`Check in at ${nameOf(place)}?`, effect, "Store the check-in"),
        async run() {
          unanswered.set(visit, id);
          await post("checkins", { user_id: user, poi_id: place.poi_id, checkin_id: id });
          unanswered.delete(visit);
        },
        done: `Checked in at ${nameOf(place)}`,
        undo: () => dropCheckIn(id),
      });
    },
    removeCheckIn(item) {
      const { checkin_id: id, poi_id, timestamp, rating } = item;
      const ownId = id.startsWith(`${poi_id}@`) ? null : id;
      // The API cannot store a count of visits, or a visit with no time.
      const restorable = timestamp && item.visits === 1;
      write({
        confirm: ifReal(`Remove the check-in at ${nameOf(item)}?`, restorable ? effect : `${effect} It cannot be undone.`, "Remove it"),
        run: () => dropCheckIn(id),
        done: `Removed the check-in at ${nameOf(item)}`,
        undo: restorable && (() => post("checkins", { user_id: user, poi_id, timestamp, rating, checkin_id: ownId })),
      });
    },
    giveFeedback: (place, kind) =>
      write({
        confirm: ifReal(`${FEEDBACK[kind].verb} ${nameOf(place)}?`, effect, "Store the feedback"),
        run: () => addFeedback(place, kind),
        done: `${FEEDBACK[kind].done} ${nameOf(place)}`,
        undo: () => dropFeedback(place, kind),
      }),
    removeFeedback: (place, kind) =>
      write({
        confirm: ifReal(`Undo this feedback on ${nameOf(place)}?`, effect, "Remove it"),
        run: () => dropFeedback(place, kind),
        done: `No longer ${FEEDBACK[kind].done.toLowerCase()}: ${nameOf(place)}`,
      }),
  };
}

// A visitor's history is in the address, and nowhere else.
function setListed(name, id, listed) {
  const others = readAddress().params.getAll(name).filter((other) => other !== id);
  choose({ [name]: listed ? [...others, id] : others });
}

function visitorChange(name, listed, done) {
  return (place) => {
    setListed(name, place.poi_id, listed);
    toast(`${done} ${nameOf(place)}`, ["Undo", () => readAddress().params.has("user") || setListed(name, place.poi_id, !listed)]);
  };
}

const visitorChanges = {
  checkIn: visitorChange("pick", true, "Picked"),
  removeCheckIn: visitorChange("pick", false, "Removed"),
  giveFeedback: visitorChange("dismissed", true, "Dismissed"),
  removeFeedback: visitorChange("dismissed", false, "No longer dismissed:"),
};

/** Sets one of a place's flags. */
export function correct(place, { verb, flag, value, effect }) {
  const patch = (value) => send({ method: "PATCH", path: route`pois/${place.poi_id}`, body: { [flag]: value } });
  write({
    confirm: ifReal(`${verb}: ${nameOf(place)}?`, effect, verb),
    run: () => patch(value),
    done: `Changed ${nameOf(place)}`,
    undo: () => patch(place[flag]),
  });
}
