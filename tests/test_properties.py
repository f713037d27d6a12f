"""Seeded properties of a whole run, on tables that nobody would choose."""

import json
import os
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import driftgauge as dg
from driftgauge.result import HIGHER_IS_BETTER
from driftgauge.sources import spans

# PROPERTY_SEEDS=5000 searches further.
SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", 60)))
EXTREMES = [0, -0.0, 1, 5e-324, 1e-200, 1e99, -1e99, 1e308, np.inf, -np.inf, np.nan]
WORDS = ["a", "A", " a", "", "NA", "1", "1.5", "true", "2020-01-01", "日本", "<b>", None]


def odd_column(rng, rows):
    makers = [
        lambda: pl.Series(rng.normal(size=rows)),
        lambda: pl.Series(rng.random(rows), dtype=pl.Float32),
        lambda: pl.Series(rng.standard_cauchy(rows) * 10.0 ** rng.integers(-250, 90)),
        lambda: pl.Series(1e15 + rng.integers(3, size=rows)),
        lambda: pl.Series(rng.choice(rng.choice(EXTREMES, 3), rows)),
        lambda: pl.Series(rng.integers(rng.choice([1, 2, 5, 2**62]), size=rows)),
        lambda: pl.Series(rng.random(rows) < rng.choice([0, 0.01, 0.5])),
        lambda: pl.Series(WORDS).gather(rng.choice(rng.choice(len(WORDS), 3), rows)),
        lambda: pl.Series(np.arange(rows)),
        lambda: pl.Series(rng.integers(50, size=rows)).cast(pl.Date),
        lambda: pl.Series(rng.integers(50, size=rows)).cast(pl.Duration("ms")),
        lambda: pl.Series([None] * rows),
    ]
    column = makers[rng.choice([0, 0, 1, *range(len(makers))])]()
    return (
        column.scatter(np.flatnonzero(rng.random(rows) < rng.choice([0, 0, 0.1, 0.99])), None)
        if column.dtype != pl.Null
        else column
    )


def odd_table(rng):
    rows = rng.choice([0, 1, 3, 150, 400, 400, 1200, 1200])
    ticks = rng.integers(rng.choice([1, 2, 7, 60, 300]), size=rows) ** rng.choice([1, 1, 2])
    unit = timedelta(hours=int(rng.choice([1, 24])))
    stamps = pl.Series(
        [datetime(2020, 3, 1) + unit * int(tick) for tick in ticks], dtype=pl.Datetime
    )
    time = [
        pl.Series(ticks),
        stamps,
        stamps.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris"),
    ][rng.integers(3)]
    columns = {name: odd_column(rng, rows) for name in ("a", "b", "c", "score", "outcome")}
    return pl.DataFrame(
        columns | {"time": time, "entity": rng.integers(rng.choice([1, 9, 10**6]), size=rows)}
    )


def odd_options(rng):
    choices = {name: [name] for name in ("time", "entity", "score", "outcome")}
    options = {name: name for name in choices if rng.random() < 0.6}
    extras = {"policy": "fixed", "bins": "equal-width", "epsilon": 1e-4, "min_rows": 1, "by": "a"}
    extras |= {"categorical": "b", "task": "ranking", "outcome_delay": 2, "key": "c"}
    return (
        options
        | {name: value for name, value in extras.items() if rng.random() < 0.15}
        | {"explain": bool(rng.random() < 0.1)}
    )


def assert_sound(report):
    for row in json.loads(json.dumps(report.to_dict(), allow_nan=False))["checks"]:
        if row["value"] is None:
            assert row["reason"], row
            assert row["status"] != "OK", row
        elif row["status"] in ("OK", "WATCH", "ALERT"):
            sign = -1 if row["metric"] in HIGHER_IS_BETTER else 1
            excess = {
                s: sign * (row["value"] - row[s.lower()])
                for s in ("WATCH", "ALERT")
                if row[s.lower()] is not None
            }
            assert excess.get(row["status"], 0) >= 0, row
            assert all(
                excess.get(worse, 0) <= 0
                for worse in {"OK": ["WATCH", "ALERT"], "WATCH": ["ALERT"]}.get(row["status"], [])
            ), row


@pytest.mark.parametrize("seed", SEEDS)
def test_any_table_gives_a_sound_result_or_an_input_error(seed):
    rng = np.random.default_rng(seed)
    table, other, options = odd_table(rng), odd_table(rng), odd_options(rng)
    half = table.height // 2
    runs = [
        lambda: dg.compare(table, other, **options),
        lambda: dg.compare(table[:half], table[half:], **options),
        lambda: dg.compare(dg.snapshot(table, **options), other),
        lambda: dg.monitor(table, **options | {"time": "time"}, window=[None, 20, "2w"][seed % 3]),
    ]
    for run in runs:
        with suppress(dg.InputError):
            assert_sound(run())


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_changes_nothing_and_a_table_does_not_drift_from_itself(seed):
    rng = np.random.default_rng([seed, 1])
    table, options = odd_table(rng), odd_options(rng)
    shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
    try:
        report = dg.compare(table, table, **options)
    except dg.InputError:
        with pytest.raises(dg.InputError):
            dg.compare(shuffled, shuffled, **options)
        return
    assert not [row for row in report.rows if row.status in ("WATCH", "ALERT")]
    faults_of_its_own = {"empty", "too_few_rows", "stray_text", "outcomes_overdue"}
    assert {fault.problem for fault in report.findings} <= faults_of_its_own
    again = dg.compare(shuffled, shuffled.reverse(), **options)
    assert (again.findings, again.fingerprint) == (report.findings, report.fingerprint)
    assert again.checks["status"].to_list() == report.checks["status"].to_list()
    for first, second in zip(report.rows, again.rows, strict=True):
        if first.value is not None and first.metric != "level":
            assert second.value == pytest.approx(first.value, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("seed", range(len(SEEDS) // 20))
def test_spans_and_durations_are_read_or_refused(seed):
    rng = np.random.default_rng(seed)
    pieces = [
        "..",
        "..",
        "-",
        "2020",
        "9999",
        "0001",
        "-01",
        "-12",
        "-31",
        "T23:59",
        "+14:00",
        "Z",
        "0",
        "1",
        "٣",
        "²",
        " ",
        "d",
        "mo",
        "y",
        "\0",
        "9" * 30,
    ]
    parsers = [
        spans.parse_time_span,
        spans.parse_number_span,
        lambda text: spans.parse_duration(text, ""),
    ]
    read = 0
    for _ in range(2000):
        text = "".join(pieces[place] for place in rng.integers(len(pieces), size=rng.integers(7)))
        for parse in parsers:
            with suppress(dg.InputError):
                read += len(parse(text)) == 2
    assert read
