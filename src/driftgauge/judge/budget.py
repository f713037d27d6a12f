"""How a run's chance of a false alarm is shared among its rows."""

import numpy as np

from driftgauge.arrays import Array

# With nothing wrong: the chance that a run reaches WATCH, and that it reaches ALERT.
RUN_RISK = np.array([0.16, 0.05])
SHARES = {"features": 0.4, "score": 0.1, "performance": 0.35, "joint": 0.05, "segments": 0.1}
# Within a column, and within performance.
METRIC_SHARES = {"psi": 0.6, "level": 0.28, "missing_rate": 0.06, "out_of_range": 0.06}
PERFORMANCE_SHARES = {"main": 0.65, "rest": 0.25, "level": 0.1}


def risk(family: str, members: int = 1) -> Array:
    """The WATCH and ALERT risks of one member of a family, by Bonferroni's split."""
    return RUN_RISK * SHARES[family] / max(members, 1)
