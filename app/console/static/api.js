// The HTTP API, and the curl command that makes the same request.

import { queryOf } from "./address.js";

/** `setup` is what the service says of itself, once signed in. */
export const session = { key: null, demo: false, setup: null, onRefused() {} };

/** A template tag that escapes ids: route`users/${id}/next`. */
export const route = (parts, ...ids) => String.raw({ raw: parts }, ...ids.map(encodeURIComponent));

const urlOf = ({ path, query = {} }) => new URL(path + queryOf(query), document.baseURI).href;

/** A refusal is thrown with the service's own words, and its `status`. */
export async function send(request, signal) {
  const { method = "GET", body, seconds = 15, preview = !session.demo } = request;
  const headers = {};
  if (session.key) headers.Authorization = `Bearer ${session.key}`;
  if (preview) headers["X-Preview"] = "1"; // keeps the list out of the user's record
  if (body) headers["Content-Type"] = "application/json";
  const late = AbortSignal.timeout(1000 * seconds);
  let response, text;
  try {
    const options = { method, headers, body: JSON.stringify(body), cache: "no-store" };
    response = await fetch(urlOf(request), { ...options, signal: AbortSignal.any(signal ? [signal, late] : [late]) });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Error(late.aborted ? `The service did not answer within ${seconds} s.` : "The service cannot be reached.");
  }
  signal?.throwIfAborted();
  const answer = text && response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
  if (response.ok) return answer;
  const { status } = response;
  const error = Object.assign(new Error(answer?.detail ?? `The service answered ${status}.`), { status });
  if (status === 401 || status === 403) session.onRefused(error);
  throw error;
}

export const get = (path, query, signal) => send({ path, query }, signal);

/** For `catch`: takes a 404 as this value. */
export const ifMissing = (value) => (error) => (error.status === 404 ? value : Promise.reject(error));

export const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curl(request) {
  const { method = "GET", path, body } = request;
  const role = path.startsWith("admin/") ? "admin" : "api";
  const lines = [`curl ${["GET", "POST"].includes(method) ? "" : `-X ${method} `}${quoted(urlOf(request))}`];
  // A real key never reaches the screen or the clipboard.
  if (role === "admin" || !session.demo) lines.push(`-H "Authorization: Bearer ${session.demo ? session.key : "$KEY"}"`);
  if (body) lines.push(`-H 'Content-Type: application/json'`, `-d ${quoted(JSON.stringify(body))}`);
  return (session.demo ? "" : `${session.setup.set_key[role]} &&\n`) + lines.join(" \\\n  ");
}
