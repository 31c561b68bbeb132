"""Default lists and tours as people would see them, to be judged by name; and what hours cost.

python -m benchmarks.ranking.real_lists DATA_DIR [--unfit FILE]

DATA_DIR is the data folder of a trained service. Without --unfit, it prints each name in a sample
of lists and tours. Put those that a city guide would not show in a file, one a line, to count them.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.data import trained_service
from wherenext.recommender.groups import GROUPS
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import History, Query
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.build_model import catalogue_of

USERS = 100
LOWER_EAST_SIDE = (40.7186, -73.9884)
NEW_YORK_MIDNIGHT = 1_361_250_000  # of a Tuesday


def cost_of_hours(data: Dataset, recommender: Recommender, histories: list[History]) -> float:
    """A list at some time in a week against one with none, when every place has its own hours."""
    rng = np.random.default_rng(0)
    hours = [
        f"Mo-Fr {a:02}:{m:02}-{b:02}:00; Sa-Su {a + 1:02}:00-{(b + 4) % 24:02}:{m:02}"
        for a, b, m in rng.integers([6, 16, 0], [12, 24, 60], (data.n_pois, 3))
    ]
    with_hours = replace(data, pois=replace(data.pois, opening_hours=hours))
    recommender = Recommender(catalogue_of(with_hours, Policy()), recommender.model)
    seconds = np.zeros((12, 2))
    for turn in range(len(seconds)):
        for timed in (0, 1):
            times = NEW_YORK_MIDNIGHT + rng.uniform(0, 7 * 86400, 3 * len(histories))
            started = time.process_time()
            for history, at in zip(histories * 3, times, strict=True):
                recommender.recommend(history, Query(at=at if timed else None))
            seconds[turn, timed] = time.process_time() - started
    return float(np.median(seconds[4:, 1] / seconds[4:, 0]))


def main(data_dir: Path, unfit: Path | None = None) -> None:
    data, recommender = trained_service(data_dir)
    catalogue, rng = recommender.catalogue, np.random.default_rng(0)
    histories = [data.history(user) for user in rng.permutation(data.n_users)[:USERS]]
    lists = [recommender.recommend(history, Query()) for history in histories]
    starts = [(catalogue.lat[h.pois[-1]], catalogue.lon[h.pois[-1]]) for h in histories]
    at = NEW_YORK_MIDNIGHT + 14 * 3600
    tours = [
        recommender.tour(history, Query(k=4, position=start, at=at), 3)
        for history, start in zip(histories, starts, strict=True)
    ]
    names = np.array([name or "(no name)" for name in data.pois.name])
    if unfit is None:
        print(*sorted({name for one in lists + tours for name in names[one.pois]}), sep="\n")
        return
    is_unfit = np.isin(names, unfit.read_text().splitlines())
    print(f"unfit items: {is_unfit[np.concatenate([one.pois for one in lists])].mean():.1%}")
    print(f"tours with one: {np.mean([is_unfit[tour.pois].any() for tour in tours]):.0%}")
    print(f"median tour: {np.median([tour.legs_km.sum() for tour in tours]):.1f} km of 3")
    for hour in (8, 23):
        query = Query(position=LOWER_EAST_SIDE, at=NEW_YORK_MIDNIGHT + hour * 3600)
        pois = np.concatenate([recommender.recommend(h, query).pois for h in histories])
        share = np.mean(catalogue.group[pois] == GROUPS.index("nightlife"))
        print(f"nightlife at {hour}:00: {share:.0%}")
    print(f"a list with a time costs {cost_of_hours(data, recommender, histories):.2f}×")


if __name__ == "__main__":
    typer.run(main)
