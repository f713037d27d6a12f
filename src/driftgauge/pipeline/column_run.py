"""Taking one column through the feed check and the judge, window by window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from driftgauge.checks.drift import ColumnJudge
from driftgauge.checks.feed.column_rules import check_column
from driftgauge.checks.feed.outcomes import ARRIVED, check_outcomes
from driftgauge.checks.grade import Cap, unjudged
from driftgauge.checks.onset import dated, is_flagged, subject_onset
from driftgauge.core.arrays import Array
from driftgauge.core.result import DAMAGE, Check, Density, Finding, Histogram
from driftgauge.io.cells import Column
from driftgauge.pipeline.pictures import density, histogram
from driftgauge.pipeline.reference import Reference, RowsReference
from driftgauge.pipeline.relations_run import RelationsResult
from driftgauge.pipeline.study import IN_SAMPLE, OVERLAP, TOO_FEW_ROWS, Study
from driftgauge.profile.column_baseline import ColumnBaseline
from driftgauge.profile.places import with_places
from driftgauge.profile.summary import ColumnSummary
from driftgauge.table.axis import Periods
from driftgauge.table.layout import SELDOM_READ

GAPS = ("missing_jump", "all_missing")


class Pairing(NamedTuple):
    """A column, and one of the things that it is held against."""

    column: Column
    reference: Reference
    risk: Array
    # Set where the score or outcome is held against the reference as well as against launch.
    second: bool = False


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
    cycles: Sequence[str] = ()
    trusted: bool = False  # whether this reference decides, though launch is the baseline


@dataclass(frozen=True)
class ColumnRun:
    """A pairing's baseline and windows. `short` marks the windows with too few rows to judge."""

    study: Study
    pairing: Pairing
    baseline: ColumnBaseline
    windows: list[ColumnSummary]
    short: Sequence[bool]
    relations: RelationsResult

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
        row = self._judge.missing_rate(self.windows[place], self._periods(place).ticks)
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
        if self.pairing.second and (not baseline.values.present or self._is_superseded):
            return ColumnResult([[] for _ in places], [[] for _ in places], [])
        counted, window, column = self._counted, self.windows[self._counted], baseline.column
        rows = [self._rows(place) if study.traces(place, counted) else [] for place in places]
        verdict = self._dated(rows[counted])
        if (importance := self.relations.importance.get(column.name)) is not None:
            verdict = [structs.replace(row, importance=importance) for row in verdict]
        found = ColumnResult(
            findings=[*self._faults[:-1], [*self._faults[counted], *self._overdue()]],
            rows=rows,
            verdict=verdict,
            digest=self.windows[-1].values.digest,
            skipped=self._judge.skipped,
            cycles=baseline.cycles if study.options.policy == "calibrated" else (),
            trusted=self._trusted,
        )
        if self.pairing.reference is study.reference and column.role != "outcome":
            figures = column.name, baseline.counts.tolist(), f"{baseline.mean or 0:.6g}"
            found = found._replace(reference_digest=str(figures))
        drawn = not self.pairing.second or (self._trusted and baseline.cycles)
        if not (drawn and baseline.values.present and window.values.present):
            return found
        return found._replace(
            histogram=histogram(self._judge.compare(window, self._periods(counted).ticks)),
            density=density(baseline, window) if column.role == "score" else None,
        )

    def _periods(self, place: int) -> Periods:
        return self.study.table.axis.periods(self.study.windows[place])

    @cached_property
    def _trusted(self) -> bool:
        """Whether the reference's scores are like live ones: held out, or as at launch."""
        if not self.pairing.second or self.study.options.policy == "fixed":
            return False
        held_out = self.relations.in_sample is False and not self.study.new_version
        if self.pairing.column.role == "outcome" or held_out:
            return True
        launch = [] if self.short[0] else self._judge.judge(self.windows[0], self._periods(0))
        return bool(launch) and not self.relations.in_sample and not any(map(is_flagged, launch))

    @property
    def _is_superseded(self) -> bool:
        """Whether these are the scores of an older version, and unlike the new one's."""
        return self.study.new_version and self.pairing.column.role == "score" and not self._trusted

    def _cap(self, place: int) -> Cap | None:
        """Why the column is WATCH at most in a window, if it is."""
        column = self.pairing.column
        if column.role == "feature":
            return self.relations.cap(column.name, place)
        if self.relations.in_sample and self.pairing.reference is self.study.reference:
            return Cap(IN_SAMPLE)
        return Cap() if self.pairing.second and not self._trusted else None

    @cached_property
    def _judge(self) -> ColumnJudge:
        options = self.study.options.for_column(self.pairing.column.name)
        return ColumnJudge(self.baseline, options, self.pairing.risk)

    @cached_property
    def _faults(self) -> list[list[Finding]]:
        dtype = self.study.table.schema.get(self.pairing.column.name)
        # In a few rows, only the lack of the column itself is sure.
        checked = (self.study.whole and (dtype is None or not short) for short in self.short)
        found = (
            check_column(self.baseline, window, dtype) if wanted else []
            for window, wanted in zip(self.windows, checked, strict=True)
        )
        return [
            [fault for fault in faults if not self._is_usual_gap(fault, place)]
            for place, faults in enumerate(found)
        ]

    def _is_usual_gap(self, fault: Finding, place: int) -> bool:
        """Whether values are missing as they always are at this time."""
        temporal = self.baseline.temporal
        if fault.problem not in GAPS or not (temporal and temporal.missing.cycles):
            return False
        row = self._judge.missing_rate(self.windows[place], self._periods(place).ticks)
        return row.status == "OK" and (row.expected or 0) > (row.baseline or 0)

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
        study, judge, name = self.study, self._judge, self.pairing.column.name
        span, window, psi = study.windows[place], self.windows[place], judge.row("psi")
        if faults := [fault for fault in self._faults[place] if fault.status == "BROKEN"]:
            why = f"No drift verdict, as its feed is broken: {faults[0].message}"
            return [unjudged(psi, "BROKEN", why), unjudged(judge.missing_rate(window), None, why)]
        if self.short[place]:
            return [unjudged(psi, "UNKNOWN", TOO_FEW_ROWS)]
        if not self._has_arrived(window):
            return [unjudged(psi, "PENDING", "Its outcomes have not arrived.")]
        together = self.relations.row(name, place) if study.whole else []
        rows = judge.judge(window, self._periods(place), cap := self._cap(place))
        damaged = any(row.metric in DAMAGE and is_flagged(row) for row in (*rows, *together))
        if cap and damaged and name in self.relations.importance:
            rows = judge.judge(window, self._periods(place), self.relations.cap(name, place, True))
        if self.pairing.reference is not study.launch or not study.overlaps_launch(span):
            return [*rows, *together]
        if span is study.current:
            return [unjudged(psi, "UNKNOWN", OVERLAP)]
        return [unjudged(row, None, OVERLAP) for row in rows]

    def _dated(self, rows: list[Check]) -> list[Check]:
        study, judge, last = self.study, self._judge, self._counted
        if not (study.table.axis.timed and any(map(is_flagged, rows))):
            return rows
        past, since = self.windows[: last + 1], study.after_baseline(self.pairing.reference)
        periods = study.table.axis.periods(range(since.start, study.windows[last].stop))
        stitched = structs.replace(
            past[-1],
            tally=study.stitch([each.tally for each in past if each.tally], since),
            means={
                n: study.stitch([each.means[n] for each in past], since) for n in past[-1].means
            },
        )
        sides = judge.compare(past[-1], self._periods(last).ticks)
        live = judge.compare(stitched, periods.ticks)
        flagged = [row.metric for row in rows if is_flagged(row)]
        rises = [judge.rise(metric, sides, live) for metric in flagged if metric != "agreement"]
        if study.whole and set(flagged) != {"missing_rate"}:
            rises += self.relations.rises(self.pairing.column.name, last, since)
        return dated(rows, subject_onset(rises, len(study.windows[last]), periods.label))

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
