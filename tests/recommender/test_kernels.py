"""Kernels check no bounds, and compiling one would stall a server. A child process checks both."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from numba.core.dispatcher import Dispatcher

from tests.support.processes import ROOT
from wherenext.recommender.catalogue import Catalogue
from wherenext.recommender.model import Model
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import History, Query


def test_no_list_reads_out_of_bounds_or_compiles_after_the_warm_up(tmp_path):
    from tests.support.city import trained_city  # the child needs no training code

    stored = tmp_path / "arrays"
    stored.write_bytes(pickle.dumps(trained_city().model.to_arrays()))
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.recommender.test_kernels", stored]
    child = subprocess.run(command, env=os.environ | checked, cwd=ROOT, capture_output=True)
    assert child.returncode == 0, child.stderr.decode()


def compiled():
    modules = [
        module for name, module in sys.modules.items() if name.startswith("wherenext.recommender.")
    ]
    kernels = [k for module in modules for k in vars(module).values() if isinstance(k, Dispatcher)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}


def ask_everything(model, size, rng):
    catalogue = Catalogue(Policy())
    places = [
        PoiRow(
            key,
            46 + rng.random() / 50,
            -8,
            f"kind {key % 5}",
            tags=["a"] * (key % 2),
            opening_hours="08:00-20:00",
        )
        for key in range(size)
    ]
    places[::7] = [PoiRow(key) for key in range(0, size, 7)]
    catalogue.update(PoiTable.from_rows(places))
    recommender = Recommender(catalogue, model)
    for length in (0, 1, 5, 300):
        history = History.of(
            rng.integers(size + 3, size=length),
            np.arange(length) * 9000,
            user=1,
            opinions=dict.fromkeys(rng.integers(size + 3, size=length % 4), 1.0),
        )
        for query in (
            Query(k=500, include_visited=True, diversity=1),
            Query(position=(46, -8), radius_km=1, at=10**9),
            Query(categories=("kind 1",), shown=(1, 6)),
            Query(candidates=()),
        ):
            recommender.recommend(history, query)
            recommender.next(history, replace(query, at=10**9))
            recommender.tour(history, replace(query, k=20, position=(46, -8)), 2)
            if size:
                recommender.similar(size - 1, history, query)


if __name__ == "__main__":
    trained = Model.from_arrays(pickle.loads(Path(sys.argv[1]).read_bytes()))
    Recommender(Catalogue(Policy()), None).warm_up()
    warm, rng = compiled(), np.random.default_rng(0)
    for model in (
        None,
        trained,
        replace(trained, ranker=None, context_ranker=None, next_ranker=None),
    ):
        for size in (0, 1, 40, len(trained.poi_vectors), len(trained.poi_vectors) + 50):
            ask_everything(model, size, rng)
    assert warm
    assert compiled() == warm, compiled() - warm
