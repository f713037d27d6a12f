from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest

from driftgauge.core.errors import InputError
from driftgauge.core.options import Options
from driftgauge.io.stamps import as_stamps, holds_dates

DAYS = [date(2024, 1, 2), date(2024, 5, 31), date(2023, 12, 13)]
INSTANTS = [datetime(2024, 1, 2, 15, 4), datetime(2024, 5, 31), datetime(2023, 12, 13, 9, 30)]
DAY_FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%b-%d", " %Y-%m-%d "),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%y"),
    *("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%A, %B %d, %Y"),
]
INSTANT_FORMATS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S UTC"),
    *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%Y%m%dT%H%M%S", "%Y%m%d%H%M%S", "%Y%m%d%H%M"),
    *("%a, %d %b %Y %H:%M:%S GMT", "%d%b%Y:%H:%M:%S"),
]


def read(cells, **options):
    return as_stamps(pl.Series("^t.*$", cells), Options(**options)).to_list()


@pytest.mark.parametrize(
    ("stamps", "spelling"),
    [*((DAYS, f) for f in DAY_FORMATS), *((INSTANTS, f) for f in INSTANT_FORMATS)],
)
def test_usual_spellings(stamps, spelling):
    text = [stamp.strftime(spelling) for stamp in stamps]
    assert read([*text, "NA", "", None, text[0]]) == [*stamps, None, None, None, stamps[0]]


def test_spellings_may_be_mixed():
    cells = ["2024-01-02", "2024-01-02 03:04:05.5", "5 JAN 2024", "13/1/2024"]
    assert read(cells) == [
        datetime(2024, 1, 2),
        datetime(2024, 1, 2, 3, 4, 5, 500_000),
        datetime(2024, 1, 5),
        datetime(2024, 1, 13),
    ]


@pytest.mark.parametrize("cells", [["2024-03"], ["Mar 2024"], ["03/2024"], [202403], [202403.0]])
def test_months(cells):
    assert read(cells) == [date(2024, 3, 1)]


def test_offsets_are_honoured():
    cells = ["2024-03-31T01:30:00+01:00", "2024-03-31 03:30:00+0200", "2024-03-31T02:30:00Z"]
    assert read(cells) == [datetime(2024, 3, 31, hour, 30, tzinfo=UTC) for hour in range(3)]


def test_local_midnights_keep_their_day():
    cells = ["2024-03-30 00:00:00+01:00", "2024-04-01 00:00:00+02:00"]
    assert read(cells) == [date(2024, 3, 30), date(2024, 4, 1)]


@pytest.mark.parametrize("per_second", [1, 1.0, 10**3, 10**6, 10**9])
def test_time_since_1970(per_second):
    seconds = [int(stamp.replace(tzinfo=UTC).timestamp()) for stamp in INSTANTS]
    assert read([second * per_second for second in seconds]) == INSTANTS


@pytest.mark.parametrize(
    "numbers", [[1, 2, 3], [-1, 0, 1], [2015, 2016], list(range(202401, 202453)), [45000, 45001]]
)
def test_other_whole_numbers_are_numbered_periods(numbers):
    assert read(numbers) == read([str(number) for number in numbers]) == numbers
    assert read([*map(float, numbers), float("nan")]) == [*numbers, None]


@pytest.mark.parametrize("cells", [["01/02/2024", "02/02/2024"], ["15/01/20"], ["1.2.2024 10:00"]])
def test_day_or_month_first_is_never_guessed(cells):
    with pytest.raises(InputError, match=f"{cells[0]}.*--date-format"):
        read(cells)


def test_date_format_settles_it_and_leaves_an_iso_side_readable():
    assert read(["01/02/2024"], date_format="%d/%m/%Y") == [date(2024, 2, 1)]
    assert read(["01/02/2024"], date_format="%m/%d/%Y") == [date(2024, 1, 2)]
    assert read(["1/2/24 10:00"], date_format="%d/%m/%Y") == [datetime(2024, 2, 1, 10)]
    assert read(["2024-01-02"], date_format="%d/%m/%Y") == [date(2024, 1, 2)]
    assert read([2024], date_format="%Y") == [date(2024, 1, 1)]
    with pytest.raises(InputError, match="01/13/2024"):
        read(["01/02/2024", "01/13/2024"], date_format="%d/%m/%Y")


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (["2024-01-02", "2024-01-03"], "soon"),
        (["2024-01-02", "2024-01-03"], "2024-02-30"),
        (["2024-01-02", "2024-01-03"], "0"),
        (["13/01/2024", "14/01/2024"], "01/15/2024"),
        (["13/01/2024", "14/01/2024"], "00/00/0000"),
        (list(range(20240101, 20240131)), 20240230),
        (list(range(1_700_000_000, 1_700_000_030)), -1),
        ([1.0, 2.0], 2.5),
        (["1", "2"], "x"),
    ],
)
def test_an_unreadable_stamp_is_quoted(good, bad):
    with pytest.raises(InputError, match=f"cannot read '{bad}'"):
        read([*good, bad] * 5)
    assert read([*good, bad], null_values=(str(bad),)) == [*read(good), None]


@pytest.mark.parametrize("cells", [[True], [time(1)], [timedelta(1)]])
def test_other_types_are_refused(cells):
    with pytest.raises(InputError, match="neither dates"):
        read(cells)


def test_a_column_with_no_stamp():
    assert read([None, None]) == read(["NA", ""]) == [None, None]
    assert read([]) == []


@pytest.mark.parametrize(
    "cells",
    [DAYS, [time(1)], ["2024-01-02", "NA"], ["01/02/2024"], ["10:30:00"], [20240102, None]],
)
def test_holds_dates(cells):
    assert holds_dates(pl.Series(cells), Options())


@pytest.mark.parametrize(
    "cells", [["1.2.10"], ["May"], ["10-20"], [2024], [20241399], [timedelta(1)], [None], ["NA"]]
)
def test_does_not_hold_dates(cells):
    assert not holds_dates(pl.Series(cells), Options())


def test_a_rare_cell_of_words_is_given_by_its_shape_and_row():
    with pytest.raises(InputError, match="a cell shaped 'Aaa Aa' in row 2"):
        read(["2024-01-01", "Ann Li"])
