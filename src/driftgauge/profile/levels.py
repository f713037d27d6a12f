"""A categorical column's distribution."""

from collections import Counter
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl
from msgspec import Struct, structs

from driftgauge.core import limits, privacy
from driftgauge.core.arrays import Array
from driftgauge.core.options import Options
from driftgauge.core.wording import quoted
from driftgauge.io.cells import Column, LevelCells, read_levels

DIGEST_LEVELS = 1_000


class Levels(Struct, frozen=True, dict=True, tag="levels"):
    """The rows at each level, commonest first."""

    counts: dict[str, int]
    missing: int
    # Rows in rare levels whose names a snapshot did not keep.
    unnamed: int = 0
    # The first row of some levels that may not be shown, where that is known.
    places: dict[str, int] = {}

    @classmethod
    def of(cls, cells: LevelCells, rows: Array | None = None) -> "Levels":
        """Count the cells, each of which may stand for several `rows`."""
        tallied = np.bincount(cells.codes + 1, rows, len(cells.levels) + 1)
        missing, *counts = tallied.astype(np.int64).tolist()
        return cls(_commonest_first(dict(zip(cells.levels, counts, strict=True))), missing)

    @classmethod
    def read(cls, series: pl.Series, column: Column, options: Options) -> "Levels":
        """Where the order of the rows does not matter, each spelling is read only once."""
        spellings, rows = series.alias("level").value_counts()
        return cls.of(read_levels(spellings, column, options), rows.to_numpy())

    @property
    def exact(self) -> bool:
        return self.unnamed == 0

    @cached_property
    def present(self) -> int:
        return sum(self.counts.values()) + self.unnamed

    @property
    def rows(self) -> int:
        return self.present + self.missing

    @property
    def absent(self) -> int:
        return self.missing

    @property
    def novelty(self) -> float:
        """The chance that a new row has a level that is not among these."""
        return self.overcount(len(self.counts))

    @property
    def only_value(self) -> str | None:
        """The level in words, if every row has the same."""
        return quoted(self.counts) if len(self.counts) == 1 else None

    @property
    def digest(self) -> str:
        """Figures that these rows always give, in whatever order."""
        return f"{self.missing} {list(self.counts.items())[:DIGEST_LEVELS]}"

    def new_in(self, other: "Levels") -> dict[str, int]:
        """The other side's levels that this side lacks, with their rows."""
        new = {level: rows for level, rows in other.counts.items() if level not in self.counts}
        if new and any(map(privacy.is_hidden, self.counts)):
            return {level: new[level] for level in new if privacy.alias(level) not in self.counts}
        return new

    @cached_property
    def shown(self) -> list[str]:
        """The levels whose names may leave a run."""
        return [level for level, rows in self.counts.items() if privacy.may_show(level, rows)]

    def overcount(self, kept: int, margin: float = 0) -> float:
        """The share by which the commonest levels overstate their rows in new data.

        By Good and Turing, new rows miss a set of levels as often as old ones only just made it.
        `margin` adds this many standard errors.
        """
        rows = list(self.counts.values())
        cuts = (rows[kept - 1], rows[kept - 1] + 1) if kept < len(rows) else (1,)
        borderline = ((cut, rows.count(cut)) for cut in cuts)
        return max(cut * (n + margin * n**0.5) for cut, n in borderline) / max(self.present, 1)

    def stand_in(self, level: str) -> str:
        """A level's name in a snapshot: an alias, if it may not be shown."""
        safe = privacy.is_hidden(level) or privacy.may_show(level, self.counts[level])
        return level if safe else privacy.alias(level)

    def keep(self, count: int) -> "Levels":
        """Forget all but the commonest levels."""
        kept: Counter[str] = Counter()
        for level, rows in islice(self.counts.items(), count):
            kept[self.stand_in(level)] += rows
        return structs.replace(self, counts=dict(kept), unnamed=self.present - kept.total())

    def merge(self, other: "Levels") -> "Levels":
        counts = Counter(self.counts) + Counter(other.counts)
        limits.enforce(len(counts), limits.LEVELS, "levels in a column", "--exclude it.")
        return Levels(_commonest_first(counts), self.missing + other.missing)


def _commonest_first(counts: dict[str, int]) -> dict[str, int]:
    ordered = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
    return {level: counts[level] for level in ordered if counts[level]}
