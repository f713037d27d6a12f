"""Tables made from arrays of days x rows."""

import numpy as np
import polars as pl
from tables import compare, day

from benchmarks.simulate import persistent


def by_day(**columns):
    days, rows = next(iter(columns.values())).shape
    stamps = pl.date_range(day(0), day(days - 1), eager=True).gather(np.arange(days * rows) // rows)
    return pl.DataFrame({"day": stamps} | {name: each.ravel() for name, each in columns.items()})


def noise(days, rows, seed=0, wander=0.0, phi=0.9):
    """Standard normal rows about a daily mean that wanders this far."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(days, rows)) + wander * persistent(rng, days, phi)[:, None]


def last(frame, days, reference=None, **options):
    """Compare the last days with the first `reference` days, or with all those before them."""
    before = frame.filter(pl.col("day") < day(reference)) if reference else None
    recent = pl.col("day") > pl.col("day").max() - pl.duration(days=days)
    before = frame.filter(~recent) if before is None else before
    return compare(before, frame.filter(recent), time="day", **options)
