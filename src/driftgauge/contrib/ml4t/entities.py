"""Which columns name an entity. The files of one folder need not agree."""

from collections.abc import Sequence

import polars as pl

from driftgauge.contrib.ml4t.parquet import Table
from driftgauge.core.errors import InputError

ENTITIES = ("symbol", "stock_id", "product", "asset")
# A future's place in its product's line of expiries.
POSITION = "position"
FRONT_MONTH = "0"
IDENTIFIERS = (*ENTITIES, POSITION, "instrument_id", "date")


def key_columns(
    financial: Table, fitted: Sequence[Table], predictions: Table, labels: Table, label: str
) -> list[str]:
    """The columns that name an entity, once the files are made to agree on them."""
    entity = _name_entities(financial, [predictions, *fitted])
    if not {"product", POSITION} <= set(financial.schema):
        return [entity]
    # Futures are cut to the positions on which the model was evaluated.
    position = pl.col(POSITION).cast(pl.String)
    found: list[str] = []
    if POSITION in labels.schema:
        labelled = labels.scan.drop_nulls(labels.column(label))
        found = labels.collect(labelled.select(position.unique()))[POSITION].to_list()
    elif POSITION in predictions.schema:
        found = predictions.collect(predictions.scan.select(position.unique()))[POSITION].to_list()
    for table in (predictions, financial, *fitted):
        if POSITION in table.schema:
            table.scan = table.scan.filter(position.is_in(found or [FRONT_MONTH]))
    return [entity, POSITION] if len(found) > 1 else [entity]


def _name_entities(financial: Table, others: Sequence[Table]) -> str:
    """Give every file the features' name for the entity, and return that name."""
    names = [name for name in ENTITIES if name in financial.schema]
    if not names:
        raise InputError(
            f"{financial.path} has no entity. Add a column 'symbol', 'stock_id' or 'product'."
        )
    entity = max(names, key=lambda name: sum(name in table.schema for table in others))
    for table in others:
        if set(ENTITIES) & set(table.schema):
            table.scan = table.scan.rename({table.column(entity, *ENTITIES): entity})
    return entity
