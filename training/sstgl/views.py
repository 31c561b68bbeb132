"""Data augmentation: equations 8 to 11."""

import numpy as np
from scipy.sparse import csr_array

from wherenext.training.dataset import Dataset
from wherenext.training.sstgl.config import (
    PRETEXT,
    SPATIAL,
    TEMPORAL,
    VARIANTS,
    SstglConfig,
    Variant,
)
from wherenext.training.sstgl.sampling import Edges
from wherenext.training.sstgl.similarity import Similarity


class Views:
    """Draws perturbed copies of the graph, from the similarities that the variant and data have."""

    def __init__(self, data: Dataset, edges: Edges, config: SstglConfig) -> None:
        self.edges, self.config = edges, config
        self.ratios: dict[Similarity, float] = {}
        if config.variant in SPATIAL:
            spatial = Similarity.spatial(data.pois, edges.pois, config.geohash_precision)
            self.ratios[spatial] = config.spatial_ratio
        if config.variant in TEMPORAL:
            self.ratios[Similarity.temporal(data, config.window_hours)] = config.temporal_ratio
        self.similarities = [similarity for similarity in self.ratios if similarity]

    def draw(self, rng: np.random.Generator) -> csr_array:
        """SEP and TEP add implicit edges, and the other variants drop real ones."""
        adding = self.similarities and self.config.variant not in PRETEXT
        dropping = self.config.drop_when_adding or not adding
        kept = rng.random(len(self.edges)) >= self.config.drop_ratio * dropping
        parts = [(self.edges.user[kept], self.edges.poi[kept])]
        if adding:
            implicit = self._sampled if self.config.ratio_of == "edges" else self._enumerated
            parts += [implicit(similarity, rng) for similarity in self.similarities]
        user, poi = (np.concatenate(ends) for ends in zip(*parts, strict=True))
        return csr_array((np.ones(len(user), dtype=bool), (user, poi)), self.edges.matrix.shape)

    def _sampled(
        self, similarity: Similarity, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Entries of E·M without building it: an edge, then a place similar to its own."""
        drawn = np.sort(
            rng.integers(len(self.edges), size=round(self.ratios[similarity] * len(self.edges)))
        )
        similar = similarity.sample(self.edges.poi[drawn], rng)
        found = similar != self.edges.poi[drawn]
        return self.edges.user[drawn][found], similar[found]

    def _enumerated(
        self, similarity: Similarity, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        pois = np.arange(self.edges.n_pois)
        user, poi = (self.edges.matrix @ similarity.between(pois, pois)).nonzero()
        drawn = rng.random(len(user)) < self.ratios[similarity]
        return user[drawn], poi[drawn]


def usable_variants(data: Dataset, config: SstglConfig) -> list[Variant]:
    """Without its similarity, a variant is just SGL."""
    pois = np.unique(data.poi)
    spatial = SPATIAL if Similarity.spatial(data.pois, pois, config.geohash_precision) else ()
    temporal = TEMPORAL if Similarity.temporal(data, config.window_hours) else ()
    return [each for each in VARIANTS if each in ("lightgcn", "sgl", *spatial, *temporal)]
