"""A call's keywords and its config file, as checked options."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, get_args

import msgspec

from driftgauge.core import limits
from driftgauge.core.errors import InputError, nearest
from driftgauge.core.options import (
    DECLARED,
    FILE_ONLY,
    PER_SIDE,
    QUOTINGS,
    Options,
    Side,
    by_side,
    flag,
)
from driftgauge.core.spans import parse_duration, parse_number_span, parse_time_span

_COLUMN_BOUNDS = [
    name
    for name in DECLARED
    if name.startswith(("psi_", "significance", "missing_rate_", "out_of_range_"))
]


def resolve(
    command: str, given: Mapping[str, Any], remembered: Mapping[str, Any] | None = None
) -> Options:
    """Validate a call's options, laid over its config file and what its source remembers."""
    given = {name: value for name, value in given.items() if value is not None}
    config = _read_config(Path(given.pop("config"))) if "config" in given else {}
    for name in (*config, *given):
        if name not in DECLARED:
            raise InputError(f"There is no option {name!r}. {nearest(name, DECLARED)}")
    for name in given:
        if command not in DECLARED[name].commands:
            raise InputError(f"{flag(name)} is not an option of {command}.")
    # One config file can serve several commands: each takes what applies to it.
    config = {name: value for name, value in config.items() if command in DECLARED[name].commands}
    kept = {name: value for name, value in (remembered or {}).items() if name not in FILE_ONLY}
    chosen = {**kept, **config, **given}
    options = Options(**{name: _validated(name, value) for name, value in chosen.items()})
    _check_bounds(options)
    for name in (*config, *given):
        _check_spelling(name, getattr(options, name))
    return options


def _read_config(path: Path) -> dict[str, Any]:
    try:
        path = path.expanduser()
        size = path.stat().st_size
        limits.enforce(size, limits.CONFIG_BYTES, f"bytes in {path}", "Is it the right file?")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, RuntimeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read the config file {path} as UTF-8 TOML: {error}") from error


def _validated(name: str, value: Any) -> Any:
    declared = DECLARED[name]
    try:
        return msgspec.convert(_as_declared(name, value), declared.type, strict=False)
    except msgspec.ValidationError as error:
        hint = nearest(str(value), declared.choices) if declared.choices else ""
        raise InputError(f"{flag(name)}: {error}. {hint}".strip()) from None


def _as_declared(name: str, value: Any) -> Any:
    """Turn the other natural spellings of a value into the declared one."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if name == "outcomes" and not isinstance(value, str):
        return "<table>"  # options stay plain values, and the rows are taken from the call
    if name in PER_SIDE and isinstance(value, Mapping):
        if unknown := value.keys() - set(get_args(Side)):
            side = str(unknown.pop())
            raise InputError(f"{flag(name)}: no side is {side!r}. {nearest(side, get_args(Side))}")
        return ",".join(f"{side}={_as_declared(name, own)}" for side, own in value.items())
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, date) or name == "positive":
        return str(value).lower() if isinstance(value, bool) else str(value)
    if name == "reference" and isinstance(value, list | tuple):
        return "..".join(map(str, value))
    if name == "header" and isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if not isinstance(value, str):
        return value
    if name == "notify":  # a URL may hold commas
        return value.split()
    if DECLARED[name].is_list:
        return [part.strip() for part in value.split(",") if part.strip()]
    if name == "bounds":
        return _parse_bounds(value)
    if name in ("window", "outcome_delay") and value.isdecimal() and len(value) < 19:
        return int(value)
    return value


def _parse_bounds(text: str) -> dict[str, dict[str, str]]:
    bounds: dict[str, dict[str, str]] = {}
    for setting in text.split(","):
        target, _, number = setting.rpartition("=")
        column, _, bound = target.strip().rpartition(".")
        if not column:
            raise InputError(f"--bounds: write {setting!r} like income.psi_alert=0.5.")
        bounds.setdefault(column, {})[bound] = number.strip()
    return bounds


def _check_spelling(name: str, value: Any) -> None:
    """Refuse now what would fail only once it is used, perhaps from a snapshot months later."""
    if name in ("window", "period", "outcome_delay"):
        if isinstance(value, str):
            parse_duration(value, flag(name))
        elif name == "window" and value < 1:
            raise InputError("--window must be at least one period.")
        elif value < 0:
            raise InputError(f"{flag(name)} cannot be negative.")
    elif name == "reference":
        numbered = re.fullmatch(r"[-0-9 ]?[0-9 ]+\.\. *-?[0-9 ]+", value)
        (parse_number_span if numbered else parse_time_span)(value)
    elif name == "encoding":
        for encoding in filter(None, by_side(value).values()):
            try:
                "".encode(encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding: {encoding!r} is unknown. Try cp1252 or current=utf-16."
                ) from None
    elif name == "quoting":
        for style in set(by_side(value).values()) - {"", *QUOTINGS}:
            raise InputError(f"--quoting: {style!r} is unknown. {nearest(style, QUOTINGS)}")


def _check_bounds(options: Options) -> None:
    for column, overrides in options.bounds.items():
        for name in overrides:
            if name not in _COLUMN_BOUNDS:
                raise InputError(
                    f"--bounds: {name!r} is not a bound of {column!r}. "
                    + nearest(name, _COLUMN_BOUNDS)
                )
