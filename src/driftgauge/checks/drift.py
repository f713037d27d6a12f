"""Every statistic of one column in one window, with its verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from driftgauge.checks.budget import LEVEL_BUDGET
from driftgauge.checks.grade import (
    Cap,
    capped,
    explained,
    grade,
    judged,
    moved_from,
    share,
    superseded,
    unjudged,
)
from driftgauge.checks.level import Excursion, Scanner
from driftgauge.core.arrays import Array
from driftgauge.core.options import Options
from driftgauge.core.result import Check
from driftgauge.core.wording import quoted
from driftgauge.metrics.drift.missing_rate import MissingRate
from driftgauge.metrics.drift.psi import Psi, SeasonalPsi
from driftgauge.metrics.metric import Bounds, Comparison, Statistic
from driftgauge.metrics.registry import statistics_for
from driftgauge.profile.bins import NumberBins
from driftgauge.profile.column_baseline import ColumnBaseline
from driftgauge.profile.expectation import Stretch
from driftgauge.profile.summary import ColumnSummary
from driftgauge.table.axis import Periods

# For WATCH and ALERT: the rise in a column's spread, and the move in a level's share, that matter.
# With many rows, far smaller ones would be sure, though harmless.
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
        """Those of this policy, less any that the baseline is too old to know."""
        return {
            each.name: each
            for each in statistics_for(self.baseline.column)
            if (each.conventional or self._calibrated)
            and (not each.is_mean or each.name in self.baseline.means)
        }

    @property
    def skipped(self) -> list[str]:
        means = (each.name for each in statistics_for(self.baseline.column) if each.is_mean)
        return [name for name in means if name not in self.baseline.means]

    def row(self, metric: str, **figures: Any) -> Check:
        column = self.baseline.column
        return Check(subject=column.name, role=column.role, metric=metric, **figures)

    def judge(self, window: ColumnSummary, periods: Periods, cap: Cap | None = None) -> list[Check]:
        """All the rows of a window."""
        if self.baseline.column.role == "outcome":
            # A change in the outcome alone is no fault of the model: performance says if it hurts.
            cap = Cap()
        sides = self.compare(window, periods.ticks)
        filled = self.baseline.values.present, window.values.present
        statistics = [
            each
            for each in self.statistics.values()
            if (all(filled) or not each.needs_values) and each.applies(sides)
        ]
        sides.figures.update({each.name: each.measure(sides) for each in statistics})
        rows = [self._row(each, sides, cap) for each in statistics]
        if not any(filled) and self.baseline.column.role == "feature":
            return [unjudged(row, None, EMPTY) for row in (self.row("psi"), *rows)]
        if not all(filled):
            side = "this window" if self.baseline.values.present else "the baseline"
            return [unjudged(self.row("psi"), "UNKNOWN", f"It has no values in {side}."), *rows]
        if SeasonalPsi.name in sides.figures:
            rows[0] = superseded(rows[0], "It follows a cycle, so its seasonal PSI is judged.")
        if self._calibrated and self.baseline.temporal and window.tally:
            rows.append(self._level(window, periods, cap))
        return [capped(row, cap) for row in rows]

    def compare(self, window: ColumnSummary, ticks: Array | None) -> Comparison:
        return Comparison(self.baseline, window, self.options, ticks if self._calibrated else None)

    def missing_rate(self, window: ColumnSummary, ticks: Array | None = None) -> Check:
        sides = self.compare(window, ticks)
        sides.figures[MissingRate.name] = MissingRate().measure(sides)
        return self._row(MissingRate(), sides, None)

    def rise(self, metric: str, sides: Comparison, live: Comparison) -> tuple[Array, Array]:
        """The series in which a row's change shows, over the `live` periods."""
        if metric != "level":
            return self.statistics[metric].rise(sides, live)
        tally, found = live.window.tally, self._excursion(sides.window, sides.ticks)
        assert tally is not None
        usual = self._scanner.expectation.at(live.ticks)[found.signal]
        excess = tally.signals[:, found.signal] - usual * tally.present
        return np.copysign(1, found.move) * excess, tally.present

    @property
    def _calibrated(self) -> bool:
        return self.options.policy == "calibrated"

    def _row(self, statistic: Statistic, sides: Comparison, cap: Cap | None) -> Check:
        figures = (figure := sides.figures[statistic.name])._asdict()
        row = self.row(statistic.name, reason=figures.pop("detail") or None, **figures)
        if statistic.bounds is None or figure.value is None or figure.baseline is None:
            return row
        bounds, null = statistic.bounds_for(sides, figure.baseline), None
        if self._calibrated:
            null = statistic.null(sides, figure, bounds.alert or 0.0, self._risk(statistic.budget))
        floor = bounds
        if null and null.expected is not None and not np.isclose(null.expected, figure.baseline):
            floor = statistic.bounds_for(sides, null.expected)
            row = structs.replace(row, expected=null.expected)
        if self.baseline.column.role == "outcome":
            bounds = Cap().on(bounds)  # for the fixed status too
        row = grade(row, statistic, statistic.phrase, bounds, null, floor, cap)
        row = row if statistic.conventional else structs.replace(row, fixed_status=None)
        return explained(row, figure.detail)

    def _risk(self, budget: float) -> Array:
        return self.risk * budget / self._whole_budget

    @cached_property
    def _whole_budget(self) -> float:
        """Statistics that share their options take each other's place, and so count once."""
        budgets = {each.option: each.budget for each in self.statistics.values() if each.bounds}
        return LEVEL_BUDGET + sum(budgets.values())

    def _excursion(self, window: ColumnSummary, ticks: Array | None) -> Excursion:
        assert window.tally is not None
        stretch = Stretch(window.tally.signals.T, window.tally.present, ticks)
        return self._scanner.furthest(stretch, self._scanner.expectation.at(ticks))

    @cached_property
    def _scanner(self) -> Scanner:
        assert self.baseline.temporal is not None
        expectation = self.baseline.temporal.signals
        if isinstance(self.baseline.bins, NumberBins):
            # A normal column that moves by d standard deviations has a PSI of about d squared.
            centre = np.sqrt(Psi().steps(self.options))
            matters, direction = np.array([centre, SPREAD_MATTERS]), np.array([0, 1])
        else:
            levels = len(expectation.mean)
            matters, direction = np.tile(SHARE_MATTERS, (levels, 1)), np.zeros(levels)
        return Scanner(expectation, matters, direction, self._risk(LEVEL_BUDGET))

    def _level(self, window: ColumnSummary, periods: Periods, cap: Cap | None) -> Check:
        bins, found = self.baseline.bins, self._excursion(window, periods.ticks)
        sign = np.copysign(1, found.move)
        moved = [found.expected + sign * s for s in (0, abs(found.move), found.watch, found.alert)]
        show, limit = None, None
        if isinstance(bins, NumberBins):
            what = ("its centre", "its spread")[found.signal]
            moved = [bins.expand(score) + (0 if found.signal else bins.centre) for score in moved]
        else:
            what, show, limit = "the share of rare levels", share, abs((sign > 0) - found.expected)
            if found.signal < len(self._scanner.matters) - 1:
                name = bins.names(self.baseline.values, window.values).get(found.signal)  # type: ignore[arg-type]
                what = f"the share of {quoted([name] if name else {bins.levels[found.signal]: 0})}"
        value, watch, alert = (float(abs(figure - moved[0])) for figure in moved[1:])
        row = self.row("level", baseline=0.0, value=value)
        row = judged(row, Bounds(min(watch, alert), alert), limit=limit, cap=cap)
        assert window.tally is not None
        when = found.when(len(window.tally.rows), periods.label)
        return moved_from(row, f"{when}, {what}", moved[1], moved[0], show)
