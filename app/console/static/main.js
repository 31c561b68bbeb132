// Signs in, then shows the view that the address names.

import { get, send, session } from "./api.js";
import { $, fill } from "./dom.js";
import { explore } from "./explore/explore.js";
import { failure } from "./notices.js";
import { models } from "./reports/models.js";
import { overview } from "./reports/overview.js";

const VIEWS = { explore, models, overview };
const STORED_KEY = "wherenext-admin-key";
let tiles = null;
let leaving = new AbortController();

function reveal(id) {
  leaving.abort();
  leaving = new AbortController();
  for (const part of document.querySelectorAll("main > [id]")) part.hidden = part.id !== id;
  $("nav").hidden = !(id in VIEWS);
  $("#sign-out").hidden = !(id in VIEWS) || session.demo;
  $("#demo-note").hidden = !session.demo;
}

function showView() {
  if (!tiles) return;
  const name = Object.keys(VIEWS).find((name) => location.hash === `#${name}`) ?? "explore";
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  reveal(name);
  VIEWS[name]({ tiles, signal: leaving.signal });
}

function askForKey(error) {
  [tiles, session.key] = [null, null];
  sessionStorage.removeItem(STORED_KEY);
  reveal("sign-in");
  fill($("#sign-in-error"), error?.message);
  $("#key").focus();
}

async function signIn(key) {
  session.key = key;
  tiles = await get("admin/console/tiles");
  showView();
}

async function start() {
  const { demo_key: demoKey } = await send({ method: "POST", path: "console/session" });
  session.demo = Boolean(demoKey);
  const key = demoKey ?? sessionStorage.getItem(STORED_KEY);
  return key ? signIn(key) : askForKey();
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
session.onRefused = (error) => (session.demo && tiles ? location.reload() : askForKey(error));
addEventListener("hashchange", showView);
start().catch((error) => fill($("#start"), failure(error, () => location.reload())));
