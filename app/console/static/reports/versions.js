// One model version in detail, and all of them in a table.

import { h } from "../dom.js";
import { age, count, fixed, plural } from "../format.js";
import { curveChart } from "./chart.js";
import { card, note, table } from "./parts.js";

const times = (ratio) => (ratio == null ? "–" : `${ratio.toFixed(2)}×`);

function badges(item, { serving }) {
  const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);
  return [
    item.version === serving && badge("good", "Serving"),
    item.active && item.version !== serving && badge("bad", "Cannot be loaded"),
    item.pinned && badge("warm", "Pinned"),
    item.rejection && badge("bad", "Rejected"),
  ];
}

export function versionDetails(item, listing) {
  const { metrics } = item;
  const data = `${plural(metrics.checkins, "check-in")} by ${plural(metrics.users, "user")} at ${plural(metrics.pois, "place")}`;
  return h(
    "section",
    { id: "version", class: "card" },
    h("div", { class: "row" }, h("h3", {}, item.version), badges(item, listing), note(`Trained on ${data}, in ${fixed(metrics.seconds, 0)} s`)),
    item.rejection && h("p", { class: "bad" }, item.rejection),
    h("div", { class: "columns" }, comparison(metrics), curve(metrics, "recall", "Embedding recall"), curve(metrics, "loss", "Training loss")),
  );
}

function comparison({ recall_at_20: ours, popularity_recall_at_20: popular, ratio_to_popularity: ratio, held_out_users: users }) {
  if (ours == null) return note("There was too little data to measure this model.");
  const max = Math.max(ours, popular) || 1;
  const bar = (name, value, tone) => [name, h("progress", { value, max, class: tone, "aria-label": name }), h("span", {}, fixed(value, 3))];
  return h(
    "div",
    {},
    h("p", { class: "ratio" }, h("b", {}, times(ratio)), " popularity"),
    h("div", { class: "bars" }, bar("Model", ours, "warm"), bar("Popularity", popular, "muted")),
    note(`Recall@20: the share of held-out visits found in a top 20, over ${plural(users, "user")}.`),
  );
}

function curve(metrics, name, title) {
  const points = (metrics.curve ?? []).filter((step) => step[name] != null).map((step) => [step.epoch, step[name]]);
  return points.length > 1 && h("div", {}, note(title), curveChart(title, points));
}

export function versionTable(listing, shown, on) {
  const active = listing.items.find((item) => item.active);
  function action(item) {
    if (item.active) return item.pinned && h("button", { class: "small", onclick: on.unpin }, "Unpin");
    const verb = item.rejection ? "Serve anyway" : item.created_at < active?.created_at ? "Roll back" : "Serve";
    return h("button", { class: "small", onclick: () => on.activate(item.version) }, verb);
  }
  const rows = listing.items.map((item) => [
    h("button", { class: "version", "aria-pressed": String(item === shown), onclick: () => on.choose(item.version) }, h("code", {}, item.version)),
    [badges(item, listing), action(item)],
    age(item.created_at),
    count(item.metrics.checkins),
    fixed(item.metrics.recall_at_20, 3),
    times(item.metrics.ratio_to_popularity),
  ]);
  return card("Versions", table(["Version", "State", "Trained", "Check-ins", "Recall@20", "To popularity"], rows));
}
