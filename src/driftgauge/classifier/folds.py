"""Folds that keep related rows together, so that memorising them gains nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.table.sampling import splitmix64

# Folds for a grouping, when there are two: each pair of folds takes a fit.
MOST_CROSSED_FOLDS = 3
# Groups belong to a side when their sides vary this many times more than chance would make them.
OVERDISPERSION = 1.5


@dataclass(frozen=True)
class Folds:
    """For each way of grouping the rows, each row's group and fold.

    scikit-learn's GroupKFold cannot cross two groupings, and is too slow to import for `compare`.
    """

    groups: list[Array]
    folds: list[Array]
    count: int

    @classmethod
    def stratified(cls, later: Array, groupings: Sequence[Array], count: int) -> "Folds":
        """Share out each side's groups evenly. Groups that lie on both sides matter least."""
        groups = [group for group in groupings if _side_specific(group, later)][:2]
        groups = groups or [groupings[0]]
        count = count if len(groups) == 1 else min(count, MOST_CROSSED_FOLDS)
        return cls(groups, [_assign(group, later, count) for group in groups], count)

    def at(self, rows: Array) -> "Folds":
        groups = [group[rows] for group in self.groups]
        return Folds(groups, [fold[rows] for fold in self.folds], self.count)

    def splits(self) -> Iterator[tuple[Array, Array]]:
        """Rows to learn from, and the held-out rows that share no group with them."""
        for cell in product(range(self.count), repeat=len(self.folds)):
            inside = np.array([fold == place for fold, place in zip(self.folds, cell, strict=True)])
            if len(held := np.flatnonzero(inside.all(axis=0))):
                yield np.flatnonzero(~inside.any(axis=0)), held

    def standard_error(self, terms: Array) -> float:
        """The cluster-robust error of a sum: the root of the sum of its squared group totals."""
        totals = [np.bincount(group, terms - terms.mean()) for group in self.groups]
        return float(np.linalg.norm(np.concatenate(totals)))


def groups_of(values: Array) -> Array:
    """Number the distinct values from 0. Each missing one is a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def _side_specific(group: Array, later: Array) -> bool:
    """Whether the groups' counts of later rows vary well beyond the binomial n p (1 - p)."""
    rate = later.mean()
    excess = np.bincount(group, later) - rate * np.bincount(group)
    return bool((excess**2).sum() > OVERDISPERSION * len(later) * rate * (1 - rate))


def _assign(group: Array, later: Array, count: int) -> Array:
    """Each row's fold. The earlier, the mixed and the later groups are shuffled, and take turns."""
    share = np.bincount(group, later) / np.bincount(group)
    stratum = (share > 0).astype(np.uint64) + (share == 1)
    shuffle = splitmix64(np.arange(len(share))) >> np.uint64(2)
    fold = np.empty(len(share), np.int8)
    fold[np.argsort(stratum << np.uint64(62) | shuffle)] = np.arange(len(share)) % count
    return fold[group]
