"""How much of the exact top 20 the index finds, for the searches that serving makes.

python -m benchmarks.ranking.index_recall DATA_DIR

DATA_DIR is the data folder of a trained service.
"""

from pathlib import Path

import numpy as np
import typer

from app.database.database import Database
from app.jobs.dataset import load_dataset
from app.settings import Settings
from app.versions.versions import active_and_pinned
from model_store.store import ModelStore
from recommender.candidates import by_taste
from recommender.model import Model
from recommender.selection import best
from recommender.shortlist import Shortlister
from training.ranker.tables import catalogue_of

USERS = 2000


def main(data_dir: Path) -> None:
    settings = Settings(data_dir=data_dir)
    database = Database.open(settings)
    with database.read() as connection:
        version, _ = active_and_pinned(connection)
    data = load_dataset(database)
    model = Model.from_arrays(ModelStore(settings.model_location).load(str(version)))
    shortlister, shares = Shortlister(catalogue_of(data, settings.policy), model), []
    for user in np.random.default_rng(0).permutation(data.n_users)[:USERS]:
        person = shortlister.person(data.history(user))
        exact = best(model.poi_vectors @ person.taste, 20)
        found = by_taste(person, model)
        shares.append([np.isin(exact, some).mean() for some in (found, found[:20])])
    candidates, first = np.mean(shares, axis=0)
    print(f"Of the exact top 20: {candidates:.1%} are candidates, {first:.1%} in the first 20")


if __name__ == "__main__":
    typer.run(main)
