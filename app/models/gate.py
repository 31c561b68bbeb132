"""The quality gate: whether a new model is good enough to serve."""

from typing import Any

from wherenext.app.settings import Settings

Metrics = dict[str, Any]

NOT_FINITE = "The model has numbers that are not finite. Try a lower learning rate."


def rejection(metrics: Metrics, predecessor: Metrics | None, settings: Settings) -> str | None:
    """The reason to refuse the model, if there is one.

    The predecessor has trained on the new held-out data, so scoring it again would flatter it.
    Each version's own ratio to popularity, measured before its refit, is compared instead.
    """
    ratio = _trusted_ratio(metrics, settings)
    if ratio is None:
        return None
    if ratio <= settings.gate_min_ratio_to_popularity:
        return (
            f"Its Recall@20 is {ratio:.2f} times that of popularity, "
            f"and more than {settings.gate_min_ratio_to_popularity:.2f} is required."
        )
    before = _trusted_ratio(predecessor or {}, settings)
    if before is not None and ratio < before * settings.gate_min_share_of_predecessor:
        return (
            f"Its Recall@20 is {ratio:.2f} times that of popularity, "
            f"far below the active version's {before:.2f}."
        )
    return None


def _trusted_ratio(metrics: Metrics, settings: Settings) -> float | None:
    """With few held-out users the ratio is noise."""
    enough = (metrics.get("held_out_users") or 0) >= settings.gate_min_held_out_users
    return metrics.get("ratio_to_popularity") if enough else None
