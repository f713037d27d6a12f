import numpy as np
import polars as pl
import pytest

import driftgauge as dg
from benchmarks.simulate import persistent


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def correlated(rng, rows, correlation):
    a, b, c = rng.normal(size=(3, rows))
    return pl.DataFrame({"a": a, "b": correlation * a + np.sqrt(1 - correlation**2) * b, "c": c})


def joint(report):
    return next((row for row in report.rows if row.role == "joint"), None)


@pytest.mark.parametrize("explain", [True, False])
def test_a_flipped_correlation_is_an_alert_that_points_to_a_sign(rng, explain):
    report = dg.compare(correlated(rng, 2000, 0.7), correlated(rng, 2000, -0.7), explain=explain)
    row = joint(report)
    assert {each.subject for each in report.flagged} == {"features", "a", "b"}
    assert (row.status, row.fixed_status) == ("ALERT", "ALERT")
    assert row.value == pytest.approx(1.37, abs=0.06)
    assert "'a' and 'b'" in row.reason
    assert report.diagnosis.cause == "suspect_pipeline"


def test_shifts_of_single_features_are_not_joint(rng):
    current = correlated(rng, 2000, 0.7).with_columns(pl.col("a").exp(), pl.col("b") * 3 + 1)
    assert joint(dg.compare(correlated(rng, 2000, 0.7), current)).status == "OK"


def test_levels_and_extremes_count(rng):
    for change in (
        lambda sign: pl.when(sign * pl.col("a") > 0).then(pl.lit("up")).otherwise(pl.lit("down")),
        lambda sign: pl.col("c") + sign * (pl.col("a") ** 2 - 1),
    ):
        sides = (correlated(rng, 1500, 0).with_columns(c=change(sign)) for sign in (1, -1))
        assert joint(dg.compare(*sides)).status == "ALERT"


def test_one_feature_has_no_joint_row(rng):
    assert joint(dg.compare(*(correlated(rng, 200, 0).select("a") for _ in range(2)))) is None


def test_small_wide_tables_are_quiet_only_when_calibrated(rng):
    sides = [pl.DataFrame(rng.normal(size=(120, 40))) for _ in range(2)]
    row = joint(dg.compare(*sides))
    assert (row.status, row.fixed_status) == ("OK", "ALERT")
    assert joint(dg.compare(*sides, policy="fixed")).status == "ALERT"


@pytest.mark.parametrize("phi", [0.5, 0.97])
def test_features_common_to_all_entities_are_quiet(rng, phi):
    day, entity = np.indices((360, 10)).reshape(2, -1)
    for _ in range(3):
        rows = {f"x{place}": persistent(rng, 360, phi)[day] for place in range(6)}
        rows = pl.DataFrame(rows | {"day": day, "id": entity})
        assert joint(dg.compare(rows[:3000], rows[3000:], time="day", entity="id")).status == "OK"


def test_a_change_inside_the_window_is_dated(rng):
    rows = pl.concat([correlated(rng, 50 * 170, 0.7), correlated(rng, 50 * 30, -0.7)])
    rows = rows.with_columns(day=pl.int_range(pl.len()) // 50)
    row = joint(dg.monitor(rows, time="day", window=50))
    assert row.status == "ALERT"
    assert abs(row.onset.at - 170) <= 1


@pytest.mark.parametrize(("key", "status"), [("a,b", "ALERT"), ("b", "ALERT"), ("c", "WATCH")])
def test_a_flipped_correlation_alerts_if_a_key_feature_is_in_it(key, status):
    def table(seed, sign):
        a, noise, c = np.random.default_rng(seed).normal(size=(3, 2000))
        return pl.DataFrame({"a": a, "b": sign * 0.8 * a + 0.6 * noise, "c": c})

    assert dg.compare(table(0, 1), table(1, -1), key=key).status == status
