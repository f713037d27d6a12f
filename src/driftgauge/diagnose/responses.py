"""What to do about each cause."""

from collections.abc import Sequence

from driftgauge.core.result import Cause, Diagnosis, Finding, Onset, Stamp

RESPONSES: dict[Cause, str] = {
    "none": "Nothing to do.",
    "broken_feed": "Fix the data pipeline, then run again. Do not retrain on this data.",
    "suspect_pipeline": "Check the source of the column before you retrain.",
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
    "undetermined": "Keep watching: another window of outcomes would show whether it lasts.",
}


def broken_feed(findings: Sequence[Finding]) -> Diagnosis:
    """The diagnosis of a run whose feed is at fault."""
    return Diagnosis(
        cause="broken_feed",
        evidence=tuple(finding.message for finding in findings),
        response=RESPONSES["broken_feed"],
    )


def retrain(onset: Onset | None, window_start: Stamp | None) -> str:
    """The response to concept drift, from when it began or else from the window that shows it."""
    if onset and onset.shape == "spike":
        return (
            f"The change lasted from {onset.at} to {onset.until}, and has passed. Retrain, on data "
            "from those periods too, only if it may come back."
        )
    since = onset.at if onset else window_start
    return RESPONSES["concept_drift"] if since is None else f"Retrain on data since {since}."


def correct_the_prior(old_rate: float, new_rate: float, estimated: bool) -> str:
    """The response to a binary model's prior shift, with the call that makes it."""
    if not (0 < old_rate < 1 and 0 < new_rate < 1):
        return "One window holds a single class. Check how the outcomes are recorded."
    old, new = (f"{rate:.3g}" if rate < 0.99 else f"{rate:.8g}" for rate in (old_rate, new_rate))
    caveat = " The new rate is an estimate: check it when the outcomes arrive." if estimated else ""
    return (
        f"Recalibrate the probabilities with dg.correct_prior(scores, {old}, {new}), and choose "
        f"the threshold again.{caveat}"
    )
