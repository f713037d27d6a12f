"""A model's performance in one window, with its verdict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import structs

from driftgauge.checks.budget import PERFORMANCE_SHARES
from driftgauge.checks.decay import Decay, row
from driftgauge.checks.feed.outcomes import ARRIVED
from driftgauge.checks.grade import Cap, capped, explained, grade, judged, moved_from, unjudged
from driftgauge.checks.level import Scanner
from driftgauge.core.arrays import Array
from driftgauge.core.options import Options, Task
from driftgauge.core.result import Check, Status
from driftgauge.core.wording import capital, number, percent
from driftgauge.metrics.metric import SAMPLES, WINDOWS, Bounds, Null, PerformanceMetric
from driftgauge.metrics.registry import metrics_for
from driftgauge.profile.expectation import Stretch
from driftgauge.profile.scoring import CHANCE, PerformanceBaseline, PerformanceSummary
from driftgauge.table.axis import Periods

RANKS_ONLY = Cap("A ranking is not harmed by that alone, so it is WATCH at most.")


@dataclass(frozen=True)
class PerformanceJudge:
    """Judges windows of performance against the baseline, within its share of the risk."""

    task: Task
    # What the rows' baselines and fixed statuses come from.
    baseline: PerformanceBaseline
    # What sets the calibrated bounds: the baseline, or a reference that can be trusted.
    yardstick: PerformanceBaseline
    options: Options
    risk: Array
    # Set where the yardstick may flatter the model.
    cap: Cap | None = None

    @cached_property
    def metrics(self) -> list[PerformanceMetric]:
        """Those that apply, less any that the baseline is too old to know."""
        known = [each for each in metrics_for(self.task) if each.name in self.baseline.metrics]
        return [m for m in known if self.baseline.has_probabilities or not m.needs_probabilities]

    @property
    def skipped(self) -> list[str]:
        return [m.name for m in metrics_for(self.task) if m.name not in self.baseline.metrics]

    def has_arrived(self, window: PerformanceSummary) -> bool:
        """Whether enough of a window's outcomes are in for it to be judged."""
        return window.coverage > 0 and window.coverage >= ARRIVED * self.baseline.coverage

    def withhold(self, window: PerformanceSummary, status: Status | None, why: str) -> list[Check]:
        """A window's figures with no verdict on them."""
        rows = [unjudged(self._measure(metric, window), status, why) for metric in self.metrics]
        return [*rows, self._coverage(window)]

    def judge(self, window: PerformanceSummary, periods: Periods | None) -> list[Check]:
        """All the rows of a window, which has `periods` if there is a time column."""
        if not self.has_arrived(window):
            why = f"Outcomes have arrived for {percent(window.coverage)} of the rows."
            return self.withhold(window, "PENDING", why)
        rows = [self._judge(metric, window, periods) for metric in self.metrics]
        if (
            self.options.policy == "calibrated"
            and periods
            and (level := self._level(window, periods))
        ):
            rows.append(level)
        return [*rows, self._coverage(window)]

    def _coverage(self, window: PerformanceSummary) -> Check:
        return row("coverage", baseline=self.baseline.coverage, value=window.coverage)

    def _measure(self, metric: PerformanceMetric, window: PerformanceSummary) -> Check:
        figure, expectation = metric.measure(window), self.baseline.metrics[metric.name]
        usual = expectation.mean.item() if expectation else None
        return row(metric.name, baseline=usual, value=figure.value, error_bound=figure.error_bound)

    def _judge(
        self, metric: PerformanceMetric, window: PerformanceSummary, periods: Periods | None
    ) -> Check:
        check, expectation = self._measure(metric, window), self.yardstick.metrics.get(metric.name)
        name = capital(metric.label)
        if check.value is None:
            if cannot_rank(window):
                why = "No period can be ranked: in each, the score or the outcome is constant."
                return unjudged(check, "ALERT" if expectation else "UNKNOWN", why)
            return unjudged(check, "UNKNOWN", f"{name} needs {metric.needs}.")
        if expectation is None:
            return unjudged(check, "UNKNOWN", f"{name} cannot be measured in the baseline.")
        if metric.bounds is None:
            return check
        usual = expectation.mean.item() if check.baseline is None else check.baseline
        convention = metric.convention(usual, self.options)
        if self.options.policy == "fixed":
            return grade(check, metric, name, convention, None)

        is_main = metric is self.metrics[0]
        share = "main" if is_main else "rest"
        risk = self.risk * PERFORMANCE_SHARES[share] / (1 if is_main else len(self.metrics) - 1)
        decay = Decay(metric, expectation, self.options, risk, is_main)
        now = decay.of(window.metrics[metric.name], periods)
        floor = metric.convention(now.expected, self.options)
        allows_for = WINDOWS if now.timed else SAMPLES
        quantiles = now.expected + metric.worse * now.bounds
        null = Null(quantiles, allows_for, is_main or not now.timed or expectation.learnt)
        cap = RANKS_ONLY if self.task == "ranking" and metric.relative else self.cap
        check = capped(grade(check, metric, name, convention, null, floor, cap), cap)
        if not np.isclose(now.expected, usual):
            check = structs.replace(check, expected=now.expected)
            check = explained(check, f"By the reference, {number(now.expected)} was expected.")
        if check.status != "OK":
            return check
        if now.bounds[1] > metric.large(now.expected) > 0:
            check = structs.replace(check, detectable=float(now.bounds[1]))
        if is_main and (waiting := decay.too_noisy(now, window.metrics[CHANCE])):
            return explained(structs.replace(check, status="PENDING"), waiting)
        return check

    def _level(self, window: PerformanceSummary, periods: Periods) -> Check | None:
        """A sharp decay of the main metric in a part of the window."""
        metric = self.metrics[0]
        expectation, now = self.yardstick.metrics.get(metric.name), window.metrics[metric.name]
        if expectation is None or not (expectation.noises and now.weight.any()):
            return None
        usual = expectation.mean.item()
        matters = np.array([[0.5, 1]]) * metric.large(usual) + 1e-12
        risk = self.risk * PERFORMANCE_SHARES["level"]
        scanner = Scanner(expectation, matters, np.array([metric.worse]), risk)
        expected = metric.kinder(expectation.at(periods.ticks), usual)
        found = scanner.furthest(Stretch.of(now, periods.ticks), expected)
        check = row("level", baseline=0.0, value=abs(found.move))
        bounds, limit = Bounds(found.watch, found.alert), metric.room(found.expected)
        check = judged(check, bounds, limit=limit, cap=self.cap)
        what = f"{found.when(len(now.weight), periods.label)}, {metric.label}"
        return capped(
            moved_from(check, what, found.expected + found.move, found.expected), self.cap
        )


def cannot_rank(window: PerformanceSummary) -> bool:
    """Whether a ranking model has scores and outcomes, but no period in which both vary."""
    ic = window.metrics.get("ic")
    return bool(ic and not ic.weight.any() and window.metrics["mse"].weight.any())
