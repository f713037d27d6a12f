import shlex
from dataclasses import replace

import polars as pl
import pytest
from outputs import cases

from driftgauge.core.result import Histogram
from driftgauge.outputs import grid, page, sections
from driftgauge.outputs.features import shown_bins
from driftgauge.pipeline.settings import resolve


@pytest.mark.parametrize(("features", "most"), [(20, 500_000), (500, 2_000_000)])
def test_size_with_every_feature_flagged_in_many_windows(features, most):
    report = replace(cases.numbered(), timeline=long_timeline(1000, "ALERT"))
    checks = pl.DataFrame({"metric": ["psi", "level", "spike", "agreement"]})
    report = replace(report, timeline=report.timeline.drop("metric").join(checks, how="cross"))
    assert len(page.render(cases.widened(report, features)).encode()) < most


def long_timeline(windows, status="OK"):
    at = pl.int_range(windows)
    return pl.select(
        start=at,
        end=at,
        subject=pl.lit("moved"),
        role=pl.lit("feature"),
        metric=pl.lit("psi"),
        value=at % 7 / 10,
        watch=0.1,
        alert=0.25,
        status=pl.when(at == 1234).then(pl.lit("BROKEN")).otherwise(pl.lit(status)),
        fixed_status=pl.lit(status),
    )


def test_thousands_of_windows_are_merged_and_keep_their_worst():
    merged = grid.Grid.of_windows(long_timeline(4999))
    cells = merged.row(("feature", "moved"))
    assert len(cells) <= grid.MOST_COLUMNS
    assert (merged.spans[0][0], merged.spans[-1][1]) == (0, 4998)
    assert sum(columns for _, columns in merged.dates) == len(cells)
    flagged = [span for span, cell in zip(merged.spans, cells, strict=True) if cell.shade != "OK"]
    assert [start <= 1234 <= end for start, end in flagged] == [True]


def test_a_cell_has_the_name_and_number_of_the_check_that_fired():
    quiet = long_timeline(3)
    fired = quiet.tail(1).with_columns(metric=pl.lit("spike"), value=0.3, status=pl.lit("ALERT"))
    cells = grid.Grid.of_windows(quiet.vstack(fired)).row(("feature", "moved"))
    shown = [(cell.shade, cell.metric, cell.figure) for cell in cells[1:]]
    assert shown == [("OK", "psi", "0.1"), ("ALERT", "spike", "30%")]
    assert cells[2].lead == 0.2


def test_a_history_shows_a_psi_that_was_not_judged(history):
    is_psi = pl.col("metric") == "psi"
    trend = history.trend.with_columns(status=pl.when(~is_psi).then("status"))
    assert "Not judged PSI" in page.render(replace(history, trend=trend))


def test_many_levels_are_pooled_and_still_add_up():
    parts = [place / 1000 for place in range(50)]
    labels = [str(place) for place in range(50)]
    bins = shown_bins(Histogram("city", "feature", False, labels, [0.02] * 50, [0.02] * 50, parts))
    assert (len(bins), bins[0].label, bins[-1].label) == (12, "49", "(39 more levels)")
    assert sum(each.current for each in bins) == pytest.approx(1)
    assert sum(each.contribution for each in bins) == pytest.approx(sum(parts))


def test_the_calls_repeat_the_options():
    given = {"time": "a b; c", "key": ["x", "y"], "bounds": {"x": {"psi_alert": 0.5}}}
    options = resolve("monitor", given | {"explain": False}).options
    calls = sections.calls("monitor", options.method())
    *arguments, last = [
        word for word in shlex.split(calls["Command"])[3:] if word != "--no-explain"
    ]
    parsed = dict(zip([a[2:] for a in arguments[::2]], [*arguments[1::2], last], strict=True))
    assert (
        resolve("monitor", parsed | {"explain": "--no-explain" not in calls["Command"]}).options
        == options
    )
    assert calls["Python"].startswith("dg.monitor(data, time='a b; c', key=['x', 'y']")
