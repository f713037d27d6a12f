"""Folds that keep related rows together, so that memorising them gains nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.profile.variables import scramble

# Folds for a grouping, when there are two: each pair of folds takes a fit.
MOST_CROSSED_FOLDS = 3
# Groups belong to a side when their sides vary this many times more than chance would make them.
SIDE_SPECIFIC = 1.5


@dataclass(frozen=True)
class Folds:
    """Which rows are test rows, and for each way of grouping them, each row's group and fold."""

    later: Array
    groups: list[Array]
    folds: list[Array]
    count: int

    @classmethod
    def deal(cls, later: Array, groupings: Sequence[Array], count: int) -> "Folds":
        """Deal the groups of each side evenly. Groups that lie on both sides matter least."""
        groups = [group for group in groupings if _side_specific(group, later)][:2]
        groups = groups or [groupings[0]]
        count = count if len(groups) == 1 else min(count, MOST_CROSSED_FOLDS)
        return cls(later, groups, [_deal(group, later, count) for group in groups], count)

    def at(self, rows: Array) -> "Folds":
        groups, folds = ([array[rows] for array in arrays] for arrays in (self.groups, self.folds))
        return Folds(self.later[rows], groups, folds, self.count)

    def splits(self) -> Iterator[tuple[Array, Array]]:
        """Rows to learn from, and the held-out rows that share no group with them."""
        for cell in product(range(self.count), repeat=len(self.folds)):
            inside = np.array([fold == place for fold, place in zip(self.folds, cell, strict=True)])
            if len(held := np.flatnonzero(inside.all(axis=0))):
                yield np.flatnonzero(~inside.any(axis=0)), held

    def error(self, influence: Array) -> float:
        """The standard error of a sum of centred terms, which are related within groups."""
        grouped = sum((np.bincount(group, influence) ** 2).sum() for group in self.groups)
        return float(np.sqrt(grouped))


def groups_of(values: Array) -> Array:
    """Number the distinct values from 0. Each missing one is a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def fewest_on_a_side(group: Array, later: Array) -> int:
    """How many groups the side with fewer of them has."""
    return min(int(np.count_nonzero(np.bincount(group[rows]))) for rows in (later, ~later))


def _side_specific(group: Array, later: Array) -> bool:
    rows, rate = np.bincount(group), later.mean()
    excess = np.bincount(group, later) - rate * rows
    return bool((excess**2).sum() > SIDE_SPECIFIC * len(later) * rate * (1 - rate))


def _deal(group: Array, later: Array, count: int) -> Array:
    share = np.bincount(group, later) / np.bincount(group)
    side = (share > 0).astype(np.uint64) + (share == 1)
    order = np.argsort(side << np.uint64(62) | scramble(np.arange(len(share))) >> np.uint64(2))
    fold = np.empty(len(share), np.int8)
    fold[order] = np.arange(len(share)) % count
    return fold[group]
