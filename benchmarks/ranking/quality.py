"""The whole product's Recall@20 under the product protocol, beside LightGCN's; or replay tables.

python -m benchmarks.ranking.quality FOLDER... [--replay]
"""

from pathlib import Path

import typer

from benchmarks.data import load_split
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.training import pipeline
from wherenext.training.config import TrainingConfig, silent
from wherenext.training.evaluation.compare import Experiment
from wherenext.training.evaluation.metrics import recall
from wherenext.training.evaluation.replay import replay as replay_tables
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


def main(folders: list[Path], replay: bool = False) -> None:
    for folder in folders:
        split = load_split(folder)
        if replay:
            for title, table in replay_tables(split.data, TrainingConfig(), Policy()).items():
                print(format_table(f"{folder.name}. {title}", table), flush=True)
            continue
        data = split.before_test
        trained = pipeline.train(data, TrainingConfig(), Policy())
        recommender = Recommender(catalogue_of(data, Policy()), trained.model)
        users, targets = new_visits(data, split.test)
        print(f"{folder.name}: trained in {trained.metrics['seconds']} s")
        print(f"  our LightGCN: Recall@20 {lightgcn_recall(split):.4f}")
        for diversity in (0, 0.3, 1):
            lists = pipeline.rankings(recommender, data, users, 20, diversity)
            kinds = sum(len(set(row)) for row in recommender.catalogue.category[lists[:, :10]])
            print(
                f"  diversity {diversity}: Recall@20 {recall(lists, targets, 20):.4f},"
                f" {kinds / len(users):.1f} categories in the top 10",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
