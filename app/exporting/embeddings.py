"""The active model's vectors, with the ids of their users and places."""

import numpy as np
import polars as pl

from app.exporting.tables import Tables
from app.problem import Problem
from app.versions.versions import active_and_pinned
from model_store.format import UnusableModel
from model_store.store import ModelStore
from recommender.model import Model


def embeddings(tables: Tables, store: ModelStore) -> tuple[str, dict[str, pl.DataFrame]]:
    """The version, and a frame for users and one for places."""
    version, _ = active_and_pinned(tables.snapshot)
    if version is None:
        raise Problem("There is no model yet. Run `wherenext train`, or leave out --embeddings.")
    try:
        model = Model.from_arrays(store.load(version))
    except UnusableModel as error:
        raise Problem(f"The model {version} cannot be read: {error}.") from None
    seen = np.flatnonzero(model.poi_vectors.any(axis=1))
    return version, {
        "user_embeddings": _frame(
            "user_id", tables.user_ids.gather(model.user_keys), model.user_vectors
        ),
        "poi_embeddings": _frame("poi_id", tables.poi_ids.gather(seen), model.poi_vectors[seen]),
    }


def _frame(name: str, ids: pl.Series, vectors: np.ndarray) -> pl.DataFrame:
    """Leaves out erased users, whose keys have no id."""
    columns = {f"v{number}": column for number, column in enumerate(vectors.T)}
    return pl.DataFrame({name: ids, **columns}).drop_nulls(name)
