"""Logs: one JSON object a line, on standard error."""

import logging
import time
import traceback
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import orjson

from wherenext.app.settings import Settings


def log_line(level: str, message: str, fields: dict[str, Any]) -> str:
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    return orjson.dumps(entry, default=str, option=orjson.OPT_UTC_Z).decode()


def warn_seldom(log: logging.Logger, message: str) -> None:
    """For what can happen to every request at once. The same message is logged every 10 s."""
    _warn_once(log, message, time.monotonic() // 10)


@lru_cache(maxsize=64)
def _warn_once(log: logging.Logger, message: str, _period: float) -> None:
    log.warning("%s", message)


class JsonFormatter(logging.Formatter):
    """Adds `extra={"fields": {...}}`. Omits an exception's text, which can quote users' data."""

    def format(self, record: logging.LogRecord) -> str:
        fields = dict(getattr(record, "fields", {}))
        if record.exc_info and (error := record.exc_info[1]):
            fields["error"] = type(error).__name__
            fields["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return log_line(record.levelname.lower(), record.getMessage(), fields)


def configure_logs(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("wherenext").setLevel(settings.log_level.upper())
    # A log on a full disk must not become a stream of tracebacks.
    logging.raiseExceptions = False
