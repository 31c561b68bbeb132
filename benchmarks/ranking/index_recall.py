"""How much of the exact top 20 the index finds, for the searches that serving makes.

python -m benchmarks.ranking.index_recall DATA_DIR

DATA_DIR is the data folder of a trained service.
"""

from pathlib import Path

import numpy as np
import typer

from benchmarks.data import trained_service
from wherenext.recommender.topk import top_k

USERS = 2000


def main(data_dir: Path) -> None:
    data, recommender = trained_service(data_dir)
    retriever, model, shares = recommender.retriever, recommender.retriever.model, []
    for user in np.random.default_rng(0).permutation(data.n_users)[:USERS]:
        profile = retriever.profile(data.history(user))
        exact = top_k(model.poi_vectors @ profile.search_vector, 20)
        found = retriever.by_embedding(profile)
        shares.append([np.isin(exact, some).mean() for some in (found, found[:20])])
    candidates, first = np.mean(shares, axis=0)
    print(f"Of the exact top 20: {candidates:.1%} are candidates, {first:.1%} in the first 20")


if __name__ == "__main__":
    typer.run(main)
