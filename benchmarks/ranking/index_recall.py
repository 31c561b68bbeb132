"""How much of the exact top 20 the index finds, for the searches that serving makes.

python -m benchmarks.ranking.index_recall DATA_DIR

DATA_DIR is the data folder of a trained service.
"""

from pathlib import Path

import numpy as np
import typer

from wherenext.app.database.engine import Database
from wherenext.app.jobs.train import load_dataset
from wherenext.app.models.registry import active_and_pinned
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore
from wherenext.recommender.candidates import by_embedding
from wherenext.recommender.model import Model
from wherenext.recommender.retriever import Retriever
from wherenext.recommender.topk import top_k
from wherenext.training.ranker.build_model import catalogue_of

USERS = 2000


def main(data_dir: Path) -> None:
    settings = Settings(data_dir=data_dir)
    database = Database.open(settings)
    with database.read() as connection:
        version, _ = active_and_pinned(connection)
    data = load_dataset(database)
    model = Model.from_arrays(ModelStore(settings.model_location).load(str(version)))
    retriever, shares = Retriever(catalogue_of(data, settings.policy), model), []
    for user in np.random.default_rng(0).permutation(data.n_users)[:USERS]:
        profile = retriever.profile(data.history(user))
        exact = top_k(model.poi_vectors @ profile.search_vector, 20)
        found = by_embedding(profile, model)
        shares.append([np.isin(exact, some).mean() for some in (found, found[:20])])
    candidates, first = np.mean(shares, axis=0)
    print(f"Of the exact top 20: {candidates:.1%} are candidates, {first:.1%} in the first 20")


if __name__ == "__main__":
    typer.run(main)
