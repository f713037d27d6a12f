"""Choosing the prediction set to watch."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from driftgauge.contrib.ml4t.paths import REGISTRY, predictions_file, required
from driftgauge.core.errors import InputError, UnreadableError, nearest

# A validation set covers the days on which the model was chosen, so it would flatter it.
_HOLDOUT_SETS_NEWEST_FIRST = """
    SELECT run.label, predictions.prediction_hash, coalesce(run.family, 'unknown')
    FROM prediction_sets AS predictions JOIN training_runs AS run USING (training_hash)
    WHERE predictions.split = 'holdout'
        AND run.label IS NOT NULL AND predictions.prediction_hash IS NOT NULL
    ORDER BY julianday(run.created_at) DESC, run.created_at DESC, predictions.prediction_hash
"""


class PredictionSet(NamedTuple):
    label: str
    prediction_hash: str
    family: str


def choose_predictions(folder: Path, label: str | None, primary: str) -> PredictionSet:
    """The newest holdout set with a file: of `label`, or else by preference of the primary."""
    sets = _holdout_sets(required(folder / REGISTRY))
    if not sets:
        raise InputError(
            f"{folder / REGISTRY} lists no prediction set with split 'holdout'. "
            "Run the model on the holdout first."
        )
    if label is None:
        wanted = sorted(sets, key=lambda each: each.label != primary)
    elif not (wanted := [each for each in sets if each.label == label]):
        hint = nearest(label, (each.label for each in sets))
        raise InputError(f"--label: {label!r} has no holdout predictions. {hint}")
    for each in wanted:
        if (folder / predictions_file(each.prediction_hash)).is_file():
            return each
    raise UnreadableError(
        f"No holdout prediction set{f' of {label!r}' if label else ''} has its file, such as "
        f"{folder / predictions_file(wanted[0].prediction_hash)}. Run the step that writes it."
    )


def _holdout_sets(path: Path) -> list[PredictionSet]:
    import sqlite3

    # Even a read-only connection makes side files for a write-ahead log, which a read-only
    # folder forbids. With no write under way, `immutable` does without them.
    in_use = any(Path(f"{path}-{suffix}").exists() for suffix in ("wal", "journal"))
    uri = f"{path.as_uri()}?mode=ro&immutable={int(not in_use)}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            rows = database.execute(_HOLDOUT_SETS_NEWEST_FIRST).fetchall()
    except sqlite3.Error as error:
        raise UnreadableError(f"Cannot read {path} as a run registry: {error}.") from error
    return [PredictionSet(*map(str, row)) for row in rows]
