"""Two sums that trees would need many splits to find: of moved means, and of moved covariances."""

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.profile.variables import spread

MOST_ROWS = 30_000
# Values are clipped at this quantile of each tail, judged from this many rows.
TAIL, GLANCE = 0.005, 2_000
RIDGE = 0.05


class Indices:
    """The linear and the quadratic discriminant of some numeric columns, without their noise."""

    def __init__(self, matrix: Array, numeric: Array, later: Array) -> None:
        rows = spread(len(later), MOST_ROWS)
        later = later[rows]
        glance = matrix[spread(len(matrix), GLANCE)][:, numeric]
        glance = np.where(np.isnan(glance), np.nan_to_num(np.fmin.reduce(glance)), glance)
        self.columns = numeric
        self.low, self.high = np.quantile(glance, [TAIL, 1 - TAIL], axis=0)
        glance = glance.clip(self.low, self.high)
        self.centre, self.scale = glance.mean(axis=0), glance.std(axis=0)
        self.scale[self.scale == 0] = 1

        scores = self._standardise(matrix[rows])
        sides = scores[~later], scores[later]
        noise = sum(1 / len(side) for side in sides)
        gap = sides[1].mean(axis=0) - sides[0].mean(axis=0)
        centred = [side - side.mean(axis=0) for side in sides]
        before, after = (side.T @ side / len(side) for side in centred)
        inverse = np.linalg.inv((before + after) / 2 + RIDGE * np.eye(len(numeric)))
        slopes = inverse @ gap
        # Each slope is shrunk by the share of it that is noise.
        slopes *= np.clip(1 - 2 * noise * inverse.diagonal() / (slopes**2 + 1e-30), 0, 1)
        squares = np.vstack(centred) ** 2
        chance = 2 * np.log(len(numeric) ** 2 + 10) * noise * (squares.T @ squares) / len(squares)
        curves = np.where((after - before) ** 2 > chance, after - before, 0)

        used = (slopes != 0) | curves.any(axis=0)
        for name in ("columns", "low", "high", "centre", "scale"):
            setattr(self, name, getattr(self, name)[used])
        self.slopes = slopes[used].astype(np.float32)
        self.curves = curves[used][:, used].astype(np.float32)

    def __call__(self, matrix: Array) -> Array:
        """The two sums of each row."""
        scores = self._standardise(matrix)
        curved = self.curves.any(axis=0)
        part = scores[:, curved]
        quadratic = ((part @ self.curves[curved][:, curved]) * part).sum(axis=1)
        return np.column_stack([scores @ self.slopes, quadratic])

    def _standardise(self, matrix: Array) -> Array:
        scores = np.empty((len(matrix), len(self.columns)), np.float32, order="F")
        for place, column in enumerate(self.columns):
            values = matrix[:, column].clip(self.low[place], self.high[place])
            scores[:, place] = (values - self.centre[place]) / self.scale[place]
        scores[np.isnan(scores)] = 0
        return scores
