"""The replay protocol: train once, then let later check-ins arrive, predicting each one first."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.pois import PoiTable
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.retriever import Retriever
from wherenext.recommender.types import History
from wherenext.training import pipeline
from wherenext.training.config import Progress, TrainingConfig, silent
from wherenext.training.dataset import Dataset
from wherenext.training.evaluation.baselines import ItemKnn, Popularity
from wherenext.training.pipeline import EVERY_VISIT
from wherenext.training.ranker.build_model import count_visitors

REPLAYED_SHARE = 0.1
# A check-in is a case of "next place" if it follows the user's previous one this closely.
NEXT_WITHIN_SECONDS = 24 * 3600
# Places further down count as missed.
DEPTH = 100
ReplayResults = dict[str, dict[str, dict[str, float]]]


def replay(
    data: Dataset, config: TrainingConfig, policy: Policy, progress: Progress = silent
) -> ReplayResults:
    """For each group of cases and each method, the metrics. Every check-in needs a time."""
    later = data.time > np.quantile(data.time, 1 - REPLAYED_SHARE)
    past = data.select(~later)
    model = pipeline.train(past, config, policy, progress).model
    catalogue = Catalogue(policy)
    recommender, retriever = Recommender(catalogue, model), Retriever(catalogue, model)
    baselines = {"popularity": Popularity(past), "item-knn": ItemKnn(past)}
    known_checkins = np.diff(past.starts)

    ranks: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for done, row in enumerate(_arrivals(data, past, later, catalogue)):
        progress("Replaying check-ins", (done + 1) / (len(data) - len(past)))
        user, time = data.user[row], data.time[row]
        history = data.history(user, stop=row)
        lists = {}
        if data.first_visit[row]:
            new = {name: method.rank(history, DEPTH) for name, method in baselines.items()}
            new["embedding"] = _embedding_alone(retriever, history)
            new["wherenext"] = recommender.recommend(history, replace(EVERY_VISIT, k=DEPTH)).pois
            lists["New places: all users"] = lists[_group(known_checkins[user])] = new
        if len(history) and time - history.times[-1] <= NEXT_WITHIN_SECONDS:
            lists["Next place"] = {
                "most visited": _most_visited(history),
                "wherenext": recommender.next(
                    history, replace(EVERY_VISIT, k=DEPTH, include_visited=True, at=time)
                ).pois,
            }
        for title, methods in lists.items():
            for method, pois in methods.items():
                found = np.flatnonzero(pois == data.poi[row])
                ranks[title][method].append(found[0] + 1 if len(found) else np.inf)
    return {
        title: {method: _measure(np.array(found)) for method, found in ranks[title].items()}
        for title in sorted(ranks)
    }


def _arrivals(
    data: Dataset, past: Dataset, later: np.ndarray, catalogue: Catalogue
) -> Iterator[int]:
    """The later rows by time. Each reaches the catalogue only after it has been predicted."""
    places = replace(data.pois, visitors=count_visitors(past))
    catalogue.update(places)
    rows = np.flatnonzero(later)
    for row in rows[np.argsort(data.time[rows], kind="stable")]:
        yield row
        if data.first_visit[row]:
            one = slice(data.poi[row], data.poi[row] + 1)
            places.visitors[one] += 1
            catalogue.update(PoiTable(*(column[one] for column in vars(places).values())))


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
