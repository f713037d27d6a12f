"""Parquet and Arrow files, as lazy frames."""

import re
from base64 import b64decode
from datetime import timedelta
from pathlib import Path

import polars as pl

from driftgauge.core.errors import import_extra
from driftgauge.io.frames import from_memory
from driftgauge.io.locations import file_format
from driftgauge.io.sheet import Reading
from driftgauge.io.text import duckdb_file

# The column in which a scan gives each row's file.
FILE = "driftgauge: file"
MOST_DECIMAL_DIGITS = 38
# A time zone such as +05:30, as a string of an Arrow schema. Polars panics at it.
_ODD_OFFSET = re.compile(rb"[\x05\x06]\0\0\0([+-])([0-9]{2}):?(?!00)([0-9]{2})\0")


def scannable_schema(path: Path) -> pl.Schema | None:
    """The schema of a file that Polars can scan: Parquet or Arrow, with no type that it lacks."""
    if file_format(path) not in ("parquet", "arrow") or _odd_offset(path):
        return None
    schema = scan([path]).collect_schema()
    digits = (dtype.precision for dtype in schema.dtypes() if isinstance(dtype, pl.Decimal))
    return schema if max(digits, default=0) <= MOST_DECIMAL_DIGITS else None


def scan(paths: list[Path], with_file: bool = False) -> pl.LazyFrame:
    """Files of one schema. With a scan for each, Polars would open them all at once."""
    scanner = pl.scan_parquet if file_format(paths[0]) == "parquet" else pl.scan_ipc
    return scanner(
        [path.absolute() for path in paths],
        glob=False,
        hive_partitioning=False,
        include_file_paths=FILE if with_file else None,
    )


def read_parquet(path: Path, reading: Reading) -> pl.LazyFrame:
    """A file that cannot be scanned. A fixed offset loses nothing as local time."""
    with duckdb_file(path, path) as (duckdb, source):
        frame = pl.DataFrame(duckdb.sql(f"FROM read_parquet({source}, hive_partitioning = false)"))
    if offset := _odd_offset(path):
        instants = pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC")
        frame = frame.with_columns(instants.dt.replace_time_zone(None) + offset)
    return frame.lazy()


def read_arrow(path: Path, reading: Reading) -> pl.LazyFrame:
    """A file that cannot be scanned."""
    return from_memory(import_extra("pyarrow.feather", "arrow").read_table(path)).lazy()


def read_arrow_stream(path: Path, reading: Reading) -> pl.LazyFrame:
    return pl.read_ipc_stream(path.read_bytes()).lazy()


def _odd_offset(path: Path) -> timedelta | None:
    # From an open file, since Polars would take brackets in a name for a glob.
    with path.open("rb") as file:
        if file_format(path) == "parquet":
            schema = b64decode(pl.read_parquet_metadata(file).get("ARROW:schema", ""))
        else:
            # Eight bytes of signature and four of marker, then the schema's length and the schema.
            schema = file.read(int.from_bytes(file.read(16)[12:], "little"))
    if not (offset := _ODD_OFFSET.search(schema)):
        return None
    sign, hours, minutes = offset.groups()
    return timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
