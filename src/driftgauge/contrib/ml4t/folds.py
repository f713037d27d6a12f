"""The spans on which the model was evaluated, and the fold that serves each."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl

from driftgauge.contrib.ml4t.config import Setup
from driftgauge.contrib.ml4t.parquet import TIME, Table, during
from driftgauge.contrib.ml4t.paths import FINANCIAL, SETUP
from driftgauge.core.errors import InputError
from driftgauge.core.spans import Span

FOLD = "fold"


def within(timeline: pl.Series, span: Span) -> pl.Series:
    return timeline.to_frame().filter(during(span))[TIME]


def spell(stamps: pl.Series) -> str:
    """The first and last of some stamps, as START..END."""
    ordered = stamps.sort()
    return f"{ordered[0].isoformat()}..{ordered[-1].isoformat()}" if len(ordered) else "nothing"


def evaluated_windows(timeline: pl.Series, setup: Setup) -> list[Span]:
    """The validation windows in date order, and then the holdout."""
    if within(timeline, setup.holdout).is_empty():
        raise InputError(
            f"{FINANCIAL} covers {spell(timeline)}, and has no rows in the holdout. "
            f"Check holdout_start and holdout_end in {SETUP}."
        )
    size = _window_size(timeline, setup.validation_months)
    before = within(timeline, Span(datetime.min, setup.holdout.start)).cast(pl.Datetime("us"))
    needed = setup.n_splits * size
    if needed > len(before):
        raise InputError(
            f"{setup.n_splits} validation windows of {size:,} stamps do not fit in the "
            f"{len(before):,} that {FINANCIAL} has before the holdout. "
            f"Check n_splits, val_size and holdout_start in {SETUP}."
        )
    last_end = before[-1] + datetime.resolution
    edges = [*before.tail(needed).gather_every(size), last_end]
    return [*(Span(*pair) for pair in pairwise(edges)), setup.holdout]


def _window_size(timeline: pl.Series, months: int) -> int:
    """The median count of stamps in a block of calendar months, rounded down."""
    month = timeline.to_numpy().astype("datetime64[M]").astype(np.int64)
    month -= month[0]
    complete = (month[-1] + 1) // months
    sizes = np.bincount(month // months)[:complete]
    if not sizes.any():
        raise InputError(
            f"val_size in {SETUP} is longer than {FINANCIAL}, which covers {spell(timeline)}."
        )
    return int(np.median(sizes[sizes > 0]))


def reference_stamps(
    timeline: pl.Series, windows: Sequence[Span], pinned: Span | None
) -> pl.Series:
    """The last validation window, or what a pinned span has of the evaluated ones."""
    if pinned is None:
        return within(timeline, windows[-2])
    evaluated = within(timeline, Span(windows[0].start, windows[-1].end))
    stamps = within(evaluated, pinned)
    if stamps.is_empty():
        raise InputError(
            f"--reference has no rows on which the model was evaluated. "
            f"Choose a span within {spell(evaluated)}."
        )
    return stamps


def own_fold(table: Table, windows: Sequence[Span]) -> pl.Expr:
    """Whether a row is from the fold of its window. Dates pair them: numbers run either way."""
    covered = table.scan.group_by(FOLD)
    ends = covered.agg(last=pl.col(TIME).max(), first=pl.col(TIME).min())
    folds = table.collect(ends.drop_nulls().sort("last", "first"))
    if folds.height != len(windows):
        raise InputError(
            f"{table.path} has {folds.height} folds, but n_splits in {SETUP} is "
            f"{len(windows) - 1}, which with the holdout needs {len(windows)}. Make them agree."
        )
    if folds.select("last", "first").is_duplicated().any():
        raise InputError(
            f"Two folds of {table.path} cover the same dates, so they cannot be paired with "
            "their windows. End each fold with its own window."
        )
    return pl.any_horizontal(
        (pl.col(FOLD) == fold) & during(window)
        for fold, window in zip(folds[FOLD], windows, strict=True)
    )
