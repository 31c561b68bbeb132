// Catalogue: how each category was understood, and why each place is or is not listed.

import { addressOf, choose } from "../address.js";
import { get, quoted, route, send } from "../api.js";
import { h } from "../dom.js";
import { count, folded, nameOf, plural } from "../format.js";
import { listingOf } from "../listing.js";
import { badge, commandBox, curlBox } from "../notices.js";
import { card, figure, heading, note, picker, report, table } from "./parts.js";

const REQUEST = { path: "categories", query: { include_private: true } };
const [MOST_CATEGORIES, MOST_PLACES] = [500, 50];
const TREATMENTS = {
  discover: ["good", "Listed", "for anyone"],
  errand: ["warm", "Errand", "listed when asked for"],
  sensitive: ["warm", "Sensitive", "an errand, and in no reason"],
  private: ["bad", "Private", "for its own visitors only"],
};

export const catalogue = (params, signal) =>
  report("catalogue", signal, async () => {
    const [q, category] = [params.get("q") ?? "", params.get("category")];
    const scope = { include_private: true, include_hidden: true, limit: MOST_PLACES };
    const [{ items }, places, setup] = await Promise.all([
      send(REQUEST, signal),
      (category || q.trim()) && get("pois", category ? { category, ...scope } : { q, ...scope }, signal),
      category && get("admin/console/setup", {}, signal), // a restart may have changed it
    ]);
    const body = category
      ? [correction(items.find((item) => item.category === category) ?? { category }, params.get("group"), places, setup), placeTable(places)]
      : [figures(items), categoryTable(items, q, params.get("treatment") ?? ""), places && placeTable(places), curlBox(REQUEST)];
    const back = category && h("button", { onclick: () => choose({ category: null, group: null }) }, "All categories");
    return { content: [heading(category ?? "Catalogue", back), body.filter(Boolean)], seconds: 15 };
  });

function figures(categories) {
  const one = ([treatment, [, name, meaning]]) => {
    const places = categories.reduce((sum, item) => sum + (item.treatment === treatment ? item.places : 0), 0);
    return figure(`${name} categories`, plural(places, "place"), meaning);
  };
  return h("dl", { class: "figures" }, Object.entries(TREATMENTS).map(one));
}

function categoryTable(categories, q, treatment) {
  const wanted = (item) => !treatment || item.treatment === treatment || item.group === treatment;
  const found = categories.filter((item) => wanted(item) && folded(`${item.category} ${item.group}`).includes(folded(q)));
  const rows = found.slice(0, MOST_CATEGORIES).map((item) => [
    h("a", { href: addressOf("catalogue", { q: q || null, treatment: treatment || null, category: item.category }) }, item.category),
    count(item.places),
    item.group === "unknown" ? h("span", { class: "warm" }, "not understood") : item.group,
    badge(...TREATMENTS[item.treatment]),
  ]);
  const oninput = ({ target }) => choose({ q: target.value || null }, { replace: true });
  const search = h("input", { class: "grow", type: "search", value: q, "aria-label": "Find a category or place", placeholder: "Category or place", oninput });
  const options = [["", "All"], ...Object.entries(TREATMENTS).map(([value, [, name]]) => [value, name]), ["unknown", "Not understood"]];
  return card(
    "Categories",
    h("div", { class: "row" }, search, picker("Treatment", "treatment", treatment, options)),
    rows.length ? table(["Category", "Places", "Group", "Treatment"], rows) : note("No category fits."),
    found.length > rows.length && note(`The largest ${count(rows.length)} of ${count(found.length)}.`),
  );
}

function correction({ category, group, treatment }, chosen, places, { groups, category_groups: corrected }) {
  const options = Object.entries(groups).map(([name, treatment]) => [name, `${name} (${TREATMENTS[treatment === "home" ? "private" : treatment][1].toLowerCase()})`]);
  const setting = JSON.stringify({ ...corrected, [category]: chosen });
  const [example] = places.items;
  return card(
    "How it is understood",
    group && h("p", {}, badge(...TREATMENTS[treatment]), ` In the group ${group}: ${TREATMENTS[treatment][2]}.`),
    h("div", { class: "row" }, note("It should be in"), picker("Group", "group", chosen ?? "", [["", "Choose a group"], ...options])),
    chosen && [note("Set this for every replica and worker, and restart them."), commandBox(`export WHERENEXT_CATEGORY_GROUPS=${quoted(setting)}`)],
    example && [
      note("If only one place is wrong, give it another category."),
      curlBox({ method: "PATCH", path: route`pois/${example.poi_id}`, body: { category: example.category } }),
    ],
  );
}

function placeTable({ total, items }) {
  const rows = items.map((place) => [
    h("a", { href: addressOf("explore", { visitor: 1, place: place.poi_id }) }, nameOf(place), " ", h("code", { class: "muted" }, place.poi_id)),
    h("span", { title: listingOf(place)[2] }, badge(...listingOf(place))),
    place.category,
    count(place.visitors),
  ]);
  return card(
    "Places",
    rows.length ? table(["Place", "State", "Category", "Visitors"], rows) : note("No place fits."),
    total > rows.length && note(`The first ${count(rows.length)} of ${count(total)}.`),
  );
}
