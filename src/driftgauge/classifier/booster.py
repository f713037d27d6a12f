"""The gradient-boosted classifier: out-of-fold log-odds, and what each feature adds to them."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from driftgauge.classifier.artefacts import level_odds
from driftgauge.classifier.discriminants import Indices
from driftgauge.classifier.folds import Folds
from driftgauge.classifier.shortlist import shortlist
from driftgauge.core.arrays import Array
from driftgauge.profile.ranks import auc
from driftgauge.profile.variables import Variable, balanced, scramble

# From this many rows, two quick fits take the place of five careful ones.
LARGE = 60_000
CAREFUL = {"learning_rate": 0.1, "max_iter": 200, "n_iter_no_change": 10, "max_bins": 255}
QUICK = {"learning_rate": 0.3, "max_iter": 100, "n_iter_no_change": 3, "max_bins": 63, "tol": 5e-4}
QUICK |= {"max_leaf_nodes": 16}
# A fit sees at most this many rows of a side, and this many for each row of the smaller side.
MOST_ROWS, MOST_IMBALANCE = 50_000, 10
# Under this many rows on a side, none can be spared to decide when to stop.
FEWEST_TO_STOP_EARLY, FEW_TREES = 100, 30
# A feature with more levels is replaced by each level's log-odds, learnt on other rows.
MOST_LEVELS, INNER_FOLDS = 60, 4
# Importance is measured on this many held-out rows of each side, over all folds.
SHUFFLED_ROWS = 2_500
CHUNK_CELLS = 4_000_000


class Boosted(NamedTuple):
    """Each row's out-of-fold log-odds, and each feature's fall in AUC when it is shuffled."""

    odds: Array
    importance: Array


def fold_count(later: Array) -> int:
    return 2 if _is_large(later) else 5


def boost(features: Sequence[Variable], folds: Folds) -> Boosted:
    """Fit one classifier for each fold."""
    splits = list(folds.splits())
    controller = ThreadpoolController().select(user_api="openmp")
    threads = max((pool["num_threads"] for pool in controller.info()), default=os.cpu_count() or 1)

    def run(split: tuple[Array, Array]) -> tuple[Array, Array]:
        # Folds share the cores better than the threads of one fit do, above all on a busy machine.
        with controller.limit(limits=max(1, threads // len(splits)), user_api="openmp"):
            seen, held = split
            model = _Model(features, folds, seen)
            chunks = np.array_split(held, len(held) * len(model.places) // CHUNK_CELLS + 1)
            odds = np.concatenate([model.odds(model.matrix(chunk)) for chunk in chunks])
            tested = held[balanced(folds.later[held], SHUFFLED_ROWS // len(splits))]
            falls = np.zeros(len(features))
            falls[model.places] = _falls(model, tested, folds.later[tested])
            return odds, falls

    with ThreadPoolExecutor(min(threads, len(splits))) as pool:
        results = list(pool.map(run, splits))
    odds = np.empty(len(folds.later))
    for (_, held), (predicted, _) in zip(splits, results, strict=True):
        odds[held] = predicted
    return Boosted(odds, np.mean([falls for _, falls in results], axis=0))


def _is_large(later: Array) -> bool:
    return bool(min(len(later), MOST_IMBALANCE * min(later.sum(), (~later).sum())) >= LARGE)


class _Model:
    """One fold's classifier. Its log-odds are those of tables of equal size."""

    def __init__(self, features: Sequence[Variable], folds: Folds, seen: Array) -> None:
        smaller = np.bincount(folds.later[seen], minlength=2).min()
        rows = seen[balanced(folds.later[seen], min(MOST_ROWS, MOST_IMBALANCE * smaller))]
        later = folds.later[rows]
        self.places = shortlist(features, rows, later)
        self.features = features = [features[place] for place in self.places]
        self.tables: dict[int, Array] = {}
        self.trees: Any = None
        matrix = self.matrix(rows)
        inner = scramble(folds.groups[0][rows]) % np.uint64(INNER_FOLDS)
        native = []
        for place, feature in enumerate(features):
            column, levels = matrix[:, place], len(feature.levels or ())
            if levels > MOST_LEVELS:
                codes = _codes(column)
                self.tables[place] = level_odds(codes, later, levels + 1)
                for part in (inner == fold for fold in range(INNER_FOLDS)):
                    column[part] = level_odds(codes[~part], later[~part], levels + 1)[codes[part]]
            elif np.isnan(column).all():
                column[:] = 0
            elif levels > 2:
                native.append(place)
        if not smaller:
            return
        settings = QUICK if _is_large(folds.later) else CAREFUL
        stops_early = bool(smaller >= FEWEST_TO_STOP_EARLY)
        self.prior = np.log(later.sum() / (~later).sum())
        numeric = np.flatnonzero([feature.levels is None for feature in features])
        self.indices = Indices(matrix, numeric, later)
        matrix[:, -2:] = self.indices(matrix)
        self.trees = HistGradientBoostingClassifier(
            **(settings if stops_early else settings | {"max_iter": FEW_TREES}),
            early_stopping=stops_early,
            min_samples_leaf=max(min(len(rows) // 10, 20), len(rows) // 400, 2),
            l2_regularization=2.0,
            categorical_features=native or None,
            random_state=0,
        ).fit(matrix, later)

    def matrix(self, rows: Array) -> Array:
        """The features of some rows, and room for the two indices."""
        matrix = np.zeros((len(rows), len(self.features) + 2), order="F")
        for place, feature in enumerate(self.features):
            values = feature.values[rows]
            table = self.tables.get(place)
            matrix[:, place] = values if table is None else table[_codes(values)]
        return matrix

    def odds(self, matrix: Array) -> Array:
        if self.trees is None:
            return np.zeros(len(matrix))
        matrix[:, -2:] = self.indices(matrix)
        return np.asarray(self.trees.decision_function(matrix) - self.prior)


def _codes(values: Array) -> Array:
    return np.asarray(np.nan_to_num(values + 1).astype(int))


def _falls(model: _Model, rows: Array, later: Array) -> Array:
    matrix = model.matrix(rows)
    shuffled = matrix[np.argsort(scramble(np.arange(len(rows))))]
    whole = auc(model.odds(matrix), later)
    falls: list[float] = []
    count = len(model.features)
    # A prediction has a fixed cost, so several shuffled copies go into each.
    batches = min(count, matrix.size * count // CHUNK_CELLS + 1)
    for places in np.array_split(np.arange(count), batches):
        copies = np.repeat(matrix[None], len(places), axis=0)
        copies[np.arange(len(places)), :, places] = shuffled.T[places]
        odds = model.odds(copies.reshape(-1, matrix.shape[1])).reshape(len(places), -1)
        falls.extend(whole - auc(one, later) for one in odds)
    return np.array(falls)
