"""The charts of one window: PSI by feature, two distributions, and performance."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from driftgauge.core import wording
from driftgauge.core.arrays import Array
from driftgauge.core.result import SEVERITY
from driftgauge.outputs import palette, words

Row = dict[str, Any]

LABEL_WIDTH = 24
FEWEST_SLOTS = 5
# Past this PSI a linear axis would squeeze the bounds against zero.
LINEAR_UP_TO = 1.0
# An alert bound beyond this multiple of all else on the axis is written at its edge.
FAR_BOUND = 2.0
PSI_TICKS = (0, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32)
BOUND_MARKERS = {"watch": "o", "alert": "^"}


def label(name: str) -> str:
    """A name that fits beside an axis, where a wide letter takes the room of two."""
    wide = any(letter >= "\u2e80" for letter in name)
    return words.short(name, LABEL_WIDTH * 3 // 5 if wide else LABEL_WIDTH)


def legend(axes: Axes, columns: int = 5) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1.01), ncols=columns)


def numbers(frame: pl.DataFrame, column: str) -> Array:
    """A column as floats, with NaN, which is not drawn, for all that is not finite."""
    values = frame[column].to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def psi_axis(axes: Axes, which: str, largest: float) -> None:
    top = max(largest, 0.01) * 1.08
    settings: dict[str, Any] = {"label": "PSI"}
    if top > LINEAR_UP_TO:
        root = (lambda psi: np.sign(psi) * np.sqrt(np.abs(psi)), lambda at: at * np.abs(at))
        getattr(axes, f"set_{which}scale")("function", functions=root)
        ticks = [tick for tick in PSI_TICKS if tick <= top and (not tick or tick > top / 70)]
        ticks = [tick for tick in ticks if tick != 0.25 or top < 3]
        labels = [f"{tick:g}" for tick in ticks]
        settings = {"label": "PSI (square-root scale)", "ticks": ticks, "ticklabels": labels}
    axes.set(**{f"{which}{key}": value for key, value in (settings | {"lim": (0, top)}).items()})


def psi_bars(rows: pl.DataFrame, axes: Axes) -> None:
    places = _rows(axes, [label(name) for name in rows["subject"]])
    values, watch, alert = (numbers(rows, name) for name in ("value", "watch", "alert"))
    colours = [palette.COLOURS[status or "UNKNOWN"] for status in rows["status"]]
    axes.barh(places, np.nan_to_num(values), height=0.62, color=colours)
    near = float(np.nanmax([*values, *watch, 0]))
    far = alert > max(FAR_BOUND * near, LINEAR_UP_TO / 2)
    _bounds(axes, places, watch, np.where(far, np.nan, alert))
    psi_axis(axes, "x", float(np.nanmax([near * (1.35 if far.any() else 1), *alert[~far]])))
    for place, bound in zip(places[far], alert[far], strict=True):
        _beside(axes, 1, place, f"▲ at {wording.number(bound, 2)}", ha="right", fontsize=7.5)
    _verdicts(axes, rows)
    legend(axes)


def changes(rows: pl.DataFrame, axes: Axes) -> None:
    """Metrics of unlike size, each as a change from its own baseline."""
    places = _rows(axes, [wording.capital(words.metric(name)) for name in rows["metric"]])
    baseline = numbers(rows.select(pl.coalesce("expected", "baseline")), "expected")
    size = np.where(baseline == 0, np.nan, abs(baseline))
    value, watch, alert = (
        (numbers(rows, n) - baseline) / size for n in ("value", "watch", "alert")
    )
    colours = [palette.COLOURS[status] for status in rows["status"]]
    axes.use_sticky_edges = False
    axes.barh(places, np.nan_to_num(value), height=0.5, color=colours)
    axes.axvline(0, color=palette.MUTED, linewidth=1)
    _bounds(axes, places, watch, alert)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(_percent)
    axes.set_xlabel("Change from what was expected")
    _verdicts(axes, rows)
    legend(axes)


def density(bins: pl.DataFrame, baseline: str, axes: Axes) -> None:
    edges = [*bins["left"], bins["right"][-1]]
    before, now = numbers(bins, "baseline"), numbers(bins, "current")
    axes.stairs(before, edges, fill=True, color=palette.BASELINE, alpha=0.6, label=baseline)
    axes.stairs(now, edges, color=palette.CURRENT, linewidth=1.8, label="Current")
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(_percent)
    axes.set(xlabel=f"{label(bins['subject'][0])} (the outer bins take in the tails)")
    axes.set(ylabel="Share of rows")
    axes.grid(axis="y")
    legend(axes)


def shares(bins: pl.DataFrame, baseline: str, axes: Axes) -> None:
    places = _rows(axes, [label(name) for name in bins["label"]])
    usual, name = bins["baseline"], baseline
    if bins["expected"].count():
        axes.plot(usual, places - 0.19, "|", color=palette.INK, label="Whole baseline")
        usual, name = bins["expected"], "Expected for this time"
    axes.barh(places - 0.19, usual, 0.38, color=palette.BASELINE, label=name)
    axes.barh(places + 0.19, bins["current"], 0.38, color=palette.CURRENT, label="Current")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(_percent)
    axes.set_xlabel("Share of rows")
    legend(axes)


def _rows(axes: Axes, labels: list[str]) -> Array:
    """Lay out named rows from the top down."""
    places = np.arange(len(labels))
    axes.set_yticks(places, labels, color=palette.INK)
    spare = max(FEWEST_SLOTS - len(labels), 0) / 2 + 0.6
    axes.set_ylim(len(labels) - 1 + spare, -spare)
    axes.grid(axis="x")
    return places


def _bounds(axes: Axes, places: Array, watch: Array, alert: Array) -> None:
    for name, bound in (("watch", watch), ("alert", alert)):
        if np.isfinite(bound).any():
            axes.plot(
                bound,
                places,
                BOUND_MARKERS[name],
                markersize=5.5,
                markerfacecolor="white" if name == "watch" else palette.INK,
                markeredgecolor=palette.INK if name == "watch" else "white",
                markeredgewidth=0.9 if name == "watch" else 0.4,
                label=f"{name.title()} bound",
            )


def _verdicts(axes: Axes, rows: pl.DataFrame) -> None:
    """Down the right-hand side: each row's status and value, or the check that is worse."""
    for place, row in enumerate(rows.iter_rows(named=True)):
        status = row["worst_status"] or row["status"]
        figure = "" if row["value"] is None else words.brief(row["value"])
        figure = f"by {words.metric(row['worst_metric'])}" if row["worst_status"] else figure
        text = f"{status or 'Not judged'}  {figure}"
        look = {"fontweight": "bold"} if SEVERITY[status] else {"color": palette.MUTED}
        if row["plain"] is None:
            _beside(axes, 1.03, place, text, fontsize=8.5, **look)
        else:
            plain = f"plain {words.brief(row['plain'])}, fixed {row['plain_status']}"
            _beside(axes, 1.03, place - 0.2, text, fontsize=8, **look)
            _beside(axes, 1.03, place + 0.24, plain, fontsize=7.5, color=palette.MUTED)


def _beside(axes: Axes, across: float, place: float, text: str, **look: Any) -> None:
    axes.text(across, place, text, transform=axes.get_yaxis_transform(), va="center", **look)


def _percent(share: float, _: float) -> str:
    return f"{round(100 * share, 6) + 0.0:g}%"
