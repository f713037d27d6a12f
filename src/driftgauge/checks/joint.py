"""The check for features whose dependence changed, though each may look the same alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from driftgauge.checks.budget import risk
from driftgauge.checks.onset import find_onset
from driftgauge.core.arrays import Array
from driftgauge.core.options import Options
from driftgauge.core.result import LADDER, Check, Label
from driftgauge.core.threads import one_thread
from driftgauge.core.wording import quoted
from driftgauge.io.cells import Column
from driftgauge.profile.noise import Noise, residuals
from driftgauge.profile.ranks import midranks
from driftgauge.profile.sample import Sample, draw
from driftgauge.profile.sides import Sides
from driftgauge.profile.variables import Variable

# The changes in a correlation from which the convention says WATCH and ALERT.
CONVENTION = np.array([0.2, 0.4])
# The change from one strong correlation to its opposite, and the largest that there is.
REVERSAL, WIDEST = 1.4, 2.0
# Each side is sampled down to about this many cells, within these numbers of rows.
CELLS, FEWEST_ROWS, MOST_ROWS = 200_000, 2_000, 10_000
# Each feature gives its share of this many terms: at least one, and at most `TERMS_EACH`.
TERMS, TERMS_EACH = 600, 6
# A term must vary on this many rows of each side.
FEWEST_VARYING = 10
# Noise is measured for this many pairs, those that changed most.
CANDIDATES = 100


class _Term(NamedTuple):
    feature: str
    label: str
    values: Array  # standardised within each side


@one_thread
def joint_check(
    sides: Sides,
    columns: list[Column],
    options: Options,
    axis_label: Label | None,
) -> Check | None:
    """Judge the change in rank correlation of the pair of features that stands out most.

    Each side is ranked by itself, so a shift in one feature alone changes nothing. None if
    fewer than two features vary.
    """
    if len(columns) < 2:
        return None
    most = int(np.clip(CELLS // len(columns), FEWEST_ROWS, MOST_ROWS))
    sample = draw((sides.reference, sides.current), columns, most)
    each = int(np.clip(TERMS // len(columns), 1, TERMS_EACH))
    split = int(sample.sizes[0])
    terms = [term for one in sample.variables.values() for term in _terms(one, split, each)]
    owner = np.unique([term.feature for term in terms], return_inverse=True)[1]
    first, second = np.nonzero(owner[:, None] < owner)
    if not len(first):
        return None

    table = np.array([term.values for term in terms])
    before, after = (
        (side @ side.T)[first, second].astype(float) / side.shape[1]
        for side in np.split(table, [split], axis=1)
    )
    risks = risk("joint", 2 * len(first))  # a change may go either way
    top = np.argsort(-np.abs(after - before), kind="stable")[:CANDIDATES]
    first, second, before, after = first[top], second[top], before[top], after[top]
    change = np.abs(after - before)
    pairs = table[first], table[second]

    bounds = np.tile(CONVENTION, (len(top), 1))
    if options.policy == "calibrated" and change[0] > 0:
        bounds = np.maximum(bounds, _noise(sample, sides, pairs, before, after, risks))
    unlearnt = np.isinf(bounds[:, 1])
    if options.key:
        is_key = np.array([term.feature in options.key for term in terms])
        bounds[~(is_key[first] | is_key[second]), 1] = np.inf
    passed = (change[:, None] >= bounds).sum(axis=1)
    pick = int(np.lexsort((-change, -passed))[0])
    watch, alert = bounds[pick].tolist()

    reason = (
        f"The rank correlation of {terms[first[pick]].label} and {terms[second[pick]].label} "
        f"went from {before[pick]:.2f} to {after[pick]:.2f}."
    )
    if unlearnt[pick]:
        reason += " The reference has too few periods to learn its ordinary variation."
    elif np.isinf(alert):
        reason += " Neither is a key feature."
    elif watch > REVERSAL:
        reason += " This pair wanders too much to show even a reversal."
    onset = None
    if passed[pick] and axis_label and sample.period is not None:
        rise = (pairs[0][pick] * pairs[1][pick] - before[pick]) * np.sign(after - before)[pick]
        period = sample.period[split:]
        rows = np.bincount(period)
        onset = find_onset(np.bincount(period, rise[split:]), rows, len(rows), axis_label)
    return Check(
        subject="features",
        role="joint",
        metric="correlation_change",
        baseline=0.0,
        value=float(change[pick]),
        watch=watch,
        alert=None if np.isinf(alert) else alert,
        status=LADDER[passed[pick]],
        fixed_status=LADDER[(change[pick] >= CONVENTION).sum()],
        reason=reason,
        onset=onset,
    )


def _terms(variable: Variable, split: int, most: int) -> list[_Term]:
    """A number's rank and its distance from the middle, or indicators of the commonest levels."""
    name, values, levels = variable
    if levels is None:
        ranks = np.concatenate([midranks(side) - 0.5 for side in np.split(values, [split])])
        shapes = {repr(name): ranks}
        # With heavy ties, the distance from the middle would follow a shift in their shares.
        if most > 1 and min(len(np.unique(side)) for side in np.split(ranks, [split])) > 10:
            shapes[f"the extremeness of {name!r}"] = ranks**2
    else:
        shown = levels[: 1 if len(levels) == 2 else most]
        shapes = {f"{name!r} = {quoted([one])}": values == code for code, one in enumerate(shown)}
    terms = []
    for label, shape in shapes.items():
        parts = np.split(shape.astype(np.float32), [split])
        if all(map(_varies, parts)):
            scaled = np.concatenate([(part - part.mean()) / part.std() for part in parts])
            terms.append(_Term(name, label, scaled))
    return terms


def _varies(values: Array) -> bool:
    # Only a value that nearly every row holds matters, and that would be among the first few.
    usual = np.sort(values[: 2 * FEWEST_VARYING + 1])[FEWEST_VARYING : FEWEST_VARYING + 1]
    return bool(len(usual) and np.count_nonzero(values != usual) >= FEWEST_VARYING)


def _noise(
    sample: Sample,
    sides: Sides,
    pairs: tuple[Array, Array],
    before: Array,
    after: Array,
    risks: Array,
) -> Array:
    """For each pair, the changes that chance passes with the WATCH and the ALERT risk.

    A row's influence on the correlation r of standardised x and y is xy - r (x^2 + y^2) / 2. Its
    variance is taken between rows, units and periods, and the widest bound holds.
    """
    one, other = pairs
    later = sample.later
    correlation = np.where(later, after[:, None], before[:, None]).astype(np.float32)
    influence = one * other - correlation / 2 * (one**2 + other**2)
    sizes = sample.sizes
    variance = np.array([influence[:, rows].var(axis=1) for rows in (~later, later)])
    # A small side can miss the rare rows that carry most of the variance.
    independent = variance.max(axis=0) * (1 / sizes).sum()
    units = np.unique(sample.units, return_inverse=True)[1]
    if units.max() + 1 < len(units):
        signed = influence * np.where(later, 1 / sizes[1], -1 / sizes[0])
        independent = np.maximum(independent, (_totals(signed, units) ** 2).sum(axis=1))
    bounds = np.sqrt(independent)[:, None] * -ndtri(risks)
    if sample.period is None:
        return bounds

    periods, window = len(sides.reference.counts), len(sides.current.counts)
    period = sample.period[~later]
    rows = np.bincount(period, minlength=periods)
    series = residuals(_totals(influence[:, ~later], period, periods), rows)
    noise = Noise.learn([series], periods)
    if not noise.learnt:
        return bounds * [1, np.inf]
    # The current window may have fewer rows in a period than the reference.
    extra_variance = variance[0] * max(0, 1 / sizes[1] - periods / window / sizes[0])
    return np.maximum(bounds, np.minimum(noise.bound(window, risks, extra_variance), WIDEST))


def _totals(series: Array, group: Array, groups: int = 0) -> Array:
    return np.array([np.bincount(group, row, groups) for row in series])
