"""A case study's Parquet files, with their stamps spelt one way."""

from pathlib import Path

import polars as pl

from driftgauge.contrib.ml4t.paths import required
from driftgauge.core.errors import InputError, UnreadableError
from driftgauge.core.options import Options
from driftgauge.core.spans import Span
from driftgauge.io.failures import reading
from driftgauge.io.load import collected
from driftgauge.io.stamps import as_stamps

TIME = "timestamp"


def during(span: Span) -> pl.Expr:
    """Whether a row is in the span. A date stands for its midnight."""
    return pl.col(TIME).is_between(span.start, span.end, closed="left")


class Table:
    """One file. Every failure to read it names it."""

    def __init__(self, folder: Path, name: Path) -> None:
        self.path = required(folder / name)
        self.name = name.as_posix()
        with reading(self.path):
            self.scan = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
            self.scan.collect_schema()
        self.scan = self.scan.rename({self.column(TIME, "date"): TIME})
        if self.schema[TIME] not in (pl.Date, pl.Datetime):
            self.scan = self.scan.with_columns(self._parsed_stamps())

    @property
    def schema(self) -> pl.Schema:
        return self.scan.collect_schema()

    def column(self, *names: str) -> str:
        """The first of these columns that the file has."""
        for name in names:
            if name in self.schema:
                return name
        raise InputError(f"{self.path} has no column {' or '.join(map(repr, names))}. Add it.")

    def align(self, timeline: pl.Series) -> None:
        """Take the timeline's type: a date in the stamp's own zone, or an instant in UTC."""
        if self.schema[TIME] != timeline.dtype:
            stamp = pl.col(TIME).dt.date() if timeline.dtype == pl.Date else pl.col(TIME)
            self.scan = self.scan.with_columns(stamp.cast(timeline.dtype))

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        return collected(query, str(self.path))

    def timeline(self) -> pl.Series:
        """The distinct stamps in order: dates if no day has two, and datetimes otherwise."""
        stamps = self.collect(self.scan.select(pl.col(TIME).unique().drop_nulls().sort()))[TIME]
        if stamps.is_empty():
            raise InputError(f"{self.path} has no rows with a {TIME}. Run the step that writes it.")
        dates = stamps.dt.date()
        return dates if dates.is_unique().all() else stamps.cast(pl.Datetime("us"))

    def _parsed_stamps(self) -> pl.Expr:
        text = pl.col(TIME).cast(pl.String)
        distinct = self.collect(self.scan.select(text.unique()))[TIME]
        message = f"{TIME!r} in {self.path} does not hold dates. Write them like 2016-01-31."
        try:
            stamps = as_stamps(distinct, Options())
        except UnreadableError as error:  # its advice names options that do not reach these files
            raise UnreadableError(message) from error
        if not stamps.dtype.is_temporal():
            raise UnreadableError(message)
        return text.replace_strict(distinct, stamps, return_dtype=stamps.dtype)
