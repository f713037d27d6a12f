"""Small tables, and ways to look into a report, that many tests share."""

import numpy as np
import polars as pl

import driftgauge as dg
from benchmarks import simulate
from benchmarks.scenarios import PANEL, day

__all__ = ["PANEL", "compare", "day", "monitor", "panel", "plain", "problems", "row", "since"]


def compare(reference, current, **options):
    return dg.compare(reference, current, **{"explain": False} | options)


def monitor(data, **options):
    return dg.monitor(data, **{"explain": False} | options)


def plain(seed, rows=1000):
    """Independent rows of a normal `x`, a positive `size` and a `colour`."""
    rng = np.random.default_rng(seed)
    colour = rng.choice(["red", "green", "dark blue"], rows)
    return pl.DataFrame(
        {"x": rng.normal(size=rows), "size": rng.lognormal(3, 0.5, rows), "colour": colour}
    )


def panel(seed=0, periods=300, **shape):
    return simulate.panel(
        np.random.default_rng(seed), periods, **{"entities": 20, "features": 3} | shape
    )


def since(frame, period, column, value):
    """The frame with a column replaced from a period on."""
    replaced = pl.when(pl.col("day") >= day(period)).then(value).otherwise(pl.col(column))
    return frame.with_columns(replaced.alias(column))


def row(report, subject, metric="psi", segment=None):
    [found] = [
        r for r in report.rows if (r.subject, r.metric, r.segment) == (subject, metric, segment)
    ]
    return found


def problems(report):
    return {(finding.column, finding.problem, finding.status) for finding in report.findings}
