"""Every statistic of one column in one window, with its verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from driftgauge.checks.budget import METRIC_SHARES
from driftgauge.checks.chance import missing_chance, psi_chance, range_chance
from driftgauge.checks.grade import (
    Bounds,
    grade,
    grade_share,
    share,
    status_of,
    unjudged,
    within_one,
)
from driftgauge.checks.level import Excursion, Scanner
from driftgauge.core.arrays import Array
from driftgauge.core.options import Options
from driftgauge.core.result import Check, Label
from driftgauge.core.wording import number, quoted
from driftgauge.metrics import binned
from driftgauge.metrics.drift import ks, wasserstein
from driftgauge.profile.bins import NumberBins
from driftgauge.profile.column_baseline import ColumnBaseline, signal_totals
from driftgauge.profile.levels import Levels
from driftgauge.profile.numbers import Numbers
from driftgauge.profile.summary import ColumnSummary, Tally

# For WATCH and ALERT: the rise in a column's spread, and the move in a level's share, that matter.
SPREAD_MATTERS = (0.4, 0.8)
SHARE_MATTERS = (0.15, 0.25)
EMPTY = "It has no values on either side."


@dataclass(frozen=True)
class ColumnJudge:
    """Judges windows of a column against its baseline, within the column's share of the risk."""

    baseline: ColumnBaseline
    options: Options
    risk: Array

    @property
    def _calibrated(self) -> bool:
        return self.options.policy == "calibrated"

    def row(self, metric: str, **figures: Any) -> Check:
        column = self.baseline.column
        return Check(subject=column.name, role=column.role, metric=metric, **figures)

    def judge(self, window: ColumnSummary, label: Label) -> list[Check]:
        """All the rows of a window. `label` gives the stamps of its periods."""
        missing = [] if self.baseline.column.role == "outcome" else [self.missing_rate(window)]
        filled = self.baseline.values.present, window.values.present
        if not any(filled) and self.baseline.column.role == "feature":
            return [unjudged(row, None, EMPTY) for row in (self.row("psi"), *missing)]
        if not all(filled):
            side = "this window" if self.baseline.values.present else "the baseline"
            return [unjudged(self.row("psi"), "UNKNOWN", f"It has no values in {side}."), *missing]
        described = self._describe(window)
        judged = [self.psi(window, described[0].p_value), *missing, self._out_of_range(window)]
        if self._calibrated and (level := self._level(window, label)):
            judged.append(level)
        return [judged[0], *described, *judged[1:]]

    def psi(self, window: ColumnSummary, p_value: float | None, metric: str = "psi") -> Check:
        options = self.options
        value = float(binned.psi_terms(self.baseline.counts, window.counts, options.epsilon).sum())
        watch, caveat = options.psi_watch, ""
        rejects = p_value is not None and p_value < options.significance
        # Under its own bound the test decides nothing, and a snapshot's p-value is approximate.
        counts = value >= options.tested_bound or not self._calibrated
        if (
            self.baseline.column.role == "feature"
            and rejects
            and counts
            and options.tested_bound < watch
        ):
            watch, caveat = options.tested_bound, " for a significant difference"
        risk = self.risk * METRIC_SHARES["psi"]
        chance = None
        if self._calibrated:
            chance = psi_chance(self.baseline, window, value, options.psi_alert, risk)
        bounds = Bounds(watch, self._alert(options.psi_alert) if metric == "psi" else None, caveat)
        return grade(self.row(metric, baseline=0.0, value=value), "PSI", bounds, chance)

    def _alert(self, bound: float) -> float | None:
        # A change in the outcome alone is no fault of the model: performance says if it hurts.
        return None if self.baseline.column.role == "outcome" else bound

    def _describe(self, window: ColumnSummary) -> list[Check]:
        """The statistics that have no verdict, the column's test first."""
        before, now = self.baseline.values, window.values
        divergence = binned.jensen_shannon(self.baseline.counts, window.counts)
        shared = self.row("jensen_shannon", baseline=0.0, value=divergence)
        if not (isinstance(before, Numbers) and isinstance(now, Numbers)):
            statistic, p_value = binned.chi_square(self.baseline.counts, window.counts)
            return [self.row("chi_square", baseline=0.0, value=statistic, p_value=p_value), shared]
        gap = ks.statistic(before, now)
        gap_error = sum(side.rank_error / side.present for side in (before, now))
        distance, distance_error = wasserstein.distance(before, now)
        return [
            self._distance("ks", gap, gap_error or None, ks.p_value(gap, before, now)),
            self._distance("wasserstein", distance, distance_error, None),
            shared,
            self.row("mean", baseline=self.baseline.mean, value=now.mean),
        ]

    def _distance(
        self, metric: str, value: float, error: float | None, p_value: float | None
    ) -> Check:
        reason = error and f"Approximate, to within {number(error)}."
        figures = {"value": value, "p_value": p_value, "error_bound": error, "reason": reason}
        return self.row(metric, baseline=0.0, **figures)

    def missing_rate(self, window: ColumnSummary) -> Check:
        sides = self.baseline.values, window.values
        if not all(side.rows for side in sides):
            return self.row("missing_rate", reason="A side has no rows.")
        before, now = (1 - side.present / side.rows for side in sides)
        options, chance = self.options, None
        bounds = Bounds(before + options.missing_rate_watch, before + options.missing_rate_alert)
        if self._calibrated:
            risk = self.risk * METRIC_SHARES["missing_rate"]
            chance = missing_chance(self.baseline, window, before, bounds[1] or 0.0, risk)
        row = self.row("missing_rate", baseline=before, value=now)
        row = grade_share(row, "A missing share of", bounds, chance)
        if isinstance(window.values, Numbers) and window.values.infinite:
            counted = f"{window.values.missing:,} missing and {window.values.infinite:,} infinite"
            return structs.replace(row, reason=f"{row.reason} It counts {counted} values.")
        return row

    def _out_of_range(self, window: ColumnSummary) -> Check:
        before, now = self.baseline.values, window.values
        usual, error, detail = 0.0, None, ""
        if isinstance(before, Levels) and isinstance(now, Levels):
            new = before.new_in(now)
            what, rows = "A share in new levels of", sum(new.values())
            error = before.unnamed / before.present or None
            usual = self.baseline.novelty
            if error:
                detail = " Approximate: it counts the rare levels that the snapshot did not keep."
            elif new:
                detail = f" New: {quoted(new, 5, now.places)}."
        else:
            assert isinstance(before, Numbers)
            assert isinstance(now, Numbers)
            what, rows = "A share out of range of", now.outside(before.low, before.high)
            if window.tally:
                rows = int(window.tally.outside.sum())
            elif not now.exact:
                error = now.rank_error / now.present
            if rows:
                detail = f" The range was {number(before.low)} to {number(before.high)}."
        options, chance = self.options, None
        alert = usual + options.out_of_range_alert
        if self._calibrated:
            risk = self.risk * METRIC_SHARES["out_of_range"]
            chance = range_chance(self.baseline, window, usual, alert, risk)
        bounds = Bounds(usual + options.out_of_range_watch, self._alert(alert))
        row = self.row("out_of_range", baseline=usual, value=rows / now.present, error_bound=error)
        row = grade_share(row, what, bounds, chance)
        return structs.replace(row, reason=f"{row.reason}{detail}") if detail else row

    def excursion(self, tally: Tally) -> Excursion:
        """Where a window strays furthest from the baseline."""
        return self.scanner.furthest(signal_totals(tally, self.baseline.bins), tally.present)

    @cached_property
    def scanner(self) -> Scanner:
        habits = self.baseline.habits
        assert habits is not None
        if isinstance(self.baseline.bins, NumberBins):
            # A normal column that moves by d standard deviations has a PSI of about d squared.
            centre = np.sqrt([self.options.psi_watch, self.options.psi_alert])
            matters, direction = np.array([centre, SPREAD_MATTERS]), np.array([0, 1])
        else:
            levels = len(habits.signal_mean)
            matters, direction = np.tile(SHARE_MATTERS, (levels, 1)), np.zeros(levels)
        ordinary = habits.signal_mean, habits.signals, habits.signal_variance
        risk = self.risk * METRIC_SHARES["level"]
        return Scanner(*ordinary, habits.rows_per_period, matters, direction, risk)

    def _level(self, window: ColumnSummary, label: Label) -> Check | None:
        bins, tally = self.baseline.bins, window.tally
        if self.baseline.habits is None or tally is None:
            return None
        found, means = self.excursion(tally), self.scanner.mean
        usual, sign = float(means[found.signal]), np.copysign(1, found.move)
        moved = [usual + sign * step for step in (0, abs(found.move), found.watch, found.alert)]
        show = number
        if isinstance(bins, NumberBins):
            what = ("its centre", "its spread")[found.signal]
            moved = [bins.expand(score) + (0 if found.signal else bins.centre) for score in moved]
        else:
            what, show = "the share of rare levels", share
            if found.signal < len(means) - 1:
                name = bins.names(self.baseline.values, window.values).get(found.signal)  # type: ignore[arg-type]
                what = f"the share of {quoted([name] if name else {bins.levels[found.signal]: 0})}"
        value, watch, alert = (float(abs(figure - moved[0])) for figure in moved[1:])
        bounds = Bounds(min(watch, alert), self._alert(alert))
        row = self.row("level", baseline=0.0, value=value, watch=bounds.watch, alert=bounds.alert)
        status = status_of(row, bounds)
        reason = (
            f"{found.when(len(tally.rows), label)}, {what} was {show(moved[1])}, against "
            f"{show(moved[0])} in the baseline: {'within' if status == 'OK' else 'beyond'} the "
            f"{show(alert if status == 'ALERT' else bounds.watch)} by which it ordinarily moves."
        )
        row = structs.replace(row, status=status, reason=reason)
        return row if isinstance(bins, NumberBins) else within_one(row)
