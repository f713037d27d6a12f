"""The store's tables, their format number, and the way from each format to the next."""

from collections.abc import Callable

import sqlalchemy as sa

from driftgauge.errors import InputError

STORE_FORMAT = 1
# To change the tables, raise STORE_FORMAT and add the step from the format before it.
MIGRATIONS: dict[int, Callable[[sa.Connection], None]] = {}

_metadata = sa.MetaData()
FORMAT = sa.Table("driftgauge_format", _metadata, sa.Column("format", sa.Integer, nullable=False))
RUNS = sa.Table(
    "driftgauge_runs",
    _metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, index=True),
    sa.Column("position", sa.Text),
    sa.Column("day", sa.Text, nullable=False),
    sa.Column("stalled", sa.Boolean, nullable=False),
    sa.Column("start", sa.Text),
    sa.Column("end", sa.Text),
    sa.Column("rows", sa.BigInteger),
    sa.Column("fingerprint", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("performance", sa.Text),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("recorded", sa.Text, nullable=False),
    # JSON. The largest comes last, so that SQLite reads the others without passing over it.
    *(sa.Column(name, sa.Text, nullable=False) for name in ("judged", "flags", "trend", "detail")),
)
LISTENERS = sa.Table(
    "driftgauge_listeners",
    _metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("target", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),
)


def stored_format(connection: sa.Connection, label: str) -> int | None:
    """The store's format, or None where one can be made. Anything else is refused."""
    tables = set(sa.inspect(connection).get_table_names())
    if FORMAT.name not in tables:
        # A server's database is often shared with other programs; a SQLite file is not.
        if tables if connection.dialect.name == "sqlite" else tables & set(_metadata.tables):
            raise InputError(f"{label} is not a driftgauge store. Give --store another place.")
        return None
    found = connection.scalar(sa.select(FORMAT.c.format))
    if not isinstance(found, int) or found < 1:
        raise InputError(f"The store {label} is damaged: it has no format number.")
    if found > STORE_FORMAT:
        raise InputError(
            f"The store {label} has format {found}, and this version reads up to {STORE_FORMAT}. "
            "Upgrade with: pip install --upgrade driftgauge"
        )
    return found


def bring_up_to_date(connection: sa.Connection, label: str) -> None:
    """Make or migrate the tables. The caller holds the lock, and commits all of it or none."""
    found = stored_format(connection, label)
    if found is None:
        _metadata.create_all(connection)
        connection.execute(FORMAT.insert().values(format=STORE_FORMAT))
        return
    for older in range(found, STORE_FORMAT):
        MIGRATIONS[older](connection)
        connection.execute(FORMAT.update().values(format=older + 1))
