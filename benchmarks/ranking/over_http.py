"""Recall@20 under the product protocol, from a real server that imported and trained by itself.

python -m benchmarks.ranking.over_http FOLDER
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import typer

from benchmarks.commands import timed
from benchmarks.data import load_split, trained_service
from benchmarks.serving.servers import wherenext
from wherenext.training.dataset import Dataset
from wherenext.training.evaluation.metrics import recall
from wherenext.training.pipeline import rankings
from wherenext.training.split import new_visits

QUERY = "k=20&include_unlisted=true&max_per_chain=0"


def write_files(data: Dataset, folder: Path) -> None:
    """With rows as ids, so that answers need no translating."""
    places = data.pois
    pois = {
        "poi_id": places.key,
        "category": places.category,
        "lat": places.lat,
        "lon": places.lon,
        "name": places.name,
    }
    pl.DataFrame(pois, nan_to_null=True).write_parquet(folder / "pois.parquet")
    checkins = {"user_id": data.user, "poi_id": data.poi}
    checkins |= {"visits": data.count} if np.isnan(data.time).all() else {"timestamp": data.time}
    pl.DataFrame(checkins).write_parquet(folder / "checkins.parquet")


def ranked_directly(data_dir: Path) -> np.ndarray:
    data, recommender = trained_service(data_dir)
    return rankings(recommender, data, np.arange(data.n_users), 20)


def main(folder: Path) -> None:
    split = load_split(folder)
    users, targets = new_visits(split.before_test, split.test)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        write_files(split.before_test, scratch)
        files = scratch / "checkins.parquet", "--pois", scratch / "pois.parquet"
        timed(scratch / "data", "import", *files, "--public")
        timed(scratch / "data", "train")
        with wherenext({"WHERENEXT_DATA_DIR": str(scratch / "data")}) as server:
            answers = [
                server.client.get(f"/users/{user}/recommendations?{QUERY}") for user in users
            ]
        direct = ranked_directly(scratch / "data")
    lists = np.array([[int(item["poi_id"]) for item in one.json()["items"]] for one in answers])
    print(f"{folder.name} over HTTP: Recall@20 {recall(lists, targets, 20):.4f}")
    same = (lists == direct[np.unique(split.before_test.user).searchsorted(users)]).all(axis=1)
    print(f"{same.sum()} of {len(same)} lists are those that evaluation makes from that model.")


if __name__ == "__main__":
    typer.run(main)
