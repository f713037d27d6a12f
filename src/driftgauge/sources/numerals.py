"""Numbers written as text: words for missing, decimal marks, grouped digits and signs."""

import polars as pl

from driftgauge.errors import UnreadableError
from driftgauge.options import Options

# In a column of numbers or dates these mean missing. Elsewhere NA may be Namibia.
NULL_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n")
# Text is a column of numbers when more than this share of its cells are numbers.
NUMERIC_SHARE = 0.5
# Under this share of a column's numbers, those with a decimal comma are only stray text.
FEW_COMMAS = 0.05

_CURRENCY = r"\s*([A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY)\s*"
_SPACER = r"[\s'\u2019]"
_EXPONENT = r"([eE][+-]?[0-9]+)?"
# For each decimal mark: a number that is written with it, and what may group its digits.
_NUMBER = {
    ".": rf"^[+-]?([0-9]*|[1-9][0-9]{{0,2}}((,[0-9]{{2}})*(,[0-9]{{3}})+|({_SPACER}[0-9]{{3}})+))"
    rf"(\.[0-9]*)?{_EXPONENT}$",
    ",": rf"^[+-]?([0-9]*|[1-9][0-9]{{0,2}}((\.[0-9]{{3}})+|({_SPACER}[0-9]{{3}})+))"
    rf"(,[0-9]+)?{_EXPONENT}$",
}
_GROUPING = {".": rf",|{_SPACER}", ",": rf"\.|{_SPACER}"}
_ADDRESS = r"^[0-9]+(\.[0-9]+){3}$"
# As pandas writes a duration.
_DURATION = r"^(-?[0-9]+) days? \+?([0-9]{2}):([0-9]{2}):([0-9.]+)$"
# Loosely, all that `parse_numbers` may read: a quick way to rule out a column of words or ids.
_SIGNS = rf"([^\w]|{_CURRENCY})*"
NUMBER_LIKE = (
    rf"^{_SIGNS}\d([\d.,]|{_SPACER})*{_EXPONENT}{_SIGNS}$|^\W*(?i:true|false|inf)|^-?\d+ days? "
)


def without_nulls(series: pl.Series, options: Options) -> pl.Series:
    """Trimmed text, with blanks and the words for missing as null."""
    text = series.alias("").cast(pl.String).str.strip_chars()
    if options.null_values is None:
        absent = text.str.to_lowercase().is_in(["", *NULL_WORDS])
    else:
        absent = text.is_in(["", *options.null_values])
    return text.set(absent.fill_null(False), None)


def parse_numbers(series: pl.Series, options: Options) -> tuple[pl.Series, dict[str, int]]:
    """Text as Float64, and the count of each cell that is neither a number nor missing."""
    text = series.alias("").cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    odd = numbers.is_null() & text.is_not_null()
    if options.decimal == ",":
        odd |= text.str.contains(".", literal=True).fill_null(False)
    if not odd.any():
        return numbers, {}

    # Only the cells that are not plain numbers are looked at, and each spelling only once.
    spellings, rows = text.filter(odd).alias("cell").value_counts()
    cells = without_nulls(spellings, options)
    values = cells.cast(pl.Float64, strict=False)
    if cells.count():
        bare = _without_signs(cells)
        mark = _decimal_mark(series.name, cells, bare, rows, numbers.filter(~odd), options)
        values = _read(cells, bare, mark)
    if values.count():
        spelt = text.replace_strict(spellings, values, default=None, return_dtype=pl.Float64)
        numbers = spelt.zip_with(odd, numbers)
    stray = pl.DataFrame({"cell": cells, "rows": rows}).filter(values.is_null()).drop_nulls()
    return numbers, dict(stray.group_by("cell").sum().sort("cell").iter_rows())


def count_where(rows: pl.Series, chosen: pl.Series) -> int:
    """The rows that hold the chosen spellings, given the rows of each."""
    return int(rows.filter(chosen).sum())


def _without_signs(cells: pl.Series) -> pl.Series:
    """Without a currency, with plain digits and a leading minus, and with `5%` as `5e-2`."""
    return (
        cells.str.normalize("NFKC")
        .str.replace(_CURRENCY, "")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
        .str.replace("^\u2212", "-")
        .str.replace(r"\s*%$", "e-2")
    )


def _read(cells: pl.Series, bare: pl.Series, mark: str) -> pl.Series:
    cell, number = pl.col("cell"), pl.col("bare")
    plain = number.str.replace_all(_GROUPING[mark], "").str.replace(",", ".", literal=True)
    seconds = sum(
        cell.str.extract(_DURATION, group).cast(pl.Float64, strict=False) * length
        for group, length in enumerate((86400, 3600, 60, 1), start=1)
    )
    readings = pl.coalesce(
        pl.when(number.str.contains(_NUMBER[mark])).then(plain.cast(pl.Float64, strict=False)),
        pl.when(~cell.str.contains("[0-9]")).then(cell.cast(pl.Float64, strict=False)),
        cell.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None),
        seconds,
    )
    return pl.DataFrame({"cell": cells, "bare": bare}).select(readings).to_series().alias("")


def _decimal_mark(
    name: str, cells: pl.Series, bare: pl.Series, rows: pl.Series, plain: pl.Series, given: Options
) -> str:
    """The column's decimal mark. A comma is never assumed, nor that `1,234` is a thousand."""
    if given.decimal == ".":
        return "."
    digits = bare.str.contains("[0-9]")
    point, comma = (bare.str.contains(_NUMBER[mark]) & digits for mark in ".,")
    comma &= ~bare.str.contains(_ADDRESS)
    points = count_where(rows, point & ~comma) + int((plain != plain.floor()).sum())
    commas = count_where(rows, comma & ~point)
    if given.decimal == ",":
        # The other side of a comparison may well be saved with points.
        return "." if points > commas else ","
    numbers = plain.count() + count_where(rows, point | comma)
    if numbers <= NUMERIC_SHARE * (plain.count() + count_where(rows, cells.is_not_null())):
        return "."
    if commas > max(points, FEW_COMMAS * numbers):
        raise UnreadableError(
            f"The column {name!r} holds numbers such as {cells.filter(comma & ~point).max()!r}. "
            "If they have a decimal comma, pass --decimal , (if they are codes, --categorical)."
        )
    either = cells.filter(point & comma & bare.str.contains(",", literal=True))
    if len(either) and not points:
        raise UnreadableError(
            f"In the column {name!r}, {either.max()!r} may have a decimal comma or a thousands "
            "separator. Give the decimal mark: --decimal , or --decimal ."
        )
    return "."
