"""The decision rule: from a value and its bounds to a status, and the reason in plain words."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import structs

from driftgauge.core.arrays import Array
from driftgauge.core.result import HIGHER_IS_BETTER, Check, Status
from driftgauge.core.wording import number, percent
from driftgauge.profile.noise import FEWEST_PERIODS


class Bounds(NamedTuple):
    """Where WATCH and ALERT begin. With no ALERT bound, a row is WATCH at most."""

    watch: float
    alert: float | None
    # What makes this WATCH bound apply.
    caveat: str = ""


class Chance(NamedTuple):
    """How far a value gets with nothing wrong, at the WATCH and the ALERT risk."""

    reach: Array
    # What gets that far, such as "quiet windows of this column".
    of: str
    # Past this, a move is too large to be OK however often it happens.
    large: float | None = None
    # Whether the history was long enough to tell.
    learnt: bool = True


def status_of(check: Check, bounds: Bounds) -> Status:
    """Drift is flagged from its bound on; performance once it is past it."""
    assert check.value is not None
    sign = -1 if check.metric in HIGHER_IS_BETTER else 1
    for status, bound in (("ALERT", bounds.alert), ("WATCH", bounds.watch)):
        if bound is not None and (
            sign * check.value > sign * bound
            or (check.value == bound and check.role != "performance" and bound > 0)
        ):
            return status  # type: ignore[return-value]
    return "OK"


def grade(
    check: Check,
    what: str,
    convention: Bounds,
    chance: Chance | None,
    show: Callable[[float], str] = number,
) -> Check:
    """Judge a row by the convention, moved out to where `chance` ends if that is given."""
    assert check.value is not None
    falls = check.metric in HIGHER_IS_BETTER
    outer, inner = (min, max) if falls else (max, min)
    if convention.alert is not None:
        convention = convention._replace(watch=inner(convention.watch, convention.alert))
    bounds = convention
    if chance:
        watch, alert = chance.reach.tolist()
        if chance.large is not None:
            watch = inner(watch, chance.large)
        can_alert = convention.alert is not None and chance.learnt
        bounds = Bounds(
            outer(convention.watch, watch),
            outer(convention.alert or 0.0, alert) if can_alert else None,
        )
    status, fixed = status_of(check, bounds), status_of(check, convention)

    usual = convention.alert if fixed == "ALERT" else convention.watch
    verb = "within" if fixed == "OK" else "below" if falls else "past"
    reason = f"{what} {show(check.value)} is {verb} the usual bound of {show(usual or 0.0)}"
    if fixed != "ALERT":
        reason += convention.caveat
    if chance and fixed != "OK":
        reach = show(chance.reach[int(fixed == "ALERT" and status != "OK")])
        if status_of(check, Bounds(chance.reach[0], None)) == "OK" and status != "OK":
            reason += f": too large a move to ignore, though {chance.of} can reach {reach}"
        elif status == fixed:
            reason += f", and {chance.of} reach only {reach}"
        elif not chance.learnt and status == "WATCH":
            reason += f", but it takes {FEWEST_PERIODS} periods of history to tell that from noise"
        else:
            reason += f", but {chance.of} can reach {reach}"
    return structs.replace(
        check,
        watch=bounds.watch,
        alert=bounds.alert,
        status=status,
        fixed_status=fixed,
        reason=f"{reason}.",
    )


def grade_share(check: Check, what: str, convention: Bounds, chance: Chance | None) -> Check:
    """Judge a share. A bound that no share can reach is given as 100%."""
    return within_one(grade(check, what, convention, chance, share))


def share(value: float) -> str:
    return percent(min(value, 1.0))


def within_one(check: Check) -> Check:
    watch, alert = (bound and min(bound, 1.0) for bound in (check.watch, check.alert))
    return structs.replace(check, watch=watch, alert=alert)


def unjudged(check: Check, status: Status | None, reason: str) -> Check:
    """A row without a verdict of its own, and why."""
    return structs.replace(
        check, watch=None, alert=None, status=status, fixed_status=status, reason=reason
    )
