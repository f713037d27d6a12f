"""The files of rows that a run hands over: weights, and validation rows."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from msgspec import structs

from driftgauge.atomic import open_atomic
from driftgauge.baseline.reference import RowsReference
from driftgauge.errors import InputError
from driftgauge.options import Options, flag
from driftgauge.pipeline.study import Study

if TYPE_CHECKING:
    from driftgauge.explain.separation import Adversarial


def hand_over(result: "Adversarial", train: pl.DataFrame, options: Options) -> None:
    """Write `--weights` and `--validation`, both in the training table's row order."""
    if options.weights:
        _write(_weights(np.arange(train.height), result), options.weights)
    if options.validation:
        _write(train[np.sort(result.validation_rows(options.fraction))], options.validation)


def write_study_weights(study: Study) -> None:
    """Write the weights that make a study's reference rows resemble its current ones."""
    from driftgauge.explain.adversarial import validate

    reference = study.reference
    if not (isinstance(reference, RowsReference) and reference.complete):
        raise InputError("--weights needs the training rows. Use: driftgauge adversarial")
    table, span = reference.rows()
    train = table.block(span).frame()
    numbers = table.block(span).take(pl.int_range(table.rows.frame.height, eager=True))
    current = study.table.excerpt([study.current]).block(study.current).frame()
    features = tuple(column.name for column in study.layout.features)
    result = validate(train, current, structs.replace(study.options, features=features))
    _write(_weights(numbers.to_numpy(), result).sort("row"), str(study.options.weights))


def check_row_files(options: Options) -> None:
    """Refuse a suffix that cannot be written, before any work is done."""
    for name in ("weights", "validation"):
        path = getattr(options, name)
        if path and Path(path).suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"{flag(name)} {path}: the name must end in .csv or .parquet.")


def _weights(rows: np.ndarray, result: "Adversarial") -> pl.DataFrame:
    return pl.DataFrame({"row": rows, "weight": result.weights})


def _write(frame: pl.DataFrame, path: str) -> None:
    with open_atomic(path) as file:
        if Path(path).suffix.lower() == ".csv":
            frame.write_csv(file)
        else:
            frame.write_parquet(file)
