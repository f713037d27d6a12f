"""Numbers written as text: words for missing, decimal marks, grouped digits and signs."""

import polars as pl

from driftgauge.core.errors import UnreadableError
from driftgauge.core.options import Options
from driftgauge.core.wording import quoted

# In a column of numbers or dates these mean missing. Elsewhere NA may be Namibia.
NULL_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n")
# Text is a column of numbers when more than this share of its cells are numbers.
NUMERIC_SHARE = 0.5
# Under this share of a column's numbers, those with a decimal comma are only stray text.
FEW_COMMAS = 0.05

# ISO 4217, and the signs that are written in letters.
_CURRENCIES = r"""
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN
    BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS
    GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW
    KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN
    NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK
    SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES
    VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG RMB CNH NIS BTC ETH
    (?i:[dns]?kr|zł|zl|kč|lei|din|дин|лв|руб|грн|ksh|euros?|eur|usd|gbp|sek|nok|dkk|pln|chf)
    S?Fr Ft Rs Rp RM TL Tk Bs kn F?CFA S/ R\s đ 円 元 원 บาท ريال
"""  # noqa: RUF001
_CURRENCY = rf"\s*([A-Z]{{0,3}}\p{{Sc}}|({'|'.join(_CURRENCIES.split())})\.?)\s*"
# Only before an amount with cents is a lone letter a currency: R1 is a level.
_LETTER_PRICE = r"^[RQ]([0-9][0-9, ]*[.,][0-9]{2})$"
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
    f"|{_LETTER_PRICE}"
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


def with_decimal_points(text: pl.Expr, mark: str) -> pl.Expr:
    """Text whose numbers have this decimal mark, with them ungrouped and with a point."""
    is_number = text.str.contains(rf"^{_SIGNS}{_NUMBER[mark][1:-1]}{_SIGNS}$")
    plain = text.str.replace_all(rf"([0-9])({_GROUPING[mark]})([0-9])", "${1}${3}")
    is_number &= text.str.contains("[0-9]") & ~text.str.contains(_ADDRESS)
    return pl.when(is_number).then(plain.str.replace(",", ".", literal=True)).otherwise(text)


def count_where(rows: pl.Series, chosen: pl.Series) -> int:
    """The rows that hold the chosen spellings, given the rows of each."""
    return int(rows.filter(chosen).sum())


def _without_signs(cells: pl.Series) -> pl.Series:
    """Without a currency, with plain digits and a leading minus, and with `5%` as `5e-2`."""
    return (
        cells.str.normalize("NFKC")
        .str.replace(rf"^(?<sign>[(+\u2212-]?){_CURRENCY}", "${sign}")
        .str.replace(rf"{_CURRENCY}(?<sign>[)-]?)$", "${sign}")
        .str.replace(_LETTER_PRICE, "${1}")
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

    def example(chosen: pl.Series) -> str:
        cell = str(cells.filter(chosen).max())
        return quoted({cell: count_where(rows, cells == cell)})

    if commas > max(points, FEW_COMMAS * numbers):
        raise UnreadableError(
            f"The column {name!r} has commas in its numbers, as in {example(comma & ~point)}. "
            "If they have a decimal comma, pass --decimal , (if they are codes, --categorical)."
        )
    either = point & comma & bare.str.contains(",", literal=True)
    if either.any() and not points:
        raise UnreadableError(
            f"In the column {name!r}, {example(either)} may have a decimal comma or a thousands "
            "separator. Give the decimal mark: --decimal , or --decimal ."
        )
    return "."
