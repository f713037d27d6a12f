"""Progress bars for long work."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

QUIET_SECONDS = 1.0


def track(steps: Iterable[Step], total: int, description: str) -> Iterator[Step]:
    """Yield the steps, with a bar on a terminal once they have taken more than a moment."""
    remaining = iter(steps)
    started = time.monotonic()
    for done, step in enumerate(remaining, start=1):
        yield step
        if time.monotonic() - started > QUIET_SECONDS and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True) as bar:
                yield from bar.track(remaining, total, completed=done, description=description)
