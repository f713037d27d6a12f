"""The order in which columns are shown, and the bins that are shown of each."""

from collections import defaultdict
from typing import NamedTuple

from driftgauge.core.report import RunResult
from driftgauge.core.result import SEVERITY, Check, Histogram
from driftgauge.core.wording import plural

MOST_LEVELS = 12


class Bin(NamedTuple):
    label: str
    baseline: float
    current: float
    contribution: float


def ranked_features(report: RunResult) -> list[str]:
    """The features, worst first: by what they count for, by their own status, then by PSI."""
    rows: dict[str, list[Check]] = defaultdict(list)
    for row in report.rows:
        if row.role == "feature" and row.segment is None:
            rows[row.subject].append(row)

    def gravity(name: str) -> tuple[int, int, float]:
        return (
            max(SEVERITY[report.weigh(row)] for row in rows[name]),
            max(SEVERITY[row.status] for row in rows[name]),
            next((row.value or 0.0 for row in rows[name] if row.metric == "psi"), 0.0),
        )

    return sorted(rows, key=gravity, reverse=True)


def shown_bins(histogram: Histogram) -> list[Bin]:
    """The bins that hold rows. Of many levels: those that moved most, and the rest as one."""
    columns = histogram.labels, histogram.baseline, histogram.current, histogram.contribution
    bins = [each for each in map(Bin, *columns) if each.baseline or each.current]
    if histogram.numeric or len(bins) <= MOST_LEVELS:
        return bins
    bins.sort(key=lambda each: (-each.contribution, -each.baseline))
    kept, rest = bins[: MOST_LEVELS - 1], bins[MOST_LEVELS - 1 :]
    _, *figures = zip(*rest, strict=True)
    return [*kept, Bin(f"({plural(len(rest), 'more level')})", *map(sum, figures))]
