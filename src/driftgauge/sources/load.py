"""Any table or file, as a Polars frame."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import polars as pl

from driftgauge.errors import UnreadableError
from driftgauge.options import Options
from driftgauge.sources.files import read_path
from driftgauge.sources.frames import from_memory
from driftgauge.sources.headers import tidy
from driftgauge.sources.names import renames
from driftgauge.sources.stamps import GLANCE, as_stamps, order_matters


class Loaded(NamedTuple):
    """A frame, lazy where the source can be read in parts, and what was left out of it."""

    frame: pl.DataFrame | pl.LazyFrame
    notes: list[str]


def load(data: Any, options: Options) -> Loaded:
    """Open a path, or take a Polars, pandas, Arrow or NumPy table without changing it."""
    frame: pl.DataFrame | pl.LazyFrame
    if isinstance(data, str | os.PathLike):
        frame, notes = read_path(os.fsdecode(data), options)
    elif isinstance(data, pl.LazyFrame):
        frame, notes = tidy(data, "the table")
    else:
        table = data if isinstance(data, pl.DataFrame) else from_memory(data)
        frame, notes = tidy(table, "the table")
    return Loaded(_with_stamps(frame, options) if options.time else frame, notes)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Damage inside a file only shows once its rows are read."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise UnreadableError(f"Cannot read {name}: {str(error).splitlines()[0]}") from error


def collected(frame: pl.DataFrame | pl.LazyFrame, name: str = "the table") -> pl.DataFrame:
    """All the rows of a frame."""
    with reading(name):
        return frame if isinstance(frame, pl.DataFrame) else frame.collect()


def _with_stamps(
    frame: pl.DataFrame | pl.LazyFrame, options: Options
) -> pl.DataFrame | pl.LazyFrame:
    """Type the time column now, since only the whole of it shows whether days come first."""
    schema = frame.collect_schema()
    spelt = renames(schema.names(), [options.time or ""])
    name = next(iter(spelt), options.time)
    if name is None or name not in schema or schema[name].is_temporal():
        return frame
    place = schema.names().index(name)
    if isinstance(frame, pl.DataFrame):
        return frame.clone().replace_column(place, as_stamps(frame.to_series(place), options))
    if schema[name].is_numeric():
        return frame
    # A lazy frame is only given an extra pass where its batches could not be read one by one.
    text = pl.nth(place).cast(pl.String)
    if not order_matters(frame.select(text.drop_nulls().head(GLANCE)).collect().to_series()):
        return frame
    distinct = frame.select(text.unique()).collect(engine="streaming").to_series()
    return frame.with_columns(text.replace_strict(distinct, as_stamps(distinct, options)))
