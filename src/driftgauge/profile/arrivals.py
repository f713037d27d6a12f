"""The kernel that counts the outcomes that have arrived."""

import numpy as np
from msgspec import Struct

from driftgauge.core.arrays import Array
from driftgauge.io.cells import Column, NumberCells, read_cells
from driftgauge.table.memory import Block


class Arrivals(Struct, frozen=True):
    """The rows with an outcome, in each period."""

    labelled: Array

    def merge(self, other: "Arrivals") -> "Arrivals":
        return Arrivals(self.labelled + other.labelled)


def count_arrivals(block: Block, outcome: Column) -> Arrivals:
    cells = read_cells(block.series(outcome.name), outcome, block.options)
    present = np.isfinite(cells.values) if isinstance(cells, NumberCells) else cells.codes >= 0
    return Arrivals(np.bincount(block.period[present], minlength=len(block.counts)))
