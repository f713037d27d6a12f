"""Opening any input as a table: in memory if it fits, and otherwise in chunks."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import polars as pl

from driftgauge.errors import InputError, import_extra
from driftgauge.options import Options
from driftgauge.sources.large.disk import DiskTable
from driftgauge.sources.late import LateOutcomes
from driftgauge.sources.load import collected, load
from driftgauge.sources.names import renames
from driftgauge.sources.table import MemoryTable, Table

if TYPE_CHECKING:
    from driftgauge.sources.large.spark import SparkFrame

# A lazy table with more cells than this is read in chunks.
MEMORY_CELLS = 120_000_000


class Source:
    """An input whose header is known, and whose rows may not have been read yet."""

    def __init__(self, data: Any, options: Options, like: Collection[str] = ()) -> None:
        """`like` is the reference's header, whose spelling of the names is taken over."""
        self.name = os.fsdecode(data) if isinstance(data, str | os.PathLike) else "the table"
        frame: pl.DataFrame | pl.LazyFrame | SparkFrame
        if type(data).__module__.startswith("pyspark.sql"):
            spark = import_extra("driftgauge.sources.large.spark", "spark")
            frame, self.notes = spark.SparkFrame.open(data)
        else:
            frame, self.notes = load(data, options)
        header = (
            frame.collect_schema().names() if isinstance(frame, pl.LazyFrame) else frame.columns
        )
        spelling = renames(header, like)
        self.header = [spelling.get(name, name) for name in header]
        self._frame = frame.rename(spelling) if spelling else frame

    def whole(self) -> pl.DataFrame:
        """All the rows, in memory."""
        if not isinstance(self._frame, pl.DataFrame | pl.LazyFrame):
            raise InputError("This needs the rows in memory. Pass frame.sample(...).toArrow().")
        return collected(self._frame, self.name)

    def table(self, options: Options, late: LateOutcomes | None = None) -> Table:
        frame = self._frame
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            from driftgauge.sources.large.spark import SparkTable

            return SparkTable(frame, options, late)
        if isinstance(frame, pl.LazyFrame):
            rows = collected(frame.select(pl.len()), self.name).item()
            if rows * len(self.header) > MEMORY_CELLS:
                return DiskTable(frame, self.name, rows, options, late)
        return MemoryTable(late.join(self.whole()) if late else self.whole(), options)
