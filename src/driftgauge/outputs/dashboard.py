"""The dashboard: which panels there is data for, what each finds, and their layout."""

import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driftgauge.outputs import canvas, charts, curves, palette, words
from driftgauge.outputs.chart_data import ChartData
from driftgauge.outputs.charts import Row
from driftgauge.result import SEVERITY
from driftgauge.wording import percent, plural

PANELS = 4
MOST_BARS = 14
# In inches.
PANEL_IN_PAGE = (5.6, 3.2)
PANEL_IN_FILE = (6.2, 4.0)
HEADER = 0.85
HEADLINE_LETTERS = 55
FINDING_LETTERS = 84
# In the page, a chart takes the font of the text around it.
PAGE_FONT = b"<style>text{font-family:system-ui,sans-serif!important}</style></svg>"


class Panel(NamedTuple):
    title: str
    finding: str
    draw: Callable[[Axes], None]


def picture(data: ChartData, suffix: str) -> bytes:
    """The whole dashboard under its verdict, as a PNG, SVG or PDF file."""
    chosen, about = panels(data), data.about.row(0, named=True)
    down, across = (len(chosen) + 1) // 2, 1 if len(chosen) == 1 else 2
    width, height = PANEL_IN_FILE[0] * across, PANEL_IN_FILE[1] * down
    headline = f"{about['status']}: {about['headline']}"
    headline = textwrap.fill(headline, HEADLINE_LETTERS * across)
    spans = [(name, about[f"{name}_span"]) for name in ("reference", "launch", "current")]
    windows = ("   ·   " if across > 1 else "\n").join(f"{n.title()} {s}" for n, s in spans if s)
    header = HEADER + 0.22 * (headline.count("\n") + windows.count("\n"))
    with canvas.drawing(_lettering(data)):
        figure = Figure((width, header + height), layout="constrained")
        top = figure.add_axes(
            (0.15 / width, 1 - header / (header + height), 0.9, header / (header + height))
        )
        top.set_axis_off()
        top.text(0, 1 - 0.18 / header, headline, fontsize=13, va="top")
        top.text(0, 0.15 / header, windows, color=palette.MUTED, va="bottom")
        if chosen:
            body = (0, 0, 1, height / (header + height))
            figure.set_layout_engine("constrained", rect=body, w_pad=0.15, h_pad=0.12)
            grid = figure.add_gridspec(down, across)
            for place, panel in enumerate(chosen):
                # An odd one out takes the whole of the last row.
                cell = grid[-1, :] if place == len(chosen) - 1 and place % 2 == 0 else grid[place]
                axes = figure.add_subplot(cell)
                panel.draw(axes)
                _caption(axes, panel)
        return canvas.encoded(figure, suffix.removeprefix("."))


def separate_panels(data: ChartData) -> list[tuple[Panel, bytes]]:
    """The same panels as an SVG each, for a page to lay out at any width."""
    drawn = []
    with canvas.drawing(_lettering(data)):
        for panel in panels(data):
            figure = Figure(PANEL_IN_PAGE, layout="constrained")
            panel.draw(figure.add_subplot())
            drawn.append((panel, canvas.encoded(figure, "svg").replace(b"</svg>", PAGE_FONT)))
    return drawn


def panels(data: ChartData) -> list[Panel]:
    """PSI, the score and performance; where one is lacking, more about the worst features."""
    about = data.about.row(0, named=True)
    score = _distributions(data, "score", about["baseline"])
    spare = chain(_trend(data, about), _distributions(data, "feature", "reference"))
    return list(islice(chain(_psi(data), score, _performance(data, about), spare), PANELS))


def _psi(data: ChartData) -> Iterator[Panel]:
    rows = data.checks.filter(role="feature")
    measured = rows.drop_nulls("value")
    if measured.is_empty():
        return
    largest = measured.sort("value").row(-1, named=True)
    past = measured["status"].is_in(["WATCH", "ALERT"]).sum()
    finding = (
        f"{past or 'None'} of {plural(measured.height, 'feature')} past a PSI bound. "
        f"The largest is {charts.label(largest['subject'])}, at {words.brief(largest['value'])}."
    )
    # Features that were not measured must not crowd out those that were.
    room = pl.col("value").is_not_null() | (pl.col("value").is_null().cum_sum() <= MOST_BARS // 3)
    shown = rows.filter(room).head(MOST_BARS)
    which = f": the worst {shown.height} of {rows.height:,}" if shown.height < rows.height else ""
    yield Panel(f"PSI by feature{which}", finding, partial(charts.psi_bars, shown))


def _distributions(data: ChartData, role: str, baseline: str) -> Iterator[Panel]:
    for (name,), bins in data.distributions.filter(role=role).group_by(
        "subject", maintain_order=True
    ):
        checks = data.checks.filter(role=role, subject=name).to_dicts()
        finding = "".join(_standing(check) for check in checks)
        is_density = bins["label"][0] is None
        if not is_density:
            most = bins.sort((pl.col("current") - pl.col("baseline")).abs()).row(-1, named=True)
            finding += (
                f" Largest move: {charts.label(most['label'])}, from {percent(most['baseline'])} "
                f"to {percent(most['current'])} of the rows."
            )
        draw = partial(charts.density if is_density else charts.shares, bins, baseline.title())
        what = "Score" if role == "score" else charts.label(name)
        yield Panel(f"{what}: {baseline} against current", finding.strip(), draw)


def _performance(data: ChartData, about: Row) -> Iterator[Panel]:
    rows = data.checks.filter(role="performance")
    metrics = rows.filter(pl.col("metric") != "level")
    sharp = any(SEVERITY[status] for status in rows.filter(metric="level")["status"])
    drawn = 0
    for check in metrics.head(2).to_dicts():
        curve = data.curves.filter(metric=check["metric"])
        if curve["value"].count() > 1:
            dots = sharp and not drawn
            finding = _standing(check) + (" Dots are single periods: some fell sharply." * dots)
            draw = partial(curves.rolling, curve, check, about, dots)
            yield Panel(f"Rolling {words.metric(check['metric'])}", finding, draw)
            drawn += 1
    judged = metrics.drop_nulls(["value", "baseline"]).filter(pl.col("status") != "PENDING")
    if not drawn and judged.height:
        finding = _standing(max(judged.to_dicts(), key=lambda check: SEVERITY[check["status"]]))
        yield Panel("Performance against the baseline", finding, partial(charts.changes, judged))


def _trend(data: ChartData, about: Row) -> Iterator[Panel]:
    trends = data.trends.drop_nulls("value")
    if trends["end"].n_unique() > 1:
        peak = trends.sort("value").row(-1, named=True)
        finding = (
            f"The highest is {charts.label(peak['subject'])}, at {words.brief(peak['value'])} "
            f"in the window to {words.stamp(peak['end'])}."
        )
        followed = set(trends["subject"])
        names = [name for name in data.checks.filter(role="feature")["subject"] if name in followed]
        draw = partial(curves.psi_lines, data.trends, names, about)
        yield Panel("PSI of the worst features, by window", finding, draw)


def _standing(check: Row) -> str:
    name = words.capital(words.metric(check["metric"]))
    if check["value"] is None or check["status"] in ("PENDING", "UNKNOWN"):
        return f"{check['status']}: {name} has no verdict."
    if check["metric"] == "psi":
        watch = words.brief(check["watch"])
        return (
            f"{check['status']}: PSI is {words.brief(check['value'])}, and its watch bound {watch}."
        )
    value, baseline = words.distinct([check["value"], check["baseline"]])
    return f"{check['status']}: {name} is {value}, against a baseline of {baseline}."


def _caption(axes: Axes, panel: Panel) -> None:
    finding = textwrap.fill(panel.finding, FINDING_LETTERS)
    below = axes.get_legend() or axes
    note = axes.annotate(finding, (0, 1), (0, 5), below, "offset points", color=palette.MUTED, va="bottom")
    axes.annotate(panel.title, (0, 1), (0, 4), note, "offset points", fontsize=11.5, va="bottom")


def _lettering(data: ChartData) -> str:
    """All of the user's text that may be drawn."""
    texts = [*data.about.row(0), *data.checks["subject"], *data.distributions["label"]]
    return "".join(filter(None, texts))
