"""Cutting a large table into chunks that hold whole periods."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from driftgauge.arrays import Array
from driftgauge.options import Options
from driftgauge.sources.axis import Axis
from driftgauge.sources.table import stamps_of

CHUNK_CELLS = 16_000_000
CHUNK_ROWS = range(20_000, 1_500_001)


def chunk_rows(columns: int) -> int:
    """How many rows a chunk should hold."""
    return min(max(CHUNK_CELLS // max(columns, 1), CHUNK_ROWS[0]), CHUNK_ROWS[-1])


@dataclass(frozen=True)
class Chunking:
    """Which chunk each row belongs to.

    An IC, a repeated key and a repeated value each need related rows together. So a chunk holds a
    run of whole periods, and a period too large for one chunk is split by entity.
    """

    axis: Axis
    options: Options
    first: Array  # each period's first chunk
    splits: Array  # each period's number of chunks

    @classmethod
    def plan(cls, axis: Axis, options: Options, size: int) -> "Chunking":
        splits = np.maximum(-(-axis.rows // size), 1)
        # A new chunk opens at each multiple of the size, and on both sides of a split period.
        opens = np.diff(axis.starts[:-1] // size, prepend=0) > 0
        opens[1:] |= (splits[1:] > 1) | (splits[:-1] > 1)
        return cls(axis, options, np.cumsum(opens) + np.cumsum(splits - 1) - (splits - 1), splits)

    def __len__(self) -> int:
        return int((self.first + self.splits).max(initial=0))

    def covering(self, span: range) -> range:
        """The chunks that hold a span of periods."""
        if not span:
            return range(0)
        return range(self.first[span[0]], self.first[span[-1]] + self.splits[span[-1]])

    def assign(self, frame: pl.DataFrame) -> Array:
        """Each row's chunk, or -1 where it has no time."""
        period = np.zeros(frame.height, np.int32)
        if self.axis.timed:
            period = self.axis.locate(stamps_of(frame, self.options))
        if not len(self):
            return period
        lot = np.arange(frame.height)
        if self.options.entity in frame.columns and self.splits.max() > 1:
            lot = (frame[str(self.options.entity)].alias("").hash().to_numpy() >> 1).astype(
                np.int64
            )
        return np.where(period < 0, -1, self.first[period] + lot % self.splits[period])
