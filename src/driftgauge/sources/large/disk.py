"""A table on disk that is too large to load."""

import os
import shutil
import weakref
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import polars as pl

from driftgauge.errors import InputError
from driftgauge.options import Options
from driftgauge.progress import track
from driftgauge.sources.axis import Axis, build_axis
from driftgauge.sources.large.chunks import Chunking, chunk_rows
from driftgauge.sources.large.table import LargeTable, Pass, count_chunk_stamps, stack_counts
from driftgauge.sources.late import LateOutcomes
from driftgauge.sources.load import collected
from driftgauge.sources.table import stamps_of

# Each thread holds a few copies of one column of a chunk.
MOST_THREADS = 4


class DiskTable(LargeTable):
    """Reads slices of a lazy frame. Rows out of time order are first sorted into scratch files."""

    def __init__(
        self, frame: pl.LazyFrame, name: str, rows: int, options: Options, late: LateOutcomes | None
    ) -> None:
        super().__init__(frame.clear().collect(), options, late)
        self._frame, self._name, self._size = frame, name, chunk_rows(len(self.schema))
        self._slices = [frame.slice(start, self._size) for start in range(0, rows, self._size)]
        self.axis, in_order = self._read_axis() if self.timed else (Axis(np.array([rows])), True)
        self._chunking = Chunking.plan(self.axis, options, self._size)
        by_entity = options.entity in self.schema and self._chunking.splits.max(initial=1) > 1
        self._chunks = self._cut() if in_order and not by_entity else self._sort_out()

    def _read(self, part: pl.LazyFrame, columns: list[str]) -> pl.DataFrame:
        # By position, since Polars takes a name such as ^a.*$ for a pattern.
        places = [self._stored.index(name) for name in columns]
        return collected(part.select(pl.nth(places)), self._name)

    def _read_axis(self) -> tuple[Axis, bool]:
        """The periods, and whether the rows are in their order."""
        counts, ends, in_order = [], [], True
        for part in track(self._slices, len(self._slices), "Reading the time"):
            chunk = self._read(part, [str(self.options.time)])
            stamps = stamps_of(chunk, self.options)
            in_order = in_order and not stamps.has_nulls() and stamps.is_sorted()
            ends += [stamps[0], stamps[-1]]
            counts.append(count_chunk_stamps(chunk, self.options))
        axis = build_axis(stack_counts(counts), self.options.period, bool(self.options.entity))
        alike = len({type(end) for end in ends}) == 1
        return axis, in_order and alike and ends == sorted(ends)

    def _cut(self) -> dict[int, pl.LazyFrame]:
        """Chunks that are slices of the table itself."""
        first, splits, starts = self._chunking.first, self._chunking.splits, self.axis.starts
        chunks = np.arange(len(self._chunking))
        period = np.searchsorted(first + splits, chunks, "right")
        cuts = starts[period] + (chunks - first[period]) * self.axis.rows[period] // splits[period]
        bounds = pairwise([*cuts.tolist(), int(starts[-1])])
        return {n: self._frame.slice(start, stop - start) for n, (start, stop) in enumerate(bounds)}

    def _sort_out(self) -> dict[int, pl.LazyFrame]:
        """Chunks in scratch files, which last as long as this table."""
        folder = Path(mkdtemp(prefix="driftgauge-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        files = defaultdict(list)
        for place, part in enumerate(track(self._slices, len(self._slices), "Sorting by time")):
            frame = self._read(part, self._stored)
            chunk = self._chunking.assign(frame)
            order = np.argsort(chunk, kind="stable")
            numbers, starts = np.unique(chunk[order], return_index=True)
            for number, rows in zip(numbers.tolist(), np.split(order, starts[1:]), strict=True):
                files[number].append(path := folder / f"{number}-{place}.arrow")
                try:
                    frame[rows].write_ipc(path, compression="lz4")
                except OSError as error:
                    raise InputError(
                        f"Cannot sort {self._name} by time in {folder.parent}: {error}. "
                        "Set TMPDIR to a folder with room for a copy of it."
                    ) from error
        return {number: pl.scan_ipc(paths, glob=False) for number, paths in files.items()}

    def _run(self, work: Pass, columns: list[str], spans: set[range]) -> dict[int, Any]:
        covering = {chunk for span in spans for chunk in self._chunking.covering(span)}
        numbers = sorted(covering.intersection(self._chunks))

        def chunks() -> Iterator[pl.DataFrame]:
            for number in track(numbers, len(numbers), "Reading"):
                yield self._read(self._chunks[number], columns)

        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
            return work(chunks(), pool.map)
