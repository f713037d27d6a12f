"""A feature counts by what the model does with it, and a bug is told from a change in the world."""

import numpy as np
import polars as pl
import pytest
from tables import compare, day, monitor, row, since

import driftgauge as dg
from benchmarks.simulate import persistent

ROLES = {"time": "day", "score": "score"}
A, B, ROW = pl.col("a"), pl.col("b"), pl.int_range(pl.len())
DAYS, LAST = 228, 200


def inputs(seed=0):
    """`a`, `b` and `c` follow one factor. `idle` is apart, and the model ignores it."""
    rng, rows = np.random.default_rng(seed), DAYS * 30
    factor = np.repeat(0.5 * persistent(rng, DAYS, 0.7), 30) + rng.normal(size=rows)
    columns = {name: factor + 0.3 * rng.normal(size=rows) for name in "abc"}
    days = pl.Series([day(each) for each in range(DAYS)]).gather(np.arange(rows) // 30)
    return pl.DataFrame({"day": days, **columns, "idle": rng.normal(size=rows)})


def scored(frame):
    return frame.with_columns(score=A + 0.5 * B.abs() - 0.6 * pl.col("c"))


def judge(frame, route="table", **options):
    before, now = (
        frame.filter(test) for test in (pl.col("day") < day(144), pl.col("day") >= day(LAST))
    )
    if route == "monitor":
        return monitor(frame, reference=(day(0), day(143)), window=28, **ROLES, **options)
    if route == "snapshot":
        return compare(dg.snapshot(before, **ROLES), now, **options)
    return compare(before, now, **ROLES, **options)


def changed(**columns):
    now = pl.col("day") >= day(LAST)
    cells = {name: pl.when(now).then(value).otherwise(name) for name, value in columns.items()}
    return scored(inputs().with_columns(**cells))


ROUTES = pytest.mark.parametrize("route", ["table", "snapshot", "monitor"])
BUGS = {
    "a default": ({"a": pl.when(ROW % 4 == 0).then(0.0).otherwise(A)}, "spike"),
    "a cap": ({"a": A.clip(upper_bound=0.5)}, "spike"),
    "a sign": ({"a": -A}, "agreement"),
    "a unit": ({"a": 2.5 * A}, "agreement"),
    "a swap": ({"a": pl.col("idle"), "idle": A}, "agreement"),
    "a lag": ({"a": A.shift(30)}, "agreement"),
    "the last days": (
        {"a": pl.when(pl.col("day") >= day(DAYS - 3)).then(-A).otherwise(A)},
        "agreement",
    ),
}


@ROUTES
def test_untouched_rows_are_ok_and_each_feature_has_its_importance(route):
    report = judge(changed(), route)
    assert report.status == "OK"
    shares = {name: row(report, name).importance for name in ("a", "b", "c", "idle")}
    assert sum(shares.values()) == pytest.approx(1, abs=0.01)
    assert shares["a"] > shares["c"] > shares["b"] > 0.01 > shares["idle"]


@ROUTES
@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_in_one_column_is_blamed_on_the_pipeline(bug, route):
    columns, metric = BUGS[bug]
    report = judge(changed(**columns), route)
    assert row(report, "a", metric).status == "ALERT"
    assert report.diagnosis.cause == "suspect_pipeline"
    assert "'a'" in report.diagnosis.response


@ROUTES
def test_a_score_that_no_longer_follows_from_the_features_is_a_bug(route):
    report = judge(since(changed(), LAST, "score", pl.col("score").shuffle(0)), route)
    assert row(report, "score", "agreement").status == "ALERT"
    assert report.diagnosis.cause == "suspect_pipeline"


@pytest.mark.parametrize("move", [lambda x: x + 2, lambda x: 3 * x], ids=["centre", "spread"])
def test_columns_that_move_together_are_the_world(move):
    report = judge(changed(**{name: move(pl.col(name)) for name in "abc"}), explain=True)
    assert (report.status, report.diagnosis.cause) == ("ALERT", "covariate_shift")


@ROUTES
def test_a_feature_that_the_model_ignores_is_watch_at_most(route):
    frame = changed(idle=pl.col("idle") + 3)
    report = judge(frame, route)
    assert (report.status, row(report, "idle").fixed_status) == ("WATCH", "ALERT")
    assert "hardly uses it" in row(report, "idle").reason
    assert judge(frame, route, key="idle").status == "ALERT"


def test_a_slight_feature_counts_once_its_move_shifts_the_score():
    frame = since(inputs(), LAST, "idle", pl.col("idle") + 3)
    report = judge(frame.with_columns(score=A + 0.15 * pl.col("idle")))
    found = row(report, "idle")
    assert (found.importance < 0.05, found.status) == (True, "ALERT")


def test_every_feature_counts_where_they_explain_little_of_the_score():
    noise = np.random.default_rng(1).normal(size=DAYS * 30)
    found = row(judge(changed(idle=pl.col("idle") + 3).with_columns(score=A + 3 * noise)), "idle")
    assert (found.importance, found.status) == (None, "ALERT")


def test_rounded_values_that_pile_up_in_a_calm_spell_are_no_spike():
    rng = np.random.default_rng(0)
    before, calm = rng.normal(0, 15, 5000).round(), rng.normal(0, 1.5, 500).round()
    assert row(compare({"x": before}, {"x": calm}), "x", "spike").status == "OK"


def test_a_snapshot_of_fifty_columns_is_under_a_megabyte(tmp_path):
    rng = np.random.default_rng(0)
    at = np.datetime64("2024-01-01") + np.arange(20_000) * np.timedelta64(30, "m").astype("m8[ms]")
    values = rng.normal(size=(len(at), 50)) + rng.normal(size=(len(at), 1))
    values += (
        np.sin(np.arange(len(at)) / 48 * 2 * np.pi)[:, None]
        + np.sin(np.arange(len(at)) / 2790)[:, None]
    )
    frame = pl.DataFrame(values).with_columns(at=at, score=values[:, :5].sum(axis=1))
    dg.snapshot(frame, time="at", score="score").save(tmp_path / "a.snapshot")
    assert (tmp_path / "a.snapshot").stat().st_size < 1_000_000


@ROUTES
def test_leaving_out_an_idle_feature_keeps_the_other_checks(route):
    frame = since(changed(), LAST, "score", pl.col("score").shuffle(0))
    assert row(judge(frame, route, exclude="idle"), "score", "agreement").status == "ALERT"


def test_what_rests_on_a_feature_that_was_left_out_is_not_judged():
    report = judge(changed(), "snapshot", exclude="a")
    assert (report.status, "agreement" in report.checks["metric"]) == ("OK", False)
    assert any("left out: 'b', 'c', 'score'" in note for note in report.notes)
