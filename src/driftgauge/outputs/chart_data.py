"""The dashboard's inputs: a few small tables, from which alone it is drawn."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import polars as pl

from driftgauge.core.atomic import open_atomic
from driftgauge.core.errors import InputError
from driftgauge.core.report import RunResult
from driftgauge.core.result import Check, Histogram
from driftgauge.outputs import verdict, words
from driftgauge.outputs.features import ranked_features, shown_bins

# The features that may fill the room which the score and performance leave.
SPARE_FEATURES = 4


def _schema(text: str, numbers: str = "") -> dict[str, Any]:
    return dict.fromkeys(text.split(), pl.String) | dict.fromkeys(numbers.split(), pl.Float64)


_CHECKS = _schema(
    "subject role metric status onset onset_earliest onset_latest", "baseline value watch alert"
)
_DISTRIBUTIONS = _schema("subject role label", "left right baseline current")
_CURVES = _schema("period metric", "value rolling")
_TRENDS = _schema("end subject status", "value")


@dataclass(frozen=True)
class ChartData:
    """Each table is saved under its own name. Stamps are text, be they dates or numbers."""

    # One row: the verdict, the names and spans of the windows, and the run's leading onset.
    about: pl.DataFrame
    # The PSI of each feature, worst first; and the judged rows of the score and performance.
    checks: pl.DataFrame
    # Shares in each bin. The score's equal bins have ends; other bins have labels.
    distributions: pl.DataFrame
    curves: pl.DataFrame
    # The PSI of the worst features in each window.
    trends: pl.DataFrame

    @classmethod
    def of(cls, report: RunResult) -> "ChartData":
        features = ranked_features(report)
        whole = [row for row in report.rows if row.status and row.segment is None]
        psi = {row.subject: row for row in whole if row.role == "feature" and row.metric == "psi"}
        checks = [psi[name] for name in features if name in psi]
        checks += [row for row in whole if row.role in ("score", "performance")]
        measured = [
            row.subject for row in checks if row.role == "feature" and row.value is not None
        ]
        spare = measured[:SPARE_FEATURES]
        return cls(
            about=_about(report),
            checks=pl.DataFrame([_check(row) for row in checks], _CHECKS, orient="row"),
            distributions=_distributions(report, spare),
            curves=_conformed(report.curves, _CURVES),
            trends=_trends(report.timeline, spare),
        )

    def write(self, folder: str | os.PathLike[str]) -> None:
        for table in fields(self):
            with open_atomic(Path(folder, f"{table.name}.parquet")) as file:
                getattr(self, table.name).write_parquet(file)

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> "ChartData":
        paths = [Path(folder, f"{table.name}.parquet").expanduser() for table in fields(cls)]
        try:
            return cls(*(pl.read_parquet(path.read_bytes()) for path in paths))
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{folder} is not a folder that --out wrote: {error}") from error


def _about(report: RunResult) -> pl.DataFrame:
    spans = {name: words.span(each.start, each.end) for name, each in report.windows.items()}
    dated = next((row for row in report.flagged if row.onset), None)
    onset = _onset(dated)
    about = {
        "status": report.status,
        "headline": verdict.of_report(report).headline,
        "baseline": report.baseline,
        "flagged_features": len({row.subject for row in report.flagged if _is_moved(row)}),
        **{f"{name}_span": spans.get(name) for name in ("reference", "launch", "current")},
        "onset_subject": dated and dated.subject,
        **dict(zip(("onset", "onset_earliest", "onset_latest"), onset, strict=True)),
    }
    return pl.DataFrame([about], dict.fromkeys(about, pl.String) | {"flagged_features": pl.Int64})


def _is_moved(row: Check) -> bool:
    return row.role == "feature" and row.segment is None and row.status in ("WATCH", "ALERT")


def _onset(row: Check | None) -> tuple[str | None, ...]:
    if row is None or row.onset is None:
        return None, None, None
    return str(row.onset.at), str(row.onset.earliest), str(row.onset.latest)


def _check(row: Check) -> tuple[Any, ...]:
    figures = row.baseline, row.value, row.watch, row.alert
    return row.subject, row.role, row.metric, row.status, *_onset(row), *figures


def _distributions(report: RunResult, features: list[str]) -> pl.DataFrame:
    scores = [each for each in report.histograms if each.role == "score"]
    by_name = {each.subject: each for each in report.histograms if each.role == "feature"}
    rows: list[tuple[Any, ...]] = []
    if density := report.score_density:
        name = next((row.subject for row in report.rows if row.role == "score"), "score")
        bins = zip(
            density.edges, density.edges[1:], density.baseline, density.current, strict=False
        )
        rows += [(name, "score", None, *each) for each in bins]
    elif scores:
        rows += _bins(scores[0])
    for name in features:
        rows += _bins(by_name[name]) if name in by_name else []
    return pl.DataFrame(rows, _DISTRIBUTIONS, orient="row")


def _bins(histogram: Histogram) -> list[tuple[Any, ...]]:
    return [
        (histogram.subject, histogram.role, each.label, None, None, each.baseline, each.current)
        for each in shown_bins(histogram)
    ]


def _trends(timeline: pl.DataFrame, features: list[str]) -> pl.DataFrame:
    if timeline.height:
        named = pl.col("subject").is_in(features) & pl.col("end").is_not_null()
        timeline = timeline.filter(named, role="feature", metric="psi")
    return _conformed(timeline, _TRENDS)


def _conformed(frame: pl.DataFrame, schema: dict[str, Any]) -> pl.DataFrame:
    if frame.is_empty():
        return pl.DataFrame(schema=schema)
    return frame.select(pl.col(name).cast(kind) for name, kind in schema.items())
