"""A time column in any spelling, as dates, datetimes or whole numbers."""

import polars as pl

from driftgauge.errors import InputError
from driftgauge.options import Options


def as_stamps(series: pl.Series, options: Options) -> pl.Series:
    """The column as Date, Datetime (with its zone, if it has one) or Int64. Blanks are null."""
    if series.dtype in (pl.Date, pl.Datetime):
        return series
    if series.dtype.is_integer():
        return series.cast(pl.Int64)
    try:
        return series.cast(pl.String).str.to_datetime(options.date_format)
    except pl.exceptions.PolarsError:
        raise InputError(f"--time: {series.name!r} does not hold dates.") from None


def holds_dates(series: pl.Series, options: Options) -> bool:
    """Whether a column holds dates or times of day, typed or as text."""
    return series.dtype.is_temporal() and series.dtype != pl.Duration
