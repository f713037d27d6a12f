"""The kinds of column. Statistics and feed rules say by name which kinds they apply to."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from driftgauge.core.options import Options
from driftgauge.io.cells import Column, read_levels, read_numbers
from driftgauge.profile.bins import LevelBins, NumberBins
from driftgauge.profile.levels import Levels
from driftgauge.profile.numbers import Numbers

Distribution = Numbers | Levels
Bins = NumberBins | LevelBins


class ColumnKind(NamedTuple):
    """How a kind of column is read, summarised and binned."""

    name: str
    read: Callable[[pl.Series, Column, Options], Any]
    distribution: type[Distribution]
    bins: type[Bins]


NUMBERS = ColumnKind("numbers", read_numbers, Numbers, NumberBins)
LEVELS = ColumnKind("levels", read_levels, Levels, LevelBins)
# A column that is not judged is read as one level, which a row has or lacks.
PRESENCE = LEVELS._replace(name="presence")

_KINDS = {
    "number": NUMBERS,
    "text": LEVELS,
    "boolean": LEVELS,
    "code": LEVELS,
    "presence": PRESENCE,
}


def kind_for(column: Column) -> ColumnKind:
    return _KINDS[column.kind]
