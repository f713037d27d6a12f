"""A window is held against the same part of each cycle that the reference shows."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from tables import compare, day, monitor, problems, row

import driftgauge as dg
from benchmarks.simulate import persistent

X, DAY = pl.col("x"), pl.col("day")
WEEKEND = DAY.dt.weekday() > 5


def daily(days, rows, mean, seed=0, wander=0.25):
    """`rows` and `mean` are functions of the day's number. Day 3 is a Saturday."""
    rng, number = np.random.default_rng(seed), np.arange(days)
    of_row = np.repeat(number, rows(number) if callable(rows) else rows)
    weather = wander * persistent(rng, days, 0.6)
    x = (mean(number) + weather)[of_row] + rng.normal(size=len(of_row))
    return pl.DataFrame({"day": pl.Series([day(each) for each in number])[of_row], "x": x})


def split(frame, start, length):
    return frame.filter(day(365) > DAY), frame.filter(
        DAY.is_between(day(start), day(start + length - 1))
    )


def yearly(number):
    return 2 * np.sin(2 * np.pi * number / 365.25)


@pytest.fixture(scope="module")
def weekends():
    def weekend(number):
        return (number + 2) % 7 > 4

    return daily(
        140, lambda n: np.where(weekend(n), 150, 600), lambda n: 1.0 * weekend(n), wander=0.1
    )


@pytest.fixture(scope="module")
def years():
    return daily(730, 20, yearly)


@pytest.fixture(scope="module")
def hours():
    rng = np.random.default_rng(0)
    at = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 2, 12), "2m", eager=True)[:-1]
    x = 2 * np.cos(2 * np.pi * at.dt.hour().to_numpy() / 24) + rng.normal(size=len(at))
    return pl.DataFrame({"at": at, "x": x})


def test_weekends_are_ordinary(weekends):
    report = monitor(weekends, time="day", window=1, reference=(day(0), day(83)))
    assert report.seasons == {"x": ["1w"]}
    flagged = report.timeline.filter(pl.col("status").is_in(["WATCH", "ALERT", "BROKEN"]))
    assert flagged["start"].n_unique() <= 5
    assert set(flagged["status"]) <= {"WATCH"}


def test_a_weekday_that_looks_like_a_weekend_is_not(weekends):
    before, saturday = weekends.filter(day(84) > DAY), weekends.filter(day=day(87))
    assert compare(before, saturday, time="day").status == "OK"
    tuesday = compare(before, saturday.with_columns(day=day(90), x=X + 0.5), time="day")
    assert row(tuesday, "x", "level").status == "ALERT"
    assert problems(tuesday) == {(None, "coverage", "WATCH")}


def test_season_none_expects_no_cycle(weekends):
    before, saturday = weekends.filter(day(84) > DAY), weekends.filter(day=day(87))
    report = compare(before, saturday, time="day", season="none")
    assert not report.seasons
    assert "seasonal_psi" not in report.checks["metric"]


@pytest.mark.parametrize("route", ["table", "snapshot"])
def test_one_year_is_enough_to_expect_the_next(years, route):
    before = split(years, 0, 1)[0]
    reference = before if route == "table" else dg.snapshot(before, time="day")
    reports = [
        compare(reference, split(years, at, 28)[1], time="day") for at in range(365, 700, 28)
    ]
    assert sum(report.status != "OK" for report in reports) <= 1
    peak = reports[3]
    assert peak.seasons == {"x": ["1y"]}
    plain = row(peak, "x")
    assert (plain.value > 1, plain.status, plain.fixed_status) == (True, None, "ALERT")
    assert sum(peak.histograms[0].expected[-3:]) == pytest.approx(
        sum(peak.histograms[0].current[-3:]), abs=0.1
    )


def test_an_ordinary_value_at_the_wrong_time_is_an_alert(years):
    before, peak = split(years, 445, 28)
    report = compare(before, peak.with_columns(X - 2), time="day")
    assert (row(report, "x").fixed_status, report.status) != ("OK", "OK")
    assert row(report, "x", "level").status == "ALERT"


def test_a_cycle_is_not_read_into_slow_noise():
    frames = (
        daily(365, 5, lambda n, s=s: persistent(np.random.default_rng(s), 365, 0.9), s)
        for s in range(20)
    )
    assert sum(bool(compare(each, each.tail(150), time="day").seasons) for each in frames) <= 2


def test_a_named_cycle_is_used_and_one_that_cannot_be_seen_is_refused():
    frame = daily(400, 20, lambda n: 2 * np.sin(2 * np.pi * n / 30))
    before, now = split(frame, 368, 7)
    assert compare(before, now, time="day", season="30d").seasons == {"x": ["30d"]}
    with pytest.raises(dg.InputError, match="--season 1y"):
        compare(before.head(2000), now, time="day", season="1y")


def test_a_trend_that_keeps_on_is_no_alert():
    before, now = split(daily(730, 20, lambda n: n / 150), 600, 28)
    assert compare(before, now, time="day").status == "WATCH"
    assert compare(before, now.with_columns(X - 6), time="day").status == "ALERT"


@pytest.mark.parametrize("route", ["table", "snapshot", "monitor"])
@pytest.mark.parametrize(("shift", "status"), [(0, "OK"), (-1.5, "ALERT")])
def test_a_night_is_held_against_other_nights(hours, route, shift, status, tmp_path):
    at, midnight = pl.col("at"), datetime(2024, 2, 11)
    hours = hours.filter(at < datetime(2024, 2, 11, 4)).with_columns(X + shift * (at >= midnight))
    before, night = hours.filter(at < datetime(2024, 2, 9)), hours.filter(at >= midnight)
    if route == "monitor":
        report = monitor(hours, time="at", window="4h", reference="2024-01-01..2024-02-08")
    elif route == "snapshot":
        dg.snapshot(before, time="at").save(tmp_path / "a.snapshot")
        report = compare(tmp_path / "a.snapshot", night)
    else:
        report = compare(before, night, time="at")
    assert (report.status, report.period, report.seasons) == (status, "1h", {"x": ["1d"]})


def test_a_series_with_a_row_a_day_is_judged_by_the_month():
    before, now = split(daily(730, 1, yearly), 445, 28)
    assert compare(before, now, time="day").status == "OK"
    assert compare(before, now.with_columns(X - 4), time="day").status == "ALERT"
    assert compare(before, now, time="day", min_rows=100).status == "BROKEN"
