"""Column names as people write them, and the columns that are not data."""

import re
from collections.abc import Sequence
from typing import TypeVar

import polars as pl

from driftgauge import limits
from driftgauge.errors import UnreadableError

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.[0-9]+)*|__index_level_[0-9]+__")


def column_names(header: Sequence[str], source: str) -> list[str]:
    """The header without stray spaces. A blank name is spelt as pandas would spell it."""
    limits.enforce(len(header), limits.COLUMNS, f"columns in {source}", "Split the table.")
    names = [
        name.lstrip("\ufeff").strip() or f"Unnamed: {place}" for place, name in enumerate(header)
    ]
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise UnreadableError(
                f"Duplicate header: {source} has two columns {name!r}. Rename one."
            )
        seen.add(name)
    return names


def left_out(header: Sequence[str], kept: Sequence[str]) -> list[str]:
    """The nested columns of a header, given those that `tidy` kept."""
    gone = set(names := column_names(header, "the table")) - set(kept)
    return [name for name in names if name in gone and not _PANDAS_INDEX.fullmatch(name)]


def tidy(frame: Frame, source: str) -> tuple[Frame, list[str]]:
    """The frame under clean names and without a pandas index, with notes on nested columns."""
    schema: pl.Schema = frame.collect_schema()
    names: list[str] = column_names(schema.names(), source)
    nested: list[str] = [
        name
        for name, dtype in zip(names, schema.dtypes(), strict=True)
        if dtype.is_nested() or isinstance(dtype, pl.Binary | pl.Object | pl.BaseExtension)
    ]
    unwanted = {*nested, *filter(_PANDAS_INDEX.fullmatch, names)}
    if not unwanted and names == schema.names():
        return frame, []
    # By position, since Polars takes a name such as ^a.*$ for a pattern.
    kept = (pl.nth(place).alias(name) for place, name in enumerate(names) if name not in unwanted)
    notes = [f"Left out {name!r}: its cells are nested, binary or objects." for name in nested]
    return frame.select(kept), notes
