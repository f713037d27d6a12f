"""Writing a result to files. The page and the figure are imported only when asked for."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from driftgauge.atomic import open_atomic
from driftgauge.errors import InputError
from driftgauge.options import Options
from driftgauge.report import Report

if TYPE_CHECKING:
    from driftgauge.explain.separation import Adversarial
    from driftgauge.record.history import History

    Result = Report | Adversarial | History

Destination = str | os.PathLike[str]

STANDARD_OUTPUT = "-"
PICTURES = (".png", ".svg", ".pdf")
# A spreadsheet runs a cell that starts with one of these, unless a quote comes first.
FORMULA = r"^(\s*[=+\-@]|[\t\r\n])"


def save(result: Result, path: Destination) -> None:
    """Write a result in the format of the path's suffix."""
    known = (".json", ".html", *((*PICTURES, ".csv") if isinstance(result, Report) else ()))
    suffix = _suffix(path, known, "Cannot save")
    if suffix == ".json":
        _write(path, _json(result))
    elif suffix == ".html":
        _write(path, _page(result))
    elif isinstance(result, Report):
        _write(path, _csv(result) if suffix == ".csv" else _picture(result, suffix))


def check_destinations(options: Options) -> None:
    """Refuse, before any work is done, outputs that could not be written."""
    if options.figure is not None:
        _suffix(options.figure, PICTURES, "--figure cannot draw")
    if options.html == STANDARD_OUTPUT:
        raise InputError("--html needs a file's name. Only --json writes to standard output.")
    if options.out is not None and Path(options.out).expanduser().is_file():
        raise InputError(f"--out needs a folder, and {options.out} is a file.")


def write_outputs(result: Result, options: Options) -> None:
    """Write everything that --json, --html, --figure and --out ask for."""
    if options.json == STANDARD_OUTPUT:
        sys.stdout.write(_json(result).decode())
        sys.stdout.flush()
    elif options.json is not None:
        _write(options.json, _json(result))
    if options.html is not None:
        _write(options.html, _page(result))
    if options.figure is not None:
        save(result, options.figure)
    if options.out is not None and isinstance(result, Report):
        from driftgauge.outputs.chart_data import ChartData

        for name in ("report.json", "report.html", "dashboard.png"):
            save(result, Path(options.out, name))
        ChartData.of(result).write(options.out)


def redraw(folder: Destination, path: Destination) -> None:
    """Draw the dashboard again, as PNG, SVG or PDF, from the Parquet files that --out wrote."""
    from driftgauge.outputs.chart_data import ChartData
    from driftgauge.outputs.dashboard import picture

    suffix = _suffix(path, PICTURES, "Cannot draw")
    _write(path, picture(ChartData.read(folder), suffix))


def _suffix(path: Destination, known: tuple[str, ...], refusal: str) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in known:
        choices = f"{', '.join(known[:-1])} or {known[-1]}"
        raise InputError(f"{refusal} {os.fspath(path)!r}: end its name with {choices}.")
    return suffix


def _write(path: Destination, content: bytes) -> None:
    with open_atomic(path) as file:
        file.write(content)


def _json(result: Result) -> bytes:
    # ASCII, so that it survives any terminal's encoding and any reader's default one.
    return f"{json.dumps(result.to_dict(), allow_nan=False)}\n".encode()


def _csv(report: Report) -> bytes:
    onset = pl.col("onset").name.prefix_fields("onset_")
    checks = report.checks.with_columns(onset).unnest("onset")
    return checks.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}")).write_csv().encode()


def _page(result: Result) -> bytes:
    from driftgauge.outputs.page import render

    return render(result).encode()


def _picture(report: Report, suffix: str) -> bytes:
    from driftgauge.outputs.chart_data import ChartData
    from driftgauge.outputs.dashboard import picture

    return picture(ChartData.of(report), suffix)
