// The HTTP API, and the curl command that makes the same request.

export const session = { key: null, demo: false, onRefused() {} };

/** A template tag that escapes ids: route`users/${id}/next`. */
export const route = (parts, ...ids) => String.raw({ raw: parts }, ...ids.map(encodeURIComponent));

function address({ path, query = {} }) {
  const url = new URL(path, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value != null) url.searchParams.append(name, value);
  }
  return url.href;
}

/** Takes `{ method, path, query, body }`. A refusal is thrown with the service's own words. */
export async function send(request, signal) {
  const { method = "GET", body } = request;
  const headers = {};
  if (session.key) headers.Authorization = `Bearer ${session.key}`;
  if (!session.demo) headers["X-Preview"] = "1"; // keeps the list out of the user's record
  if (body) headers["Content-Type"] = "application/json";
  const options = { method, headers, signal, body: JSON.stringify(body), cache: "no-store" };
  const response = await fetch(address(request), options).catch((error) => {
    throw signal?.aborted ? error : new Error("The service cannot be reached.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({}));
  const error = new Error(problem.detail ?? `The service answered ${response.status}.`);
  if (response.status === 401 || response.status === 403) session.onRefused(error);
  throw error;
}

export const get = (path, query, signal) => send({ path, query }, signal);

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curl(request) {
  const admin = request.path.startsWith("admin/");
  // A real key never reaches the screen or the clipboard.
  const key = session.demo ? session.key : `$WHERENEXT_${admin ? "ADMIN" : "API"}_KEY`;
  const lines = [`curl ${quoted(address(request))}`];
  if (admin || !session.demo) lines.push(`-H "Authorization: Bearer ${key}"`);
  if (request.body) lines.push(`-H 'Content-Type: application/json'`, `-d ${quoted(JSON.stringify(request.body))}`);
  return lines.join(" \\\n  ");
}
