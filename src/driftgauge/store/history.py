"""Past runs and incidents, read back from a store."""

from typing import Any

import polars as pl

from driftgauge.core.errors import InputError, nearest
from driftgauge.core.history import INCIDENT_SCHEMA, RUN_SCHEMA
from driftgauge.formats.store import Trend
from driftgauge.outputs.presentable import History
from driftgauge.store.database import connect, transaction
from driftgauge.store.incidents import Incident, replay
from driftgauge.store.queries import ModelStore, model_names
from driftgauge.store.runs import Run, baseline_changes

_TREND = dict.fromkeys(Trend.__struct_fields__, pl.List(pl.String)) | {"value": pl.List(pl.Float64)}


def read_history(store: str, name: str | None = None) -> History:
    """The history of one model, or of every model in the store."""
    with connect(store, create=False) as connection, transaction(connection):
        names = model_names(connection)
        if name is not None and name not in names:
            hint = nearest(name, names) if names else "It is empty."
            raise InputError(f"The store has no runs named {name!r}. {hint}")
        stores = [ModelStore(connection, each) for each in names if name in (None, each)]
        models = [each.runs() for each in stores]
        trends = [row for each in stores for row in each.trends()]
    changes = {run.id for model in models for run in baseline_changes(model)}
    run_rows = [(*_run_row(run), run.id in changes) for model in models for run in model]
    incident_rows = [_incident_row(incident) for model in models for incident in replay(model)]
    runs = pl.DataFrame(run_rows, RUN_SCHEMA, orient="row")
    incidents = pl.DataFrame(incident_rows, INCIDENT_SCHEMA, orient="row")
    return History(runs=runs, incidents=incidents, trend=_trend(runs, trends))


def _run_row(run: Run) -> tuple[Any, ...]:
    window = (run.id, run.name, run.date, run.start, run.end, run.rows)
    flagged = [flag.subject for flag in run.flags]
    return (*window, run.status, run.performance, run.cause, flagged, run.recorded)


def _incident_row(incident: Incident) -> tuple[Any, ...]:
    flag = incident.worst
    subject = (incident.first.name, flag.subject, flag.role, flag.status)
    dates = (incident.first.date, incident.last.date, incident.resolved)
    return (*subject, *dates, incident.runs, incident.onset, incident.cause, flag.reason)


def _trend(runs: pl.DataFrame, trends: list[tuple[int, str]]) -> pl.DataFrame:
    packed = pl.DataFrame(trends, {"run": pl.Int64, "trend": pl.String}, orient="row")
    return (
        runs.select("run", "name", "date")
        .join(packed, on="run", maintain_order="left")
        .with_columns(pl.col("trend").str.json_decode(pl.Struct(_TREND)))
        .unnest("trend")
        .filter(pl.col("subject").list.len() > 0)
        .explode(*_TREND)
    )
