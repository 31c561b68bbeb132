// Overview: how much data there is, and how the served lists fare.

import { send, session } from "../api.js";
import { h } from "../dom.js";
import { age, count, day, percent, plural } from "../format.js";
import { commandBox, curlBox } from "../notices.js";
import { barChart } from "./chart.js";
import { card, figure, heading, note, picker, report, table } from "./parts.js";

// The days in each range, its name, and the days in one bar.
const RANGES = [["30", "30 days", 1], ["90", "90 days", 1], ["364", "1 year", 7], ["3660", "10 years", 30], ["10980", "30 years", 90]];

export const overview = (params, signal) =>
  report("overview", signal, async () => {
    const range = RANGES.find(([days]) => days === params.get("days")) ?? RANGES[1];
    const request = { path: "admin/overview", query: { days: range[0] } };
    const [data, models] = await Promise.all([request, { path: "admin/models" }].map((one) => send({ ...one, seconds: 60 }, signal)));
    const model = models.items.find((item) => item.version === models.serving);
    const details = data.checkins ? [perDay(data, range), rates(data.rates)] : howToLoad();
    return { content: [heading("Overview"), figures(data, model), details, curlBox(request)] };
  });

const figures = (data, model) =>
  h(
    "dl",
    { class: "figures" },
    figure("Check-ins", count(data.checkins), `by ${plural(data.users, "user")}`),
    figure("Places", count(data.pois), "private ones included"),
    figure("Model trained", model ? age(model.created_at) : "Not yet", model?.version),
    figure("Fallback answers", percent(data.fallback_share), `of ${plural(data.served_lists, "list")} served`),
  );

function perDay({ checkins: total, checkins_per_day: days }, [chosen, , step]) {
  const title = "Check-ins per day";
  if (!days.length) return card(title, note("These check-ins have no times."));
  const sum = (some) => some.reduce((sum, { checkins }) => sum + checkins, 0);
  const bars = [];
  for (let first = 0; first < days.length; first += step) {
    const some = days.slice(first, first + step);
    bars.push({ label: day(some[0].date), value: sum(some) / some.length });
  }
  const span = `${day(days[0].date)} to ${day(days.at(-1).date)}, the day of the newest: ${count(sum(days))} of ${plural(total, "check-in")}.`;
  const about = h("p", { class: "muted grow" }, span, step > 1 && ` Each bar is the mean of ${step} days.`);
  return card(title, h("div", { class: "row" }, about, picker("Range", "days", chosen, RANGES)), barChart(title, bars));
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
    note("Import your files, on the service's machine or in its container. Training starts by itself once they are in."),
    commandBox(`${session.setup.wherenext} import checkins.csv --pois pois.csv`),
    note("Or send check-ins from your app as they happen."),
    curlBox({ method: "POST", path: "checkins", body: { user_id: "u1", poi_id: "p1", lat: 40.7336, lon: -74.0031 } }),
    note("Or look around a made-up city first. It keeps to a folder of its own."),
    commandBox(`${session.setup.program} demo --port 8001`),
  );
