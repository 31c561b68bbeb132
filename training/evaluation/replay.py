"""The replay protocols: train once, then let later check-ins arrive, predicting each one first."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.geo import to_points
from wherenext.recommender.policy import Policy
from wherenext.recommender.popularity import nearest
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.retriever import Retriever
from wherenext.recommender.types import History
from wherenext.training import pipeline
from wherenext.training.config import Progress, TrainingConfig, silent
from wherenext.training.dataset import Dataset
from wherenext.training.evaluation.baselines import ItemKnn, Popularity
from wherenext.training.pipeline import EVERY_VISIT
from wherenext.training.ranker.build_model import catalogue_of, count_visitors
from wherenext.training.situations import Situations, in_time_order
from wherenext.training.split import after_date

REPLAYED_SHARE, CONTEXT_SHARE = 0.1, 0.15
MAX_CONTEXT_CASES = 2500
# A check-in is a case of "next place" if it follows the user's previous one this closely.
NEXT_WITHIN_SECONDS = 24 * 3600
# Places further down count as missed.
DEPTH = 100
ReplayResults = dict[str, dict[str, dict[str, float]]]


class _Ranks:
    """Where each method put the place that was then visited, for each group of cases."""

    def __init__(self) -> None:
        self._ranks: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, title: str, lists: dict[str, np.ndarray], visited: int) -> None:
        for method, pois in lists.items():
            found = np.flatnonzero(pois == visited)
            self._ranks[title][method].append(found[0] + 1 if len(found) else np.inf)

    def results(self) -> ReplayResults:
        return {
            title: {method: _measure(np.array(ranks)) for method, ranks in methods.items()}
            for title, methods in sorted(self._ranks.items())
        }


def replay(
    data: Dataset, config: TrainingConfig, policy: Policy, progress: Progress = silent
) -> ReplayResults:
    """New places by the size of the history, and the next place. Every check-in needs a time."""
    later = after_date(data, REPLAYED_SHARE)
    past, ranks = data.select(~later), _Ranks()
    model = pipeline.train(past, config, policy, progress).model
    recommender = Recommender(catalogue_of(past, policy), model)
    baselines = {"popularity": Popularity(past), "item-knn": ItemKnn(past)}
    known_checkins, query = np.diff(past.starts), replace(EVERY_VISIT, k=DEPTH)
    for row in _arrivals(data, later, later, recommender, progress):
        user, time = data.user[row], data.time[row]
        history = data.history(user, stop=row)
        if data.first_visit[row]:
            new = {name: method.rank(history, DEPTH) for name, method in baselines.items()}
            new["embedding"] = _embedding_alone(recommender.retriever, history)
            new["wherenext"] = recommender.recommend(history, query).pois
            for title in ("New places: all users", _group(known_checkins[user])):
                ranks.add(title, new, data.poi[row])
        if len(history) and time - history.times[-1] <= NEXT_WITHIN_SECONDS:
            ours = recommender.next(history, replace(query, include_visited=True, at=time))
            lists = {"most visited": _most_visited(history), "wherenext": ours.pois}
            ranks.add("Next place", lists, data.poi[row])
    return ranks.results()


def replay_in_context(
    data: Dataset, config: TrainingConfig, policy: Policy, progress: Progress = silent
) -> ReplayResults:
    """First visits, asked for at their true time: as a feed, in an outing, and from nearby."""
    data, later, past = context_split(data)
    model = pipeline.train(past, config, policy, progress).model
    return measure_in_context(data, later, Recommender(catalogue_of(past, policy), model), progress)


def context_split(data: Dataset) -> tuple[Dataset, np.ndarray, Dataset]:
    """The data, its later rows, and the rest, which knows only the places visited by then."""
    data = _by_first_checkin(data)
    later = after_date(data, CONTEXT_SHARE)
    past = data.select(~later)
    return data, later, replace(past, pois=past.pois.take(np.arange(past.poi.max() + 1)))


def measure_in_context(
    data: Dataset, later: np.ndarray, recommender: Recommender, progress: Progress = silent
) -> ReplayResults:
    catalogue, rng, ranks = recommender.catalogue, np.random.default_rng(0), _Ranks()
    situations = Situations(data, ~later, rng)
    has_history = np.diff(data.user, prepend=-1) == 0
    cases = np.flatnonzero(later & data.first_visit & has_history)
    asked = np.zeros(len(data), bool)
    asked[rng.permutation(cases)[:MAX_CONTEXT_CASES]] = True
    for row in _arrivals(data, later, asked, recommender, progress):
        if (poi := data.poi[row]) >= len(catalogue) or not catalogue.public[poi]:
            continue
        history = data.history(data.user[row], stop=row)
        for situation, query in situations.queries(row, replace(EVERY_VISIT, k=DEPTH)).items():
            lists = {
                "popularity": recommender.recommend(
                    history, replace(query, personalized=False)
                ).pois
            }
            if query.position:
                pois = catalogue.eligible(history, query).nonzero()[0]
                lists["nearest"] = nearest(to_points(*query.position), catalogue, pois, DEPTH, None)
            lists["wherenext"] = recommender.recommend(history, query).pois
            ranks.add(situation.capitalize(), lists, poi)
    return ranks.results()


REPLAYS = {"replay": replay, "context": replay_in_context}


def _arrivals(
    data: Dataset,
    later: np.ndarray,
    asked: np.ndarray,
    recommender: Recommender,
    progress: Progress,
) -> Iterator[int]:
    """The asked rows by time. Each reaches the service only after it has been predicted."""
    catalogue: Catalogue = recommender.catalogue
    past = data.select(~later)
    visitors, checkins = count_visitors(past), np.bincount(past.poi, past.count, data.n_pois)
    pois, done = replace(data.pois, visitors=visitors, checkins=checkins), 0
    rows = np.flatnonzero(later)
    rows = rows[np.argsort(data.time[rows], kind="stable")]
    ordered = in_time_order(data, later, asked, recommender.retriever.trends)
    for position, row in zip(np.flatnonzero(asked[rows]).tolist(), ordered, strict=True):
        progress("Replaying check-ins", (position + 1) / len(rows))
        arrived, done = rows[done:position], position
        np.add.at(visitors, data.poi[arrived], data.first_visit[arrived])
        np.add.at(checkins, data.poi[arrived], data.count[arrived])
        catalogue.update(pois.take(np.unique(data.poi[arrived])))
        yield row


def _by_first_checkin(data: Dataset) -> Dataset:
    """Numbers the visited places in the order in which a service would have heard of them."""
    by_time = data.poi[np.argsort(data.time, kind="stable")]
    order = by_time[np.sort(np.unique(by_time, return_index=True)[1])]
    keys = np.zeros(data.n_pois, np.int32)
    keys[order] = np.arange(len(order))
    return replace(data, poi=keys[data.poi], pois=replace(data.pois.take(order), key=keys[order]))


def _group(checkins: int) -> str:
    size = "no" if checkins == 0 else "1 to 4" if checkins < 5 else "5 or more"
    return f"New places: users with {size} check-ins at training time"


def _embedding_alone(retriever: Retriever, history: History) -> np.ndarray:
    """The trained vector or, for a new user, the mean of their places' vectors."""
    if not len(history):
        return history.pois
    vector = retriever.profile(history).embeddings[0]
    found = retriever.model.index.search(vector, DEPTH + len(history.visited))
    return found[~np.isin(found, history.visited)][:DEPTH]


def _most_visited(history: History) -> np.ndarray:
    pois, visits = np.unique(history.pois, return_counts=True)
    return pois[np.argsort(-visits, kind="stable")][:DEPTH]


def _measure(ranks: np.ndarray) -> dict[str, float]:
    accuracy = {f"acc@{k}": float(np.mean(ranks <= k)) for k in (1, 5, 10, 20)}
    return {"cases": len(ranks), **accuracy, "mrr": float(np.mean(1 / ranks))}
