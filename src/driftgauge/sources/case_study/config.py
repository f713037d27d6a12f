"""The few keys of `setup.yaml` that monitoring needs."""

import re
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from driftgauge import limits
from driftgauge.errors import InputError, UnreadableError
from driftgauge.sources.case_study.layout import SETUP, required
from driftgauge.sources.case_study.tables import Span

_MONTHS = re.compile(r"P?([1-9]\d{0,3})([YQM])[ES]?")
_MONTHS_IN = {"Y": 12, "Q": 3, "M": 1}
_BUFFER = re.compile(r"P?(\d{1,6}) ?([A-Z]+)")
_BUFFER_UNITS = {"S": "s", "MIN": "m", "T": "m", "H": "h", "D": "d", "W": "w", "M": "mo", "Y": "y"}


class _Evaluation(msgspec.Struct):
    n_splits: Annotated[int, msgspec.Meta(ge=1)]
    val_size: str
    # YAML gives text, a date or a datetime, depending on the quotes.
    holdout_start: Any
    holdout_end: Any


class _Labels(msgspec.Struct):
    primary: str
    buffer: str | int | None = None
    variant_buffers: dict[str, str | int | None] | None = None


class _Document(msgspec.Struct):
    evaluation: _Evaluation
    labels: _Labels


class Setup(NamedTuple):
    """How the model was evaluated, and on which labels."""

    n_splits: int
    validation_months: int
    holdout: Span
    labels: _Labels

    def buffer(self, label: str) -> str | None:
        """How far a label looks ahead, as a duration such as "5d". None if that is not stated."""
        spelt = (self.labels.variant_buffers or {}).get(label) or self.labels.buffer
        match = _BUFFER.fullmatch(str(spelt).strip().upper())
        if match and match[2] in _BUFFER_UNITS:
            return f"{int(match[1])}{_BUFFER_UNITS[match[2]]}"
        return None


def read_setup(folder: Path) -> Setup:
    document = _parse(required(folder / SETUP))
    evaluation = document.evaluation
    start = _moment(evaluation.holdout_start, "holdout_start").start
    end = _moment(evaluation.holdout_end, "holdout_end").end
    if end <= start:
        raise InputError(f"{SETUP}: holdout_end is before holdout_start. Correct one of them.")
    size = _MONTHS.fullmatch(evaluation.val_size.strip().upper())
    if not size:
        raise InputError(f"{SETUP}: write val_size like 1Y or 6M, not {evaluation.val_size!r}.")
    months = int(size[1]) * _MONTHS_IN[size[2]]
    return Setup(evaluation.n_splits, months, Span(start, end), document.labels)


def _parse(path: Path) -> _Document:
    import yaml

    size = path.stat().st_size
    limits.enforce(size, limits.CONFIG_BYTES, f"bytes in {path}", "Is it the right file?")
    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        reason = " ".join(str(error).split())
        raise UnreadableError(f"Cannot read {path} as YAML: {reason}") from error
    try:
        return msgspec.convert(content, _Document, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {error}. Add or correct that key.") from None


def _moment(value: object, key: str) -> Span:
    """What a stamp in the file covers: a date its whole day, and a datetime one instant."""
    text = str(value).strip() if isinstance(value, str | date) else ""
    try:
        start = datetime.fromisoformat(text)
        if start.tzinfo:
            start = start.astimezone(UTC).replace(tzinfo=None)
        whole_day = len(text) <= len("2016-01-31")
        return Span(start, start + (timedelta(days=1) if whole_day else timedelta.resolution))
    except (ValueError, OverflowError):
        raise InputError(f"{SETUP}: write {key} as a date, like 2016-01-31.") from None
