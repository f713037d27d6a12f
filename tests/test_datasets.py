from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from driftgauge import datasets
from driftgauge.datasets import simulated
from driftgauge.pipeline.settings import resolve


@pytest.mark.parametrize("demo", datasets.DEMOS.values(), ids=datasets.DEMOS)
def test_a_demos_options_fit_its_table(demo):
    frame = demo.load()
    options = resolve("monitor", demo.options).options
    named = {options.time, options.entity, options.score, options.outcome, *options.key} - {None}
    assert named <= set(frame.columns)
    start, end = map(date.fromisoformat, options.reference.split(".."))
    assert frame[options.time].min() == start < end < frame[options.time].max()
    assert frame[options.time].is_sorted()
    assert frame.equals(demo.load())


def test_flights_is_small_and_credited():
    assert datasets.FLIGHTS_FILE.stat().st_size <= 1_000_000
    notice = datasets.FLIGHTS_FILE.with_suffix(".NOTICE").read_text(encoding="utf-8")
    for text in (notice, datasets.DEMOS["flights"].about):
        assert "Hadley Wickham" in text
        assert "CC0" in text


def test_flights_covers_the_year_with_a_score_that_does_not_flatter_the_reference():
    frame = datasets.flights()
    assert frame["date"].n_unique() == 364
    assert frame["p_late"].is_between(0, 1, closed="none").all()
    is_early = pl.col("date") <= datasets.FLIGHTS_FITTED_UNTIL
    early, later = (
        roc_auc_score(part["late"], part["p_late"])
        for part in (frame.filter(is_early), frame.filter(~is_early))
    )
    assert 0.65 < early < later + 0.01 < 0.8


def test_equities_is_a_full_panel_that_says_it_is_simulated():
    frame = datasets.equities()
    assert frame.select("date", "symbol").n_unique() == frame.height == 782 * 100
    assert frame["date"].dt.weekday().max() == 5
    assert "simulated" in datasets.DEMOS["equities"].about


def test_equities_changes_only_as_planted():
    frame = datasets.equities()
    before = frame.filter(pl.col("date") < simulated.CHANGE_DAY)
    current = frame.tail(63 * simulated.STOCKS)
    moved = [
        name
        for name in frame.columns[2:]
        if stats.ks_2samp(before[name], current[name], method="asymp").statistic > 0.2
    ]
    assert moved == ["volatility"]
    ic = pl.corr("score", "next_return", method="spearman")
    assert before.group_by("date").agg(ic=ic)["ic"].mean() == pytest.approx(0.1, abs=0.02)
    assert current.group_by("date").agg(ic=ic)["ic"].mean() == pytest.approx(0, abs=0.03)


def test_equities_has_a_persistent_common_factor():
    market = datasets.equities()["value"].to_numpy().reshape(-1, simulated.STOCKS).mean(axis=1)
    assert np.corrcoef(market[:-1], market[1:])[0, 1] > 0.8
