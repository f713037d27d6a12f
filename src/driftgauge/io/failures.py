"""The errors of the libraries that read files, as one error that names the file."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from polars.exceptions import PanicException, PolarsError

from driftgauge.core import privacy
from driftgauge.core.errors import UnreadableError

_ERRORS = (OSError, EOFError, zlib.error, PolarsError, PanicException)


@contextmanager
def reading(name: object, *own_errors: type[Exception]) -> Iterator[None]:
    """Only the first line of a reason is kept: the rest is advice on options that are not ours."""
    errors: tuple[type[BaseException], ...] = (*_ERRORS, *own_errors)
    try:
        yield
    except errors as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        # A lazy query's error may quote the cell that it failed on.
        reason = type(error).__name__ if privacy.is_personal(reason) else reason
        raise UnreadableError(f"Cannot read {name}: {reason}") from error
