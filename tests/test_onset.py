"""The date and shape of the change that the current window shows."""

import numpy as np
import polars as pl
import pytest
from tables import monitor, panel

import driftgauge as dg
from benchmarks import simulate
from benchmarks.scenarios import PANEL, day
from driftgauge.checks.onset import subject_onset

PERIODS = np.arange(200)


def onset_of(*series, window=28):
    return subject_onset([(each, np.ones(len(each))) for each in series], window, int)


def noise(seed):
    return simulate.persistent(np.random.default_rng(seed), len(PERIODS), 0.5)


def between(first, last):
    return (first <= PERIODS) & (last >= PERIODS)


@pytest.mark.parametrize("window", [21, 28, 35])
def test_the_humidity_of_the_flights_rose_as_december_began(window):
    demo = dg.datasets.DEMOS["flights"]
    options = demo.options | {"policy": "fixed", "explain": False, "window": window}
    report = dg.monitor(demo.load(), **options)
    [onset] = {row.onset for row in report.flagged if row.subject == "humidity"}
    assert "2013-11-25" <= onset.at <= "2013-12-10"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("old_jump", [3, 8])
def test_volatility_is_dated_from_its_explosion_and_not_from_an_old_jump(seed, old_jump):
    jump, explosion = pl.col("day").is_between(day(330), day(350)), pl.col("day") >= day(730)
    scale = pl.when(jump).then(old_jump).when(explosion).then(5).otherwise(1)
    frame = panel(seed, periods=756).with_columns(pl.col("x0").exp() * scale)
    report = monitor(frame, **PANEL, reference=(str(day(0)), str(day(251))))
    [onset] = {row.onset for row in report.flagged if row.subject == "x0"}
    assert (onset.shape, str(day(729)) <= onset.at <= str(day(731))) == ("step", True)


def test_a_change_that_eases_has_not_passed():
    course = 2 * (PERIODS >= 172) + 4 * between(172, 179)
    onsets = [onset_of(course + noise(seed)) for seed in range(40)]
    assert np.mean([(onset.shape, onset.at) == ("step", 172) for onset in onsets]) >= 0.8


def test_a_change_has_not_passed_while_another_series_still_shows_it():
    onset = onset_of(30 * between(180, 183) + noise(0), 5 * (PERIODS >= 175) + noise(1))
    assert (onset.shape, onset.at) == ("step", 175)


def test_a_burst_that_ends_is_a_spike():
    onsets = [onset_of(6 * between(178, 184) + noise(seed), noise(seed + 99)) for seed in range(40)]
    found = [(onset.shape, onset.at, onset.until) for onset in onsets]
    assert found.count(("spike", 178, 184)) >= 32


def test_noise_is_seldom_dated():
    assert sum(onset_of(noise(seed)) is not None for seed in range(40)) <= 8


@pytest.mark.parametrize(("further", "expected"), [(3, 180), (0, 40)])
def test_a_move_that_still_stands_is_dated_unless_there_is_a_step_on_top(further, expected):
    course = 3 * (PERIODS >= 40) + further * (PERIODS >= 180)
    onsets = [onset_of(course + noise(seed) / 2) for seed in range(40)]
    assert np.mean([abs(onset.at - expected) <= 1 for onset in onsets]) >= 0.85


def test_one_very_bad_day_is_not_the_change():
    course = 3 * (PERIODS >= 172) + 25 * between(185, 185)
    onsets = [onset_of(course + noise(seed) / 2) for seed in range(40)]
    assert np.mean([(onset.shape, onset.at) == ("step", 172) for onset in onsets]) >= 0.8
