"""A file, folder or glob on this machine, as a Polars frame."""

import glob
import os
import re
import zlib
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from driftgauge.errors import InputError, UnreadableError
from driftgauge.options import Options
from driftgauge.sources.excel import read_excel
from driftgauge.sources.grid import with_numbers, without_empty_rows
from driftgauge.sources.headers import tidy
from driftgauge.sources.names import renames
from driftgauge.sources.text import read_delimited, read_json_lines

# Past this share of the rows, empty ones are worth a note.
MANY_EMPTY_ROWS = 0.05

Reader = Callable[[Path, Options], pl.DataFrame | pl.LazyFrame]

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def _scan_parquet(path: Path, options: Options) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


def _scan_arrow(path: Path, options: Options) -> pl.LazyFrame:
    return pl.scan_ipc(path.absolute(), glob=False, hive_partitioning=False)


def _read_arrow_stream(path: Path, options: Options) -> pl.LazyFrame:
    return pl.read_ipc_stream(path.read_bytes()).lazy()


_READERS: dict[str, Reader] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), _scan_parquet),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), _scan_arrow),
    ".arrows": _read_arrow_stream,
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_excel),
}
_ARCHIVES = (".zip", ".bz2", ".xz", ".7z", ".tar", ".tgz")


def read_path(location: str, options: Options) -> tuple[pl.DataFrame | pl.LazyFrame, list[str]]:
    """The rows of all the files at this location, and notes on what was left out."""
    root, paths = _find(location)
    frames: list[Any] = []
    notes: list[str] = []
    for path in paths:
        try:
            frame, left_out = _read(path, options)
        except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
            reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
            raise UnreadableError(f"Cannot read {path}: {reason}") from error
        frames.append(_with_partitions(frame, path.parent.parts[len(root.parts) :]))
        notes += left_out
    whole = frames[0] if len(frames) == 1 else _stack(frames, location)
    if isinstance(whole, pl.DataFrame):
        whole = with_numbers(whole, options)
    return whole, list(dict.fromkeys(notes))


def _find(location: str) -> tuple[Path, list[Path]]:
    """The folder under which partitions begin, and the data files."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", location):
        raise InputError("Only local files are read, and this is a URL. Download the data first.")
    root = Path(os.path.expanduser(location))  # noqa: PTH111 (Path's raises on an unknown user)
    if location and os.path.isdir(root):  # noqa: PTH112 (Path's raises on a name that is too long)
        found = [path for path in root.rglob("*") if _suffix(path) in _READERS]
    elif location and os.path.exists(root):  # noqa: PTH110
        return root, [root]
    elif glob.escape(location) != location:
        found = [Path(match) for match in glob.glob(str(root), recursive=True)]  # noqa: PTH207
        root = Path(*takewhile(lambda part: glob.escape(part) == part, root.parts))
    else:
        raise UnreadableError(f"There is no file {location!r}.")
    # Writers keep their bookkeeping and unfinished work under names such as _SUCCESS and .crc.
    paths = sorted(
        path
        for path in found
        if path.is_file() and not any(map(_is_hidden, path.parts[len(root.parts) :]))
    )
    if not paths:
        raise UnreadableError(f"There is no data file in {location!r}.")
    if len({_reader(path) for path in paths}) > 1:
        suffixes = sorted({_suffix(path) for path in paths})
        raise InputError(
            f"{location} holds files of several formats ({', '.join(suffixes)}). "
            f"Choose one with a glob, such as '{root / '**' / '*'}{suffixes[-1]}'."
        )
    return root, paths


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~$")) and "=" not in name


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _reader(path: Path) -> Reader:
    return _READERS.get(_suffix(path), read_delimited)


def _read(path: Path, options: Options) -> tuple[pl.DataFrame | pl.LazyFrame, list[str]]:
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the data to a file first.")
    if _suffix(path) in _ARCHIVES:
        raise InputError(f"{path} is an archive. Unpack it first; only .gz is read directly.")
    if not path.stat().st_size:
        raise UnreadableError(f"Cannot read {path}: it is empty.")
    frame = _reader(path)(path, options)
    if isinstance(frame, pl.LazyFrame):
        return tidy(frame, str(path))
    # A row with only an index value is a real one, so empty rows go before any column does.
    rows = without_empty_rows(frame)
    table, notes = tidy(rows, str(path))
    if (empty := len(frame) - len(rows)) > MANY_EMPTY_ROWS * len(frame):
        notes.append(f"Skipped {empty:,} empty rows of {path.name}.")
    return table, notes


def _with_partitions(frame: Any, folders: tuple[str, ...]) -> Any:
    """Add a column for each folder such as `day=2024-01-05`."""
    for name, is_partition, value in (map(unquote, folder.partition("=")) for folder in folders):
        if name and is_partition and name not in frame.collect_schema():
            cell = None if value == _HIVE_NULL else value
            frame = frame.with_columns(pl.lit(cell, pl.String).alias(name))
    return frame


def _stack(frames: list[Any], location: str) -> Any:
    """One under another, by name: a file may lack a column, or store it in another type."""
    # Under numbers for the while, since Polars takes a name such as ^a.*$ for a pattern.
    numbers: dict[str, str] = {}
    parts = []
    for frame in frames:
        header = frame.collect_schema().names()
        known = renames(header, numbers)
        for name in header:
            numbers.setdefault(known.get(name, name), str(len(numbers)))
        parts.append(frame.rename({name: numbers[known.get(name, name)] for name in header}))
    try:
        whole = pl.concat(parts, how="diagonal_relaxed")
        whole.collect_schema()
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise UnreadableError(f"The files of {location} do not fit together: {reason}") from error
    return whole.rename({number: name for name, number in numbers.items()})
