"""The cause of what a run found, its evidence, and the response."""

from driftgauge.explain.responses import RESPONSES, broken_feed
from driftgauge.explain.sides import Sides
from driftgauge.report import Report
from driftgauge.result import Cause, Diagnosis
from driftgauge.sources.layout import Layout


def diagnose(report: Report, layout: Layout, sides: Sides | None) -> Diagnosis:
    if broken := [finding for finding in report.findings if finding.status == "BROKEN"]:
        return broken_feed(broken)
    roles = {check.role for check in report.flagged}
    cause: Cause = (
        "covariate_shift" if roles == {"feature"} else "undetermined" if roles else "none"
    )
    return Diagnosis(cause=cause, response=RESPONSES[cause])
