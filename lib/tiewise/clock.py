"""Local wall-clock time for arrays of instants, in a named zone and never the host's."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.kernels.arrays import Ints
from tiewise.settings import MICROS

HOUR = 3600 * MICROS
DAY = 24 * HOUR
WEEK_HOURS = 168
EPOCH_WEEK_HOUR = 72
"""1970 began on a Thursday, 72 hours after Monday 00:00."""


def local_hours(time: Ints, timezone: str) -> Ints:
    """Whole hours since 1970 on the wall clock of `timezone`, for Unix microseconds."""
    if timezone != "UTC":
        wall = pc.local_timestamp(pa.array(time, pa.timestamp("us", timezone)))
        time = wall.to_numpy().view(np.int64)
    return time // HOUR


def local_datetime(time: int, timezone: str) -> datetime:
    instant = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=time)
    return instant.astimezone(ZoneInfo(timezone))
