"""The kernel that scores predictions against outcomes, period by period."""

import numpy as np
import polars as pl
from msgspec import Struct

from driftgauge.core.arrays import Array
from driftgauge.core.options import Task
from driftgauge.io.cells import LARGEST, Column, NumberCells, read_levels, read_numbers
from driftgauge.profile.numbers import Numbers
from driftgauge.table.layout import Model
from driftgauge.table.memory import Block

# The first metric of a task is its main one.
METRICS: dict[Task, tuple[str, ...]] = {
    "ranking": ("ic", "hit_rate", "mse"),
    "regression": ("mse", "mae"),
    "binary": ("auc", "log_loss", "brier", "accuracy"),
    "multiclass": ("accuracy",),
}
SMALLEST_PROBABILITY = float(np.finfo(float).eps)


class Series(Struct, frozen=True):
    """A metric as `total / weight` per period, with each total's variance over independent rows."""

    weight: Array
    total: Array
    variance: Array

    @property
    def mean(self) -> float | None:
        weight = self.weight.sum()
        return float(self.total.sum() / weight) if weight else None

    @property
    def sampling_variance(self) -> float:
        """The variance of the mean, were the rows independent."""
        return float(self.variance.sum() / self.weight.sum() ** 2)

    def merge(self, other: "Series") -> "Series":
        return Series(
            self.weight + other.weight, self.total + other.total, self.variance + other.variance
        )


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

    def value(self, metric: str) -> float | None:
        # AUC compares all pairs of rows, so it is no sum over parts of them.
        return _auc(*self.classes) if metric == "auc" else self.metrics[metric].mean

    def error_bound(self, metric: str) -> float | None:
        errors = [side.rank_error / side.present for side in self.classes if not side.exact]
        return sum(errors) if errors and metric == "auc" else None

    def merge(self, other: "PerformanceSummary") -> "PerformanceSummary":
        return PerformanceSummary(
            self.rows + other.rows,
            self.labelled + other.labelled,
            {name: series.merge(other.metrics[name]) for name, series in self.metrics.items()},
            [mine.merge(theirs) for mine, theirs in zip(self.classes, other.classes, strict=True)],
        )


def summarise_performance(block: Block, model: Model) -> PerformanceSummary:
    classes: dict[str, int] = {} if model.positive is None else {model.positive: 0}
    outcome = _values(block, model.outcome, classes)
    score = _values(block, model.score, classes)
    periods = len(block.counts)
    labelled = np.abs(outcome) < LARGEST
    paired = labelled & (np.abs(score) < LARGEST)
    score, outcome, period = score[paired], outcome[paired], block.period[paired]

    sides: list[Numbers] = []
    if model.task == "binary":
        positive = outcome == 0
        sides = [Numbers.of(NumberCells(score[rows], {})) for rows in (~positive, positive)]
        per_row = _binary(score, positive, sides, block.options.threshold)
    elif model.task == "multiclass":
        per_row = {"accuracy": (score == outcome).astype(float)}
    else:
        error = np.clip(score - outcome, -(LARGEST**0.5), LARGEST**0.5)
        per_row = {"mse": error**2}
        if model.task == "ranking":
            per_row["hit_rate"] = (np.sign(score) * np.sign(outcome) > 0).astype(float)
        else:
            per_row["mae"] = np.abs(error)

    metrics = {name: _over_rows(values, period, periods) for name, values in per_row.items()}
    if model.task == "ranking":
        metrics = {name: _over_periods(series) for name, series in metrics.items()}
        metrics["ic"] = _information_coefficient(score, outcome, period, periods)
    arrived = np.bincount(block.period[labelled], minlength=periods)
    return PerformanceSummary(block.counts, arrived, metrics, sides)


def _values(block: Block, column: Column, classes: dict[str, int]) -> Array:
    """Numbers, or class numbers shared through `classes`; NaN where missing."""
    series = block.series(column.name)
    if column.numeric:
        return read_numbers(series, column, block.options).values
    codes, levels = read_levels(series, column, block.options)
    numbers = [classes.setdefault(level, len(classes)) for level in levels]
    return np.asarray(np.array([*numbers, np.nan])[codes])


def _over_rows(values: Array, period: Array, periods: int) -> Series:
    period = period[: len(values)]
    deviation = values - values.mean() if len(values) else values
    return Series(
        *(np.bincount(period, by, periods).astype(float) for by in (None, values, deviation**2))
    )


def _over_periods(series: Series) -> Series:
    """Weigh each period alike, whatever its rows."""
    rows = np.maximum(series.weight, 1)
    return Series(series.weight / rows, series.total / rows, series.variance / rows**2)


def _information_coefficient(score: Array, outcome: Array, period: Array, periods: int) -> Series:
    """Spearman's correlation within each period, where both sides vary."""
    pairs = pl.DataFrame({"period": period, "score": score, "outcome": outcome})
    found = (
        pairs.set_sorted("period")
        .group_by("period")
        .agg(pl.len(), ic=pl.corr("score", "outcome", method="spearman"))
        .filter(pl.col("ic").is_finite())
    )
    series = np.zeros((3, periods))
    where, rows, ic = (column.to_numpy() for column in found)
    series[:, where] = np.ones(len(ic)), ic, 1 / (rows - 1)
    return Series(*series)


def _binary(
    score: Array, positive: Array, sides: list[Numbers], threshold: float
) -> dict[str, Array]:
    probability = np.clip(score, 0, 1)
    likelihood = np.where(positive, probability, 1 - probability)
    return {
        "auc": _auc_pseudo_values(score, positive, *sides),
        "log_loss": -np.log(np.maximum(likelihood, SMALLEST_PROBABILITY)),
        "brier": (1 - likelihood) ** 2,
        "accuracy": ((score >= threshold) == positive).astype(float),
    }


def _share_under(side: Numbers, scores: Array) -> Array:
    """The share of a class that each score beats; a tie counts half."""
    return np.add(*side.around(scores)) / (2 * side.present)


def _auc(negatives: Numbers, positives: Numbers) -> float | None:
    if not (negatives.present and positives.present):
        return None
    return float(np.average(_share_under(negatives, positives.values), weights=positives.weights))


def _auc_pseudo_values(
    score: Array, positive: Array, negatives: Numbers, positives: Numbers
) -> Array:
    """A value per row whose mean is the AUC, and whose variance gives DeLong's."""
    if not (negatives.present and positives.present):
        return np.empty(0)
    order = np.argsort(score)
    wins = _share_under(negatives, positives.values)
    losses = _share_under(positives, negatives.values)
    auc = wins.mean()
    values = np.empty(len(score))
    values[order[positive[order]]] = auc + (wins - auc) * len(score) / positives.present
    values[order[~positive[order]]] = auc + (1 - losses - auc) * len(score) / negatives.present
    return values
