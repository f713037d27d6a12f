"""Columns as arrays of numbers on both sides, and fingerprints of their rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.io.cells import LARGEST, Cells, NumberCells

# Equal rows are copies of one record if chance would give a row fewer twins than this,
CHANCE_TWINS = 0.01
# and if they are no more than this share of the table.
LARGEST_COPY_SHARE = 0.01
_GLANCE = 2_000


class Variable(NamedTuple):
    """One column, NaN where missing. Levels are numbered from the commonest."""

    name: str
    values: Array
    levels: list[str] | None = None

    def at(self, rows: Array | slice) -> "Variable":
        return self._replace(values=self.values[rows])


def stack(name: str, sides: Sequence[Cells]) -> Variable:
    """The cells of several tables end to end, with their levels shared."""
    if numbers := [side.values for side in sides if isinstance(side, NumberCells)]:
        values = np.concatenate(numbers)
        values[np.abs(values) >= LARGEST] = np.nan
        return Variable(name, values)
    coded = [side for side in sides if not isinstance(side, NumberCells)]
    counts: Counter[str] = Counter()
    for codes, levels in coded:
        sizes = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        counts.update(dict(zip(levels, sizes.tolist(), strict=True)))
    shared = sorted(counts, key=lambda level: (-counts[level], level))
    number = {level: place for place, level in enumerate(shared)}
    parts = [np.array([*map(number.get, levels), np.nan])[codes] for codes, levels in coded]
    return Variable(name, np.concatenate(parts), shared)


def scramble(keys: Array) -> Array:
    """Whole numbers as evenly spread 64-bit ones: the finaliser of SplitMix64."""
    mixed = keys.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def fingerprints(columns: Iterable[Cells | Variable], rows: int) -> Array:
    """A number for each row that depends on its cells alone. Equal rows get equal ones.

    Columns are read only until the rows are told apart.
    """
    prints = np.zeros(rows, np.uint64)
    for read, column in enumerate(columns, start=1):
        if isinstance(column, NumberCells | Variable):
            values = column.values
            bits = np.where(values == values, values + 0.0, np.inf).view(np.uint64)
        else:
            sums = [crc32(level.encode()) for level in column.levels]
            bits = np.array([*sums, 0], np.uint64)[column.codes]
        prints = scramble(prints ^ bits)
        # The test takes a sort, so it is made only at each doubling.
        if read > 1 and read.bit_count() == 1 and np.diff(np.sort(prints)).all():
            break
    return prints


def spread(count: int, most: int) -> Array:
    """At most `most` evenly spaced places among `count`."""
    taken = min(count, most)
    return np.arange(taken) * count // max(taken, 1)


def balanced(later: Array, most: int) -> Array:
    """At most `most` evenly spaced rows of each side."""
    sides = np.flatnonzero(~later), np.flatnonzero(later)
    return np.concatenate([rows[spread(len(rows), most)] for rows in sides])


def records(variables: Sequence[Variable], prints: Array) -> Array:
    """A number for each row, shared by the copies of one record. Rows must be in a fixed order.

    In a table of a few coarse columns rows are equal by chance, and each is its own record.
    """
    own = scramble(np.arange(len(prints)))
    if np.diff(np.sort(prints)).all():
        return own
    glance = np.unique(own % np.uint64(len(prints)))[:: len(prints) // _GLANCE + 1]
    twins = float(len(prints))
    for variable in variables:
        counts = np.unique(variable.values[glance], return_counts=True)[1]
        twins *= ((counts / len(glance)) ** 2).sum()
    if twins > CHANCE_TWINS:
        return own
    _, record, copies = np.unique(prints, return_inverse=True, return_counts=True)
    return np.where(copies[record] <= max(2, LARGEST_COPY_SHARE * len(prints)), prints, own)
