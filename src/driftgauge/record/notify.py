"""Delivering a message to a JSON webhook, or through Apprise."""

import logging
import re
import urllib.request
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from driftgauge.errors import InputError, import_extra
from driftgauge.record.address import Address, parse_address
from driftgauge.record.message import Message
from driftgauge.version import __version__

DELIVERY_SECONDS = 10.0
# These log the URLs that they are given.
_TALKATIVE_LOGGERS = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")
_APPRISE_TYPES = {"OK": "success", "WATCH": "warning", "ALERT": "failure", "BROKEN": "failure"}


@dataclass(frozen=True)
class Target:
    """A destination. The store knows it by its label, so a new token keeps its queue."""

    label: str
    # Returns why the message was refused, or None.
    send: Callable[[Message], str | None] = field(repr=False)

    def deliver(self, message: Message) -> str | None:
        """Send within the time-out. Returns why that failed, in words that quote no URL."""
        answer: SimpleQueue[str | None] = SimpleQueue()

        def attempt() -> None:
            try:
                answer.put(self.send(message))
            except Exception as error:
                cause = getattr(error, "reason", error)
                answer.put(getattr(cause, "strerror", None) or type(cause).__name__)

        # A socket's time-out does not cover a name look-up, or an answer that trickles in.
        with _quiet_libraries():
            Thread(target=attempt, daemon=True).start()
            try:
                return answer.get(timeout=DELIVERY_SECONDS)
            except Empty:
                return f"timed out after {DELIVERY_SECONDS:g} s"


def parse_targets(urls: Sequence[str]) -> list[Target]:
    """Check every URL now: a typing error must not wait for the first incident to show."""
    targets = []
    seen: Counter[str] = Counter()
    for url in dict.fromkeys(urls):
        address = parse_address(url, "--notify")
        seen[address.label] += 1
        label = address.label + (f" ({seen[address.label]})" if seen[address.label] > 1 else "")
        if address.scheme is None:
            raise InputError("--notify takes a URL, such as https://host/path or slack://token.")
        sender = _webhook if address.scheme in ("http", "https") else _apprise
        targets.append(Target(label, sender(address)))
    return targets


def _webhook(address: Address) -> Callable[[Message], str | None]:
    try:
        parts = urlsplit(address.url)
        valid = parts.hostname and parts.port != 0 and re.fullmatch(r"[!-~]+", address.url)
    except ValueError:
        valid = False
    if not valid:
        raise InputError(
            f"--notify: {address.label} is not a valid URL. Check its host and port, and "
            "percent-encode spaces, accents and any punctuation in a password."
        )
    login, _, host = parts.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "User-Agent": f"driftgauge/{__version__}"}
    if login:
        pair = unquote_to_bytes(login if ":" in login else f"{login}:")
        headers["Authorization"] = f"Basic {b64encode(pair).decode()}"
    return partial(_post, parts._replace(netloc=host).geturl(), headers)


def _post(url: str, headers: dict[str, str], message: Message) -> str | None:
    # No redirects: following one would drop the body, and could pass the password to another host.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    request = urllib.request.Request(url, message.as_json(), headers)
    with opener.open(request, timeout=2 * DELIVERY_SECONDS) as response:
        return None if 200 <= response.status < 300 else f"HTTP {response.status}"


def _apprise(address: Address) -> Callable[[Message], str | None]:
    apprise = import_extra("apprise", "notify")
    with _quiet_libraries():
        service = apprise.Apprise()
        if not service.add(address.url):
            raise InputError(
                f"--notify: Apprise cannot use {address.label}. Check it against Apprise's list "
                "of services, or give an http(s) webhook."
            )
    return partial(_tell, service)


def _tell(service: Any, message: Message) -> str | None:
    kind = _APPRISE_TYPES[message.status]
    sent = service.notify(message.body, message.title, notify_type=kind, body_format="text")
    return None if sent else "the service refused it, or could not be reached"


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in _TALKATIVE_LOGGERS]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
