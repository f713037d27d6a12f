"""`compare`: roles, the fixed policy, awkward inputs and the result."""

import dataclasses
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tables import compare, day, panel, plain, problems, row

import driftgauge as dg


def shifted(by, rows=5000):
    return plain(0, rows), plain(1, rows).with_columns(pl.col("x") + by)


@pytest.mark.parametrize(
    ("shift", "status", "watch"),
    [(0, "OK", 0.1), (0.1, "OK", 0.02), (0.2, "WATCH", 0.02), (0.6, "ALERT", 0.02)],
)
def test_the_fixed_policy_is_the_convention(shift, status, watch):
    found = row(compare(*shifted(shift), policy="fixed"), "x")
    assert (found.status, found.fixed_status) == (status, status)
    assert (found.baseline, found.watch, found.alert) == (0, watch, 0.25)


def test_the_score_has_no_test_clause():
    assert row(compare(*shifted(0.2), policy="fixed", score="x"), "x").status == "OK"


@pytest.mark.parametrize(("rows", "status"), [(5, "OK"), (20, "WATCH"), (60, "ALERT")])
def test_the_missing_rate_is_judged_in_points(rows, status):
    current = plain(1).with_columns(pl.when(pl.int_range(1000) >= rows).then("x"))
    assert row(compare(plain(0), current, policy="fixed"), "x", "missing_rate").status == status


@pytest.mark.parametrize("bounds", [{"x": {"psi_alert": 9}}, "X.psi_alert=9"])
def test_a_bound_for_one_column_leaves_the_general_one_to_the_others(bounds):
    report = compare(*shifted(0.6), policy="fixed", psi_alert=0.3, bounds=bounds)
    assert [row(report, name).alert for name in ("x", "size", "colour")] == [9, 0.3, 0.3]


def test_a_watch_bound_that_is_set_lifts_the_test_clause():
    assert compare(*shifted(0.3), policy="fixed", bounds="x.psi_watch=0.2").status == "OK"


def test_drift_outside_the_key_features_is_watch_at_most():
    before, now = shifted(1)
    assert compare(before, now, key=["x"]).status == "ALERT"
    report = compare(before, now, key=["size"])
    assert (report.status, row(report, "x").status) == ("WATCH", "ALERT")
    assert compare(before, now.drop("colour"), key=["size"]).status == "BROKEN"


def test_every_statistic_is_reported_and_equals_the_plain_function():
    before, now = shifted(0.3, 700)
    report = compare(before, now)
    for column, metrics in {"x": ["ks", "wasserstein"], "colour": ["chi_square"]}.items():
        for metric in ["psi", "jensen_shannon", *metrics]:
            expected = getattr(dg.metrics, metric)(before[column], now[column])
            assert row(report, column, metric).value == expected.value
    mean = row(report, "x", "mean")
    assert (mean.baseline, mean.value) == pytest.approx((before["x"].mean(), now["x"].mean()))
    outside = ~now["x"].is_between(before["x"].min(), before["x"].max())
    assert row(report, "x", "out_of_range").value == outside.mean()
    assert sum(report.histograms[0].contribution) == pytest.approx(row(report, "x").value)


@pytest.mark.parametrize("policy", ["fixed", "calibrated"])
class TestEdges:
    @pytest.mark.parametrize(("value", "statuses"), [(5, {"OK"}), (100, {"ALERT", "BROKEN"})])
    def test_constant_columns(self, policy, value, statuses):
        assert compare({"x": [5] * 200}, {"x": [value] * 200}, policy=policy).status in statuses

    def test_a_tiny_shift_in_a_million_rows_is_ok(self, policy):
        values = np.random.default_rng(0).normal(size=1_000_000)
        report = compare({"x": values}, {"x": values + 0.01}, policy=policy)
        assert report.status == "OK"
        assert row(report, "x", "ks").p_value < 1e-6

    @pytest.mark.parametrize("rows", [200, 5000])
    def test_a_few_wild_values_alert(self, policy, rows):
        before, now = np.random.default_rng(0).normal(size=(2, rows))
        now[: rows * 6 // 100] += 1e6
        assert compare({"x": before}, {"x": now}, policy=policy).status == "ALERT"


@pytest.mark.parametrize("rows", [300, 1000, 10_000])
def test_many_equally_likely_levels_do_not_alert(rows):
    before, now = np.random.default_rng(0).choice([f"l{n}" for n in range(300)], (2, rows))
    assert compare({"x": before}, {"x": now}, categorical="x").status == "OK"


@pytest.mark.parametrize("suffix", ["json", "html", "png", "csv"])
def test_infinities_are_counted_and_every_output_renders(tmp_path, suffix):
    values = plain(1)["x"].to_numpy().copy()
    values[:3] = np.nan, np.inf, -np.inf
    report = compare(plain(0), plain(1).with_columns(x=values), score="x")
    assert "1 missing and 2 infinite" in row(report, "x", "missing_rate").reason
    report.save(tmp_path / f"report.{suffix}")
    assert (tmp_path / f"report.{suffix}").stat().st_size


def test_an_excluded_column_changes_nothing():
    before, now = (side.to_pandas().assign(junk=None) for side in shifted(0.3))
    untouched = now.copy()
    assert_frame_equal(compare(before, now, exclude=["junk"]).checks, compare(*shifted(0.3)).checks)
    assert now.equals(untouched)


def test_ids_dates_and_calendar_parts_are_noted_and_not_judged():
    frame = panel(periods=200).with_row_index("n").drop("entity")
    frame = frame.with_columns(ref=pl.format("r{}", "n"), month=pl.col("day").dt.month())
    before, now = frame.filter(pl.col("day") < day(100)), frame.filter(pl.col("day") >= day(100))
    report = compare(before, now)
    assert set(report.checks["subject"]) == {"x0", "x1", "x2", "features"}
    assert "Not judged (id-like): n, ref." in report.notes
    assert row(compare(before, now, features=["n"]), "n").status == "ALERT"


def test_headers_match_whatever_their_case_and_order():
    before, now = shifted(0)
    assert compare(before, now.select(Colour="colour", X="x", SIZE="size")).status == "OK"


@pytest.mark.parametrize("name", ["<script>", "[red]x", "=1+1", "$a_b$", "^a.*$", 'a"b', "*"])
@pytest.mark.parametrize("role", ["key", "time", "entity", "score", "outcome", "by"])
def test_any_name_is_just_a_name(name, role):
    frame = (
        panel(periods=60)
        .with_columns(g=pl.col("entity") % 2)
        .sample(fraction=1, shuffle=True, seed=0)
    )
    options = {
        "time": "day",
        "entity": "entity",
        "score": "x1",
        "outcome": "x2",
        "key": "x0",
        "by": "g",
    }
    expected = dg.monitor(frame, explain=False, **options)
    report = dg.monitor(
        frame.rename({options[role]: name}), explain=False, **options | {role: name}
    )
    assert report.checks["value"].to_list() == expected.checks["value"].to_list()


def test_segments_show_where_a_change_sits():
    before, now = plain(0, 6000), plain(1, 6000)
    now = now.with_columns(pl.col("x") + 0.8 * (pl.col("colour") == "red"))
    now = now.with_columns(
        colour=pl.when(pl.int_range(6000) < 5).then(pl.lit("rare")).otherwise("colour")
    )
    report = compare(before, now, by="colour")
    statuses = {name: row(report, "x", segment=name).status for name in ("red", "green", None)}
    assert statuses == {"red": "ALERT", "green": "OK", None: "WATCH"}
    assert row(report, "colour", "rows", "rare").status is None


def test_too_many_segments_are_refused():
    with pytest.raises(dg.InputError, match="Too many segments"):
        compare(*shifted(0), by="x")


def test_the_result_is_frozen_and_strict_json():
    report = compare(plain(0), plain(1).drop("size"))
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.policy = "fixed"
    document = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert {"format", "status", "policy", "windows", "feed", "checks", "diagnosis"} <= set(document)
    assert document["windows"]["reference"]["rows"] == 1000
    assert report.feed.row(0)[:3] == ("size", "missing_column", "BROKEN")
    assert problems(report) == {("size", "missing_column", "BROKEN")}
    assert any("independent" in note for note in report.notes)


def test_weights_are_handed_over_in_the_reference_order(tmp_path):
    before, now = shifted(0.7, 2000)
    compare(before, now, weights=tmp_path / "w.parquet")
    weights = pl.read_parquet(tmp_path / "w.parquet")["weight"]
    assert np.average(before["x"], weights=weights) == pytest.approx(now["x"].mean(), abs=0.15)
