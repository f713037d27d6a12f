"""Rows loaded twice are a fault. Rows that repeat by nature, or as clocks go back, are not."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from msgspec import structs
from tables import compare, day, monitor, plain, problems

import driftgauge as dg
from driftgauge.profile import keys
from driftgauge.table import chunks
from driftgauge.table import source as opening

DUPLICATES = {(None, "duplicate_keys", "BROKEN")}


def orders(seed, rows=3000):
    """Sixty days of rows, which follow those of the seed before."""
    days = [day(60 * seed + place * 60 // rows) for place in range(rows)]
    return plain(seed, rows).with_columns(day=pl.Series(days), id=np.arange(rows) + seed * rows)


def coarse(seed, rows, levels):
    cells = np.random.default_rng(seed).binomial(levels, 0.5, (rows, 3))
    return pl.DataFrame(cells, ["a", "b", "c"])


@pytest.fixture(params=["memory", "snapshot", "chunks"])
def route(request, monkeypatch, tmp_path):
    def run(before, now, **options):
        if request.param == "snapshot":
            dg.snapshot(before, **options).save(tmp_path / "a.snapshot")
            return compare(tmp_path / "a.snapshot", now)
        if request.param == "chunks":
            monkeypatch.setattr(opening, "MEMORY_CELLS", 0)
            monkeypatch.setattr(chunks, "CHUNK_ROWS", range(700, 701))
            before, now = before.lazy(), now.lazy()
        return compare(before, now, **options)

    return run


@pytest.mark.parametrize("options", [{}, {"id": "id"}, {"time": "day"}])
@pytest.mark.parametrize("again", [3000, 600, 50], ids=["all", "a fifth", "a day"])
def test_rows_loaded_twice(route, options, again):
    before, now = (orders(s) if "id" in options else orders(s).drop("id") for s in (0, 1))
    assert problems(route(before, pl.concat([now, now.tail(again)]), **options)) == DUPLICATES


def test_rows_loaded_thrice_with_new_ids():
    now = pl.concat([orders(1)] * 3).with_columns(id=pl.int_range(pl.len()))
    assert problems(compare(orders(0), now, id="id")) == DUPLICATES


def test_only_the_id_shows_that_coarse_rows_came_twice():
    before, now = (coarse(seed, 2000, 2).with_row_index("id") for seed in (0, 1))
    assert not compare(before, now, id="id").findings
    assert problems(compare(before, pl.concat([now, now[:5]]), id="id")) == DUPLICATES


def test_a_sample_of_the_records_shows_the_copies(route, monkeypatch):
    monkeypatch.setattr(keys, "SAMPLE_ROWS", 500)
    assert not route(orders(0), orders(1)).findings
    assert problems(route(orders(0), pl.concat([orders(1)] * 2))) == DUPLICATES


def test_monitor_names_the_day_that_came_twice_among_rows_that_often_repeat():
    frame = coarse(0, 12_000, 40).with_columns(
        day=pl.Series([day(n // 100) for n in range(12_000)])
    )
    assert not monitor(frame, time="day").findings
    [finding] = monitor(pl.concat([frame, frame.filter(day=day(110))]), time="day").findings
    assert finding.message.startswith(f"100% of the distinct rows of {day(110)} occur more than")


@pytest.mark.parametrize("levels", [1, 10, 200, 5000])
@pytest.mark.parametrize("sizes", [(200, 20_000), (20_000, 200), (3000, 3000)])
def test_rows_that_repeat_by_nature(levels, sizes):
    before, now = (coarse(seed, rows, levels) for seed, rows in enumerate(sizes))
    assert not compare(before, now).findings


def test_repeats_that_come_of_drift_or_design_are_no_copies():
    before, now = plain(0, 3000), plain(1, 3000)
    assert not compare(before, now.with_columns(pl.col("x", "size").round(1))).findings
    assert not compare(pl.concat([before] * 2), pl.concat([now] * 2)).findings


def test_a_snapshot_that_did_not_count_repeats_claims_none():
    before, now = (pl.concat([plain(seed)] * 2) for seed in (0, 1))
    saved = dg.snapshot(before)
    older = structs.replace(saved, table=structs.replace(saved.table, records=None, ids=None))
    assert not compare(older, now).findings


def test_columns_are_read_only_until_the_rows_are_told_apart(monkeypatch):
    widths, hash_rows = [], pl.DataFrame.hash_rows
    monkeypatch.setattr(pl.DataFrame, "hash_rows", lambda f: widths.append(f.width) or hash_rows(f))
    compare(*map(pl.DataFrame, np.random.default_rng(0).normal(size=(2, 500, 20))))
    assert widths == [2, 2]


def readings(zone, night, meters=12, minutes=60):
    """Three weeks of local stamps. The clocks go back in the last."""
    start = datetime.fromisoformat(night).replace(tzinfo=UTC) - timedelta(days=18)
    instants = pl.datetime_range(start, start + timedelta(days=21), f"{minutes}m", eager=True)
    local = instants.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    frame = pl.DataFrame({"at": local}).join(pl.DataFrame({"meter": range(meters)}), how="cross")
    return frame.with_columns(x=np.random.default_rng(0).normal(size=frame.height))


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(
    ("zone", "night", "minutes"),
    [
        ("Europe/Berlin", "2023-10-29", 60),
        ("America/New_York", "2023-11-05", 15),
        ("America/Santiago", "2023-04-02", 60),
        ("Australia/Lord_Howe", "2023-04-02", 30),
    ],
)
def test_the_night_that_clocks_go_back(route, zone, night, minutes, text):
    frame = readings(zone, night, minutes=minutes)
    frame = frame.with_columns(pl.col("at").cast(pl.String)) if text else frame
    half, roles = frame.height // 24 * 12, {"time": "at", "entity": "meter"}
    before, now = frame[:half], frame[half:]
    assert now.select("at", "meter").is_duplicated().any()
    assert not route(before, now, **roles).findings


def test_that_night_in_a_window_that_does_not_show_whether_days_come_first():
    frame = readings("America/New_York", "2023-11-05")
    frame = frame.with_columns(pl.col("at").dt.strftime("%m/%d/%Y %H:%M"))
    assert not monitor(frame, time="at", entity="meter", window="5d").findings


def test_real_duplicates_about_that_night():
    frame, roles = readings("Europe/Berlin", "2023-10-29"), {"time": "at", "entity": "meter"}
    before, now = frame[:3000], frame[3000:]
    for date, hour in (29, 2), (29, 3), (29, 12), (26, 2):
        extra = now.filter(at=datetime(2023, 10, date, hour)).head(1)
        [finding] = compare(before, pl.concat([now, extra]), **roles).findings
        assert finding.message.startswith("1 row ")
    # That night in the reference does not excuse later duplicates.
    assert problems(compare(now, pl.concat([before, before[:1]]), **roles)) == DUPLICATES
    daily = frame.filter(pl.col("at").dt.hour() == 2)
    assert problems(compare(daily[:120], daily[120:], **roles)) == DUPLICATES


def test_that_night_in_a_single_series():
    frame = readings("Europe/Berlin", "2023-10-29", meters=1, minutes=1).drop("meter")
    night = pl.col("at").is_between(datetime(2023, 10, 29, 1), datetime(2023, 10, 29, 3))
    assert not compare(frame[:600], frame.filter(night), time="at").findings
