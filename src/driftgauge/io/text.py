"""Delimited text and JSON Lines, read by DuckDB with every cell as text."""

import codecs
import csv
import glob
import gzip
import json
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import polars as pl

from driftgauge.core import limits
from driftgauge.core.errors import UnreadableError
from driftgauge.io.sheet import HEAD_ROWS, MOST_TITLE_ROWS, Reading, find_header, under_header

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    # Polars' own layout for text, which it then takes over without a copy.
    "arrow_output_version": "1.4",
    "produce_arrow_string_view": True,
}
# The rarest in cells come first, and win a tie. The last one splits nothing: a single column.
_SEPARATORS = "\t;|,\x1f"
# Each --quoting, as the quote and its escape.
_QUOTES = {"double": ('"', '"'), "backslash": ('"', "\\"), "none": ("", "")}
# With this share of whole rows among the lines inside a column's quotes, the quotes are stray.
MOSTLY_ROWS = 0.9
# At this depth each cell stays JSON text, and DuckDB guesses no dates.
_JSON = "records = true, sample_size = -1, maximum_depth = 1, map_inference_threshold = -1"
# The first line that DuckDB set aside and that is not blank.
_REJECTED = r"""
    SELECT line, csv_line, error_type::VARCHAR FROM reject_errors
    WHERE NOT regexp_full_match(csv_line, '[\s\x1a]*') OR error_type = 'INVALID ENCODING'
    ORDER BY line LIMIT 1
"""


def read_delimited(path: Path, reading: Reading) -> pl.DataFrame:
    """A CSV or TSV file. Its first lines give the separator and the header."""
    with _text(path, reading) as text:
        head = list(islice(text, HEAD_ROWS))
    if "\0" in "".join(head[:1]):
        raise _undecodable(path, reading)
    quote, escape = _QUOTES[reading.options.quoting or "double"]
    splits = {each: _split(head, each, quote) for each in _candidates(head, reading)}
    separator = max(splits, key=lambda each: _evenness(splits[each], each))
    rows = splits[separator]
    header, above = find_header(rows, str(path), reading)
    if any(name and name.count("\n") > MOST_TITLE_ROWS for name in header):
        raise UnreadableError(f"Cannot read {path}: a quote in its header is left open. Close it.")
    limits.enforce(len(header), limits.COLUMNS, f"columns in {path}", "Split the table.")
    columns = dict.fromkeys(map(str, range(len(header))), "VARCHAR")
    with _as_utf8(path, reading, above) as plain, duckdb_file(plain, path) as (duckdb, source):
        query = f"""FROM read_csv(
            {source}, auto_detect = false, header = false, skip = {above}, columns = {columns},
            delim = '{separator}', quote = '{quote}', escape = '{escape}', store_rejects = true,
            hive_partitioning = false, compression = 'none')"""
        body = pl.DataFrame(duckdb.sql(query))
        for line, cells, fault in duckdb.sql(_REJECTED).fetchall():
            raise _rejected(path, reading, line, cells, fault, len(header))
        if not reading.options.quoting and _holds(plain, b'"'):
            _refuse_stray_quotes(body, separator, above, path, reading)
    first_line = head[max(above - 1, 0)]
    if 0 < len(header) - 1 == first_line.count(separator + " "):
        body = body.select(pl.all().str.strip_prefix(" "))
    return under_header(header, body, str(path))


def _candidates(head: list[str], reading: Reading) -> str:
    """The separators that the file may have. A first line such as `sep=;` is taken out."""
    if head and (stated := re.fullmatch(r'"?sep=([^\'"])"?\W*', head[0], re.IGNORECASE)):
        head[0] = "\n"
        return stated[1]
    if reading.options.decimal == "," and not re.search(r",\D|\D,", "".join(head)):
        return _SEPARATORS.replace(",", "")
    return _SEPARATORS


def _split(head: list[str], separator: str, quote: str) -> list[list[str]]:
    """A list of cells for each line. A row of several lines is listed at its last one."""
    quoting: Any = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
    reader = csv.reader(head, delimiter=separator, quoting=quoting, skipinitialspace=True)
    rows: list[list[str]] = [[] for _ in head]
    with suppress(csv.Error):  # a very long cell: the rows above it will do
        for row in reader:
            rows[reader.line_num - 1] = row
    # The last row of a long file's head may be cut short.
    return rows[:-1] if len(head) == HEAD_ROWS else rows


def _evenness(rows: list[list[str]], separator: str) -> tuple[float, bool]:
    """Highest where the rows split, and the fewest differ from the usual number of cells."""
    widths = Counter(len(row) for row in rows if any(row))
    usual = max(widths, key=lambda width: (widths[width], width), default=1)
    return widths[usual] - widths.total() if usual > 1 else -inf, separator == _SEPARATORS[-1]


def _rejected(
    path: Path, reading: Reading, line: int, cells: str, fault: str, width: int
) -> UnreadableError:
    if fault == "INVALID ENCODING":
        return _undecodable(path, reading)
    if '\\"' in cells and reading.options.quoting != "backslash":
        advice = f'If \\" stands for a quote, pass {reading.advice("quoting", "backslash")}.'
    elif '"' in cells and reading.options.quoting != "none":
        advice = f"Close its quote, or pass {reading.advice('quoting', 'none')} if that is text."
    else:
        advice = "Is it a footer, or is the file cut short?"
    return UnreadableError(
        f"Cannot read {path}: line {line} does not split into the header's {width} cells. {advice}"
    )


def _refuse_stray_quotes(
    body: pl.DataFrame, separator: str, above: int, path: Path, reading: Reading
) -> None:
    """Two stray quotes make valid CSV, in which the rows between them are one cell."""
    for place, column in enumerate(body):
        broken = column.str.contains("\n", literal=True).arg_true()
        if broken.is_empty():
            continue
        cells = column.gather(broken)
        padded = separator * place + cells + separator * (body.width - 1 - place)
        lines = padded.str.split("\n").explode().replace("", None).drop_nulls()
        whole = lines.str.count_matches(separator, literal=True) == body.width - 1
        if whole.sum() >= MOSTLY_ROWS * len(lines):
            raise UnreadableError(
                f"Cannot read {path}: a quote in line {above + broken[0] + 1} is closed only on a "
                "later line, and the lines between look like rows. If they are, pass "
                f"{reading.advice('quoting', 'none')}; if they are one cell, "
                f"{reading.advice('quoting', 'double')}."
            )


def read_json_lines(path: Path, reading: Reading) -> pl.DataFrame:
    """One object for each row. Unlike Polars, DuckDB takes the NaN that Python writes."""
    with _as_utf8(path, reading) as plain, duckdb_file(plain, path) as (duckdb, source):
        query = f"FROM read_json({source}, {_JSON}, hive_partitioning = false)"
        try:
            cells = pl.DataFrame(duckdb.sql(query))
        except Exception as error:
            if re.search("UTF-?(8|16)", str(error), re.IGNORECASE):
                raise _undecodable(path, reading) from error
            if re.search("maximum_object_size|non-record", str(error)):
                raise _not_records(path) from error
            raise
    table = pl.DataFrame([_unquoted(column.alias("")).alias(column.name) for column in cells])
    if table.height == 1 and pl.Binary in table.dtypes and not _is_record(cells):
        raise _not_records(path)
    return table


def _is_record(cells: pl.DataFrame) -> bool:
    """Whether a lone object is a row with some nested cells, rather than a whole table."""
    nested = [cell for cell in cells.row(0) if cell and cell[0] in "[{"]
    return len(nested) < cells.width and not any(cell[:2] in ("[{", "[[") for cell in nested)


def _not_records(path: Path) -> UnreadableError:
    return UnreadableError(
        f"Cannot read {path}: its layout is not one JSON object for each row. By default, pandas' "
        "to_json() writes one for each column. Save it with orient='records', lines=True."
    )


def _unquoted(cells: pl.Series) -> pl.Series:
    if cells.str.contains(r"^[\[{]").any():
        return cells.cast(pl.Binary)
    quoted = cells.str.starts_with('"').fill_null(False)
    if not quoted.any():
        return cells
    return cells.set(~quoted, None).str.json_decode(pl.String).zip_with(quoted, cells)


@contextmanager
def _text(path: Path, reading: Reading) -> Iterator[TextIO]:
    """The file's text, with every kind of line end as a line feed."""
    encoding = "utf-8-sig" if _is_utf8(reading) else reading.options.encoding
    try:
        with _open(path, "rt", encoding=encoding) as text:
            yield text
    except UnicodeError as error:
        raise _undecodable(path, reading) from error


@contextmanager
def _as_utf8(path: Path, reading: Reading, above: int = 0) -> Iterator[Path]:
    """The file, or a copy, as DuckDB reads safely: UTF-8, line feeds, and no quotes in a title."""
    with path.open("rb") as file:
        has_mark = file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
    if _is_utf8(reading) and above <= 1 and not (has_mark or _is_gzip(path) or _holds(path, b"\r")):
        yield path
        return
    with TemporaryDirectory() as folder:
        plain = Path(folder, "utf-8")
        with _text(path, reading) as text, plain.open("w", encoding="utf-8", newline="") as copy:
            copy.writelines("\n" for _ in islice(text, above))
            shutil.copyfileobj(text, copy)
        yield plain


def _is_utf8(reading: Reading) -> bool:
    return codecs.lookup(reading.options.encoding).name in ("utf-8", "utf-8-sig")


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".gzip")


def _open(path: Path, mode: str, encoding: str | None = None) -> Any:
    return (gzip.open if _is_gzip(path) else open)(path, mode, encoding=encoding)


def _holds(path: Path, byte: bytes) -> bool:
    with path.open("rb") as file:
        return any(byte in block for block in iter(lambda: file.read(2**20), b""))


@contextmanager
def duckdb_file(path: Path, shown: Path) -> Iterator[tuple[Any, str]]:
    """A connection, and the SQL for this file. Errors name the file `shown`."""
    import duckdb

    literal = glob.escape(str(path.absolute())).replace("'", "''")
    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            yield connection, f"'{literal}'"
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        # Only the first line, since the rest is advice on options that are not ours.
        reason = str(error).splitlines()[0].split("Error: ")[-1].replace(str(path), str(shown))
        raise UnreadableError(f"Cannot read {shown}: {reason}") from error


def _undecodable(path: Path, reading: Reading) -> UnreadableError:
    with _open(path, "rb") as file:
        # For the advice only: a byte-order mark or zero bytes tell UTF-16 and UTF-32.
        example = json.detect_encoding(file.read(4)).removesuffix("-sig")
    if example == "utf-8" and _is_utf8(reading):
        example = "cp1252"
    return UnreadableError(
        f"Cannot read {path}: it is not {reading.options.encoding} text. Name its own encoding, "
        f"such as {reading.advice('encoding', example)}."
    )
