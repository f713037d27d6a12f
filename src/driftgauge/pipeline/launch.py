"""One result for a score or outcome that is held against both the reference and launch.

Launch is the baseline, since the reference's scores may be in-sample. But it is one window of one
season, so where the reference can be trusted, that decides, as it would in `compare`.
"""

from msgspec import structs

from driftgauge.checks.grade import superseded
from driftgauge.checks.onset import dated, is_flagged
from driftgauge.core.result import PSI, SEVERITY, Check, worst
from driftgauge.metrics.metric import Statistic
from driftgauge.metrics.registry import METRICS
from driftgauge.pipeline.column_run import ColumnResult

_CONVENTIONAL = {m.name for m in METRICS if isinstance(m, Statistic) and m.conventional}


def reconcile(reference: ColumnResult, launch: ColumnResult) -> ColumnResult:
    merge = _led_by_reference if reference.trusted else _led_by_launch
    verdict = merge(reference.verdict, launch.verdict)
    leading = [*reference.verdict] if reference.trusted else [*launch.verdict, *reference.verdict]
    return launch._replace(
        findings=[[*a, *b] for a, b in zip(reference.findings, launch.findings, strict=True)],
        rows=list(map(merge, reference.rows, launch.rows)),
        verdict=dated(verdict, next((row.onset for row in leading if row.onset), None)),
        histogram=reference.histogram or launch.histogram,
        reference_digest=reference.reference_digest,
        cycles=reference.cycles or launch.cycles,
    )


def _led_by_launch(reference: list[Check], launch: list[Check]) -> list[Check]:
    measured = (row for row in reference if row.value is not None or row.status == "BROKEN")
    why = "Its cycle comes from a reference that is unlike launch, so `level` is judged."
    seasonal = any(row.metric == "seasonal_psi" for row in launch)
    unsure = ("seasonal_psi", "out_of_range") if seasonal else ()
    own = (superseded(r, why) if r.metric in unsure and is_flagged(r) else r for r in launch)
    return [*(_renamed(row) for row in measured if row.metric in PSI), *own]


def _led_by_reference(reference: list[Check], launch: list[Check]) -> list[Check]:
    if not reference or reference[0].value is None:
        return launch
    gravest = SEVERITY[worst(row.status for row in reference)]
    why = "Launch is one window, so this is judged against the reference."
    own = [
        _renamed(row) if row.metric in _CONVENTIONAL else row
        for row in reference
        if row.metric not in _CONVENTIONAL or row.metric == "psi" or is_flagged(row)
    ]
    return own + [
        superseded(row, why) if SEVERITY[row.status] > gravest and row.status != "BROKEN" else row
        for row in launch
        if row.metric in _CONVENTIONAL
    ]


def _renamed(row: Check) -> Check:
    fixed = "WATCH" if row.fixed_status == "ALERT" else row.fixed_status
    return structs.replace(row, metric=f"{row.metric}_vs_reference", fixed_status=fixed)
