"""Any table or file, as a Polars frame."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from driftgauge.errors import UnreadableError
from driftgauge.options import Options
from driftgauge.sources.frames import from_memory
from driftgauge.sources.headers import column_names


class Loaded(NamedTuple):
    """A frame, lazy where the source can be read in parts, and what was left out of it."""

    frame: pl.DataFrame | pl.LazyFrame
    notes: list[str]


def load(data: Any, options: Options) -> Loaded:
    """Open a path, or take a Polars, pandas, Arrow or NumPy table without changing it."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Loaded(data, [])
    if not isinstance(data, str | os.PathLike):
        return Loaded(from_memory(data), [])
    path = Path(data)
    if not path.exists():
        raise UnreadableError(f"There is no file {path}.")
    if path.is_dir() or path.suffix == ".parquet":
        return Loaded(pl.scan_parquet(path, glob=False), [])
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        grid = pl.DataFrame(connection.read_csv(str(path), header=False, all_varchar=True))
    grid.columns = column_names([name or "" for name in grid.row(0)], str(path))
    return Loaded(grid[1:], [])
