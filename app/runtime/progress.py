"""Shows the stages of long work in a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from wherenext.training.config import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar that starts again at each stage. A log file gets a line for each stage instead."""
    current = None
    layout = "{desc:<28} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None, miniters=0) as bar:

        def show(stage: str, done: float) -> None:
            nonlocal current
            if stage != current and bar.disable:
                print(f"{stage}...", file=sys.stderr)
            elif stage != current:
                bar.set_description_str(stage)
                bar.reset()
            current = stage
            bar.update(min(done, 1.0) - bar.n)

        yield show
