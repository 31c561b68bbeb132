"""Progress bars, on a terminal only."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from training.progress import Progress

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar, which starts again at each stage."""
    with tqdm(total=1.0, desc="Starting", bar_format=_FORMAT, leave=False, disable=None) as bar:

        def progress(stage: str, done: float) -> None:
            if bar.disable:
                return
            if stage != bar.desc:
                bar.set_description_str(stage, refresh=False)
                bar.reset()
            bar.n = done
            bar.refresh()

        yield progress
