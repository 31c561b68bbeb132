"""RecBole's side of the benchmark. It runs in its own environment and imports nothing of ours.

    python recbole_peer.py FOLDER speed|converge

FOLDER holds `split/split.{train,valid,test}.inter`. The result is written to `FOLDER/TASK.json`.
"""

import json
import os
import sys
import time
from itertools import islice
from pathlib import Path

import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.trainer import Trainer
from recbole.utils import get_model, init_seed

TIMED_STEPS = 20
BATCH_SIZES = (2048, 8192, 32768)
COMMON = {
    "data_path": ".",
    "benchmark_filename": ["train", "valid", "test"],
    "load_col": {"inter": ["user_id", "item_id"]},
    "embedding_size": 64,
    "n_layers": 3,
    "use_gpu": False,
    "show_progress": False,
    "metrics": ["Recall", "MAP", "NDCG"],
    "topk": [5, 10, 20, 50],
    "valid_metric": "Recall@20",
    "eval_batch_size": 4_000_000,
    "metric_decimal_place": 8,
}
# Its default learning rate suits batches of 2,048; the L2 weight is the LightGCN paper's.
TO_CONVERGENCE = {
    "train_batch_size": 32768,
    "learning_rate": 0.01,
    "reg_weight": 1e-4,
    "epochs": 1000,
    "eval_step": 5,
    "stopping_step": 3,
}


def prepare(name: str, settings: dict) -> tuple:
    config = Config(model=name, dataset="split", config_dict=COMMON | settings)
    init_seed(config["seed"], reproducibility=True)
    train, valid, test = data_preparation(config, create_dataset(config))
    return Trainer(config, get_model(name)(config, train._dataset)), train, valid, test


def epoch_time(name: str, batch_size: int) -> dict:
    """The mean step, times the steps in an epoch. SGL's redrawing of its views is not counted."""
    trainer, train, _, _ = prepare(name, {"train_batch_size": batch_size})
    trainer.model.train()
    marks = []
    for batch in islice(train, TIMED_STEPS + 1):
        trainer.optimizer.zero_grad()
        trainer.model.calculate_loss(batch).backward()
        trainer.optimizer.step()
        marks.append((time.perf_counter(), time.process_time()))
    scale = len(train._dataset) / batch_size / (len(marks) - 1)
    wall, cpu = ((last - first) * scale for first, last in zip(marks[0], marks[-1], strict=True))
    return {"seconds": wall, "cpu_seconds": cpu}


def speed() -> dict:
    lightgcn = {f"lightgcn {size}": epoch_time("LightGCN", size) for size in BATCH_SIZES}
    return {"sgl": epoch_time("SGL", 2048)} | lightgcn


def converge() -> dict:
    """RecBole's own test metrics, and the rankings behind them, by our ids."""
    trainer, train, valid, test = prepare("LightGCN", TO_CONVERGENCE)
    trainer.fit(train, valid)
    metrics = trainer.evaluate(test)
    ids, rankings = test._dataset.field2id_token, {}
    with torch.no_grad():
        for batch in test:
            users, scores, _, _ = trainer._full_sort_batch_eval(batch)
            best = ids["item_id"][scores.topk(50).indices.numpy()].astype(int).tolist()
            rankings.update(zip(ids["user_id"][users["user_id"].numpy()], best, strict=True))
    return {"metrics": metrics, "epochs": len(trainer.train_loss_dict), "rankings": rankings}


if __name__ == "__main__":
    folder, task = sys.argv[1:]
    os.chdir(folder)
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # RecBole reloads its own checkpoint
    del sys.argv[1:]  # RecBole reads settings from them
    Path(f"{task}.json").write_text(json.dumps({"speed": speed, "converge": converge}[task]()))
