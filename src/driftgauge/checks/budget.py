"""How a run's chance of a false alarm is shared among its rows."""

from collections.abc import Collection

import numpy as np

from driftgauge.core.arrays import Array

# With nothing wrong: the chance that a run reaches WATCH, and that it reaches ALERT.
RUN_RISK = np.array([0.14, 0.05])
# Features are many and performance is the harm itself, so those two get the most.
SHARES = {"features": 0.5, "score": 0.06, "performance": 0.32, "joint": 0.04, "segments": 0.08}
# Within a column, beside the weights that its statistics declare.
LEVEL_BUDGET = 0.1
# The main metric gets most, as the others largely repeat it.
PERFORMANCE_SHARES = {"main": 0.75, "rest": 0.2, "level": 0.05}


def risk(family: str, members: int = 1, among: Collection[str] = SHARES) -> Array:
    """The WATCH and ALERT risks of one member of a family, by Bonferroni's split.

    The families that a run has, `among`, take over the shares of those that it lacks.
    """
    return RUN_RISK * SHARES[family] / sum(SHARES[name] for name in among) / max(members, 1)
