"""The kernel that holds predictions against outcomes, and what is ordinary for the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from driftgauge.core.arrays import Array
from driftgauge.core.options import Task
from driftgauge.io.cells import LARGEST, Column, NumberCells, read_levels, read_numbers
from driftgauge.profile.expectation import Expectation
from driftgauge.profile.numbers import Numbers
from driftgauge.profile.series import Series, merge_each
from driftgauge.table.layout import Model
from driftgauge.table.memory import Block

# Among the metrics, the series of the main one for a model with no skill.
CHANCE = "(chance)"


@dataclass(frozen=True)
class Pairs:
    """The rows that have both a score and an outcome, in time order."""

    task: Task
    score: Array
    # For a binary task, whether the row is positive. For classes, numbers shared with the score.
    outcome: Array
    period: Array
    periods: int
    threshold: float

    @property
    def error(self) -> Array:
        """The score less the outcome, kept small enough to square."""
        return np.clip(self.score - self.outcome, -(LARGEST**0.5), LARGEST**0.5)

    @property
    def likelihood(self) -> Array:
        """The probability that a binary model gave to what happened."""
        probability = np.clip(self.score, 0, 1)
        return np.where(self.outcome, probability, 1 - probability)


class PerformanceSummary(Struct, frozen=True):
    """Performance over one window."""

    rows: Array
    labelled: Array
    metrics: dict[str, Series]
    # For a binary task, the scores of the negative and of the positive rows.
    classes: list[Numbers]

    @property
    def coverage(self) -> float:
        """The share of rows whose outcome has arrived."""
        return float(self.labelled.sum() / max(1, self.rows.sum()))

    @property
    def has_probabilities(self) -> bool:
        return all(side.low >= 0 and side.high <= 1 for side in self.classes)

    def merge(self, other: "PerformanceSummary") -> "PerformanceSummary":
        return PerformanceSummary(
            self.rows + other.rows,
            self.labelled + other.labelled,
            merge_each(self.metrics, other.metrics),
            [mine.merge(theirs) for mine, theirs in zip(self.classes, other.classes, strict=True)],
        )


class PerformanceBaseline(Struct, frozen=True):
    """All that a window's performance is judged against."""

    # None for a metric that the baseline could not measure. A snapshot lacks those it predates.
    metrics: dict[str, Expectation | None]
    coverage: float
    has_probabilities: bool


def summarise_performance(
    block: Block, model: Model, metrics: Mapping[str, Callable[[Pairs], Series]]
) -> PerformanceSummary:
    classes: dict[str, int] = {} if model.positive is None else {model.positive: 0}
    outcome = _values(block, model.outcome, classes)
    score = _values(block, model.score, classes)
    labelled = np.abs(outcome) < LARGEST
    paired = labelled & (np.abs(score) < LARGEST)
    score, outcome, periods = score[paired], outcome[paired], len(block.counts)

    by_class = []
    if model.task == "binary":
        outcome = outcome == 0
        by_class = [Numbers.of(NumberCells(score[rows], {})) for rows in (~outcome, outcome)]
    pairs = Pairs(
        model.task, score, outcome, block.period[paired], periods, block.options.threshold
    )
    series = {name: summarise(pairs) for name, summarise in metrics.items()}
    arrived = np.bincount(block.period[labelled], minlength=periods)
    return PerformanceSummary(block.counts, arrived, series, by_class)


def _values(block: Block, column: Column, classes: dict[str, int]) -> Array:
    """Numbers, or class numbers shared through `classes`; NaN where missing."""
    series = block.series(column.name)
    if column.numeric:
        return read_numbers(series, column, block.options).values
    codes, levels = read_levels(series, column, block.options)
    numbers = [classes.setdefault(level, len(classes)) for level in levels]
    return np.asarray(np.array([*numbers, np.nan])[codes])
