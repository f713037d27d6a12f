"""The kernel that counts repeated keys."""

import numpy as np
import polars as pl
from msgspec import Struct

from driftgauge.arrays import Array
from driftgauge.sources.table import Block, Job, Table


class KeySummary(Struct, frozen=True):
    """Per period: rows that repeat an entity and time, distinct entities, rows with no entity."""

    duplicates: Array
    entities: Array
    anonymous: Array

    def merge(self, other: "KeySummary") -> "KeySummary":
        return KeySummary(
            self.duplicates + other.duplicates,
            self.entities + other.entities,
            self.anonymous + other.anonymous,
        )


def keys_job(table: Table, span: range) -> Job:
    return Job(span, summarise_keys)


def summarise_keys(block: Block) -> KeySummary:
    options = block.options

    def per_period(rows: Array) -> Array:
        return np.bincount(block.period[rows], minlength=len(block.counts))

    nothing = np.zeros(len(block.counts), np.int64)
    if block.previous is None or options.entity is None:
        if not (block.timed and options.time):
            return KeySummary(nothing, nothing, nothing)
        stamps = block.series(options.time).alias("")
        return KeySummary(per_period(~stamps.is_first_distinct().to_numpy()), nothing, nothing)

    entities = block.series(options.entity).alias("")
    anonymous = per_period(entities.is_null().to_numpy())
    again = (block.previous >= 0) & (block.period[block.previous] == block.period)
    distinct = block.counts - anonymous - per_period(again)
    if again.any() and block.timed and options.time:
        # An entity may well have several stamps in one bucketed period.
        keys = pl.DataFrame({"entity": entities, "stamp": block.series(options.time)})
        again &= ~keys.select(pl.struct("entity", "stamp").is_first_distinct()).to_numpy()[:, 0]
    return KeySummary(per_period(again), distinct, anonymous)
