"""The cause of what a run found, its evidence, and the response."""

from msgspec import structs

from driftgauge.core.report import Judgement
from driftgauge.core.result import Cause, Decomposition, Diagnosis, Driver
from driftgauge.core.threads import one_thread
from driftgauge.core.wording import number, percent, quoted
from driftgauge.diagnose.causes import Attribution, from_fits, from_rows
from driftgauge.diagnose.fits import Fits
from driftgauge.diagnose.flags import FlaggedChecks
from driftgauge.diagnose.pipeline import suspect_pipeline
from driftgauge.diagnose.responses import RESPONSES, broken_feed, correct_the_prior, retrain
from driftgauge.profile.sides import Sides
from driftgauge.table.layout import Layout

UNFLAGGED = "The status is OK, since no check is past its bound, but a closer look finds a change."
MOST_DRIVERS = 10


@one_thread
def diagnose(report: Judgement, layout: Layout, sides: Sides | None) -> Diagnosis:
    """Name the cause. Without `sides` nothing is fitted, and only the report's rows speak."""
    if broken := [finding for finding in report.findings if finding.status == "BROKEN"]:
        return broken_feed(broken)
    flags = FlaggedChecks(report)
    if suspect := suspect_pipeline(flags):
        return suspect
    fits = None if sides is None else Fits(flags, layout, sides)
    found = from_fits(fits) if fits else from_rows(flags, bool(layout.features))
    causes: list[Cause] = found.causes or ["none" if report.status == "OK" else "undetermined"]
    evidence = [*flags.evidence(), *found.evidence]
    if report.status == "OK":
        evidence.insert(0, UNFLAGGED if found.causes else "No check is past its bound.")

    rates = _rates(found, fits) if fits and "prior_shift" in causes else None
    if rates:
        name, before, now = rates
        verb = "is estimated to have gone" if found.mixture else "went"
        evidence.append(
            f"The rate of {quoted([name])} {verb} from {percent(before)} to {percent(now)}."
        )
    decomposition = _decomposition(fits) if fits else None
    if decomposition and flags.of("performance"):
        evidence.append(
            f"Of the change of {number(decomposition.change)} in {decomposition.metric}, the new "
            f"mix of inputs explains {number(decomposition.mix)}."
        )
    return Diagnosis(
        cause=causes[0],
        also=tuple(causes[1:]),
        evidence=tuple(evidence),
        response=_response(causes[0], found, flags, layout, rates),
        estimates=fits.estimates(found.mixture) if fits else (),
        decomposition=decomposition,
        drivers=_drivers(fits) if fits else (),
    )


def _response(
    cause: Cause,
    found: Attribution,
    flags: FlaggedChecks,
    layout: Layout,
    rates: tuple[str, float, float] | None,
) -> str:
    if cause == "concept_drift":
        windows = flags.report.windows
        onset = flags.onset("performance")
        # The outcome may be back at its old level while the relation is not.
        if onset is None and (onset := flags.onset("outcome")):
            onset = structs.replace(onset, shape="step")
        return retrain(onset, windows.get("performance", windows["current"]).start)
    if cause == "prior_shift" and rates and layout.model and layout.model.task == "binary":
        return correct_the_prior(*rates[1:], estimated=found.mixture is not None)
    if cause == "prior_shift" and flags.report.task in ("ranking", "regression"):
        return "Recalibrate the scores to the outcome's new level and spread."
    if cause == "covariate_shift" and flags.timed and flags.report.status == "WATCH":
        return f"Keep watching, since inputs do wander. If the move lasts, act. {RESPONSES[cause]}"
    if cause == "split_artefact":
        return f"{RESPONSES[cause]} Start with {quoted(found.artefacts)}."
    if cause == "undetermined" and flags.quiet:
        return "Nothing that was judged has moved. Settle the points in the evidence."
    if cause == "undetermined" and found.next_step:
        return found.next_step
    return RESPONSES[cause]


def _rates(found: Attribution, fits: Fits) -> tuple[str, float, float] | None:
    """The positive class, or else the one that moved most, with its old and its new rate."""
    outcome, model, sides = fits.layout.with_role("outcome"), fits.layout.model, fits.sides
    if outcome is None or outcome.numeric:
        return None
    before = fits.class_rates(sides.baseline)
    if mixture := found.mixture:
        now = dict(zip(mixture.classes, mixture.now.tolist(), strict=True))
    else:
        now = fits.class_rates(fits.judged or sides.current)
    rise = {name: now.get(name, 0) - before.get(name, 0) for name in sorted({*before, *now})}
    name = (model and model.positive) or max(rise, key=rise.__getitem__)
    return name, before.get(name, 0), now.get(name, 0)


def _decomposition(fits: Fits) -> Decomposition | None:
    main = fits.flags.main
    if main is None or main.value is None or main.baseline is None:
        return None
    if fits.settled or main.status not in ("OK", "WATCH", "ALERT") or not fits.relation:
        return None
    change, mix = main.value - main.baseline, fits.relation.mix
    return Decomposition(main.metric, change, mix, change - mix)


def _drivers(fits: Fits) -> tuple[Driver, ...]:
    drifted = [name for name in fits.flags.features if name not in fits.artefacts]
    parts = fits.score_move.parts if drifted and fits.score_move else {}
    ranked = sorted((name for name in drifted if name in parts), key=lambda name: -abs(parts[name]))
    return tuple(Driver(name, parts[name]) for name in ranked[:MOST_DRIVERS])
