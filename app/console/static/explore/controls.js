// The inputs around the map: they change the question, and show it.

import { get } from "../api.js";
import { $, fill, h } from "../dom.js";
import { count, nameOf } from "../format.js";
import { reporting } from "../notices.js";
import { question } from "./question.js";

export function connectControls({ ask, become, pick, centre }) {
  const choose = () => $("#user").value && $("#user").value !== question.user && become($("#user").value);
  $("#who").onsubmit = (event) => (event.preventDefault(), choose());
  $("#user").onchange = choose;
  $("#random").onclick = reporting(async () => become(await randomUser()));
  $("#visitor").onclick = () => become(null);
  suggest($("#user"), $("#users"), async (prefix) => {
    const { items } = await get("admin/users", { prefix, limit: 8 });
    return items.map((user) => h("option", { value: user.user_id }, `${count(user.checkins)} check-ins`));
  });

  for (const button of $("#modes").children) {
    const mode = button.value;
    button.onclick = () => ask({ mode, subject: null, position: question.position ?? (mode === "tour" ? centre() : null) });
  }
  $("#here").onclick = () => ask(question.position ? { position: null, radius: null } : { position: centre() });
  $("#radius").onchange = ({ target }) => ask({ radius: target.value || null, position: question.position ?? centre() });
  $("#category").onchange = ({ target }) => ask({ categories: [...new Set([...question.categories, target.value])] });
  $("#at").onchange = ({ target }) => ask({ at: target.value ? `${target.value}:00Z` : null });
  for (const name of ["stops", "walk"]) {
    $(`#${name}`).value = question[name];
    $(`#${name}`).onchange = ({ target }) => target.value && target.reportValidity() && ask({ [name]: target.value });
  }

  const close = () => (($("#search").value = ""), fill($("#found")));
  $("#find").onsubmit = (event) => (event.preventDefault(), $("#found button")?.click());
  $("#find").addEventListener("keydown", ({ key }) => key === "Escape" && (close(), $("#search").focus()));
  suggest($("#search"), $("#found"), async (q) => {
    const { items } = await get("pois", { q, limit: 6 });
    const option = (place) =>
      h("button", { type: "button", onclick: () => (close(), $("#search").focus(), pick(place)) }, nameOf(place), " ", h("small", { class: "muted" }, place.category));
    return items.length ? items.map(option) : h("p", { class: "muted" }, "No place has that name.");
  });
}

export function showControls(ask) {
  const { user, mode, subject, position, radius, categories } = question;
  const shown = subject ? null : mode;
  for (const button of $("#modes").children) {
    button.ariaPressed = button.value === shown;
    button.disabled = user === null && button.value !== "recommendations";
  }
  $("#here").ariaPressed = Boolean(position);
  $("#here").disabled = shown === "tour";
  $("#radius").value = radius ?? "";
  $("#category").value = "";
  $("#next-options").hidden = shown !== "next";
  $("#tour-options").hidden = shown !== "tour";
  const remove = (name) => ($("#category").focus(), ask({ categories: categories.filter((other) => other !== name) }));
  const chip = (name) => h("button", { class: "small", "aria-label": `Remove ${name}`, onclick: () => remove(name) }, `${name} ×`);
  fill($("#chips"), categories.map(chip));
}

export async function loadCategories() {
  const { items } = await get("categories");
  const names = items.map((item) => item.category).sort((a, b) => a.localeCompare(b));
  fill($("#category"), h("option", { value: "", hidden: "" }, "Category…"), names.map((name) => h("option", { value: name }, name)));
  $("#category").disabled = !names.length;
}

/** The busiest of a few, since in real data most users have next to no history. */
export async function randomUser() {
  const { items } = await get("admin/users", { random: true, limit: 3 });
  const others = items.filter((user) => user.user_id !== question.user);
  return (others.sort((a, b) => b.checkins - a.checkins)[0] ?? items[0])?.user_id ?? null;
}

function suggest(input, list, find) {
  let timer;
  const look = reporting(async (text) => {
    const found = text.trim() ? await find(text) : [];
    if (text === input.value) fill(list, found);
  });
  input.oninput = () => (clearTimeout(timer), (timer = setTimeout(look, 120, input.value)));
}
