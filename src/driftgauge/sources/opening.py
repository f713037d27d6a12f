"""Opening any input as a table."""

from collections.abc import Collection
from typing import Any

import polars as pl

from driftgauge import limits
from driftgauge.options import Options
from driftgauge.sources.late import LateOutcomes
from driftgauge.sources.load import load
from driftgauge.sources.names import renames
from driftgauge.sources.table import MemoryTable, Table


class Source:
    """An input whose header is known, and whose rows may not have been read yet."""

    def __init__(self, data: Any, options: Options, like: Collection[str] = ()) -> None:
        """`like` is the reference's header, whose spelling of the names is taken over."""
        self.frame, self.notes = load(data, options)
        header = self.frame.collect_schema().names()
        limits.enforce(len(header), limits.COLUMNS, "columns", "Split the table.")
        self.frame = self.frame.rename(renames(header, like))
        self.header = self.frame.collect_schema().names()

    def whole(self) -> pl.DataFrame:
        """All the rows, in memory."""
        return self.frame if isinstance(self.frame, pl.DataFrame) else self.frame.collect()

    def table(self, options: Options, late: LateOutcomes | None = None) -> Table:
        frame = self.whole()
        return MemoryTable(late.join(frame) if late else frame, options)
