"""A model's performance in one window, with its verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from driftgauge.checks.budget import PERFORMANCE_SHARES
from driftgauge.checks.feed.outcomes import ARRIVED
from driftgauge.checks.grade import grade, unjudged
from driftgauge.checks.level import Scanner
from driftgauge.core.arrays import Array
from driftgauge.core.options import Options, Task
from driftgauge.core.result import Check, Label, Status
from driftgauge.core.wording import capital, number, percent
from driftgauge.metrics.metric import PerformanceMetric
from driftgauge.metrics.registry import metrics_for
from driftgauge.profile.scoring import PerformanceBaseline, PerformanceSummary


def row(metric: str, **figures: Any) -> Check:
    return Check(subject="model", role="performance", metric=metric, **figures)


@dataclass(frozen=True)
class PerformanceJudge:
    """Judges windows of performance against the baseline, within its share of the risk."""

    task: Task
    baseline: PerformanceBaseline
    options: Options
    risk: Array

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

    def judge(self, window: PerformanceSummary, label: Label | None) -> list[Check]:
        """All the rows of a window. `label` gives the stamps of its periods, if it has any."""
        if not self.has_arrived(window):
            why = f"Outcomes have arrived for {percent(window.coverage)} of the rows."
            return self.withhold(window, "PENDING", why)
        rows = [self._judge(metric, window, label is not None) for metric in self.metrics]
        if self.options.policy == "calibrated" and label and (level := self._level(window, label)):
            rows.append(level)
        return [*rows, self._coverage(window)]

    def _coverage(self, window: PerformanceSummary) -> Check:
        return row("coverage", baseline=self.baseline.coverage, value=window.coverage)

    def _measure(self, metric: PerformanceMetric, window: PerformanceSummary) -> Check:
        figure, expected = metric.measure(window), self.baseline.metrics[metric.name]
        usual = expected and expected.mean.item()
        return row(metric.name, baseline=usual, value=figure.value, error_bound=figure.error_bound)

    def _judge(self, metric: PerformanceMetric, window: PerformanceSummary, timed: bool) -> Check:
        check, expected = self._measure(metric, window), self.baseline.metrics[metric.name]
        name = capital(metric.label)
        if check.value is None:
            if cannot_rank(window):
                why = "No period can be ranked: in each, the score or the outcome is constant."
                return unjudged(check, "ALERT" if expected else "UNKNOWN", why)
            return unjudged(check, "UNKNOWN", f"{name} needs {metric.needs}.")
        if expected is None:
            return unjudged(check, "UNKNOWN", f"{name} cannot be measured in the baseline.")
        if metric.bounds is None:
            return check
        usual = expected.mean.item()
        convention = metric.convention(usual, self.options)
        if self.options.policy == "fixed":
            return grade(check, metric, name, convention, None)

        expected = expected if timed else structs.replace(expected, noises=[])
        large, now = metric.large(usual), window.metrics[metric.name]
        null = metric.null_of_mean(
            expected, now, check.value, self._risk(metric), 2 * large, "model"
        )
        check = grade(check, metric, name, convention, null)
        visible = abs((check.watch if check.alert is None else check.alert) - usual)
        if check.status == "OK" and visible > large > 0:
            blind = "It is too noisy to show a large decay: the smallest that it could see is"
            reason = f"{check.reason} {blind} {number(visible)}."
            return structs.replace(check, detectable=visible, reason=reason)
        return check

    def _risk(self, metric: PerformanceMetric) -> Array:
        if metric is self.metrics[0]:
            return self.risk * PERFORMANCE_SHARES["main"]
        return self.risk * (PERFORMANCE_SHARES["rest"] / (len(self.metrics) - 1))

    def _level(self, window: PerformanceSummary, label: Label) -> Check | None:
        """A sharp decay of the main metric in a part of the window, or beyond all precedent."""
        metric = self.metrics[0]
        expected, now = self.baseline.metrics[metric.name], window.metrics[metric.name]
        if expected is None or not (expected.noises and now.weight.any()):
            return None
        usual = expected.mean.item()
        scanner = Scanner(
            expected,
            matters=np.array([[0.5, 1]]) * metric.large(usual) + 1e-12,
            direction=np.array([metric.worse]),
            risk=self.risk * PERFORMANCE_SHARES["level"],
            huge=metric.huge_decays,
        )
        found = scanner.furthest(now.total[None], now.weight)
        check = row(
            "level", baseline=0.0, value=abs(found.move), watch=found.watch, alert=found.alert
        )
        when = found.when(len(now.weight), label)
        return found.graded(check, capital(metric.label), (usual, usual + found.move), when)


def cannot_rank(window: PerformanceSummary) -> bool:
    """Whether a ranking model has scores and outcomes, but no period in which both vary."""
    ic = window.metrics.get("ic")
    return bool(ic and not ic.weight.any() and window.metrics["mse"].weight.any())
