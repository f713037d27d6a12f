"""A feature counts by what the model does with it, and a bug is told from a change in the world."""

import numpy as np
import polars as pl
import pytest
from days import by_day, last, noise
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


def moved(frame, **columns):
    for name, value in columns.items():
        frame = since(frame, LAST, name, value)
    return frame


def test_a_small_move_of_an_ignored_feature_is_ok():
    found = row(judge(changed(idle=pl.col("idle") + 0.28)), "idle")
    assert (found.status, found.fixed_status) == ("OK", "WATCH")


def test_an_important_feature_counts_though_its_effect_keeps_its_size():
    frame = moved(inputs(), idle=pl.col("idle").sign() + 0.1 * A)
    assert row(judge(frame.with_columns(score=A + pl.col("idle"))), "idle").status == "ALERT"


def test_an_ignored_feature_counts_when_the_score_moves_unexplained():
    frame = moved(changed(idle=pl.col("idle") + 3), score=pl.col("score") + 1)
    assert row(judge(frame), "idle").status == "ALERT"


def test_a_score_that_is_explained_roughly_may_move_a_little_unexplained():
    frame = inputs().with_columns(score=A + 0.8 * pl.Series(noise(DAYS, 30, 1).ravel()))
    frame = moved(frame, idle=pl.col("idle") + 3, score=pl.col("score") + 0.4)
    assert row(judge(frame), "idle").status == "WATCH"


def test_a_default_in_a_slight_feature_counts_by_its_whole_effect():
    frame = moved(inputs(), idle=pl.when(ROW % 4 == 0).then(0.0).otherwise("idle"))
    found = row(judge(frame.with_columns(score=A + 0.21 * pl.col("idle"))), "idle", "spike")
    assert (found.importance < 0.05, found.status) == (True, "ALERT")


def test_a_slight_effect_is_not_carried_on_past_the_range():
    frame = inputs().with_columns(score=A + 0.02 * pl.col("idle"))
    assert row(judge(moved(frame, idle=pl.col("idle") + 50)), "idle").status == "WATCH"


def test_a_column_that_shrinks_alone_is_a_bug():
    assert row(judge(changed(a=0.3 * A)), "a", "agreement").status == "ALERT"


def pair(rows, seed, error=0.3):
    a, other = noise(2, rows, seed)
    return pl.DataFrame({"a": a, "b": a + error * other})


def test_a_sure_but_small_rise_in_the_error_is_ok():
    assert row(compare(pair(5000, 0), pair(5000, 1, 0.35)), "b", "agreement").status == "OK"


def test_the_error_of_a_small_window_may_be_large_by_chance():
    rng = np.random.default_rng(3)
    columns = (rng.normal(size=rows) for rows in (2000, 20))
    sides = ({"a": a, "b": a + 0.2 * rng.standard_t(3, len(a))} for a in columns)
    assert row(compare(*sides, min_rows=20), "b", "agreement").status == "OK"


def test_a_reference_of_one_window_allows_a_larger_error():
    a, error = noise(56, 50), 0.3 * noise(56, 50, 1)
    error[-28:] *= 1.8
    assert row(last(by_day(a=a, b=a + error), 28), "b", "agreement").status == "OK"


def test_a_column_that_only_the_calendar_predicts_is_not_followed_by_chance():
    weekend = 3.0 * (np.arange(112) % 7 > 4)[:, None]
    weekend[-28:] = np.roll(weekend[-28:], 3)
    frame = by_day(a=weekend + noise(112, 30, [0, 0]), b=noise(112, 30, [0, 1]))
    assert row(last(frame, 28), "a", "agreement").status == "ALERT"


def test_a_few_wild_rows_break_no_agreement():
    now = pair(1000, 1, 0.1).with_columns(B + 30 * (ROW < 5))
    assert row(compare(pair(2000, 0, 0.1), now), "b", "agreement").status == "OK"


def test_rounding_breaks_no_identity():
    before, now = (pair(2000, seed, 0) for seed in range(2))
    assert row(compare(before, now.with_columns(B.round(2))), "b", "agreement").status == "OK"


def test_columns_that_are_hardly_related_have_no_agreement():
    assert "agreement" not in compare(pair(2000, 0, 3), pair(2000, 1, 3)).checks["metric"]


def test_a_sorted_file_has_the_same_agreement():
    before, now = pair(2000, 0, 1), pair(2000, 1, 1)
    values = (row(compare(each, now), "b", "agreement").value for each in (before, before.sort(B)))
    assert next(values) == pytest.approx(next(values))


def test_a_score_that_follows_the_features_a_little_less_is_ok():
    before, now = (each.rename({"b": "score"}) for each in (pair(3000, 0), pair(3000, 1, 0.6)))
    assert row(compare(before, now, score="score"), "score", "agreement").status == "OK"


def test_a_random_score_alerts_however_its_fit_has_wandered():
    a, rough = noise(125, 100), 0.7 * (np.arange(125) // 10 % 2)[:, None]
    score = a + (0.05 + rough) * noise(125, 100, 1)
    score[-5:] = noise(5, 100, 2)
    report = last(by_day(a=a, score=score), 5, score="score")
    assert row(report, "score", "agreement").status == "ALERT"


def test_a_handful_of_scores_has_no_agreement():
    before, now = (pair(rows, 0).rename({"b": "score"}) for rows in (1000, 8))
    assert "agreement" not in compare(before, now, score="score", min_rows=5).checks["metric"]


def test_a_score_that_the_features_hardly_explain_has_no_agreement():
    sides = (pair(1000, seed, 3).rename({"b": "score"}) for seed in range(2))
    assert "agreement" not in compare(*sides, score="score").checks["metric"]


def test_too_few_rows_for_the_features_give_no_importance():
    table = pl.DataFrame(noise(120, 40)).with_columns(score="column_0")
    assert row(compare(table, table, score="score"), "column_1").importance is None


def leaning(rows, lean, seed=0, rough=0.3):
    """Scores of which the feature leaves a part, and outcomes that lean on that part."""
    x, left, error = noise(3, rows, seed)
    score = x + rough * left
    table = {"x": x, "score": score, "outcome": score + lean * left + error}
    return compare(table, table, score="score", outcome="outcome").in_sample


def test_a_sure_but_faint_lean_is_not_in_sample():
    assert leaning(10_000, 0.055) is False


def test_a_chance_lean_in_a_small_reference_is_not_in_sample():
    assert leaning(120, 0, 2) is False


def test_scores_that_the_features_hardly_explain_are_not_cleared_of_being_in_sample():
    assert leaning(2000, 0, rough=3) is None


def test_an_error_that_grows_as_all_columns_spread_is_not_judged():
    report = judge(changed(**{name: 3 * pl.col(name) for name in "abc"}))
    assert row(report, "a", "agreement").status is None


def test_slow_columns_that_only_coincide_have_no_agreement():
    columns = {name: noise(128, 5, [0, place], 3, 0.99) for place, name in enumerate("abcd")}
    assert last(by_day(**columns), 28).checks.filter(subject="a", metric="agreement").is_empty()


def test_a_slow_column_is_not_predicted_by_a_yearly_cycle_that_it_lacks():
    a, b = (noise(393, 5, [0, place], wander=3, phi=0.98) for place in range(2))
    assert "agreement" not in last(by_day(a=a, b=b), 28).checks["metric"]


def test_a_default_in_a_slight_feature_counts_in_an_accurate_model():
    frame = moved(inputs(), idle=pl.when(ROW % 4 == 0).then(0.0).otherwise("idle"))
    frame = frame.with_columns(score=A + 0.08 * pl.col("idle"))
    frame = frame.with_columns(y=pl.col("score") + 0.1 * pl.Series(noise(DAYS, 30, 1).ravel()))
    assert row(judge(frame), "idle", "spike").status == "WATCH"
    assert row(judge(frame, outcome="y"), "idle", "spike").status == "ALERT"


def test_a_few_outcomes_cannot_clear_scores_of_being_in_sample():
    table = pair(1000, 0).select("a", score=B, outcome=pl.when(ROW < 30).then(A))
    assert compare(table, table, score="score", outcome="outcome").in_sample is None


def test_a_column_is_stale_though_an_entity_in_a_hundred_still_changes():
    x = noise(128, 100)
    x[-28:, 1:] = x[-29, 1:]
    report = last(by_day(x=x, entity=np.indices(x.shape)[1]), 28, entity="entity")
    assert [(each.column, each.status) for each in report.findings] == [("x", "BROKEN")]
