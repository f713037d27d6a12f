"""Numbers and names as they are written in messages."""

from collections.abc import Iterable
from itertools import islice

LONGEST_QUOTE = 40


def number(value: float) -> str:
    """Three significant digits, and whole numbers in full up to a billion."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(value: float) -> str:
    """A share as a percentage, with two significant digits."""
    return f"{value:.0%}" if value >= 0.0995 else "0%" if value < 1e-9 else f"{100 * value:.2g}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(texts: Iterable[str], most: int = 3) -> str:
    """The first few texts, in quotes."""
    first = list(islice(texts, most + 1))
    shown = [text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}…" for text in first]
    return ", ".join(map(repr, shown[:most])) + (" and more" if len(first) > most else "")
