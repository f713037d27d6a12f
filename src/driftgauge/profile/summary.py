"""The kernels that summarise one column of a block of rows."""

from functools import cached_property
from zlib import crc32

import numpy as np
import polars as pl
from msgspec import Struct, structs

from driftgauge.core.arrays import Array
from driftgauge.core.options import Options
from driftgauge.io.cells import (
    LARGEST,
    Cells,
    Column,
    LevelCells,
    NumberCells,
    read_cells,
    read_levels,
    read_numbers,
)
from driftgauge.profile.bins import Bins, Distribution, LevelBins, NumberBins, count_bins
from driftgauge.profile.levels import Levels
from driftgauge.profile.numbers import Numbers
from driftgauge.table.memory import Block

# A large PSI is sensitive to its bins' edges, so the sketch that sets them is finer.
EDGE_SLICES = 32_768


class Tally(Struct, frozen=True, dict=True):
    """A column, period by period. For levels, `low` and `high` are checksums of their names."""

    rows: Array
    counts: Array  # periods x bins
    low: Array
    high: Array
    # Rows whose entity was seen before with a value, and those of them that repeat it.
    followed: Array
    repeats: Array
    # Rows outside the baseline's range, or in the pooled bin.
    outside: Array
    # Sums of the compressed standard scores, and of their sizes.
    centre: Array
    spread: Array

    @cached_property
    def present(self) -> Array:
        return np.asarray(self.counts.sum(axis=1))

    def merge(self, other: "Tally") -> "Tally":
        combine = {"low": np.fmin, "high": np.fmax}
        return Tally(
            *(
                combine.get(name, np.add)(getattr(self, name), getattr(other, name))
                for name in self.__struct_fields__
            )
        )


class ColumnSummary(Struct, frozen=True):
    """A column over one window: its distribution, its bin counts and, with time, its tally."""

    values: Distribution
    counts: Array
    tally: Tally | None

    def merge(self, other: "ColumnSummary") -> "ColumnSummary":
        return ColumnSummary(
            self.values.merge(other.values),  # type: ignore[arg-type]  # both are of one kind
            self.counts + other.counts,
            self.tally and other.tally and self.tally.merge(other.tally),
        )


def distribution(block: Block, column: Column) -> Distribution:
    """The first pass over a baseline, from which its bins are set."""
    values = distribution_of(block.series(column.name), column, block.options)
    return structs.replace(values, merge_slices=EDGE_SLICES) if column.numeric else values


def distribution_of(series: pl.Series, column: Column, options: Options) -> Distribution:
    """A column's values, where the order of its rows does not matter."""
    if column.numeric:
        return Numbers.of(read_numbers(series, column, options))
    spellings, rows = series.alias("level").value_counts()
    return Levels.of(read_levels(spellings, column, options), rows.to_numpy())


def summarise(
    block: Block, column: Column, bins: Bins, known: Distribution | None = None
) -> ColumnSummary:
    """Count a block on the bins. `known` is its exact distribution, if that is at hand."""
    if not block.timed:
        values = known or distribution_of(block.series(column.name), column, block.options)
        return ColumnSummary(values, count_bins(bins, values), None)
    cells = read_cells(block.series(column.name), column, block.options)
    values = known or (Numbers.of(cells) if isinstance(cells, NumberCells) else Levels.of(cells))
    return ColumnSummary(
        values, count_bins(bins, values), _tally(block, cells, bins, values.present)
    )


def _tally(block: Block, cells: Cells, bins: Bins, present: int) -> Tally:
    periods = len(block.counts)
    if isinstance(cells, LevelCells):
        assert isinstance(bins, LevelBins)
        values = bins.assign(cells)
        # Pooled levels share a bin, and codes differ from chunk to chunk.
        checksums = [crc32(level.encode()) for level in cells.levels]
        identity = np.array([*checksums, np.nan])[cells.codes]
    else:
        identity = values = cells.values
    followed, repeats = _repeats(block, identity)

    period = block.period
    if present < len(values):
        keep = np.abs(values) < LARGEST
        values, identity, period = values[keep], identity[keep], period[keep]
    keys = period * len(bins)
    keys += bins.assign(values) if isinstance(bins, NumberBins) else values.astype(np.uint8)
    counts = np.bincount(keys, minlength=periods * len(bins)).reshape(periods, len(bins))
    sizes = counts.sum(axis=1)
    filled = sizes > 0
    starts = (np.cumsum(sizes) - sizes)[filled]

    def per_period(operation: np.ufunc, row_values: Array, empty: float) -> Array:
        result = np.full(periods, empty)
        result[filled] = operation.reduceat(row_values, starts)
        return result

    low, high = per_period(np.minimum, identity, np.nan), per_period(np.maximum, identity, np.nan)
    if isinstance(bins, LevelBins):
        outside, centre, spread = counts[:, -1], np.zeros(periods), np.zeros(periods)
    else:
        beyond = (values < bins.low) | (values > bins.high)
        outside = np.bincount(period[beyond], minlength=periods)
        scores = bins.compress(values)
        centre = per_period(np.add, scores, 0.0)
        spread = per_period(np.add, np.abs(scores, out=scores), 0.0)
    return Tally(block.counts, counts, low, high, followed, repeats, outside, centre, spread)


def _repeats(block: Block, values: Array) -> tuple[Array, Array]:
    periods = len(block.counts)
    if block.successions is None:
        return np.zeros(periods, np.int64), np.zeros(periods, np.int64)
    later, earlier = block.successions
    change = values[later]
    with np.errstate(invalid="ignore", over="ignore"):
        change -= values[earlier]
    # Repeats and gaps are rare, so count them and not the rest.
    repeats, gaps = (
        np.bincount(block.period[later[rare]], minlength=periods)
        for rare in (change == 0, np.isnan(change))
    )
    return np.diff(np.searchsorted(later, np.cumsum(block.counts)), prepend=0) - gaps, repeats
