// Signs in, then shows the view that the address names.

import { onAddress, readAddress } from "./address.js";
import { get, send, session } from "./api.js";
import { $, fill, update } from "./dom.js";
import { explore } from "./explore/explore.js";
import { failure, words } from "./notices.js";
import { poll } from "./poll.js";
import { catalogue } from "./reports/catalogue.js";
import { models } from "./reports/models.js";
import { overview } from "./reports/overview.js";

// Each is called for every address, with a signal that ends when the address changes.
const VIEWS = { explore, catalogue, models, overview };
const STORED_KEY = "wherenext-admin-key";
let leaving = new AbortController();

function reveal(id) {
  leaving.abort();
  leaving = new AbortController();
  $("#confirm").close();
  if (!$(`#${id}`).hidden) return;
  fill($("#toast"));
  for (const part of document.querySelectorAll("main > [id]")) part.hidden = part.id !== id;
  $("main").scrollTop = 0;
  $("nav").hidden = !(id in VIEWS);
  $("#sign-out").hidden = !(id in VIEWS) || session.demo;
  $("#demo-note").hidden = !session.demo;
}

function showView() {
  if (!session.setup) return;
  if (!Object.hasOwn(VIEWS, readAddress().view)) history.replaceState(null, "", "#explore");
  const { view, params } = readAddress();
  for (const link of $("nav").children) {
    link.ariaCurrent = link.hash.startsWith(`#${view}`) ? "page" : null;
    if (link.ariaCurrent) link.href = location.hash; // leads back to the view as it was left
  }
  reveal(view);
  VIEWS[view](params, leaving.signal);
}

function askForKey(error) {
  [session.setup, session.key] = [null, null];
  sessionStorage.removeItem(STORED_KEY);
  reveal("sign-in");
  fill($("#sign-in-error"), error && words(error.message));
  $("#key").focus();
}

async function signIn(key) {
  session.key = key;
  session.setup = await get("admin/console/setup");
  showView();
}

async function start() {
  const { demo_key: demoKey } = await send({ method: "POST", path: "console/session" });
  session.demo = Boolean(demoKey);
  const key = demoKey ?? sessionStorage.getItem(STORED_KEY);
  return key ? signIn(key) : askForKey();
}

function showOutage(error) {
  update($("#outage"), error && [words(error.message), " What you see may be out of date."]).hidden = !error;
}

$("#sign-in").onsubmit = async (event) => {
  event.preventDefault();
  const key = $("#key").value.trim();
  $("#key").value = "";
  // Anything else cannot go in a header.
  if (!/^[ -~]+$/.test(key)) return askForKey(new Error("A key has only plain letters, digits and signs."));
  await signIn(key).then(() => sessionStorage.setItem(STORED_KEY, key), askForKey);
};
$("#sign-out").onclick = () => (askForKey(), location.reload());
// A restarted demo has a new key, which a reload fetches.
session.onRefused = (error) => (session.demo && session.setup ? location.reload() : askForKey(error));
onAddress(showView);
start().catch((error) => fill($("#start"), failure(error, () => location.reload())));
poll(new AbortController().signal, () => send({ path: "readyz", seconds: 8 }).then(() => showOutage(null)), showOutage);
