// What the console is asking, and the request that asks it.

import { route } from "../api.js";

const K = 10;

export const question = {
  user: null, // null for a visitor with no account, who has `picks` and `dismissed` instead
  picks: [],
  dismissed: [],
  mode: "recommendations",
  subject: null, // the place whose similar ones are shown
  position: null,
  radius: null,
  categories: [],
  at: null,
  stops: 5,
  walk: 3,
};

export function requestFor({ user, picks, dismissed, mode, subject, position, radius, categories, at, stops, walk }) {
  const filters = { ...position, radius_km: (position && radius) || undefined };
  if (categories.length) filters.category = categories;
  if (dismissed.length) filters.exclude = dismissed;
  if (subject) return { path: route`pois/${subject.poi_id}/similar`, query: { k: K, user_id: user, ...filters } };
  if (user === null) {
    const visited = picks.map((place) => place.poi_id);
    return { method: "POST", path: "recommendations", body: { visited, k: K, ...filters } };
  }
  const own = { recommendations: { k: K }, next: { k: K, at }, tour: { stops, max_km: walk } }[mode];
  return { path: route`users/${user}/${mode}`, query: { ...own, ...filters } };
}

export const positionOf = (latlng) => {
  const { lat, lng } = latlng.wrap();
  return { lat: Number(lat.toFixed(5)), lon: Number(lng.toFixed(5)) };
};
