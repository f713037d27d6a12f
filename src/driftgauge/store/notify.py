"""Emptying a destination's queue, within a time limit."""

from collections import Counter, deque
from collections.abc import Sequence
from http import HTTPStatus
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic, sleep

from msgspec.structs import replace

from driftgauge.core.address import parse_address
from driftgauge.formats.store import Event, Outbox
from driftgauge.store.message import Message, event_subject
from driftgauge.store.services import QUIET_LIBRARIES, Failure, Service, service_for

DELIVERY_SECONDS = 10.0
FIRST_PAUSE_SECONDS = 1.0
# A queue keeps a subject's latest events, which can tell of an incident that came and went.
QUEUED_PER_SUBJECT = 2
# Answers that are about the moment, and not about the message.
_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.REQUEST_TIMEOUT)


def parse_targets(urls: Sequence[str]) -> dict[str, Service]:
    """Each destination by its label. The store knows only that, so a new token keeps its queue."""
    targets = {}
    seen: Counter[str] = Counter()
    for url in dict.fromkeys(urls):
        address = parse_address(url, "--notify")
        seen[address.label] += 1
        label = address.label + (f" ({seen[address.label]})" if seen[address.label] > 1 else "")
        targets[label] = service_for(address)
    return targets


def deliver(service: Service, name: str, outbox: Outbox) -> tuple[Outbox, str | None]:
    """Send what is queued. Returns the outbox with what is left, and why it is."""
    queued = _latest([event for news in outbox.pending for event in news])
    size, reason = service.most_events, None
    waiting = deque(queued[at : at + size] for at in range(0, len(queued), size))
    while waiting:
        events = waiting.popleft()
        failure = _send(service, Message(name, events, outbox.id))
        if failure is None:
            queued = _without_sent(queued, events)
        elif failure.status in _BUSY:
            reason = failure.reason
            break
        elif len(parts := _by_run(events, outbox)) > 1:
            # One run's events may be what it rejects, and must not hold up the others.
            waiting.extendleft(reversed(parts))
        else:
            reason = failure.reason
    return replace(outbox, pending=_by_run(queued, outbox)), reason


def _latest(events: Sequence[Event]) -> list[Event]:
    """Bound the queue, however long the destination is down."""
    left = Counter(map(event_subject, events))
    kept = []
    for event in events:
        if left[event_subject(event)] <= QUEUED_PER_SUBJECT:
            kept.append(event)
        left[event_subject(event)] -= 1
    return kept


def _without_sent(queued: Sequence[Event], sent: Sequence[Event]) -> list[Event]:
    """Drop what was delivered, and any older event of those subjects: it is now untrue."""
    ids = {event.id for event in sent}
    last = {event_subject(event): at for at, event in enumerate(queued) if event.id in ids}
    return [event for at, event in enumerate(queued) if at > last.get(event_subject(event), -1)]


def _by_run(events: Sequence[Event], outbox: Outbox) -> list[list[Event]]:
    ids = {event.id for event in events}
    parts = ([event for event in news if event.id in ids] for news in outbox.pending)
    return [part for part in parts if part]


def _send(service: Service, message: Message) -> Failure | None:
    """Send one message. A busy service is tried again for as long as the time allows."""
    deadline, pause = monotonic() + DELIVERY_SECONDS, FIRST_PAUSE_SECONDS
    while (failure := _attempt(service, message, deadline)) and failure.status in _BUSY:
        wait = max(pause, failure.retry_after)
        if monotonic() + wait >= deadline:
            break
        sleep(wait)
        pause *= 2
    return failure


def _attempt(service: Service, message: Message, deadline: float) -> Failure | None:
    answer: SimpleQueue[Failure | None] = SimpleQueue()

    def attempt() -> None:
        try:
            answer.put(service.send(message))
        except Exception as error:
            cause = getattr(error, "reason", error)
            answer.put(Failure(getattr(cause, "strerror", None) or type(cause).__name__))

    # A socket's time-out does not cover a name look-up, or an answer that trickles in.
    with QUIET_LIBRARIES:
        Thread(target=attempt, daemon=True).start()
        try:
            return answer.get(timeout=max(deadline - monotonic(), 0))
        except Empty:
            return Failure(f"timed out after {DELIVERY_SECONDS:g} s", HTTPStatus.REQUEST_TIMEOUT)
