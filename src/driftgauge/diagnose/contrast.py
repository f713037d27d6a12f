"""Does a quantity differ between two sides, once other things are allowed for?

Both the quantity and the side are reduced to what those things leave of them, and the two
residuals are compared (the generalised covariance measure of Shah and Peters). The bias is the
product of the two fits' errors, so it is small if either fit is good.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from driftgauge.core.arrays import Array

# The chance that one question is answered yes in error.
RISK = 0.003


class Gap(NamedTuple):
    """A difference between the sides, and how many standard errors it is, on a normal scale."""

    size: float = 0.0
    z: float = 0.0
    # Whether chance is ruled out, given how many gaps this one was picked from.
    real: bool = False

    def reaches(self, floor: float) -> bool:
        return self.real and abs(self.size) >= floor


class Gaps(NamedTuple):
    """Gaps for each target (rows) along each direction (columns). The first is the constant."""

    sizes: Array
    z: Array

    def at(self, targets: slice = slice(None), directions: slice = slice(None)) -> "Gaps":
        return Gaps(self.sizes[targets, directions], self.z[targets, directions])

    def largest(self, tried: int = 0) -> Gap:
        """The largest real gap, or failing that the one furthest from chance."""
        sizes, z = self.sizes.ravel(), self.z.ravel()
        if not len(z):
            return Gap()
        real = np.abs(z) > -ndtri(RISK / (2 * max(tried, len(z))))
        pick = np.argmax(np.abs(sizes) * real if real.any() else np.abs(z))
        return Gap(float(sizes[pick]), float(z[pick]), bool(real[pick]))


def larger(*gaps: Gap) -> Gap:
    return max(gaps, key=lambda gap: (gap.real, abs(gap.size if gap.real else gap.z)))


def contrast(targets: Array, side: Array, clusters: Array, directions: Array | None = None) -> Gaps:
    """Regress residual targets on the residual side, and on its product with each direction.

    A size is the root mean square of the change along that direction, in the target's units.
    """
    order = np.argsort(clusters, kind="stable")
    targets, side = targets[order], side[order]
    total = side @ side + 1e-12
    probes = side[:, None]
    if directions is not None:
        along = directions[order]
        along = (along - side**2 @ along / total) * probes
        along *= np.sqrt(total / (np.einsum("ij,ij->j", along, along) + 1e-9 * total))
        probes = np.hstack([probes, along])
    cuts = np.flatnonzero(np.diff(clusters[order])) + 1
    parts = list(zip(np.split(targets, cuts), np.split(probes, cuts), strict=True))
    sums = np.array([values.T @ probe for values, probe in parts])
    weights = np.array([np.einsum("ij,ij->j", probe, probe) for _, probe in parts])
    sizes = sums.sum(axis=0) / total
    between = ((sums - sizes * weights[:, None]) ** 2).sum(axis=0) * len(parts) / max(len(cuts), 1)
    # A few rows that happen to agree would otherwise look certain.
    within = (targets**2).mean(axis=0)[:, None] * total
    return Gaps(sizes, normal_scale(sizes * total, np.maximum(between, within), len(parts)))


def normal_scale(gap: Array, variance: Array, clusters: int) -> Array:
    """A t statistic as a z. One side may supply all the noise, so half the clusters count."""
    t = gap / np.sqrt(variance + 1e-18)
    tail = stdtr(max(clusters // 2, 1), -np.abs(t))
    return np.asarray(np.sign(t) * -ndtri(np.maximum(tail, 1e-300)))
