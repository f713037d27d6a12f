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
NO_ROW = -1
# Past this, the grid of times and entities is mostly empty, and only its used cells get a slot.
MAX_SLOTS_PER_ROW = 4


class Keyed(NamedTuple):
    """A file's rows, and the row in each slot. Slots run in order of time, then entity."""

    name: str
    frame: pl.DataFrame
    row: NDArray[np.int32]
    filled: NDArray[np.bool_]

    def on(self, base: "Keyed", *, drop: tuple[str, ...] = ()) -> pl.DataFrame:
        """These rows in the slots that `base` fills, with nulls where there is none."""
        rows = self.row[base.filled]
        index = pl.Series(rows).cast(pl.UInt32, strict=False)  # NO_ROW becomes null
        return self.frame.drop(drop).gather(index)


def key_rows(frames: Mapping[str, pl.DataFrame], entity: str) -> list[Keyed]:
    """Put the rows of all files on one grid of times and entities.

    That serves the join, the search for duplicates and the final order, with no sort of the rows.
    """
    stamps, names = (
        pl.concat([frame[column].unique() for frame in frames.values()]).unique().sort()
        for column in (TIME, entity)
    )
    size, codes = len(stamps) * len(names), pl.Enum(names)
    slots = []
    for frame in frames.values():
        slot = stamps.to_physical().to_numpy().searchsorted(frame[TIME].to_physical().to_numpy())
        slot *= len(names)
        slot += frame[entity].cast(codes).to_physical().to_numpy()
        slots.append(slot)
    if size > MAX_SLOTS_PER_ROW * sum(map(len, slots)):
        used = np.unique(np.concatenate(slots))
        size, slots = len(used), [used.searchsorted(slot) for slot in slots]
    keyed = []
    for (name, frame), slot in zip(frames.items(), slots, strict=True):
        row = np.full(size, NO_ROW, np.int32)
        row[slot] = np.arange(frame.height, dtype=np.int32)
        keyed.append(Keyed(name, frame, row, row != NO_ROW))
    return keyed


def duplicates(table: Keyed, entity: str) -> list[Finding]:
    extra = table.frame.height - np.count_nonzero(table.filled)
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
    lost = ~other.filled[table.filled]
    if not lost.any():
        return []
    stamps = table.frame[TIME].gather(table.row[table.filled])
    newest = (stamps == stamps[-1]).to_numpy()
    status: Status = "BROKEN" if max(lost.mean(), lost[newest].mean()) >= BROKEN_LOSS else "WATCH"
    message = (
        f"The join loses {lost.sum():,} of {len(lost):,} rows of {table.name}, in "
        f"{spell(stamps.filter(lost))}: they have no match in {other.name}. {consequence}"
    )
    return [Finding(None, "coverage", status, message)]
