"""The same figures the obvious way, with Polars, NumPy and SciPy."""

import sys
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from scipy import spatial, stats

WINDOW = 63


def binned(before, now):
    p, q = (np.maximum(counts, 0.5) / counts.sum() for counts in (before, now))
    return {"psi": ((q - p) * np.log(q / p)).sum(), "js": spatial.distance.jensenshannon(p, q) ** 2}


def numeric(before, now):
    edges = np.quantile(before, np.arange(1, 10) / 10)
    counts = (np.bincount(np.digitize(side, edges), minlength=10) for side in (before, now))
    return binned(*counts) | {
        "ks": stats.ks_2samp(before, now),
        "wasserstein": stats.wasserstein_distance(before, now),
    }


def scipy_loop(reference, current):
    """The five statistics for two pandas frames, column by column."""
    figures = {}
    for name, column in reference.items():
        if column.dtype.kind == "f":
            figures[name] = numeric(column.to_numpy(), current[name].to_numpy())
        else:
            aligned = column.value_counts().align(current[name].value_counts(), fill_value=0)
            table = [side.to_numpy() for side in aligned]
            figures[name] = binned(*table) | {
                "chi": stats.chi2_contingency(table, correction=False)
            }
    return figures


def case_study(folder):
    """Every window's drift and the daily performance of the S&P 500 example."""
    keys = ["symbol", "timestamp"]
    holdout = pl.col("timestamp") >= date(2016, 1, 1)
    fitted = pl.read_parquet(folder / "features/model_based.parquet")
    fitted = fitted.filter(pl.col("fold") == pl.when(holdout).then(2).otherwise(0)).drop("fold")
    features = pl.read_parquet(folder / "features/financial.parquet").join(fitted, keys)
    reference = features.filter(
        pl.col("timestamp").is_between(date(2015, 1, 5), date(2015, 12, 31))
    )
    scores = pl.read_parquet(folder / "run_log/predictions/5e6f70810000/predictions.parquet")
    live = features.join(scores, keys).sort("timestamp")
    days = live["timestamp"].unique()
    starts = [0, *range(len(days) % WINDOW, len(days), WINDOW)]
    windows = [
        live.filter(pl.col("timestamp").is_between(days[at], days[at + WINDOW - 1]))
        for at in starts
    ]
    baselines = dict.fromkeys(features.columns[2:], reference)
    baselines |= {"prediction": windows[0], "actual": windows[0]}
    drift = [
        numeric(baseline[name].drop_nulls().to_numpy(), window[name].drop_nulls().to_numpy())
        for name, baseline in baselines.items()
        for window in windows
    ]
    pairs = (
        day.select("prediction", "actual").to_numpy().T for day in live.partition_by("timestamp")
    )
    daily = [
        (stats.spearmanr(s, y)[0], np.mean(s * y > 0), np.mean((s - y) ** 2)) for s, y in pairs
    ]
    return drift, pl.DataFrame(daily, orient="row").select(
        pl.all().rolling_mean(WINDOW, min_samples=21)
    )


if __name__ == "__main__":
    case_study(Path(sys.argv[1]))
