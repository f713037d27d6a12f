"""Tables that are already in memory, as Polars frames. The caller's data is never changed."""

import re
import sys
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from importlib import import_module
from itertools import compress
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from driftgauge.core.arrays import Array
from driftgauge.core.errors import InputError
from driftgauge.io.headers import column_names

_SCALARS = (str, Real, Decimal, date, time, timedelta, UUID, Enum, np.bool_, np.datetime64)
_TABLES = "a path, a Polars, pandas or Arrow table, a NumPy array or a dict of columns"


def from_memory(data: Any) -> pl.DataFrame:
    """A pandas or Arrow table, a NumPy array or a dict of columns."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return _assemble([*_index_levels(data), *data.items()])
    if pandas and isinstance(data, pandas.Series):
        return from_memory(data.to_frame())
    if isinstance(data, pl.Series):
        return _assemble([(data.name or "0", data)])
    if isinstance(data, Mapping):
        return _assemble(data.items())
    if isinstance(data, np.ndarray):
        return _assemble(_array_columns(data))
    if hasattr(data, "__arrow_c_stream__"):
        return _assemble(_arrow_columns(data))
    raise InputError(f"Cannot read a {type(data).__name__} as a table. Pass {_TABLES}.")


def _index_levels(frame: Any) -> list[tuple[Any, Any]]:
    return [
        (name, frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]


def _arrow_columns(data: Any) -> Iterable[tuple[Any, Any]]:
    import pyarrow as pa

    try:
        table = pa.table(data)
    except pa.ArrowException as error:
        raise InputError(f"Cannot read a {type(data).__name__} as a table: {error}") from error
    return zip(table.column_names, table.columns, strict=True)


def _array_columns(array: Array) -> Iterable[tuple[Any, Any]]:
    if array.dtype.names and array.ndim == 1:
        return [(name, array[name]) for name in array.dtype.names]
    if array.dtype.names or array.ndim not in (1, 2):
        raise InputError(f"An array must be rows by columns, and this one has shape {array.shape}.")
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    return enumerate(array.T if array.ndim == 2 else [array])


def _assemble(labelled: Iterable[tuple[Any, Any]]) -> pl.DataFrame:
    columns = list(labelled)
    names = column_names([_name(label) for label, _ in columns], "the table")
    series = [_series(name, cells) for name, (_, cells) in zip(names, columns, strict=True)]
    for column in series:
        if len(column) != len(series[0]):
            raise InputError(
                f"The column {column.name!r} has {len(column):,} rows, and "
                f"{series[0].name!r} has {len(series[0]):,}."
            )
    return pl.DataFrame(series)


def _name(label: Any) -> str:
    """A label as text. The levels of a pandas header are joined with `_`."""
    if isinstance(label, tuple):
        return "_".join(filter(None, map(str, label)))
    return str(label)


def _series(name: str, cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells.alias(name)
    if isinstance(cells, str | bytes | Mapping) or not hasattr(cells, "__len__"):
        raise InputError(f"The column {name!r} is a {type(cells).__name__}, not a list of cells.")
    dtype = getattr(cells, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not np.ma.isMaskedArray(cells):
        native = np.float64 if dtype.itemsize > 8 else dtype.newbyteorder("=")
        return pl.Series(np.asarray(cells, dtype=native)).alias(name)
    return _through_arrow(cells).alias(name)


def _through_arrow(cells: Any) -> pl.Series:
    import pyarrow as pa

    dtype = str(getattr(cells, "dtype", ""))
    extension = getattr(cells, "array", cells)  # what a pandas Series or Index wraps
    if dtype == "category":
        labels = extension.categories.astype(str).to_series()
        texts = _through_arrow(labels).cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
        # Missing cells have the code -1, which picks the null at the end.
        return texts.extend_constant(None, 1).gather(extension.codes.astype(np.int64))
    if dtype.startswith("period"):
        cells = extension.to_timestamp()
    elif dtype.startswith("Sparse"):
        cells = np.asarray(cells)
    elif dtype.startswith("interval"):
        cells = cells.astype(str)
    elif dtype in ("datetime64[Y]", "datetime64[M]", "datetime64[h]", "datetime64[m]"):
        cells = cells.astype("datetime64[us]")
    try:
        is_arrow = isinstance(cells, pa.Array | pa.ChunkedArray)
        array = cells if is_arrow else pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return _mixed(cells)
    # Arrow would read a stray 5 among dates as a moment in 1970.
    if not is_arrow and dtype in ("", "object") and pa.types.is_temporal(array.type):
        present = compress(cells, array.is_valid().to_pylist())
        if len(set(map(type, present))) > 1:
            return _mixed(cells)
    return _from_arrow(array)


def _from_arrow(array: Any) -> pl.Series:
    """With the types that Polars lacks put another way."""
    kind = str(array.type)
    if kind == "extension<arrow.uuid>":
        return _mixed(array.to_pylist())
    if kind.startswith("decimal256"):
        array = array.cast("float64")
    elif re.match(r"timestamp.*tz=[+-][0-9]{2}:(30|45)", kind):
        # A fixed offset loses nothing as local time.
        array = import_module("pyarrow.compute").local_timestamp(array)
    series = pl.Series(array)
    return series.ext.storage() if isinstance(series.dtype, pl.BaseExtension) else series


def _mixed(cells: Any) -> pl.Series:
    """Cells of several Python types as text, which is then typed like a file's."""
    pandas = sys.modules.get("pandas")
    absent = (None, pandas.NA, pandas.NaT) if pandas else (None,)
    texts: list[str | None] = []
    for cell in cells:
        if any(cell is marker for marker in absent):
            texts.append(None)
        elif isinstance(cell, _SCALARS):
            texts.append(str(cell).encode(errors="replace").decode() if cell == cell else None)
        else:
            # Of objects, only their presence is kept.
            gaps = (any(c is marker for marker in absent) or c is np.nan for c in cells)
            return pl.Series([None if gap else b"x" for gap in gaps], dtype=pl.Binary)
    return pl.Series(texts, dtype=pl.String)
