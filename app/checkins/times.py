"""When a check-in counts as made."""

from sqlalchemy import case

from wherenext.app.database.clock import DAY
from wherenext.app.database.tables import checkins

_AHEAD = checkins.c.time - checkins.c.arrival
# No later than it arrived, so that a phone's wrong clock does not outrank real later check-ins.
VISIT_TIME = case(((_AHEAD > 0) & (_AHEAD <= DAY), checkins.c.arrival), else_=checkins.c.time)
