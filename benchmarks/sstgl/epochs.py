"""Times our epochs. It imports torch, so it runs in a child."""

import time

from wherenext.training.dataset import Dataset
from wherenext.training.sstgl.config import SstglConfig
from wherenext.training.sstgl.fit import Trainer

TIMED_EPOCHS = 10


def epoch_time(data: Dataset, config: SstglConfig) -> dict[str, float]:
    """The mean after a first epoch, the redrawing of the views included."""
    trainer = Trainer(data, config)
    trainer.epoch()
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(TIMED_EPOCHS):
        trainer.epoch()
    return {
        "seconds": (time.perf_counter() - wall) / TIMED_EPOCHS,
        "cpu_seconds": (time.process_time() - cpu) / TIMED_EPOCHS,
    }
