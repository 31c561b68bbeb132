"""Whether one person shows through, fake accounts take over, and new places are seen.

python -m benchmarks.ranking.fairness DATA_DIR

DATA_DIR is the data folder of a trained service with categories. It trains once more, in memory.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.data import trained_service
from wherenext.recommender.geo import distance_km
from wherenext.recommender.groups import GROUPS
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import History, Query
from wherenext.training import pipeline
from wherenext.training.config import TrainingConfig
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.build_model import catalogue_of

FAKES, NEW_POIS = 50, 30


def show_through(data: Dataset, recommender: Recommender) -> None:
    """Of what is listed for a place with one visitor, the share that is that visitor's."""
    catalogue, shares = recommender.catalogue, []
    query = Query(include_unlisted=True)
    for poi in np.flatnonzero((catalogue.visitors == 1) & catalogue.public)[:300]:
        theirs = data.history(data.user[data.poi == poi][0]).visited
        km = np.where(
            catalogue.public, distance_km(catalogue.points, catalogue.points[poi]), np.inf
        )
        lists = (
            recommender.similar(poi, History.of(), query).pois,
            recommender.recommend(History.of([poi]), query).pois,
            np.argsort(km)[1:11],
        )
        shares.append([np.isin(pois, theirs).mean() for pois in lists])
    print(
        "one visitor's places: {:.0%} of similar, {:.0%} of a list, {:.0%} of the nearest".format(
            *np.mean(shares, axis=0)
        )
    )


def top(data: Dataset, recommender: Recommender, query: Query) -> np.ndarray:
    return pipeline.rankings(recommender, data, np.arange(data.n_users), query.k, query)


def with_visits(data: Dataset, users: np.ndarray, pois: np.ndarray, times: np.ndarray) -> Dataset:
    added = {"user": users, "poi": pois, "time": times, "count": np.ones(len(users))}
    columns = {
        name: np.append(getattr(data, name), new).astype(getattr(data, name).dtype)
        for name, new in added.items()
    }
    longer = replace(data, **columns, user_keys=np.arange(columns["user"].max() + 1))
    return longer.select(np.lexsort((longer.time, longer.user)))


def main(data_dir: Path) -> None:
    data, recommender = trained_service(data_dir)
    catalogue, rng, now = recommender.catalogue, np.random.default_rng(0), np.nanmax(data.time)
    show_through(data, recommender)

    # Each fake account goes to the ten most popular places, and then to a little-known bar.
    is_bar = catalogue.listing.listed & (catalogue.group == GROUPS.index("nightlife"))
    pushed, rushed = rng.choice(
        np.flatnonzero(is_bar & (catalogue.visitors == 8)), 2, replace=False
    )
    route = np.append(np.argsort(-catalogue.visitors)[:10], pushed)
    fakes = np.repeat(data.n_users + np.arange(FAKES), len(route))
    regulars = rng.choice(data.n_users, FAKES, replace=False)
    fake_times = now + np.tile(np.arange(len(route)) * 1800, FAKES) + fakes
    rush_times = np.full(FAKES, fake_times.max())

    def shares(lists: np.ndarray) -> str:
        fake, real = ((lists == bar).any(axis=1).mean() for bar in (pushed, rushed))
        return f"the fakes' bar in {fake:.1%} of top 10s, the real rush's in {real:.1%}"

    print("before:", shares(top(data, recommender, Query())))
    trends = recommender.retriever.trends
    trends.add(np.tile(route, FAKES), fake_times, fake_times - now)
    trends.add(np.full(FAKES, rushed), rush_times, np.full(FAKES, np.inf))

    sites = rng.choice(np.flatnonzero(catalogue.listing.listed), NEW_POIS)
    new = [
        PoiRow(
            data.n_pois + n,
            data.pois.lat[at],
            data.pois.lon[at],
            ("Bar", "Café")[n % 2],
            name=f"New {n}",
        )
        for n, at in enumerate(sites)
    ]
    catalogue.update(PoiTable.from_rows(new))
    later = with_visits(
        data,
        np.append(fakes, regulars),
        np.append(np.tile(route, FAKES), np.full(FAKES, rushed)),
        np.append(fake_times, rush_times),
    )
    later = replace(
        later, pois=PoiTable.from_rows([*zip(*vars(data.pois).values(), strict=True), *new])
    )
    retrained = Recommender(
        catalogue_of(later, Policy()), pipeline.train(later, TrainingConfig(), Policy()).model
    )

    for name, serving in (("live", recommender), ("retrained", retrained)):
        for query in (Query(), Query(at=rush_times[0])):
            print(f"{name}{', with a time' * bool(query.at)}:", shares(top(data, serving, query)))
        shown = (lists := top(data, serving, Query(k=100))) >= data.n_pois
        print(
            f"{name}: new places {shown.sum():,} times in top 100s and {shown[:, :10].sum():,} in"
            f" top 10s; {len(np.unique(lists[shown]))} of {NEW_POIS} shown"
        )


if __name__ == "__main__":
    typer.run(main)
