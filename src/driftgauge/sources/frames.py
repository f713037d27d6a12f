"""Tables that are already in memory, as Polars frames. The caller's data is never changed."""

import sys
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from driftgauge.errors import InputError
from driftgauge.sources.headers import column_names

_SCALARS = (str, Number, date, time, timedelta, np.bool_, np.datetime64)


def from_memory(data: Any) -> pl.DataFrame:
    """A pandas or Arrow table, a NumPy array or a dict of columns."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.Series | pandas.DataFrame):
        return _assemble(_pandas_columns(pandas.DataFrame(data)))
    if isinstance(data, Mapping):
        return _assemble(data.items())
    if isinstance(data, np.ndarray):
        return _assemble(_array_columns(data))
    if hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    raise InputError(f"Cannot read a {type(data).__name__} as a table.")


def _pandas_columns(frame: Any) -> list[tuple[Any, Any]]:
    levels = [
        (name, frame.index.get_level_values(number).to_series())
        for number, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return [*levels, *frame.items()]


def _array_columns(array: Any) -> list[tuple[Any, Any]]:
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    return list(enumerate(array.reshape(len(array), -1).T))


def _assemble(columns: Iterable[tuple[Any, Any]]) -> pl.DataFrame:
    columns = list(columns)
    names = column_names([str(label) for label, _ in columns], "the table")
    return pl.DataFrame(
        [pl.Series(name, cells) for name, (_, cells) in zip(names, columns, strict=True)]
    )
