"""A model with no skill is never OK, whenever it lost it."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from tables import PANEL, compare, day, monitor, row

import driftgauge as dg
from benchmarks import simulate

ROLES = {"score": "score", "outcome": "outcome"}
REFERENCE = {"reference": (day(0), day(119))}
LIVE = np.arange(12_000) >= 7200


def classified(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(12_000, 4))
    chance = expit(x[:, 0] + x[:, 1])
    days = pl.Series([day(each) for each in range(200)]).gather(np.arange(12_000) // 60)
    columns = {"day": days, "score": chance, "outcome": rng.random(12_000) < chance}
    return pl.DataFrame(x).with_columns(**columns)


def ranked(ic, seed, **shape):
    return simulate.ranking(np.random.default_rng(seed), ic, **shape)


@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_scores_that_were_random_from_launch_alert(seed, features):
    frame = classified(seed) if features else classified(seed).select("day", *ROLES)
    frame = frame.with_columns(score=np.where(LIVE, frame["score"].shuffle(seed), frame["score"]))
    report = monitor(frame, time="day", window=14, **REFERENCE, **ROLES)
    assert any(found.role == "performance" and found.status == "ALERT" for found in report.rows)


@pytest.mark.parametrize("live", [0.0, -0.08])
def test_an_ic_that_was_dead_or_inverted_from_launch_alerts(live):
    frames = (ranked(np.repeat([0.08, live], [252, 189]), seed) for seed in range(5))
    reports = (monitor(each, reference=(day(0), day(251)), **PANEL, **ROLES) for each in frames)
    assert {report.status for report in reports} == {"ALERT"}


def test_a_slow_decay_is_caught_in_the_end_and_is_not_ok_meanwhile():
    ic = np.concatenate([np.full(567, 0.04), np.linspace(0.04, 0, 252), np.zeros(252)])
    for seed in range(5):
        frame = ranked(ic, seed, entities=50).select("day", "entity", *ROLES)
        timeline = monitor(frame, reference=(day(0), day(503)), **PANEL, **ROLES).timeline
        gone = timeline.filter(pl.col("start") >= day(819), role="performance")
        assert "ALERT" in gone["status"]
        doubted = gone.filter(pl.col("status") != "OK")
        assert doubted["start"].n_unique() == gone["start"].n_unique()


def test_a_launch_well_below_the_reference_names_both_explanations():
    frame = classified(0).select("day", *ROLES)
    spoilt = LIVE & (np.arange(12_000) % 2 == 0)
    frame = frame.with_columns(score=np.where(spoilt, frame["score"].shuffle(0), frame["score"]))
    report = monitor(frame, time="day", window=14, **REFERENCE, **ROLES)
    found = row(report, "model", "decay_vs_reference")
    assert (report.status, found.status) == ("WATCH", "WATCH")
    assert "in-sample" in found.reason
    assert "deployment" in found.reason


@pytest.mark.parametrize("dead", [False, True])
def test_in_sample_scores_excuse_a_fall_but_not_to_chance(dead):
    frame = classified(0)
    x, y = frame[:, :4].to_numpy(), frame["outcome"].to_numpy()
    model = HistGradientBoostingClassifier(early_stopping=False).fit(x[~LIVE], y[~LIVE])
    frame = frame.with_columns(score=model.predict_proba(x)[:, 1])
    week = frame.tail(420).with_columns(pl.col("outcome").shuffle(0)) if dead else frame.tail(420)
    report = compare(dg.snapshot(frame.head(7200), time="day", **ROLES), week)
    assert (report.in_sample, report.status) == (True, "ALERT" if dead else "WATCH")


def test_a_slow_fall_from_no_clear_skill_is_watch_at_most():
    ic = np.repeat([0.0, -0.05], [315, 378])
    frame = ranked(ic, 2, entities=50, daily_sd=0.2).select("day", "entity", *ROLES)
    found = row(monitor(frame, reference=(day(0), day(251)), **PANEL, **ROLES), "model", "decay")
    assert (found.status, found.alert) == ("WATCH", None)
