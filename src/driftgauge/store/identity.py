"""Whether a run is of the model whose history it would join."""

from driftgauge.core.errors import InputError
from driftgauge.core.wording import quoted
from driftgauge.formats.store import Detail
from driftgauge.store.queries import ModelStore
from driftgauge.store.runs import NUMBERED, Run, with_data


def check_clock(new: Run, past: list[Run]) -> None:
    if len({run.position.startswith(NUMBERED) for run in with_data([*past, new])}) > 1:
        raise InputError(
            f"The runs named {new.name!r} cannot mix dates and numbered periods. "
            "Give this run another --name."
        )


def check_same_model(new: Run, detail: Detail, store: ModelStore, *, named: bool) -> None:
    """Accept a new reference, and refuse another model. A `--name` vouches for a larger change."""
    if new.baseline is None or not (past := with_data(store.runs())):
        return
    before = [run for run in past if run.position <= new.position]
    previous = before[-1] if before else past[0]
    if previous.baseline == new.baseline:
        return
    difference = _difference(store.detail(previous.id), detail, named)
    # Models with the same columns show themselves by both going on from one window.
    own = {run.position for run in before if run.baseline == new.baseline}
    if not named and previous.baseline and previous.position in own and new.position not in own:
        difference = difference or "two references take turns in them"
    if difference:
        same = "" if named else f" If it is the same model, pass --name {new.name}."
        raise InputError(
            f"The runs named {new.name!r} in this store are of another model: {difference}. "
            f"Give each model its own --name.{same}"
        )


def _difference(stored: Detail, new: Detail, named: bool) -> str | None:
    old, now = (_columns(detail, "feature", "score") for detail in (stored, new))
    whole = min(len(old), len(now)) if named else len(old | now)
    if old and now and len(old & now) < whole / 2:
        return f"they have the columns {quoted(sorted(old))}, and this has {quoted(sorted(now))}"
    for role in () if named else ("outcome", "score"):
        old, now = _columns(stored, role), _columns(new, role)
        if old and now and old != now:
            return f"their {role} is {quoted(old)}, and this one's is {quoted(now)}"
    return None


def _columns(detail: Detail, *roles: str) -> set[str]:
    return {row["subject"] for row in detail.checks if row["role"] in roles}
