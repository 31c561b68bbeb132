// Overview: how much data there is, and how the served lists fare.

import { curl, get, send } from "../api.js";
import { $, fill, h } from "../dom.js";
import { age, count, day, percent, plural } from "../format.js";
import { curlBox, failure, loading } from "../notices.js";
import { barChart } from "./chart.js";
import { card, note, table } from "./parts.js";

const REQUEST = { path: "admin/overview" };

export async function overview({ signal }) {
  const page = fill($("#overview"), loading());
  try {
    const [data, models] = await Promise.all([send(REQUEST, signal), get("admin/models", {}, signal)]);
    const model = models.items.find((item) => item.version === models.serving);
    const details = data.checkins ? [perDay(data.checkins_per_day), rates(data.rates)] : howToLoad();
    fill(page, h("h2", {}, "Overview"), figures(data, model), details, curlBox(REQUEST));
  } catch (error) {
    if (!signal.aborted) fill(page, failure(error, () => overview({ signal })));
  }
}

function figures(data, model) {
  const figure = (name, value, detail) => h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, value, h("small", {}, detail)));
  return h(
    "dl",
    { class: "figures" },
    figure("Check-ins", count(data.checkins), `by ${plural(data.users, "user")}`),
    figure("Places", count(data.pois), "private ones included"),
    figure("Model trained", model ? age(model.created_at) : "Not yet", model?.version),
    figure("Fallback answers", percent(data.fallback_share), `of ${plural(data.served_lists, "list")} served`),
  );
}

function perDay(days) {
  const bars = days.map(({ date, checkins }) => ({ label: day(date), value: checkins }));
  const first = bars.findIndex((bar) => bar.value);
  const title = "Check-ins per day";
  return card(title, first < 0 ? note("These check-ins have no times.") : barChart(title, bars.slice(first)));
}

function rates(groups) {
  const rows = groups.map((g) => [g.strategy, count(g.lists), percent(g.click_rate), percent(g.visit_rate), h("code", {}, g.model_version ?? "none")]);
  return card(
    "Click and visit rates",
    rows.length ? table(["Strategy", "Lists", "Clicked", "Visited", "Model"], rows) : note("No list has been served yet."),
    note("The share of lists that got a click, and of those whose user went to a listed place within a week."),
  );
}

const howToLoad = () =>
  card(
    "No check-ins yet",
    note("Import your files. Training starts by itself once they are in."),
    h("pre", {}, "wherenext import checkins.csv --pois pois.csv"),
    note("Or send check-ins from your app as they happen."),
    h("pre", {}, curl({ method: "POST", path: "checkins", body: { user_id: "u1", poi_id: "p1", lat: 40.7336, lon: -74.0031 } })),
    note("Or look around a made-up city first. It keeps to a folder of its own."),
    h("pre", {}, "wherenext demo --port 8001"),
  );
