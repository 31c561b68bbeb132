// The address holds the view and all its choices, as in #explore?user=u1&mode=next.
// They follow the #, so no id or position reaches a log.

let show = () => {};

export function readAddress() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view, params: new URLSearchParams(query.join("?")) };
}

/** A list repeats its name, and null leaves it out. */
export function queryOf(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const query = String(new URLSearchParams(pairs.filter(([, value]) => value != null)));
  return query && `?${query}`;
}

export const addressOf = (view, values = {}) => `#${view}${queryOf(values)}`;

/** Changes some of the view's choices. With `replace`, Back skips the present ones. */
export function choose(changes, { replace = false } = {}) {
  const { view, params } = readAddress();
  const kept = Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)]));
  const address = addressOf(view, { ...kept, ...changes });
  history[replace || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  show();
}

export const showAgain = () => show();

export function onAddress(listener) {
  show = listener;
  addEventListener("hashchange", showAgain);
}
