"""Frozen models on real tables, and the windows that they went on to score."""

from collections import namedtuple
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import driftgauge as dg

DAY = pl.col("t").dt.date()
YEAR = timedelta(days=365)
# How much worse is healthy at most, harmful at least, and decayed at least.
Limits = namedtuple("Limits", "healthy harmful decayed")
LIMITS = {
    "binary": Limits(0.025, 0.05, 0.15),  # of AUC
    "regression": Limits(*np.log([1.12, 1.25, 2])),  # times the MSE
    "ranking": Limits(np.inf, np.inf, np.inf),  # one window's IC is too noisy to grade
}


def deployments(path):
    """A model for each reference of one, two or three years that leaves half a year to judge."""
    table = pl.read_parquet(path).sort("t", maintain_order=True)
    for years in (1, 2, 3):
        launch = table["t"].dt.date().min() + years * YEAR
        if launch + YEAR / 2 <= table["t"].dt.date().max():
            yield Deployment(table.filter(launch + 2 * YEAR > DAY), launch)


def _is_measurement(column):
    """Not a flag, a part of the calendar or mostly one value, in which a fault is too plain."""
    counts = column.unique_counts()
    return (column.dtype.is_float() or len(counts) > 24) and counts.max() < len(column) / 2


class Deployment:
    """`table` has the time `t`, the outcome `y`, an `entity` if it is a panel, and features."""

    def __init__(self, table, launch):
        self.features = [name for name in table.columns if name not in ("t", "y", "entity")]
        self.roles = {"time": "t", "score": "score", "outcome": "y"}
        self.task = "binary" if table["y"].drop_nulls().n_unique() == 2 else "regression"
        self.window = 28
        if "entity" in table.columns:
            self.task, self.window, self.roles["entity"] = "ranking", 63, "entity"
        self.limits = LIMITS[self.task]
        texts = table.select(self.features).select(pl.col(pl.String))
        self._codes = [text.cast(pl.Enum(text.unique().drop_nulls().sort())) for text in texts]

        past, live = table.filter(launch > DAY), table.filter(launch <= DAY)
        self._model = self._fit(past)
        # Whole fortnights are held out, so that the reference's scores do not flatter the model.
        fold = (DAY.rank("dense") // 14) % 4
        held_out = [
            self.score(past.filter(fold == k), self._fit(past.filter(fold != k))) for k in range(4)
        ]
        numbers = [past[name] for name in self.features if past[name].dtype.is_numeric()]
        numbers.sort(key=lambda x: (_is_measurement(x), self._reliance(past, x.name)), reverse=True)
        # The two columns to damage.
        self.targets = [column.name for column in numbers[:2]]
        self.sd = {name: past[name].std() for name in self.targets}
        floats = dict.fromkeys(self.targets, pl.Float64)
        self.reference = pl.concat(held_out).sort("t", maintain_order=True).cast(floats)
        self.table = pl.concat([self.reference, self.score(live).cast(floats)])
        self.days = self.table["t"].dt.date().unique().sort().to_list()
        self._launch = self.reference["t"].dt.date().n_unique()

    def score(self, rows, model=None):
        model, inputs = model or self._model, self._inputs(rows)
        scores = (
            model.predict_proba(inputs)[:, 1] if self.task == "binary" else model.predict(inputs)
        )
        return rows.with_columns(score=pl.Series(scores, dtype=pl.Float64))

    def windows(self):
        """Those with their rows and outcomes, after the two that `monitor` needs for a launch."""
        usual = self.window * self.reference.group_by(DAY).len()["len"].median()
        first, last = self._launch + 2 * self.window, len(self.days) - self.window
        for start in range(first, last + 1, self.window):
            days = self.days[start : start + self.window]
            rows = self.table.filter(DAY.is_in(days))
            unbroken = max(np.diff(days)) <= timedelta(days=5)
            if unbroken and len(rows) >= 0.95 * usual and rows["y"].count() > 0.9 * len(rows):
                yield rows

    def loss(self, rows):
        y, score = rows.select("y", "score").drop_nulls()
        if self.task == "binary":
            return -roc_auc_score(y, score) if y.n_unique() == 2 else np.nan
        return np.log(mean_squared_error(y, score))

    def decay(self, rows):
        """How much worse the model does than both in the reference and in the same season of it."""
        dates = rows["t"].dt.ordinal_day().unique().to_list()
        season = self.reference.filter(pl.col("t").dt.ordinal_day().is_in(dates))
        return self.loss(rows) - max(self.loss(self.reference), self.loss(season))

    def judge(self, rows, via):
        """The report, with default settings, where `rows` are the newest."""
        if via == "monitor":
            history = pl.concat([self.table.filter(pl.col("t") < rows["t"].min()), rows])
            span = str(self.days[0]), str(self.days[self._launch - 1])
            return dg.monitor(history, reference=span, window=self.window, **self.roles)
        if via == "snapshot":
            return dg.compare(self._snapshot, rows)
        return dg.compare(self.reference, rows, **self.roles)

    @cached_property
    def _snapshot(self):
        return dg.snapshot(self.reference, **self.roles)

    def _inputs(self, rows):
        codes = (pl.col(text.name).cast(text.dtype).to_physical() for text in self._codes)
        return rows.select(self.features).with_columns(codes).cast(pl.Float64).to_numpy()

    def _fit(self, rows):
        rows = rows.drop_nulls("y")
        if self.task == "ranking":
            model = make_pipeline(StandardScaler(), Ridge())
        elif self.task == "binary":
            model = HistGradientBoostingClassifier(max_iter=50, max_depth=5, early_stopping=False)
        else:
            model = HistGradientBoostingRegressor(max_iter=50, max_depth=5, early_stopping=False)
        return model.fit(self._inputs(rows), rows["y"].to_numpy())

    def _reliance(self, rows, name):
        """How far the scores move when a column is shuffled."""
        shuffled = rows.with_columns(pl.col(name).shuffle(seed=0))
        return (self.score(shuffled)["score"] - self.score(rows)["score"]).abs().mean()
