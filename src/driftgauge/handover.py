"""The files of rows that a run hands over: weights, and validation rows."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from msgspec import structs

from driftgauge.baseline.reference import RowsReference
from driftgauge.errors import InputError
from driftgauge.options import Options
from driftgauge.outputs.save import write_rows
from driftgauge.pipeline.study import Study

if TYPE_CHECKING:
    from driftgauge.explain.separation import Adversarial


def hand_over(result: "Adversarial", train: pl.DataFrame, options: Options) -> None:
    """Write `--weights` and `--validation`, both in the training table's row order."""
    if options.weights:
        write_rows(_weights(np.arange(train.height), result), options.weights)
    if options.validation:
        write_rows(train[np.sort(result.validation_rows(options.fraction))], options.validation)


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
    write_rows(_weights(numbers.to_numpy(), result).sort("row"), str(study.options.weights))


def _weights(rows: np.ndarray, result: "Adversarial") -> pl.DataFrame:
    return pl.DataFrame({"row": rows, "weight": result.weights})
