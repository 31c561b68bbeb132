"""The active model's vectors, with the ids of their users and places."""

import numpy as np
import polars as pl

from wherenext.app.exporting.exporter import SnapshotReader
from wherenext.app.models.registry import active_and_pinned
from wherenext.app.problem import Problem
from wherenext.model_store.store import ModelStore
from wherenext.recommender.model import Model
from wherenext.recommender.types import UnusableModel


def embeddings(reader: SnapshotReader, store: ModelStore) -> tuple[str, dict[str, pl.DataFrame]]:
    """The version, and a frame for users and one for places."""
    version, _ = active_and_pinned(reader.snapshot)
    if version is None:
        raise Problem("There is no model yet. Run `wherenext train`, or leave out --embeddings.")
    try:
        model = Model.from_arrays(store.load(version))
    except UnusableModel as error:
        raise Problem(f"The model {version} cannot be read: {error}.") from None
    seen = np.flatnonzero(model.poi_vectors.any(axis=1))
    return version, {
        "user_embeddings": _frame(
            "user_id", reader.user_ids.gather(model.user_keys), model.user_vectors
        ),
        "poi_embeddings": _frame("poi_id", reader.poi_ids.gather(seen), model.poi_vectors[seen]),
    }


def _frame(name: str, ids: pl.Series, vectors: np.ndarray) -> pl.DataFrame:
    """Leaves out erased users, whose keys have no id."""
    columns = {f"v{number}": column for number, column in enumerate(vectors.T)}
    return pl.DataFrame({name: ids, **columns}).drop_nulls(name)
