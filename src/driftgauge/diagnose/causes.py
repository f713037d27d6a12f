"""The rules that name a cause, each with the figures that it rests on."""

from dataclasses import dataclass, field

import numpy as np

from driftgauge.core.result import Cause
from driftgauge.core.wording import quoted
from driftgauge.diagnose.contrast import Gap, larger
from driftgauge.diagnose.fits import Inquiry
from driftgauge.diagnose.flags import Flags
from driftgauge.diagnose.mixture import Mixture
from driftgauge.diagnose.relation import Relation
from driftgauge.metrics.registry import HIGHER_IS_BETTER

# The smallest gap worth naming, in standard deviations; and the same when no row is flagged.
FLOOR, QUIET_FLOOR = 0.1, 0.15
# The score has its own change if it moved this far for given features.
SCORE_FLOOR = 0.15
# A flagged row is evidence already, so a gap that bears it out needs only this many errors.
BEARS_OUT = 2.8
# A story is not held against a gap of fewer errors than this.
PLAUSIBLE = 2.0
POOR_OVERLAP = 0.25
# From the rows alone: a KS gap, or a share out of range, that leaves the sides no common ground.
SEPARATE = 0.98

NO_OUTCOMES = "Without outcomes, concept drift can be neither claimed nor ruled out."
SCORE_DOUBT = (
    "Check whether the model, its preprocessing, or an input that is not in this table changed. "
    "Scoring the baseline's rows again would decide it."
)


@dataclass
class Case:
    """The causes found so far, the weightiest first, and the evidence."""

    causes: list[Cause] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    artefacts: list[str] = field(default_factory=list)
    # Set when prior shift was inferred without outcomes.
    mixture: Mixture | None = None
    # What would decide it, if no cause is found.
    doubt: str | None = None

    def add(self, cause: Cause, *evidence: str) -> None:
        if cause not in self.causes:
            self.causes.append(cause)
        self.evidence += evidence


def from_rows(flags: Flags, has_features: bool) -> Case:
    """What the statuses plainly show, when there are no rows to fit to."""
    case = Case()
    if not flags.timed:
        gaps = {
            name: max(flags.value(name, m) for m in ("ks", "out_of_range"))
            for name in flags.features
        }
        case.artefacts = [name for name, gap in gaps.items() if gap >= SEPARATE]
    if case.artefacts:
        case.add(
            "split_artefact", f"The two sides share almost no values of {quoted(case.artefacts)}."
        )
    elif flags.inputs_moved and not flags.of("outcome"):
        if flags.of("performance"):
            case.add("undetermined")
        case.add("covariate_shift")
    elif flags.decayed and has_features and not flags.of("outcome", "score"):
        case.add(
            "concept_drift", "Performance fell while the features, score and outcome held steady."
        )
    if not flags.quiet:
        case.doubt = (
            "Run it with the reference's rows and without --no-explain, to tell the causes apart."
        )
    if not flags.performance_judged:
        case.evidence.append(
            NO_OUTCOMES if not flags.of("outcome") else "Concept drift was not tested."
        )
    return case


def from_fits(inquiry: Inquiry) -> Case:
    """What the rows of data show."""
    flags, case = inquiry.flags, Case(artefacts=list(inquiry.artefacts))
    for name, area in list(inquiry.artefacts.items())[:3]:
        case.add("split_artefact", f"{quoted([name])} alone tells the sides apart: AUC {area:.3f}.")
    # The joint check cannot see an artefact, which has no bearing on the order within a side.
    moved = bool(set(flags.features) - set(case.artefacts) or flags.of("joint"))
    relation = None if inquiry.settled and flags.performance_judged else inquiry.relation
    if relation:
        moved = _with_outcomes(case, inquiry, relation, moved)
    if not inquiry.settled and not {"prior_shift", "concept_drift"} & set(case.causes):
        moved = _without_outcomes(case, inquiry, moved)
    if (flags.of("score") or flags.decayed) and not case.causes:
        moved = _by_score(case, inquiry, moved)
    if moved:
        case.add("covariate_shift")
    if inquiry.judged is None:
        case.evidence.append(NO_OUTCOMES)
        case.doubt = case.doubt or "Outcomes for both windows would decide it: give --outcome."
    elif inquiry.judged is not inquiry.sides.current:
        end = flags.report.windows.get("performance", flags.report.windows["current"]).end
        case.evidence.append(f"Outcomes reach to {end}. After that, concept drift cannot be seen.")
    return case


def _with_outcomes(case: Case, inquiry: Inquiry, relation: Relation, moved: bool) -> bool:
    """Add concept drift or prior shift. Return whether a move of the inputs is left over."""
    flags = inquiry.flags
    floor = QUIET_FLOOR if flags.quiet else FLOOR
    change = larger(relation.outcome_given_inputs, relation.scatter_given_inputs)
    # The less the sides overlap, the more a fit's own errors look like a change.
    changed = change.reaches(floor / max(relation.overlap, POOR_OVERLAP))
    ranking = flags.report.task == "ranking"
    if not ranking and _is_prior_shift(relation, flags, changed, floor):
        case.add(
            "prior_shift",
            f"The outcome moved by {_told(relation.outcome)}, while for a given outcome the "
            f"inputs' forecast of it moved by only {_told(relation.signal_given_outcome)}.",
        )
        return moved and relation.inputs_given_outcome.reaches(FLOOR)
    # Over time a relation always wanders. The rows, which know how far, must bear it out.
    harmless = flags.timed and flags.performance_judged
    harmless &= not (flags.of("performance") or (flags.of("outcome") and not ranking))
    if changed and not harmless:
        what = "scatter" if change is relation.scatter_given_inputs else "mean"
        case.add(
            "concept_drift", f"For given inputs, the outcome's {what} moved by {_told(change)}."
        )
    elif _decay_is_its_own(inquiry, relation, moved):
        case.add("concept_drift", "Performance fell, and the inputs do not explain the fall.")
    elif harmless:
        case.evidence.append("Performance is within its ordinary variation.")
    elif relation.overlap < POOR_OVERLAP:
        case.evidence.append("The sides overlap too little to rule out concept drift.")
        case.doubt = "Outcomes for rows that are alike in both windows would decide it."
    else:
        case.evidence.append(
            f"For given inputs, the outcome's largest move is {_told(change)}: "
            + ("too small to act on." if change.real else "within chance, for so many looks.")
        )
    if ranking and flags.of("outcome"):
        case.add(
            "prior_shift", "The outcome's level or spread moved, which leaves a ranking alone."
        )
    return moved


def _is_prior_shift(relation: Relation, flags: Flags, changed: bool, floor: float) -> bool:
    flagged = bool(flags.of("outcome"))
    if not (relation.outcome.reaches(floor) or (flagged and abs(relation.outcome.z) > BEARS_OUT)):
        return False
    # A new mix of outcomes brings its inputs with it.
    if flags.decayed and not flags.inputs_moved and abs(relation.signal.z) < PLAUSIBLE:
        return False
    misfit = abs(relation.signal_given_outcome.z)
    rivals = min(abs(relation.signal.z), abs(relation.level_given_inputs.z))
    if relation.inputs_given_outcome.reaches(FLOOR):
        # It may still be prior shift, beside a shift in features that say nothing of the outcome.
        return (
            relation.level_given_inputs.real
            and relation.signal.real
            and not relation.forecast_given_outcome.reaches(FLOOR)
            and misfit < abs(relation.signal.z) / 2
        )
    return misfit < rivals or (changed and misfit < PLAUSIBLE)


def _decay_is_its_own(inquiry: Inquiry, relation: Relation, moved: bool) -> bool:
    """Whether performance fell for the same inputs. This sees a signal too weak for other tests."""
    flags, main = inquiry.flags, inquiry.flags.main
    if not (flags.decayed and main):
        return False
    if main.value is None or main.baseline is None or _score_changed(inquiry):
        return False
    worse = -1 if main.metric in HIGHER_IS_BETTER else 1
    if not (moved or flags.of("score")):
        return True
    mostly = worse * relation.mix < max(worse * (main.value - main.baseline), 0) / 2
    return mostly and (main.metric == "ic" or worse * relation.rest.z > BEARS_OUT)


def _score_changed(inquiry: Inquiry) -> bool:
    return bool(inquiry.score_move and inquiry.score_move.unexplained.reaches(SCORE_FLOOR))


def _without_outcomes(case: Case, inquiry: Inquiry, moved: bool) -> bool:
    mixture = inquiry.mixture
    if mixture is None or not mixture.moved.real or mixture.unexplained.reaches(FLOOR):
        return moved
    step = np.abs(mixture.now - mixture.before)
    spread = np.sqrt(mixture.before * (1 - mixture.before))
    floor = QUIET_FLOOR if inquiry.flags.quiet else FLOOR
    clear = (step > BEARS_OUT * mixture.errors) & (step > floor * spread)
    if not clear.any() or abs(mixture.unexplained.z) > abs(mixture.moved.z) / 2 + 1:
        return moved
    case.mixture = mixture
    case.add(
        "prior_shift",
        f"The inputs moved by up to {_told(mixture.moved)}. A new mix of the baseline's classes "
        f"explains that, and leaves at most {_told(mixture.unexplained)}.",
    )
    return False


def _by_score(case: Case, inquiry: Inquiry, moved: bool) -> bool:
    """A score that moved either follows the features, or has a cause outside the table."""
    move = inquiry.score_move
    if move and not _score_changed(inquiry):
        if not any(row.metric in ("psi", "level") for row in inquiry.flags.of("score")):
            return moved
        if not moved:
            case.evidence.append("The features explain the score's move, though none stands out.")
        return True
    if move:
        case.evidence.append(f"For given features, the score moved by {_told(move.unexplained)}.")
    case.doubt = SCORE_DOUBT
    return moved


def _told(gap: Gap) -> str:
    return f"{abs(gap.size):.2f} standard deviations (z = {abs(gap.z):.1f})"
