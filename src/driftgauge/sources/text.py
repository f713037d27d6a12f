"""Delimited text and JSON Lines, read by DuckDB with every cell as text."""

import codecs
import glob
import gzip
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from driftgauge.errors import InputError, UnreadableError
from driftgauge.options import Options
from driftgauge.sources.grid import MOST_TITLE_ROWS, find_header, under_header

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    # Polars' own layout for text, which it then takes over without a copy.
    "arrow_output_version": "1.4",
    "produce_arrow_string_view": True,
}
# Left to itself, DuckDB drops rows that start with #, and knows only the quotes that it sampled.
_CSV = """header = false, all_varchar = true, comment = '', quote = '"', escape = '"'"""
_JSON = "records = true, sample_size = -1, maximum_depth = 1, hive_partitioning = false"
_SEPARATORS = ",;\t|"
_RAGGED = "Is the file cut short, or a quote left open?"


def read_delimited(path: Path, options: Options) -> pl.DataFrame:
    """A CSV or TSV file, with its header as the column names."""
    # If all cells are like 1,5;2,5 DuckDB splits at the commas, and skips the header as a title.
    settings = _CSV + (", skip = 0" if options.decimal == "," else "")
    with _opened(path, options.encoding) as (duckdb, source):
        query = f"SELECT SkipRows FROM sniff_csv({source}, {settings})"
        [(skipped,)] = duckdb.sql(query).fetchall()
        query = f"FROM read_csv({source}, {settings}, hive_partitioning = false)"
        grid = pl.DataFrame(duckdb.sql(query))
    if grid.width == 1:
        _refuse_unsplit(grid.to_series(), path)
    row = find_header(grid, str(path), skipped)
    return under_header(grid.row(row), grid[row + 1 :], str(path))


def _refuse_unsplit(lines: pl.Series, path: Path) -> None:
    """DuckDB reads rows of unequal length as a single column."""
    top = lines.drop_nulls().head(2 * MOST_TITLE_ROWS)
    mark = max(_SEPARATORS, key=lambda mark: top.str.contains(mark, literal=True).sum())
    split = top.filter(top.str.contains(mark, literal=True))
    # A true single column may hold marks too: in a few cells, or in numbers such as 1,5.
    if len(split) <= len(top) / 2 or not re.search(r"[^\W\d]", split[0]):
        return
    cells = lines.str.replace_all('"[^"]*"', "").str.count_matches(mark, literal=True) + 1
    usual = cells.drop_nulls().mode().sort()[-1]
    # Lines above the first usual one may be a title.
    start = (cells == usual).arg_true()[0]
    if len(odd := (cells[start:] != usual).arg_true() + start):
        line = odd[0]
        raise UnreadableError(
            f"Cannot read {path}: line {line + 1} has {cells[line]} cells, not {usual}: "
            f"{lines[line][:60]!r}. {_RAGGED}"
        )
    if start == 0 or mark != "," or usual > 2:
        raise UnreadableError(
            f"Cannot read {path}: its rows do not split into columns. Look for a quote left open, "
            "and remove any lines above the header."
        )


def read_json_lines(path: Path, options: Options) -> pl.DataFrame:
    """One object for each row. Unlike Polars, DuckDB takes the NaN that Python writes."""
    with _opened(path, options.encoding) as (duckdb, source):
        cells = pl.DataFrame(duckdb.sql(f"FROM read_json({source}, {_JSON})"))
    return pl.DataFrame([_unquoted(column.alias("")).alias(column.name) for column in cells])


def _unquoted(json: pl.Series) -> pl.Series:
    if json.str.contains(r"^[\[{]").any():
        return json.cast(pl.Binary)
    quoted = json.str.starts_with('"').fill_null(False)
    if not quoted.any():
        return json
    return json.set(~quoted, None).str.json_decode(pl.String).zip_with(quoted, json)


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[tuple[Any, str]]:
    """A connection, and the SQL for a UTF-8 file with this one's text."""
    import duckdb

    with ExitStack() as stack:
        try:
            source = path
            if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
                # DuckDB knows most encodings only through an extension that it would download.
                source = Path(stack.enter_context(TemporaryDirectory())) / "utf-8"
                opener = gzip.open if path.suffix.lower() == ".gz" else open
                with (
                    opener(path, "rt", encoding=encoding, newline="") as text,
                    source.open("w", encoding="utf-8", newline="") as copy,
                ):
                    shutil.copyfileobj(text, copy)
        except LookupError:
            raise InputError(
                f"--encoding: {encoding!r} is unknown. Try cp1252 or utf-16."
            ) from None
        except UnicodeError as error:
            raise _undecodable(path, encoding) from error
        literal = glob.escape(str(source.absolute())).replace("'", "''")
        try:
            yield stack.enter_context(duckdb.connect(config=_SETTINGS)), f"'{literal}'"
        except (duckdb.Error, pl.exceptions.ComputeError) as error:
            raise _explained(str(error), path, encoding) from error


def _undecodable(path: Path, encoding: str) -> UnreadableError:
    return UnreadableError(
        f"Cannot read {path}: it is not {encoding} text. Name its encoding with --encoding, "
        "such as cp1252 or utf-16."
    )


def _explained(message: str, path: Path, encoding: str) -> UnreadableError:
    """DuckDB's message, without its advice on options that are not ours."""
    if re.search("Invalid unicode|not utf-8 encoded|UTF-?16|invalid utf-?8", message, re.I):
        return _undecodable(path, encoding)
    if "Error when sniffing" in message:
        return UnreadableError(
            f"Cannot read {path} as {encoding} delimited text. Check for a quote left open, mixed "
            "line ends, or another --encoding."
        )
    if line := re.search(r"CSV Error on Line: ([0-9]+)\s+Original Line: (.{0,60})", message):
        return UnreadableError(
            f"Cannot read {path}: line {line[1]} does not fit the header: {line[2]!r}. {_RAGGED}"
        )
    return UnreadableError(f"Cannot read {path}: {message.splitlines()[0].split('Error: ')[-1]}")
