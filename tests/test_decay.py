"""How far performance may fall, and what a noisy metric may claim."""

import numpy as np
import polars as pl
from days import by_day, last, noise
from tables import PANEL, compare, day, monitor, row, since

from benchmarks import simulate

ROLES = {"score": "score", "outcome": "outcome"}


def forecasts(mse, rows=100, seed=0, signal=3):
    """A regression whose squared error on each day is about `mse`."""
    score, error = np.random.default_rng(seed).normal(size=(2, len(mse), rows))
    return by_day(score=signal * score, outcome=signal * score + np.sqrt(mse)[:, None] * error)


def loss(frame, days=28, metric="mse", **options):
    return row(last(frame, days, **ROLES, **options), "model", metric)


def ranked(ic, seed=0, **shape):
    frame = simulate.ranking(np.random.default_rng(seed), ic, **{"entities": 40} | shape)
    return frame.drop("x0")


def weather(days, seed, size):
    return np.exp(size * simulate.persistent(np.random.default_rng(seed), days, 0.9))


def test_a_few_huge_errors_cannot_excuse_themselves():
    before, now = (forecasts(np.ones(1), 2000, seed).drop("day") for seed in range(2))
    now = now.with_columns(pl.col("score") + 15 * (pl.int_range(2000) < 3))
    assert row(compare(before, now, **ROLES), "model", "mse").status == "ALERT"


def test_a_moderate_rise_is_watch_on_a_short_history():
    frame = forecasts(np.repeat([1, 1.5], [8, 4]), 1000)
    assert {loss(frame, 4, metric).status for metric in ("mse", "mae")} == {"WATCH"}


def test_a_sure_but_small_rise_for_a_few_days_is_ok():
    assert loss(forecasts(np.repeat([1, 1.3], [65, 5]), 1000), metric="level").status == "OK"


def test_a_hard_month_that_the_reference_had_on_the_same_dates_is_ok():
    mse = np.ones(365 + 130)
    mse[100:130] = mse[-30:] = 1.5
    assert loss(forecasts(mse), 30, reference=365).status == "OK"


def test_an_easy_season_need_not_beat_the_whole_year():
    mse = 1 + 0.5 * np.sin(2 * np.pi * np.arange(365 + 290) / 365)
    mse[-28:] = 0.95
    assert loss(forecasts(mse, 50), reference=365).status == "OK"


def test_a_loss_varies_more_in_its_hard_season():
    mse = np.exp(1.2 * np.sin(2 * np.pi * np.arange(365 + 105) / 365))
    mse[-28:] *= 1.22
    assert loss(forecasts(mse, 30, 0), reference=365).status == "OK"


def test_a_regression_with_little_skill_can_still_be_ok():
    assert loss(forecasts(np.ones(128), 20, signal=0.3), task="regression").status == "OK"


def test_a_ranking_that_never_had_skill_does_not_wait_for_ever():
    assert loss(ranked(np.zeros(300), entities=100), 100, "ic", entity="entity").status == "OK"


def test_rescaled_scores_do_not_harm_a_ranking():
    frame = since(ranked(np.full(128, 0.3)), 100, "score", 3 * pl.col("score"))
    assert loss(frame, entity="entity").status == "WATCH"


def test_the_first_few_outcomes_are_not_judged():
    frame = since(forecasts(np.repeat([1, 3], [100, 28])), 103, "outcome", None)
    assert loss(frame).status == "PENDING"


def test_a_model_that_has_recovered_has_no_decay():
    frame = ranked(np.repeat([0.05, -0.2, 0.05], [340, 60, 20]), 0)
    report = monitor(frame, window=20, reference=(day(0), day(299)), **PANEL, **ROLES)
    assert "decay" not in {found.metric for found in report.flagged}


def test_a_weak_launch_on_noisy_data_is_not_taken_for_chance():
    frame = ranked(np.repeat([0.5, 0.08], [40, 40]), 2, daily_sd=0.25)
    report = monitor(frame, window=20, reference=(day(0), day(39)), **PANEL, **ROLES)
    assert row(report, "model", "decay_vs_reference").status == "WATCH"


def test_a_doubled_loss_alerts_however_it_has_wandered():
    usual = weather(100, 2, 0.8)
    assert loss(forecasts(np.append(usual, [2.2 * usual.mean()] * 28))).status == "ALERT"


def classified(signal, rows):
    """Scores that carry this much signal on each day."""
    logit = noise(len(signal), rows)
    outcome = signal[:, None] * logit + noise(len(signal), rows, 1) > 0
    return by_day(score=1 / (1 + np.exp(-logit)), outcome=outcome)


def test_a_severe_fall_in_auc_alerts_however_it_has_wandered():
    frame = classified(np.append(weather(60, 2, 1), [0.3] * 14), 300)
    assert loss(frame, 14, "auc").status == "ALERT"


def test_a_sure_but_small_fall_in_auc_for_a_few_days_is_ok():
    assert loss(classified(np.repeat([1, 0.85], [45, 5]), 2000), 20, "level").status == "OK"


def test_live_windows_make_up_for_a_short_history():
    frame = forecasts(np.repeat([0.3, 1, 1.5], [8, 56, 4]), 300)
    report = monitor(frame, time="day", window=4, reference=(day(0), day(7)), **ROLES)
    assert row(report, "model", "mse").status == "ALERT"


def test_a_late_decay_is_not_diluted_over_more_windows_than_help():
    frame = ranked(np.repeat([0.06, -0.06], [540, 140]), entities=20)
    report = monitor(frame, window=20, reference=(day(0), day(39)), **PANEL, **ROLES)
    assert row(report, "model", "decay").status == "ALERT"


def test_a_small_window_of_skewed_errors_is_not_flagged_by_chance():
    before, now = (forecasts(np.ones(1), *each).drop("day") for each in ((2000, 99), (40, 23)))
    found = row(compare(before, now, min_rows=30, **ROLES), "model", "mse")
    assert found.baseline < found.value < found.watch
