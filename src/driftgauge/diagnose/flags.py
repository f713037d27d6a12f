"""A run's flagged checks, sorted by what they are about."""

from dataclasses import dataclass
from functools import cached_property

from driftgauge.core.report import Judgement
from driftgauge.core.result import Check, Onset, Role
from driftgauge.core.wording import plural, quoted
from driftgauge.metrics.registry import metrics_for

MOST_QUOTED = 2


@dataclass(frozen=True)
class FlaggedChecks:
    """The rows of a report that are WATCH or ALERT, worst first."""

    report: Judgement

    def of(self, *roles: Role) -> list[Check]:
        flagged = self.report.flagged
        return [row for row in flagged if row.role in roles and row.status in ("WATCH", "ALERT")]

    @cached_property
    def features(self) -> list[str]:
        return list(dict.fromkeys(row.subject for row in self.of("feature")))

    @property
    def inputs_moved(self) -> bool:
        return bool(self.of("feature", "joint"))

    @property
    def timed(self) -> bool:
        return self.report.windows["current"].periods is not None

    @property
    def quiet(self) -> bool:
        return not self.of("feature", "joint", "score", "outcome", "performance")

    @cached_property
    def main(self) -> Check | None:
        """The whole table's row for the task's main metric."""
        metric = self.report.task and metrics_for(self.report.task)[0].name
        return self.find("performance", "model").get(metric or "")

    @property
    def decayed(self) -> bool:
        """Whether the main metric is an ALERT, over the window or in a part of it."""
        metrics = ("level", self.main and self.main.metric)
        return any(r.status == "ALERT" and r.metric in metrics for r in self.of("performance"))

    @property
    def performance_judged(self) -> bool:
        rows = self.find("performance", "model").values()
        return any(row.status in ("OK", "WATCH", "ALERT") for row in rows)

    def find(self, role: Role, subject: str) -> dict[str, Check]:
        """The whole table's rows about one subject, by metric."""
        return self._by_subject.get((role, subject), {})

    def value(self, feature: str, metric: str) -> float:
        row = self.find("feature", feature).get(metric)
        return (row and row.value) or 0.0

    def onset(self, *roles: Role) -> Onset | None:
        """The onset of the worst row that has one, trying each role in turn."""
        return next((row.onset for role in roles for row in self.of(role) if row.onset), None)

    def evidence(self) -> list[str]:
        """The figures of the worst row of each role."""
        lines = []
        if len(self.features) > 1:
            lines.append(
                f"{plural(len(self.features), 'feature')} moved: {quoted(self.features, 5)}."
            )
        roles: tuple[Role, ...] = ("performance", "outcome", "score", "feature", "joint")
        lines += [_cite(row) for role in roles for row in self.of(role)[:1]]
        unknown = [row for row in self.report.flagged if row.status == "UNKNOWN"]
        lines += map(_cite, unknown[:MOST_QUOTED])
        return lines + [finding.message for finding in self.report.findings[:MOST_QUOTED]]

    @cached_property
    def _by_subject(self) -> dict[tuple[Role, str], dict[str, Check]]:
        subjects: dict[tuple[Role, str], dict[str, Check]] = {}
        for row in self.report.rows:
            if row.segment is None:
                subjects.setdefault((row.role, row.subject), {})[row.metric] = row
        return subjects


def _cite(row: Check) -> str:
    named = row.role in ("feature", "score", "outcome")
    where = [quoted([row.subject])] if named else []
    if row.segment is not None:
        where.append(f"Segment {quoted([row.segment])}")
    reason = row.reason or f"{row.metric} is {row.status}."
    return f"{', '.join(where)}: {reason}" if where else reason
