"""Every statistic of one column in one window, with its verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from driftgauge.checks.budget import LEVEL_BUDGET
from driftgauge.checks.grade import grade, share, unjudged, within_one
from driftgauge.checks.level import Excursion, Scanner
from driftgauge.core.arrays import Array
from driftgauge.core.options import Options
from driftgauge.core.result import Check, Label
from driftgauge.core.wording import number, quoted
from driftgauge.metrics.drift.missing_rate import MissingRate
from driftgauge.metrics.drift.psi import Psi
from driftgauge.metrics.metric import Comparison, Statistic
from driftgauge.metrics.registry import statistics_for
from driftgauge.profile.bins import NumberBins
from driftgauge.profile.column_baseline import ColumnBaseline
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

    @cached_property
    def statistics(self) -> dict[str, Statistic]:
        """Those that apply, less any that the baseline is too old to know."""
        return {
            each.name: each
            for each in statistics_for(self.baseline.column)
            if not each.is_mean or each.name in self.baseline.means
        }

    @property
    def skipped(self) -> list[str]:
        names = (each.name for each in statistics_for(self.baseline.column))
        return [name for name in names if name not in self.statistics]

    def row(self, metric: str, **figures: Any) -> Check:
        column = self.baseline.column
        return Check(subject=column.name, role=column.role, metric=metric, **figures)

    def judge(self, window: ColumnSummary, label: Label) -> list[Check]:
        """All the rows of a window. `label` gives the stamps of its periods."""
        filled = self.baseline.values.present, window.values.present
        statistics = [s for s in self.statistics.values() if all(filled) or not s.needs_values]
        rows = self._rows(window, statistics)
        if not any(filled) and self.baseline.column.role == "feature":
            return [unjudged(row, None, EMPTY) for row in (self.row("psi"), *rows)]
        if not all(filled):
            side = "this window" if self.baseline.values.present else "the baseline"
            return [unjudged(self.row("psi"), "UNKNOWN", f"It has no values in {side}."), *rows]
        if self.options.policy == "calibrated" and self.baseline.temporal and window.tally:
            rows.append(self._level(window, window.tally, label))
        return rows

    def psi_as(self, metric: str, window: ColumnSummary) -> Check:
        """The PSI alone under another name, and WATCH at most."""
        return structs.replace(self._rows(window, [Psi()], can_alert=False)[0], metric=metric)

    def missing_rate(self, window: ColumnSummary) -> Check:
        return self._rows(window, [MissingRate()])[0]

    def rise(self, metric: str, window: ColumnSummary, live: ColumnSummary) -> tuple[Array, Array]:
        """The series in which a flagged row's change shows, over the `live` periods."""
        if metric != "level":
            sides = Comparison(self.baseline, window, self.options)
            return self.statistics.get(metric, Psi()).rise(sides, live)
        assert window.tally is not None
        assert live.tally is not None
        found, rows = self._excursion(window.tally), live.tally.present
        usual = self._scanner.expected.mean[found.signal]
        return np.copysign(1, found.move) * (
            live.tally.signals[:, found.signal] - usual * rows
        ), rows

    def _rows(
        self, window: ColumnSummary, statistics: list[Statistic], can_alert: bool = True
    ) -> list[Check]:
        sides = Comparison(self.baseline, window, self.options)
        sides.figures.update({each.name: each.measure(sides) for each in statistics})
        return [self._row(each, sides, can_alert) for each in statistics]

    def _row(self, statistic: Statistic, sides: Comparison, can_alert: bool) -> Check:
        figures = (figure := sides.figures[statistic.name])._asdict()
        row = self.row(statistic.name, reason=figures.pop("detail") or None, **figures)
        if statistic.bounds is None or figure.value is None or figure.baseline is None:
            return row
        bounds, null = statistic.bounds_for(sides, figure.baseline), None
        if self.options.policy == "calibrated":
            null = statistic.null(sides, figure, bounds.alert or 0.0, self._risk(statistic.budget))
        if not (can_alert and self._can_alert):
            bounds = bounds._replace(alert=None)
        row = grade(row, statistic, statistic.phrase, bounds, null)
        return (
            structs.replace(row, reason=f"{row.reason} {figure.detail}") if figure.detail else row
        )

    @property
    def _can_alert(self) -> bool:
        # A change in the outcome alone is no fault of the model: performance says if it hurts.
        return self.baseline.column.role != "outcome"

    def _risk(self, budget: float) -> Array:
        return self.risk * budget / self._whole_budget

    @cached_property
    def _whole_budget(self) -> float:
        return max(LEVEL_BUDGET + sum(s.budget for s in self.statistics.values() if s.bounds), 1)

    def _excursion(self, tally: Tally) -> Excursion:
        """Where a window strays furthest from the baseline."""
        return self._scanner.furthest(tally.signals.T, tally.present)

    @cached_property
    def _scanner(self) -> Scanner:
        assert self.baseline.temporal is not None
        expected = self.baseline.temporal.signals
        if isinstance(self.baseline.bins, NumberBins):
            # A normal column that moves by d standard deviations has a PSI of about d squared.
            centre = np.sqrt(Psi().steps(self.options))
            matters, direction = np.array([centre, SPREAD_MATTERS]), np.array([0, 1])
        else:
            levels = len(expected.mean)
            matters, direction = np.tile(SHARE_MATTERS, (levels, 1)), np.zeros(levels)
        return Scanner(expected, matters, direction, self._risk(LEVEL_BUDGET))

    def _level(self, window: ColumnSummary, tally: Tally, label: Label) -> Check:
        bins, found, means = self.baseline.bins, self._excursion(tally), self._scanner.expected.mean
        usual, sign = float(means[found.signal]), np.copysign(1, found.move)
        moved = [usual + sign * step for step in (0, abs(found.move), found.watch, found.alert)]
        show: Callable[[float], str] = number
        if isinstance(bins, NumberBins):
            what = ("its centre", "its spread")[found.signal]
            moved = [bins.expand(score) + (0 if found.signal else bins.centre) for score in moved]
        else:
            what, show = "the share of rare levels", share
            if found.signal < len(means) - 1:
                name = bins.names(self.baseline.values, window.values).get(found.signal)  # type: ignore[arg-type]
                what = f"the share of {quoted([name] if name else {bins.levels[found.signal]: 0})}"
        value, watch, alert = (float(abs(figure - moved[0])) for figure in moved[1:])
        bounds = {"watch": min(watch, alert), "alert": alert if self._can_alert else None}
        row = self.row("level", baseline=0.0, value=value, **bounds)
        row = found.graded(row, what, moved, found.when(len(tally.rows), label), show)
        return row if isinstance(bins, NumberBins) else within_one(row)
