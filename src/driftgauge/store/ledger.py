"""Reading and writing one model's rows."""

import json
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from driftgauge.store.entry import Detail, Flag, Run, Trend
from driftgauge.store.events import Listener
from driftgauge.store.schema import LISTENERS, NUL, RUNS, STORED_NUL

_FLAGS = msgspec.json.Decoder(list[Flag])


def model_names(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(RUNS.c.name).distinct()))


@dataclass(frozen=True)
class Ledger:
    """The rows of one model, inside a transaction."""

    connection: sa.Connection
    name: str

    def runs(self) -> list[Run]:
        # Reading migrates nothing, so an older store may lack a column.
        stored = {column["name"] for column in sa.inspect(self.connection).get_columns(RUNS.name)}
        columns = [RUNS.c[field] for field in Run.__struct_fields__ if field in stored]
        query = sa.select(*columns).where(RUNS.c.name == self.name).order_by(RUNS.c.id)
        return [_run(row._asdict()) for row in self.connection.execute(query)]

    def trends(self) -> list[tuple[int, str]]:
        """Each run's number, and its `Trend` as JSON."""
        query = sa.select(RUNS.c.id, RUNS.c.trend).where(RUNS.c.name == self.name)
        return [(number, _restored(trend)) for number, trend in self.connection.execute(query)]

    def detail(self, number: int | None) -> Detail:
        query = sa.select(RUNS.c.detail).where(RUNS.c.id == number)
        stored = self.connection.execute(query).scalar_one()
        return msgspec.json.decode(_restored(stored), type=Detail)

    def add(self, run: Run, trend: Trend, detail: Detail) -> None:
        packed = {"flags": run.flags, "judged": run.judged, "trend": trend, "detail": detail}
        row = msgspec.structs.asdict(run) | {key: self._json(part) for key, part in packed.items()}
        if run.id is None:
            del row["id"]
        self.connection.execute(RUNS.insert(), row)

    def move(self, run: Run) -> None:
        self.connection.execute(
            RUNS.update().where(RUNS.c.id == run.id).values(position=run.position)
        )

    def remove(self, run: Run) -> None:
        self.connection.execute(RUNS.delete().where(RUNS.c.id == run.id))

    def listener(self, target: str) -> Listener:
        state = self.connection.scalar(sa.select(LISTENERS.c.state).where(self._is(target)))
        return Listener() if state is None else msgspec.json.decode(_restored(state), type=Listener)

    def put_listener(self, target: str, listener: Listener) -> None:
        self.connection.execute(LISTENERS.delete().where(self._is(target)))
        row = {"name": self.name, "target": target, "state": self._json(listener)}
        self.connection.execute(LISTENERS.insert(), row)

    def _json(self, value: object) -> str:
        text = msgspec.json.encode(value).decode()
        if self.connection.info.get("needs_ascii"):
            text = json.dumps(json.loads(text), separators=(",", ":"))
        return text.replace(NUL, STORED_NUL)

    def _is(self, target: str) -> sa.ColumnElement[bool]:
        return (LISTENERS.c.name == self.name) & (LISTENERS.c.target == target)


def _run(row: dict[str, Any]) -> Run:
    row["flags"] = _FLAGS.decode(_restored(row["flags"]))
    row["judged"] = msgspec.json.decode(row["judged"])
    return Run(**row)


def _restored(stored: str) -> str:
    return stored.replace(STORED_NUL, NUL)
