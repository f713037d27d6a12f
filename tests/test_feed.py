"""Each feed rule finds its fault, and lets ordinary events pass."""

import numpy as np
import polars as pl
import pytest
from tables import PANEL, compare, day, monitor, panel, plain, problems, row, since

import driftgauge as dg

X, SIZE, COLOUR, DAY = map(pl.col, ("x", "size", "colour", "day"))
ROW = pl.int_range(pl.len())


def first(rows, value, column):
    return pl.when(rows > ROW).then(value).otherwise(column).alias(column.meta.output_name())


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (X.cast(pl.String) + " kg", ("x", "type_changed", "BROKEN")),
        (ROW.mod(3).alias("colour"), ("colour", "type_changed", "BROKEN")),
        (pl.lit(None).alias("x"), ("x", "all_missing", "BROKEN")),
        (first(800, None, X), ("x", "missing_jump", "BROKEN")),
        (first(300, np.inf, X), ("x", "missing_jump", "BROKEN")),
        (first(300, pl.lit("  "), COLOUR), ("colour", "missing_jump", "BROKEN")),
        (pl.lit(0.3).alias("x"), ("x", "frozen", "BROKEN")),
        (pl.lit("red").alias("colour"), ("colour", "frozen", "BROKEN")),
        (SIZE * 10, ("size", "unit_change", "BROKEN")),
        (X / 1000, ("x", "unit_change", "BROKEN")),
        (first(12, -999, SIZE), ("size", "placeholder", "BROKEN")),
        (first(40, 999 + ROW % 2 * 9000, SIZE), ("size", "placeholder", "BROKEN")),
        (first(50, 40, X), ("x", "placeholder", "BROKEN")),
        (first(3, pl.lit("oops"), X.cast(pl.String)), ("x", "stray_text", "WATCH")),
        (first(60, pl.lit("oops"), X.cast(pl.String)), ("x", "stray_text", "BROKEN")),
        (first(10, pl.lit("Red "), COLOUR), ("colour", "respelt_levels", "WATCH")),
        (COLOUR.str.to_uppercase(), ("colour", "respelt_levels", "BROKEN")),
    ],
)
def test_a_column_fault_is_found_and_the_other_columns_are_measured(change, expected):
    report = compare(plain(0), plain(1).with_columns(change))
    assert problems(report) == {expected}
    for column in {"x", "size", "colour"} - {expected[0]}:
        assert row(report, column).status == "OK"
    if expected[2] == "BROKEN":
        assert (report.status, report.diagnosis.cause) == ("BROKEN", "broken_feed")
        assert {r.status for r in report.rows if r.subject == expected[0]} <= {"BROKEN", None}


def test_all_findings_come_at_once():
    current = plain(1).drop("x").with_columns(SIZE * 100, pl.lit(None).alias("colour"))
    found = {problem for _, problem, _ in problems(compare(plain(0), current))}
    assert found == {"missing_column", "unit_change", "all_missing"}


def test_stray_cells_are_quoted():
    current = plain(1).with_columns(first(5, pl.lit("see note"), X.cast(pl.String)))
    assert "'see note'" in compare(plain(0), current).findings[0].message


@pytest.mark.parametrize(("rows", "problem"), [(0, "empty"), (99, "too_few_rows")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_small_side_is_broken_and_nothing_is_ok(rows, problem, order):
    report = compare(*[plain(0), plain(1).head(rows)][::order])
    assert problems(report) == {(None, problem, "BROKEN")}
    assert "OK" not in report.checks["status"]


@pytest.mark.parametrize("change", [X * 4, X + 30, SIZE + 20_000, SIZE * 3, first(1, 1e9, X)])
def test_a_crash_or_an_outlier_is_no_fault(change):
    assert not compare(plain(0), plain(1).with_columns(change)).findings


def test_a_column_that_was_always_sparse_is_no_fault():
    before, now = (plain(s).with_columns(first(n, None, X)) for s, n in ((0, 650), (1, 920)))
    assert not compare(before, now).findings


def test_a_column_without_values_on_both_sides_is_a_note():
    empty = plain(0).with_columns(x=pl.lit(None, pl.Float64))
    report = compare(empty, empty)
    assert (report.status, row(report, "x").status) == ("OK", None)
    assert "Not judged (empty on both sides): x." in report.notes
    assert compare(empty, plain(1)).status == "WATCH"
    assert compare(empty.select("x"), empty.select("x")).status == "WATCH"
    assert compare(empty, empty, score="x").status == "WATCH"


@pytest.mark.parametrize("policy", ["fixed", "calibrated"])
def test_no_bound_on_a_share_is_past_one(policy):
    before, now = (
        plain(seed).with_columns(first(996 + 4 * seed, None, X), tag=pl.format("t{}", ROW))
        for seed in (0, 1)
    )
    checks = compare(before, now, features=["x", "tag"], policy=policy).checks
    shares = checks.filter(pl.col("metric").is_in(["missing_rate", "out_of_range"]))
    assert (shares["watch"].max(), shares["alert"].max()) == (1, 1)
    assert set(shares["status"]) == {"OK"}


def with_unjudged(seed):
    return plain(seed).with_columns(
        review=pl.format("It was good {} times", ROW),
        mail=pl.format("user{}@example.org", ROW % 50),
        ref=pl.format("r{}", ROW),
        number=ROW,
    )


@pytest.mark.parametrize("freeze", [lambda table: table, dg.snapshot])
@pytest.mark.parametrize(
    ("name", "status"),
    [("review", "BROKEN"), ("mail", "BROKEN"), ("ref", "WATCH"), ("number", "WATCH")],
)
def test_a_column_that_is_not_judged_must_still_be_there(freeze, name, status):
    before, now = freeze(with_unjudged(0)), with_unjudged(1)
    assert compare(before, now).status == "OK"
    assert problems(compare(before, now.drop(name))) == {(name, "missing_column", status)}
    for rows, *expected in [
        (1000, "all_missing", status),
        (500, "missing_jump", status),
        (100, "missing_jump", "WATCH"),
    ]:
        emptied = now.with_columns(first(rows, None, pl.col(name)))
        assert problems(compare(before, emptied)) == {(name, *expected)}
    assert compare(before, now.drop(name), exclude=name).status == "OK"
    assert compare(before, now.drop(name), features="x").status == "OK"


def test_text_that_stops_late_in_a_window_is_found():
    frame = panel().with_columns(review=pl.format("It was good {} times", ROW))
    report = monitor(since(frame, 296, "review", pl.lit("")), **PANEL)
    assert problems(report) == {("review", "missing_jump", "BROKEN")}


@pytest.mark.parametrize(
    "written",
    ["{} kr", "{} SEK", "{} zł", "NOK {}", "kr. {}", "{}Kč", "R{}", "R$ {}", "{} лв.", "${} CAD"],
)
def test_prices_in_any_currency_are_numbers(written):
    before, now = (
        pl.DataFrame({"price": [written.format(f"{size:.2f}") for size in side["size"] * factor]})
        for side, factor in ((plain(0), 100), (plain(1), 300))
    )
    assert row(compare(before, now), "price").status == "ALERT"


@pytest.mark.parametrize("unit", [10**8, 10**9, 10**12])
def test_large_whole_prices_are_no_ids(unit):
    before, now = np.random.default_rng(0).integers(unit, 9 * unit, (2, 2000))
    assert compare({"price": before}, {"price": now}).status == "OK"
    report = compare({"price": before}, {"price": now * 100})
    assert problems(report) == {("price", "unit_change", "BROKEN")}


def last_value():
    return pl.col("x0").filter(day(279) == DAY).first().over("entity")


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda f: pl.concat([f, f.tail(1)]), (None, "duplicate_keys", "BROKEN")),
        (
            lambda f: f.filter((day(237) > DAY) | (pl.col("entity") < 10)),
            (None, "coverage", "BROKEN"),
        ),
        (
            lambda f: f.filter((day(296) > DAY) | (pl.col("entity") < 5)),
            (None, "coverage", "BROKEN"),
        ),
        (
            lambda f: f.filter((day(237) > DAY) | (pl.col("entity") < 14)),
            (None, "coverage", "WATCH"),
        ),
        (lambda f: f.filter(~DAY.is_between(day(270), day(280))), (None, "coverage", "BROKEN")),
        (
            lambda f: f.filter((day(160) > DAY) | (DAY.dt.day() % 2 == 0)),
            (None, "coverage", "BROKEN"),
        ),
        (lambda f: since(f, 280, "x0", last_value()), ("x0", "frozen", "BROKEN")),
        (lambda f: since(f, 295, "x0", 0), ("x0", "frozen", "BROKEN")),
        (
            lambda f: f.filter((day(298) > DAY) | (pl.col("entity") < 2)),
            (None, "coverage", "WATCH"),
        ),
        (lambda f: since(f, 297, "x0", None), ("x0", "missing_jump", "BROKEN")),
        (lambda f: since(f, 299, "x0", None), ("x0", "missing_jump", "WATCH")),
        (lambda f: since(f, 290, "x0", pl.col("x0") * 100), ("x0", "unit_change", "BROKEN")),
        (lambda f: since(f, 290, "x0", pl.col("x0") / 100), ("x0", "unit_change", "BROKEN")),
        (lambda f: since(f, 237, "entity", None), ("entity", "all_missing", "BROKEN")),
        (lambda f: since(f, 299, "day", None), ("day", "missing_jump", "WATCH")),
    ],
)
def test_a_fault_over_time_is_found(damage, expected):
    report = monitor(damage(panel()), reference=(day(0), day(99)), **PANEL)
    assert problems(report) == {expected}
    assert expected[1] in report.timeline.filter(role="feed")["metric"]


@pytest.mark.parametrize(
    "event",
    [
        lambda f: f.filter(~DAY.is_between(day(280), day(281))),
        lambda f: f.filter((day(280) != DAY) | (pl.col("entity") < 2)),
        lambda f: f.filter((day(299) > DAY) | (pl.col("entity") < 4)),
        lambda f: f.filter((day(250) > DAY) | (pl.col("entity") < 18)),
        lambda f: since(f, 285, "x0", pl.col("x0") * 3 - 4),
        lambda f: since(f, 285, "x0", pl.col("x0") + 40),
        lambda f: since(
            f.with_columns(x0=pl.when(DAY.dt.day() % 4 == 0).then("x0").otherwise(0)), 286, "x0", 0
        ),
        lambda f: f.with_columns(x0=pl.col("x0").first().over("entity")),
    ],
    ids=["holiday", "storm", "unfinished day", "leavers", "crash", "leap", "dry spell", "static"],
)
def test_an_ordinary_event_is_no_fault(event):
    assert not monitor(event(panel()), **PANEL).findings


@pytest.mark.parametrize("key", ["day", "entity"])
def test_a_lost_key_column_is_broken(key):
    frame = panel().rename({"x1": "p", "x2": "y"})
    report = compare(frame[:4000], frame[4000:].drop(key), score="p", outcome="y", **PANEL)
    assert (key, "missing_column", "BROKEN") in problems(report)


@pytest.mark.parametrize(
    ("absent", "delay", "expected"),
    [
        (5, 5, None),
        (5, "5d", None),
        (8, 5, "BROKEN"),
        (9, "1w", "BROKEN"),
        (39, None, None),
        (40, None, "WATCH"),
    ],
)
def test_outcomes_are_overdue_past_their_delay(absent, delay, expected):
    frame = since(panel(), 300 - absent, "x2", None)
    report = monitor(frame, score="x1", outcome="x2", window=20, outcome_delay=delay, **PANEL)
    assert problems(report) == ({("x2", "outcomes_overdue", expected)} if expected else set())


@pytest.mark.parametrize(("periods", "status"), [(1, "WATCH"), (2, "BROKEN")])
def test_a_column_that_has_just_died(periods, status):
    report = monitor(since(panel(entities=50), 300 - periods, "x0", 0), score="x0", **PANEL)
    assert problems(report) == {("x0", "frozen", status)}


@pytest.mark.parametrize(
    "lost", [DAY == 202310, (DAY >= 202311) & (pl.col("entity") > 20)], ids=["absent", "gutted"]
)
def test_no_holiday_excuses_a_month(lost):
    month = DAY.rank("dense") - 1
    frame = panel(periods=36, entities=200).with_columns(
        day=202101 + month // 12 * 100 + month % 12
    )
    options = {"reference": "202101..202212", "window": "6mo", **PANEL}
    assert not monitor(frame, **options).findings
    assert problems(monitor(frame.filter(~lost), **options)) == {(None, "coverage", "BROKEN")}
