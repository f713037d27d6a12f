"""Holding a sample of each window against the relations of the reference."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import structs

from driftgauge.checks.grade import Cap
from driftgauge.checks.importance import MINOR, minor_features
from driftgauge.checks.integrity import excess_errors, feature_rows, score_rows
from driftgauge.checks.joint import joint_check
from driftgauge.checks.onset import dated, is_flagged, subject_onset
from driftgauge.checks.sampled import SampledWindow
from driftgauge.core.arrays import Array
from driftgauge.core.result import Check
from driftgauge.core.threads import one_thread
from driftgauge.pipeline.study import Study
from driftgauge.profile.agreement import by_period, calendar_matrix
from driftgauge.profile.encoding import SampledRows, encode
from driftgauge.profile.relations import Relations, learn_relations, sample_size, sampled
from driftgauge.profile.series import Series
from driftgauge.table.memory import Block, MemoryTable

# A window needs fewer rows than the reference, from which all the coefficients are learnt.
WINDOW_SHARE = 0.5
JOINT_CHECKS = 3  # pairs of features, each feature, and the score


@dataclass(frozen=True)
class RelationsResult:
    """What each window's columns show together. A window with no rows has None."""

    study: Study
    relations: Relations | None = None
    windows: list[SampledWindow | None] = field(default_factory=list)
    # For each window, by column.
    rows: list[dict[str, Check]] = field(default_factory=list)
    minor: list[set[str]] = field(default_factory=list)
    minor_if_damaged: list[set[str]] = field(default_factory=list)
    in_sample: bool | None = None
    # The columns whose agreement cannot be judged, as it rests on one that was left out.
    lost: Collection[str] = ()

    @cached_property
    def importance(self) -> dict[str, float]:
        surrogate = self.relations.surrogate if self.relations else None
        return surrogate.importance if surrogate else {}

    def cap(self, name: str, place: int, damaged: bool = False) -> Cap | None:
        """Why a feature is WATCH at most in a window, if it is."""
        minor = self.minor_if_damaged if damaged else self.minor
        return MINOR if minor and name in minor[place] else None

    def row(self, name: str, place: int) -> list[Check]:
        found = self.rows[place].get(name) if self.rows else None
        return [found] if found else []

    @property
    def can_judge_scores(self) -> bool:
        """Whether the score has a surrogate, and the windows have what that needs."""
        surrogate = self.relations.surrogate if self.relations else None
        return bool(surrogate and self.rows and surrogate.score.column not in self.lost)

    def sample_of(self, block: Block) -> SampledWindow:
        """A part of the current window, as a window of its own."""
        relations, layout = self.relations, self.study.layout
        assert relations is not None
        assert relations.surrogate is not None
        inputs = [column for column in layout.columns if column.role != "outcome"]
        rows = SampledRows.of(block, sampled(block, inputs, sample_size(inputs)), inputs)
        return SampledWindow(
            relations,
            encode(relations.terms, rows),
            calendar_matrix(rows, relations.cycles),
            score=encode([relations.surrogate.score], rows)[:, 0],
            period=rows.period,
            periods=int(np.count_nonzero(block.counts)) if block.timed else None,
        )

    def rises(self, name: str, last: int, since: range) -> list[tuple[Array, Array]]:
        """A column's errors over the live periods, in which a fault shows with the least noise."""
        parts = [each and excess_errors(each, name) for each in self.windows[: last + 1]]
        if not parts or not all(parts):
            return []
        series = [Series(part.weights, part.totals.T, part.weights) for part in parts if part]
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
            return name in keys if keys else not self.cap(name, -1)

        risk = study.risk("joint", JOINT_CHECKS) if study.options.policy == "calibrated" else None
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
    calibrated, keys = study.options.policy == "calibrated", set(study.options.key)
    in_sample = relations.surrogate.in_sample if relations.surrogate and calibrated else None
    size = int(WINDOW_SHARE * sample_size(study.layout.features))
    table = study.table.excerpt(study.windows, size)
    if not calibrated:
        # The fixed policy has only the joint check, of the current window.
        windows = _sample(study, table, relations, size, [*[True] * (len(short) - 1), short[-1]])
        return RelationsResult(study, relations, windows)
    if study.launch and study.layout.with_role("score") and not (relations.surrogate or short[0]):
        # With no scores in the reference, launch shows what the model does.
        launch = learn_relations(table.block(study.windows[0]), study.layout, relations)
        relations = structs.replace(relations, surrogate=launch.surrogate)
    windows = _sample(study, table, relations, size, short)

    if relations.cycles and not table.axis.dated:
        return RelationsResult(study, relations, windows, in_sample=in_sample)
    judged = {column.name for column in study.layout.features if column.name in table.schema}
    lost = relations.leaning_on({term.column for term in relations.terms} - judged)
    minor, damaged = (
        [minor_features(each, if_damaged) - keys if each else set() for each in windows]
        for if_damaged in (False, True)
    )
    risk = study.risk("joint", JOINT_CHECKS)
    found = (
        [*feature_rows(each, own, risk), *score_rows(each, risk)] if each else []
        for each, own in zip(windows, damaged, strict=True)
    )
    rows = [{row.subject: row for row in each if row.subject not in lost} for each in found]
    return RelationsResult(study, relations, windows, rows, minor, damaged, in_sample, lost)


def _sample(
    study: Study, table: MemoryTable, relations: Relations, size: int, skip: list[bool]
) -> list[SampledWindow | None]:
    """The windows' samples, which are read and encoded all at once."""
    layout, first, starts = study.layout, study.live.start, table.axis.starts
    places = [
        sampled(table.block(span), layout.features or layout.columns, size)
        + (starts[span.start] - starts[first])
        if not skipped
        else np.empty(0, int)
        for span, skipped in zip(study.windows, skip, strict=True)
    ]
    inputs = [column for column in layout.columns if column.role != "outcome"]
    rows = SampledRows.of(table.block(study.live), np.concatenate(places), inputs)
    matrix, calendar = encode(relations.terms, rows), calendar_matrix(rows, relations.cycles)
    score = encode([relations.surrogate.score], rows)[:, 0] if relations.surrogate else None

    def window(span: range, inside: slice) -> SampledWindow:
        return SampledWindow(
            relations,
            matrix[inside],
            calendar[inside],
            score=None if score is None else score[inside],
            period=rows.period[inside] - (span.start - first),
            periods=len(span) if table.axis.timed else None,
        )

    edges = pairwise(np.cumsum([0, *map(len, places)]))
    return [
        window(span, slice(start, stop)) if start < stop else None
        for span, (start, stop) in zip(study.windows, edges, strict=True)
    ]
