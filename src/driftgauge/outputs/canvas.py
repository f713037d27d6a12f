"""Matplotlib, set up for one drawing and left as it was found."""

import io
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from driftgauge.outputs import palette

FONT = "DejaVu Sans"
DOTS_PER_INCH = 130
STYLE: dict[str, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "text.color": palette.INK,
    "axes.edgecolor": palette.BASELINE,
    "axes.labelcolor": palette.MUTED,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "grid.color": palette.GRID,
    "xtick.color": palette.BASELINE,
    "xtick.labelcolor": palette.MUTED,
    "ytick.labelcolor": palette.MUTED,
    "ytick.left": False,
    "ytick.minor.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.1,
    "legend.borderaxespad": 0.2,
    "legend.borderpad": 0.1,
    "svg.fonttype": "none",
    "svg.hashsalt": "driftgauge",
}
# With no date in it, the same result gives the same file.
UNDATED: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}
# Matplotlib's settings are the whole process's, so one drawing borrows them at a time.
_BORROWED = threading.Lock()
_FONT_LOG = logging.getLogger(font_manager.__name__)


@contextmanager
def drawing(text: str) -> Iterator[None]:
    """The settings under which to draw, with fonts that cover `text`."""
    families = [FONT, *_fallbacks(frozenset(text)), "sans-serif"]
    with _BORROWED, warnings.catch_warnings():
        # A letter that no installed font has is drawn as a box. In SVG the reader's fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _FONT_LOG.addFilter(_is_news)
        try:
            with style.context(["default", STYLE | {"font.family": families}]):
                yield
        finally:
            _FONT_LOG.removeFilter(_is_news)


def encoded(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=DOTS_PER_INCH, metadata=UNDATED.get(kind))
    return buffer.getvalue()


def _is_news(record: logging.LogRecord) -> bool:
    """That a fallback font has no bold is not."""
    return "font weight" not in record.getMessage()


def _fallbacks(letters: frozenset[str]) -> list[str]:
    """Installed fonts for the letters that the usual one lacks."""
    usual = _letters_of(font_manager.findfont(font_manager.FontProperties(family=[FONT])))
    missing = {ord(letter) for letter in letters if letter.isprintable()} - usual
    regular = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    ]
    families = []
    for font in sorted(regular, key=lambda font: ("Sans" not in font.name, font.name)):
        if not missing:
            break
        if covered := missing & _letters_of(font.fname):
            families.append(font.name)
            missing -= covered
    return families


@cache
def _letters_of(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives those that are removed.
        return frozenset()
