"""A timeline thinned to what a page can show: the heat map, and each subject's trend."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import polars as pl

from driftgauge.core import wording
from driftgauge.core.result import Stamp
from driftgauge.metrics.registry import HIGHER_IS_BETTER
from driftgauge.outputs import words

MOST_COLUMNS = 40
MOST_DATES = 7
# With no more columns than this, a cell has room for its figure.
ROOMY = 14
TREND_HEIGHT = 60
FAR_BOUND = 3
# Mildest first. EXCUSED is OK by its calibrated bounds, and past the fixed ones.
SHADES = ("OK", "EXCUSED", "PENDING", "UNKNOWN", "WATCH", "ALERT", "BROKEN")

# A role, and a column's name or a performance metric.
Key = tuple[str, str]
FEED: Key = ("feed", "")
Span = tuple[Stamp | None, Stamp | None]


class Cell(NamedTuple):
    shade: str
    value: float | None


class Trend(NamedTuple):
    """A small line chart, in the coordinates of its SVG."""

    path: str
    width: int
    bounds: dict[str, int]
    onset: int | None
    low: str
    high: str
    alt: str


class Grid:
    """Each subject's worst status in each column, which is one window or a run of them.

    `timeline` has window (its place among `spans`), role, subject, metric, value, status and
    fixed_status.
    """

    def __init__(self, timeline: pl.DataFrame, spans: Sequence[Span]) -> None:
        self.merged = -(-len(spans) // MOST_COLUMNS) or 1
        # Columns are counted back from the end, so that only the oldest can be short.
        pad = -len(spans) % self.merged
        self.spans = [
            (spans[max(first, 0)][0], spans[first + self.merged - 1][1])
            for first in range(-pad, len(spans), self.merged)
        ]
        self.cells: dict[Key, dict[int, Cell]] = {}
        if timeline.height:
            placed = timeline.lazy().with_columns(place=(pl.col("window") + pad) // self.merged)
            for role, name, place, shade, value in _cells(placed).iter_rows():
                self.cells.setdefault((role, name), {})[place] = Cell(SHADES[shade], value)

    @classmethod
    def of_windows(cls, timeline: pl.DataFrame) -> "Grid":
        if timeline.is_empty():
            return cls(timeline, [])
        spans = timeline.select("start", "end").unique(maintain_order=True)
        numbered = timeline.join(spans.with_row_index("window"), ["start", "end"], nulls_equal=True)
        return cls(numbered, [(_stamp(start), _stamp(end)) for start, end in spans.rows()])

    @property
    def roomy(self) -> bool:
        return len(self.spans) <= ROOMY

    @property
    def shades(self) -> list[str]:
        """Those that are used, for the key."""
        used = {cell.shade for row in self.cells.values() for cell in row.values()}
        return [shade for shade in SHADES if shade in used or shade == "OK"]

    @property
    def dates(self) -> list[tuple[str, int]]:
        """Headings from the left, each with the count of columns of which it names the last."""
        step = 1 if len(self.spans) <= MOST_DATES + 3 else -(-len(self.spans) // MOST_DATES)
        lasts = range(len(self.spans) - 1, -1, -step)
        return [
            (words.stamp(self.spans[last][1]) if last + 1 >= step else "", min(step, last + 1))
            for last in reversed(lasts)
        ]

    def row(self, key: Key) -> list[Cell | None]:
        cells = self.cells.get(key, {})
        # A window in which no fault was found has no row for the feed.
        absent = Cell("OK", None) if key == FEED else None
        return [cells.get(place, absent) for place in range(len(self.spans))]

    def gravity(self, key: Key) -> tuple[int, float]:
        """The worst that a subject ever was."""
        return max((SHADES.index(cell.shade), cell.value or 0) for cell in self.cells[key].values())

    def trend(
        self, key: Key, bounds: dict[str, float | None] | None = None, onset: Stamp | None = None
    ) -> Trend | None:
        values = [cell and cell.value for cell in self.row(key)]
        present = [value for value in values if value is not None]
        if len(present) < 2:
            return None
        marks = {name: at for name, at in (bounds or {}).items() if at is not None}
        is_psi = key[0] != "performance"
        # A PSI's alert bound may lie so far out that it would flatten the line.
        if is_psi and marks.get("alert", 0) > FAR_BOUND * max(*present, marks.get("watch", 0)):
            del marks["alert"]
        low, high = min(*present, *marks.values()), max(*present, *marks.values())
        low = 0.0 if is_psi else low

        def height(value: float) -> int:
            return (
                round(TREND_HEIGHT * (high - value) / (high - low)) if high > low else TREND_HEIGHT
            )

        path, pen = "", "M"
        for place, value in enumerate(values):
            # The empty stroke after a move shows a point that has no neighbour.
            path += "" if value is None else f"{pen}{place} {height(value)}{'h0L' * (pen == 'M')}"
            pen = "M" if value is None else " "
        path = path.replace("L ", "L").replace("LM", "M").removesuffix("L")
        show = words.brief if is_psi else wording.number
        ends = [end for _, end in self.spans]
        return Trend(
            path,
            len(values) - 1,
            {name: height(at) for name, at in marks.items()},
            None if onset is None else min(sum(end < onset for end in ends), len(ends) - 1),  # type: ignore[operator]
            show(low),
            show(high),
            f"From {show(present[0])} to {show(present[-1])}, peak {show(max(present))}",
        )


def _stamp(at: date | Stamp | None) -> Stamp | None:
    return at.isoformat() if isinstance(at, date) else at


def _cells(timeline: pl.LazyFrame) -> pl.DataFrame:
    role, metric, status = pl.col("role"), pl.col("metric"), pl.col("status")
    excused = (status == "OK") & pl.col("fixed_status").is_in(["WATCH", "ALERT"])
    shade = pl.when(excused).then(pl.lit("EXCUSED")).otherwise(status)
    is_performance = role == "performance"
    shown = ((metric == "psi") | is_performance | (role == "joint")) & pl.col("value").is_finite()
    name = pl.when(is_performance).then(metric).when(role == "feed").then(pl.lit(""))
    falls = is_performance & pl.col("name").is_in(list(HIGHER_IS_BETTER))
    return (
        timeline.filter(status.is_not_null())
        .with_columns(
            name=name.otherwise("subject"),
            shade=shade.cast(pl.Enum(SHADES)).to_physical(),
            value=pl.when(shown).then("value"),
        )
        .group_by("role", "name", "place", maintain_order=True)
        .agg(pl.col("shade").max(), low=pl.col("value").min(), high=pl.col("value").max())
        .select("role", "name", "place", "shade", pl.when(falls).then("low").otherwise("high"))
        .collect()
    )
