"""The rows that each version of a model scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct

from driftgauge.core import limits
from driftgauge.core.arrays import Array
from driftgauge.io.cells import Column, LevelCells, read_levels
from driftgauge.table.memory import Block, Job, Table

UNNAMED = "(missing)"


class Traffic(Struct, frozen=True):
    """Each version's rows in each period."""

    rows: dict[str, Array]

    def merge(self, other: "Traffic") -> "Traffic":
        names = sorted({*self.rows, *other.rows})
        return Traffic({n: np.add(self.rows.get(n, 0), other.rows.get(n, 0)) for n in names})


def count_traffic(table: Table, span: range, column: str | None) -> Traffic:
    if column is None or column not in table.schema:
        return Traffic({})
    traffic: Traffic = table.collect([Job(span, _count, [column])])[0]
    return traffic


def _versions(block: Block) -> LevelCells:
    name = str(block.options.model_version)
    return read_levels(block.series(name), Column(name, "feature", "text"), block.options)


def _count(block: Block) -> Traffic:
    codes, names = _versions(block)
    what = f"versions in {block.options.model_version!r}"
    limits.enforce(len(names), limits.VERSIONS, what, "Is it the right column?")
    periods = len(block.counts)
    cells = (codes.astype(np.int64) + 1) * periods + block.period
    counts = np.bincount(cells, minlength=(len(names) + 1) * periods).reshape(-1, periods or 1)
    return Traffic(
        {n: rows for n, rows in zip([UNNAMED, *names], counts, strict=False) if rows.any()}
    )


def scored_by(block: Block, version: str) -> Block:
    codes, names = _versions(block)
    return block.where(np.array([name == version for name in (*names, UNNAMED)])[codes])


@dataclass(frozen=True)
class VersionRows:
    """Runs a table's jobs on the rows of one version."""

    table: Table
    column: str
    version: str

    def collect(self, jobs: Sequence[Job]) -> list[Any]:
        return self.table.collect(
            [
                Job(span, partial(_apply, kernel, self.version), [*columns, self.column])
                for span, kernel, columns in jobs
            ]
        )


def _apply(kernel: Callable[[Block], Any], version: str, block: Block) -> Any:
    return kernel(scored_by(block, version))
