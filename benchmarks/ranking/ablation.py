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
from recommender.features import FEATURES
from recommender.index import build_index
from recommender.model import NEIGHBOURS, Model
from recommender.policy import Policy
from recommender.recommender import Recommender
from recommender.shortlist import Shortlister
from training.config import TrainingConfig
from training.evaluation.metrics import recall
from training.evaluation.split import TEST, Split, new_places
from training.pipeline import rankings
from training.ranker.lists import collect, discovery_cases
from training.ranker.tables import build_model, catalogue_of
from training.torch_process import TorchProcess

USERS = 3000
# The features to switch off, by the start of their names, and the source of candidates.
ABLATIONS = {
    "nothing": ((), None),
    "SSTGL": (("taste.", "place.norm"), "index"),
    "co-visits": (("neighbours.together",), "together"),
    "transitions": (("neighbours.transition",), "transition"),
    "nearness": (("neighbours.near", "nearness."), "near"),
    "popular lately": (("place.lately",), "trending"),
    "category": (("category.",), None),
    "popularity": (("place.visitors", "place.checkins"), None),
    "other traits": (("place.loyalty", "place.crowd", "place.reach", "place.visitor_"), None),
}


def without(model: Model, source: str | None) -> Model:
    if source in NEIGHBOURS:
        lengths = np.diff(model.neighbour_starts)
        kept = np.arange(len(lengths)) % len(NEIGHBOURS) != NEIGHBOURS.index(source)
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
    newest = Split.by_time(data, fewest_places=2).part == TEST
    past, future = data.select(~newest), data.select(newest)
    vectors = torch.call("training.sstgl.fit:fit", past, TrainingConfig().sstgl, future)
    whole, catalogue = build_model(past, vectors.users, vectors.pois), catalogue_of(past, Policy())
    users, targets = new_places(past, future)
    halves = np.array_split(np.random.default_rng(0).permutation(len(users))[:USERS], 2)

    for name, (features, source) in ABLATIONS.items():
        model = without(whole, source)
        kept = np.float16([not feature.startswith(features) for feature in FEATURES])
        shortlister, found = Shortlister(catalogue, model), []
        for taught, checked in (halves, halves[::-1]):
            examples = collect(
                shortlister, discovery_cases(shortlister, past, future, users[taught], 0), 0
            )
            examples = examples._replace(features=examples.features * kept)
            ranker = torch.call("training.ranker.fit:fit_ranker", examples, 0)
            lists = rankings(
                Recommender(catalogue, replace(model, ranker=ranker)), past, users[checked], 20
            )
            found.append(recall(lists, targets[checked], 20))
        yield name, float(np.mean(found))


def main(folders: list[Path]) -> None:
    with TorchProcess() as torch:
        for folder in folders:
            for name, value in ablate(folder, torch):
                print(f"{folder.name} without {name}: Recall@20 {value:.4f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
