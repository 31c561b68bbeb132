"""The whole product's Recall@20 under the product protocol, beside LightGCN's; or replay tables.

python -m benchmarks.ranking.quality FOLDER... [--replay]
"""

from pathlib import Path

import typer

from benchmarks.data import load_split
from recommender.policy import Policy
from recommender.recommender import Recommender
from training import pipeline
from training.config import TrainingConfig
from training.evaluation.methods import Bench
from training.evaluation.metrics import recall
from training.evaluation.replay import replay as replay_tables
from training.evaluation.split import Split, new_places
from training.evaluation.tables import format_table
from training.progress import silent
from training.ranker.tables import catalogue_of
from training.torch_process import TorchProcess


def lightgcn_recall(split: Split) -> float:
    config = TrainingConfig()
    with TorchProcess() as torch:
        bench = Bench(split, "product", config, Policy(), torch)
        run = bench.run("lightgcn", config.sstgl.but(variant="lightgcn"), silent)
    return recall(run.rankings, bench.targets, 20)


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
        users, targets = new_places(data, split.test)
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
