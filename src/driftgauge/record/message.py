"""The wording of a notification."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import msgspec

from driftgauge.record.events import Event
from driftgauge.record.incidents import describe
from driftgauge.result import FORMAT, Status, worst

# Chat services cut long messages. The JSON has every event.
EVENTS_IN_TEXT = 20


@dataclass(frozen=True)
class Message:
    """All that one destination has yet to hear about one model."""

    name: str
    events: Sequence[Event]

    @property
    def status(self) -> Status:
        """The worst of the subjects, each by its latest event."""
        return worst({event.subject: event.status for event in self.events}.values())

    @property
    def title(self) -> str:
        kinds = [event.event for event in self.events]
        counts = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))
        return f"driftgauge: {self.name}: {counts}"

    @property
    def body(self) -> str:
        lines = []
        shown = self.events[:EVENTS_IN_TEXT]
        for advice, events in groupby(shown, _advice):
            lines += [*map(_line, events), *advice]
        if more := len(self.events) - len(shown):
            lines.append(f"And {more} more: see driftgauge history.")
        # A line break in a column's name must not start a line of its own.
        return "\n".join(" ".join(line.split()) for line in lines)

    def as_json(self) -> bytes:
        # Chat webhooks show `text`, and would read <!channel> in a column's name as markup.
        text = html.escape(f"{self.title}\n{self.body}", quote=False)
        head = {"format": FORMAT, "name": self.name, "status": self.status, "text": text}
        return msgspec.json.encode(head | {"events": self.events})


def _advice(event: Event) -> list[str]:
    if event.event == "resolved":  # the run's diagnosis is about whatever else it found
        return []
    return [f"Cause: {event.cause.replace('_', ' ')}. {event.response}"]


def _line(event: Event) -> str:
    parts = [f"{event.date} {event.event}: {event.subject} is {event.status}"]
    # Of a broken column, the finding says all: its rows only repeat that there is no verdict.
    checks = [row for row in event.figures if row.value is not None or not event.feed]
    if figures := [*map(describe, event.feed), *map(describe, checks)]:
        parts.append("; ".join(figure.rstrip(".") for figure in figures))
    if onset := event.onset:
        parts.append(f"Onset {onset.at} ({onset.earliest} to {onset.latest})")
    if event.opened != event.date:
        parts.append(f"Opened {event.opened}")
    return ". ".join(parts) + "."
