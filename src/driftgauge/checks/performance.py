"""A model's performance in one window, with its verdict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs
from scipy.special import ndtri

from driftgauge.checks.budget import PERFORMANCE_SHARES
from driftgauge.checks.feed.outcomes import ARRIVED
from driftgauge.checks.grade import Bounds, Chance, grade, status_of, unjudged
from driftgauge.checks.level import HUGE_FACTOR, Scanner
from driftgauge.core.arrays import Array
from driftgauge.core.options import Options, Task
from driftgauge.core.result import HIGHER_IS_BETTER, Check, Label, Status
from driftgauge.core.wording import number, percent
from driftgauge.profile.expectation import MetricBaseline, PerformanceBaseline
from driftgauge.profile.scoring import METRICS, PerformanceSummary, Series

NAMES = {"ic": "IC", "hit_rate": "Hit rate", "mse": "MSE", "mae": "MAE", "auc": "AUC"}
NAMES |= {"log_loss": "Log loss", "brier": "Brier score", "accuracy": "Accuracy"}
# A decay that nobody would want to miss: a fall, or for a loss a relative rise.
LARGE_DECAY = {"ic": 0.05, "hit_rate": 0.05, "auc": 0.1, "accuracy": 0.1}
LARGE_LOSS_RISE = 0.5
# With no history, this many large decays are an ALERT: the usual count would pass a coin flip.
HUGE_DECAYS = {"auc": 1.5, "accuracy": 1.5}
NEED_PROBABILITIES = ("log_loss", "brier")


def row(metric: str, **figures: Any) -> Check:
    return Check(subject="model", role="performance", metric=metric, **figures)


@dataclass(frozen=True)
class PerformanceJudge:
    """Judges windows of performance against the baseline, within its share of the risk."""

    task: Task
    baseline: PerformanceBaseline
    options: Options
    risk: Array

    def has_arrived(self, window: PerformanceSummary) -> bool:
        """Whether enough of a window's outcomes are in for it to be judged."""
        return window.coverage > 0 and window.coverage >= ARRIVED * self.baseline.coverage

    def withhold(self, window: PerformanceSummary, status: Status | None, why: str) -> list[Check]:
        """A window's figures with no verdict on them."""
        rows = [unjudged(self._measure(name, window), status, why) for name in self.metrics]
        return [*rows, self._coverage(window)]

    def judge(self, window: PerformanceSummary, label: Label | None) -> list[Check]:
        """All the rows of a window. `label` gives the stamps of its periods, if it has any."""
        if not self.has_arrived(window):
            why = f"Outcomes have arrived for {percent(window.coverage)} of the rows."
            return self.withhold(window, "PENDING", why)
        rows = [self._judge(name, window, label is not None) for name in self.metrics]
        if self.options.policy == "calibrated" and label and (level := self._level(window, label)):
            rows.append(level)
        return [*rows, self._coverage(window)]

    @property
    def metrics(self) -> list[str]:
        skipped = () if self.baseline.has_probabilities else NEED_PROBABILITIES
        return [name for name in METRICS[self.task] if name not in skipped]

    def _coverage(self, window: PerformanceSummary) -> Check:
        return row("coverage", baseline=self.baseline.coverage, value=window.coverage)

    def _measure(self, name: str, window: PerformanceSummary) -> Check:
        before = self.baseline.metrics.get(name)
        figures = {"value": window.value(name), "error_bound": window.error_bound(name)}
        return row(name, baseline=before and before.value, **figures)

    def _judge(self, name: str, window: PerformanceSummary, timed: bool) -> Check:
        check, before = self._measure(name, window), self.baseline.metrics.get(name)
        if check.value is None:
            if name == "ic" and window.metrics["mse"].weight.any():
                why = "No period can be ranked: in each, the score or the outcome is constant."
                return unjudged(check, "ALERT" if before else "UNKNOWN", why)
            needs = "rows of both classes" if name == "auc" else "rows with a score and an outcome"
            return unjudged(check, "UNKNOWN", f"{NAMES[name]} needs {needs}.")
        if before is None:
            return unjudged(check, "UNKNOWN", f"{NAMES[name]} cannot be measured in the baseline.")
        convention = self._convention(name, before.value)
        if self.options.policy == "fixed":
            return grade(check, NAMES[name], convention, None)

        before = before if timed else structs.replace(before, noises=[])
        chance = self._chance(name, before, window.metrics[name], check.value)
        check = grade(check, NAMES[name], convention, chance)
        visible = abs((check.watch if check.alert is None else check.alert) - before.value)  # type: ignore[operator]
        if check.status == "OK" and visible > _large_decay(name, before) > 0:
            blind = "It is too noisy to show a large decay: the smallest that it could see is"
            reason = f"{check.reason} {blind} {number(visible)}."
            return structs.replace(check, detectable=visible, reason=reason)
        return check

    def _convention(self, name: str, usual: float) -> Bounds:
        options = self.options
        if name not in HIGHER_IS_BETTER:
            return Bounds(usual * (1 + options.loss_watch), usual * (1 + options.loss_alert))
        watch, alert = (getattr(options, f"{name}_{level}") for level in ("watch", "alert"))
        return Bounds(usual - watch, usual - alert)

    def _chance(self, name: str, before: MetricBaseline, now: Series, value: float) -> Chance:
        main, others = name == self.metrics[0], len(self.metrics) - 1
        risk = self.risk * (
            PERFORMANCE_SHARES["main"] if main else PERFORMANCE_SHARES["rest"] / others
        )
        falls = name in HIGHER_IS_BETTER
        # A loss's noise grows with its size, so take the current one's at the baseline's size.
        shrink = 1 if falls or value <= before.value else (before.value / value) ** 2
        error = np.sqrt(before.sampling_variance + now.sampling_variance * shrink)
        sampling = reach = error * -ndtri(risk)
        learnt = [noise for noise in before.noises if noise.learnt]
        if learnt:
            periods = int(np.count_nonzero(now.weight))
            usual_weight = periods * before.weight / learnt[0].periods
            unit_variance = before.sampling_variance * before.weight
            fewer_rows = unit_variance * max(1 / now.weight.sum() - 1 / usual_weight, 0)
            wander = np.min([noise.bound(periods, risk, fewer_rows)[0] for noise in learnt], axis=0)
            reach = np.maximum(wander, sampling)

        def worsened(step: Array) -> Array:
            if falls or before.value <= 0:
                return before.value + (-step if falls else step)
            # Losses are skewed, so their bounds are set on a log scale.
            return np.asarray(before.value * np.exp(np.minimum(step / before.value, 30)))

        large = worsened(np.asarray(sampling[0] + 2 * _large_decay(name, before)))
        source = "quiet windows of this model" if learnt else "samples of this size"
        return Chance(worsened(reach), source, float(large), bool(learnt) or not before.noises)

    def _level(self, window: PerformanceSummary, label: Label) -> Check | None:
        """A sharp decay of the main metric in a part of the window, or beyond all precedent."""
        name = self.metrics[0]
        before, now = self.baseline.metrics.get(name), window.metrics[name]
        if before is None or not (before.noises and now.weight.any()):
            return None
        noise = next((noise for noise in before.noises if noise.learnt), before.noises[0])
        large = _large_decay(name, before)
        scanner = Scanner(
            mean=np.array([before.value]),
            noise=noise,
            row_variance=np.array([before.sampling_variance * before.weight]),
            usual_weight=before.weight / noise.periods,
            matters=np.array([[large / 2, large]]) + 1e-12,
            direction=np.array([-1 if name in HIGHER_IS_BETTER else 1]),
            risk=self.risk * PERFORMANCE_SHARES["level"],
            huge=HUGE_DECAYS.get(name, HUGE_FACTOR),
        )
        found = scanner.furthest(now.total[None], now.weight)
        check = row(
            "level", baseline=0.0, value=abs(found.move), watch=found.watch, alert=found.alert
        )
        status = status_of(check, Bounds(found.watch, found.alert))
        bound = found.alert if status == "ALERT" else found.watch
        reason = (
            f"{found.when(len(now.weight), label)}, {NAMES[name]} was "
            f"{number(before.value + found.move)}, against {number(before.value)} in the baseline: "
            f"{'within' if status == 'OK' else 'beyond'} the "
            f"{number(bound)} by which it ordinarily moves."
        )
        return structs.replace(check, status=status, reason=reason)


def _large_decay(name: str, before: MetricBaseline) -> float:
    return LARGE_DECAY.get(name, LARGE_LOSS_RISE * before.value)
