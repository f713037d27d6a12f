"""Seeded properties of a whole run, on tables that nobody would choose."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import driftgauge as dg
from driftgauge.core import spans
from driftgauge.metrics.registry import HIGHER_IS_BETTER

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


def odd_table(rng, wild):
    """A panel in time order with odd features. If `wild`, its size, keys and model are odd too."""
    if wild:
        rows = rng.choice([0, 1, 3, 150, 400, 1200])
        ticks = rng.integers(rng.choice([1, 2, 7, 60, 300]), size=rows) ** rng.choice([1, 1, 2])
        entity = rng.integers(rng.choice([1, 9, 10**6]), size=rows)
        score, outcome = odd_column(rng, rows), odd_column(rng, rows)
    else:
        rows = 1200
        ticks, entity = np.divmod(np.arange(rows), rng.choice([1, 10, 20]))
        score = rng.random(rows)
        outcome = [rng.random(rows) < score, rng.normal(score)][rng.integers(2)]
    unit = timedelta(hours=int(rng.choice([1, 24])))
    stamps = pl.Series(
        [datetime(2020, 3, 1) + unit * int(tick) for tick in ticks], dtype=pl.Datetime
    )
    time = [
        pl.Series(ticks),
        stamps,
        stamps.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris"),
    ][rng.integers(3)]
    columns = {name: odd_column(rng, rows) for name in ("a", "b", "c")}
    columns["drifter"] = rng.normal(rng.choice([0, 0.4, 2]) * (np.arange(rows) >= rows / 2))
    return pl.DataFrame(
        columns | {"score": score, "outcome": outcome, "time": time, "entity": entity}
    )


def odd_options(rng, wild):
    options = {name: name for name in ("time", "entity", "score", "outcome") if rng.random() < 0.6}
    extras = {"policy": "fixed", "bins": "equal-width", "epsilon": 1e-4, "min_rows": 1}
    extras |= {"categorical": "b", "key": "c"}
    if wild:
        extras |= {"by": "a", "task": "ranking", "outcome_delay": 2}
    elif "time" not in options:
        options.pop("entity", None)  # without a time, an entity names a single row
    return (
        options
        | {name: value for name, value in extras.items() if rng.random() < 0.15}
        | {"explain": bool(rng.random() < 0.1)}
    )


def is_wild(seed):
    return seed % 5 == 0


def assert_sound(report):
    broken = any(fault.status == "BROKEN" for fault in report.findings)
    assert (report.status == "BROKEN") == broken
    assert broken or report.rows
    for row in json.loads(json.dumps(report.to_dict(), allow_nan=False))["checks"]:
        if row["value"] is None:
            assert row["reason"], row
            assert row["status"] != "OK", row
        elif row["status"] in ("OK", "WATCH", "ALERT"):
            sign = -1 if row["metric"] in HIGHER_IS_BETTER else 1
            if row["metric"] in ("calibration", "flag_rate", "bias"):
                sign = 1 if row["watch"] >= (row["expected"] or row["baseline"]) else -1
            sign = -1 if row["metric"].startswith("recall[") else sign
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


@cache
def results_of(seed):
    """What each route gives for one table: a report, or an input error."""
    rng, wild = np.random.default_rng(seed), is_wild(seed)
    table, options = odd_table(rng, wild), odd_options(rng, wild)
    before, now = table[: table.height // 2], table[table.height // 2 :]
    other = odd_table(rng, wild) if wild else now
    window = [None, 20, "2w" if wild or table["time"].dtype.is_temporal() else 14][seed % 3]
    runs = [
        lambda: dg.compare(before, now, **options),
        lambda: dg.compare(other, before, **options),
        lambda: dg.compare(dg.snapshot(before, **options), other),
        lambda: dg.monitor(table, **options | {"time": "time"}, window=window),
    ]
    results = []
    for run in runs:
        try:
            results.append(run())
        except dg.InputError as error:
            results.append(error)
    return results


def assert_names_a_cause(error):
    """A refusal names an option, a column or the lack of rows."""
    assert re.search(r"--[a-z]|'[a-z]+'|time column|no rows", str(error)), error


@pytest.mark.parametrize("seed", SEEDS)
def test_any_table_gives_a_sound_result_or_a_clear_error(seed):
    for result in results_of(seed):
        if isinstance(result, dg.InputError):
            assert is_wild(seed), result
            assert_names_a_cause(result)
        else:
            assert_sound(result)


def test_most_of_those_runs_reach_a_verdict():
    ends = Counter(getattr(run, "status", "refused") for seed in SEEDS for run in results_of(seed))
    assert ends["OK"] + ends["WATCH"] + ends["ALERT"] >= 0.75 * ends.total(), ends
    assert set(ends) == {"OK", "WATCH", "ALERT", "BROKEN", "refused"}


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_changes_nothing_and_a_table_does_not_drift_from_itself(seed):
    rng, wild = np.random.default_rng([seed, 1]), is_wild(seed)
    table, options = odd_table(rng, wild), odd_options(rng, wild)
    shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
    try:
        report = dg.compare(table, table, **options)
    except dg.InputError:
        assert wild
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
            assert second.value == pytest.approx(first.value, rel=1e-6, abs=1e-6)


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
