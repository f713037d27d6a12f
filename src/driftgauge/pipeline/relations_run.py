"""Holding a sample of each window against the relations of the reference."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec import structs

from driftgauge.checks.integrity import MINOR, Integrity
from driftgauge.checks.joint import joint_check
from driftgauge.checks.onset import dated, is_flagged, subject_onset
from driftgauge.core.arrays import Array
from driftgauge.core.result import Check
from driftgauge.core.threads import one_thread
from driftgauge.pipeline.study import Study
from driftgauge.profile.agreement import by_period, calendar_matrix
from driftgauge.profile.encoding import SampledRows, encode
from driftgauge.profile.relations import Relations, learn_relations, sample_size, sampled
from driftgauge.profile.series import Series

# A window needs fewer rows than the reference, from which all the coefficients are learnt.
WINDOW_SHARE = 0.5


@dataclass(frozen=True)
class RelationsResult:
    """What each window's columns show together. A window with no rows has None."""

    study: Study
    relations: Relations | None = None
    windows: list[Integrity | None] = field(default_factory=list)
    # For each window, by column.
    rows: list[dict[str, Check]] = field(default_factory=list)
    minor: list[set[str]] = field(default_factory=list)
    minor_if_damaged: list[set[str]] = field(default_factory=list)
    in_sample: bool | None = None

    @cached_property
    def importance(self) -> dict[str, float]:
        surrogate = self.relations.surrogate if self.relations else None
        return surrogate.importance if surrogate else {}

    def cap(self, name: str, place: int, damaged: bool = False) -> str | None:
        """Why a feature is WATCH at most in a window, if it is."""
        minor = self.minor_if_damaged if damaged else self.minor
        return MINOR if minor and name in minor[place] else None

    def row(self, name: str, place: int) -> list[Check]:
        found = self.rows[place].get(name) if self.rows else None
        return [found] if found else []

    def rises(self, name: str, last: int, since: range) -> list[tuple[Array, Array]]:
        """A column's errors over the live periods, in which a fault shows with the least noise."""
        parts = [each and each.rises(name) for each in self.windows[: last + 1]]
        if not parts or not all(parts):
            return []
        series = [Series(part[1], part[0].T, part[1]) for part in parts if part]
        live = self.study.stitch(series, since)
        sign = np.copysign(1, series[-1].total[:, 0].sum())
        return [(sign * live.total[:, 0], live.weight), (live.total[:, 1], live.weight)]

    @one_thread
    def joint(self, broken: Collection[str | None]) -> list[Check]:
        """The joint check, of the current window."""
        study, window = self.study, self.windows[-1] if self.windows else None
        if self.relations is None or window is None:
            return []
        keys, judged = study.options.key, {column.name for column in study.layout.features}
        left_out = {
            *broken,
            *(term.column for term in self.relations.terms if term.column not in judged),
        }

        def counts(name: str) -> bool:
            return name in keys if keys else name not in self.minor[-1]

        risk = study.risk("joint") if study.options.policy == "calibrated" else None
        found = joint_check(self.relations, window.matrix, window.size, left_out, counts, risk)
        if found is None or not (is_flagged(found[0]) and window.periods):
            return [found[0]] if found else []
        totals, rows, _ = by_period(found[1][:, None], window.period, window.periods)
        axis, current = study.table.axis, study.current
        onset = subject_onset([(totals[0], rows)], window.periods, axis.periods(current).label)
        if onset and onset.earliest == axis.label(current.start):
            # It sees only the current window, so the change may be older than that.
            onset = structs.replace(onset, earliest=axis.label(study.live.start))
        return dated([found[0]], onset)


@one_thread
def examine_relations(study: Study, short: list[bool]) -> RelationsResult:
    """`short` marks the windows that have too few rows to be judged."""
    relations = None if all(short) else study.reference.relations(study.layout)
    if relations is None:
        return RelationsResult(study)
    layout, options = study.layout, study.options
    size = int(WINDOW_SHARE * sample_size(layout.features))
    calibrated = options.policy == "calibrated"
    # The fixed policy has only the joint check.
    wanted = [
        not few and (calibrated or span is study.current)
        for span, few in zip(study.windows, short, strict=True)
    ]
    in_sample = relations.surrogate.in_sample if relations.surrogate and calibrated else None
    table = study.table.excerpt(study.windows, size)
    if (
        calibrated
        and study.launch
        and not relations.surrogate
        and layout.with_role("score")
        and not short[0]
    ):
        # With no scores in the reference, launch shows what the model does.
        launch = learn_relations(table.block(study.windows[0]), layout, relations)
        relations = structs.replace(relations, surrogate=launch.surrogate)

    places = [
        sampled(table.block(span), layout.features or layout.columns, size)
        if want
        else np.empty(0, int)
        for span, want in zip(study.windows, wanted, strict=True)
    ]
    offsets = (
        table.axis.starts[[span.start for span in study.windows]]
        - table.axis.starts[study.live.start]
    )
    everything = np.concatenate(
        [each + offset for each, offset in zip(places, offsets, strict=True)]
    )
    rows = SampledRows.of(
        table.block(study.live), everything, [c for c in layout.columns if c.role != "outcome"]
    )
    matrix, calendar = (
        encode(relations.terms, rows.cells, len(everything)),
        calendar_matrix(rows, relations.cycles),
    )
    score = None
    if relations.surrogate:
        score = encode([relations.surrogate.score], rows.cells, len(everything))[:, 0]

    windows: list[Integrity | None] = []
    ends = np.cumsum([len(each) for each in places])
    for span, own, end in zip(study.windows, places, ends, strict=True):
        inside, periods = slice(end - len(own), end), len(span) if table.axis.timed else None
        period = rows.period[inside] - (span.start - study.live.start)
        scores = None if score is None else score[inside]
        windows.append(
            Integrity(relations, matrix[inside], calendar[inside], scores, period, periods)
            if len(own)
            else None
        )

    # Every column and the calendar enter each prediction.
    complete = all(term.column in rows.cells for term in relations.terms)
    complete &= rows.ticks is not None or not relations.cycles
    judged = [each if calibrated and complete else None for each in windows]
    minor, damaged = (
        [each.minor(flag) - set(options.key) if each else set() for each in judged]
        for flag in (False, True)
    )
    checks = [
        _rows(study, each, own) if each else {} for each, own in zip(judged, damaged, strict=True)
    ]
    return RelationsResult(study, relations, windows, checks, minor, damaged, in_sample)


def _rows(study: Study, window: Integrity, minor: set[str]) -> dict[str, Check]:
    rows = window.agreement_rows(minor, study.risk("joint"))
    if score := window.score_row(study.risk("joint")):
        rows[score.subject] = score
    return rows
