"""Every window's rows, as one frame."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

import polars as pl

from driftgauge.core.report import CHECK_SCHEMA
from driftgauge.core.result import Check, Finding
from driftgauge.pipeline.study import Study

FIELDS = ("subject", "role", "metric", "baseline", "value", "watch", "alert", "p_value")
FIELDS += ("status", "fixed_status", "expected")  # type: ignore[assignment]


def build_timeline(
    study: Study,
    findings: Sequence[Sequence[Finding]],
    rows: Sequence[Sequence[Check]],
    versions: Sequence[Mapping[str, float]],
) -> pl.DataFrame:
    axis, figures = study.table.axis, attrgetter(*FIELDS)
    records: list[tuple[object, ...]] = []
    places: list[int] = []
    for place, (faults, checks) in enumerate(zip(findings, rows, strict=True)):
        if study.windows[place] is study.matured:
            continue
        records += [
            (f.column, "feed", f.problem, *[None] * 5, f.status, f.status, None) for f in faults
        ]
        records += map(figures, checks)
        records += [
            (name, "version", "share", None, share, *[None] * 6)
            for name, share in versions[place].items()
        ]
        places += [place] * (len(records) - len(places))
    stamps = (
        axis.stamps
        if axis.stamps is not None and len(axis.stamps)
        else pl.Series([None], dtype=pl.Date)
    )
    windows = pl.DataFrame(
        {
            "start": stamps.gather([span.start for span in study.windows]),
            "end": stamps.gather([span.stop - 1 for span in study.windows]),
            "rows": [axis.count(span) for span in study.windows],
        }
    )
    schema = {name: CHECK_SCHEMA[name] for name in FIELDS}
    return windows[places].hstack(pl.DataFrame(records, schema, orient="row"))
