"""The whole product's accuracy with default settings, under each protocol.

python -m benchmarks.ranking.quality FOLDER... [--protocol product|replay|context] [--lightgcn]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.data import load_split
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import Query
from wherenext.training import pipeline
from wherenext.training.config import TrainingConfig, silent
from wherenext.training.evaluation.compare import Experiment
from wherenext.training.evaluation.metrics import recall
from wherenext.training.evaluation.replay import REPLAYS
from wherenext.training.evaluation.text_report import format_table
from wherenext.training.process import TorchProcess
from wherenext.training.ranker.build_model import catalogue_of
from wherenext.training.split import Split, new_visits


def lightgcn_recall(split: Split) -> float:
    config = TrainingConfig()
    with TorchProcess() as torch:
        experiment = Experiment(split, "product", config, Policy(), torch)
        run = experiment.run("lightgcn", config.sstgl.replace(variant="lightgcn"), silent)
    return recall(run.rankings, experiment.targets, 20)


def product(split: Split) -> None:
    data, test = split.before_test, split.test
    trained = pipeline.train(data, TrainingConfig(), Policy())
    recommender = Recommender(catalogue := catalogue_of(data, Policy()), trained.model)
    print(f"  trained in {trained.metrics['seconds']} s")

    def report(name: str, visits: np.ndarray, query: Query) -> None:
        users, targets = new_visits(data, test.select(visits))
        lists = pipeline.rankings(recommender, data, users, 20, query)
        print(f"  {name}: Recall@20 {recall(lists, targets, 20):.4f}", flush=True)

    everything, listed = np.ones(len(test), bool), catalogue.listing.listed[test.poi]
    report("all visits", everything, pipeline.EVERY_VISIT)
    # A public set lists only places that someone visited, so the unvisited ones are sure hits.
    unvisited = tuple(np.flatnonzero(catalogue.visitors == 0))
    report("without unvisited places", everything, replace(pipeline.EVERY_VISIT, exclude=unvisited))
    if not listed.all():
        report("worth discovering", listed, Query())
        report("worth discovering, diversity 0.3", listed, Query(diversity=0.3))


def main(folders: list[Path], protocol: str = "product", lightgcn: bool = False) -> None:
    for folder in folders:
        split = load_split(folder)
        print(folder.name, flush=True)
        if protocol == "product":
            product(split)
        else:
            for title, table in REPLAYS[protocol](split.data, TrainingConfig(), Policy()).items():
                print(format_table(title, table), flush=True)
        if lightgcn:
            print(f"  our LightGCN: Recall@20 {lightgcn_recall(split):.4f}")


if __name__ == "__main__":
    typer.run(main)
