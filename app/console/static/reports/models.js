// Models: the versions, how good each is, and the jobs that make the next one.

import { choose, readAddress } from "../address.js";
import { get, route, send } from "../api.js";
import { h } from "../dom.js";
import { age } from "../format.js";
import { badge, curlBox, notice, words } from "../notices.js";
import { write } from "../write.js";
import { heading, report } from "./parts.js";
import { versionDetails, versionTable } from "./versions.js";

const REQUEST = { path: "admin/models" };
const BUSY_SECONDS = 0.5;
const ENDINGS = { succeeded: ["good", "Succeeded"], rejected: ["bad", "Rejected by the quality gate"], failed: ["bad", "Failed"] };

const post = (path) => send({ method: "POST", path, seconds: 60 });
const on = {
  retrain: () => write({ run: () => post("admin/retrain") }),
  cancel: (job) => write({ run: () => post(route`admin/jobs/${job.job_id}/cancel`) }),
  unpin: () => write({ run: () => post("admin/models/unpin") }),
  choose: (version) => choose({ version }),
  /** Only a step back needs a pin, or the next retrain would undo it. */
  activate(version, pin) {
    const after = pin ? "and no new model replaces it until you unpin it" : "until a new model replaces it";
    async function run() {
      await post(route`admin/models/${version}/activate`);
      if (!pin) await post("admin/models/unpin");
      if (readAddress().view === "models") choose({ version: null }, { replace: true });
    }
    write({ confirm: ["Serve this version?", `Every replica will serve ${version}, ${after}.`, pin ? "Serve and pin" : "Serve it"], run });
  },
};

export const models = (params, signal) =>
  report("models", signal, async () => {
    // Jobs first, so that a finished job's version is in the listing.
    const jobs = (await get("admin/jobs", { limit: 20 }, signal)).items;
    const listing = await send({ ...REQUEST, seconds: 60 }, signal);
    const unfinished = jobs.filter((job) => !job.finished_at).reverse();
    const [ended] = jobs.filter((job) => job.finished_at).sort((a, b) => new Date(b.finished_at) - new Date(a.finished_at));
    const named = (version) => listing.items.find((item) => item.version === version);
    const shown = named(params.get("version")) ?? named(listing.active) ?? listing.items[0];
    const content = [
      heading("Models", h("button", { class: "primary", disabled: unfinished.length > 0, onclick: on.retrain }, "Retrain now")),
      unfinished.map((job) => progress(job, unfinished)),
      ended && ending(ended, listing),
      shown ? [versionDetails(shown, listing), versionTable(listing, shown, on)] : notice("No model yet", h("p", {}, "Until one is trained, everyone gets popular places.")),
      curlBox(REQUEST),
    ];
    return { content, seconds: unfinished.length ? BUSY_SECONDS : null };
  });

function progress(job, unfinished) {
  const waiting = unfinished.some((other) => other.status === "running") ? "Queued behind the running job" : "Waiting for a worker";
  const title = h("h3", { class: "grow", role: "status" }, job.status === "queued" ? waiting : (job.stage ?? "Starting"));
  return h(
    "section",
    { class: "card job", "data-key": job.job_id },
    h("div", { class: "row" }, title, h("button", { class: "small", onclick: () => on.cancel(job) }, "Cancel")),
    h("progress", { value: job.progress, class: "warm", "aria-label": "Training" }),
  );
}

function ending(job, listing) {
  const cancelled = job.status === "failed" && Boolean(job.reason?.startsWith("Cancelled"));
  // A job that succeeded gives as its reason how things stood then.
  const reason = !cancelled && job.status !== "succeeded" && job.reason;
  return h(
    "p",
    { id: "last-job", class: "row", role: "status" },
    badge(...(cancelled ? ["muted", "Cancelled"] : ENDINGS[job.status])),
    h("span", { class: "muted" }, `The last job ended ${age(job.finished_at)}.`),
    h("span", {}, reason && [words(reason), " "], job.version && fate(job.version, listing)),
  );
}

function fate(version, { serving, active, pinned }) {
  if (version === serving) return "Its model is serving.";
  return pinned && version !== active ? `Its model is not serving: ${active} is pinned.` : "Its model is not serving.";
}
