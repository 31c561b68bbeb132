// The pieces that Catalogue, Models and Overview are made of.

import { choose } from "../address.js";
import { $, fill, h, update } from "../dom.js";
import { failure, loading } from "../notices.js";
import { poll } from "../poll.js";

/** Keeps a page in step with the service. `render` gives `{ content, seconds }`. */
export function report(id, signal, render) {
  const page = $(`#${id}`);
  if (!page.hasChildNodes()) fill(page, loading());
  async function load() {
    const { content, seconds } = await render();
    update(page, content);
    return seconds;
  }
  poll(signal, load, (error) => update(page, failure(error)));
}

export const heading = (title, ...rest) => h("div", { class: "row", "data-key": "heading" }, h("h2", { class: "grow" }, title), rest);

export const card = (title, ...rest) => h("section", { class: "card", "data-key": title }, h("h3", {}, title), rest);

export const note = (...text) => h("p", { class: "muted" }, text);

export const figure = (name, value, detail) => h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, value, h("small", {}, detail)));

/** A choice that the address holds under `name`. `options` are `[value, text]`. */
export const picker = (label, name, chosen, options) =>
  h(
    "select",
    { "aria-label": label, onchange: ({ target }) => choose({ [name]: target.value || null }) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** A row is known by the text of its first cell. */
export function table(headings, rows) {
  const row = (cells) => h("tr", { "data-key": cells[0].textContent ?? cells[0] }, cells.map((cell) => h("td", {}, cell)));
  const head = h("thead", {}, h("tr", {}, headings.map((heading) => h("th", {}, heading))));
  return h("div", { class: "scroll", tabindex: 0, "data-key": "table" }, h("table", {}, head, h("tbody", {}, rows.map(row))));
}
