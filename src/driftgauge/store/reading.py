"""`history`, kept apart from the other public functions so that it loads none of the kernels."""

from typing import Any

from driftgauge.core.errors import InputError
from driftgauge.core.settings import resolve
from driftgauge.outputs.destinations import check_paths
from driftgauge.outputs.presentable import History
from driftgauge.outputs.save import write_outputs
from driftgauge.store.history import read_history


def history(store: Any = None, **options: Any) -> History:
    """Read the runs and incidents in a store: a SQLite path or a PostgreSQL URL."""
    chosen = resolve("history", {"store": store, **options})
    if chosen.store is None:
        raise InputError("history needs --store: a SQLite path or a PostgreSQL URL.")
    check_paths(chosen, [options.get("config")])
    result = read_history(chosen.store, chosen.name)
    write_outputs(result, chosen)
    return result
