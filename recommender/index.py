"""Inner-product search over the places' vectors. The only module that imports faiss."""

import faiss
import numpy as np

# Below this many vectors, scanning them all takes no longer than choosing which to scan.
EXACT_BELOW = 3000
# The share of the exact top 20 that an approximate index must find, with room for sampling error.
REQUIRED_RECALL = 0.985


def build_index(vectors: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Indexes the rows that are not zero. `queries` are typical ones, to set the search's width."""
    keys = np.flatnonzero(vectors.any(axis=1))
    rows, dimensions = vectors[keys], vectors.shape[1]
    exact = faiss.IndexIDMap(faiss.IndexFlatIP(dimensions))
    exact.add_with_ids(rows, keys)
    if len(keys) < EXACT_BELOW:
        return faiss.serialize_index(exact)

    cells = int(len(keys) ** 0.5)
    index = faiss.IndexIVFScalarQuantizer(
        faiss.IndexFlatIP(dimensions),
        dimensions,
        cells,
        faiss.ScalarQuantizer.QT_8bit,
        faiss.METRIC_INNER_PRODUCT,
    )
    index.train(rows)
    index.add_with_ids(rows, keys)
    truth = exact.search(queries, 20)[1]
    while index.nprobe < cells:
        found = index.search(queries, 40)[1]  # serving asks for more than this
        if (found[:, :, None] == truth[:, None, :]).any(axis=1).mean() >= REQUIRED_RECALL:
            break
        index.nprobe = min(cells, index.nprobe + 1 + index.nprobe // 4)
    return faiss.serialize_index(index)


class Index:
    def __init__(self, serialized: np.ndarray) -> None:
        # Searched in place, so that processes which map one file share its memory.
        self._serialized = serialized
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(serialized), len(serialized))  # type: ignore[attr-defined]
        self._index = faiss.read_index(reader)

    def search(self, vector: np.ndarray, count: int) -> np.ndarray:
        """The keys of the best places. Past the last one that it finds come -1s."""
        # A setting of the calling thread. FAISS would otherwise wake every core for one query.
        faiss.omp_set_num_threads(1)
        return self._index.search(vector[None], count)[1][0]
