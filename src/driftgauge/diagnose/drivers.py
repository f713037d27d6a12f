"""How much of the score's move each feature explains, and whether the features explain it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from driftgauge.diagnose.basis import bends, build_basis, residual, slopes, standardise
from driftgauge.diagnose.contrast import Gap, contrast
from driftgauge.diagnose.relation import outcome_terms
from driftgauge.profile.sample import Sample

MOST_COLUMNS = 90


class ScoreMove(NamedTuple):
    """The mean score's move by feature, in its own units; and its change for given features."""

    parts: dict[str, float]
    unexplained: Gap


def explain_score(sample: Sample, score: str, features: list[str]) -> ScoreMove:
    """Regress the score on the features. A feature's part is the move of its own terms."""
    later, variable = sample.later, sample.variables[score]
    values = outcome_terms(variable)
    scaled, side = standardise(values), later - later.mean()
    basis = build_basis([sample.variables[name] for name in features], later, scaled, MOST_COLUMNS)
    parts: dict[str, float] = defaultdict(float)
    if variable.levels is None:
        # With the side among the terms, a move that no feature made is credited to none.
        effects = slopes(np.column_stack([basis.columns, side]), values[:, 0])[:-1]
        moves = effects * (side @ basis.columns) / (side @ side)
        for owners, move in zip(basis.owners, moves.tolist(), strict=True):
            for owner in owners:
                parts[owner] += move / len(owners)
    given = np.hstack([basis.columns, standardise(bends(side - residual(basis.columns, side)))])
    left = residual(given, np.column_stack([side, scaled]))
    errors = left[:, 1:]
    sizes = residual(given, np.abs(errors))
    gaps = contrast(np.hstack([errors, sizes]), left[:, 0], sample.clusters, scaled - errors)
    return ScoreMove(parts, gaps.largest())
