"""The calibrated policy: a seeded subset of the benchmark, its rules, and onsets."""

import numpy as np
import polars as pl
import pytest
from tables import PANEL, compare, day, monitor, panel, plain, row, since

from benchmarks import alerts, simulate
from benchmarks.scenarios import GROUPS
from driftgauge.checks.onset import subject_onset
from driftgauge.profile.noise import Noise

CELLS = {cell.name: cell for group in GROUPS.values() for cell in group}
RUNS = 20


@pytest.mark.parametrize(
    "name",
    [
        "100 against 100 rows × 5, awkward",
        "1,000 against 100 rows × 50",
        "φ 0.9, 252 periods, 1 entity",
        "φ 0.97, 252 periods, 20 entities",
        "Daily sd 0.1, horizon 5",
    ],
)
def test_no_change_rarely_alerts_where_the_convention_often_does(name):
    calibrated, fixed = np.array([alerts.trial(CELLS[name], seed)[:2] for seed in range(RUNS)]).T
    assert (calibrated >= 2).sum() <= 2 < (fixed >= 2).sum()


@pytest.mark.parametrize(
    ("name", "fewest"),
    [
        ("0.7 sd, 1,000 independent rows", 20),
        ("1.2 sd at φ 0.9", 15),
        ("IC from 0.08 to 0, daily sd 0.1", 17),
    ],
)
def test_a_planted_change_alerts(name, fewest):
    assert sum(alerts.trial(CELLS[name], seed)[0] == 2 for seed in range(RUNS)) >= fewest


@pytest.mark.parametrize("phi", [0, 0.5, 0.9, 0.97])
def test_the_noise_model_is_passed_about_as_often_as_it_says(phi):
    rng = np.random.default_rng(0)
    series = np.array([simulate.persistent(rng, 315, phi) for _ in range(3000)])
    history, window = series[:, :252], series[:, 252:]
    bound = Noise.learn([history], 252).bound(63, 0.01)[:, 0]
    assert 0.005 < np.mean(abs(window.mean(axis=1) - history.mean(axis=1)) > bound) < 0.045


def test_more_columns_widen_each_bound():
    rng = np.random.default_rng(0)
    before, now = simulate.mixed_table(rng, 1000, 200), simulate.mixed_table(rng, 100, 200)
    few = row(compare(before, now, features=["x0", "x1"]), "x0")
    assert 0.25 <= few.alert < row(compare(before, now), "x0").alert


def slow(seed=3):
    return panel(seed, 400, phi=0.98, features=2, twist="market-wide columns")


def test_a_large_move_with_precedent_is_ok():
    found = row(monitor(slow(), reference=(day(0), day(299)), **PANEL), "x1")
    assert 0.3 < found.value < found.watch
    assert (found.status, found.fixed_status) == ("OK", "ALERT")


def test_the_unprecedented_is_an_alert():
    frame = since(slow(), 390, "x1", pl.col("x1") + 12)
    found = row(monitor(frame, reference=(day(0), day(299)), **PANEL), "x1", "level")
    assert (found.status, found.onset.at) == ("ALERT", str(day(390)))


def test_the_change_cannot_widen_the_noise():
    quiet = panel()
    wild = since(quiet, 100, "x0", pl.col("x0") + 3 * pl.col("day").dt.month().sin()).filter(
        pl.col("day") < day(237)
    )
    wild = pl.concat([wild, quiet.filter(pl.col("day") >= day(237))])
    assert row(monitor(wild, **PANEL), "x0") == row(monitor(quiet, **PANEL), "x0")


def test_a_short_history_gives_watch_and_says_why():
    frame = since(panel(periods=20, entities=200), 10, "x0", pl.col("x0") + 4)
    report = compare(frame[:2000], frame[2000:], **PANEL)
    found = row(report, "x0")
    assert (found.status, found.alert) == ("WATCH", None)
    assert "periods of history" in found.reason
    assert row(report, "x0", "level").status == "ALERT"


@pytest.mark.parametrize("change", [pl.col("x0") + 2.5, pl.col("x0") * 5], ids=["centre", "spread"])
def test_a_sharp_change_in_the_last_periods_is_caught(change):
    report = monitor(since(panel(entities=60), 296, "x0", change), **PANEL)
    assert row(report, "x0").status == "OK"
    found = row(report, "x0", "level")
    assert (found.status, found.onset.at, found.onset.shape) == ("ALERT", str(day(296)), "step")


def test_a_sharp_change_of_levels_is_caught():
    frame = panel(entities=60, twist="categorical")
    report = monitor(
        since(
            frame,
            296,
            "x1",
            pl.col("x1").replace(
                {"level_1": "level_6", "level_2": "level_6", "level_4": "level_6"}
            ),
        ),
        **PANEL,
    )
    assert row(report, "x1", "level").status == "ALERT"


def test_one_wild_value_is_no_alert():
    frame = panel(entities=5).with_columns(
        pl.when(pl.int_range(1500) == 1490).then(1e12).otherwise("x0").alias("x0")
    )
    assert monitor(frame, **PANEL).status == "OK"


def test_results_are_deterministic():
    before, now = plain(0), plain(1).with_columns(pl.col("x") + 1)
    first, second = (compare(before, now, explain=True).to_dict() for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("shape", "course", "tolerance"),
    [
        ("step", lambda t: 1.0 * (t >= 120), 2),
        ("gradual", lambda t: np.maximum(t - 120, 0) / 50, 15),
        ("spike", lambda t: 1.0 * ((t >= 120) & (t < 150)), 2),
    ],
)
def test_onsets_and_their_shapes(shape, course, tolerance):
    rng, periods = np.random.default_rng(0), np.arange(200)
    series = [3 * course(periods) + simulate.persistent(rng, 200, 0.5) for _ in range(40)]
    onsets = [subject_onset([(each, np.ones(200))], 100, int) for each in series]
    assert np.mean([onset.shape == shape for onset in onsets]) >= 0.85
    assert np.median([abs(onset.at - 120) for onset in onsets]) <= tolerance
    assert np.mean([onset.earliest <= 120 <= onset.latest for onset in onsets]) >= 0.8


def test_rows_just_out_of_range_cannot_excuse_themselves():
    frame = panel(entities=50, phi=0).with_columns(pl.col("x0").exp())
    flipped = since(frame, 237, "x0", pl.col("x0") * (1 - 2 * (pl.col("entity") < 10)))
    quiet, found = (row(monitor(f, **PANEL), "x0", "out_of_range") for f in (frame, flipped))
    assert (found.status, found.alert <= quiet.alert) == ("ALERT", True)


def test_a_recent_step_outranks_an_old_season():
    periods = np.arange(300)
    series = 4 * np.sin(periods / 110) + 6 * (periods >= 280)
    series += simulate.persistent(np.random.default_rng(0), 300, 0.5) / 2
    assert subject_onset([(series, np.ones(300))], 40, int).at == 280


def test_features_take_the_risk_that_a_run_without_a_score_leaves():
    before, now = plain(0), plain(1, 100)
    alone = row(compare(before, now, features=["x"]), "x")
    assert alone.alert < row(compare(before, now, features=["x"], score="size"), "x").alert


def test_a_share_that_just_reaches_its_bound_is_flagged():
    before, now = np.linspace(0, 1, 1000), np.linspace(0, 1 / 0.95, 1000)
    found = row(compare({"x": before}, {"x": now}, policy="fixed"), "x", "out_of_range")
    assert (found.value, found.status) == (0.05, "ALERT")


def bounds(history, window):
    return Noise.learn([history], history.shape[1]).bound(window, 0.01)[:, 0]


def passed(series, window):
    """How often the last periods of these series lie past their bounds."""
    history, now = series[:, :-window], series[:, -window:]
    return np.mean(abs(now.mean(axis=1) - history.mean(axis=1)) > bounds(history, window))


def slow_series(length, phi, count=1000):
    rng = np.random.default_rng(0)
    return np.array([simulate.persistent(rng, length, phi) for _ in range(count)])


def test_a_month_of_plain_noise_is_enough_to_show_a_move():
    assert np.mean(bounds(slow_series(30, 0, 3000), 28) < 1.1) > 0.94


def test_noise_that_is_soon_forgotten_is_not_taken_for_slow():
    shocks = slow_series(1003, 0, 200)
    overlapping = sum(shocks[:, lag : lag + 1000] for lag in range(4)) / 2
    assert np.median(bounds(overlapping, 63)) < 0.75


def test_a_cycle_of_numbered_periods_does_not_hide_the_persistence():
    assert passed(slow_series(280, 0.9) + np.sin(2 * np.pi * np.arange(280) / 5), 28) < 0.045


def test_a_window_shorter_than_a_cycle_may_sit_at_its_peak():
    cycle = 3 * np.cos(2 * np.pi * (np.arange(255) + 2) / 15)
    assert passed(slow_series(255, 0) + cycle, 3) < 0.045


def test_a_short_history_allows_for_the_part_of_a_slow_swing_that_it_hides():
    assert passed(slow_series(88, 0.97), 28) < 0.148
