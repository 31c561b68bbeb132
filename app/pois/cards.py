"""What callers are told about each place, beyond what the recommender's catalogue holds."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from app.pois.names import Names
from recommender.columns import Columns


class Cards(Columns):
    BLANKS: ClassVar = {
        **dict.fromkeys(["poi_id", "name", "category", "region", "private"], (object, None)),
        **dict.fromkeys(["hidden", "deleted"], (bool, True)),
    }

    poi_id: np.ndarray
    name: np.ndarray
    category: np.ndarray
    region: np.ndarray
    private: np.ndarray  # as the operator set it
    hidden: np.ndarray
    deleted: np.ndarray

    def __init__(self) -> None:
        super().__init__()
        self.names = Names(self.name)

    def update(self, keys: np.ndarray, columns: Mapping[str, Sequence[Any]]) -> None:
        size = len(self)
        self.make_room(keys)
        renamed = self.name[keys].tolist() != list(columns["name"])
        for name in self.BLANKS:
            getattr(self, name)[keys] = columns[name]
        if renamed or len(self) > size:
            self.names = Names(self.name)
