"""A case study's Parquet files, with their keys spelt one way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import NamedTuple

import polars as pl

from driftgauge.errors import InputError, UnreadableError
from driftgauge.sources.case_study.layout import required

TIME = "timestamp"
ENTITIES = (("symbol",), ("stock_id",), ("product", "position"), ("product",))


class Span(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: datetime
    end: datetime

    def holds(self, daily: bool) -> pl.Expr:
        """Whether a row is in the span. Bounds of the stamps' own type let a scan skip rows."""
        if not daily:
            return pl.col(TIME).is_between(self.start, self.end, closed="left")
        # A date stands for its midnight.
        first, last = self.start.date(), (self.end - datetime.resolution).date()
        starts_at_midnight = self.start.time() == time.min
        return pl.col(TIME).is_between(first, last, "both" if starts_at_midnight else "right")


class Table:
    """One file. Every failure to read it names it."""

    def __init__(self, folder: Path, name: Path) -> None:
        self.path = required(folder / name)
        self.name = name.as_posix()
        with self._reading():
            self.scan = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
            self.schema = self.scan.collect_schema()
        kind = self.schema[self.column(TIME)]
        if not isinstance(kind, pl.Date | pl.Datetime):
            raise InputError(f"{TIME!r} in {self.path} holds {kind}. Write dates or datetimes.")

    def column(self, *names: str) -> str:
        """The first of these columns that the file has."""
        for name in names:
            if name in self.schema:
                return name
        raise InputError(f"{self.path} has no column {' or '.join(map(repr, names))}. Add it.")

    def stamped(self, daily: bool) -> pl.LazyFrame:
        """The rows, where a daily stamp is the date in its own zone and any other is in UTC."""
        kind = pl.Date() if daily else pl.Datetime("us")
        if self.schema[TIME] == kind:
            return self.scan
        stamp = pl.col(TIME).dt.date() if daily else pl.col(TIME).cast(kind)
        return self.scan.with_columns(stamp)

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        with self._reading():
            return query.collect()

    def timeline(self) -> pl.Series:
        """The distinct stamps in order: dates if no day has two, and datetimes otherwise."""
        stamps = self.collect(self.scan.select(pl.col(TIME).unique().drop_nulls().sort()))[TIME]
        if stamps.is_empty():
            raise InputError(f"{self.path} has no rows with a {TIME}. Run the step that writes it.")
        dates = stamps.dt.date()
        return dates if dates.is_unique().all() else stamps.cast(pl.Datetime("us"))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            reason = str(error).partition("\n")[0]
            raise UnreadableError(f"Cannot read {self.path} as Parquet: {reason}") from error


def entity_columns(tables: Sequence[Table]) -> tuple[str, ...]:
    """The columns that name an entity in every one of the files."""
    known = [names for names in ENTITIES if set(names) <= set(tables[0].schema)]
    if not known:
        raise InputError(
            f"{tables[0].path} has no entity. "
            "Add a column 'symbol', 'stock_id', or 'product' with 'position'."
        )
    shared = [names for names in known if all(set(names) <= set(t.schema) for t in tables)]
    # A product alone would merge its positions.
    if shared and (shared[0] != ("product",) or "position" not in tables[0].schema):
        return shared[0]
    table, name = next((t, name) for t in tables for name in known[0] if name not in t.schema)
    raise InputError(f"{table.path} has no column {name!r}, a key of {tables[0].name}. Add it.")
