"""Adversarial validation: can a classifier tell the training table from the test table?"""

import numpy as np
import polars as pl
from scipy.special import expit

from driftgauge.classifier.artefacts import find_artefacts, is_flag, is_measured
from driftgauge.classifier.booster import Boosted, boost, fold_count
from driftgauge.classifier.encode import encode
from driftgauge.classifier.folds import Folds, fewest_on_a_side, groups_of
from driftgauge.classifier.weights import calibrate, weigh
from driftgauge.core.arrays import Array
from driftgauge.core.errors import InputError
from driftgauge.core.options import Options
from driftgauge.core.separation import Importance
from driftgauge.core.threads import one_thread
from driftgauge.core.wording import quoted
from driftgauge.outputs.presentable import Adversarial
from driftgauge.profile.ranks import auc, auc_terms
from driftgauge.profile.variables import Variable, fingerprints, records, spread

FEWEST_ROWS = 10
# Every training row gets a weight. Of the test rows, this many are enough.
MOST_TEST_ROWS = 100_000
# A column groups the folds if each side has this many of its values: one with a role, or else an
# artefact whose values repeat.
FEWEST_NAMED_GROUPS, FEWEST_FOUND_GROUPS, FEWEST_REPEATS = 4, 10, 2
# Standard errors to each side of a 95% interval. Folds learn from each other's rows, which at
# worst doubles the variance.
INTERVAL_ERRORS = 1.96 * 2**0.5
# The features, by importance, that the calibration looks at.
CALIBRATED_FEATURES = 30


@one_thread
def validate(train: pl.DataFrame, test: pl.DataFrame, options: Options) -> Adversarial:
    """Tell two tables apart, name the split artefacts, and weigh the training rows."""
    for name, frame in (("training", train), ("test", test)):
        if frame.height < FEWEST_ROWS:
            raise InputError(
                f"The {name} table has {frame.height} rows, and at least {FEWEST_ROWS} are needed."
            )
    features, dates, keys, notes = encode(train, test, options)
    prints = fingerprints([*features, *keys], train.height + test.height)
    # From here on rows are in the order of their fingerprints, whatever order they came in.
    train_order, test_order = map(np.argsort, np.split(prints, [train.height]))
    rows = np.append(train_order, train.height + test_order[spread(test.height, MOST_TEST_ROWS)])
    later = rows >= train.height
    for variables in (features, keys):
        for place, variable in enumerate(variables):
            variables[place] = variable.at(rows)

    groupings = _usable(keys, later, FEWEST_NAMED_GROUPS)
    if unused := [key.name for key in keys if key.name not in groupings]:
        notes.append(f"Too few distinct values to group the folds by: {quoted(unused)}.")
    ungrouped = [] if groupings else [groups_of(records(features, prints[rows]))]
    folds = Folds.deal(later, [*groupings.values(), *ungrouped], fold_count(later))
    artefacts = find_artefacts(features, folds)
    suspects = [feature for feature in features if feature.name in artefacts]
    if found := _found_groupings(suspects, dates, later):
        groupings |= found
        folds = Folds.deal(later, list(groupings.values()), fold_count(later))
        # An amount that only marked those groups says nothing once they are held out.
        labels = {one.name for one in suspects if one.levels or one.name in dates}
        labels |= {one.name for one in suspects if one.name in found and not is_measured(one)}
        kept = labels | set(find_artefacts(suspects, folds))
        artefacts = {name: area for name, area in artefacts.items() if name in kept}
    if used := [name for name, one in groupings.items() if any(one is g for g in folds.groups)]:
        notes.append(f"Rows that share a value of {' or '.join(map(repr, used))} share a fold.")

    sound = [feature for feature in features if feature.name not in artefacts]
    odds, falls = boost(sound, folds) if sound else Boosted(np.zeros(len(rows)), np.zeros(0))
    ranking = np.argsort(-falls, kind="stable")
    terms = auc_terms(odds, later)
    held_out, error = auc(odds, later), folds.error((terms - terms.mean()) / len(terms))
    # Under 0.5 is chance, or the mark of rows that both tables hold.
    without = max(held_out, 0.5)
    if artefacts and max(artefacts.values()) > held_out:
        held_out = max(artefacts.values())
        error = _error_of(held_out, later)

    odds = calibrate(odds, [sound[place] for place in ranking[:CALIBRATED_FEATURES]], folds)
    weights = weigh(odds, later)
    warning = weights.warning
    amounts = [one for one in suspects if one.name in artefacts and one.name not in dates]
    if apart := [one.name for one in amounts if is_measured(one) and not is_flag(one)]:
        warning = warning or f"no weights can close the gap in {quoted(apart)}"
    restore = np.argsort(train_order)
    return Adversarial(
        auc=max(held_out, 0.5),
        auc_interval=(
            max(held_out - INTERVAL_ERRORS * error, 0.0),
            float(np.clip(held_out + INTERVAL_ERRORS * error, 0.5, 1)),
        ),
        importance=[Importance(feature=sound[at].name, value=float(falls[at])) for at in ranking],
        artefacts=[name for name in train.columns if name in artefacts],
        auc_without_artefacts=without,
        effective_sample_size=weights.effective_size,
        clipped_share=weights.clipped_share,
        train_rows=train.height,
        test_rows=test.height,
        probabilities=expit(odds[restore]),
        weights=weights.values[restore],
        overlap_warning=warning
        and f"The overlap is too poor for reweighting: {warning}. Add data like the test table.",
        notes=notes,
    )


def _usable(keys: list[Variable], later: Array, fewest: int) -> dict[str, Array]:
    groupings = {key.name: groups_of(key.values) for key in keys}
    return {name: one for name, one in groupings.items() if fewest_on_a_side(one, later) >= fewest}


def _found_groupings(artefacts: list[Variable], dates: set[str], later: Array) -> dict[str, Array]:
    """Of the artefacts whose values repeat: a date and a label, or failing both, a number."""
    usable = _usable(artefacts, later, FEWEST_FOUND_GROUPS)
    repeating = [
        one
        for one in artefacts
        if one.name in usable and usable[one.name].max() < len(later) / FEWEST_REPEATS
    ]
    repeating.sort(key=lambda one: (is_measured(one), -usable[one.name].max()))
    chosen = [one for one in repeating if one.name in dates][:1]
    chosen += [one for one in repeating if one.levels][:1]
    return {one.name: usable[one.name] for one in chosen or repeating[:1]}


def _error_of(area: float, later: Array) -> float:
    """An upper bound on the standard error of an AUC (Birnbaum and Klose)."""
    return float(np.sqrt(max(area * (1 - area), 0) / min(later.sum(), (~later).sum())))
