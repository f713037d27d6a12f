"""Keeping linear algebra on one thread."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from driftgauge.core.borrowing import Borrowed


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


# The matrices here are small. On a busy machine, more threads only wait on each other.
one_thread = Borrowed(lambda: _libraries().limit(limits=1))
