"""The quality gate: whether a new model is good enough to serve."""

from typing import Any

from wherenext.app.settings import Settings

Metrics = dict[str, Any]

NOT_FINITE = "The model has numbers that are not finite. Try a lower learning rate."


def rejection(metrics: Metrics, settings: Settings) -> str | None:
    """The reason to refuse the model, if there is one. Few held-out users show only noise."""
    enough = settings.gate_min_held_out_users
    ratio = metrics.get("ratio_to_popularity")
    if (
        ratio is not None
        and metrics.get("held_out_users", 0) >= enough
        and ratio <= settings.gate_min_ratio_to_popularity
    ):
        return (
            f"Its Recall@20 is {ratio:.2f} times that of popularity, "
            f"and more than {settings.gate_min_ratio_to_popularity:.2f} is required."
        )
    interval = metrics.get("ratio_to_active_interval")
    if (
        interval
        and metrics["compared_users"] >= enough
        and interval[1] < settings.gate_min_share_of_predecessor
    ):
        return (
            f"Its Recall@20 is {metrics['ratio_to_active']:.2f} times that of the active version "
            "on the same visits (95% interval: {:.2f} to {:.2f}).".format(*interval)
        )
    return None
