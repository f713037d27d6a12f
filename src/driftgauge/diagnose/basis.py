"""Features as the columns of one flexible regression: lines, bends, levels and products."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftgauge.classifier.artefacts import level_odds
from driftgauge.core.arrays import Array
from driftgauge.profile.variables import Variable, spread

MOST_FEATURES, MOST_COLUMNS, ROWS_PER_COLUMN = 30, 150, 15
# A number is clipped at the outer two of these quantiles, and may bend at the others.
KNOTS = np.array([0.001, 0.03, 0.15, 0.35, 0.5, 0.65, 0.85, 0.97, 0.999])
MOST_LEVELS, FEWEST_LEVEL_ROWS = 12, 10
GLANCE = 4_000
RIDGE, HELD_OUT_RIDGE = 1e-5, 3.0


class Basis(NamedTuple):
    """Standardised columns, the features behind each, and how many were chosen from."""

    columns: Array
    owners: list[tuple[str, ...]]
    tried: int


def build_basis(
    variables: Sequence[Variable], later: Array, targets: Array, most: int = MOST_COLUMNS
) -> Basis:
    """The columns that say most about the side, the targets, and how the targets differ by side.

    Choosing for both the side and the targets keeps a later comparison of the two honest
    (the double selection of Belloni, Chernozhukov and Hansen).
    """
    most = min(most, len(later) // ROWS_PER_COLUMN)
    aims = np.column_stack([later, targets])
    plain, variables = _plain(variables, later, _with_interplay(aims), 2 * most // 3)
    wanted = _with_interplay(residual(plain.columns, aims))

    curves = [(one.name, bends(one.values)) for one in variables if one.levels is None]
    bent = _gather(curves, len(later))
    names = np.array([name for (name,) in plain.owners])
    first, second = np.nonzero(names[:, None] < names)
    strength = np.append(
        _strength(residual(plain.columns, bent.columns), wanted),
        _product_strength(plain.columns, wanted)[first, second],
    )
    columns, owners = list(plain.columns.T), list(plain.owners)
    for place in np.argsort(-strength, kind="stable")[: most - len(owners)].tolist():
        if place < bent.tried:
            columns.append(bent.columns[:, place])
            owners.append(bent.owners[place])
        else:
            one, other = first[place - bent.tried], second[place - bent.tried]
            columns.append(columns[one] * columns[other])
            owners.append(owners[one] + owners[other])
    matrix = np.array(columns).reshape(-1, len(later)).T
    return Basis(standardise(matrix), owners, plain.tried + len(strength))


def bends(values: Array) -> Array:
    """Hinges that let a line in these values turn at each knot. They face away from the middle."""
    knots = _knots(values)
    if knots is None:
        return np.empty((len(values), 0))
    values, middle = np.clip(values, knots[0], knots[-1]), knots[len(knots) // 2]
    inner = np.unique(knots[(knots > knots[0]) & (knots < knots[-1])])
    return np.asarray(np.fmax((values[:, None] - inner) * np.where(inner < middle, -1, 1), 0))


def clipped(values: Array) -> Array:
    """Values without their wildest, and with the median where they are missing."""
    knots = _knots(values)
    if knots is None:
        return np.zeros(len(values))
    return np.where(values == values, np.clip(values, knots[0], knots[-1]), knots[len(knots) // 2])


def standardise(columns: Array) -> Array:
    """Columns with a mean of 0 and a variance of 1. A constant one becomes zeros."""
    centred = columns - columns.mean(axis=0)
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    varies = scale > 1e-12 * np.abs(columns[0])
    return np.asarray(centred / np.where(varies, scale, np.inf))


def slopes(columns: Array, targets: Array, ridge: float = RIDGE) -> Array:
    """Least squares on centred columns, steadied where they are nearly alike."""
    gram = columns.T @ columns + ridge * len(columns) * np.eye(columns.shape[1])
    return np.asarray(np.linalg.solve(gram, columns.T @ (targets - targets.mean(axis=0))))


def residual(columns: Array, targets: Array) -> Array:
    """What centred columns leave of the targets."""
    return np.asarray(targets - targets.mean(axis=0) - columns @ slopes(columns, targets))


def held_out_fit(columns: Array, targets: Array, half: Array, known: Array | bool = True) -> Array:
    """Each half's targets, about their mean, as the other half's `known` rows predict them."""
    fitted = np.zeros(targets.shape)
    for held in (half, ~half):
        if (rows := ~held & known).any():
            seen = columns[rows] - columns[rows].mean(axis=0)
            # Half the rows overfit easily, so the slopes are shrunk.
            shrinkage = HELD_OUT_RIDGE * columns.shape[1] / len(seen)
            fitted[held] = columns[held] @ slopes(seen, targets[rows], shrinkage)
    return fitted


def _knots(values: Array) -> Array | None:
    glance = values[spread(len(values), GLANCE)]
    present = np.sort(glance[glance == glance])
    return present[(KNOTS * len(present)).astype(int)] if len(present) else None


def _plain(
    variables: Sequence[Variable], later: Array, wanted: Array, most: int
) -> tuple[Basis, list[Variable]]:
    """The strongest lines and levels of the strongest features, and those features."""
    lines = {one.name: standardise(_lines(one, later)) for one in variables}

    def strength(variable: Variable) -> float:
        terms = lines[variable.name]
        return float(_strength(np.hstack([terms, terms**2]), wanted).max(initial=0))

    chosen = sorted(variables, key=strength, reverse=True)[:MOST_FEATURES]
    columns, owners, tried = _gather([(one.name, lines[one.name]) for one in chosen], len(later))
    kept = np.argsort(-_strength(columns, wanted), kind="stable")[:most].tolist()
    return Basis(columns[:, kept], [owners[place] for place in kept], tried), chosen


def _gather(parts: list[tuple[str, Array]], rows: int) -> Basis:
    owners: list[tuple[str, ...]] = [(name,) for name, terms in parts for _ in terms.T]
    columns = np.hstack([np.empty((rows, 0)), *(terms for _, terms in parts)])
    return Basis(columns, owners, len(owners))


def _lines(variable: Variable, later: Array) -> Array:
    _, values, levels = variable
    missing = np.isnan(values)
    if levels is None:
        terms, marks = [clipped(values)], [missing]
    else:
        shown = range(1 if len(levels) == 2 else 0, min(len(levels), MOST_LEVELS))
        terms, marks = [], [missing, *(values == code for code in shown)]
        if len(levels) > MOST_LEVELS:
            # One column stands for the rest: how much commoner each level became.
            codes = np.nan_to_num(values + 1).astype(int)
            terms.append(level_odds(codes, later, len(levels) + 1)[codes])
    terms += [mark for mark in marks if FEWEST_LEVEL_ROWS <= mark.sum() < len(mark)]
    return np.array(terms, float).reshape(-1, len(values)).T


def _with_interplay(aims: Array) -> Array:
    """The side and the targets, standardised, and the side's product with each target."""
    aims = standardise(aims)
    return np.hstack([aims, standardise(aims[:, :1] * aims[:, 1:])])


def _strength(columns: Array, aims: Array) -> Array:
    """Each column's largest correlation with one of the standardised aims."""
    sizes = np.sqrt(np.einsum("ij,ij->j", columns, columns) * len(aims)) + 1e-9
    return np.asarray(np.abs(columns.T @ aims).max(axis=1) / sizes)


def _product_strength(columns: Array, aims: Array) -> Array:
    """The same for the product of each pair of columns, without forming the products."""
    single = columns.astype(np.float32)
    sums = [np.abs((single.T * aim) @ single) for aim in aims.T.astype(np.float32)]
    return np.asarray(
        np.max(sums, axis=0) / (np.sqrt((single**2).T @ single**2 * len(aims)) + 1e-9)
    )
