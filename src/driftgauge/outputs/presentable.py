"""What every kind of result can do."""

import os
from typing import Any


class Presentable:
    """A result that can be saved, and that a notebook shows as its page."""

    def save(self: Any, path: str | os.PathLike[str]) -> None:
        """Write in the suffix's format: .json or .html, and for a report .png, .svg, .pdf, .csv."""
        from driftgauge.outputs.save import save

        save(self, path)

    def __str__(self: Any) -> str:
        """The summary that the command prints."""
        from io import StringIO

        from rich.console import Console

        from driftgauge.outputs.terminal import show

        text = StringIO()
        show(self, Console(file=text, width=100, force_jupyter=False))
        return text.getvalue().rstrip()

    def _repr_html_(self: Any) -> str:
        from driftgauge.outputs.page import notebook_cell

        return notebook_cell(self)
