"""The kernel that counts repeated keys and rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from msgspec import Struct

from driftgauge.core.arrays import Array
from driftgauge.profile.clocks import in_repeated_hour
from driftgauge.profile.records import SAMPLE_ROWS, Records
from driftgauge.table.memory import Block, Job, Table

# Rows in memory are told apart by this many columns, if that can be done, before all are read.
FIRST_COLUMNS = (2, 8)


class KeySummary(Struct, frozen=True):
    """Per period: rows that repeat an entity and time, distinct entities, rows with no entity."""

    duplicates: Array
    entities: Array
    anonymous: Array
    records: Records  # whole rows but for their ids, which a second load may give anew
    ids: Records

    def merge(self, other: "KeySummary") -> "KeySummary":
        return KeySummary(
            self.duplicates + other.duplicates,
            self.entities + other.entities,
            self.anonymous + other.anonymous,
            self.records.merge(other.records),
            self.ids.merge(other.ids),
        )


def keys_job(table: Table, span: range) -> Job:
    schema = table.schema
    plain = [name for name, kind in schema.items() if not (kind.is_nested() or kind.is_object())]
    # Floats tell rows apart soonest.
    names = sorted(plain, key=lambda name: not schema[name].is_float())
    kernel = partial(
        summarise_keys,
        names=names,
        rate=min(SAMPLE_ROWS / max(table.axis.count(span), 1), 1),
        # Hashes of different chunks only match if they are of the same columns.
        widths=FIRST_COLUMNS if table.in_memory else (),
    )
    return Job(span, kernel, names)


def summarise_keys(
    block: Block, names: Sequence[str], rate: float, widths: Sequence[int]
) -> KeySummary:
    """`rate` is the share of records to follow."""
    options = block.options

    def per_period(rows: Array) -> Array:
        return np.bincount(block.period[rows], minlength=len(block.counts))

    entities = anonymous = np.zeros(len(block.counts), np.int64)
    keys = {"stamp": block.stamps()} if block.timed else {}
    again = np.full(len(block), bool(keys))
    if block.previous is not None and options.entity:
        keys["entity"] = block.series(options.entity).alias("")
        anonymous = per_period(keys["entity"].is_null().to_numpy())
        again = (block.previous >= 0) & (block.period[block.previous] == block.period)
        entities = block.counts - anonymous - per_period(again)
    excused = np.empty(0, np.int64)
    if again.any() and block.timed:
        # An entity may well have several stamps in one bucketed period.
        again &= _repeats(pl.DataFrame(keys))
        if again.any():
            excused = _second_passes(pl.DataFrame(keys), np.flatnonzero(again))
            again[excused] = False

    columns = [name for name in names if name != options.id]
    records = _count_records(block, columns, excused, rate, widths)
    ids = [block.series(name).alias("").drop_nulls() for name in names if name == options.id]
    known = Records.of(ids, np.zeros(len(block), np.int64), 1, rate)
    return KeySummary(per_period(again), entities, anonymous, records, known)


def _repeats(keys: pl.DataFrame) -> Array:
    key = keys.to_struct() if keys.width > 1 else keys.to_series()
    return ~key.is_first_distinct().to_numpy()


def _second_passes(keys: pl.DataFrame, repeats: Array) -> Array:
    """Those of the repeating rows that are only their key's second, as clocks went back."""
    stamps = keys["stamp"]
    if not isinstance(stamps.dtype, pl.Datetime) or stamps.dtype.time_zone:
        return repeats[:0]
    repeats = repeats[in_repeated_hour(stamps, repeats)]
    found = keys[repeats]
    # An entity is in one zone, so it repeats one hour of a night at most.
    stamp = pl.col("stamp")
    night = [stamp.dt.offset_by("12h").dt.date(), *map(pl.col, found.drop("stamp").columns)]
    within = found.select(stamp - stamp.min().over(night) < pl.duration(hours=1))
    return np.asarray(repeats[within.to_series().to_numpy() & ~_repeats(found)])


def _count_records(
    block: Block, names: Sequence[str], left_out: Array, rate: float, widths: Sequence[int]
) -> Records:
    period = np.delete(block.period, left_out) if len(left_out) else block.period
    rows = np.delete(np.arange(len(block)), left_out) if len(left_out) else slice(None)
    for width in (*(width for width in widths if width < len(names)), len(names)):
        columns = [block.series(name).alias("")[rows] for name in names[:width]]
        records = Records.of(columns, period, max(len(block.counts), 1), rate)
        # A sample of a few coarse records may hold hardly any rows, and so no repeats.
        if not records.repeated and len(records.rows) > rate * len(period) / 2:
            break
    return records
