"""The cells of the alert-quality benchmark. Each draws one case from a seed."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

import driftgauge as dg
from benchmarks import simulate

FIRST_DAY = date(2020, 1, 1)
WINDOW = 63
PANEL = {"time": "day", "entity": "entity"}


class Case(NamedTuple):
    """Two tables to compare, or one to monitor, and the change that was planted in them."""

    tables: tuple[pl.DataFrame, ...]
    options: dict
    subject: str | None = None
    onset: date | None = None

    def run(self, **options):
        function = dg.compare if len(self.tables) == 2 else dg.monitor
        return function(*self.tables, **self.options, **options)


class Cell(NamedTuple):
    name: str
    draw: Callable[[np.random.Generator], Case]
    target: str
    with_peers: bool = False


def day(period):
    return FIRST_DAY + timedelta(int(period))


def independent(rng, reference, current, columns, table=simulate.mixed_table, shift=0):
    before, now = table(rng, reference, columns), table(rng, current, columns)
    if not shift:
        return Case((before, now), {})
    return Case((before, now.with_columns(pl.col("x0") + shift)), {}, "x0")


def panel(rng, history=504, shift=0, last=None, step_inside=False, **shape):
    # One entity needs a longer window to reach the fewest rows that a side may have.
    window = WINDOW if shape.get("entities", 100) > 1 else 100
    frame = simulate.panel(rng, history + window, **shape)
    start = history + window - last if last else history
    start += rng.integers(10, 45) if step_inside else 0
    if shift:
        frame = frame.with_columns(pl.col("x0") + shift * (pl.col("day") >= day(start)))
    sides = frame.filter(pl.col("day") < day(history)), frame.filter(pl.col("day") >= day(history))
    return Case(sides, PANEL, "x0" if shift else None, day(start) if step_inside else None)


def ranking(rng, before=0.05, after=None, history=252, scored_history=True, **shape):
    ic = np.full(history + 2 * WINDOW, before)
    ic[-WINDOW:] = before if after is None else after
    frame = simulate.ranking(rng, ic, **shape)
    if not scored_history:
        frame = frame.with_columns(pl.when(pl.col("day") >= day(history)).then(pl.col("score")))
    span = (FIRST_DAY, day(history - 1))
    options = PANEL | {"score": "score", "outcome": "outcome", "reference": span}
    return Case((frame,), options, None if after is None else "model")


def _quiet_rows():
    target = "ALERT ≤ 5%, WATCH ≤ 20%"
    yield Cell(
        "2,000 against 200 rows × 10",
        partial(independent, reference=2000, current=200, columns=10),
        target,
        True,
    )
    sizes = [
        (100, 100, 5),
        (1000, 100, 50),
        (1000, 100, 500),
        (2000, 1000, 100),
        (100_000, 100_000, 5),
    ]
    for table, kind in ((simulate.mixed_table, ""), (simulate.awkward_table, ", awkward")):
        for reference, current, columns in sizes:
            draw = partial(
                independent, reference=reference, current=current, columns=columns, table=table
            )
            yield Cell(f"{reference:,} against {current:,} rows × {columns}{kind}", draw, target)


def _quiet_panels():
    def cell(phi, history, entities=100, twist=None, with_peers=False):
        plural = "1 entity" if entities == 1 else f"{entities} entities"
        name = f"φ {phi}, {history} periods, {plural}{f', {twist}' if twist else ''}"
        target = "ALERT ≤ 10%" if phi > 0.9 else "ALERT ≤ 5%" + ", WATCH ≤ 20%" * (phi <= 0.5)
        draw = partial(panel, history=history, phi=phi, entities=entities, twist=twist)
        return Cell(name, draw, target, with_peers)

    for phi in (0, 0.5, 0.9, 0.97):
        for history in (252, 504):
            yield cell(phi, history, with_peers=history == 504 and phi > 0)
    for entities in (1, 5, 20, 500):
        yield from (cell(phi, 252, entities) for phi in (0.5, 0.9))
    yield cell(0.97, 252, 20)
    twists = "heavy tails", "volatility clusters", "weekly cycle", "categorical", "gaps"
    for twist in (*twists, "market-wide columns"):
        yield from (cell(phi, 252, 50, twist) for phi in (0.5, 0.9))


def _steady_ic():
    for daily_sd, horizon in [
        (0.05, 1),
        (0.1, 1),
        (0.2, 1),
        (0.1, 5),
        (0.2, 5),
        (0.05, 21),
        (0.1, 21),
        (0.2, 21),
    ]:
        draw = partial(ranking, daily_sd=daily_sd, horizon=horizon)
        yield Cell(f"Daily sd {daily_sd}, horizon {horizon}", draw, "ALERT ≤ 5%")
    for horizon in (1, 5, 21):
        draw = partial(ranking, horizon=horizon, scored_history=False)
        yield Cell(f"Daily sd 0.1, horizon {horizon}, no scores before launch", draw, "ALERT ≤ 5%")


def _changes():
    moved = partial(independent, reference=2000, current=1000, columns=10, shift=0.7)
    yield Cell("0.7 sd, 1,000 independent rows", moved, "≥ 99%", True)
    yield Cell("0.8 sd at φ 0.5", partial(panel, phi=0.5, shift=0.8), "≥ 95%", True)
    yield Cell("1.2 sd at φ 0.9", partial(panel, phi=0.9, shift=1.2), "≥ 85%", True)
    yield Cell(
        "1.2 sd at φ 0.9, 20 entities", partial(panel, phi=0.9, shift=1.2, entities=20), "≥ 85%"
    )
    yield Cell("2 sd in the last 5 periods at φ 0.5", partial(panel, phi=0.5, shift=2, last=5), "")
    fall = partial(ranking, before=0.08, after=0)
    yield Cell("IC from 0.08 to 0, daily sd 0.1", fall, "≥ 90%")
    yield Cell("The same, no scores before launch", partial(fall, scored_history=False), "≥ 90%")
    step = partial(panel, phi=0.5, shift=1.2, step_inside=True)
    yield Cell("A step of 1.2 sd at φ 0.5, inside the window", step, "error ≤ 2, cover ≥ 85%")


GROUPS = {
    "No change: independent rows": list(_quiet_rows()),
    "No change: panels": list(_quiet_panels()),
    "No change: steady IC": list(_steady_ic()),
    "A planted change": list(_changes()),
}
