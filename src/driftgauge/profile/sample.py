"""A bounded sample of two windows, the same whatever the order of their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.io.cells import LARGEST, Cells, Column, NumberCells, read_cells
from driftgauge.profile.variables import Variable, fingerprints, records, spread, stack
from driftgauge.table.memory import Block

# Errors are measured between clusters: this many of rows or entities, or of periods on each side.
ROW_CLUSTERS = 200
PERIOD_CLUSTERS = 12
FEWEST_CLUSTERS = 4


@dataclass(frozen=True)
class Sample:
    """Rows of an earlier window, followed by rows of a later one."""

    variables: dict[str, Variable]
    later: Array
    prints: Array
    # Counted from the start of each window; None unless both have a time column.
    period: Array | None
    entity: Array | None

    @property
    def smaller_side(self) -> int:
        return int(min(self.later.sum(), (~self.later).sum()))

    @cached_property
    def units(self) -> Array:
        """A number for each row, shared by the rows of one entity or the copies of one record."""
        if self.entity is not None and len(np.unique(self.entity)) >= 2 * PERIOD_CLUSTERS:
            return self.entity
        return records(list(self.variables.values()), self.prints)

    @cached_property
    def clusters(self) -> Array:
        """Groups of rows, numbered from 0, that can be taken as independent of each other."""
        labels = (self.units % ROW_CLUSTERS).astype(int)
        if self.period is not None:
            sides = [self.period[rows] for rows in (~self.later, self.later)]
            places = [np.unique(side, return_inverse=True)[1] for side in sides]
            if min(place.max() for place in places) + 1 >= FEWEST_CLUSTERS:
                first, second = (place * PERIOD_CLUSTERS // (place.max() + 1) for place in places)
                labels = np.concatenate([first, second + PERIOD_CLUSTERS])
        return np.unique(labels, return_inverse=True)[1]


def draw(
    blocks: tuple[Block, Block],
    columns: Sequence[Column],
    most: int,
    needs: tuple[Sequence[Column], Sequence[Column]] = ((), ()),
) -> Sample:
    """At most `most` rows of each block, among those with values in the columns that it `needs`."""
    # Numbers come first, since they tell rows apart soonest.
    columns = sorted(columns, key=lambda column: (not column.numeric, column.name))
    rows, prints = zip(
        *(_choose(block, columns, most, need) for block, need in zip(blocks, needs, strict=True)),
        strict=True,
    )

    def variable(column: Column) -> Variable:
        sides = zip(blocks, rows, strict=True)
        # Unnamed, since Polars takes a name such as ^a.*$ for a pattern.
        picked = ((block.series(column.name).alias("")[at], block.options) for block, at in sides)
        return stack(column.name, [read_cells(cells, column, options) for cells, options in picked])

    period = entity = None
    if all(block.timed for block in blocks):
        period = np.concatenate([block.period[at] for block, at in zip(blocks, rows, strict=True)])
    name = blocks[1].options.entity
    if name and all(name in block for block in blocks):
        entity = np.nan_to_num(variable(Column(name, "feature", "code")).values + 1).astype(int)
    return Sample(
        {column.name: variable(column) for column in columns},
        np.repeat([False, True], [len(at) for at in rows]),
        np.concatenate(prints),
        period,
        entity,
    )


def present(block: Block, column: Column) -> Array:
    """Which rows of a block have a value in this column."""
    cells = read_cells(block.series(column.name), column, block.options)
    return np.abs(cells.values) < LARGEST if isinstance(cells, NumberCells) else cells.codes >= 0


def _choose(
    block: Block, columns: Sequence[Column], most: int, needs: Sequence[Column]
) -> tuple[Array, Array]:
    def cells() -> Iterator[Cells]:
        for column in columns:
            yield read_cells(block.series(column.name), column, block.options)

    prints = fingerprints(cells(), len(block))
    order = np.argsort(prints)
    if not np.diff(prints[order]).all():
        order = np.argsort(prints, kind="stable")  # equal rows stay in time order
    for column in needs:
        order = order[present(block, column)[order]]
    rows = order[spread(len(order), most)]
    return rows, prints[rows]
