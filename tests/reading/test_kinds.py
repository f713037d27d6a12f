from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from driftgauge.core.errors import InputError
from driftgauge.core.options import Options
from driftgauge.io.inference import kind_of, why_not_judged

STAMPS = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 6, 30), "5h", eager=True)


def kind(cells, categorical=False, **options):
    return kind_of(pl.Series(cells).alias("^a.*$"), Options(**options), categorical)


def reason(cells, name="^a.*$", stamps=None):
    series = pl.Series(cells).alias(name)
    return why_not_judged(series, kind(series)[0], stamps, Options())


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.5], "number"),
        ([timedelta(1)], "number"),
        (["1", "2", "NA", "NA", "NULL", "oops"], "number"),
        (["$1,200.00", "$15.10"], "number"),
        (["5%", "12%"], "number"),
        (["007.5", "010"], "number"),
        (["NA", "US", "1"], "text"),
        (["NA"], "text"),
        (["$", "$$"], "text"),
        (["10-20", "20-30"], "text"),
        (["192.168.100.200"], "text"),
        (["a", "b", "1,5"], "text"),
        ([date(2024, 1, 1)], "text"),
        (["TRUE", "false", "NA", "?"], "boolean"),
        (["007", "0120"], "code"),
        (pl.Series(["1", "2"], dtype=pl.Categorical), "code"),
    ],
)
def test_kinds(cells, expected):
    assert kind(cells) == (expected, 0)


def test_a_decimal_comma_never_becomes_categories_unless_asked():
    cells = ["1,5", "2,25"]
    with pytest.raises(InputError, match="--decimal ,"):
        kind(cells)
    assert kind(cells, decimal=",") == ("number", 0)
    assert kind(cells, categorical=True) == ("text", 0)


def test_one_padded_code_counts_wherever_it_lies():
    codes = ["10115"] * 5000
    assert {kind([*codes[:row], "01067", *codes[row:]]) for row in (0, 1, 5000)} == {("code", 5)}


def test_ids():
    rng = np.random.default_rng(0)
    assert reason([f"user{n}" for n in range(500)]) == "id-like"
    assert reason(rng.permutation(500)) == reason(np.arange(500.0)) == "id-like"
    assert reason([*map(str, range(500)), "NA"]) == "id-like"
    assert reason([f"level{n % 300}" for n in range(3000)]) is None
    assert reason(rng.integers(0, 10**9, 500)) is None
    assert reason([f"${n:,.2f}" for n in rng.uniform(0, 1e4, 500)]) is None
    assert reason([*range(499), 0]) is None


def test_a_date_and_its_text_are_both_dates():
    for cells in (STAMPS, STAMPS.cast(pl.String), STAMPS.dt.strftime("%d/%m/%Y")):
        assert reason(cells) == "dates"


def test_calendar_parts():
    month = STAMPS.dt.month()
    for cells in (month, month.cast(pl.Float64), month.cast(pl.String)):
        assert reason(cells, stamps=STAMPS) == "calendar parts"
    assert reason(STAMPS.dt.strftime("%a"), "DayOfWeek", STAMPS) == "calendar parts"
    assert reason(STAMPS.dt.year(), "year", STAMPS) == "calendar parts"
    assert reason(month.shuffle(0), "birth_month", STAMPS) is None
    assert reason(pl.ones(len(STAMPS), pl.Int64, eager=True), stamps=STAMPS) is None
