"""The kernels that summarise one column of a block of rows."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
from msgspec import Struct, structs

from driftgauge.core.arrays import Array
from driftgauge.io.cells import (
    Column,
)
from driftgauge.profile.bins import Placed, by_period
from driftgauge.profile.kinds import Bins, Distribution, kind_for
from driftgauge.profile.series import Series, merge_each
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
    rare: Array  # periods x rare bins
    signals: Array  # periods x signals: the sums that `level` follows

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
    rare: Array  # the rows in each rare bin
    tally: Tally | None
    # For each statistic that is a mean over rows.
    means: dict[str, Series] = {}

    def merge(self, other: "ColumnSummary") -> "ColumnSummary":
        return ColumnSummary(
            self.values.merge(other.values),  # type: ignore[arg-type]  # both are of one kind
            self.counts + other.counts,
            self.rare + other.rare,
            self.tally and other.tally and self.tally.merge(other.tally),
            merge_each(self.means, other.means),
        )


def distribution(block: Block, column: Column) -> Distribution:
    """The first pass over a baseline, from which its bins are set."""
    values = kind_for(column).distribution.read(block.series(column.name), column, block.options)
    return structs.replace(values, merge_slices=EDGE_SLICES) if column.numeric else values


def summarise(
    block: Block,
    column: Column,
    bins: Any,
    terms: Mapping[str, Callable[[Any], Array]],
    known: Distribution | None = None,
) -> ColumnSummary:
    """Count a block on the bins, and take the mean of each of the `terms` of its cells.

    `known` is its exact distribution, if that is at hand.
    """
    kind, series = kind_for(column), block.series(column.name)
    if not (block.timed or terms):
        values = known or kind.distribution.read(series, column, block.options)
        counts = bins.count(values)
        return ColumnSummary(values, counts, bins.count_rare(values, counts), None)
    cells = kind.read(series, column, block.options)
    values, placed = known or kind.distribution.of(cells), bins.place(cells)
    period = block.period if len(placed.values) == len(block) else block.period[placed.present]
    means = {
        name: Series.of(term(cells)[placed.present].astype(float), period, len(block.counts))
        for name, term in terms.items()
    }
    tally = _tally(block, placed, period, bins) if block.timed else None
    counts = bins.count(values)
    return ColumnSummary(values, counts, bins.count_rare(values, counts), tally, means)


def _tally(block: Block, placed: Placed, period: Array, bins: Bins) -> Tally:
    periods = len(block.counts)
    counts = by_period(placed.bins, len(bins), period, periods)
    sizes = counts.sum(axis=1)
    filled = sizes > 0
    starts = (np.cumsum(sizes) - sizes)[filled]

    def per_period(operation: np.ufunc, empty: float, row_values: Array) -> Array:
        result = np.full(periods, empty)
        result[filled] = operation.reduceat(row_values, starts)
        return result

    low, high = (per_period(end, np.nan, placed.values) for end in (np.minimum, np.maximum))
    outside = np.bincount(period[placed.outside], minlength=periods)
    signals = bins.signals(placed.values, counts, partial(per_period, np.add, 0.0))
    followed, repeats = _repeats(block, placed.identity)
    rare = bins.tally_rare(placed, period, counts)
    return Tally(block.counts, counts, low, high, followed, repeats, outside, rare, signals.T)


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
