"""From a case-study folder to one table, with the options that monitor it."""

import os
from collections.abc import Container, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from driftgauge.errors import InputError, UnreadableError
from driftgauge.result import Finding
from driftgauge.sources.case_study import layout
from driftgauge.sources.case_study.config import read_setup
from driftgauge.sources.case_study.join import duplicates, key_rows, unmatched
from driftgauge.sources.case_study.predictions import (
    RETURN_OF_A_CLASS,
    check_coverage,
    score_and_outcome,
)
from driftgauge.sources.case_study.registry import choose_predictions
from driftgauge.sources.case_study.tables import TIME, Span, Table, entity_columns
from driftgauge.sources.case_study.windows import (
    FOLD,
    evaluated_windows,
    own_fold,
    reference_stamps,
    spell,
)


class CaseStudy(NamedTuple):
    """One row for each evaluated time and entity, in that order, and what reading them showed."""

    frame: pl.DataFrame
    options: dict[str, Any]
    findings: list[Finding]
    source: dict[str, str]
    notes: list[str]


def read_case_study(
    folder: str | os.PathLike[str],
    label: str | None = None,
    reference: tuple[datetime, datetime] | None = None,
) -> CaseStudy:
    """Read the reference and the holdout. A pinned `reference` excludes its end."""
    try:
        return _read(Path(folder).expanduser().resolve(), label, reference and Span(*reference))
    except OSError as error:
        raise UnreadableError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _read(folder: Path, label: str | None, pinned: Span | None) -> CaseStudy:
    setup = read_setup(folder)
    chosen = choose_predictions(folder, label, setup.labels.primary)
    financial = Table(folder, layout.FINANCIAL)
    fitted = Table(folder, layout.MODEL_BASED) if (folder / layout.MODEL_BASED).exists() else None
    predictions = Table(folder, layout.predictions_file(chosen.prediction_hash))
    labels = Table(folder, layout.label_file(chosen.label))
    keys = entity_columns([financial, predictions, *([fitted] if fitted else [])])
    entity = "/".join(keys)

    timeline = financial.timeline()
    daily = timeline.dtype == pl.Date
    windows = evaluated_windows(timeline, setup)
    reference = reference_stamps(timeline, windows, pinned)

    given = score_and_outcome(predictions)
    query = predictions.stamped(daily).filter(setup.holdout.holds(daily))
    scored = _rows(predictions, query.select(TIME, *keys, *given), keys)
    holdout, findings = check_coverage(scored[TIME], labels, chosen.label, setup.holdout, daily)
    if reference[-1] >= holdout[-1]:
        raise InputError(f"--reference leaves no live rows. End it before {holdout[-1]}.")

    # All that follows the reference counts as live, so later validation windows stay out.
    wanted = _between(reference) | (_between(holdout) & (pl.col(TIME) > reference[-1]))
    frames = {financial.name: _rows(financial, financial.stamped(daily).filter(wanted), keys)}
    if fitted:
        query = fitted.stamped(daily).filter(wanted)
        if FOLD in fitted.schema:
            query = query.filter(own_fold(fitted, windows, daily)).drop(FOLD)
        frames[fitted.name] = _rows(fitted, query, keys)
    frames[predictions.name] = scored.filter(wanted)

    columns, faults = _join(frames, entity)
    frame = pl.DataFrame(columns)
    score, outcome = list(columns)[-2:]
    options: dict[str, Any] = {"time": TIME, "entity": entity, "score": score, "outcome": outcome}
    options["reference"] = spell(reference)
    if _can_rank(frame, outcome):
        options["task"] = "ranking"
    notes = []
    if buffer := setup.buffer(chosen.label):
        options["outcome_delay"] = _delay(buffer, timeline)
    else:
        notes.append(
            f"{layout.SETUP} has no buffer like 1D or 8H, so the outcome delay is unknown."
        )
    if given[1] == RETURN_OF_A_CLASS:
        notes.append(f"The label is a class, so the outcome is its return, {RETURN_OF_A_CLASS}.")
    if unscored := frame[score].filter(frame[TIME] >= holdout[0]).null_count():
        notes.append(f"{unscored:,} holdout rows have no prediction. Their features still count.")
    return CaseStudy(frame, options, findings + faults, chosen._asdict(), notes)


def _between(stamps: pl.Series) -> pl.Expr:
    return pl.col(TIME).is_between(stamps[0], stamps[-1])


def _rows(table: Table, query: pl.LazyFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Run a query, and make its entity one text column, since the files' types may differ."""
    parts = [pl.col(key).cast(pl.String).fill_null("") for key in keys]
    entity = pl.concat_str(parts, separator="/") if len(keys) > 1 else parts[0]
    name = "/".join(keys)
    return table.collect(query.with_columns(entity.alias(name)).drop(set(keys) - {name}))


def _join(
    frames: dict[str, pl.DataFrame], entity: str
) -> tuple[dict[str, pl.Series], list[Finding]]:
    """The columns of every file on the rows of the first, ending with the score and outcome."""
    base, *fitted, scored = tables = key_rows(frames, entity)
    ordered = base.on(base)
    columns = {name: ordered[name] for name in (TIME, entity, *ordered.columns)}
    findings = [finding for table in tables for finding in duplicates(table, entity)]
    for table in fitted:
        for values in table.on(base, drop=(TIME, entity)):
            columns[_free_name(values.name, columns, "fitted")] = values
        findings += unmatched(base, table, "They were kept, with those features missing.")
    matched = scored.on(base, drop=(TIME, entity))
    for name, values in zip(("score", "outcome"), matched, strict=True):
        columns[_free_name(name, columns, "model")] = values
    for table in (*fitted, scored):
        findings += unmatched(table, base, "They were left out.")
    return columns, findings


def _free_name(name: str, taken: Container[str], prefix: str) -> str:
    while name in taken:
        name = f"{prefix}_{name}"
    return name


def _can_rank(frame: pl.DataFrame, outcome: str) -> bool:
    """Whether this is a panel of returns. Otherwise the task is inferred, as for any table."""
    values = frame[outcome]
    is_panel = frame[TIME].set_sorted().n_unique() < frame.height
    return is_panel and values.dtype.is_numeric() and (values < 0).any() and (values > 0).any()


def _delay(buffer: str, timeline: pl.Series) -> int | str:
    """In daily data a buffer of days counts sessions, which weekends and holidays stretch."""
    if buffer.endswith("d") and timeline.diff().median() == timedelta(days=1):
        return int(buffer.removesuffix("d"))
    return buffer
