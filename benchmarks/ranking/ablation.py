"""What each source of candidates and each group of features adds, without touching test data.

Of the check-ins before the test part, each user's newest fifth is held out. Half of the users fit
a ranker for the other half, and the reverse.

python -m benchmarks.ranking.ablation FOLDER...
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.data import load_split
from wherenext.recommender.features.registry import FEATURES
from wherenext.recommender.index import build_index
from wherenext.recommender.model import Model
from wherenext.recommender.neighbours import KINDS, LINK_KINDS
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.retriever import Retriever
from wherenext.training.config import TrainingConfig
from wherenext.training.evaluation.metrics import recall
from wherenext.training.pipeline import rankings
from wherenext.training.process import TorchProcess
from wherenext.training.ranker.build_model import build_model, catalogue_of
from wherenext.training.ranker.examples import collect, discovery_cases
from wherenext.training.split import TEST, Split, new_visits

USERS = 3000
# The features to switch off, by the start of their names, and the source of candidates.
ABLATIONS = {
    "nothing": ((), None),
    "SSTGL": (("embedding.", "poi.embedding_norm"), "index"),
    "co-visits": (("neighbours.covisit",), "covisit"),
    "transitions": (("neighbours.transition",), "transition"),
    "nearness": (("neighbours.geo", "distance."), "geo"),
    "popular lately": (("poi.recent_popularity",), "trending"),
    "category": (("category.",), None),
    "popularity": (("poi.visitors", "poi.checkins"), None),
    "other traits": (
        ("poi.revisit_rate", "poi.local_density", "poi.visitor_radius", "poi.visitor_"),
        None,
    ),
}


def without(model: Model, source: str | None) -> Model:
    if source in LINK_KINDS:
        lengths = np.diff(model.neighbour_starts)
        kept = np.arange(len(lengths)) % KINDS != list(LINK_KINDS).index(source)
        links = np.repeat(kept, lengths)
        return replace(
            model,
            neighbour_starts=np.append(0, np.cumsum(lengths * kept)).astype(np.uint32),
            neighbour_pois=model.neighbour_pois[links],
            neighbour_weights=model.neighbour_weights[links],
        )
    if source == "index":
        return replace(model, index_bytes=build_index(model.poi_vectors[:0], model.user_vectors))
    return replace(model, trending=model.trending[:0]) if source == "trending" else model


def ablate(folder: Path, torch: TorchProcess) -> Iterator[tuple[str, float]]:
    data = load_split(folder).before_test
    newest = Split.by_time(data, min_pois=2).part == TEST
    past, future = data.select(~newest), data.select(newest)
    vectors = torch.call("wherenext.training.sstgl.fit:fit", past, TrainingConfig().sstgl, future)
    whole, catalogue = build_model(past, vectors.users, vectors.pois), catalogue_of(past, Policy())
    users, targets = new_visits(past, future)
    halves = np.array_split(np.random.default_rng(0).permutation(len(users))[:USERS], 2)

    for name, (features, source) in ABLATIONS.items():
        model = without(whole, source)
        kept = np.float16([not feature.startswith(features) for feature in FEATURES])
        retriever, found = Retriever(catalogue, model), []
        for train_users, val_users in (halves, halves[::-1]):
            examples = collect(
                retriever, discovery_cases(retriever, past, future, users[train_users], 0), 0
            )
            examples = examples._replace(features=examples.features * kept)
            ranker = torch.call("wherenext.training.ranker.fit:fit_ranker", examples, 0)
            lists = rankings(
                Recommender(catalogue, replace(model, ranker=ranker)), past, users[val_users], 20
            )
            found.append(recall(lists, targets[val_users], 20))
        yield name, float(np.mean(found))


def main(folders: list[Path]) -> None:
    with TorchProcess() as torch:
        for folder in folders:
            for name, value in ablate(folder, torch):
                print(f"{folder.name} without {name}: Recall@20 {value:.4f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
