"""Column names as people write them."""

from collections.abc import Sequence

from driftgauge import limits
from driftgauge.errors import InputError


def column_names(header: Sequence[str], source: str) -> list[str]:
    """The header without stray spaces. A blank name is spelt as pandas would spell it."""
    limits.enforce(len(header), limits.COLUMNS, f"columns in {source}", "Split the table.")
    names = [name.strip() or f"Unnamed: {place}" for place, name in enumerate(header)]
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"Duplicate header: {source} has two columns {name!r}. Rename one.")
        seen.add(name)
    return names
