"""Performance for the four tasks, and outcomes that come late."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from tables import PANEL, compare, day, monitor, row, since

import driftgauge as dg
from benchmarks import simulate

ROLES = {"score": "score", "outcome": "outcome"}


def ranked(ic=0.1, periods=300, seed=0, **shape):
    rng = np.random.default_rng(seed)
    return simulate.ranking(rng, np.broadcast_to(ic, periods), **{"entities": 40} | shape)


def classified(seed, rows=800, noise=1.0):
    rng = np.random.default_rng(seed)
    logit = rng.normal(size=rows)
    outcome = logit + noise * rng.logistic(size=rows) > 0
    return pl.DataFrame({"score": (1 / (1 + np.exp(-logit))).round(2), "outcome": outcome})


def values(report):
    return {
        r.metric: r.value for r in report.rows if r.role == "performance" and r.metric != "coverage"
    }


@pytest.mark.parametrize("seed", range(5))
def test_binary_metrics_agree_with_scikit_learn(seed):
    now = classified(seed)
    report = compare(classified(99), now, threshold=0.4, policy="fixed", **ROLES)
    score, outcome = now
    assert report.task == "binary"
    assert values(report) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(outcome, score),
            "log_loss": metrics.log_loss(outcome, score),
            "brier": metrics.brier_score_loss(outcome, score),
            "accuracy": metrics.accuracy_score(outcome, score >= 0.4),
        }
    )


@pytest.mark.parametrize("seed", range(5))
def test_regression_and_multiclass_metrics_agree_with_scikit_learn(seed):
    score, outcome = np.random.default_rng(seed).normal(size=(2, 500))
    table = {"score": score, "outcome": outcome}
    expected = {"mse": metrics.mean_squared_error, "mae": metrics.mean_absolute_error}
    assert values(compare(table, table, policy="fixed", **ROLES)) == pytest.approx(
        {k: f(outcome, score) for k, f in expected.items()}
    )
    for spell in (np.round, lambda side: np.array(list("abc"))[np.digitize(side, [-0.5, 0.5])]):
        table = {"score": spell(score.clip(-1, 1)), "outcome": spell(outcome.clip(-1, 1))}
        report = compare(table, table, policy="fixed", **ROLES)
        assert report.task == "multiclass"
        assert values(report) == pytest.approx(
            {"accuracy": np.mean(table["score"] == table["outcome"])}
        )


@pytest.mark.parametrize("seed", range(3))
def test_ranking_metrics_are_means_over_periods(seed):
    frame = ranked(seed=seed).sample(fraction=0.7, seed=seed).with_columns(pl.col("score").round(1))
    report = monitor(frame, policy="fixed", **PANEL, **ROLES)
    periods = frame.filter(pl.col("day") >= day(237)).sort("day").partition_by("day")
    pairs = [(period["score"].to_numpy(), period["outcome"].to_numpy()) for period in periods]
    daily = np.array(
        [(stats.spearmanr(s, y)[0], np.mean(s * y > 0), np.mean((s - y) ** 2)) for s, y in pairs]
    )
    assert list(values(report).values()) == pytest.approx(daily.mean(axis=0))
    curve = report.curves.filter(metric="ic")
    assert curve["value"].tail(63).to_list() == pytest.approx(daily[:, 0])
    assert curve["rolling"][-1] == pytest.approx(daily[:, 0].mean())
    assert curve["rolling"].null_count() == 20


def test_ic_takes_ties_and_only_whole_pairs():
    table = {"score": [1, 1, 2, 3, 4, np.nan], "outcome": [1, 2, 2, 5, 3, 0]}
    report = compare(table, table, task="ranking", min_rows=1, **ROLES)
    assert row(report, "model", "ic").value == pytest.approx(0.8158, abs=1e-4)


def test_absent_outcomes_lower_the_coverage_and_none_is_pending():
    before = pl.DataFrame({"score": [1, 2, 4, 9] * 25, "outcome": [1, 3, 2, 8] * 25})
    report = compare(before, before.with_columns(pl.col("outcome").replace(8, None)), **ROLES)
    assert row(report, "model", "mse").value == pytest.approx(5 / 3)
    assert row(report, "model", "coverage").value == 0.75
    for current in (before.with_columns(outcome=None), before.drop("outcome")):
        report = compare(before, current, **ROLES)
        assert (report.status, row(report, "model", "mse").status) == ("OK", "PENDING")


def test_a_constant_score_has_no_ic_and_alerts():
    found = row(monitor(since(ranked(), 237, "score", 0.5), **PANEL, **ROLES), "model", "ic")
    assert (found.value, found.status) == (None, "ALERT")
    assert "constant" in found.reason


def test_performance_is_judged_on_the_latest_window_with_outcomes():
    report = monitor(since(ranked(0.3), 280, "outcome", None), window=20, **PANEL, **ROLES)
    assert report.windows["performance"].end == str(day(279))
    assert row(report, "model", "ic").status == "OK"
    assert report.timeline.filter(metric="ic")["status"][-1] == "PENDING"


@pytest.mark.parametrize("policy", ["fixed", "calibrated"])
def test_a_decayed_classifier_alerts(policy):
    report = compare(classified(0, 3000), classified(1, 3000, noise=3), policy=policy, **ROLES)
    assert {
        row(report, "model", name).status for name in ("auc", "log_loss", "brier", "accuracy")
    } == {"ALERT"}


def test_a_collapse_in_the_last_periods_alerts_with_its_onset():
    frame = ranked(np.repeat([0.3, -0.3], [295, 5]), entities=200)
    found = row(monitor(frame, **PANEL, **ROLES), "model", "level")
    assert (found.status, found.onset.at) == ("ALERT", str(day(295)))


def test_a_noisy_row_says_what_it_could_see():
    found = row(monitor(ranked(daily_sd=0.3, horizon=5), **PANEL, **ROLES), "model", "ic")
    assert found.status == "PENDING"
    assert found.detectable == pytest.approx((found.expected or found.baseline) - found.alert)
    assert "too noisy" in found.reason
    assert "that takes" in found.reason


def test_the_positive_class_is_asked_for_when_it_is_not_plain():
    table = classified(0).with_columns(
        pl.col("outcome").replace_strict({True: "left", False: "stayed"})
    )
    with pytest.raises(dg.InputError, match="--positive"):
        compare(table, table, **ROLES)
    assert row(compare(table, table, positive="left", **ROLES), "model", "auc").value > 0.6


@pytest.mark.parametrize("keys", [["day", "entity"], ["n"]])
def test_late_outcomes_turn_pending_into_a_verdict(tmp_path, keys):
    frame = ranked().with_row_index("n")
    before, now = frame[:8000], frame[8000:]
    now.select(*keys, "outcome").reverse().write_csv(tmp_path / "late.csv")
    options = PANEL | ROLES | {"id": "n" if keys == ["n"] else None}
    joined = compare(before, now.drop("outcome"), outcomes=tmp_path / "late.csv", **options)
    assert values(joined) == pytest.approx(values(compare(before, now, **options)))


def test_conflicting_late_outcomes_are_refused(tmp_path):
    frame = ranked()
    frame.select("day", "outcome").write_parquet(tmp_path / "late.parquet")
    with pytest.raises(dg.InputError, match="different outcomes"):
        compare(frame, frame, time="day", outcomes=tmp_path / "late.parquet", **ROLES)


@pytest.mark.parametrize("lag", [20, 33, 70])
def test_a_decay_shows_however_far_the_outcomes_lag(lag):
    frame = ranked(np.repeat([0.3, -0.3], [370 - lag, 30 + lag]), 400)
    report = monitor(since(frame, 400 - lag, "outcome", None), outcome_delay=lag, **PANEL, **ROLES)
    found = row(report, "model", "ic")
    assert (found.status, found.onset.at) == ("ALERT", str(day(370 - lag)))
    assert report.timeline["start"].n_unique() == 5


@pytest.mark.parametrize("months", [6, 36])
def test_a_fall_to_a_coin_flip_alerts_on_a_short_history(months):
    parts = [
        classified(n, 3000, 1 if n < months - 1 else 99).with_columns(t=n) for n in range(months)
    ]
    assert monitor(pl.concat(parts), time="t", window=1, **ROLES).status == "ALERT"


def test_a_late_outcome_that_is_missing_erases_nothing(tmp_path):
    table = classified(0).with_columns(
        n=pl.format("0{}", pl.int_range(800) % 400)
        + pl.int_range(800).floordiv(400).cast(pl.String)
    )
    table.select("n", outcome=pl.when(pl.int_range(800) % 2 == 0).then("outcome")).write_csv(
        tmp_path / "late.csv", null_value="NA"
    )
    joined = compare(table, table, id="n", outcomes=tmp_path / "late.csv", **ROLES)
    assert values(joined) == values(compare(table, table, id="n", **ROLES))
