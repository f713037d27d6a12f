"""New levels are drift, unless the reference shows that its levels come and go."""

import numpy as np
import polars as pl
import pytest
from tables import compare, day, monitor, problems, row

import driftgauge as dg
from driftgauge.table import chunks
from driftgauge.table import source as opening

DAYS = np.repeat(np.arange(210), 40)


def table(levels):
    x = np.random.default_rng(1).normal(size=len(DAYS))
    return pl.DataFrame({"day": [day(int(n)) for n in DAYS], "level": levels, "x": x})


def campaigns(at_once=3, days=7, organic=0.0, life=1):
    rng = np.random.default_rng(0)
    names = [f"c{n // days - rng.integers(life)}-{rng.integers(at_once)}" for n in DAYS]
    return np.where(rng.random(len(DAYS)) < organic, "organic", names)


def cities(*changes):
    names = np.array(["Oslo", "Rome", "Bern", "Lima", "Kyiv", "Doha", "Baku", "Riga", "Suva"])
    era = np.searchsorted(changes, DAYS, "right")
    return names[3 * era + np.random.default_rng(0).integers(3, size=len(DAYS))]


@pytest.mark.parametrize("changes", [[147], [190], [35, 147]])
def test_cities_that_are_replaced_are_new_levels(changes):
    report = monitor(table(cities(*changes)), time="day")
    assert (report.status, row(report, "level", "out_of_range").status) == ("ALERT", "ALERT")


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"at_once": 1},
        {"at_once": 20},
        {"organic": 0.6},
        {"days": 21},
        {"days": 1},
        {"life": 4},
        {"life": 7, "at_once": 1},
        {"organic": np.random.default_rng(0).uniform(0.3, 0.8, 30)[DAYS // 7]},
    ],
)
def test_campaigns_that_rotate_as_in_the_reference(shape):
    frame = table(campaigns(**shape))
    report = dg.monitor(frame, time="day")
    assert report.status == "OK"
    assert set(report.timeline["status"]) <= {"OK", None}
    assert dg.compare(frame[:4000], frame[4000:], time="day").status == "OK"


def test_campaigns_against_a_snapshot():
    frame = table(campaigns(organic=0.3))
    assert compare(dg.snapshot(frame[:4000], time="day"), frame[4000:]).status == "OK"


def test_campaigns_in_chunks_and_in_weekly_windows(monkeypatch):
    monkeypatch.setattr(opening, "MEMORY_CELLS", 0)
    monkeypatch.setattr(chunks, "CHUNK_ROWS", range(700, 701))
    report = monitor(table(campaigns(at_once=1, organic=0.2)).lazy(), time="day", window="1w")
    assert set(report.timeline.filter(subject="level")["status"]) == {"OK", None}


def test_campaigns_that_crowd_out_a_lasting_level():
    levels = np.where(DAYS < 147, campaigns(organic=0.6), campaigns(organic=0.1))
    assert row(monitor(table(levels), time="day"), "level").status == "ALERT"


def test_campaigns_that_stick_at_one_value():
    frame = table(np.where(DAYS < 190, campaigns(), "none"))
    report = compare(frame[:4000], frame[4000:], time="day")
    assert problems(report) == {("level", "frozen", "BROKEN")}
