"""The decision rule: from a value and its bounds to a status, and the reason in plain words."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import structs

from driftgauge.core.result import Check, Status
from driftgauge.core.wording import distinct, percent
from driftgauge.metrics.metric import Bounds, Metric, Null
from driftgauge.profile.noise import FEWEST_PERIODS


class Cap(NamedTuple):
    """Why a row is WATCH at most."""

    why: str = ""
    # Whether it matters so little that WATCH begins only halfway to where ALERT would have.
    slight: bool = False

    def on(self, bounds: Bounds) -> Bounds:
        if self.slight and bounds.alert is not None:
            return Bounds((bounds.watch + bounds.alert) / 2, None)
        return bounds._replace(alert=None)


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
    check: Check,
    metric: Metric,
    phrase: str,
    convention: Bounds,
    null: Null | None,
    floor: Bounds | None = None,
    cap: Cap | None = None,
) -> Check:
    """Judge a row by the convention, moved out to where its `null` ends if that is given.

    `floor` takes the convention's place in that, if the row is held against what was expected.
    """
    bounds, allowance = _ordered(floor or convention, metric), ""
    if null:
        plain, bounds = bounds, _moved_out(bounds, null, metric)
        allowance = f", which allows for {null.allows_for}" if bounds[:2] != plain[:2] else ""
    fixed = status_of(check, _ordered(convention, metric), metric.worse)
    check = structs.replace(check, fixed_status=fixed)
    check = judged(check, bounds, metric.worse, null.limit if null else None, cap)
    if metric.is_share:
        watch, alert = (bound and min(bound, 1.0) for bound in (check.watch, check.alert))
        check = structs.replace(check, watch=watch, alert=alert)
    stated = verdict(check, share if metric.is_share else None, metric.higher_is_better)
    reason = f"{phrase} {stated}"
    if check.status is not None:
        reason += allowance or bounds.caveat * (check.status != "ALERT")
    reason += "."
    if null and not null.learnt and check.status == "WATCH":
        reason += f" It takes {FEWEST_PERIODS} periods of history to tell that from noise."
    return structs.replace(check, reason=reason)


def judged(
    check: Check, bounds: Bounds, worse: int = 1, limit: float | None = None, cap: Cap | None = None
) -> Check:
    """A row with its bounds and status. A bound past the `limit` could never be passed."""
    watch, alert = (
        None if bound is None or (limit is not None and worse * bound > worse * limit) else bound
        for bound in (cap.on(bounds) if cap else bounds)[:2]
    )
    status = None if watch is None else status_of(check, Bounds(watch, alert), worse)
    return structs.replace(check, watch=watch, alert=alert, status=status)


def verdict(check: Check, show: Callable[[float], str] | None = None, falls: bool = False) -> str:
    """A row's value against the bound that decides it, in the row's own figures."""
    level, bound = ("ALERT", check.alert) if check.status == "ALERT" else ("WATCH", check.watch)
    figures = [each for each in (check.value, bound) if each is not None]
    texts = distinct(figures)
    if show and len(set(shown := list(map(show, figures)))) == len(figures):
        texts = shown
    if bound is None:
        return f"{texts[0]} is not judged, since any value would be ordinary here"
    side = "within" if check.status == "OK" else "below" if falls else "past"
    side = "at" if len(set(texts)) == 1 else side
    return f"{texts[0]} is {side} its {level} bound of {texts[1]}"


def share(value: float) -> str:
    return percent(min(max(value, 0.0), 1.0))


def _ordered(bounds: Bounds, metric: Metric) -> Bounds:
    """WATCH begins no later than ALERT."""
    inner = max if metric.higher_is_better else min
    return (
        bounds if bounds.alert is None else bounds._replace(watch=inner(bounds.watch, bounds.alert))
    )


def _moved_out(bounds: Bounds, null: Null, metric: Metric) -> Bounds:
    outer = min if metric.higher_is_better else max
    watch, alert = null.quantiles.tolist()
    can_alert = bounds.alert is not None and null.learnt
    moved = outer(bounds.watch, watch), outer(bounds.alert or 0.0, alert) if can_alert else None
    return _ordered(Bounds(*moved, bounds.caveat), metric)


def unjudged(check: Check, status: Status | None, reason: str) -> Check:
    """A row without a verdict of its own, and why."""
    return structs.replace(
        check, watch=None, alert=None, status=status, fixed_status=status, reason=reason
    )


def superseded(check: Check, reason: str) -> Check:
    """A row that keeps its figure and its fixed status, while another is judged in its place."""
    return structs.replace(check, watch=None, alert=None, status=None, reason=reason, onset=None)


def explained(check: Check, sentence: str) -> Check:
    return structs.replace(check, reason=f"{check.reason} {sentence}") if sentence else check


def capped(check: Check, cap: Cap | None) -> Check:
    """A row whose reason says why it is no ALERT, if a cap held it at WATCH."""
    return explained(check, cap.why) if cap and check.status == "WATCH" else check


def moved_from(
    check: Check,
    what: str,
    value: float,
    expected: float,
    show: Callable[[float], str] | None = None,
) -> Check:
    """The reason of a row whose value is a distance from what was expected."""
    was, due = map(show, (value, expected)) if show else distinct([value, expected])
    reason = f"{what} was {was}, where {due} was expected. That move of {verdict(check, show)}."
    return structs.replace(check, reason=reason)
