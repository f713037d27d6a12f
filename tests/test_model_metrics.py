"""The metrics that `--metrics` can name, the defaults, and hard limits."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk
from tables import PANEL, compare, day, monitor, row

import driftgauge as dg
from benchmarks import simulate
from driftgauge.table import chunks, source

ROLES = {"score": "p", "outcome": "y"}
CLASSES = ["bird", "cat", "dog"]
PROBABILITIES = [f"p_{name}" for name in CLASSES]


def binary(seed, rows=1500, base=-1.0):
    rng = np.random.default_rng(seed)
    p = expit(base + rng.normal(size=rows))
    return pl.DataFrame({"p": p.round(2 + seed % 2 * 6), "y": rng.random(rows) < p})


def regression(seed, rows=1500):
    rng = np.random.default_rng(seed)
    p = rng.gamma(4, 10, rows)
    return pl.DataFrame({"p": p, "y": p + rng.normal(1, 8, rows)})


def multiclass(seed, rows=1500, shares=(-2.5, 0, 0)):
    rng = np.random.default_rng(seed)
    p = softmax(2.5 * rng.normal(size=(rows, 3)) + shares, axis=1)
    y = np.array(CLASSES)[(rng.random((rows, 1)) > p.cumsum(axis=1)[:, :2]).sum(axis=1)]
    return pl.DataFrame(p, PROBABILITIES).with_columns(y=y)


def labelled(frame):
    return frame.select("y", p=np.array(CLASSES)[frame[PROBABILITIES].to_numpy().argmax(axis=1)])


def values(report):
    rows = (r for r in report.rows if r.role == "performance")
    return {r.metric: r.value for r in rows if r.metric not in ("coverage", "level")}


@pytest.fixture(params=["table", "snapshot", "chunks"])
def measured(request, monkeypatch):
    def measure(before, now, names, **roles):
        if request.param == "snapshot":
            return values(compare(dg.snapshot(before, **roles), now, metrics=names))
        if request.param == "chunks":
            monkeypatch.setattr(source, "MEMORY_CELLS", 0)
            monkeypatch.setattr(chunks, "CHUNK_ROWS", range(700, 701))
            before, now = before.lazy(), now.lazy()
        return values(compare(before, now, metrics=names, **roles))

    measure.tolerance = 5e-3 if request.param == "chunks" else 1e-9
    return measure


@pytest.mark.parametrize("seed", range(2))
def test_binary_metrics_equal_scikit_learn_s(seed, measured):
    p, y = (each.to_numpy() for each in binary(seed))
    expected = {
        "gini": 2 * sk.roc_auc_score(y, p) - 1,
        "pr_auc": sk.average_precision_score(y, p),
        "calibration": y.sum() / p.sum(),
        "precision": sk.precision_score(y, p >= 0.3),
        "recall": sk.recall_score(y, p >= 0.3),
        "f1": sk.f1_score(y, p >= 0.3),
        "flag_rate": np.mean(p >= 0.3),
    }
    found = measured(binary(9), binary(seed), list(expected), threshold=0.3, **ROLES)
    assert found == pytest.approx(expected, abs=measured.tolerance)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression_metrics_equal_scikit_learn_s(offset, measured):
    before, now = (regression(seed).select(pl.all() + offset) for seed in (9, 0))
    p, y = (each.to_numpy() for each in now)
    expected = {
        "rmse": sk.root_mean_squared_error(y, p),
        "r2": sk.r2_score(y, p),
        "bias": np.mean(p - y),
        "wape": np.abs(p - y).sum() / np.abs(y).sum(),
    }
    found = measured(before, now, list(expected), **ROLES)
    assert found == pytest.approx(expected, abs=measured.tolerance)


@pytest.mark.parametrize("seed", range(2))
def test_multiclass_metrics_equal_scikit_learn_s(seed, measured):
    now = multiclass(seed)
    p, (y, said) = now[PROBABILITIES].to_numpy(), labelled(now)
    recalls = zip(CLASSES, sk.recall_score(y, said, average=None), strict=True)
    expected = {
        "accuracy": sk.accuracy_score(y, said),
        "macro_f1": sk.f1_score(y, said, average="macro"),
        "log_loss": sk.log_loss(y, p),
        "auc": sk.roc_auc_score(y, p, multi_class="ovr"),
    }
    found = measured(multiclass(9), now, [*expected, "recall"], score=PROBABILITIES, outcome="y")
    expected |= {f"recall[{name}]": value for name, value in recalls}
    assert found == pytest.approx(expected, abs=measured.tolerance)


@pytest.mark.parametrize("digits", [0, 9])
def test_ranking_metrics_are_means_over_periods(digits):
    frame = simulate.ranking(np.random.default_rng(0), np.full(30, 0.3), entities=40)
    frame = frame.with_columns((pl.col("score") / pl.col("score").std()).round(digits))
    report = compare(frame, frame, **PANEL, score="score", outcome="outcome", metrics="ndcg,spread")
    periods = [each["score", "outcome"].to_numpy().T for each in frame.partition_by("day")]
    ndcg = np.mean([sk.ndcg_score([y - y.min()], [s]) for s, y in periods])
    assert values(report)["ndcg"] == pytest.approx(ndcg)
    if digits:
        ordered = [y[s.argsort()] for s, y in periods]
        assert values(report)["spread"] == pytest.approx(np.mean([y[-8:] - y[:8] for y in ordered]))


def test_the_defaults_follow_the_task_and_the_threshold():
    usual = {"auc", "log_loss", "brier", "accuracy"}
    sides = binary(0), binary(2)
    assert set(values(compare(*sides, policy="fixed", **ROLES))) == usual
    assert set(values(compare(*sides, **ROLES))) == usual | {"calibration", "flag_rate"}
    assert {"precision", "recall"} < set(values(compare(*sides, threshold=0.3, **ROLES)))
    assert set(values(compare(regression(0), regression(1), **ROLES))) == {"mse", "mae", "bias"}


def test_more_metrics_bring_no_more_false_alarms():
    names = "auc,gini,pr_auc,log_loss,brier,calibration,accuracy,precision,recall,f1,flag_rate"
    sides = ((binary(seed + 100, 4000, -4), binary(seed, 300, -4)) for seed in range(1, 80, 2))
    reports = [compare(*each, threshold=0.08, metrics=names, **ROLES) for each in sides]
    assert sum(report.status == "ALERT" for report in reports) <= 2


@pytest.mark.parametrize("outcomes", [True, False])
def test_scores_capped_under_the_threshold_alert(outcomes):
    now = binary(3, 20_000, -4).with_columns(pl.col("p").clip(upper_bound=0.079))
    now = now if outcomes else now.with_columns(y=None)
    report = compare(binary(1, 20_000, -4), now, threshold=0.08, **ROLES)
    assert row(report, "model", "recall" if outcomes else "flag_rate").status == "ALERT"


@pytest.mark.parametrize("factor", [0.4, 2.2])
def test_calibration_and_bias_go_wrong_either_way(factor):
    now = binary(3, 9000, -3).with_columns((pl.col("p") * factor).clip(0, 1))
    found = row(compare(binary(1, 9000, -3), now, **ROLES), "model", "calibration")
    assert (found.status, found.value < found.baseline) == ("ALERT", factor > 1)
    shifted = regression(1).with_columns(pl.col("p") + 10 * np.log(factor))
    assert row(compare(regression(0), shifted, **ROLES), "model", "bias").status == "ALERT"


def test_a_bias_that_is_mended_is_no_decay():
    before = regression(0).with_columns(pl.col("p") + 10)
    assert row(compare(before, regression(1), **ROLES), "model", "bias").status == "OK"


def test_a_rare_class_that_is_never_predicted_again_is_named_and_dated(tmp_path):
    frame = labelled(multiclass(0, 30_000, (-5, 0, 0)))
    frame = frame.with_columns(
        day=pl.Series([day(n) for n in range(150)]).gather(np.arange(30_000) // 200)
    )
    lost = (
        pl.when(pl.col("day") >= day(130)).then(pl.col("p").replace("bird", "cat")).otherwise("p")
    )
    report = monitor(frame.with_columns(p=lost), time="day", window=25, explain=True, **ROLES)
    found = row(report, "model", "recall[bird]")
    assert (found.status, found.onset.at) == ("ALERT", str(day(130)))
    assert "Recall of 'bird'" in str(report)
    report.save(tmp_path / "page.html")
    assert "Rolling recall of" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("policy", ["fixed", "calibrated"])
def test_a_missed_requirement_is_an_alert(policy):
    options = {"threshold": 0.3, "policy": policy} | ROLES
    assert compare(binary(0), binary(0), require="auc>=0.6,f1>0.3", **options).status == "OK"
    report = compare(binary(0), binary(0), require="auc>=0.9, f1>=0.3, brier<0.01", **options)
    assert {found.metric for found in report.flagged} == {"auc", "brier"}
    assert (report.status, row(report, "model", "auc").alert) == ("ALERT", 0.9)
    assert row(report, "model", "f1").status == "OK"


def test_a_requirement_waits_for_outcomes():
    report = compare(binary(0), binary(2).with_columns(y=None), require="auc>=0.9", **ROLES)
    assert row(report, "model", "auc").status == "PENDING"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "recal"}, "Did you mean 'recall'"),
        ({"require": "rmse<3"}, "binary model has no 'rmse'"),
        ({"require": "auc=0.7"}, "like auc>=0.7"),
        ({"metrics": "recall"}, "needs a --threshold"),
        ({"metrics": "brier"}, "needs scores from 0 to 1"),
    ],
)
def test_a_metric_that_cannot_be_had_is_an_error(options, message):
    points = binary(0).with_columns(pl.col("p") * 900)
    with pytest.raises(dg.InputError, match=message):
        compare(points, points, **ROLES, **options)
