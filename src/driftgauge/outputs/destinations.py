"""Refusing, before any work is done, outputs that could not or should not be written."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from driftgauge.errors import InputError
from driftgauge.options import Options, flag

STANDARD_OUTPUT = "-"
PICTURES = (".png", ".svg", ".pdf")
ROW_FILES = (".csv", ".parquet")


def check_destinations(options: Options, inputs: Iterable[object] = ()) -> None:
    """`inputs` are the call's tables and config file, which no output may replace."""
    for name, known in (("figure", PICTURES), ("weights", ROW_FILES), ("validation", ROW_FILES)):
        if path := getattr(options, name):
            suffix_of(path, known, f"{flag(name)} cannot write")
    if options.html == STANDARD_OUTPUT:
        raise InputError("--html needs a file's name. Only --json writes to standard output.")
    if options.out is not None and Path(options.out).expanduser().is_file():
        raise InputError(f"--out needs a folder, and {options.out} is a file.")
    written = options.json, options.html, options.figure, options.weights, options.validation
    refuse_overwriting([*inputs, options.snapshot, options.outcomes, options.store], written)


def suffix_of(path: str | os.PathLike[str], known: tuple[str, ...], refusal: str) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in known:
        choices = f"{', '.join(known[:-1])} or {known[-1]}"
        raise InputError(f"{refusal} {os.fspath(path)!r}: end its name with {choices}.")
    return suffix


def refuse_overwriting(inputs: Iterable[object], outputs: Iterable[str | None]) -> None:
    """Stop an output from replacing an input, a part of one, or another output."""
    given = [_resolved(path) for path in inputs if isinstance(path, str | os.PathLike)]
    matches = (glob.glob(str(path), recursive=True) for path in given)  # noqa: PTH207
    taken = {*given, *(_resolved(match) for found in matches for match in found)}
    for name in filter(None, outputs):
        path = _resolved(name)
        is_part = path.suffix.lower() in ROW_FILES and not taken.isdisjoint(path.parents)
        if path in taken or (is_part and path.exists()):
            raise InputError(f"Writing {name} would overwrite a file of this run. Rename it.")
        taken.add(path)


def _resolved(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's may raise)
