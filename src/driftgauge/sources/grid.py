"""A sheet of cells as a table: where its header is, and which rows and columns hold data."""

from collections.abc import Sequence

import polars as pl

from driftgauge.errors import UnreadableError
from driftgauge.options import Options
from driftgauge.sources.headers import column_names
from driftgauge.sources.numerals import parse_numbers

MOST_TITLE_ROWS = 20
# Whole numbers from here on lose digits as Float64.
LARGEST_EXACT = 2**53


def find_header(grid: pl.DataFrame, source: str, skipped: int = 0) -> int:
    """The first row of a grid of text that is filled about as well as those under it.

    `skipped` counts the lines above the grid, which had another number of cells.
    """
    rows = grid.head(2 * MOST_TITLE_ROWS).rows()
    used = [any(map(_is_filled, row)) for row in rows]
    if not any(used):
        raise UnreadableError(f"Cannot read {source}: it is empty.")
    # A title fills the first cell, and the header of an index column does not.
    filled = [sum(map(_is_filled, row[1:])) for row in rows]
    full = (row for row, count in enumerate(filled) if count > max(filled) / 2)
    row = next(full, used.index(True))
    numbers = pl.Series(rows[row], dtype=pl.String).cast(pl.Float64, strict=False).count()
    # What looked like a title was then the header and some rows, which must not get lost.
    if (skipped or any(used[:row])) and (numbers or skipped + row > MOST_TITLE_ROWS):
        raise UnreadableError(
            f"Cannot find the header of {source}: the lines above line {skipped + row + 1} have "
            "fewer cells than the rest. Give each column a name, or pass --decimal , if the "
            "numbers have a decimal comma."
        )
    return row


def _is_filled(cell: str | None) -> bool:
    return bool(cell and cell.strip())


def under_header(header: Sequence[str | None], body: pl.DataFrame, source: str) -> pl.DataFrame:
    """The body under its header, without the columns that have neither a name nor a cell."""
    names = column_names([cell or "" for cell in header], source)
    return pl.DataFrame(
        cells.alias(name)
        for name, cell, cells in zip(names, header, body, strict=True)
        if _is_filled(cell) or cells.count()
    )


def without_empty_rows(table: pl.DataFrame) -> pl.DataFrame:
    """Drop rows such as `,,,`. In a single column, an empty row is a missing value."""
    if table.width < 2 or not all(column.has_nulls() for column in table):
        return table
    return table.filter(pl.any_horizontal(pl.all().is_not_null()))


def with_numbers(table: pl.DataFrame, options: Options) -> pl.DataFrame:
    """The table, with each column of plain numbers typed. One odd cell leaves a column as text."""
    texts = [place for place, dtype in enumerate(table.dtypes) if dtype == pl.String]
    floats = table.select(pl.nth(place).cast(pl.Float64, strict=False) for place in texts)
    columns = table.get_columns()
    for place, numbers in zip(texts, floats, strict=True):
        text = columns[place]
        if numbers.count() == text.count() > 0:
            columns[place] = _typed(text.alias(""), numbers.alias(""), options).alias(text.name)
    return pl.DataFrame(columns)


def _typed(text: pl.Series, numbers: pl.Series, options: Options) -> pl.Series:
    if options.decimal == ",":
        numbers = parse_numbers(text, options)[0]
    if (numbers != numbers.floor()).any():
        return numbers
    if (text.str.starts_with("0") & (text.str.len_bytes() > 1) & (numbers != 0)).any():
        return text  # zero-padded codes
    if (whole := text.cast(pl.Int64, strict=False)).count() == text.count():
        return whole
    inexact = (numbers.abs() >= LARGEST_EXACT) & numbers.is_finite()
    return text if inexact.any() else numbers
