"""Taking one column through the feed check and the judge, window by window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from msgspec import structs

from driftgauge.checks.drift import ColumnJudge
from driftgauge.checks.feed.column_rules import check_column
from driftgauge.checks.feed.outcomes import ARRIVED, check_outcomes
from driftgauge.checks.grade import unjudged
from driftgauge.checks.onset import dated
from driftgauge.core.arrays import Array
from driftgauge.core.result import Check, Density, Finding, Histogram
from driftgauge.io.cells import Column
from driftgauge.pipeline.pictures import density, histogram
from driftgauge.pipeline.reference import Reference, RowsReference
from driftgauge.pipeline.study import OVERLAP, TOO_FEW_ROWS, Study
from driftgauge.profile.column_baseline import ColumnBaseline
from driftgauge.profile.places import with_places
from driftgauge.profile.summary import ColumnSummary
from driftgauge.table.layout import SELDOM_READ


class Pairing(NamedTuple):
    """A column, and one of the things that it is held against."""

    column: Column
    reference: Reference
    risk: Array
    # Set for the score's second comparison, which has a single row.
    only_metric: str | None = None


class ColumnResult(NamedTuple):
    """What a pairing showed in each window, and in the one that counts."""

    findings: list[list[Finding]]
    rows: list[list[Check]]
    verdict: list[Check]
    histogram: Histogram | None = None
    density: Density | None = None
    digest: str = ""
    reference_digest: str = ""
    skipped: Sequence[str] = ()  # the checks that a snapshot predates


@dataclass(frozen=True)
class ColumnRun:
    """A pairing's baseline and windows. `short` marks the windows with too few rows to judge."""

    study: Study
    pairing: Pairing
    baseline: ColumnBaseline
    windows: list[ColumnSummary]
    short: Sequence[bool]

    def result(self) -> ColumnResult:
        if self.pairing.column.kind == "presence":
            findings = [self._absences(place) for place in range(len(self.windows))]
            return ColumnResult(findings, [[] for _ in findings], [])
        return (self._with_places() if self.study.whole else self)._judged()

    def _absences(self, place: int) -> list[Finding]:
        """The faults of a column that is not judged."""
        name, faults = self.pairing.column.name, self._faults[place]
        if self.study.layout.unjudged[name] in SELDOM_READ:
            faults = [structs.replace(fault, status="WATCH") for fault in faults]
        if faults or self.short[place]:
            return faults
        row = self._judge.missing_rate(self.windows[place])
        message = f"{name!r} has lost values. {row.reason}"
        return [Finding(name, "missing_jump", "WATCH", message)] if row.status == "ALERT" else []

    def _with_places(self) -> "ColumnRun":
        """The same, knowing the rows of the cells that the verdict gives by their shape."""
        study, (column, reference, *_), known = self.study, self.pairing, self.baseline.values
        baseline, windows, at = self.baseline, list(self.windows), self._counted
        if isinstance(reference, RowsReference):
            values = with_places(known, column, reference.table, reference.span, known)
            baseline = structs.replace(baseline, values=values)
        values = with_places(windows[at].values, column, study.table, study.windows[at], known)
        windows[at] = structs.replace(windows[at], values=values)
        return replace(self, baseline=baseline, windows=windows)

    def _judged(self) -> ColumnResult:
        study, baseline, places = self.study, self.baseline, range(len(self.windows))
        if self.pairing.only_metric and not baseline.values.present:
            return ColumnResult([[] for _ in places], [[] for _ in places], [])
        counted, window = self._counted, self.windows[self._counted]
        rows = [self._rows(place) if study.traces(place, counted) else [] for place in places]
        findings = [*self._faults[:-1], [*self._faults[counted], *self._overdue()]]
        found = ColumnResult(
            findings, rows, self._dated(rows[counted]), digest=self.windows[-1].values.digest
        )
        found = found._replace(skipped=self._judge.skipped)
        if self.pairing.reference is study.reference and baseline.column.role != "outcome":
            figures = baseline.column.name, baseline.counts.tolist(), f"{baseline.mean or 0:.6g}"
            found = found._replace(reference_digest=str(figures))
        if self.pairing.only_metric or not (baseline.values.present and window.values.present):
            return found
        return found._replace(
            histogram=histogram(baseline, window, study.options.epsilon),
            density=density(baseline, window) if baseline.column.role == "score" else None,
        )

    @cached_property
    def _judge(self) -> ColumnJudge:
        options = self.study.options.for_column(self.pairing.column.name)
        return ColumnJudge(self.baseline, options, self.pairing.risk)

    @cached_property
    def _faults(self) -> list[list[Finding]]:
        dtype = self.study.table.schema.get(self.pairing.column.name)
        # In a few rows, only the lack of the column itself is sure.
        checked = (self.study.whole and (dtype is None or not short) for short in self.short)
        return [
            check_column(self.baseline, window, dtype) if wanted else []
            for window, wanted in zip(self.windows, checked, strict=True)
        ]

    @property
    def _coverage(self) -> float:
        return self.baseline.values.present / max(self.baseline.values.rows, 1)

    def _has_arrived(self, window: ColumnSummary) -> bool:
        due = max(ARRIVED * self._coverage * window.values.rows, 1)
        return self.pairing.column.role != "outcome" or window.values.present >= due

    @cached_property
    def _counted(self) -> int:
        """The window that gives the verdict: the current one, unless outcomes lag."""
        return self.study.counted([self._has_arrived(window) for window in self.windows])

    def _rows(self, place: int) -> list[Check]:
        study, judge, only_metric = self.study, self._judge, self.pairing.only_metric
        span, window = study.windows[place], self.windows[place]
        psi = judge.row(only_metric or "psi")
        if faults := [fault for fault in self._faults[place] if fault.status == "BROKEN"]:
            why = f"No drift verdict, as its feed is broken: {faults[0].message}"
            missing = [] if only_metric else [unjudged(judge.missing_rate(window), None, why)]
            return [unjudged(psi, "BROKEN", why), *missing]
        if self.short[place]:
            return [unjudged(psi, "UNKNOWN", TOO_FEW_ROWS)]
        if not self._has_arrived(window):
            return [unjudged(psi, "PENDING", "Its outcomes have not arrived.")]
        if only_metric:
            return [judge.psi_as(only_metric, window)] if window.values.present else []
        rows = judge.judge(window, study.labeller(span))
        if self.pairing.reference is not study.launch or not study.overlaps_launch(span):
            return rows
        if span is study.current:
            return [unjudged(psi, "UNKNOWN", OVERLAP)]
        return [unjudged(row, None, OVERLAP) for row in rows]

    def _dated(self, rows: list[Check]) -> list[Check]:
        study, past = self.study, self.windows[: self._counted + 1]
        if not (study.table.axis.timed and any(row.status in ("WATCH", "ALERT") for row in rows)):
            return rows
        since = study.after_baseline(self.pairing.reference)
        window, means = past[-1], past[-1].means
        live = structs.replace(
            window,
            tally=study.stitch([each.tally for each in past if each.tally], since),
            means={
                name: study.stitch([each.means[name] for each in past], since) for name in means
            },
        )
        length, label = len(study.windows[self._counted]), study.labeller(since)
        return [
            dated(row, partial(self._judge.rise, row.metric, window, live), length, label)
            for row in rows
        ]

    def _overdue(self) -> list[Finding]:
        study, axis = self.study, self.study.table.axis
        if not (
            self.pairing.column.role == "outcome" and axis.timed and study.live and study.whole
        ):
            return []
        tally = study.stitch([window.tally for window in self.windows if window.tally], study.live)
        length = len(study.current)
        return check_outcomes(
            tally.present, self._coverage, axis, study.live, length, study.options
        )
