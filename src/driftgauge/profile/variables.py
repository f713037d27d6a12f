"""A column of several tables as one array of numbers, for a model to be fitted to."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.io.cells import LARGEST, Cells, LevelCells, NumberCells


class Variable(NamedTuple):
    """One column, NaN where missing. Levels are numbered from the commonest."""

    name: str
    values: Array
    levels: list[str] | None = None

    @classmethod
    def of(cls, name: str, sides: Sequence[Cells]) -> "Variable":
        """The cells of several tables end to end, with their levels shared."""
        coded = [side for side in sides if isinstance(side, LevelCells)]
        if not coded:
            values = np.concatenate([s.values for s in sides if isinstance(s, NumberCells)])
            values[np.abs(values) >= LARGEST] = np.nan
            return cls(name, values)
        counts: Counter[str] = Counter()
        for codes, levels in coded:
            sizes = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
            counts.update(dict(zip(levels, sizes.tolist(), strict=True)))
        shared = sorted(counts, key=lambda level: (-counts[level], level))
        number = {level: place for place, level in enumerate(shared)}
        parts = [np.array([*map(number.get, levels), np.nan])[codes] for codes, levels in coded]
        return cls(name, np.concatenate(parts), shared)

    @property
    def codes(self) -> Array:
        """Each row's level counted from 1, or 0 where it is missing."""
        return np.nan_to_num(self.values + 1).astype(int)

    def at(self, rows: Array) -> "Variable":
        return self._replace(values=self.values[rows])

    def equals(self, level: str | None) -> Array:
        """Which rows hold this level."""
        levels = self.levels or []
        return self.values == (levels.index(level) if level in levels else -1)
