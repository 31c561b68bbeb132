// The public places, for the map and the filters, and any other place by its id.

import { get, ifMissing, route } from "../api.js";
import { $, fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { poll } from "../poll.js";

const PAGE = 10_000;
const MOST_PLACES = 100_000;
const known = new Map();
let following = new AbortController();
let loadedTotal;

/** What a list can be filtered by, as `{ filter, label, places }`. */
export let kinds = [];

/** A deleted place has only its id. */
export async function readPlace(id, signal) {
  known.set(id, await get(route`pois/${id}`, {}, signal).catch(ifMissing({ poi_id: id })));
  return known.get(id);
}

export const placeOf = (id, signal) => known.get(id) ?? readPlace(id, signal);

/** Loads the places, and again whenever their number changes. */
export function followPlaces(map) {
  following.abort();
  const { signal } = (following = new AbortController());
  const retry = h("button", { class: "small", onclick: () => followPlaces(map) }, "Try again");
  async function load() {
    if ($("#explore").hidden) return;
    const { total } = await get("pois", { limit: 1 }, signal);
    if (total !== loadedTotal) await loadPlaces(map, signal);
    loadedTotal = total;
  }
  poll(signal, load, () => {
    loadedTotal = null;
    fill($("#place-count"), "Places did not load ", retry);
  });
}

async function loadPlaces(map, signal) {
  const categories = (await get("categories", {}, signal)).items;
  let [places, page] = [[], null];
  do {
    page = await get("pois", { limit: PAGE, cursor: page?.next_cursor }, signal);
    places = places.concat(page.items);
    map.showPlaces(places);
  } while (page.next_cursor && places.length < MOST_PLACES);
  for (const place of places) known.set(place.poi_id, place);
  kinds = [
    ...categories.map(({ category, places }) => ({ filter: "category", label: category, places })),
    ...tally("group", places.map((place) => place.group)),
    ...tally("tag", places.flatMap((place) => place.tags)),
  ];
  const missing = places.filter((place) => place.lat == null).length;
  const unplaced = missing > 0 && `, ${count(missing)} with no position`;
  fill($("#place-count"), page.next_cursor && `${count(places.length)} of `, plural(page.total, "public place"), unplaced);
}

const tally = (filter, labels) =>
  [...Map.groupBy(labels, (label) => label)].map(([label, all]) => ({ filter, label, places: all.length }));
