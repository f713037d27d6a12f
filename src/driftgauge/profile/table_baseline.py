"""What is ordinary for a table's rows, entities and calendar."""

import numpy as np
from msgspec import Struct

from driftgauge.core.arrays import Array
from driftgauge.profile.keys import KeySummary
from driftgauge.profile.noise import STRETCHES
from driftgauge.profile.records import Records
from driftgauge.profile.runs import longest_run, rolling_mean

# "Half", with room for a table that has grown a little since the reference.
HALVED = 0.55


class Volume(Struct, frozen=True):
    """Rows, or entities, per period."""

    usual: float
    lowest: Array  # rolling mean, for each of the stretch lengths
    longest_halved: int

    @classmethod
    def learn(cls, counts: Array) -> "Volume":
        usual = float(counts.mean())
        lengths = np.minimum(STRETCHES, len(counts))
        lowest = np.array([rolling_mean(counts, length).min() for length in lengths])
        return cls(usual, lowest, len(longest_run(counts <= HALVED * usual)))


class Calendar(Struct, frozen=True):
    """The gaps between periods, in seconds or in the time column's own numbers."""

    mean_gap: float
    usual_gap: float
    longest_gap: float


class Repeats(Struct, frozen=True):
    """The distinct records that were followed, and those of them that occur more than once."""

    records: int
    repeated: int

    @classmethod
    def of(cls, records: Records) -> "Repeats":
        return cls(len(records.rows), records.repeated)

    @property
    def share(self) -> float:
        return self.repeated / max(self.records, 1)


class TableBaseline(Struct, frozen=True):
    """All that a window's keys are checked against."""

    duplicate_share: float
    anonymous_share: float
    volumes: dict[str, Volume]
    calendar: Calendar | None
    # None in a snapshot that did not record them.
    records: Repeats | None = None
    ids: Repeats | None = None


def learn_table(keys: KeySummary, rows: Array, ticks: Array | None) -> TableBaseline:
    """Learn from the reference's rows per period, and its periods' places in time."""
    total = max(int(rows.sum()), 1)
    volumes, calendar = {}, None
    if ticks is not None and len(rows):
        counted = {"rows": rows, "entities": keys.entities}
        volumes = {name: Volume.learn(counts) for name, counts in counted.items() if counts.any()}
        if len(gaps := np.diff(ticks)) >= 2:
            calendar = Calendar(float(gaps.mean()), float(np.median(gaps)), float(gaps.max()))
    shares = (float(counts.sum() / total) for counts in (keys.duplicates, keys.anonymous))
    repeats = Repeats.of(keys.records), Repeats.of(keys.ids)
    return TableBaseline(next(shares), next(shares), volumes, calendar, *repeats)
