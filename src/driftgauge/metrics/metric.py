"""What a metric declares. Its options, wording, bounds and onset all follow from that."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.core.options import Options, Task
from driftgauge.core.wording import number
from driftgauge.metrics.binned import shares
from driftgauge.profile.column_baseline import ColumnBaseline
from driftgauge.profile.expectation import Expectation
from driftgauge.profile.scoring import Pairs, PerformanceSummary
from driftgauge.profile.series import Series
from driftgauge.profile.summary import ColumnSummary
from driftgauge.table.model import Model

SAMPLES = "samples of this size"
WINDOWS = "its ordinary variation"


class Bounds(NamedTuple):
    """Where WATCH and ALERT begin. With no ALERT bound, a row is WATCH at most."""

    watch: float
    alert: float | None
    # What makes this WATCH bound apply.
    caveat: str = ""


class Null(NamedTuple):
    """How far a value gets with nothing wrong, at the WATCH and the ALERT risk."""

    quantiles: Array
    allows_for: str
    # Whether the history was long enough to tell.
    learnt: bool = True
    # What the convention is measured from, where that is not the baseline.
    expected: float | None = None
    # The worst value that there can be. A bound that lies past it is no bound.
    limit: float | None = None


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
    conventional = True  # whether the fixed policy has it too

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
        return Bounds(*(baseline + steps * (abs(baseline) if self.relative else 1)).tolist())

    def worsened(self, baseline: float, step: Array) -> Array:
        """The baseline, this much worse. Losses are skewed, so they move on a log scale."""
        if self.relative and baseline > 0 and not self.higher_is_better:
            return baseline * np.exp(np.minimum(step / baseline, 30))
        return baseline + self.worse * step

    def excess(
        self, expectation: Expectation, live: Series, ticks: Array | None
    ) -> tuple[Array, Array]:
        """By how much a mean's totals were worse than expected, and their weights."""
        return self.worse * (live.total - expectation.at(ticks)[0] * live.weight), live.weight

    def null_of_mean(
        self, expectation: Expectation, now: Series, ticks: Array | None, risk: Array
    ) -> Null:
        """For a mean over rows."""
        expected = expectation.over(now.weight, ticks).expected.item()
        step = expectation.reach(int(np.count_nonzero(now.weight)), now.weight.sum(), risk)[0]
        allows_for = WINDOWS if expectation.noises else SAMPLES
        return Null(self.worsened(expected, step), allows_for, expectation.learnt, expected)


@dataclass(frozen=True)
class Comparison:
    """A window of a column beside its baseline."""

    baseline: ColumnBaseline
    window: ColumnSummary
    options: Options
    ticks: Array | None = None  # of the window's periods
    figures: dict[str, Figure] = field(default_factory=dict)  # those measured so far, by name

    @cached_property
    def expected_shares(self) -> Array | None:
        return self.baseline.expected_shares(self.window, self.ticks)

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

    def applies(self, sides: Comparison) -> bool:
        """Whether it has a row for this window."""
        return True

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
        if expected is None:
            return None
        return self.null_of_mean(expected, sides.window.means[self.name], sides.ticks, risk)

    def rise(self, sides: Comparison, live: Comparison) -> tuple[Array, Array]:
        """Totals and weights per live period, whose ratio rises from zero where the change began.

        Unless it is a mean, that is the log-likelihood ratio of the window's bin shares to those
        that were expected.
        """
        if expected := sides.baseline.means.get(self.name):
            return self.excess(expected, live.window.means[self.name], live.ticks)
        tally, temporal = live.window.tally, sides.baseline.temporal
        assert tally is not None
        usual = before = shares(sides.baseline.counts)
        if sides.expected_shares is not None:
            before = (sides.expected_shares + before / 10) / 1.1  # a curve can reach zero
        evidence = np.log(shares(sides.window.counts) / before)
        if temporal and temporal.share_season and live.ticks is not None:
            usual = usual + temporal.share_season.at(live.ticks).T
        return tally.counts @ evidence - usual @ evidence * tally.present, tally.present


class PerformanceMetric(Metric):
    """A metric of scores against outcomes. One that is a mean over rows needs only `terms`."""

    tasks: tuple[Task, ...]
    needs = "rows with a score and an outcome"
    # Otherwise it is judged only if an option names it.
    default = True
    needs_probabilities = False
    needs_threshold = False  # which is 0.5 for probabilities
    needs_outcomes = True
    # Whether its weight counts rows that may be few, so that one of them moves it by much.
    granular = False
    # Set if it can go wrong either way: the value that is never a decay, or NaN if there is none.
    ideal: float | None = None
    # A decay that nobody would want to miss, in the terms of `bounds`.
    large_decay = 0.1
    # A decay that is an ALERT however the model has wandered before, if sampling cannot explain it.
    severe_decay = 0.12
    lowest = 0.0  # of a metric that is better when higher

    def of_model(self, model: Model) -> list["PerformanceMetric"]:
        """Its rows for a model: none if it does not apply, or one for each class."""
        labels_only = model.task == "multiclass" and not model.probabilities
        return [] if self.needs_probabilities and labels_only else [self]

    def is_default(self, model: Model, options: Options) -> bool:
        return self.default and (self.conventional or options.policy == "calibrated")

    def parts(self, model: Model) -> Mapping[str, Callable[[Pairs], Series]]:
        """Other series that `measure` needs, by name."""
        return {}

    def facing(self, value: float, expectation: Expectation) -> "PerformanceMetric":
        """If it can go wrong either way: itself, with the way that it went as the worse one."""
        if self.ideal is None:
            return self
        faced = copy(self)
        faced.higher_is_better = value < expectation.mean.item()
        return faced

    def terms(self, pairs: Pairs) -> Array:
        """A value for each row, whose mean is the metric."""
        raise NotImplementedError

    def summarise(self, pairs: Pairs) -> Series:
        series = pairs.series(self.terms(pairs))
        return series.by_period() if pairs.task == "ranking" else series

    def summarise_chance(self, pairs: Pairs) -> Series:
        terms = self.chance_terms(pairs)
        assert terms is not None
        return pairs.series(terms + np.zeros(len(pairs.period)))

    def measure(self, window: PerformanceSummary) -> Figure:
        return Figure(window.metrics[self.name].mean)

    def chance_terms(self, pairs: Pairs) -> Array | float | None:
        """`terms` for a model with no skill. None if that has no meaning."""
        return None

    def kinder(self, first: Any, second: Any) -> Any:
        """The worse of two expectations, which is the easier to meet."""
        return (np.minimum if self.higher_is_better else np.maximum)(first, second)

    def room(self, expected: float) -> float | None:
        """The largest decay that there can be, if there is one."""
        return expected - self.lowest if self.higher_is_better else None

    def severe(self, baseline: float) -> float:
        return self.severe_decay * (baseline if self.relative else 1)

    def large(self, baseline: float) -> float:
        return self.large_decay * (baseline if self.relative else 1)


class Loss(PerformanceMetric):
    """A loss is judged by its relative rise. All of them share one pair of options."""

    bounds, relative, large_decay = (0.05, 0.10), True, 0.5
    severe_decay = 0.6  # on a log scale: a factor of 1.8
    option, option_help = "loss", "Relative rise in MSE or another loss"
