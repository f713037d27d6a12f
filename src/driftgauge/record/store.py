"""Reading and writing one model's rows."""

from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from driftgauge.record.entry import Detail, Flag, Run, Trend
from driftgauge.record.events import Listener
from driftgauge.record.schema import LISTENERS, RUNS

_FLAGS = msgspec.json.Decoder(list[Flag])


def model_names(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(RUNS.c.name).distinct()))


@dataclass(frozen=True)
class Ledger:
    """The rows of one model, inside a transaction."""

    connection: sa.Connection
    name: str

    def runs(self) -> list[Run]:
        columns = [RUNS.c[field] for field in Run.__struct_fields__]
        query = sa.select(*columns).where(RUNS.c.name == self.name).order_by(RUNS.c.id)
        return [_run(row._asdict()) for row in self.connection.execute(query)]

    def trends(self) -> list[tuple[int, str]]:
        """Each run's number, and its `Trend` as JSON."""
        query = sa.select(RUNS.c.id, RUNS.c.trend).where(RUNS.c.name == self.name)
        return [(number, trend) for number, trend in self.connection.execute(query)]

    def detail(self, number: int | None) -> Detail:
        query = sa.select(RUNS.c.detail).where(RUNS.c.id == number)
        return msgspec.json.decode(self.connection.execute(query).scalar_one(), type=Detail)

    def add(self, run: Run, trend: Trend, detail: Detail) -> None:
        packed = {"flags": run.flags, "judged": run.judged, "trend": trend, "detail": detail}
        row = msgspec.structs.asdict(run) | {name: _json(part) for name, part in packed.items()}
        if run.id is None:
            del row["id"]
        self.connection.execute(RUNS.insert(), row)

    def remove(self, run: Run) -> None:
        self.connection.execute(RUNS.delete().where(RUNS.c.id == run.id))

    def listener(self, target: str) -> Listener:
        state = self.connection.scalar(sa.select(LISTENERS.c.state).where(self._is(target)))
        return Listener() if state is None else msgspec.json.decode(state, type=Listener)

    def put_listener(self, target: str, listener: Listener) -> None:
        self.connection.execute(LISTENERS.delete().where(self._is(target)))
        row = {"name": self.name, "target": target, "state": _json(listener)}
        self.connection.execute(LISTENERS.insert(), row)

    def _is(self, target: str) -> sa.ColumnElement[bool]:
        return (LISTENERS.c.name == self.name) & (LISTENERS.c.target == target)


def _run(row: dict[str, Any]) -> Run:
    row["flags"] = _FLAGS.decode(row["flags"])
    row["judged"] = msgspec.json.decode(row["judged"])
    return Run(**row)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
