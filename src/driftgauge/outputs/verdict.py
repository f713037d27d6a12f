"""A result in a few plain sentences: what the terminal and the page lead with."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from driftgauge.core import wording
from driftgauge.core.report import RunResult
from driftgauge.core.result import SEVERITY, Check, Finding, Status, worst
from driftgauge.core.wording import plural
from driftgauge.metrics.registry import HIGHER_IS_BETTER
from driftgauge.outputs import words

ACTIONS: dict[Status, str] = {
    "OK": "No action needed",
    "WATCH": "Keep an eye on it",
    "ALERT": "Action needed",
    "BROKEN": "Fix the data first",
}
GRAVEST_FIRST: tuple[Status, ...] = ("BROKEN", "ALERT", "WATCH", "UNKNOWN", "PENDING", "OK")


class Part(NamedTuple):
    """How one side of the model stands: the feed, the features, the score or performance."""

    title: str
    status: Status
    text: str
    # What the headline says of it, if it is what sets the status.
    clause: str = ""
    caution: str = ""


class Verdict(NamedTuple):
    """The answer, labelled facts that go with it, and what it cannot vouch for."""

    status: Status | None
    action: str
    headline: str
    facts: Sequence[tuple[str, str]] = ()
    parts: Sequence[Part] = ()
    caveats: Sequence[str] = ()


def of_report(report: RunResult) -> Verdict:
    parts = _parts(report)
    action = ACTIONS[report.status]
    if report.status != "OK":
        deciding = [part for part in parts if SEVERITY[part.status] == SEVERITY[report.status]]
        # A broken column is the feed's fault, and is told once.
        told = deciding[:1] if report.status == "BROKEN" else deciding
        # Segments are news only where the whole shows nothing.
        told = [part for part in told if part.title != "Segments"] or told
        headline = words.listed([part.clause for part in told], len(told))
    elif doubt := _doubt(report):
        action, headline = "No alert", f"nothing has moved beyond its bounds, but {doubt}"
    else:
        headline = "the feed is sound, and nothing has moved beyond its bounds"
    headline = f"{wording.capital(headline)}."
    return Verdict(report.status, action, headline, _facts(report), parts, _caveats(report))


def gravest(statuses: Iterable[Status | None]) -> Status:
    """The status of some rows, in which UNKNOWN and PENDING keep their own names."""
    present = set(statuses)
    return next((status for status in GRAVEST_FIRST if status in present), "UNKNOWN")


def earlier(report: RunResult) -> str:
    """What the verdict, which is of the current window, would not tell of those before it."""
    if report.timeline.is_empty():
        return ""
    before = report.timeline.filter(pl.col("end") < pl.col("end").max())
    ends = before.filter(pl.col("status").is_in(["ALERT", "BROKEN"]))["end"].unique().sort()
    if ends.is_empty():
        return ""
    return (
        f"A check was ALERT or BROKEN in {len(ends):,} of "
        f"{plural(before['end'].n_unique(), 'earlier window')}, most recently in the one "
        f"to {words.stamp(ends[-1])}."
    )


def _facts(report: RunResult) -> list[tuple[str, str]]:
    diagnosis, facts = report.diagnosis, []
    if diagnosis.cause != "none":
        also = [words.CAUSES[cause].lower() for cause in diagnosis.also]
        facts.append(("Cause", ". Also, ".join([words.CAUSES[diagnosis.cause], *also]) + "."))
    dated = next((check for check in report.flagged if check.onset), None)
    if dated and dated.onset and report.status != "BROKEN":
        what = f"{_name(dated.subject)} ({words.metric(dated.metric)})"
        if dated.role == "performance":
            what = "Performance" if dated.metric == "level" else words.metric(dated.metric)
        facts.append(("Onset", f"{what} {words.onset(dated.onset)}."))
    if diagnosis.cause != "none" or report.status != "OK":
        facts.append(("Response", diagnosis.response))
    return facts


def _performance_rows(report: RunResult) -> list[Check]:
    """The whole model's judged rows, its main metric first."""
    rows = (row for row in report.rows if row.role == "performance")
    return [row for row in rows if row.status and row.segment is None]


def _doubt(report: RunResult) -> str | None:
    rows = _performance_rows(report)
    if any(row.status == "PENDING" for row in rows):
        return "performance is not known yet"
    if rows and rows[0].detectable is not None:
        return "performance is too noisy to vouch for"
    return None


def _caveats(report: RunResult) -> list[str]:
    blind = [
        f"{wording.number(row.detectable)} in {words.metric(row.metric)}"
        for row in _performance_rows(report)
        if row.detectable is not None
    ]
    if not blind or report.status == "BROKEN":
        return []
    unseen = words.listed(blind, len(blind))
    return [f"Performance is noisy: a decay of up to {unseen} would raise no alert."]


def _parts(report: RunResult) -> list[Part]:
    judged = [*report.flagged, *(row for row in report.rows if row.status in ("OK", "PENDING"))]
    whole = [row for row in judged if row.segment is None]
    parts = [_feed(report.findings)]
    if features := [row for row in whole if row.role in ("feature", "joint")]:
        parts.append(_features(report, features))
    for role in ("score", "outcome"):
        if rows := [row for row in whole if row.role == role]:
            parts.append(_column(report, rows))
    if rows := [row for row in whole if row.role == "performance"]:
        parts.append(_performance(report, rows))
    if rows := [row for row in judged if row.segment is not None]:
        parts.append(_segments(report, rows))
    return parts


def _feed(findings: Sequence[Finding]) -> Part:
    if not findings:
        return Part("Feed", "OK", "No fault found")
    status = worst(finding.status for finding in findings)
    gravest = [finding for finding in findings if finding.status == status]
    columns = [_name(name) for name in dict.fromkeys(each.column for each in gravest) if name]
    problems = list(dict.fromkeys(words.metric(each.problem) for each in findings))
    where = f" in {words.listed(columns)}" if columns else ""
    clause = f"the data feed {'is broken' if status == 'BROKEN' else 'needs a look'}{where}"
    text = f"{plural(len(findings), 'fault')}: {words.listed(problems)}"
    return Part("Feed", status, text, clause)


def _features(report: RunResult, rows: list[Check]) -> Part:
    # A broken column is the feed's concern, and says nothing of the others.
    sound = [row for row in rows if row.status != "BROKEN"] or rows
    status = gravest(map(report.weigh, sound))
    single = [row for row in sound if row.role == "feature"]
    total = len({row.subject for row in single})
    names = _subjects([row for row in single if report.weigh(row) == status])
    count = f"{len(names):,} of {plural(total, 'feature')}"
    if status == "OK":
        which = "" if len(sound) == len(rows) else "sound "
        return Part("Features", status, f"{plural(total, f'{which}feature')} within bounds")
    if not names:
        text = "the features have changed in combination, though no single one stands out"
        return Part("Features", status, "Changed in combination", text)
    verb = "has" if len(names) == 1 else "have"
    did = {"ALERT": f"{verb} drifted", "WATCH": f"{verb} moved"}.get(status, "could not be judged")
    unjudged = "" if status in ("ALERT", "WATCH") else " not judged"
    text = f"{len(names):,} of {total:,}{unjudged}: {words.listed(names)}"
    if status == "ALERT":
        watched = set(_subjects([row for row in single if SEVERITY[row.status]])) - set(names)
        text += f"; {len(watched):,} to watch" if watched else ""
    return Part("Features", status, text, f"{count} {did}")


def _column(report: RunResult, rows: list[Check]) -> Part:
    status, role = gravest(map(report.weigh, rows)), rows[0].role
    lead = next((row for row in rows if row.metric == "psi" and row.status == status), rows[0])
    if lead.value is None:
        return Part(role.title(), status, "Not measured", f"the {role} could not be judged")
    text = f"{wording.capital(words.metric(lead.metric))} {words.figures(lead)[1]}"
    if lead.metric == "level":
        text = f"Level moved by {words.figures(lead)[1]}"
    elif lead.metric == "psi_vs_reference":
        text = f"PSI {words.figures(lead)[1]} against the reference"
    if status == "OK":
        text = f"Within bounds ({text})"
    subject = "the model's scores" if role == "score" else "the outcomes"
    return Part(role.title(), status, text, f"{subject} have shifted")


def _performance(report: RunResult, rows: list[Check]) -> Part:
    status = gravest(map(report.weigh, rows))
    lead = next((row for row in _performance_rows(report) if row.status == status), rows[0])
    if status == "PENDING":
        return Part("Performance", status, "Waiting for outcomes")
    if status == "UNKNOWN" or lead.value is None:
        return Part("Performance", status, "Not judged", "performance could not be judged")
    if lead.metric == "level":
        return Part("Performance", status, "A sharp fall", "performance fell sharply")
    baseline, value, *_ = words.figures(lead)
    text = f"{wording.capital(words.metric(lead.metric))} {value}, from {baseline}"
    caution = "" if lead.detectable is None else "Too noisy to vouch for"
    moved = "fallen" if lead.metric in HIGHER_IS_BETTER else "worsened"
    return Part("Performance", status, text, f"performance has {moved}", caution)


def _segments(report: RunResult, rows: list[Check]) -> Part:
    status = gravest(map(report.weigh, [row for row in rows if row.status != "PENDING"] or rows))
    total = plural(len({row.segment for row in rows}), "segment")
    if not SEVERITY[status]:
        return Part("Segments", status, f"{total}, none flagged")
    found = dict.fromkeys(row.segment for row in rows if report.weigh(row) == status)
    names = [_name(segment or "") for segment in found]
    did = "could not be judged" if status == "UNKNOWN" else "changed"
    text = f"{len(names):,} of {total}: {words.listed(names)}"
    return Part("Segments", status, text, f"{len(names):,} of {total} {did}")


def _subjects(rows: Sequence[Check]) -> list[str]:
    return [_name(subject) for subject in dict.fromkeys(row.subject for row in rows)]


def _name(name: str) -> str:
    return words.short(name, words.NAME_IN_SENTENCE)
