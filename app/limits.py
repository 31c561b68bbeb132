"""What the API and the importer both accept."""

from datetime import UTC, datetime, timedelta

MAX_ID_LENGTH = 256
MAX_TEXT_LENGTH = 1000
EARLIEST_TIME = datetime(1970, 1, 1, tzinfo=UTC)
# Room for a phone's clock, or a local time sent as UTC.
MAX_TIME_AHEAD = timedelta(days=1)
