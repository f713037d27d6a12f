"""Where a case study keeps its files."""

import os
from contextlib import suppress
from pathlib import Path

from driftgauge.core.errors import InputError, UnreadableError

SETUP = Path("config", "setup.yaml")
FINANCIAL = Path("features", "financial.parquet")
MODEL_BASED = Path("features", "model_based.parquet")
REGISTRY = Path("run_log", "registry.db")


def is_case_study(data: object) -> bool:
    """Whether `data` names a case-study folder, even one that has lost some of its files."""
    if isinstance(data, str | os.PathLike):
        with suppress(OSError, RuntimeError):  # too long for a path, or an unknown ~user
            folder = Path(data).expanduser()
            return any((folder / mark).exists() for mark in (SETUP, FINANCIAL, REGISTRY.parent))
    return False


def parts_read(data: object) -> list[object]:
    """What a run reads of an input: of a case study only its own folders, and else all of it."""
    if isinstance(data, str | os.PathLike) and is_case_study(data):
        return [Path(data, name) for name in (SETUP, "features", "labels", REGISTRY, "run_log")]
    return [data]


def label_file(label: str) -> Path:
    return Path("labels", f"{_plain(label, 'label')}.parquet")


def predictions_file(prediction_hash: str) -> Path:
    name = _plain(prediction_hash, "prediction hash")
    return Path("run_log", "predictions", name, "predictions.parquet")


def required(path: Path) -> Path:
    if not path.is_file():
        raise UnreadableError(f"The case study has no file {path}. Run the step that writes it.")
    return path


def _plain(name: str, what: str) -> str:
    """A name from the registry, which must not lead out of the folder."""
    if not name.strip(".") or not name.isprintable() or set(name) & set("/\\:"):
        raise InputError(f"The {what} {name!r} in {REGISTRY} is not a plain file name. Correct it.")
    return name
