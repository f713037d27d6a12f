"""Known values, and planted faults, on real data."""

import json

import polars as pl
import pytest
from tables import compare, monitor, problems, row
from typer.testing import CliRunner

from driftgauge.cli import app
from driftgauge.contrib.ml4t import read_case_study

# Each data set's file, its roles, a measured column, and a span to damage.
SETS = {
    "flights": ("nycflights13_flights", {"time": "time_hour"}, "air_time"),
    "weather": ("nycflights13_weather", {"time": "time_hour", "entity": "origin"}, "humid"),
    "bike": ("bike_hour", {"time": "dteday"}, "hum"),
    "stocks": (
        "sp500_case_study/features/financial",
        {"time": "timestamp", "entity": "symbol"},
        "vol_21d",
    ),
}


@pytest.fixture(scope="module")
def read(shared_data):
    return lambda name: pl.read_parquet(shared_data / f"{name}.parquet")


@pytest.fixture(scope="module")
def stocks(shared_data):
    return read_case_study(shared_data / "sp500_case_study", None, None)


def test_the_case_study_gives_the_published_values(shared_data):
    expected = json.loads((shared_data / "sp500_case_study.expected.json").read_text())
    method = "--policy fixed --bins equal-width --epsilon 1e-6 --json -"
    done = CliRunner().invoke(
        app, ["monitor", str(shared_data / "sp500_case_study"), *method.split()]
    )
    result = json.loads(done.stdout)
    assert done.exit_code == 3
    assert (
        result["source"].items()
        >= {key: expected[key] for key in ("label", "prediction_hash")}.items()
    )
    for name, window in expected["windows"].items():
        assert result["windows"][name].items() >= window.items()
    rows = {
        ("score" if r["role"] == "score" else r["subject"], r["metric"]): r
        for r in result["checks"]
    }
    for known in expected["checks"]:
        found = rows[known.pop("subject"), known["metric"]]
        for key, value in known.items():
            assert found[key] == (
                value if isinstance(value, str) else pytest.approx(value, rel=1e-3)
            )


@pytest.mark.parametrize("window", ["1mo", "3mo"])
@pytest.mark.parametrize("name", SETS)
def test_unmodified_data_is_never_broken(read, name, window):
    file, roles, _ = SETS[name]
    assert "BROKEN" not in monitor(read(file), window=window, **roles).timeline["status"]


def test_unmodified_months_are_not_broken_without_a_time_column(read):
    months = read("bike_hour").partition_by("yr", "mnth")
    for before in months[::6]:
        assert not [fault for now in months for fault in compare(before, now).findings]


def test_halves_of_the_telco_table_are_ok(read):
    table = read("telco_churn")
    report = compare(table[:3500], table[3500:])
    assert report.status == "OK"
    assert row(report, "TotalCharges", "ks").value < 0.05


@pytest.mark.parametrize("name", SETS)
def test_planted_faults_are_found(read, name):
    file, roles, column = SETS[name]
    table, time, value = read(file).tail(150_000), pl.col(roles["time"]), pl.col(column)
    start = table[roles["time"]].dt.offset_by("-1mo").max()
    before, now = table.filter(time <= start), table.filter(time > start)
    some = pl.int_range(pl.len()) % 10
    faults = {
        "missing_column": now.drop(column),
        "type_changed": now.with_columns(pl.format("about {}", value).alias(column)),
        "all_missing": now.with_columns(pl.lit(None).alias(column)),
        "missing_jump": now.with_columns(pl.when(some >= 4).then(value)),
        "frozen": now.with_columns(value.median()),
        "unit_change": now.with_columns(value * 100),
        "placeholder": now.with_columns(pl.when(some > 0).then(value).otherwise(-999)),
        "stray_text": now.with_columns(
            pl.when(some > 0).then(value.cast(pl.String)).otherwise(pl.lit("?"))
        ),
        "coverage": now.filter(time.dt.day().is_between(10, 24).not_()),
        "duplicate_keys": pl.concat([now, now.tail(9 if "entity" in roles else 24)]),
    }
    for problem, current in faults.items():
        found = problems(compare(before, current, features=[column], **roles))
        assert problem in {each for _, each, status in found if status == "BROKEN"}


def test_the_slow_volatility_column_is_not_an_alert(stocks):
    checks = monitor(stocks.frame, **stocks.options).checks
    assert set(checks.filter(subject="vol_21d")["status"]) == {"OK", None}


@pytest.mark.parametrize("days", [40, 5])
def test_tripled_volatility_alerts_with_its_onset(stocks, days):
    start = stocks.frame["timestamp"].unique().sort()[-days]
    tripled = stocks.frame.with_columns(
        pl.col("vol_21d") * (1 + 2 * (pl.col("timestamp") >= start))
    )
    report = monitor(tripled, **stocks.options)
    found = row(report, "vol_21d", "level")
    assert (report.status, found.status, found.onset.at) == ("ALERT", "ALERT", str(start))


@pytest.mark.parametrize(
    "roles", [{}, {"time": "time_hour"}, {"time": "time_hour", "entity": "origin"}]
)
def test_july_is_not_winter(read, roles):
    weather = read("nycflights13_weather")
    report = compare(weather.filter(pl.col("month") <= 3), weather.filter(month=7), **roles)
    assert report.status == "ALERT"
    assert "ALERT" in report.checks.filter(subject="temp")["status"]


def test_bike_demand_grew_and_the_weather_repeated(read):
    report = compare(*read("bike_hour").partition_by("yr"), time="dteday")
    assert "registered" in {found.subject for found in report.flagged}
    weather = ["weathersit", "temp", "atemp", "hum", "windspeed"]
    assert "ALERT" not in report.checks.filter(pl.col("subject").is_in(weather))["status"]
