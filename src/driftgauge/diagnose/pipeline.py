"""Telling a bug from a change in the world, which moves columns together."""

from driftgauge.core.result import DAMAGE, SEVERITY, Diagnosis
from driftgauge.core.wording import quoted
from driftgauge.diagnose.flags import FlaggedChecks

MOST_NAMED = 3


def suspect_pipeline(flags: FlaggedChecks) -> Diagnosis | None:
    """The diagnosis of a run in which a column looks damaged, and explains what else is flagged."""
    rows = [row for row in flags.of("feature", "score") if row.segment is None]
    damaged = [row for row in rows if row.metric in DAMAGE and row.role == "feature"]
    alerting = {row.subject for row in rows if row.role == "feature" and row.status == "ALERT"}
    if not (damaged or alerting):
        # Inputs that have left the reference's ground would unsettle the score as well.
        damaged = [row for row in rows if row.metric in DAMAGE]
    suspects = dict.fromkeys(row.subject for row in damaged)
    spiked = any(row.metric == "spike" for row in damaged)
    if not suspects or (len(alerting - suspects.keys()) > 1 and not spiked):
        return None
    gravest = max(SEVERITY[row.status] for row in rows if row.subject in suspects)
    if gravest < SEVERITY[flags.report.status]:
        return None
    # Of two columns that disagree, the one that moved by itself too comes first.
    moved = {row.subject for row in rows if row.metric != "agreement"}
    names = quoted(sorted(suspects, key=lambda name: name not in moved), MOST_NAMED)
    hint = (
        "see that each row gets its own score, from the right model"
        if damaged[0].role == "score"
        else "look for a default, a swap, a sign or a unit"
    )
    evidence = [f"{quoted([row.subject])}: {row.reason}" for row in damaged[:MOST_NAMED]]
    return Diagnosis(
        cause="suspect_pipeline",
        evidence=tuple(dict.fromkeys([*evidence, *flags.evidence()])),
        response=f"Check the source of {names} before you retrain: {hint}.",
    )
