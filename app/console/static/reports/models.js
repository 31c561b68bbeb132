// Models: the versions, how good each is, and the job that makes the next one.

import { get, route, send } from "../api.js";
import { $, fill, h } from "../dom.js";
import { confirmed, curlBox, failure, loading, notice, reporting } from "../notices.js";
import { age } from "../format.js";
import { versionDetails, versionTable } from "./versions.js";

const REQUEST = { path: "admin/models" };
const [BUSY_MS, IDLE_MS] = [500, 5000];
const ENDINGS = { succeeded: ["good", "Succeeded"], rejected: ["bad", "Rejected by the quality gate"], failed: ["bad", "Failed"] };

export function models({ signal }) {
  const [status, versions] = [h("div"), h("div", { class: "stack" }, loading())];
  const retrain = h("button", { class: "primary", onclick: () => post("admin/retrain") }, "Retrain now");
  fill($("#models"), h("div", { class: "row" }, h("h2", { class: "grow" }, "Models"), retrain), status, versions, curlBox(REQUEST));
  let timer, listing, chosen;
  signal.onabort = () => clearTimeout(timer);

  const post = reporting(async (path) => {
    await send({ method: "POST", path });
    await poll();
  });
  const on = {
    cancel: (job) => post(route`admin/jobs/${job.job_id}/cancel`),
    unpin: () => post("admin/models/unpin"),
    choose: (version) => ((chosen = version), showVersions()),
    async activate(version) {
      const warning = `Every replica will serve ${version}, and no new model replaces it until you unpin it.`;
      if (await confirmed("Serve this version?", warning, "Serve and pin")) await post(route`admin/models/${version}/activate`);
    },
  };

  function showVersions() {
    const { items, active } = listing;
    const shown = items.find((item) => item.version === chosen) ?? items.find((item) => item.version === active) ?? items[0];
    if (shown) update(versions, versionDetails(shown, listing), versionTable(listing, shown, on));
    else update(versions, notice("No model yet", h("p", {}, "Until one is trained, everyone gets popular places.")));
  }

  async function poll() {
    let busy = false;
    try {
      // Jobs first, so that a finished job's version is in the listing.
      const jobs = (await get("admin/jobs", { limit: 2 }, signal)).items;
      listing = await send(REQUEST, signal);
      const job = jobs.find((job) => job.status === "running") ?? jobs[0];
      busy = Boolean(job) && !job.finished_at;
      showJob(status, job, on);
      showVersions();
    } catch (error) {
      if (signal.aborted) return;
      update(versions, failure(error, poll));
    }
    retrain.disabled = busy;
    clearTimeout(timer);
    timer = setTimeout(poll, busy ? BUSY_MS : IDLE_MS);
  }
  poll();
}

function showJob(box, job, on) {
  box.hidden = !job;
  if (!job) return;
  if (job.finished_at) {
    const [tone, words] = ENDINGS[job.status];
    const line = h("p", { class: "row", role: "status" }, h("span", { class: `badge ${tone}` }, words), h("span", { class: "muted" }, `The last job ended ${age(job.finished_at)}.`), job.reason);
    return update(box, line);
  }
  // The bar and the button stay the same elements, so that one glides and the other keeps focus.
  if (box.querySelector("progress")?.id !== job.job_id) {
    const cancel = h("button", { class: "small", onclick: () => on.cancel(job) }, "Cancel");
    fill(box, h("section", { class: "card" }, h("div", { class: "row" }, h("h3", { class: "grow", role: "status" }), cancel), h("progress", { id: job.job_id, class: "warm", "aria-label": "Training" })));
  }
  update(box.querySelector("h3"), job.status === "queued" ? "Waiting for a worker" : (job.stage ?? "Starting"));
  box.querySelector("progress").value = job.progress;
}

/** Leaves the page alone when a poll brings nothing new, and keeps the focus when it does. */
function update(box, ...children) {
  const fresh = fill(box.cloneNode(), children);
  if (fresh.isEqualNode(box)) return;
  const buttons = () => [...box.querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  fill(box, [...fresh.childNodes]);
  buttons()[focused]?.focus();
}
