"""Cutting a time axis into the reference and the live windows."""

from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl

from driftgauge.core import limits
from driftgauge.core.errors import InputError, UnreadableError
from driftgauge.core.options import Options
from driftgauge.core.spans import (
    extent,
    parse_duration,
    parse_number_span,
    parse_time_span,
    seconds,
)
from driftgauge.table.axis import Axis

DEFAULT_WINDOW = 63
_SHORTER = "Lengthen --window."


def launch_period(axis: Axis, text: str) -> int:
    """The first period of `--launch`."""
    try:
        tick = (
            (extent(text).start - datetime(1970, 1, 1)).total_seconds() if axis.dated else int(text)
        )
    except (ValueError, OverflowError):
        like = "2025-03-31" if axis.dated else "250, as time is numbered"
        raise InputError(f"--launch: write {text!r} like {like}.") from None
    if len(axis.rows) and tick > axis.ticks[-1]:
        raise InputError(f"--launch {text} is after the last row, of {axis.label(-1)}.")
    return int(np.searchsorted(axis.ticks, tick))


def reference_and_live(axis: Axis, options: Options) -> tuple[range, range]:
    """The periods between the reference and `--launch` are in neither."""
    span = _reference_span(axis, options.reference)
    start = launch_period(axis, options.launch) if options.launch else span.stop
    if start == 0 or (options.reference and start < span.stop):
        raise InputError(f"--launch {options.launch} must be later than the reference's end.")
    return range(span.start, min(span.stop, start)), range(start, len(axis.rows))


def _reference_span(axis: Axis, text: str | None) -> range:
    """The periods of `--reference`: by default, the first third."""
    if len(axis.rows) < 2:
        raise UnreadableError(
            f"monitor needs at least two periods, and the time column has {len(axis.rows)}."
        )
    if text is None:
        return range(max(1, len(axis.rows) // 3))
    ends = (
        [(end - datetime(1970, 1, 1)).total_seconds() for end in parse_time_span(text)]
        if axis.dated
        else list(parse_number_span(text))
    )
    span = range(*np.searchsorted(axis.ticks, ends))
    if not span or span.stop == len(axis.rows):
        fault = "leaves no live data after it" if span else "holds no rows"
        raise InputError(
            f"--reference {text} {fault}. The data runs from {axis.label(0)} to {axis.label(-1)}."
        )
    return span


def live_windows(axis: Axis, live: range, options: Options, usable: int) -> list[range]:
    """Launch, then windows laid back from the end, so that the current one is always full.

    A default window fits twice into the first `usable` periods.
    """
    if not live:
        return [live]
    if isinstance(options.window, str):
        launch_stop, cuts = _duration_cuts(axis, live, options.window)
    else:
        length = (
            options.window
            if options.window is not None
            else _default_length(axis, live, options, usable)
        )
        if length < 1:
            raise InputError("--window must be at least one period.")
        limits.enforce(len(live) // length, limits.WINDOWS, "windows", _SHORTER)
        launch_stop = min(live.start + length, live.stop)
        cuts = list(range(live.stop, live.start, -length))[::-1]
    # Months differ in length, so one laid forward may miss those laid back, or pass a whole one.
    launch_stop = min(max(launch_stop, cuts[0]), cuts[:2][-1])
    return [range(start, stop) for start, stop in [(live.start, launch_stop), *pairwise(cuts)]]


def _default_length(axis: Axis, live: range, options: Options, usable: int) -> int:
    rows = axis.rows[live.start : live.stop]
    needed = 1 + max(
        np.searchsorted(np.cumsum(end), options.fewest_rows) for end in (rows, rows[::-1])
    )
    return max(min(DEFAULT_WINDOW, usable // 2), int(needed))


def _duration_cuts(axis: Axis, live: range, text: str) -> tuple[int, list[int]]:
    count, unit = parse_duration(text, "--window")
    if axis.stamps is None or not axis.dated:
        raise InputError("--window: time is numbered, so give a count of periods.")
    ticks = axis.ticks[live.start : live.stop]
    step = np.diff(axis.ticks).min(initial=seconds(1, "d")) if not axis.period else None
    period = axis.period or f"{max(1, int(step or 1))}s"
    length = seconds(count, unit)
    if length < seconds(*parse_duration(period, "--period")):
        raise InputError(f"--window {text} is shorter than one period. (A month is 1mo.)")
    total = int((ticks[-1] - ticks[0]) // length) + 2
    limits.enforce(total, limits.WINDOWS, "windows", _SHORTER)

    stamps = axis.stamps.cast(pl.Datetime("us"))
    end = stamps.slice(live.stop - 1, 1).dt.offset_by(period)
    back = pl.Series([f"-{count * steps}{unit}" for steps in range(total, -1, -1)])
    edges = end.extend_constant(end[0], total).dt.offset_by(back)
    # An edge before the live data would open a window that is only partly filled.
    edges = edges.filter(edges > stamps[live.start])
    launch_end = stamps.slice(live.start, 1).dt.offset_by(f"{count}{unit}")
    cuts = sorted({*stamps.search_sorted(edges, "left").to_list()})
    return int(stamps.search_sorted(launch_end, "left")[0]), cuts
