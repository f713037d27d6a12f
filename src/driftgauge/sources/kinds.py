"""What a column holds: numbers, levels, or something that is noted and not judged."""

import re

import numpy as np
import polars as pl

from driftgauge.options import Options
from driftgauge.sources.cells import Kind, parse_numbers, without_nulls
from driftgauge.sources.stamps import holds_dates

# Most questions are settled by this many cells, spread over the column.
GLANCE = 1_000
# Text is a column of numbers when more than this share of its cells are numbers.
NUMERIC_SHARE = 0.5
MOSTLY_DISTINCT = 0.5
FEWEST_IDS = 20
# Whole numbers are running numbers if none repeats where chance would repeat this many.
EXPECTED_REPEATS = 10

# Each calendar part, with the words that name it.
_PARTS = {
    "year": "year yr yyyy",
    "quarter": "quarter qtr",
    "month": "month mnth mon",
    "week": "week wk weekofyear",
    "day": "day dom dayofmonth",
    "weekday": "weekday dow dayofweek day",
    "ordinal_day": "doy dayofyear day",
    "hour": "hour hr",
}


def glance(series: pl.Series) -> pl.Series:
    """Some of the present cells, from all over the column."""
    present = series.drop_nulls()
    return present.gather_every(len(present) // GLANCE + 1)


def kind_of(series: pl.Series, options: Options, categorical: bool) -> tuple[Kind, int]:
    """A column's kind, and the width to which its codes are padded."""
    if series.dtype == pl.Boolean:
        return "boolean", 0
    if series.dtype.is_numeric() or series.dtype in (pl.Duration, pl.Null):
        return ("code" if categorical else "number"), 0
    text = without_nulls(glance(series), options).drop_nulls()
    if text.is_empty():
        return "text", 0
    if text.str.to_lowercase().is_in(["true", "false"]).all():
        return "boolean", 0
    if parse_numbers(text, options).count() <= NUMERIC_SHARE * len(text):
        return "text", 0
    if text.str.contains(r"^0[0-9]+$").any():
        widths = text.str.len_chars().unique()
        return "code", widths[0] if len(widths) == 1 else 0
    declared = categorical or series.dtype in (pl.Categorical, pl.Enum)
    return ("code" if declared else "number"), 0


def why_not_judged(
    series: pl.Series, kind: Kind, stamps: pl.Series | None, options: Options
) -> str | None:
    """Why drift in this column would mean nothing, if it would."""
    if series.dtype.is_float() and any(cell and cell % 1 > 0 for cell in series.head(4)):
        return None
    if holds_dates(series, options):
        return "dates"
    if stamps is not None and _is_calendar_part(series, stamps):
        return "calendar parts"
    is_id = _is_running_number(series) if kind == "number" else is_mostly_distinct(series)
    return "id-like" if is_id else None


def is_mostly_distinct(series: pl.Series) -> bool:
    """Whether most rows have a value of their own."""
    return all(
        cells.n_unique() > max(FEWEST_IDS, MOSTLY_DISTINCT * len(cells))
        for cells in (glance(series), series.drop_nulls())
    )


def _is_running_number(series: pl.Series) -> bool:
    if series.dtype == pl.Duration:
        return False
    for cells in (glance(series), series):
        values = cells.cast(pl.Float64, strict=False).to_numpy()
        values = np.sort(values[np.isfinite(values)])
        if len(values) < FEWEST_IDS or (values % 1).any() or (values[1:] == values[:-1]).any():
            return False
    return bool(len(values) ** 2 / 2 >= EXPECTED_REPEATS * (values[-1] - values[0]))


def _is_calendar_part(series: pl.Series, stamps: pl.Series) -> bool:
    step = len(series) // (10 * GLANCE) + 1
    pairs = pl.DataFrame({"cell": series.gather_every(step), "stamp": stamps.gather_every(step)})
    pairs = pairs.drop_nulls()
    if pairs.is_empty() or pairs["cell"].n_unique() > 366:
        return False
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", series.name).lower()))
    for name, names in _PARTS.items():
        if name == "hour" and stamps.dtype == pl.Date:
            continue
        part = getattr(pairs["stamp"].dt, name)()
        varies = part.n_unique() >= 3
        if words & set(names.split()):
            # A local day or hour only mostly follows a stamp in UTC.
            if _one_to_one(pairs["cell"], part) >= (0.5 if varies else 0.95):
                return True
        elif varies and series.dtype.is_integer() and (pairs["cell"] == part).all():
            return True
    return False


def _one_to_one(cells: pl.Series, part: pl.Series) -> float:
    """The share of rows on which each of the two predicts the other."""
    counts = pl.DataFrame({"cell": cells, "part": part}).group_by("cell", "part").len()
    agreeing = (counts.group_by(side).agg(pl.max("len"))["len"].sum() for side in ("cell", "part"))
    return float(min(agreeing)) / len(cells)
