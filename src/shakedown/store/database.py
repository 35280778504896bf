"""Opening a results database, and refusing files that are not one."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from shakedown.errors import InputError, ShakedownError
from shakedown.files import is_gzip

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"SHKD", "big")
_BUSY_SECONDS = 600


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the database, whatever is written meanwhile."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such database")
    with _connection(path, "rw") as connection:  # "rw" can roll back what a killed writer left
        connection.execute("PRAGMA query_only = ON")
        connection.execute("BEGIN")
        _check_format(connection, path)
        yield connection


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, in a database that is created if need be. Other writers wait."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _connection(path, "rwc") as connection:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("BEGIN IMMEDIATE")
        if _is_blank(connection):
            _create_schema(connection)
        _check_format(connection, path)
        yield connection
        connection.execute("COMMIT")


def check_usable(path: Path) -> None:
    """Refuse a file that `writing` would refuse, before hours go into measuring."""
    if path.exists() and path.stat().st_size > 0:
        with reading(path):
            pass


def copy_database(source: Path, destination: Path) -> None:
    with reading(source) as connection, closing(sqlite3.connect(destination)) as copy:
        connection.backup(copy)


def altered_definitions(path: Path) -> list[str]:
    """A stranger's `results` view could show other values than the tables hold."""
    with reading(path) as connection, closing(sqlite3.connect(":memory:")) as blank:
        _create_schema(blank)
        found = _definitions(connection)
        return [
            f"{path.name}: the definition of '{name}' is not Shakedown's"
            for name, words in _definitions(blank).items()
            if found.get(name) != words
        ]


def _definitions(connection: sqlite3.Connection) -> dict[str, list[str]]:
    query = "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view')"
    return {name: re.sub("--.*", "", sql).split() for name, sql in connection.execute(query)}


@contextmanager
def _connection(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    try:
        connection = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)
        with closing(connection):
            connection.row_factory = sqlite3.Row
            yield connection
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            if is_gzip(path):
                raise InputError(
                    f"{path}: a bundle cannot be changed; `shakedown merge` makes a database of it"
                ) from error
            raise InputError(f"{path}: not a Shakedown database, or damaged ({error})") from error
        raise ShakedownError(f"{path}: {error}") from error


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _is_blank(connection: sqlite3.Connection) -> bool:
    return _pragma(connection, "schema_version") == _pragma(connection, "application_id") == 0


def _create_schema(connection: sqlite3.Connection) -> None:
    # Statement by statement, because executescript would end the transaction.
    for statement in Path(__file__).with_name("schema.sql").read_text().split(";\n"):
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if _pragma(connection, "application_id") != _APPLICATION_ID:
        raise InputError(f"{path}: not a Shakedown database")
    version = _pragma(connection, "user_version")
    if version > SCHEMA_VERSION:
        raise InputError(
            f"{path}: written by a newer Shakedown (schema {version}; this one reads up to "
            f"{SCHEMA_VERSION}), so upgrade to open it"
        )
