"""The time axis: which periods a table has, and how many rows lie in each."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from driftgauge.core import limits
from driftgauge.core.arrays import Array
from driftgauge.core.errors import InputError
from driftgauge.core.result import Label, Stamp, Window
from driftgauge.core.spans import parse_duration, seconds

# Event data takes the longest of these units of which it spans this many.
EVENT_UNITS = ("d", "h", "m", "s")
FEWEST_EVENT_PERIODS = 14
# A part of a day is held against the same hours of other days.
HOURLY, PART_OF_A_DAY = "1h", seconds(20, "h")


class Periods(NamedTuple):
    """The periods of a span: their places on the calendar, if time is dated, and their stamps."""

    ticks: Array | None
    label: Label


@dataclass(frozen=True)
class Axis:
    """The periods in order. A table with no time column is one period with no stamp."""

    rows: Array
    stamps: pl.Series | None = None
    period: str | None = None
    unstamped: int = 0
    # Whether some period holds more than one stamp.
    bucketed: bool = False
    # The seconds from the first stamp to the last, where they have a time of day.
    extent: float | None = None
    # The outcomes of the periods from this one on are not final, so kernels see them as missing.
    final: int | None = None

    @property
    def timed(self) -> bool:
        return self.stamps is not None

    @property
    def dated(self) -> bool:
        return self.stamps is not None and self.stamps.dtype.is_temporal()

    @property
    def unit(self) -> str | None:
        """The period into which another table must be bucketed to match this one."""
        daily = self.stamps is not None and self.stamps.dtype == pl.Date
        return self.period or ("1d" if daily else None)

    @property
    def hides_hours(self) -> bool:
        """Whether the periods are days, and each holds several times of day."""
        return self.period == "1d" and self.bucketed and self.extent is not None

    @property
    def is_part_of_a_day(self) -> bool:
        return self.extent is not None and self.extent < PART_OF_A_DAY

    @property
    def whole(self) -> range:
        return range(len(self.rows))

    @cached_property
    def ticks(self) -> Array:
        """Each period's place in time: seconds since 1970, or its own number."""
        if self.stamps is None:
            return np.zeros(1)
        if not self.dated:
            return self.stamps.to_numpy()
        return self.stamps.cast(pl.Datetime("us")).to_physical().to_numpy() / 1e6

    @cached_property
    def starts(self) -> Array:
        """Where each period begins among the rows in time order, and where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.rows)]).astype(np.int64)

    def count(self, span: range) -> int:
        """The rows in a span of periods."""
        return int(self.starts[span.stop] - self.starts[span.start])

    def label(self, period: int) -> Stamp:
        assert self.stamps is not None
        stamp: date | int = self.stamps[int(period)]
        return stamp.isoformat() if isinstance(stamp, date) else stamp

    def periods(self, span: range) -> Periods:
        ticks = self.ticks[span.start : span.stop] if self.dated else None
        return Periods(ticks, lambda period: self.label(span.start + period))

    def window(self, span: range) -> Window:
        if not (self.timed and span):
            return Window(None, None, self.count(span))
        return Window(self.label(span[0]), self.label(span[-1]), self.count(span), len(span))

    def locate(self, stamps: pl.Series) -> Array:
        """The period of each of these stamps, or -1 where the stamp is missing."""
        assert self.stamps is not None
        buckets = _bucketed(stamps, self.period).cast(self.stamps.dtype).to_physical()
        known = self.stamps.to_physical().to_numpy()
        ticks = buckets.fill_null(known[0] if len(known) else 0).to_numpy()
        if len(known) and int(known[-1]) - int(known[0]) < len(ticks):
            # Days and numbered periods are dense, and a table beats a search of unsorted rows.
            table = np.searchsorted(known, np.arange(known[0], known[-1] + 1)).astype(np.int32)
            periods = table.take(ticks - known[0], mode="clip")
        else:
            periods = np.searchsorted(known, ticks).astype(np.int32)
        periods[buckets.is_null().to_numpy()] = -1
        return periods


def count_stamps(stamps: pl.Series) -> pl.DataFrame:
    """The rows at each distinct stamp."""
    return stamps.rename("stamp").value_counts(name="rows").cast({"rows": pl.Int64})


def build_axis(counts: pl.DataFrame, period: str | None, has_entity: bool) -> Axis:
    """Bucket counted stamps by `period`. By default, only event data is bucketed."""
    unstamped = int(counts.filter(pl.col("stamp").is_null())["rows"].sum())
    counts = counts.drop_nulls()
    stamps = counts["stamp"]
    has_hours = stamps.dtype == pl.Datetime and (stamps.dt.truncate("1d") != stamps).any()
    if not len(stamps):
        period = None
    elif period:
        if not stamps.dtype.is_temporal():
            raise InputError("--time holds numbers here, but --period or the reference has dates.")
        period = "{}{}".format(*parse_duration(period, "--period"))
    elif stamps.dtype == pl.Datetime:
        if not has_hours:
            period = "1d"
        elif not (has_entity and counts["rows"].sum() >= 2 * stamps.n_unique()):
            period = _event_period(stamps)
    periods = (
        counts.with_columns(_bucketed(stamps, period)).group_by("stamp").sum().sort("stamp")
    ).rechunk()
    limits.enforce(len(periods), limits.PERIODS, "periods", "Bucket them with --period.")
    bucketed = len(periods) < len(counts)
    extent = _extent(stamps) if has_hours else None
    return Axis(periods["rows"].to_numpy(), periods["stamp"], period, unstamped, bucketed, extent)


def _extent(stamps: pl.Series) -> float:
    return float(np.ptp(stamps.dt.epoch("s").to_numpy()))


def _event_period(stamps: pl.Series) -> str:
    extent = _extent(stamps)
    fitting = (unit for unit in EVENT_UNITS if extent >= FEWEST_EVENT_PERIODS * seconds(1, unit))
    return "1" + next(fitting, "d")


def _bucketed(stamps: pl.Series, period: str | None) -> pl.Series:
    """Days and longer follow the column's own clock. Shorter periods are in UTC."""
    if period and period.endswith(("d", "w", "mo", "q", "y")):
        return stamps.dt.date().dt.truncate(period)
    if stamps.dtype != pl.Datetime:
        return stamps
    instants = stamps.dt.epoch("us").cast(pl.Datetime("us"))
    return instants.dt.truncate(period) if period else instants
