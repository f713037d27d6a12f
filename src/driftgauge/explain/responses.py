"""What to do about each cause."""

from collections.abc import Sequence

from driftgauge.result import Cause, Diagnosis, Finding

RESPONSES: dict[Cause, str] = {
    "none": "Nothing to do.",
    "broken_feed": "Fix the data pipeline, then run again. Do not retrain on this data.",
    "split_artefact": (
        "Rebuild or drop the feature, or the split: it tells the model when or where a row came "
        "from, and will not carry over to new data."
    ),
    "covariate_shift": (
        "Reweight the training rows, or add data like the current rows. --weights FILE writes "
        "the weights."
    ),
    "prior_shift": "Recalibrate the scores and choose the threshold again.",
    "concept_drift": "Retrain on recent data.",
    "undetermined": "Keep watching.",
}


def broken_feed(findings: Sequence[Finding]) -> Diagnosis:
    """The diagnosis of a run whose feed is at fault."""
    return Diagnosis(
        cause="broken_feed",
        evidence=tuple(finding.message for finding in findings),
        response=RESPONSES["broken_feed"],
    )
