"""The hour that local time goes through twice, on the night that clocks go back."""

from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import polars as pl

from driftgauge.core.arrays import Array

# Every zone changes its clocks in these hours, and on a quarter of an hour.
NIGHT = (22, 23, 0, 1, 2, 3, 4)
# Clocks do not account for repeats in more quarters of an hour than this.
MOST_QUARTERS = 200


def in_repeated_hour(stamps: pl.Series, rows: Array) -> Array:
    """Whether each of these rows has a local stamp that came round twice in some zone."""
    quarters = stamps.gather(rows).dt.truncate("15m")
    distinct = quarters.unique()
    if len(distinct) > MOST_QUARTERS or not _is_hourly(stamps):
        return np.zeros(len(rows), bool)
    # A stamp may mark the end of its interval, and not the start.
    twice = [
        stamp
        for stamp in distinct
        if stamp.hour in NIGHT and any(map(_is_ambiguous, (stamp, stamp - timedelta(seconds=1))))
    ]
    return quarters.is_in(pl.Series(twice, dtype=stamps.dtype).implode()).to_numpy()


def _is_hourly(stamps: pl.Series) -> bool:
    """Whether stamps come every hour or oftener. A daily job runs once on any night."""
    distinct = stamps.unique().sort()
    if len(distinct) == 1:
        return bool(distinct[0].hour)
    return bool((distinct.diff() <= timedelta(hours=1)).any())


def _is_ambiguous(stamp: datetime) -> bool:
    again = stamp.replace(fold=1)
    return any(zone.utcoffset(stamp) > zone.utcoffset(again) for zone in _zones())  # type: ignore[operator]  # None is for a time of day


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]
