"""One sheet of an Excel workbook."""

import logging
from pathlib import Path
from typing import Any

import polars as pl

from driftgauge.errors import InputError, UnreadableError, import_extra, nearest
from driftgauge.options import Options
from driftgauge.sources.grid import find_header, under_header

# It warns of every empty column, which would otherwise go to standard error.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_excel(path: Path, options: Options) -> pl.DataFrame:
    """The sheet named by `--sheet`, or the only one with cells."""
    fastexcel = import_extra("fastexcel", "excel")
    try:
        book = fastexcel.read_excel(path)
        sheet = _sheet_name(book, path, options.sheet)
        grid = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
        row = find_header(grid, str(path))
        # Numbers read as text are rounded, so the body is read again with its own types.
        body = book.load_sheet(sheet, header_row=None, skip_rows=row + 1, schema_sample_rows=None)
        return under_header(grid.row(row), body.to_polars(), str(path))
    except fastexcel.FastExcelError as error:
        raise UnreadableError(f"Cannot read {path}: {str(error).splitlines()[0]}") from error


def _sheet_name(book: Any, path: Path, wanted: str | None) -> str:
    names: list[str] = book.sheet_names
    if wanted is not None:
        if wanted not in names:
            raise InputError(f"--sheet: {path} has no sheet {wanted!r}. {nearest(wanted, names)}")
        return wanted
    if len(names) > 1:
        sheets = (book.load_sheet(name, header_row=None, n_rows=1) for name in names)
        names = [s.name for s in sheets if s.visible == "visible" and s.width] or names[:1]
    if len(names) > 1:
        raise InputError(
            f"{path} has the sheets {', '.join(map(repr, names))}. Choose one with --sheet."
        )
    return names[0]
