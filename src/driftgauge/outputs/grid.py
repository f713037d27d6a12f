"""A timeline thinned to what a page can show: the heat map, and each subject's trend."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import polars as pl

from driftgauge.core import wording
from driftgauge.core.result import Check, Stamp
from driftgauge.metrics.registry import HIGHER_IS_BETTER
from driftgauge.outputs import words
from driftgauge.outputs.features import PSI, Key

MOST_COLUMNS = 40
MOST_DATES = 7
# With no more columns than this, a cell has room for its figure.
ROOMY = 14
TREND_HEIGHT = 60
FAR_BOUND = 3
# Past this many checks, a window's details leave out the quiet ones that are not PSI.
MOST_DETAILS = 3000
# Mildest first. EXCUSED is OK by its calibrated bounds, and past the fixed ones.
SHADES = ("UNJUDGED", "OK", "EXCUSED", "PENDING", "UNKNOWN", "WATCH", "ALERT", "BROKEN")

# Here performance is keyed by its metrics.
FEED: Key = ("feed", "")
Span = tuple[Stamp | None, Stamp | None]


class Cell(NamedTuple):
    """The worst check of a subject in a column, and the window that it is from."""

    shade: str
    window: int
    metric: str = ""
    value: float | None = None
    # The subject's own figure, such as its PSI, whichever check is the worst.
    lead: float | None = None

    @property
    def figure(self) -> str:
        if self.value is None:
            return ""
        row = as_check({"subject": "", "role": "", "metric": self.metric, "value": self.value})
        return words.brief(self.value) if self.metric in PSI else words.figures(row)[1]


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
    """Each subject's worst check in each column, which is one window or a run of them.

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
        self.windows = spans
        self.cells: dict[Key, dict[int, Cell]] = {}
        if timeline.height:
            self._rows = _shaded(timeline).with_columns(
                place=(pl.col("window") + pad) // self.merged
            )
            for role, name, place, *cell in _cells(self._rows).iter_rows():
                self.cells.setdefault((role, name), {})[place] = Cell(*cell)

    @classmethod
    def of_windows(cls, timeline: pl.DataFrame) -> "Grid":
        if timeline.is_empty():
            return cls(timeline, [])
        spans = timeline.select("start", "end").unique(maintain_order=True)
        numbered = timeline.join(spans.with_row_index("window"), ["start", "end"], nulls_equal=True)
        return cls(numbered, [(as_stamp(start), as_stamp(end)) for start, end in spans.rows()])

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
        if key == FEED:  # A window in which no fault was found has no row for the feed.
            lasts = range(len(self.windows) - 1, -1, -self.merged)
            cells = {at: Cell("OK", last) for at, last in enumerate(reversed(lasts))} | cells
        return [cells.get(place) for place in range(len(self.spans))]

    def details(self, keys: Sequence[Key]) -> list[list[list[Any]]]:
        """For each key and column: the span of the cell's window, then its checks, worst first."""
        cells = [
            (*key, cell.window, at, place)
            for at, key in enumerate(keys)
            for place, cell in enumerate(self.row(key))
            if cell
        ]
        found: list[list[list[Any]]] = [[[] for _ in self.spans] for _ in keys]
        for _, _, window, at, place in cells:
            found[at][place].append(words.span(*self.windows[window]))
        wanted = pl.DataFrame(cells, ["role", "name", "window", "at", "column"], orient="row")
        rows = self._rows.join(wanted, ["role", "name", "window"], maintain_order="left")
        if rows.height > MOST_DETAILS:
            rows = rows.filter(
                pl.col("metric").is_in(PSI) | pl.col("is_lead") | (pl.col("rank") > 1)
            )
        for row in rows.sort("rank", descending=True, maintain_order=True).iter_rows(named=True):
            name = words.metric(row["metric"])
            if row["role"] == "feed" and row["subject"] is not None:
                name += f" in {words.short(row['subject'])}"
            figures = words.figures(as_check(row), expected=True)
            found[row["at"]][row["column"]].append(
                [name, row["status"] or "", *figures, row["fixed_status"] or wording.NOTHING]
            )
        return found

    def gravity(self, key: Key) -> tuple[int, float]:
        """The worst that a subject ever was."""
        return max((SHADES.index(cell.shade), cell.lead or 0) for cell in self.cells[key].values())

    def trend(
        self, key: Key, bounds: dict[str, float | None] | None = None, onset: Stamp | None = None
    ) -> Trend | None:
        values = [cell and cell.lead for cell in self.row(key)]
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


def as_stamp(at: date | Stamp | None) -> Stamp | None:
    return at.isoformat() if isinstance(at, date) else at


def as_check(row: Mapping[str, Any]) -> Check:
    """A row of a timeline."""
    return Check(**{name: row[name] for name in Check.__struct_fields__ if name in row})


def _shaded(timeline: pl.DataFrame) -> pl.DataFrame:
    """The judged rows, PSIs and versions, each with its name in the grid, shade and rank."""
    role, metric, status = pl.col("role"), pl.col("metric"), pl.col("status")
    excused = (status == "OK") & pl.col("fixed_status").is_in(["WATCH", "ALERT"])
    shade = pl.when(excused).then(pl.lit("EXCUSED")).otherwise(status).fill_null("UNJUDGED")
    name = pl.when(role == "performance").then(metric).when(role == "feed").then(pl.lit(""))
    # A column's own figure is the kind of PSI that was judged last, if any was.
    order = metric.replace_strict(PSI, range(len(PSI)), default=None)
    is_judged = status.is_not_null() & pl.col("value").is_not_null()
    judged_last = pl.when(is_judged).then(-pl.col("window").cast(int))
    own = metric.sort_by(order.is_null(), judged_last, order, nulls_last=True).first()
    is_psi = metric.is_in(PSI) & (metric == own.over("role", "subject"))
    shown = status.is_not_null() | metric.is_in(PSI) | (role == "version")
    return timeline.filter(shown).with_columns(
        pl.when(pl.col("value").is_finite()).then("value"),
        metric.fill_null(""),
        name=name.otherwise("subject"),
        shade=shade,
        rank=status.cast(pl.Enum(SHADES)).to_physical().fill_null(0),
        is_lead=(is_psi | role.is_in(["performance", "joint"])).fill_null(False),
    )


def _cells(rows: pl.DataFrame) -> pl.DataFrame:
    """Of checks with one status, the subject's own figure is shown, or else its level."""
    falls = pl.col("metric").is_in(list(HIGHER_IS_BETTER))
    badness = pl.when(falls).then(-pl.col("value")).otherwise("value")
    shown = pl.col("shade", "window", "metric", "value").last()
    lead = pl.when("is_lead").then("value")
    return (
        rows.with_row_index()
        .with_columns(badness=pl.when("is_lead").then(badness))
        .sort("rank", "is_lead", pl.col("metric") == "level", "badness", "index")
        .group_by("role", "name", "place")
        .agg(
            shown,
            pl.col("index").min(),
            lead=pl.when(falls.last()).then(lead.min()).otherwise(lead.max()),
        )
        .sort("index")
        .drop("index")
    )
