"""Past runs and incidents, read back from a store."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from driftgauge.core.errors import InputError, nearest
from driftgauge.outputs.presentable import History
from driftgauge.store.entry import Run, Trend, baseline_changes, in_order
from driftgauge.store.incidents import replay

RUN_SCHEMA: dict[str, Any] = {
    "run": pl.Int64,
    **dict.fromkeys(("name", "date", "start", "end"), pl.String),
    "rows": pl.Int64,
    **dict.fromkeys(("status", "performance", "cause"), pl.String),
    "flagged": pl.List(pl.String),
    "recorded": pl.String,
    "baseline_changed": pl.Boolean,
}
INCIDENT_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("name", "subject", "role", "status"), pl.String),
    **dict.fromkeys(("opened", "last_seen", "resolved"), pl.String),
    "runs": pl.Int64,
    **dict.fromkeys(("onset", "cause", "reason"), pl.String),
}
_TREND = {name: pl.List(pl.String) for name in Trend.__struct_fields__} | {
    "value": pl.List(pl.Float64)
}


def read_history(store: str, name: str | None = None) -> History:
    """The history of one model, or of every model in the store."""
    from driftgauge.store.database import open_database
    from driftgauge.store.ledger import Ledger, model_names

    with open_database(store, create=False) as database, database.reading() as connection:
        names = model_names(connection)
        if name is not None and name not in names:
            hint = nearest(name, names) if names else "It is empty."
            raise InputError(f"The store has no runs named {name!r}. {hint}")
        ledgers = [Ledger(connection, each) for each in names if name in (None, each)]
        models = [in_order(ledger.runs()) for ledger in ledgers]
        trends = [row for ledger in ledgers for row in ledger.trends()]
    runs = _frame([row for model in models for row in _run_rows(model)], RUN_SCHEMA)
    incidents = _frame([row for model in models for row in _incident_rows(model)], INCIDENT_SCHEMA)
    return History(runs=runs, incidents=incidents, trend=_trend(runs, trends))


def _frame(rows: Sequence[tuple[Any, ...]], schema: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema, orient="row")


def _run_rows(runs: Sequence[Run]) -> list[tuple[Any, ...]]:
    changes = {run.id for run in baseline_changes(runs)}
    return [(*_run_row(run), run.id in changes) for run in runs]


def _run_row(run: Run) -> tuple[Any, ...]:
    window = (run.id, run.name, run.date, run.start, run.end, run.rows)
    flagged = [flag.subject for flag in run.flags]
    return (*window, run.status, run.performance, run.cause, flagged, run.recorded)


def _incident_rows(runs: Sequence[Run]) -> list[tuple[Any, ...]]:
    return [
        (
            each.first.name,
            each.worst.subject,
            each.worst.role,
            each.worst.status,
            each.first.date,
            each.last.date,
            each.resolved,
            each.runs,
            each.onset,
            each.cause,
            each.worst.reason,
        )
        for each in replay(runs)
    ]


def _trend(runs: pl.DataFrame, trends: Sequence[tuple[int, str]]) -> pl.DataFrame:
    packed = _frame(trends, {"run": pl.Int64, "trend": pl.String})
    return (
        runs.select("run", "name", "date")
        .join(packed, on="run", maintain_order="left")
        .with_columns(pl.col("trend").str.json_decode(pl.Struct(_TREND)))
        .unnest("trend")
        .filter(pl.col("subject").list.len() > 0)
        .explode(*_TREND)
    )
