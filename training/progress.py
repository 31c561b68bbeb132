"""How long work reports where it is."""

from collections.abc import Callable

# Called with the stage's name and the share of it that is done.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    pass
