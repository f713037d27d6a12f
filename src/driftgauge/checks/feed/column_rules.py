"""The feed rules that concern one column."""

from collections.abc import Callable, Iterator

import polars as pl

from driftgauge.checks.feed.frozen import frozen
from driftgauge.checks.feed.number_rules import placeholder, unit_change
from driftgauge.checks.feed.recent import (
    EXPECTED_VALUES,
    FAR_LONGER,
    changed_unit,
    gone_missing,
    is_sparse,
)
from driftgauge.core import privacy
from driftgauge.core.result import Finding, Status
from driftgauge.core.wording import percent, plural, quoted
from driftgauge.io.names import fold
from driftgauge.profile.column_baseline import ColumnBaseline
from driftgauge.profile.kinds import PRESENCE, kind_for
from driftgauge.profile.levels import Levels
from driftgauge.profile.numbers import Numbers
from driftgauge.profile.summary import ColumnSummary
from driftgauge.table.layout import NESTED

MISSING_JUMP = 0.25
# No season takes this share of a column's values.
NEARLY_ALL = 0.93
# A jump is ordinary if the reference makes it with this chance.
SWING_RISK, SPARSE_SWING_RISK = 0.05, 1e-4
# From this share of the rows, stray text and respelt levels are BROKEN and not WATCH.
BROKEN_SHARE = 0.05
# From this share, cells of another kind mean that the column's type has changed.
OTHER_KIND_SHARE = 0.9

Fault = tuple[Status, str]
Rule = Callable[[ColumnBaseline, ColumnSummary], Fault | None]


def check_column(
    baseline: ColumnBaseline, window: ColumnSummary, dtype: pl.DataType | None
) -> list[Finding]:
    """Every fault of one column in one window. `dtype` is None if the table lacks the column."""
    name = baseline.column.name
    return [
        Finding(name, problem, status, f"{name!r} {text}.")
        for problem, (status, text) in _faults(baseline, window, dtype)
    ]


def _faults(
    baseline: ColumnBaseline, window: ColumnSummary, dtype: pl.DataType | None
) -> Iterator[tuple[str, Fault]]:
    # Outcomes come late, so their absence has a rule of its own.
    may_lag = baseline.column.role == "outcome"
    if dtype is None:
        if not may_lag:
            yield "missing_column", ("BROKEN", "is in the reference, and gone from this table")
        return
    if not (baseline.values.present and window.values.rows):
        return
    kind = kind_for(baseline.column)
    if kind is not PRESENCE and dtype == pl.Binary:
        yield "type_changed", ("BROKEN", f"held plain values, and now holds {NESTED}")
        return
    # Each of these two leaves nothing for the other rules to judge.
    if fault := _type_changed(baseline, window):
        yield "type_changed", fault
        return
    if not window.values.present:
        if not may_lag and (fault := _all_missing(baseline, window)):
            yield "all_missing", fault
        return
    # Of a problem's rules, the first that finds a fault speaks.
    for problem, rules in RULES[kind.name].items():
        if may_lag and problem == "missing_jump":
            continue
        if fault := next(filter(None, (rule(baseline, window) for rule in rules)), None):
            yield problem, fault


def _type_changed(baseline: ColumnBaseline, window: ColumnSummary) -> Fault | None:
    before, now = baseline.values, window.values
    if isinstance(now, Numbers):
        if now.stray > OTHER_KIND_SHARE * (now.stray + now.present):
            text = quoted(now.stray_examples, places=now.places)
            return "BROKEN", f"held numbers, and now holds text: {text}"
    elif isinstance(before, Levels) and window.counts[-1] > OTHER_KIND_SHARE * now.present:
        was, is_now = _holds_numbers(before), _holds_numbers(now)
        if was != is_now or baseline.column.kind == "boolean":
            old, new = quoted(before.counts), quoted(now.counts, places=now.places)
            return "BROKEN", f"held values like {old}, and now holds another kind: {new}"
    return None


def _holds_numbers(side: Levels) -> bool:
    levels = pl.Series(map(privacy.shape, list(side.counts)[:100]), dtype=pl.String)
    return levels.cast(pl.Float64, strict=False).count() > OTHER_KIND_SHARE * len(levels)


def _all_missing(baseline: ColumnBaseline, window: ColumnSummary) -> Fault | None:
    filled = baseline.values.present / baseline.values.rows
    if filled < 1 and filled * window.values.rows < EXPECTED_VALUES:
        return None
    if _gap_has_precedent(baseline, window):
        return None
    return "BROKEN", f"has no values; {percent(filled)} of the reference's rows have one"


def _gap_has_precedent(baseline: ColumnBaseline, window: ColumnSummary) -> bool:
    """Whether a sparse column has been empty for about as long as this whole window before."""
    if not (baseline.temporal and window.tally):
        return False
    return (
        is_sparse(baseline)
        and len(window.tally.rows) <= FAR_LONGER * baseline.temporal.longest_absent
    )


def _missing_jump(baseline: ColumnBaseline, window: ColumnSummary) -> Fault | None:
    before, now = (side.absent / side.rows for side in (baseline.values, window.values))
    # The sparser a column, the more its share swings with the season.
    limit = max(min(MISSING_JUMP * (1 + before), NEARLY_ALL * (1 - before)), MISSING_JUMP)
    if now - before < limit - 1e-9:
        return None
    if baseline.temporal and window.tally and baseline.temporal.missing.noise.learnt:
        risk = SPARSE_SWING_RISK if is_sparse(baseline) else SWING_RISK
        swing = baseline.temporal.missing.noise.bound(len(window.tally.rows), risk).item()
        if now - before < swing:
            return None
    return "BROKEN", (
        f"is missing or infinite in {percent(now)} of the rows, "
        f"against {percent(before)} in the reference"
    )


def _stray_text(baseline: ColumnBaseline, window: ColumnSummary) -> Fault | None:
    before, now = baseline.values, window.values
    assert isinstance(before, Numbers)
    assert isinstance(now, Numbers)
    if not (now.stray or before.stray):
        return None
    side, where = (now, "") if now.stray else (before, " of the reference")
    return _by_share(now.stray / now.rows - before.stray / before.rows), (
        f"holds numbers, with text in {plural(side.stray, 'row')}{where} "
        f"({percent(side.stray / side.rows)}): {quoted(side.stray_examples, places=side.places)}. "
        "If these mean missing, name them in --null-values"
    )


def _respelt_levels(baseline: ColumnBaseline, window: ColumnSummary) -> Fault | None:
    before, now = baseline.values, window.values
    assert isinstance(before, Levels)
    assert isinstance(now, Levels)
    if not (new := before.new_in(now)):
        return None
    known = {_letters(level): level for level in reversed(before.shown)}
    respelt = {level: known[_letters(level)] for level in new if _letters(level) in known}
    if not respelt:
        return None
    share = sum(new[level] for level in respelt) / now.rows
    # A level that may be shown is no more private in another case or spacing.
    return _by_share(share), (
        f"spells levels with another letter case or spacing in {percent(share)} of the rows: "
        f"{quoted(list(respelt))} for the reference's {quoted(respelt.values())}"
    )


def _renamed_labels(baseline: ColumnBaseline, window: ColumnSummary) -> Fault | None:
    """A class has gone and an unknown one has come, so predictions and outcomes may not match."""
    before, now = baseline.values, window.values
    assert isinstance(before, Levels)
    assert isinstance(now, Levels)
    if baseline.column.role == "feature":
        return None
    new = {level: rows for level, rows in before.new_in(now).items() if rows >= EXPECTED_VALUES}
    due = {level: before.counts[level] * now.present / before.present for level in before.shown}
    gone = [level for level in due if due[level] >= EXPECTED_VALUES and level not in now.counts]
    if not (new and gone):
        return None
    return "BROKEN", f"has lost the labels {quoted(gone)}, and gained {quoted(new)}"


def _letters(level: str) -> str:
    return fold(level).replace(" ", "")


def _by_share(share: float) -> Status:
    return "BROKEN" if share >= BROKEN_SHARE else "WATCH"


_ANY_KIND: dict[str, list[Rule]] = {"missing_jump": [_missing_jump, gone_missing]}
# For each kind of column, its problems and the rules that find them.
RULES: dict[str, dict[str, list[Rule]]] = {
    "presence": _ANY_KIND,
    "levels": _ANY_KIND
    | {"frozen": [frozen], "respelt_levels": [_respelt_levels, _renamed_labels]},
    "numbers": _ANY_KIND
    | {
        "frozen": [frozen],
        "stray_text": [_stray_text],
        "unit_change": [unit_change, changed_unit],
        "placeholder": [placeholder],
    },
}
