"""What the store keeps of one run, and the order of runs."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from driftgauge.core.result import Cause, Check, Diagnosis, Finding, Role, Stamp, Status, Window

# The subject of a fault that concerns the whole table.
FEED = "feed"
# Starts the position of a numbered period, and sorts before any date.
NUMBERED = "#"

FlagRole = Role | Literal["feed"]
# A subject's name, and whether it is a column: one may well be called "model" or "feed".
Subject = tuple[str, bool]


class Flag(Struct, frozen=True, array_like=True, gc=False):
    """A subject at WATCH or worse in one run, by its worst row."""

    subject: str
    is_column: bool
    role: FlagRole
    status: Status
    # Whether it is bad enough to open an incident. Only then are the reason and onset kept.
    raises: bool
    reason: str | None = None
    onset: str | None = None

    @property
    def key(self) -> Subject:
        return self.subject, self.is_column


class Run(Struct, frozen=True, kw_only=True):
    """One run, as far as listing it and following its incidents need."""

    # Rises with each arrival, and so orders the runs at one position.
    id: int | None = None
    name: str
    # Text that sorts in the order of the data's time. None: stalled before any data had come.
    position: str | None
    # The day on which its input arrived.
    day: str
    # It brought no new data: the file was unreadable or empty, or had been seen before.
    stalled: bool
    start: str | None
    end: str | None
    rows: int | None
    fingerprint: str | None
    # The fingerprint of its reference. Format 1 kept none.
    baseline: str | None = None
    status: Status
    performance: Status | None
    cause: Cause
    recorded: str
    flags: list[Flag]
    # The roles that got a verdict. Only there does the lack of a flag mean that all is well.
    judged: list[FlagRole]

    @property
    def date(self) -> str:
        return self.day if self.stalled or self.end is None else self.end


class Trend(Struct, frozen=True):
    """A run's headline figures, column by column, which keeps years of them quick to read."""

    subject: list[str]
    role: list[Role]
    metric: list[str]
    value: list[float | None]
    status: list[Status | None]


class Detail(Struct, frozen=True):
    """All of a run's figures, under the keys that the report's JSON gives them."""

    windows: dict[str, Window]
    feed: list[Finding]
    checks: list[Check]
    diagnosis: Diagnosis


def subject_of(row: Check | Finding) -> Subject:
    if isinstance(row, Finding):
        return (FEED, False) if row.column is None else (row.column, True)
    return row.subject, row.role not in ("performance", "joint")


def position_of(stamp: Stamp) -> str:
    return stamp if isinstance(stamp, str) else f"{NUMBERED}{stamp + 2**63:020d}"


def measured(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if not run.stalled]


def baseline_changes(runs: Sequence[Run]) -> list[Run]:
    """Of one model's ordered runs, each that is the first against a new reference."""
    known = [run for run in measured(runs) if run.baseline]
    return [run for previous, run in pairwise(known) if run.baseline != previous.baseline]


def in_order(runs: Sequence[Run]) -> list[Run]:
    """One model's runs by their data's time. A stalled run follows the data that it stopped at."""
    timed = any(run.end is not None for run in runs)
    return sorted(runs, key=lambda run: (run.position or ("" if timed else run.day), run.id))
