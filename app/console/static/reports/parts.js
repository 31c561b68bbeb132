// The pieces that Models and Overview are made of.

import { h } from "../dom.js";

export const card = (title, ...rest) => h("section", { class: "card" }, h("h3", {}, title), rest);

export const note = (text) => h("p", { class: "muted" }, text);

export const table = (headings, rows) =>
  h(
    "div",
    { class: "scroll", tabindex: 0 },
    h(
      "table",
      {},
      h("thead", {}, h("tr", {}, headings.map((heading) => h("th", {}, heading)))),
      h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell))))),
    ),
  );
