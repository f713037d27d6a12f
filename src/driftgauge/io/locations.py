"""Which files a path, folder or glob stands for, and their formats. No file's rows are read."""

import glob
import os
import re
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path

from driftgauge.core.errors import InputError

_FORMATS = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), "arrow"),
    ".arrows": "arrow stream",
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
}
# Parquet is compressed inside, though writers often put the codec in its name.
_CODEC = re.compile(r"\.(gz|gzip)$|(?<=\.parquet)\.(snappy|zstd?|lz4|br|brotli)$")
# The log that says which of a folder's files are current, in each table format.
_TABLE_LOGS = {
    "Delta": "_delta_log",
    "Hudi": ".hoodie",
    "Iceberg": "metadata/[v0-9]*.metadata.json*",
}


def data_files(location: str) -> list[Path]:
    """The files that are read for this location, in reading order. There may be none."""
    root, pattern = split(location)
    if pattern:
        search = str(root.joinpath(*pattern))
        found = [Path(match) for match in glob.glob(search, recursive=True)]  # noqa: PTH207
    elif location and os.path.isdir(root):  # noqa: PTH112 (Path's raises on a name that is too long)
        found = list(filter(_is_data, root.rglob("*")))
    else:
        return [root] if location and os.path.exists(root) else []  # noqa: PTH110
    return sorted(
        path for path in found if path.is_file() and not _is_hidden(path.parts[len(root.parts) :])
    )


def would_read(location: str, path: Path) -> bool:
    """Whether a file at this path, existing or not, would be read as a part of the location."""
    root, pattern = split(location)
    root, path = _real(root), _real(path)
    if path.exists() and any(
        file.exists() and path.samefile(file) for file in data_files(location)
    ):
        return True
    if not (location and path.is_relative_to(root)):
        return False
    parts = path.relative_to(root).parts
    if _is_hidden(parts):
        return False
    return _matches(parts, pattern) if pattern else not parts or _is_data(path)


def split(location: str) -> tuple[Path, tuple[str, ...]]:
    """The file or folder that a location starts with, and the parts of its glob under that."""
    path = Path(os.path.expanduser(location))  # noqa: PTH111 (Path's raises on an unknown user)
    if os.path.exists(path):  # noqa: PTH110
        return path, ()
    root = Path(*takewhile(lambda part: glob.escape(part) == part, path.parts))
    return root, path.parts[len(root.parts) :]


def suffix(path: Path) -> str:
    """The suffix that tells the format, which is not that of the compression."""
    return Path(_CODEC.sub("", path.name.lower())).suffix


def file_format(path: Path) -> str:
    """By the suffix. Without a known one, a file is text unless it is signed as Parquet."""
    if known := _FORMATS.get(suffix(path)):
        return known
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            if file.read(len(b"PAR1")) == b"PAR1":
                return "parquet"
    return "delimited"


def refuse_table_formats(paths: list[Path]) -> None:
    """The folder of a versioned table also holds the rows that were deleted or replaced."""
    folders = {_real(parent) for parent in {path.parent for path in paths}}
    for folder in sorted(folders.union(*(each.parents for each in folders))):
        for name, log in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{folder} is a table in the {name} format, whose files also hold rows of "
                    "earlier versions. Export its current rows to Parquet, or pass them as a frame."
                )


def _real(path: Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def _is_data(path: Path) -> bool:
    """Athena and Hive write Parquet with no suffix."""
    return suffix(path) in _FORMATS or (not path.suffix and file_format(path) == "parquet")


def _is_hidden(parts: tuple[str, ...]) -> bool:
    """Writers keep their bookkeeping and unfinished work under names such as _SUCCESS and .crc."""
    return any(name.startswith((".", "_", "~$")) and "=" not in name for name in parts)


def _matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """`Path.full_match`, which Python has only from 3.13."""
    if not pattern:
        return not parts
    if pattern[0] == "**":
        return any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts) + 1))
    return bool(parts) and fnmatch(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
