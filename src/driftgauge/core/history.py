"""The result of `history`."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from driftgauge.core.result import FORMAT, PSI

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


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PastRuns:
    """Three frames, each by name and then oldest first. Dates are text: ISO, or a period's number.

    `runs` has one row for each run:
        run (its number in the store), name, date (the window's end, or else the day of the run),
        start, end, rows, status, performance (its status, PENDING included; null with no
        outcome), cause, flagged (the subjects at WATCH or worse, worst first), recorded (UTC),
        baseline_changed (whether it is the first against a new reference).
    `incidents` has one row for each incident:
        name, subject, role, status (the worst that it reached), opened, last_seen, resolved (null
        while it is open), runs (how many flagged it), onset, cause, reason.
    `trend` has each column's PSI and the performance metrics, run by run:
        run, name, date, subject, role, metric, value, status.
    """

    runs: pl.DataFrame
    incidents: pl.DataFrame
    trend: pl.DataFrame

    def to_dict(self) -> dict[str, Any]:
        """The history as strict JSON data. A run carries its trend as `psi` and `metrics`."""
        runs: dict[int, dict[str, Any]] = {
            run["run"]: run | {"psi": {}, "metrics": {}} for run in self.runs.to_dicts()
        }
        metric = pl.col("metric")
        parts = ("psi", "subject", metric == "psi"), ("metrics", "metric", ~metric.is_in(PSI))
        for key, label, rows in parts:
            figures = self.trend.filter(rows).group_by("run").agg(label, "value")
            for run, labels, values in figures.iter_rows():
                runs[run][key] = dict(zip(labels, values, strict=True))
        return {
            "format": FORMAT,
            "runs": list(runs.values()),
            "incidents": self.incidents.to_dicts(),
        }

    def __repr__(self) -> str:
        return (
            f"<History: {self.runs.height} runs, {self.incidents.height} incidents, "
            f"{self.incidents['resolved'].null_count()} open>"
        )
