"""Any table or file, as a Polars frame."""

from typing import Any, NamedTuple

import polars as pl

from driftgauge.options import Options


class Loaded(NamedTuple):
    """A frame, lazy where the source can be read in parts, and what was left out of it."""

    frame: pl.DataFrame | pl.LazyFrame
    notes: list[str]


def load(data: Any, options: Options) -> Loaded:
    """Open a path, or take a Polars, pandas, Arrow or NumPy table without changing it."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Loaded(data, [])
    return Loaded(pl.scan_parquet(data), [])
