"""Joining outcomes that arrived after their predictions."""

import polars as pl

from driftgauge.errors import InputError
from driftgauge.options import Options
from driftgauge.sources.load import collected, load
from driftgauge.sources.names import renames
from driftgauge.sources.table import stamps_of


class LateOutcomes:
    """The rows of `--outcomes`, keyed on `--id`, or on the entity and time."""

    def __init__(self, options: Options) -> None:
        keys = [options.id] if options.id else [options.entity, options.time]
        self.keys = [key for key in keys if key]
        if not (options.outcome and self.keys):
            raise InputError("--outcomes needs --outcome, and --id or else --entity and --time.")
        self.options, self.name = options, options.outcome
        late = collected(load(options.outcomes, options).frame)
        late = late.rename(renames(late.columns, [*self.keys, self.name]))
        self.known = self._keyed(late, f"--outcomes {options.outcomes}")
        if self.name not in late:
            raise InputError(f"--outcomes {options.outcomes} has no column {self.name!r}.")
        self.known = (
            self.known.with_columns(outcome=late[self.name].alias("")).drop_nulls().unique()
        )
        if self.known.drop("outcome").is_duplicated().any():
            raise InputError(
                f"--outcomes {options.outcomes} gives different outcomes for one "
                f"{' and '.join(map(repr, self.keys))}. Join on a unique column with --id."
            )

    def join(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with its outcomes filled in. A late one replaces an earlier one."""
        keys = self._keyed(frame, "The data")
        late = keys.join(self.known, keys.columns, "left", maintain_order="left")["outcome"]
        if self.name in frame:
            both = [late, frame[self.name].alias("")]
            if not all(side.dtype.is_numeric() for side in both):
                both = [side.cast(pl.String) for side in both]
            late = pl.select(pl.coalesce(*map(pl.lit, both))).to_series()
        return frame.with_columns(late.alias(self.name))

    def _keyed(self, frame: pl.DataFrame, source: str) -> pl.DataFrame:
        """The keys in one spelling, however each table stored them."""
        keys = {}
        for place, name in enumerate(self.keys):
            if name not in frame:
                raise InputError(f"{source} has no column {name!r} to join outcomes on.")
            if name == self.options.time:
                stamps = stamps_of(frame, self.options)
                key = stamps.dt.epoch("us") if stamps.dtype.is_temporal() else stamps
            else:
                text = frame[name].alias("").cast(pl.String).str.strip_chars()
                key = text.str.replace(r"^0*([0-9]+)(\.0*)?$", "${1}")
            keys[f"key {place}"] = key
        return pl.DataFrame(keys)
