"""Lining up the files' rows by time and entity, and reporting those that do not line up."""

from typing import NamedTuple

import polars as pl

from driftgauge.contrib.ml4t.folds import spell
from driftgauge.contrib.ml4t.parquet import TIME
from driftgauge.core.result import Finding, Status
from driftgauge.core.wording import quoted

BROKEN_LOSS = 0.5


class Keyed(NamedTuple):
    """A file's rows. Keys and values are apart, so that no feature's name can get in the way."""

    name: str
    keys: pl.DataFrame  # distinct and in order, with the `row` of each in `values`
    values: pl.DataFrame
    findings: list[Finding]

    def on(self, base: "Keyed") -> pl.DataFrame:
        """The values on the rows of `base`, with nulls where there are none."""
        keys = base.keys.drop("row")
        matched = keys.join(self.keys, self.shared(base), "left", maintain_order="left")
        return self.values.gather(matched["row"])

    def shared(self, other: "Keyed") -> list[str]:
        return [name for name in self.keys.columns if name != "row" and name in other.keys]


def keyed(name: str, frame: pl.DataFrame, entity: list[str]) -> Keyed:
    """One row for each time and entity. An entity is text, since the files' types may differ."""
    keys = frame.select(TIME, pl.col(entity).cast(pl.String).fill_null(""))
    distinct = keys.with_row_index("row").unique(keys.columns, keep="last").sort(keys.columns)
    findings = []
    if extra := keys.height - distinct.height:
        stamp, *names = keys.filter(keys.is_duplicated()).row(0)
        example = (
            f"{quoted(['/'.join(names)])} at {stamp.isoformat()}" if names else stamp.isoformat()
        )
        message = (
            f"{name} repeats its keys in {extra:,} rows, such as {example}. "
            "One row of each was kept."
        )
        findings.append(Finding(None, "duplicate_keys", "BROKEN", message))
    return Keyed(name, distinct, frame.drop(keys.columns), findings)


def unmatched(table: Keyed, other: Keyed, consequence: str) -> list[Finding]:
    """The rows of `table` that `other` lacks. Half of them all, or of the newest, is BROKEN."""
    stamps = table.keys[TIME]
    lost = table.keys.join(other.keys, table.shared(other), "anti")[TIME]
    if lost.is_empty():
        return []
    of_newest = (lost == stamps[-1]).sum() / (stamps == stamps[-1]).sum()
    status: Status = "BROKEN" if max(len(lost) / len(stamps), of_newest) >= BROKEN_LOSS else "WATCH"
    message = (
        f"The join loses {len(lost):,} of {len(stamps):,} rows of {table.name}, in "
        f"{spell(lost)}: they have no match in {other.name}. {consequence}"
    )
    return [Finding(None, "coverage", status, message)]
