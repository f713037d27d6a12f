"""The user's say in the rows of performance: which are judged, and their hard limits."""

from collections.abc import Sequence

from msgspec import structs

from driftgauge.checks.grade import explained, unjudged
from driftgauge.core.options import Options
from driftgauge.core.result import Check
from driftgauge.core.wording import capital, distinct, number
from driftgauge.metrics.metric import PerformanceMetric
from driftgauge.metrics.selection import Requirement, is_judged, is_named, requirements
from driftgauge.table.model import Model


def as_asked(
    rows: Sequence[Check], metrics: Sequence[PerformanceMetric], model: Model, options: Options
) -> list[Check]:
    """Rows such as `level` and `decay` are the main metric's, and go if that is not judged."""
    by_name, kept = {metric.name: metric for metric in metrics}, []
    limits = requirements(options.require)
    for row in rows:
        metric = by_name.get(row.metric, metrics[0])
        own = [
            each for each in limits if row.metric == metric.name and is_named(metric, [each.metric])
        ]
        if row.metric != "coverage" and not is_judged(metric, model, options):
            if not own:
                continue
            row = (
                unjudged(row, "OK", "It is held only to its limit.")
                if row.watch is not None
                else row
            )
        for limit in own:
            row = _held_to(limit, row, metric)
        kept.append(row)
    return kept


def _held_to(required: Requirement, row: Check, metric: PerformanceMetric) -> Check:
    # A row that is PENDING with no bounds has too few of its outcomes.
    awaited = row.status == "PENDING" and row.watch is None
    if row.value is None:
        return structs.replace(row, status=row.status or "UNKNOWN")
    if awaited or (row.status == "UNKNOWN" and row.baseline is not None):
        return row
    if not required.is_missed(row.value):
        return explained(row, f"It meets the required {required.sign} {number(required.limit)}.")
    value, limit = distinct([row.value, required.limit])
    return structs.replace(
        row,
        watch=required.limit,
        alert=required.limit,
        status="ALERT",
        fixed_status="ALERT",
        reason=f"{capital(metric.label)} {value} misses the required {required.sign} {limit}.",
    )
