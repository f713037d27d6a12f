"""Seeded data whose truth is known."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

ENTITY_SD, FACTOR_SD = 0.5, 0.4
LEVELS = np.array([f"level_{number}" for number in range(200)])


def mixed_table(rng, rows, columns):
    """Independent rows: normal, log-normal, Student t and uniform columns to each text one."""
    draws = [
        lambda: rng.normal(size=rows),
        lambda: rng.lognormal(size=rows),
        lambda: rng.standard_t(3, size=rows),
        lambda: rng.uniform(size=rows),
        lambda: pl.Series(LEVELS[:12]).gather(rng.integers(12, size=rows)),
    ]
    return pl.DataFrame({f"x{place}": draws[place % 5]() for place in range(columns)})


def awkward_table(rng, rows, columns):
    """Independent rows of counts, rare flags, gaps, mostly zeros, and many uneven levels."""
    zipf = 1 / np.arange(1, len(LEVELS) + 1)
    draws = [
        lambda: rng.poisson(3, size=rows),
        lambda: rng.random(rows) < 0.03,
        lambda: np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
        lambda: rng.exponential(size=rows) * (rng.random(rows) < 0.2),
        lambda: pl.Series(LEVELS).gather(rng.choice(len(LEVELS), rows, p=zipf / zipf.sum())),
    ]
    return pl.DataFrame({f"x{place}": draws[place % 5]() for place in range(columns)})


def persistent(rng, length, phi, heavy=False):
    """A stationary AR(1) of variance 1."""
    warm_up = 300
    size = length + warm_up
    shocks = rng.standard_t(4, size) / np.sqrt(2) if heavy else rng.normal(size=size)
    return lfilter([np.sqrt(1 - phi**2)], [1, -phi], shocks)[warm_up:]


def calendar(periods, entities):
    days = pl.date_range(date(2020, 1, 1), date(2020, 1, 1) + timedelta(periods - 1), eager=True)
    period = np.repeat(np.arange(periods), entities)
    return {"day": days.gather(period), "entity": np.tile(np.arange(entities), periods)}


def panel(rng, periods, *, entities=100, features=10, phi=0.5, twist=None):
    """Each value is an entity effect, a common AR(1) factor and noise, for a variance of 1."""
    columns = calendar(periods, entities)
    for place in range(features):
        noise = rng.normal(size=(periods, entities))
        factor = FACTOR_SD * persistent(rng, periods, phi, heavy=twist == "heavy tails")
        if twist == "heavy tails":
            noise = rng.standard_t(3, size=noise.shape) / np.sqrt(3)
        if twist == "volatility clusters":
            volatility = np.exp(0.3 * persistent(rng, periods, 0.9))
            noise, factor = noise * volatility[:, None], factor * volatility
        if twist == "weekly cycle":
            factor = factor + 0.6 * (np.arange(periods) % 7 >= 5)
        values = noise * np.sqrt(1 - ENTITY_SD**2 - FACTOR_SD**2) + factor[:, None]
        values += ENTITY_SD * rng.normal(size=entities)
        if twist == "market-wide columns" and place % 2:
            values[:] = factor[:, None] / FACTOR_SD
        values = values.ravel()
        if twist == "categorical" and place % 2:
            values = pl.Series(LEVELS).gather(np.digitize(values, [-1.5, -0.6, 0, 0.4, 1, 2]))
        if twist == "gaps":
            values[rng.random(len(values)) < 0.1] = np.nan
        columns[f"x{place}"] = values
    frame = pl.DataFrame(columns)
    if twist == "gaps":
        open_days = np.repeat(rng.random(periods) > 0.04, entities)
        frame = frame.filter(open_days & (rng.random(frame.height) > 0.1))
    return frame


def ranking(rng, ic, *, daily_sd=0.1, horizon=1, entities=400):
    """Scores and outcomes whose daily IC has the mean `ic` (one per period) and this sd."""
    periods = len(ic)

    def overlapping(*shape):
        sums = np.cumsum(rng.normal(size=(periods + horizon, *shape)), axis=0)
        return (sums[horizon:] - sums[:-horizon]) / np.sqrt(horizon)

    swing = np.sqrt(max(daily_sd**2 - 1 / entities, 0))
    rho = 2 * np.sin(np.pi / 6 * np.clip(ic + swing * overlapping(), -0.95, 0.95))[:, None]
    # A slow signal meets overlapping returns, so that the sampling noise overlaps too.
    score = rng.normal(size=entities if horizon > 1 else (periods, entities)) * np.ones_like(rho)
    score = score + 0.1 * rng.normal(size=score.shape)
    outcome = rho * score + np.sqrt(1 - rho**2) * overlapping(entities)
    feature = rng.normal(size=periods * entities)
    columns = {"x0": feature, "score": score.ravel(), "outcome": outcome.ravel()}
    return pl.DataFrame(calendar(periods, entities) | columns)
