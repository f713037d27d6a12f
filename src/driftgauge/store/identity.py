"""Whether a run is of the model whose history it would join."""

from collections.abc import Sequence

from driftgauge.core.errors import InputError
from driftgauge.core.result import Check
from driftgauge.core.wording import quoted
from driftgauge.outputs.presentable import Report
from driftgauge.store.entry import Run, measured
from driftgauge.store.ledger import Ledger


def check_same_model(
    report: Report, position: str | None, past: Sequence[Run], ledger: Ledger, *, named: bool
) -> None:
    """Accept a new reference, and refuse another model. A `--name` vouches for a larger change."""
    sound = measured(past)
    if report.reference_fingerprint is None or not sound:
        return
    before = [run for run in sound if (run.position or "") <= (position or "")]
    previous = before[-1] if before else sound[0]
    if previous.baseline == report.reference_fingerprint:
        return
    difference = _difference(ledger.detail(previous.id).checks, report.rows, named)
    if not (difference or named) and _take_turns(report, position, previous, before):
        difference = "two references take turns in them"
    if difference:
        same = "" if named else f" If it is the same model, pass --name {ledger.name}."
        raise InputError(
            f"The runs named {ledger.name!r} in this store are of another model: {difference}. "
            f"Give each model its own --name.{same}"
        )


def _difference(stored: Sequence[Check], new: Sequence[Check], named: bool) -> str | None:
    old, now = (_columns(rows, "feature", "score") for rows in (stored, new))
    whole = min(len(old), len(now)) if named else len(old | now)
    if old and now and len(old & now) < whole / 2:
        return f"they have the columns {quoted(sorted(old))}, and this has {quoted(sorted(now))}"
    for role in () if named else ("outcome", "score"):
        old, now = _columns(stored, role), _columns(new, role)
        if old and now and old != now:
            return f"their {role} is {quoted(old)}, and this one's is {quoted(now)}"
    return None


def _columns(rows: Sequence[Check], *roles: str) -> set[str]:
    return {row.subject for row in rows if row.role in roles}


def _take_turns(report: Report, position: str | None, previous: Run, before: Sequence[Run]) -> bool:
    """Models with the same columns show themselves by both going on from one window."""
    own = {run.position for run in before if run.baseline == report.reference_fingerprint}
    return previous.baseline is not None and previous.position in own and position not in own
