"""The charts over time: a rolling metric, and the worst features' PSI."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from driftgauge.core import wording
from driftgauge.core.arrays import Array
from driftgauge.metrics.registry import HIGHER_IS_BETTER
from driftgauge.outputs import palette, words
from driftgauge.outputs.charts import Row, label, legend, numbers, psi_axis

MOST_POINTS = 600
MOST_MARKERS = 40
# A loss that spans this ratio is drawn on a log scale.
LOG_FROM = 30
BOUNDS = {"watch": (0, (5, 2)), "alert": (0, (1.5, 1.5))}
LINES = ((palette.CURRENT, "o"), ("#009e73", "s"), ("#cc79a7", "D"), (palette.INK, "v"))
_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)?(Z|[+-][\d:]+)$")


def rolling(
    curve: pl.DataFrame,
    windows: pl.DataFrame,
    check: Row,
    about: Row,
    each_period: bool,
    axes: Axes,
) -> None:
    """A metric against what was expected of it, with each judged window and its own bounds."""
    at = _time_axis(axes, curve["period"])
    smooth, expected = numbers(curve, "rolling"), numbers(curve, "expected")
    drawn = [*smooth, *expected, *numbers(windows, "alert")]
    if each_period or np.isfinite(smooth).sum() < 2:
        values = numbers(curve, "value")
        axes.plot(*thinned(at, values), ".", color=palette.COLOURS["OK"], markersize=4)
        drawn += [*values]
    axes.plot(*thinned(at, smooth), color=palette.CURRENT, linewidth=1.8, zorder=3)
    if np.isfinite(expected).any():
        axes.plot(*thinned(at, expected), color=palette.MUTED, linewidth=1.3, label="Expected")
    elif check["baseline"] is not None:
        axes.axhline(check["baseline"], color=palette.MUTED, linewidth=1.3, label="Baseline")
    _judged_windows(axes, windows.drop_nulls(["value", "watch"]))
    finite = np.array(drawn)[np.isfinite(drawn)]
    if finite.size and finite.max() > LOG_FROM * finite.min() > 0 and _is_loss(check):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: wording.number(value)))
        axes.tick_params(axis="y", which="minor", labelleft=False)
    axes.margins(y=0.1)
    _onset(axes, check if check["onset"] else about, at)
    legend(axes, 4)


def _judged_windows(axes: Axes, windows: pl.DataFrame) -> None:
    if windows.is_empty():
        return
    windows = windows.with_columns(at=_places(windows["end"])).sort("at")
    at = windows["at"].to_numpy()
    for name, dashes in BOUNDS.items():
        bound, colour = numbers(windows, name), palette.COLOURS[name.upper()]
        look: Row = {"color": colour, "ls": dashes, "linewidth": 1.3, "label": name.title()}
        if np.isfinite(bound).sum() > 1:
            axes.plot(*thinned(at, bound), **look)
        elif np.isfinite(bound).any():
            axes.axhline(np.nanmax(bound), **look)
    for (status,), own in windows.tail(MOST_MARKERS).group_by("status", maintain_order=True):
        look = {"color": palette.COLOURS[status], "markeredgecolor": palette.INK, "zorder": 4}
        marker = "^" if status == "ALERT" else "o"
        axes.plot(own["at"], own["value"], marker, markersize=5.5, markeredgewidth=0.6, **look)


def psi_lines(trends: pl.DataFrame, features: list[str], about: Row, axes: Axes) -> None:
    at = _time_axis(axes, trends["end"])
    values = numbers(trends, "value")
    handles = []
    for name, (colour, marker) in zip(features, LINES, strict=False):
        own = (trends["subject"] == name).to_numpy()
        every = max(1, int(own.sum()) // MOST_MARKERS * 4)
        points = thinned(at[own], values[own])
        handles += axes.plot(*points, color=colour, marker=marker, markersize=4, markevery=every)
    psi_axis(axes, "y", float(np.nanmax([*values, 0])))
    _onset(axes, about, at)
    # Given outright, since Matplotlib hides a label that starts with an underscore.
    made = axes.legend(
        handles, ["-"] * len(handles), loc="lower left", bbox_to_anchor=(0, 1.01), ncols=2
    )
    for text, name in zip(made.get_texts(), features, strict=False):
        text.set_text(label(name))


def thinned(at: Array, values: Array) -> tuple[Array, Array]:
    """Few enough points to draw, among them each stretch's lowest and highest."""
    if len(at) <= MOST_POINTS:
        return at, values
    kept = {0, len(at) - 1}
    for stretch in np.array_split(np.arange(len(at)), MOST_POINTS // 2):
        part = values[stretch]
        ends = [0] if np.isnan(part).all() else [np.nanargmin(part), np.nanargmax(part)]
        kept.update(stretch[ends].tolist())
    return at[sorted(kept)], values[sorted(kept)]


def _is_loss(check: Row) -> bool:
    return check["metric"] not in HIGHER_IS_BETTER


def _is_number(stamp: str) -> bool:
    return stamp.removeprefix("-").isdecimal()


def _places(stamps: Iterable[str]) -> Array:
    """Stamps as places on an axis, by their own clock."""
    texts = list(stamps)
    if _is_number(texts[0]):
        return np.array(texts, float)
    moments = np.array([_ZONE.sub("", text) for text in texts], "datetime64[us]")
    return np.asarray(dates.date2num(moments))  # type: ignore[no-untyped-call]


def _time_axis(axes: Axes, stamps: pl.Series) -> Array:
    if _is_number(stamps[0]):
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda period, _: f"{period:.0f}"))
        axes.set_xlabel("Period")
    else:
        locator = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.grid(axis="y")
    axes.margins(x=0.02)
    return _places(stamps)


def _onset(axes: Axes, row: Row, at: Array) -> None:
    """A line at the onset, in a band for its interval. A row with a name is another subject's."""
    if row["onset"] is None:
        return
    onset, earliest, latest = _places(row[f"onset{end}"] for end in ("", "_earliest", "_latest"))
    # Make room above the lines for the label.
    axes.autoscale_view()
    top = (axes.transAxes + axes.transData.inverted()).transform((0, 1.1))[1]
    axes.set_ylim(top=top)
    axes.axvspan(earliest, latest, color=palette.ONSET, alpha=0.1, linewidth=0)
    axes.axvline(onset, color=palette.ONSET, linewidth=1.1)
    whose = f" in {label(row['onset_subject'])}" if row.get("onset_subject") else ""
    late = onset > (at.min() + at.max()) / 2
    axes.annotate(
        f"Onset{whose}\n{words.stamp(row['onset'])}",
        (onset, 1),
        xycoords=axes.get_xaxis_transform(),
        xytext=(-5 if late else 5, -3),
        textcoords="offset points",
        horizontalalignment="right" if late else "left",
        verticalalignment="top",
        color=palette.ONSET,
        fontsize=8.5,
        zorder=4,
    )
