"""A file, folder or glob on this machine, as a Polars frame."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from driftgauge.core.errors import InputError, UnreadableError
from driftgauge.io import columnar, locations
from driftgauge.io.excel import read_excel
from driftgauge.io.failures import reading
from driftgauge.io.headers import tidy
from driftgauge.io.names import renames
from driftgauge.io.rows import rows_to_skip
from driftgauge.io.sheet import Reading, with_numbers
from driftgauge.io.text import read_delimited, read_json_lines

Partitions = dict[str, str | None]

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_READERS: dict[str, Callable[[Path, Reading], pl.DataFrame | pl.LazyFrame]] = {
    "parquet": columnar.read_parquet,
    "arrow": columnar.read_arrow,
    "arrow stream": columnar.read_arrow_stream,
    "delimited": read_delimited,
    "json": read_json_lines,
    "excel": read_excel,
}
_ARCHIVES = (".zip", ".bz2", ".xz", ".7z", ".tar", ".tgz", ".zst")


class Loaded(NamedTuple):
    """A frame, lazy where the source can be read in parts, and what was left out of it."""

    frame: pl.DataFrame | pl.LazyFrame
    notes: Sequence[str] = ()
    skipped: Sequence[int] = ()  # rows that are not data, counted from 0 under the header
    rows: int | None = None  # if they are known without reading them
    date_order: str | None = None  # if the time column shows it


def read_path(location: str, how: Reading) -> Loaded:
    """The rows of all the files at this location."""
    root = locations.split(location)[0]
    frames: dict[Path, Any] = {}
    notes: list[str] = []
    skipped: list[int] = []
    rows = 0
    for path, part in _parts(_find(location), root, how):
        frames[path] = part.frame
        notes += part.notes
        skipped += [rows + len(skipped) + row for row in part.skipped]
        rows += part.rows or 0
    whole = frames[path] if len(frames) == 1 else _stack(frames, location)
    if isinstance(whole, pl.DataFrame):
        whole = with_numbers(whole, how.options)
    return Loaded(whole, list(dict.fromkeys(notes)), skipped, rows)


def _find(location: str) -> list[Path]:
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", location):
        raise InputError("Only local files are read, and this is a URL. Download the data first.")
    root, pattern = locations.split(location)
    paths = locations.data_files(location)
    if paths == [root]:
        return paths
    if not (paths or pattern or (location and root.is_dir())):
        raise UnreadableError(f"There is no file {location!r}.")
    locations.refuse_table_formats(paths)
    if not paths:
        raise UnreadableError(f"There is no data file in {location!r}.")
    if len(set(map(locations.file_format, paths))) > 1:
        suffixes = sorted({locations.suffix(path) for path in paths})
        raise InputError(
            f"{location} holds files of several formats ({', '.join(suffixes)}). "
            f"Choose one with a glob, such as '{root / '**' / '*'}{suffixes[-1]}'."
        )
    return paths


def _parts(paths: list[Path], root: Path, how: Reading) -> Iterator[tuple[Path, Loaded]]:
    """Each file's rows. Files in a row that can be scanned as one come under the first's name."""
    partitions = {path: _partitions(path.parent.parts[len(root.parts) :]) for path in paths}
    schemas = {}
    for path in paths:
        with reading(path):
            _refuse_unreadable(path)
            schemas[path] = columnar.scannable_schema(path)
    for _, alike in groupby(paths, lambda path: (schemas[path] or path, partitions[path].keys())):
        run = list(alike)
        path = run[0]
        with reading(path):
            if schemas[path]:
                part = Loaded(tidy(columnar.scan(run, bool(partitions[path])), str(path)))
            else:
                part = _read(path, how)
            # Counted apart, since to count a stack Polars would open all its files at once.
            rows = part.frame.lazy().select(pl.len()).collect().item()
        yield path, part._replace(frame=_with_partitions(part.frame, run, partitions), rows=rows)


def _refuse_unreadable(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the data to a file first.")
    if locations.suffix(path) in _ARCHIVES:
        raise InputError(f"{path} is an archive. Unpack it first; only .gz is read directly.")
    if not path.stat().st_size:
        raise UnreadableError(f"Cannot read {path}: it is empty.")


def _read(path: Path, how: Reading) -> Loaded:
    frame = _READERS[locations.file_format(path)](path, how)
    if isinstance(frame, pl.LazyFrame):
        return Loaded(tidy(frame, str(path)))
    # A row with only an index value is a real one, so rows go before any column does.
    skip, notes = rows_to_skip(frame, path.name, how.options.decimal)
    table = Loaded(tidy(frame.filter(~skip) if skip.any() else frame, str(path)))
    return table._replace(notes=[*table.notes, *notes], skipped=skip.arg_true().to_list())


def _partitions(folders: tuple[str, ...]) -> Partitions:
    """The name and value in each folder such as `day=2024-01-05`."""
    found: Partitions = {}
    for name, is_partition, value in (map(unquote, folder.partition("=")) for folder in folders):
        if name and is_partition:
            found.setdefault(name, None if value == _HIVE_NULL else value)
    return found


def _with_partitions(frame: Any, run: list[Path], partitions: dict[Path, Partitions]) -> Any:
    """Add a column for each partition that the files do not hold themselves."""
    schema = frame.collect_schema()
    for name, first in partitions[run[0]].items():
        cells = pl.lit(first, pl.String)
        if len(run) > 1:
            values = {path.absolute().as_posix(): partitions[path][name] for path in run}
            file = pl.col(columnar.FILE).str.replace_all(os.sep, "/", literal=True)
            cells = file.replace_strict(values, return_dtype=pl.String)
        if name not in schema:
            frame = frame.with_columns(cells.alias(name))
    return frame.drop(columnar.FILE) if columnar.FILE in schema else frame


def _stack(frames: dict[Path, Any], location: str) -> Any:
    """One under another, by name: a file may lack a column, or store it in another type."""
    # Under numbers for the while, since Polars takes a name such as ^a.*$ for a pattern.
    numbers: dict[str, str] = {}
    zones: dict[str, tuple[str | None, Path]] = {}
    parts = []
    for path, frame in frames.items():
        schema = frame.collect_schema()
        known = renames(schema.names(), numbers)
        columns = []
        for place, (name, dtype) in enumerate(schema.items()):
            name, column = known.get(name, name), pl.nth(place)
            if isinstance(dtype, pl.Datetime):
                zone, first = zones.setdefault(name, (dtype.time_zone, path))
                if bool(zone) != bool(dtype.time_zone):
                    zoned, naive = (first, path) if zone else (path, first)
                    raise UnreadableError(
                        f"The stamps of {name!r} are in {zone or dtype.time_zone} in {zoned}, and "
                        f"naive (with no time zone) in {naive}. Save them alike."
                    )
                column = column.dt.convert_time_zone(zone) if zone else column
            columns.append(column.alias(numbers.setdefault(name, str(len(numbers)))))
        parts.append(frame.select(columns))
    with reading(f"the files of {location} as one table"):
        whole = pl.concat(parts, how="diagonal_relaxed", parallel=False)
        whole.collect_schema()
    return whole.rename({number: name for name, number in numbers.items()})
