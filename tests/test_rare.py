"""Rare things are judged on their own scale, and a difference of rounding is none."""

import numpy as np
import polars as pl
import pytest
from days import by_day, last
from tables import PANEL, compare, monitor, panel, row

import driftgauge as dg

ROWS = 50_000


def flag(rng, share):
    return rng.random(ROWS) < share


def codes(rng, first, second):
    special = rng.choice([0, -1, -2], ROWS, p=[1 - first - second, first, second])
    return np.where(special, special, rng.integers(0, 100, ROWS))


def amount(rng, factor):
    return factor * rng.lognormal(size=ROWS) * flag(rng, 0.08)


CASES = {
    "a flag that dies": (flag, (0.005,), (0.0,)),
    "a rate that grows fivefold": (flag, (0.002,), (0.01,)),
    "codes that trade places": (codes, (0.03, 0.004), (0.004, 0.03)),
    "the rest of a mostly zero amount": (amount, (1,), (3,)),
}


@pytest.mark.parametrize("route", ["table", "snapshot"])
@pytest.mark.parametrize("name", CASES)
def test_a_rare_change_is_flagged(name, route):
    (draw, usual, changed), rng = CASES[name], np.random.default_rng(0)
    before = {"x": draw(rng, *usual)}
    reference = before if route == "table" else dg.snapshot(before)
    assert compare(reference, {"x": draw(rng, *usual)}).status == "OK"
    assert row(compare(reference, {"x": draw(rng, *changed)}), "x", "rare_share").status == "ALERT"


@pytest.mark.parametrize(("before", "now"), [(0.002, 0.01), (0.01, 0.002)])
def test_a_rare_outcome_that_moves_is_flagged(before, now):
    rng = np.random.default_rng(0)
    sides = (
        {"x": rng.normal(size=ROWS), "y": flag(rng, share).astype(int)} for share in (before, now)
    )
    assert row(compare(*sides, outcome="y"), "y", "rare_share").status == "WATCH"


def test_a_level_that_a_small_window_may_well_lack_is_no_change():
    rng = np.random.default_rng(0)
    before = {"x": rng.choice(["a", "b", "c"], 1000, p=[0.5, 0.47, 0.03])}
    assert compare(before, {"x": rng.choice(["a", "b"], 100)}).status == "OK"


def test_a_value_that_lasted_one_day_is_no_code():
    report = monitor(panel(entities=50, phi=0, twist="market-wide columns"), **PANEL)
    assert "rare_share" not in {found.metric for found in report.flagged}


def test_a_tail_is_no_code():
    values = np.random.default_rng(0).normal(0, 8, ROWS).round()
    assert "rare_share" not in compare({"x": values}, {"x": values}).checks["metric"]


@pytest.mark.parametrize("route", ["table", "snapshot"])
@pytest.mark.parametrize("other", [lambda k: k * 0.1, lambda k: (k / 10).astype(np.float32)])
def test_a_difference_of_rounding_is_none(route, other):
    k = np.random.default_rng(0).integers(0, 8, 5000)
    before = pl.DataFrame({"x": k / 10})
    report = compare(before if route == "table" else dg.snapshot(before), {"x": other(k)})
    assert (report.status, row(report, "x").value) == ("OK", 0)


def with_rare(seed=0, rows=300, **shares):
    """Days of a column that is "usual", but for levels with these daily shares."""
    edges = np.cumsum(list(shares.values()), axis=0)[..., None]
    draws = np.random.default_rng(seed).random((edges.shape[1], rows))
    return by_day(x=np.array([*shares, "usual"])[(draws > edges).sum(axis=0)])


def test_a_rare_level_with_spells_on_record_may_have_another():
    share = np.full(228, 0.005)
    share[30:60] = share[120:150] = share[-28:] = 0.05
    assert row(last(with_rare(storm=share), 28), "x", "rare_share").status == "OK"


def test_a_level_that_always_swings_does_not_hide_one_that_dies():
    storm = np.full(428, 0.005)
    storm[30:58] = storm[-28:] = 0.3
    frame = with_rare(rows=150, storm=storm, refund=np.repeat([0.004, 0], [400, 28]))
    found = row(last(frame, 28), "x", "rare_share")
    assert (found.status, "'refund'" in found.reason) == ("ALERT", True)


def test_a_sure_but_small_change_does_not_hide_a_large_one():
    frame = with_rare(rows=ROWS, sale=[0.07, 0.1], refund=[0.001, 0.004])
    found = row(compare(*frame.partition_by("day", include_key=False)), "x", "rare_share")
    assert (found.status, "'refund'" in found.reason) == ("ALERT", True)


def test_a_level_of_a_few_rows_is_not_followed():
    table = {"x": ["a", "b"] * 500 + ["c"] * 3}
    assert "rare_share" not in compare(table, table).checks["metric"]


def test_a_code_far_above_the_rest_is_followed():
    rng = np.random.default_rng(0)
    ages = rng.integers(18, 90, ROWS)
    sides = ({"x": np.where(rng.random(ROWS) < share, 999, ages)} for share in (0.004, 0.02))
    assert row(compare(*sides), "x", "rare_share").status == "ALERT"


def test_the_ends_of_an_even_scale_are_no_codes():
    table = {"x": np.random.default_rng(0).integers(0, 100, ROWS)}
    assert "rare_share" not in compare(table, table).checks["metric"]


def test_a_common_value_in_a_tail_is_no_code():
    values = np.random.default_rng(0).uniform(0, 10, 5000)
    table = {"x": np.concatenate([values, [20] * 30, np.linspace(21, 30, 9)])}
    assert "rare_share" not in compare(table, table).checks["metric"]
