// One model version in detail, and all of them in a table.

import { h } from "../dom.js";
import { age, count, fixed, plural } from "../format.js";
import { badge } from "../notices.js";
import { curveChart } from "./chart.js";
import { card, note, table } from "./parts.js";

const times = (ratio) => (ratio == null ? "–" : `${ratio.toFixed(2)}×`);

const recall = (share) => fixed(share, 3);

/** A figure, and its 95% interval if the version has one. */
function measured(metrics, name, format) {
  const ends = metrics[`${name}_interval`];
  return [format(metrics[name]), ends && h("small", { class: "muted" }, ` ${ends.map(format).join(" to ")}`)];
}

function badges(item, { serving }) {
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
    { id: "version", class: "card", "data-key": "version" },
    h("div", { class: "row" }, h("h3", {}, item.version), badges(item, listing), note(`Trained on ${data}, in ${fixed(metrics.seconds, 0)} s`)),
    item.rejection && h("p", { class: "bad" }, item.rejection),
    h("div", { class: "columns" }, comparison(metrics), curve(metrics, "recall", "Embedding recall"), curve(metrics, "loss", "Training loss")),
  );
}

function comparison(metrics) {
  if (metrics.recall_at_20 == null) return note("There was too little data to measure this model.");
  const max = Math.max(metrics.recall_at_20, metrics.popularity_recall_at_20) || 1;
  const bar = (label, name, tone) => [label, h("progress", { value: metrics[name], max, class: tone, "aria-label": label }), h("span", {}, measured(metrics, name, recall))];
  const [ratio, interval] = measured(metrics, "ratio_to_popularity", times);
  return h(
    "div",
    {},
    h("p", { class: "ratio" }, h("b", {}, ratio), " popularity", interval),
    h("div", { class: "bars" }, bar("Model", "recall_at_20", "warm"), bar("Popularity", "popularity_recall_at_20", "muted")),
    metrics.ratio_to_active != null &&
      h("p", {}, "To its predecessor, over ", plural(metrics.compared_users, "user"), ": ", measured(metrics, "ratio_to_active", times)),
    note(`Recall@20: the share of held-out visits found in a top 20, over ${plural(metrics.held_out_users, "user")}.`, interval && " Ranges are 95% intervals."),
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
    const verb = item.rejection ? "Serve anyway" : new Date(item.created_at) < new Date(active?.created_at) ? "Roll back" : "Serve";
    const outdated = listing.items.some((other) => !other.rejection && new Date(other.created_at) > new Date(item.created_at));
    return h("button", { class: "small", onclick: () => on.activate(item.version, outdated) }, verb);
  }
  const rows = listing.items.map((item) => [
    h("button", { class: "version", "aria-pressed": String(item === shown), onclick: () => on.choose(item.version) }, h("code", {}, item.version)),
    [badges(item, listing), action(item)],
    age(item.created_at),
    count(item.metrics.checkins),
    measured(item.metrics, "recall_at_20", recall),
    measured(item.metrics, "ratio_to_popularity", times),
    measured(item.metrics, "ratio_to_active", times),
  ]);
  return card("Versions", table(["Version", "State", "Trained", "Check-ins", "Recall@20", "To popularity", "To its predecessor"], rows));
}
