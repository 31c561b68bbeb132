"""Recall under the paper protocol: python -m benchmarks.sstgl.quality DATA/SET [ROW ...]"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.data import load_split
from wherenext.recommender.policy import Policy
from wherenext.training.config import TrainingConfig, silent
from wherenext.training.evaluation.compare import DEPTH, Experiment
from wherenext.training.evaluation.metrics import recall
from wherenext.training.evaluation.topk import rank_unvisited
from wherenext.training.process import TorchProcess
from wherenext.training.sstgl.config import SstglConfig
from wherenext.training.sstgl.fit import Validation

OURS = SstglConfig()
BPR = OURS.replace(
    negatives=1, learning_rate=0.02, l2_weight=0.0005, temperature=0.1, max_epochs=40
)
# On validation data, all three did best with the same shared settings.
METHODS = {
    "lightgcn": OURS.replace(variant="lightgcn"),
    "sgl": OURS.replace(variant="sgl"),
    "step": OURS,
    "bpr-lightgcn": BPR.replace(variant="lightgcn", max_epochs=100, patience=30),
    "bpr-sgl": BPR.replace(variant="sgl"),
    "bpr-step": BPR,
}
# Our defaults with one departure undone, and then with all of them undone.
DEPARTURES = {
    "one-positive": OURS.replace(positives=1),
    "no-implicit-edges": OURS.replace(spatial_ratio=0, temporal_ratio=0),
    "float32": OURS.replace(precision="float32"),
    "no-averaging": OURS.replace(averaging=0),
    "dot-product": OURS.replace(cosine=False),
    "nodes-count-once": OURS.replace(weigh_by_degree=False, l2_weight=0.2, ssl_weight=0.2),
    "full-denominator": OURS.replace(full_denominator=True),
    "ratio-of-implicit": OURS.replace(ratio_of="implicit", spatial_ratio=0.1, temporal_ratio=0.1),
    "paper-rates": OURS.replace(learning_rate=0.005, ssl_weight=0.05, l2_weight=0.00005),
    "paper-stopping": OURS.replace(stop_cutoff=5, validation_users=None, max_epochs=1000),
    **{variant: OURS.replace(variant=variant) for variant in ("sep", "tep", "scl", "tcl")},
    "tcl-as-published": OURS.replace(variant="tcl", positives_in_denominator=False),
    "paper": SstglConfig.paper(),
}


def main(
    folder: Path, rows: Annotated[list[str] | None, typer.Argument()] = None, seeds: int = 3
) -> None:
    """Prints each row's mean and standard deviation over the seeds."""
    with TorchProcess() as torch:
        experiment = Experiment(load_split(folder), "paper", TrainingConfig(), Policy(), torch)
        for row in rows or METHODS:
            runs = [
                recalls(experiment, (METHODS | DEPARTURES)[row].replace(seed=n))
                for n in range(seeds)
            ]
            names = "validation@20", "test@20", "test@50"
            figures = map("{} {:.4f} ±{:.4f}".format, names, np.mean(runs, 0), np.std(runs, 0))
            print(folder.name, row, *figures, sep="\t", flush=True)


def recalls(experiment: Experiment, config: SstglConfig) -> tuple[float, ...]:
    embeddings = experiment.fit(config, silent)
    everyone = Validation(
        experiment.train, experiment.validation, SstglConfig(validation_users=None)
    )
    rankings = rank_unvisited(embeddings.scores, experiment.visited, experiment.users, DEPTH)
    return everyone.recall(embeddings), *(recall(rankings, experiment.targets, k) for k in (20, 50))


if __name__ == "__main__":
    typer.run(main)
