// What the console says while it waits, when it fails, and before it changes anything.

import { curl } from "./api.js";
import { $, fill, h } from "./dom.js";

export const loading = () => h("p", { class: "loading", role: "status" }, "Loading…");

export const notice = (title, ...rest) => h("div", { class: "notice" }, h("h3", {}, title), rest);

export const failure = (error, retry) =>
  notice(
    "That did not work",
    h("p", { class: "bad", role: "alert" }, error.message),
    h("button", { onclick: retry }, "Try again"),
  );

let toastTimer;

export function toast(text, undo) {
  const clear = () => fill($("#toast"));
  const onclick = () => (clear(), undo());
  fill($("#toast"), text, undo && h("button", { class: "small", onclick }, "Undo"));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(clear, 8000);
}

/** Wraps an event handler, so that its failure is shown. */
export const reporting = (action) => async (...args) => {
  try {
    await action(...args);
  } catch (error) {
    toast(h("span", { class: "bad" }, error.message));
  }
};

export function confirmed(title, text, verb) {
  const dialog = $("#confirm");
  fill($("#confirm-title"), title);
  fill($("#confirm-text"), text);
  fill($("#confirm-yes"), verb);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export function curlBox(request) {
  const command = h("pre", { class: "grow", tabindex: 0 }, curl(request));
  // Browsers give a clipboard only to HTTPS and localhost.
  const copy = reporting(async () => {
    await navigator.clipboard.writeText(command.textContent);
    toast("Copied");
  });
  const button = navigator.clipboard && h("button", { class: "small", onclick: copy }, "Copy");
  return h("div", { class: "curl row" }, command, button);
}
