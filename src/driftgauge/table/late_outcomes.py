"""Joining outcomes that arrived after their predictions."""

import polars as pl

from driftgauge.core.errors import InputError, UnreadableError
from driftgauge.core.options import Options
from driftgauge.io.inference import kind_of
from driftgauge.io.names import renames
from driftgauge.io.numerals import without_nulls
from driftgauge.table.memory import stamps_of


class LateOutcomes:
    """The rows of `--outcomes`, keyed on `--id`, or on the entity and time."""

    def __init__(self, late: pl.DataFrame, options: Options) -> None:
        keys = [options.id] if options.id else [options.entity, options.time]
        self.keys = [key for key in keys if key]
        if not (options.outcome and self.keys):
            raise InputError("--outcomes needs --outcome, and --id or else --entity and --time.")
        self.options, self.name = options, options.outcome
        late = late.rename(renames(late.columns, [*self.keys, self.name]))
        for name in (*self.keys, self.name):
            if name not in late:
                raise InputError(f"--outcomes {options.outcomes} has no column {name!r}.")
        outcome = late[self.name].alias("")
        if outcome.dtype == pl.String:
            words = kind_of(outcome, options, False)[0] == "text"
            outcome = outcome.replace("", None) if words else without_nulls(outcome, options)
        self._late, self._outcome = late, outcome
        self._known: dict[bool, pl.DataFrame] = {}

    def _lookup(self, as_numbers: bool) -> pl.DataFrame:
        if as_numbers not in self._known:
            keyed = self._keyed(self._late, as_numbers).with_columns(outcome=self._outcome)
            self._known[as_numbers] = known = keyed.drop_nulls().unique()
            if known.drop("outcome").is_duplicated().any():
                raise InputError(
                    f"--outcomes {self.options.outcomes} gives different outcomes for one "
                    f"{' and '.join(map(repr, self.keys))}. Join on a unique column with --id."
                )
        return self._known[as_numbers]

    def join(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with its outcomes filled in. A late one replaces an earlier one."""
        for name in self.keys:
            if name not in frame:
                raise UnreadableError(f"The data has no column {name!r} to join outcomes on.")
        as_numbers = any(side[self.keys[0]].dtype.is_numeric() for side in (frame, self._late))
        keys, known = self._keyed(frame, as_numbers), self._lookup(as_numbers)
        late = keys.join(known, keys.columns, "left", maintain_order="left")["outcome"]
        if self.name in frame:
            both = [late, frame[self.name].alias("")]
            if not all(side.dtype.is_numeric() for side in both):
                both = [side.cast(pl.String) for side in both]
            late = pl.select(pl.coalesce(*map(pl.lit, both))).to_series()
        return frame.with_columns(late.alias(self.name))

    def _keyed(self, frame: pl.DataFrame, as_numbers: bool) -> pl.DataFrame:
        """The keys in one spelling. Against a number, the texts 007 and 7.0 are both 7."""
        keys = {}
        for place, name in enumerate(self.keys):
            if name == self.options.time:
                stamps = stamps_of(frame, self.options)
                key = stamps.dt.epoch("us") if stamps.dtype.is_temporal() else stamps
            else:
                text = frame[name].alias("").cast(pl.String).str.strip_chars()
                key = text.str.replace(r"^0*([0-9]+)(\.0*)?$", "${1}") if as_numbers else text
            keys[f"key {place}"] = key
        return pl.DataFrame(keys)
