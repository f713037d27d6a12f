"""Which way a score points, where the reference makes that clear."""

import numpy as np
import polars as pl

from driftgauge.core.arrays import standardise
from driftgauge.core.options import Options
from driftgauge.io.cells import LARGEST, Column, read_levels, read_numbers
from driftgauge.table.memory import stamps_of

# A correlation is clearly negative by this many standard errors.
CLEAR = 5.0
# Outcomes that overlap make periods alike, so a ranking's error comes from this many runs of them.
RUNS = 10


def points_down(
    reference: pl.DataFrame, score: Column, outcome: Column, positive: str | None, options: Options
) -> bool:
    """Whether higher scores go with the negative class, or within a period with lower outcomes."""
    cells = {series.name: series for series in reference}
    scores = read_numbers(cells[score.name], score, options).values
    if positive is None:
        outcomes = read_numbers(cells[outcome.name], outcome, options).values
    else:
        outcomes = read_levels(cells[outcome.name], outcome, options).indicator(positive)
    known = (np.abs(scores) < LARGEST**0.5) & (np.abs(outcomes) < LARGEST**0.5)
    if not known.any():
        return False
    if positive is not None or options.time not in cells:
        products = standardise(np.column_stack([scores, outcomes])[known]).prod(axis=1)
        return bool(products.sum() < -CLEAR * np.sqrt(len(products)))
    pairs = pl.DataFrame({"at": stamps_of(reference, options), "x": scores, "y": outcomes})
    periods = pairs.filter(known).group_by("at").agg(r=pl.corr("x", "y")).sort("at")
    correlations = periods["r"].drop_nans().drop_nulls().to_numpy()
    if len(correlations) < RUNS:
        return False
    runs = np.array([run.mean() for run in np.array_split(correlations, RUNS)])
    return bool(runs.mean() < -CLEAR * runs.std() / np.sqrt(RUNS - 1))
