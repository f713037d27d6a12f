"""The cause and the response over time, by each route."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import driftgauge as dg

ROLES = {"time": "t", "score": "score", "outcome": "y"}
FEATURES = ["a", "b", "c", "d", "e"]
OLD, LAST = pl.col("t") < 120, pl.col("t") >= 148
ROUTES = ["compare", "unexplained", "snapshot", "monitor"]


@pytest.fixture(scope="module")
def log():
    """162 days of 60 rows. `a` and `b` go together, and the model uses `a` and `c`."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(162 * 60, 5))
    x[:, 1] = 0.9 * x[:, 0] + 0.4 * x[:, 1]
    score = expit(x[:, 0] + x[:, 2])
    outcome = (rng.random(len(x)) < score).astype(int)
    return pl.DataFrame(x, FEATURES).with_columns(t=np.arange(len(x)) // 60, score=score, y=outcome)


def diagnosis(log, route):
    reference, current = log.filter(OLD), log.filter(LAST)
    if route == "monitor":
        return dg.monitor(log, reference=(0, 119), window=14, **ROLES).diagnosis
    if route == "snapshot":
        return dg.compare(dg.snapshot(reference, **ROLES), current).diagnosis
    return dg.compare(reference, current, **ROLES, explain=route == "compare").diagnosis


def change(log, where, **columns):
    return log.with_columns(
        pl.when(where).then(new).otherwise(name).alias(name) for name, new in columns.items()
    )


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("column", "fault"),
    [
        ("a", -pl.col("a")),
        ("c", pl.col("c").clip(upper_bound=0.5)),
        ("score", pl.col("score").shuffle(0)),
    ],
)
def test_damage_is_named_beside_an_unrelated_shift(log, route, column, fault):
    found = diagnosis(change(log, LAST, e=pl.col("e") + 1.5, **{column: fault}), route)
    assert found.cause == "suspect_pipeline"
    assert found.response.startswith("Check the source of")
    assert repr(column) in found.response


@pytest.mark.parametrize("route", ROUTES)
def test_in_sample_scores_ask_for_hold_out_ones(log, route):
    old = log.filter(OLD)
    model = HistGradientBoostingClassifier(early_stopping=False).fit(old[FEATURES], old["y"])
    found = diagnosis(log.with_columns(score=model.predict_proba(log[FEATURES])[:, 1]), route)
    assert (found.cause, found.decomposition) == ("undetermined", None)
    assert "hold-out scores" in found.response
    assert "etrain" not in found.response
    assert any("look in-sample" in line for line in found.evidence)


def test_a_bad_launch_names_both_explanations(log):
    found = diagnosis(change(log, ~OLD & (pl.col("e") > 0), y=pl.col("y").shuffle(0)), "monitor")
    assert found.cause == "undetermined"
    assert "in-sample, or the deployment is bad" in found.response


def test_a_model_at_chance_since_launch_is_not_sent_for_retraining(log):
    dead = change(log, ~OLD, score=pl.col("score").shuffle(0)).drop(FEATURES)
    assert diagnosis(dead, "monitor").response.startswith("The model is no better than chance")
    undated = diagnosis(dead, "compare").response
    assert "since" not in undated
    assert "bad deployment" in undated


def test_an_ordinary_season_is_no_cause():
    rng = np.random.default_rng(0)
    day = np.repeat(np.arange(940), 20)
    x, other = rng.normal(size=(2, len(day)))
    rows = pl.DataFrame({"x": x, "other": other + 2 * (day >= 912)}).with_columns(
        t=pl.Series(np.datetime64("2021-01-01") + day),
        y=x - 2 * np.cos(2 * np.pi * day / 365.25) + rng.normal(size=len(day)),
    )
    reference, summer = rows.filter(day < 730), rows.filter(day >= 912)
    found = dg.compare(reference, summer, time="t", outcome="y").diagnosis
    assert (found.cause, found.also) == ("covariate_shift", ())


def test_grown_demand_is_concept_drift_and_retraining_helps(shared_data):
    bikes = pl.read_parquet(shared_data / "field/bikes.parquet")
    features, t = bikes.drop("t", "y").columns, pl.col("t")
    x = bikes.select(features).with_columns(pl.col(pl.String).rank("dense")).to_numpy()
    y, old = bikes["y"].to_numpy(), (bikes["t"].dt.year() == 2011).to_numpy()

    def forecast(rows, weights=None):
        model = HistGradientBoostingRegressor(max_iter=40, early_stopping=False)
        return model.fit(x[rows], y[rows], weights).predict(x)

    score, odd = forecast(old), (bikes["t"].dt.week() % 2 == 1).to_numpy()
    for half in (odd, ~odd):
        score[old & half] = forecast(old & ~half)[old & half]
    bikes = bikes.with_columns(score=score)
    for end in (datetime(2012, 4, 15), datetime(2012, 9, 16), datetime(2012, 7, 15)):
        past = bikes.filter(t < end)
        found = dg.monitor(past, reference="2011-01-01..2011-12-31", window=7, **ROLES).diagnosis
        assert found.cause == "concept_drift"

    since = date.fromisoformat(found.response.removeprefix("Retrain on data since ")[:10])
    week = past.filter(t >= end - timedelta(7))
    weights = dg.adversarial(bikes.filter(old)[features], week[features]).weights
    ahead = bikes["t"].is_between(end, end + timedelta(28)).to_numpy()
    retrained = forecast(bikes["t"].dt.date().is_between(since, end.date(), "left").to_numpy())
    errors = [np.abs(one - y)[ahead].mean() for one in (retrained, score, forecast(old, weights))]
    assert errors[0] < 0.6 * min(errors[1:])


def test_a_market_crash_is_no_bug(shared_data):
    stocks = pl.read_parquet(shared_data / "sp500_case_study/features/financial.parquet")
    day = pl.col("timestamp").cast(pl.Date)
    calm = stocks.filter(day.is_between(date(2015, 1, 1), date(2015, 7, 31)))
    crash = stocks.filter(day.is_between(date(2015, 8, 20), date(2015, 9, 20)))
    report = dg.compare(calm, crash, time="timestamp", entity="symbol")
    assert (report.status, report.diagnosis.cause) == ("ALERT", "covariate_shift")
    assert report.diagnosis.also == ()


def test_new_damage_does_not_hide_an_older_fall(log):
    fallen = change(log, pl.col("t") >= 134, y=pl.col("y").shuffle(0))
    found = diagnosis(change(fallen, pl.col("t") >= 152, b=-pl.col("b")), "monitor")
    assert (found.cause, found.also[-1]) == ("concept_drift", "suspect_pipeline")
    assert "Check the source of" in found.response
