"""Parquet and Arrow files, as lazy frames."""

import re
from base64 import b64decode
from datetime import timedelta
from pathlib import Path

import polars as pl

from driftgauge.sources.grid import Reading
from driftgauge.sources.text import duckdb_file

# A time zone such as +05:30, as a string of an Arrow schema. Polars panics at it.
_ODD_OFFSET = re.compile(rb"\x06\0\0\0([+-])([0-9]{2}):(?!00)([0-9]{2})\0")
MOST_DECIMAL_DIGITS = 38


def scan_parquet(path: Path, reading: Reading) -> pl.LazyFrame:
    """Scanned by Polars, or read whole by DuckDB if it holds a type that Polars lacks."""
    # From an open file, since Polars would take brackets in a name for a glob.
    with path.open("rb") as file:
        stored_schema = b64decode(pl.read_parquet_metadata(file).get("ARROW:schema", ""))
    if offset := _ODD_OFFSET.search(stored_schema):
        sign, hours, minutes = offset.groups()
        shift = timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
        # A fixed offset loses nothing as local time.
        instants = pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC")
        return _read_whole(path).with_columns(instants.dt.replace_time_zone(None) + shift)
    frame = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    decimals = [dtype for dtype in frame.collect_schema().dtypes() if isinstance(dtype, pl.Decimal)]
    if any(dtype.precision > MOST_DECIMAL_DIGITS for dtype in decimals):
        return _read_whole(path)
    return frame


def _read_whole(path: Path) -> pl.LazyFrame:
    with duckdb_file(path, path) as (duckdb, source):
        query = f"FROM read_parquet({source}, hive_partitioning = false)"
        return pl.DataFrame(duckdb.sql(query)).lazy()


def scan_arrow(path: Path, reading: Reading) -> pl.LazyFrame:
    return pl.scan_ipc(path.absolute(), glob=False, hive_partitioning=False)


def read_arrow_stream(path: Path, reading: Reading) -> pl.LazyFrame:
    return pl.read_ipc_stream(path.read_bytes()).lazy()
