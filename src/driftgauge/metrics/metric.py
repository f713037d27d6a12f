"""What a metric declares. Its options, wording, bounds and onset all follow from that."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from driftgauge.core.arrays import Array
from driftgauge.core.options import Options, Task
from driftgauge.core.wording import number
from driftgauge.metrics.binned import shares
from driftgauge.profile.column_baseline import ColumnBaseline
from driftgauge.profile.expectation import Expectation
from driftgauge.profile.scoring import Pairs, PerformanceSummary
from driftgauge.profile.series import Series
from driftgauge.profile.summary import ColumnSummary

SAMPLES = "samples of this size"
WINDOWS = "quiet windows of this column"


class Bounds(NamedTuple):
    """Where WATCH and ALERT begin. With no ALERT bound, a row is WATCH at most."""

    watch: float
    alert: float | None
    # What makes this WATCH bound apply.
    caveat: str = ""


class Null(NamedTuple):
    """How far a value gets with nothing wrong, at the WATCH and the ALERT risk."""

    quantiles: Array
    # What gets that far, such as "quiet windows of this column".
    of: str
    # Past this, a move is too large to be OK however often it happens.
    large: float | None = None
    # Whether the history was long enough to tell.
    learnt: bool = True


class Figure(NamedTuple):
    """A statistic's value in one window."""

    value: float | None
    baseline: float | None = 0.0
    p_value: float | None = None
    error_bound: float | None = None
    detail: str = ""  # a sentence to add to the row's reason

    def approximate(self, error: float | None) -> "Figure":
        """The same, known only to within this error, if there is one."""
        if not error:
            return self
        return self._replace(error_bound=error, detail=f"Approximate, to within {number(error)}.")


class Metric:
    """What statistics of a column and metrics of performance have in common."""

    name: str
    label: str  # within a sentence
    higher_is_better = False
    is_share = False
    # How far from its baseline it is WATCH and ALERT by convention. None if it only describes.
    bounds: tuple[float, float] | None = None
    relative = False  # whether those are parts of the baseline

    @property
    def worse(self) -> int:
        """The sign of a change for the worse."""
        return -1 if self.higher_is_better else 1

    @property
    def option(self) -> str:
        """What the names of its two options start with."""
        return self.name

    @property
    def option_help(self) -> str:
        change = "fall" if self.higher_is_better else "rise"
        return f"{'Relative ' + change if self.relative else change.title()} in {self.label}"

    def steps(self, options: Options) -> Array:
        """`bounds`, or what the options set in their place."""
        assert self.bounds is not None
        names = f"{self.option}_watch", f"{self.option}_alert"
        return np.array(list(map(options.thresholds.get, names, self.bounds)))

    def convention(self, baseline: float, options: Options) -> Bounds:
        steps = self.worse * self.steps(options)
        return Bounds(*(baseline * (1 + steps) if self.relative else baseline + steps).tolist())

    def worsened(self, baseline: float, step: Array) -> Array:
        """The baseline, this much worse. Losses are skewed, so they move on a log scale."""
        if self.relative and baseline > 0:
            return baseline * np.exp(self.worse * np.minimum(step / baseline, 30))
        return baseline + self.worse * step

    def null_of_mean(
        self, expected: Expectation, now: Series, value: float, risk: Array, large: float, of: str
    ) -> Null:
        """For a mean over rows: the wider of its sampling error and its ordinary wander."""
        usual, row_variance = expected.mean.item(), expected.row_variance.item()
        # A loss's noise grows with its size, so take the current one's at the baseline's size.
        shrink = (usual / value) ** 2 if self.relative and value > usual else 1
        error = np.sqrt(row_variance / expected.weight + now.sampling_variance * shrink)
        sampling = step = error * -ndtri(risk)
        learnt = [noise for noise in expected.noises if noise.learnt]
        if learnt:
            periods = int(np.count_nonzero(now.weight))
            shortfall = 1 / now.weight.sum() - 1 / (periods * expected.period_weight)
            fewer_rows = row_variance * max(shortfall, 0)
            wander = np.min([noise.bound(periods, risk, fewer_rows)[0] for noise in learnt], axis=0)
            step = np.maximum(wander, sampling)
        return Null(
            self.worsened(usual, step),
            f"quiet windows of this {of}" if learnt else SAMPLES,
            float(self.worsened(usual, sampling[0] + large)),
            bool(learnt) or not expected.noises,
        )


@dataclass(frozen=True)
class Comparison:
    """A window of a column beside its baseline."""

    baseline: ColumnBaseline
    window: ColumnSummary
    options: Options
    figures: dict[str, Figure] = field(default_factory=dict)  # those measured so far, by name

    @property
    def before(self) -> Any:
        return self.baseline.values

    @property
    def now(self) -> Any:
        return self.window.values


class Statistic(Metric):
    """A statistic of one column. One that is a mean over rows needs only `terms`."""

    kinds: tuple[str, ...] = ("numbers", "levels")
    roles: tuple[str, ...] = ("feature", "score", "outcome")
    needs_values = True  # on both sides
    budget = 0.05  # its weight in the column's share of false alarms

    @property
    def phrase(self) -> str:
        """What a reason says before the value."""
        return self.label[:1].upper() + self.label[1:]

    @property
    def is_mean(self) -> bool:
        return type(self).terms is not Statistic.terms

    def terms(self, cells: Any) -> Array:
        """A value for each row, whose mean over the rows that have a value is the statistic."""
        raise NotImplementedError

    def measure(self, sides: Comparison) -> Figure:
        expected = sides.baseline.means[self.name]
        usual = expected.mean.item() if expected else None
        return Figure(sides.window.means[self.name].mean, usual)

    def bounds_for(self, sides: Comparison, baseline: float) -> Bounds:
        return self.convention(baseline, sides.options)

    def null(self, sides: Comparison, figure: Figure, alert: float, risk: Array) -> Null | None:
        """How far chance takes it. `alert` is the conventional bound."""
        expected = sides.baseline.means.get(self.name)
        if expected is None or figure.value is None:
            return None
        now, large = sides.window.means[self.name], abs(alert - expected.mean.item())
        return self.null_of_mean(expected, now, figure.value, risk, large, "column")

    def rise(self, sides: Comparison, live: ColumnSummary) -> tuple[Array, Array]:
        """Totals and weights per live period, whose ratio rises from zero where the change began.

        Unless it is a mean, that is the log-likelihood ratio of the window's bin shares to the
        baseline's.
        """
        if expected := sides.baseline.means.get(self.name):
            series = live.means[self.name]
            return self.worse * (series.total - expected.mean * series.weight), series.weight
        assert live.tally is not None
        before, now = (shares(side.counts) for side in (sides.baseline, sides.window))
        evidence, rows = np.log(now / before), live.tally.present
        return live.tally.counts @ evidence - before @ evidence * rows, rows


class PerformanceMetric(Metric):
    """A metric of scores against outcomes. One that is a mean over rows needs only `terms`."""

    tasks: tuple[Task, ...]
    needs = "rows with a score and an outcome"
    needs_probabilities = False
    # A decay that nobody would want to miss, in the terms of `bounds`.
    large_decay = 0.1
    # With no history to learn from, this many large decays are an ALERT.
    huge_decays = 4.0

    def terms(self, pairs: Pairs) -> Array:
        """A value for each row, whose mean is the metric."""
        raise NotImplementedError

    def summarise(self, pairs: Pairs) -> Series:
        series = Series.of(self.terms(pairs).astype(float), pairs.period, pairs.periods)
        return series.by_period() if pairs.task == "ranking" else series

    def measure(self, window: PerformanceSummary) -> Figure:
        return Figure(window.metrics[self.name].mean)

    def large(self, baseline: float) -> float:
        return self.large_decay * (baseline if self.relative else 1)


class Loss(PerformanceMetric):
    """A loss is judged by its relative rise. All of them share one pair of options."""

    bounds, relative, large_decay = (0.05, 0.10), True, 0.5
    option, option_help = "loss", "Relative rise in MSE or another loss"
