"""Pairs of tables with one planted cause, simulated or made from the telco customers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
from scipy.special import expit, ndtr
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from driftgauge.core.result import Cause

CAUSES = tuple(cause for cause in get_args(Cause) if cause != "undetermined")
ROLES = {"score": "score", "outcome": "y"}
LEVELS = pl.Series(list("abcd"))
TRAINING_ROWS = 3_000
Pair = tuple[pl.DataFrame, pl.DataFrame]


@dataclass
class World:
    """Inputs, the rule that gives their outcome, and a model fitted to both.

    The inputs are correlated normals. `x2` is shown as a log-normal and the last as four levels.
    """

    rng: np.random.Generator
    binary: bool
    linear: bool
    width: int = 8
    # A linear model of a rule that is not linear is wrong in a way that a shift exposes.
    model: str = "linear"

    def __post_init__(self) -> None:
        rng = self.rng
        self.slopes = np.zeros(self.width)
        self.slopes[:4] = rng.choice([-1, 1], 4) * rng.uniform(0.5, 1.2, 4)
        self.slopes[-1] = 0.4
        self.shared = rng.uniform(0, 0.3)
        self.noise, self.offset = rng.uniform(0.5, 1.5), rng.uniform(-1, 0)
        x = self.inputs(TRAINING_ROWS)
        self.predict = _fit(x, self.outcomes(x), self.binary, self.model)

    def inputs(self, rows: int) -> np.ndarray:
        common = np.sqrt(self.shared) * self.rng.standard_normal((rows, 1))
        x = common + np.sqrt(1 - self.shared) * self.rng.standard_normal((rows, self.width))
        x[:, -1] = np.minimum(4 * ndtr(x[:, -1]), 3).astype(int) - 1.5
        return x

    def outcomes(self, x: np.ndarray, change: str | None = None) -> np.ndarray:
        slopes, noise, rng = self.slopes.copy(), self.noise, self.rng
        if change == "flip":
            slopes[0] *= -1
        elif change == "new_input":
            slopes[4] = 1.2
        elif change == "fade":
            slopes *= 0.3
        signal = self.offset + x @ slopes + (change == "level") * 1.2
        if not self.linear:
            signal += 0.7 * x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + 0.4 * (x[:, 3] ** 2 - 1)
        if change == "interaction":
            signal += 1.2 * x[:, 1] * x[:, 3]
        if self.binary:
            return (rng.random(len(x)) < expit(signal)).astype(int)
        spread = noise if self.linear else noise * np.exp(0.25 * x[:, 1])
        return signal + spread * rng.standard_normal(len(x))

    def table(self, x: np.ndarray, y: np.ndarray | None = None) -> pl.DataFrame:
        columns = {f"x{place}": values for place, values in enumerate(x.T[:-1])}
        columns["x2"] = np.exp(0.5 * x[:, 2])
        columns["group"] = LEVELS.gather((x[:, -1] + 1.5).astype(int))
        y = self.outcomes(x) if y is None else y
        return pl.DataFrame(columns | {"score": self.predict(x), "y": y})


def simulate(world: World, cause: str, rows: tuple[int, int]) -> Pair:
    """A reference and a current table of this world. Each cause takes one of several forms."""
    rng = world.rng
    reference, x = world.table(world.inputs(rows[0])), world.inputs(rows[1])
    if cause == "covariate_shift":
        form, moved = rng.choice(["mean", "means", "spread", "dependence"]), rng.integers(6)
        if form == "mean":
            x[:, moved] += rng.choice([-1, 1]) * rng.uniform(0.5, 1.5)
        elif form == "means":
            x[:, :3] += rng.choice([-1, 1], 3) * rng.uniform(0.5, 1)
        elif form == "spread":
            x[:, moved] *= rng.uniform(1.6, 2)
        else:
            x[:, 1] = -0.7 * x[:, 0] + 0.714 * rng.standard_normal(len(x))
    elif cause == "concept_drift":
        change = rng.choice(["flip", "new_input", "fade", "level", "interaction"])
        return reference, world.table(x, world.outcomes(x, change))
    elif cause == "prior_shift":
        pool = world.table(world.inputs(12 * rows[1]))
        y = pool["y"].to_numpy()
        tilt = y if world.binary else np.clip((y - y.mean()) / y.std(), -2.5, 2.5) / 2
        odds = np.exp(rng.choice([-1, 1]) * rng.uniform(1, 1.6) * tilt)
        return reference, _thinned(pool, odds, rng).head(rows[1])
    return _tampered((reference, world.table(x)), cause, "x1", rng)


def telco(path: Path, cause: str, rng: np.random.Generator) -> Pair:
    """A model is fitted to 2,000 customers, and the cause is planted in half of the others."""
    table = pl.read_parquet(path)
    table = table[rng.permutation(table.height)].with_columns(y=pl.col("Churn") == "Yes")
    table = table.drop("Churn")
    x = table.drop("customerID", "TotalCharges", "y").to_dummies(pl.selectors.string()).to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    predict = _fit(x[:2000], table["y"].to_numpy()[:2000], True, "linear")
    table = table.with_columns(score=predict(x))
    reference, current = table[2000:4200], table[4200:]
    if cause == "covariate_shift":
        leaning = [
            pl.col("tenure") / 30,
            pl.col("MonthlyCharges") / 40,
            (pl.col("Contract") == "Month-to-month") * 1.3,
            (pl.col("InternetService") == "Fiber optic") * 1.3,
        ][rng.integers(4)]
        odds = np.exp(rng.choice([-1, 1]) * current.select(leaning).to_series().to_numpy())
        current = _thinned(current, odds, rng)
    elif cause == "prior_shift":
        odds = np.exp(rng.choice([-1, 1]) * rng.uniform(1, 1.3) * current["y"].to_numpy())
        current = _thinned(current, odds, rng)
    elif cause == "concept_drift":
        segment = [
            pl.col("Contract") == "Two year",
            pl.col("InternetService") == "Fiber optic",
            pl.col("tenure") < 12,
            pl.lit(True),
        ][rng.integers(4)]
        flipped = segment & pl.Series(rng.random(current.height) < rng.uniform(0.3, 0.6))
        current = current.with_columns(y=pl.col("y") ^ flipped)
    return _tampered((reference, current), cause, "MonthlyCharges", rng)


def _tampered(pair: Pair, cause: str, column: str, rng: np.random.Generator) -> Pair:
    reference, current = pair
    if cause == "broken_feed":
        some = pl.Series(rng.random(current.height))
        faults = [
            pl.when(some > 0.6).then(pl.col(column)),
            pl.col(column) * 1000,
            pl.when(some > 0.1).then(pl.col(column)).otherwise(-9999.0),
            pl.lit(1.0),
        ]
        return reference, current.with_columns(faults[rng.integers(4)].alias(column))
    if cause == "suspect_pipeline":
        some, values = pl.Series(rng.random(current.height)), reference[column]
        faults = [
            pl.when(some > 0.25).then(pl.col(column)).otherwise(values.mean()),  # imputed
            pl.when(some > 0.25).then(pl.col(column)).otherwise(0.0),  # a default
            pl.col(column).clip(upper_bound=values.quantile(0.7)),  # a cap
            pl.col("score").gather(rng.permutation(current.height)),  # a bad join
        ]
        return reference, current.with_columns(faults[rng.integers(4)])
    if cause == "split_artefact":
        rows = reference.height + current.height
        late = np.arange(rows) >= reference.height
        marks = pl.Series(
            [
                np.arange(rows) / 24 + rng.random(rows),  # a clock
                np.where(late ^ (rng.random(rows) < 0.01), "new", "old"),  # a source
                rng.integers(3, size=rows) + 3 * late,  # a batch
            ][rng.integers(3)]
        )
        return (
            reference.with_columns(mark=marks[: reference.height]),
            current.with_columns(mark=marks[reference.height :]),
        )
    return pair


def _thinned(table: pl.DataFrame, odds: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    return table.filter(rng.random(table.height) * odds.max() < odds)


def _fit(x: np.ndarray, y: np.ndarray, binary: bool, kind: str) -> Callable:
    if kind == "linear":
        model = LogisticRegression() if binary else LinearRegression()
    else:
        trees = HistGradientBoostingClassifier if binary else HistGradientBoostingRegressor
        model = trees(max_iter=25, learning_rate=0.2, max_leaf_nodes=12, max_bins=32)
    model.fit(x, y)
    return (lambda rows: model.predict_proba(rows)[:, 1]) if binary else model.predict
