"""The decision rule: from a value and its bounds to a status, and the reason in plain words."""

from msgspec import structs

from driftgauge.core.result import Check, Status
from driftgauge.core.wording import number, percent
from driftgauge.metrics.metric import Bounds, Metric, Null
from driftgauge.profile.noise import FEWEST_PERIODS


def status_of(check: Check, bounds: Bounds, worse: int = 1) -> Status:
    """Drift is flagged from its bound on; performance once it is past it."""
    assert check.value is not None
    levels: tuple[tuple[Status, float | None], ...] = (
        ("ALERT", bounds.alert),
        ("WATCH", bounds.watch),
    )
    for status, bound in levels:
        if bound is None:
            continue
        touches = check.value == bound and bound > 0 and check.role != "performance"
        if touches or worse * check.value > worse * bound:
            return status
    return "OK"


def grade(
    check: Check, metric: Metric, phrase: str, convention: Bounds, null: Null | None
) -> Check:
    """Judge a row by the convention, moved out to where its `null` ends if that is given."""
    assert check.value is not None
    show = share if metric.is_share else number
    outer, inner = (min, max) if metric.higher_is_better else (max, min)
    if convention.alert is not None:
        convention = convention._replace(watch=inner(convention.watch, convention.alert))
    bounds = convention
    if null:
        watch, alert = null.quantiles.tolist()
        if null.large is not None:
            watch = inner(watch, null.large)
        can_alert = convention.alert is not None and null.learnt
        bounds = Bounds(
            outer(convention.watch, watch),
            outer(convention.alert or 0.0, alert) if can_alert else None,
        )
    status, fixed = (status_of(check, each, metric.worse) for each in (bounds, convention))

    usual = convention.alert if fixed == "ALERT" else convention.watch
    verb = "within" if fixed == "OK" else "below" if metric.higher_is_better else "past"
    reason = f"{phrase} {show(check.value)} is {verb} the usual bound of {show(usual or 0.0)}"
    if fixed != "ALERT":
        reason += convention.caveat
    if null and fixed != "OK":
        reach = show(null.quantiles[int(fixed == "ALERT" and status != "OK")])
        if (
            status != "OK"
            and status_of(check, Bounds(null.quantiles[0], None), metric.worse) == "OK"
        ):
            reason += f": too large a move to ignore, though {null.of} can reach {reach}"
        elif status == fixed:
            reason += f", and {null.of} reach only {reach}"
        elif not null.learnt and status == "WATCH":
            reason += f", but it takes {FEWEST_PERIODS} periods of history to tell that from noise"
        else:
            reason += f", but {null.of} can reach {reach}"
    check = structs.replace(
        check,
        watch=bounds.watch,
        alert=bounds.alert,
        status=status,
        fixed_status=fixed,
        reason=f"{reason}.",
    )
    return within_one(check) if metric.is_share else check


def share(value: float) -> str:
    return percent(min(value, 1.0))


def within_one(check: Check) -> Check:
    """A bound that no share can reach is given as 100%."""
    watch, alert = (bound and min(bound, 1.0) for bound in (check.watch, check.alert))
    return structs.replace(check, watch=watch, alert=alert)


def unjudged(check: Check, status: Status | None, reason: str) -> Check:
    """A row without a verdict of its own, and why."""
    return structs.replace(
        check, watch=None, alert=None, status=status, fixed_status=status, reason=reason
    )
