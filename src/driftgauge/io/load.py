"""Any table or file, as a Polars frame."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from driftgauge.core import privacy
from driftgauge.core.errors import UnreadableError
from driftgauge.core.options import Options, Side
from driftgauge.io.files import READ_ERRORS, Loaded, read_path
from driftgauge.io.frames import from_memory
from driftgauge.io.headers import tidy
from driftgauge.io.names import renames
from driftgauge.io.sheet import Reading
from driftgauge.io.stamps import GLANCE, as_stamps, date_order, order_matters


def load(data: Any, options: Options, side: Side = "current", like: Sequence[str] = ()) -> Loaded:
    """Open a path, or take a Polars, pandas, Arrow or NumPy table without changing it."""
    options = options.for_side(side)
    if isinstance(data, str | os.PathLike):
        loaded = read_path(os.fsdecode(data), Reading(options, side, like))
    else:
        is_polars = isinstance(data, pl.DataFrame | pl.LazyFrame)
        loaded = Loaded(tidy(data if is_polars else from_memory(data), "the table"))
    return _with_stamps(loaded, options) if options.time else loaded


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Damage inside a file only shows once its rows are read."""
    try:
        yield
    except READ_ERRORS as error:
        reason = str(error).splitlines()[0]
        # A lazy query's error may quote the cell that it failed on.
        reason = type(error).__name__ if privacy.is_personal(reason) else reason
        raise UnreadableError(f"Cannot read {name}: {reason}") from error


def collected(frame: pl.DataFrame | pl.LazyFrame, name: str = "the table") -> pl.DataFrame:
    """All the rows of a frame."""
    with reading(name):
        return frame if isinstance(frame, pl.DataFrame) else frame.collect()


def _with_stamps(loaded: Loaded, options: Options) -> Loaded:
    """Type the time column now, since only the whole of it shows whether days come first."""
    frame = loaded.frame
    schema = frame.collect_schema()
    spelt = renames(schema.names(), [options.time or ""])
    name = next(iter(spelt), options.time)
    if name is None or name not in schema or schema[name].is_temporal():
        return loaded
    place = schema.names().index(name)
    if isinstance(frame, pl.DataFrame):
        cells = frame.to_series(place)
        stamps = as_stamps(cells, options)
        frame = frame.clone().replace_column(place, stamps)
    else:
        # A lazy frame is only given an extra pass where its batches could not be read one by one.
        text = pl.nth(place).cast(pl.String)
        glance = collected(frame.select(text.drop_nulls().head(GLANCE))).to_series()
        if not (options.date_format or order_matters(glance)):
            return loaded
        cells = collected(frame.select(text.unique(maintain_order=True))).to_series()
        stamps = as_stamps(cells, options)
        frame = frame.with_columns(text.replace_strict(cells, stamps))
    return loaded._replace(frame=frame, date_order=date_order(cells, stamps))
