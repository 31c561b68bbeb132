// What the console says while it waits, when it fails, and before it changes anything.

import { showAgain } from "./address.js";
import { curl } from "./api.js";
import { $, fill, h } from "./dom.js";

export const loading = () => h("p", { class: "loading", role: "status" }, "Loading…");

export const notice = (title, ...rest) => h("div", { class: "notice" }, h("h3", {}, title), rest);

export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** The service's messages put commands between backticks. */
export const words = (message) => message.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

export const failure = (error, retry = showAgain) =>
  notice(
    "That did not work",
    h("p", { class: "bad", role: "alert" }, words(error.message)),
    h("button", { onclick: () => retry() }, "Try again"),
  );

let toastTimer;

/** `action` is `[label, function]`. */
export function toast(text, action) {
  const clear = () => fill($("#toast"));
  fill($("#toast"), text, action && h("button", { class: "small", onclick: () => (clear(), action[1]()) }, action[0]));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(clear, 8000);
}

export const toastError = (error, action) => toast(h("span", { class: "bad" }, words(error.message)), action);

/** Wraps an event handler, so that its failure is shown. */
export const reporting = (action) => async (...args) => {
  try {
    await action(...args);
  } catch (error) {
    toastError(error);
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

export const curlBox = (request) => commandBox(curl(request));

export function commandBox(command) {
  // Browsers give a clipboard only to HTTPS and localhost.
  const copy = reporting(async () => {
    await navigator.clipboard.writeText(command);
    toast("Copied");
  });
  const button = navigator.clipboard && h("button", { class: "small", onclick: copy }, "Copy");
  return h("div", { class: "curl row" }, h("pre", { class: "grow", tabindex: 0 }, command), button);
}
