"""A column's cells as numbers or levels, however its table happened to store them."""

import re
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct

from driftgauge import limits
from driftgauge.arrays import Array
from driftgauge.options import Options

# In a column of numbers or dates these mean missing. Elsewhere NA may be Namibia.
NULL_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none")
BOOLEANS = {"true": "true", "false": "false", "1": "true", "0": "false"}
# Anything larger counts as infinite, so that squares and sums cannot overflow.
LARGEST = 1e100

Kind = Literal["number", "text", "boolean", "code"]


class Column(Struct, frozen=True):
    """How a column is read on both sides, as the reference decides."""

    name: str
    role: Literal["feature", "score", "outcome"]
    kind: Kind
    # Numbers are compared at Float32 precision, since one side holds no more.
    single: bool = False
    # Codes are padded with zeros to this width.
    width: int = 0

    @property
    def numeric(self) -> bool:
        return self.kind == "number"


class NumberCells(NamedTuple):
    """Float64 values, NaN where missing, and the text that stood in place of numbers."""

    values: Array
    stray: dict[str, int]


class LevelCells(NamedTuple):
    """Each row's index into `levels`, or -1 where it is missing."""

    codes: Array
    levels: list[str]


Cells = NumberCells | LevelCells


def read_cells(series: pl.Series, column: Column, options: Options) -> Cells:
    """Read a column of either side in the reference's way."""
    if column.numeric:
        return read_numbers(series, column, options)
    return read_levels(series, column, options)


def read_numbers(series: pl.Series, column: Column, options: Options) -> NumberCells:
    stray: dict[str, int] = {}
    if series.dtype == pl.Duration:
        series = series.dt.total_microseconds() / 1e6
    elif series.dtype == pl.Float32 and not column.single:
        # A snapshot cannot be rounded after the fact, so widen these as they would be printed.
        series = series.cast(pl.String).cast(pl.Float64)
    elif not (series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null)):
        text = without_nulls(series, options)
        series = parse_numbers(text, options)
        unread = text.filter(series.is_null()).drop_nulls().rename("text")
        stray = dict(unread.value_counts().iter_rows())
    if options.null_values:
        codes = pl.Series(options.null_values).cast(pl.Float64, strict=False).drop_nulls()
        series = series.cast(pl.Float64).replace(codes.unique(), None)
    if column.single:
        series = series.cast(pl.Float32)
    return NumberCells(series.cast(pl.Float64).to_numpy(), stray)


def without_nulls(series: pl.Series, options: Options) -> pl.Series:
    """Trimmed text, with blanks and the words for missing as null."""
    text = series.cast(pl.String).str.strip_chars()
    if options.null_values is None:
        absent = text.str.to_lowercase().is_in(["", *NULL_WORDS])
    else:
        absent = text.is_in(["", *options.null_values])
    return text.set(absent.fill_null(False), None)


def parse_numbers(text: pl.Series, options: Options) -> pl.Series:
    """Text as Float64, null where it is no number."""
    if options.decimal == ",":
        text = text.str.replace(",", ".", literal=True)
    return text.str.replace_many(["true", "false"], ["1", "0"], ascii_case_insensitive=True).cast(
        pl.Float64, strict=False
    )


def read_levels(series: pl.Series, column: Column, options: Options) -> LevelCells:
    codes, spellings = factorise(series)
    limits.enforce(len(spellings), limits.LEVELS, f"levels in {column.name!r}", "--exclude it.")
    index: dict[str, int] = {}
    levels = (spell_level(text, column, options) for text in spellings)
    renumbered = [-1 if level is None else index.setdefault(level, len(index)) for level in levels]
    if len(index) < len(spellings):
        codes = np.array([*renumbered, -1], dtype=np.int32)[codes]
    return LevelCells(codes, list(index))


def factorise(series: pl.Series) -> tuple[Array, list[str]]:
    """Each row's index among the column's distinct texts (-1 for null), and those texts."""
    categories = pl.Categories.random()
    coded = series.cast(pl.String).cast(pl.Categorical(categories))
    codes = coded.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return codes, categories.to_series().to_list()[: codes.max(initial=-1) + 1]


def spell_level(text: str, column: Column, options: Options) -> str | None:
    """One spelling for a level: `1.0` is the code `001`, and `1` is the boolean `true`."""
    bare = text.strip()
    if not bare or bare in (options.null_values or ()):
        return None
    if column.kind == "text":
        return text
    if bare.lower() in NULL_WORDS and (options.null_values is None or bare == "NaN"):
        return None
    if whole := re.fullmatch(r"0*([0-9]+)(\.0*)?", bare):
        bare = whole[1].zfill(column.width)
    bare = re.sub(r"^(-[0-9]+)\.0*$", r"\1", bare)
    if column.kind == "boolean":
        return BOOLEANS.get(bare.lower(), bare)
    return {"true": "1", "false": "0"}.get(bare.lower(), bare)
