"""The holdout's scores and outcomes, checked against the label file."""

import polars as pl

from driftgauge.contrib.ml4t.folds import spell
from driftgauge.contrib.ml4t.parquet import TIME, Table, during
from driftgauge.core.errors import InputError
from driftgauge.core.result import Finding
from driftgauge.core.spans import Span

SCORES = ("y_score", "prediction")
OUTCOMES = ("y_true", "actual")
RETURN_OF_A_CLASS = "eval_actual"


def score_and_outcome(table: Table) -> tuple[str, str]:
    """The names of those two columns in a predictions file."""
    has_returns = (
        RETURN_OF_A_CLASS in table.schema
        and table.collect(table.scan.select(pl.col(RETURN_OF_A_CLASS).count())).item()
    )
    score = table.column(*SCORES)
    return score, RETURN_OF_A_CLASS if has_returns else table.column(*OUTCOMES)


def check_coverage(
    predicted: pl.Series, labels: Table, label: str, holdout: Span
) -> tuple[pl.Series, list[Finding]]:
    """The holdout's stamps that should have predictions, going by the labels, and any fault."""
    known = pl.col(labels.column(label)).is_not_null().any()
    query = labels.scan.filter(during(holdout)).group_by(TIME).agg(known=known)
    listed = labels.collect(query.sort(TIME))
    predicted = predicted.unique().sort()
    if listed.is_empty() and predicted.is_empty():
        raise InputError(
            f"Neither {labels.path} nor its predictions have rows in the holdout. "
            "Check holdout_start and holdout_end."
        )
    # A row whose label is still null may have a prediction or not.
    due = listed.filter("known")[TIME]
    spans = [stamps for stamps in (listed[TIME], due) if len(stamps)]
    if predicted.is_empty() or any(
        predicted[end] not in [stamps[end] for stamps in spans] for end in (0, -1)
    ):
        message = (
            f"In the holdout the predictions cover {spell(predicted)}, but {labels.name} covers "
            f"{spell(listed[TIME])}. Write both again from the same data."
        )
        stamps = pl.concat([predicted, listed[TIME]]).unique().sort()
        return stamps, [Finding(None, "coverage", "BROKEN", message)]
    skipped = due.filter(~due.is_in(predicted.implode()))
    if skipped.is_empty():
        return predicted, []
    message = f"{len(skipped):,} periods in {spell(skipped)} have labels but no predictions."
    return predicted, [Finding(None, "coverage", "WATCH", message)]
