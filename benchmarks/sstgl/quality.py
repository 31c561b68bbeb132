"""Recall under the paper protocol: python -m benchmarks.sstgl.quality DATA/SET [ROW ...]"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.data import load_split
from recommender.policy import Policy
from training.config import TrainingConfig
from training.evaluation.methods import DEPTH, Bench
from training.evaluation.metrics import recall
from training.evaluation.ranking import rank_unvisited
from training.progress import silent
from training.sstgl.config import SstglConfig
from training.sstgl.validation import Validation
from training.torch_process import TorchProcess

OURS = SstglConfig()
BPR = OURS.but(negatives=1, learning_rate=0.02, l2_weight=0.0005, temperature=0.1, max_epochs=40)
# On validation data, all three did best with the same shared settings.
METHODS = {
    "lightgcn": OURS.but(variant="lightgcn"),
    "sgl": OURS.but(variant="sgl"),
    "step": OURS,
    "bpr-lightgcn": BPR.but(variant="lightgcn", max_epochs=100, patience=30),
    "bpr-sgl": BPR.but(variant="sgl"),
    "bpr-step": BPR,
}
# Our defaults with one departure undone, and then with all of them undone.
DEPARTURES = {
    "one-positive": OURS.but(positives=1),
    "no-implicit-edges": OURS.but(spatial_ratio=0, temporal_ratio=0),
    "float32": OURS.but(precision="float32"),
    "no-averaging": OURS.but(averaging=0),
    "dot-product": OURS.but(cosine=False),
    "nodes-count-once": OURS.but(weigh_by_degree=False, l2_weight=0.2, ssl_weight=0.2),
    "full-denominator": OURS.but(full_denominator=True),
    "ratio-of-implicit": OURS.but(ratio_of="implicit", spatial_ratio=0.1, temporal_ratio=0.1),
    "paper-rates": OURS.but(learning_rate=0.005, ssl_weight=0.05, l2_weight=0.00005),
    "paper-stopping": OURS.but(stop_cutoff=5, validation_users=None, max_epochs=1000),
    **{variant: OURS.but(variant=variant) for variant in ("sep", "tep", "scl", "tcl")},
    "tcl-as-published": OURS.but(variant="tcl", positives_in_denominator=False),
    "paper": SstglConfig.paper(),
}


def main(
    folder: Path, rows: Annotated[list[str] | None, typer.Argument()] = None, seeds: int = 3
) -> None:
    """Prints each row's mean and standard deviation over the seeds."""
    with TorchProcess() as torch:
        bench = Bench(load_split(folder), "paper", TrainingConfig(), Policy(), torch)
        for row in rows or METHODS:
            runs = [recalls(bench, (METHODS | DEPARTURES)[row].but(seed=n)) for n in range(seeds)]
            names = "validation@20", "test@20", "test@50"
            figures = map("{} {:.4f} ±{:.4f}".format, names, np.mean(runs, 0), np.std(runs, 0))
            print(folder.name, row, *figures, sep="\t", flush=True)


def recalls(bench: Bench, config: SstglConfig) -> tuple[float, ...]:
    embeddings = bench.fit(config, silent)
    everyone = Validation(bench.train, bench.validation, SstglConfig(validation_users=None))
    rankings = rank_unvisited(embeddings.scores, bench.visited, bench.users, DEPTH)
    return everyone.recall(embeddings), *(recall(rankings, bench.targets, k) for k in (20, 50))


if __name__ == "__main__":
    typer.run(main)
