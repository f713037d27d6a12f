"""One self-contained page for a result."""

from __future__ import annotations

import html
import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import polars as pl
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from driftgauge.core import wording
from driftgauge.core.report import RunResult
from driftgauge.core.result import SEVERITY
from driftgauge.core.separation import Separation
from driftgauge.core.version import __version__
from driftgauge.outputs import alerts, briefs, palette, sections, verdict, words
from driftgauge.outputs.chart_data import ChartData
from driftgauge.outputs.features import ranked_features
from driftgauge.outputs.grid import FEED, TREND_HEIGHT, Grid

if TYPE_CHECKING:
    from driftgauge.core.history import PastRuns

MOST_FLAGGED = 30
MOST_QUIET = 8
FRAME = "width:100%;height:760px;border:1px solid #d5dbe3;border-radius:8px;resize:vertical"


def render(result: RunResult | Separation | PastRuns, *, framed: bool = False) -> str:
    """The page. It needs no other file, makes no request, and reads well without its script."""
    if isinstance(result, RunResult):
        name, content = "report", _report(result)
    elif isinstance(result, Separation):
        name, content = "adversarial", _adversarial(result)
    else:
        name, content = "history", _history(result)
    return _templates().get_template(f"{name}.html").render(content, result=result, framed=framed)


def notebook_cell(result: RunResult | Separation | PastRuns) -> str:
    """The page in a sandboxed frame, which keeps its styles and script from the notebook."""
    page = html.escape(render(result, framed=True))
    # A notebook that is not trusted drops frames, and shows only the first line.
    return (
        f"<p><code>{html.escape(words.plain(repr(result)))}</code></p>"
        f'<iframe title="driftgauge" sandbox="allow-scripts" style="{FRAME}" srcdoc="{page}">'
        "</iframe>"
    )


def _report(report: RunResult) -> dict[str, Any]:
    from driftgauge.outputs.dashboard import separate_panels

    grid, features = Grid.of_windows(report.timeline), ranked_features(report)
    told = {fault.message for fault in report.findings}
    heat = {"": [("Feed", FEED)]} | sections.heat_rows(grid, features)
    keys = [key for rows in heat.values() for _, key in rows]
    return {
        "verdict": verdict.of_report(report),
        "faults": alerts.faults(report),
        "panels": [
            (panel, b64encode(re.sub(rb"\s*\n\s*", b" ", svg)).decode())
            for panel, svg in separate_panels(ChartData.of(report))
        ],
        "alerts": alerts.select(report, MOST_FLAGGED, MOST_QUIET),
        "earlier": verdict.earlier(report),
        "grid": grid,
        "heat": heat,
        "details": grid.details(keys) if len(grid.spans) > 1 else None,
        "feature_count": len(features),
        "subjects": sections.subjects(report, grid),
        "evidence": [line for line in report.diagnosis.evidence if line not in told],
        "drivers": [(each.feature, each.score_move) for each in report.diagnosis.drivers],
        "segments": sections.segments(report),
        "calls": sections.calls(report.command, report.options),
    }


def _adversarial(result: Separation) -> dict[str, Any]:
    importance = [(entry["feature"], round(entry["value"], 4)) for entry in result.importance]
    return {"verdict": briefs.of_adversarial(result), "importance": importance}


def _history(history: PastRuns) -> dict[str, Any]:
    models = []
    for (name,), runs in history.runs.group_by("name", maintain_order=True):
        numbered = runs.with_row_index("window")
        whole = numbered.select("window", "status", role=pl.lit("run"), subject=pl.lit(""))
        trend = history.trend.join(numbered.select("run", "window"), "run", maintain_order="left")
        timeline = pl.concat([whole, trend], how="diagonal").with_columns(fixed_status="status")
        grid = Grid(timeline, [(date, date) for date in runs["date"]])
        features = [key for key in grid.cells if key[0] == "feature"]
        features.sort(key=grid.gravity, reverse=True)
        heat = sections.heat_rows(grid, [feature for _, feature in features])
        models.append(
            {
                "name": name,
                "runs": runs.reverse(),
                "incidents": briefs.incidents_of(history, name),
                "grid": grid,
                "heat": {"": [("Whole run", ("run", ""))]} | heat,
            }
        )
    return {"verdict": briefs.of_history(history), "models": models}


def _source(name: str) -> str:
    """A template without its indentation, which hundreds of features would multiply."""
    text = files(__package__).joinpath("templates", name).read_text(encoding="utf-8")
    return re.sub(r"(?m)^ +", "", text)


def _as_text(value: Any) -> Any:
    return words.plain(value) if type(value) is str else value


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FunctionLoader(_source),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = _source("page.js")
    templates.globals.update(
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        words=words,
        wording=wording,
        percent=wording.percent,
        plural=wording.plural,
        palette=palette,
        severity=SEVERITY,
        trend_height=TREND_HEIGHT,
        version=__version__,
    )
    return templates
