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
LIGHTGCN = OURS.replace(variant="lightgcn")
# What each of the links, recency and the contrast is worth.
METHODS = {
    "lightgcn": LIGHTGCN,
    "recency": LIGHTGCN.replace(links=True, spatial_weight=0, temporal_weight=0),
    "links": LIGHTGCN.replace(links=True, recency=0),
    "links-contrast": OURS.replace(recency=0),
    "links-recency": LIGHTGCN.replace(links=True),
    "step": OURS,
}
# The paper's methods. On validation data, all did best with the same shared settings.
NO_LINKS = OURS.replace(links=False)
BPR = NO_LINKS.replace(
    negatives=1, learning_rate=0.02, l2_weight=0.0005, temperature=0.1, max_epochs=40
)
UNLINKED = {
    "no-links": NO_LINKS,
    **{variant: OURS.replace(variant=variant) for variant in ("sgl", "sep", "tep", "scl", "tcl")},
    "bpr-lightgcn": BPR.replace(variant="lightgcn", max_epochs=100, patience=30),
    "bpr-sgl": BPR.replace(variant="sgl"),
    "bpr-no-links": BPR,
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
                recalls(experiment, (METHODS | UNLINKED)[row].replace(seed=n)) for n in range(seeds)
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
