"""Lining up the files' rows by time and entity, and reporting those that do not line up."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftgauge.result import Finding, Status
from driftgauge.sources.case_study.tables import TIME
from driftgauge.sources.case_study.windows import spell

BROKEN_LOSS = 0.5


class Keyed(NamedTuple):
    """A file's rows, its distinct keys in order, and the row that holds each key."""

    name: str
    frame: pl.DataFrame
    keys: NDArray[np.int64]
    rows: NDArray[np.uint32]

    def find(self, keys: NDArray[np.int64]) -> pl.Series:
        """The row that holds each of `keys`, or null."""
        if not len(self.keys):
            return pl.Series(dtype=pl.UInt32).extend_constant(None, len(keys))
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return pl.Series(self.rows[at]).scatter(np.flatnonzero(self.keys[at] != keys), None)


def key_rows(frames: Mapping[str, pl.DataFrame], entity: str) -> list[Keyed]:
    """Give every time and entity one integer, in their order.

    Sorting those once serves the join, the search for duplicates and the final order. Doing each
    on the two columns takes several times as long.
    """
    stamps, names = (
        pl.concat([frame[column].unique() for frame in frames.values()]).unique().sort()
        for column in (TIME, entity)
    )
    codes = pl.Enum(names)
    keyed = []
    for name, frame in frames.items():
        period = np.searchsorted(
            stamps.to_physical().to_numpy(), frame[TIME].to_physical().to_numpy()
        )
        keys = period * len(names) + frame[entity].cast(codes).to_physical().to_numpy()
        rows = pl.Series(keys).arg_sort().to_numpy()
        keys = keys[rows]
        first = np.diff(keys, prepend=-1) != 0
        keyed.append(Keyed(name, frame, keys[first], rows[first]))
    return keyed


def duplicates(table: Keyed, entity: str) -> list[Finding]:
    extra = table.frame.height - len(table.keys)
    if not extra:
        return []
    keys = table.frame.select(TIME, entity)
    stamp, name = keys.filter(keys.is_duplicated()).row(0)
    message = (
        f"{table.name} repeats an entity and time in {extra:,} rows, such as {name!r} at "
        f"{stamp.isoformat()}. One row of each was kept."
    )
    return [Finding(None, "duplicate_keys", "BROKEN", message)]


def unmatched(table: Keyed, other: Keyed, consequence: str) -> list[Finding]:
    """The rows of `table` that `other` lacks. Half of them all, or of the newest, is BROKEN."""
    lost = ~np.isin(table.keys, other.keys, assume_unique=True)
    if not lost.any():
        return []
    stamps = table.frame[TIME].gather(table.rows)
    newest = (stamps == stamps[-1]).to_numpy()
    status: Status = "BROKEN" if max(lost.mean(), lost[newest].mean()) >= BROKEN_LOSS else "WATCH"
    message = (
        f"The join loses {lost.sum():,} of {len(lost):,} rows of {table.name}, in "
        f"{spell(stamps.filter(lost))}: they have no match in {other.name}. {consequence}"
    )
    return [Finding(None, "coverage", status, message)]
