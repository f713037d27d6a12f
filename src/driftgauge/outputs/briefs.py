"""The verdicts of `adversarial` and `history`, which judge no rows of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import polars as pl

from driftgauge.core.result import worst
from driftgauge.core.wording import percent, plural
from driftgauge.outputs import words
from driftgauge.outputs.verdict import ACTIONS, Part, Verdict

if TYPE_CHECKING:
    from driftgauge.core.history import PastRuns
    from driftgauge.core.separation import Separation

# The AUCs under which two tables are called alike, and slightly different.
ALIKE = 0.55
SLIGHTLY_DIFFERENT = 0.7


def of_adversarial(result: Separation) -> Verdict:
    low, high = result.auc_interval
    facts = [("AUC", f"{result.auc:.3f} (95% interval: {low:.3f} to {high:.3f}). Chance is 0.5.")]
    alike = result.auc_without_artefacts < ALIKE or low <= 0.5
    leaders = [entry["feature"] for entry in result.importance[:3] if entry["value"] > 0]
    mostly = f", mostly by {words.names(leaders[:1])}" if leaders else ""
    if result.artefacts:
        action = "Split artefact"
        headline = f"The tables can be told apart by {words.names(result.artefacts)} almost alone."
        rest = "the tables look alike" if alike else f"the tables still differ{mostly}"
        facts.append(
            (
                "The rest",
                f"On the other features the AUC is {result.auc_without_artefacts:.3f}: {rest}.",
            )
        )
        response = "Drop or rebuild what gives the split away: it will not carry over to new data."
    elif alike:
        action, headline = (
            "Alike",
            "A classifier can hardly tell the test rows from the training rows.",
        )
        response = "An ordinary validation split will do."
    else:
        ease = "somewhat" if result.auc < SLIGHTLY_DIFFERENT else "clearly"
        action, headline = (
            "Different",
            f"The test rows differ {ease} from the training rows{mostly}.",
        )
        response = "Validate on the training rows most like the test table (--validation)"
        response += "." if result.poor_overlap else ", or reweight them (--weights)."
    weights = (
        f"Reweighted, the {plural(result.train_rows, 'training row')} count as "
        f"{result.effective_sample_size:,.0f}; {percent(result.clipped_share)} are clipped."
    )
    facts += [
        ("Response", response),
        ("Rows", f"{result.train_rows:,} for training, {result.test_rows:,} for test."),
        ("Weights", weights),
    ]
    caveats = [result.overlap_warning] if result.overlap_warning else []
    return Verdict(None, action, headline, facts, caveats=caveats)


def of_history(history: PastRuns) -> Verdict:
    if history.runs.is_empty():
        return Verdict(None, "Empty", "The store has no runs yet.")
    latest = history.runs.unique("name", keep="last", maintain_order=True)
    still_open = history.incidents.filter(pl.col("resolved").is_null())
    status = worst(latest["status"])
    subjects = words.names(still_open["subject"].unique(maintain_order=True).to_list())
    but = "" if status == "OK" else f", but the latest run is {status}"
    headline = f"No incident is open{but}."
    if still_open.height:
        verb = "is" if still_open.height == 1 else "are"
        headline = f"{plural(still_open.height, 'incident')} {verb} open: {subjects}."
    resolved = plural(history.incidents.height - still_open.height, "incident")
    stored = f"{plural(history.runs.height, 'run')} of {plural(latest.height, 'model')}"
    parts = [
        Part(words.names([name]), state, _latest(date, flagged))
        for name, state, date, flagged in latest.select("name", "status", "date", "flagged").rows()
    ]
    action = "Incidents still open" if status == "OK" and still_open.height else ACTIONS[status]
    facts = [("Store", f"{stored}; {resolved} resolved.")]
    changes = history.runs.filter("baseline_changed")
    for name, date in changes.unique("name", keep="last", maintain_order=True)[
        "name", "date"
    ].rows():
        facts.append((words.names([name]), f"The baseline changed on {words.stamp(date)}."))
    return Verdict(status, action, headline, facts, parts)


def _latest(date: str, flagged: list[str]) -> str:
    return f"The run of {words.stamp(date)} flagged {words.names(flagged) or 'nothing'}"


def incidents_of(history: PastRuns, name: str) -> list[dict[str, Any]]:
    """One model's incidents: the open ones, then the rest, each latest first."""
    incidents = history.incidents.filter(pl.col("name") == name).reverse()
    return incidents.sort(pl.col("resolved").is_not_null(), maintain_order=True).to_dicts()
