from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from driftgauge.core.errors import InputError
from driftgauge.core.options import Options
from driftgauge.io.cells import Column, factorise, read_cells
from driftgauge.io.inference import kind_of

NAME = "^a.*$"
NAN = float("nan")


def numbers(cells, single=False, **options):
    column = Column(NAME, "feature", "number", single)
    return read_cells(pl.Series(cells).alias(NAME), column, Options(**options))


def levels(reference, other, categorical=False, **options):
    """Both sides' cells as levels, read in the reference's way."""
    sides = [pl.Series(cells).alias(NAME) for cells in (reference, other)]
    kind, width = kind_of(sides[0], Options(**options), categorical)
    column = Column(NAME, "feature", kind, width=width)
    read = (read_cells(side, column, Options(**options)) for side in sides)
    return [[[*cells.levels, None][code] for code in cells.codes] for cells in read]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2.5 ", "1e3", "-inf"], [1, 2.5, 1000, -np.inf]),
        (["1", "NA", "NULL", "n/a", "#N/A", "", " ", None], [1, *[NAN] * 7]),
        (["TRUE", "false", "1"], [1, 0, 1]),
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1,234,567", "12,34,567", "1 234", "1'234.5"], [1234567, 1234567, 1234, 1234.5]),
        (["$1,234.50", "-$3", "($4.00)", "5 €", "\u22126"], [1234.5, -3, -4, 5, -6]),
        (["1.5-", "\uff11\uff12"], [-1.5, 12]),
        (["12.3%", "-5 %"], [0.123, -0.05]),
        ([Decimal("1.10"), None], [1.1, NAN]),
        ([timedelta(minutes=1, milliseconds=500)], [60.5]),
        (["0 days 00:01:00.500000", "-1 days +23:00:00"], [60.5, -3600]),
        ([True, None], [1, NAN]),
        ([None], [NAN]),
        (pl.Series(["1", "2"], dtype=pl.Categorical), [1, 2]),
    ],
)
def test_numbers_however_written(cells, expected):
    read = numbers(cells)
    assert_array_equal(read.values, expected)
    assert read.stray == {}


def test_stray_text_is_counted_and_never_read_as_a_number():
    odd = ["error", " error", "<5", "1,5", "true1", "$", "1,2,3"]
    read = numbers(["1.5"] * 30 + odd)
    assert read.stray == {"error": 2, "<5": 1, "1,5": 1, "true1": 1, "$": 1, "1,2,3": 1}
    assert np.isnan(read.values[30:]).all()


@pytest.mark.parametrize("cells", [["1,5", "2"], ["1.234,5"], ["1,234", "999"], ["1,5 €"]])
def test_a_comma_is_never_guessed(cells):
    with pytest.raises(InputError, match=f"{cells[0]}.*--decimal"):
        numbers(cells * 5)


def test_decimal_settles_it_and_leaves_a_side_with_points_readable():
    assert_array_equal(numbers(["1.234,5", "1.234", "2"], decimal=",").values, [1234.5, 1234, 2])
    assert_array_equal(numbers(["1,234", "999"], decimal=",").values, [1.234, 999])
    assert_array_equal(numbers(["1,234", "999"], decimal=".").values, [1234, 999])
    assert_array_equal(numbers(["1.234", "0.5"], decimal=",").values, [1.234, 0.5])


def test_null_values_replace_the_usual_words():
    read = numbers(["1", "?", "-999.0", "NA"], null_values=("?", "-999"))
    assert_array_equal(read.values, [1, NAN, NAN, NAN])
    assert read.stray == {"NA": 1}
    narrow = pl.Series([-99.9, 1], dtype=pl.Float32)
    assert_array_equal(numbers(narrow, True, null_values=("-99.9",)).values, [NAN, 1])
    assert levels(["NA", "?", "US"], ["NA"], null_values=("?",))[0] == ["NA", None, "US"]
    assert levels([-1.0, 2.0], [-1], True, null_values=("-1",)) == [[None, "2"], [None]]


@pytest.mark.parametrize("single", [True, False])
def test_float32_equals_its_printed_digits(single):
    narrow = pl.Series(np.random.default_rng(0).normal(size=200), dtype=pl.Float32)
    printed = narrow.cast(pl.String)
    for other in (printed, printed.cast(pl.Float64)):
        assert_array_equal(numbers(narrow, single).values, numbers(other, single).values)


def test_plain_floats_are_not_copied():
    values = np.arange(5.0)
    assert np.shares_memory(numbers(values).values, values)


@pytest.mark.parametrize(
    ("reference", "other", "expected"),
    [
        (["007", "120", "NA"], [7, 120, None], ["007", "120", None]),
        (["007", "120", "NA"], [7.0, 120.0, NAN], ["007", "120", None]),
        ([True, False, None], ["TRUE", "False", "NA"], ["true", "false", None]),
        ([True, False, None], [1.0, 0.0, NAN], ["true", "false", None]),
        ([True, False], ["t", "f"], ["true", "false"]),
        (["True", "False"], ["1.0", "0"], ["true", "false"]),
        (["NA", "US", " "], pl.Series(["NA", "US", None], dtype=pl.Enum(["X", "US", "NA"])), None),
        (["caf\u00e9"], ["cafe\u0301"], ["caf\u00e9"]),
        ([date(2024, 1, 10)], ["2024-01-10"], ["2024-01-10"]),
        ([datetime(2024, 1, 10)], [date(2024, 1, 10)], ["2024-01-10"]),
        ([datetime(2024, 1, 2, 3, 4)], ["2024-01-02T03:04:00"], ["2024-01-02 03:04:00"]),
    ],
)
def test_levels_saved_differently_are_the_same(reference, other, expected):
    assert levels(reference, other) == [expected or ["NA", "US", None]] * 2


def test_codes_named_as_categorical():
    assert levels([7, 100, -2], ["007", "100.0", "-2.0"], True) == [["7", "100", "-2"]] * 2
    assert levels([Decimal("1.50")], [1.5], True) == [["1.5"]] * 2
    assert levels([1, 0], [True, False], True) == [["1", "0"]] * 2


def test_text_keeps_its_case_and_spacing():
    assert levels(["a", "b"], ["A", "b "])[1] == ["A", "b "]
    assert levels(["1", "a", "b"], [1.0, NAN])[1] == ["1", None]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Int64, pl.Float64])
def test_factorise_gives_sorted_codes_without_gaps(dtype):
    rng = np.random.default_rng(0)
    chunks = [pl.Series(rng.integers(10_000, 60_000, 10_000)) for _ in range(12)]
    text = pl.concat(chunks, rechunk=False).cast(pl.String).extend_constant(None, 1)
    codes, spellings = factorise(text.cast(dtype)[20_000:])
    assert spellings == sorted(set(text[20_000:-1]))
    assert [[*spellings, None][code] for code in codes[::97]] == text[20_000::97].to_list()
    assert codes[-1] == -1
