"""Emptying a destination's queue, within a time limit."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic, sleep

from driftgauge.core.address import parse_address
from driftgauge.store.events import Event, Listener
from driftgauge.store.message import Message
from driftgauge.store.services import QUIET_LIBRARIES, Failure, Service, service_for

DELIVERY_SECONDS = 10.0
FIRST_PAUSE_SECONDS = 1.0
# Answers that are about the moment, and not about the message.
_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.REQUEST_TIMEOUT)


@dataclass(frozen=True)
class Target:
    """A destination. The store knows it by its label, so a new token keeps its queue."""

    label: str
    service: Service

    def deliver(self, name: str, listener: Listener) -> tuple[Listener, str | None]:
        """Send what is queued. Returns the listener with what is left, and why it is."""
        size, reason = self.service.most_events, None
        queued = listener.events
        waiting = deque(queued[at : at + size] for at in range(0, len(queued), size))
        while waiting:
            events = waiting.popleft()
            failure = self._send(Message(name, events, listener.id))
            if failure is None:
                listener = listener.after_hearing(events)
            elif failure.status in _BUSY:
                return listener, failure.reason
            elif len(parts := _by_run(events, listener)) > 1:
                # One run's events may be what it rejects, and must not hold up the others.
                waiting.extendleft(reversed(parts))
            else:
                reason = failure.reason
        return listener, reason

    def _send(self, message: Message) -> Failure | None:
        """Send one message. A busy service is tried again for as long as the time allows."""
        deadline, pause = monotonic() + DELIVERY_SECONDS, FIRST_PAUSE_SECONDS
        while (failure := self._attempt(message, deadline)) and failure.status in _BUSY:
            wait = max(pause, failure.retry_after)
            if monotonic() + wait >= deadline:
                break
            sleep(wait)
            pause *= 2
        return failure

    def _attempt(self, message: Message, deadline: float) -> Failure | None:
        answer: SimpleQueue[Failure | None] = SimpleQueue()

        def attempt() -> None:
            try:
                answer.put(self.service.send(message))
            except Exception as error:
                cause = getattr(error, "reason", error)
                answer.put(Failure(getattr(cause, "strerror", None) or type(cause).__name__))

        # A socket's time-out does not cover a name look-up, or an answer that trickles in.
        with QUIET_LIBRARIES:
            Thread(target=attempt, daemon=True).start()
            try:
                return answer.get(timeout=max(deadline - monotonic(), 0))
            except Empty:
                reason = f"timed out after {DELIVERY_SECONDS:g} s"
                return Failure(reason, HTTPStatus.REQUEST_TIMEOUT)


def _by_run(events: Sequence[Event], listener: Listener) -> list[list[Event]]:
    ids = {event.id for event in events}
    parts = ([event for event in news if event.id in ids] for news in listener.pending)
    return [part for part in parts if part]


def parse_targets(urls: Sequence[str]) -> list[Target]:
    """Check every URL now: a typing error must not wait for the first incident to show."""
    targets = []
    seen: Counter[str] = Counter()
    for url in dict.fromkeys(urls):
        address = parse_address(url, "--notify")
        seen[address.label] += 1
        label = address.label + (f" ({seen[address.label]})" if seen[address.label] > 1 else "")
        targets.append(Target(label, service_for(address)))
    return targets
