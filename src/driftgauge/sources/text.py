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

from driftgauge import limits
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
# At this depth each cell stays JSON text, and DuckDB guesses no dates.
_JSON = "records = true, sample_size = -1, maximum_depth = 1, map_inference_threshold = -1"
# The first line that DuckDB set aside and that is not blank, and how many such there are.
_REJECTED = r"""
    SELECT line, csv_line, error_type::VARCHAR, count(DISTINCT line) OVER () FROM reject_errors
    WHERE NOT regexp_full_match(csv_line, '[\s\x1a]*') OR error_type = 'INVALID ENCODING'
    ORDER BY line LIMIT 1
"""
_UNEVEN = (
    "its rows do not split into the same columns. Look for a row that is cut short, a quote left "
    "open, or lines above the header."
)


def read_delimited(path: Path, options: Options) -> pl.DataFrame:
    """A CSV or TSV file, with its header as the column names."""
    with _opened(path, options.encoding) as (duckdb, source):
        dialect, skipped, width = _dialect(duckdb, source, options)
        limits.enforce(width, limits.COLUMNS, f"columns in {path}", "Split the table.")
        settings = f"{dialect}, store_rejects = true, hive_partitioning = false"
        grid = pl.DataFrame(duckdb.sql(f"FROM read_csv({source}, {settings})"))
        rejected = duckdb.sql(_REJECTED).fetchall()
    for line, text, fault, count in rejected:
        if fault == "INVALID ENCODING":
            raise _undecodable(path, options.encoding)
        if grid.width == 1 and count > grid.height:
            raise UnreadableError(f"Cannot read {path}: {_UNEVEN}")
        raise UnreadableError(
            f"Cannot read {path}: line {line} does not have the header's {grid.width} cells: "
            f"{text.strip()[:60]!r}. Is the file cut short, or a quote left open?"
        )
    row = find_header(grid, str(path), skipped)
    header, body = grid.row(row), grid[row + 1 :]
    if grid.width == 1 and _is_unsplit(grid.to_series().drop_nulls().head(2 * MOST_TITLE_ROWS)):
        raise UnreadableError(f"Cannot read {path}: {_UNEVEN}")
    if grid.width > 1 and all(name and name.startswith(" ") for name in header[1:]):
        body = body.select(pl.all().str.strip_prefix(" "))
    return under_header(header, body, str(path))


def _is_unsplit(lines: pl.Series) -> bool:
    """Whether DuckDB gave up and took whole lines for cells. True cells often hold commas."""
    separators = "[,;\t|]" if "," in lines[0] else "[;\t|]"
    return bool(lines.str.contains(separators).sum() > len(lines) / 2)


def _dialect(duckdb: Any, source: str, options: Options) -> tuple[str, int, int]:
    """The options of `read_csv`, the lines that they skip unasked, and the columns."""
    # If all cells are like 1,5;2,5 DuckDB splits at the commas, and skips the header as a title.
    no_title = ", skip = 0" if options.decimal == "," else ""
    query = f"SELECT SkipRows, Delimiter, len(Columns) FROM sniff_csv({source}, {_CSV}{no_title})"
    [(skipped, delimiter, width)] = duckdb.sql(query).fetchall()
    separator = f", delim = '{delimiter}'" if width > 1 else ""
    return f"{_CSV}, skip = {skipped}{separator}", skipped, width


def read_json_lines(path: Path, options: Options) -> pl.DataFrame:
    """One object for each row. Unlike Polars, DuckDB takes the NaN that Python writes."""
    with _opened(path, options.encoding) as (duckdb, source):
        query = f"FROM read_json({source}, {_JSON}, hive_partitioning = false)"
        cells = pl.DataFrame(duckdb.sql(query))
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
    if re.search("Invalid unicode|not utf-8 encoded|invalid utf-?8|UTF-16 BOM", message, re.I):
        return _undecodable(path, encoding)
    if re.search("Error when sniffing|state machine", message):
        return UnreadableError(
            f"Cannot read {path} as delimited text. Look for a mix of Windows and Unix line ends, "
            f"a quote left open, or an --encoding other than {encoding}."
        )
    return UnreadableError(f"Cannot read {path}: {message.splitlines()[0].split('Error: ')[-1]}")
