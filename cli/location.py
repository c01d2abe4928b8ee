"""Opens the database that a command names, with no more rights than the command needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import rsdb
from rsdb.db.session import TIMEOUT
from rsdb.db.sql_text import Sql, name
from rsdb.errors import ReadOnlyError

from . import interrupts
from .options import flag

AnyModel = Annotated[str | None, typer.Argument(metavar="MODEL", help="A model's name. By default, every model.")]


@dataclass(frozen=True)
class Location:
    """The argument `DB`, and the flags for connecting to it. Only `creating` makes a file."""

    path: Annotated[Path, typer.Argument(metavar="DB", help="The DuckDB file.")]
    timeout: Annotated[
        float | None, flag("Database", "SECONDS", f"How long ({TIMEOUT:g}) to wait for another process's lock.")
    ] = None
    cluster: Annotated[str | None, flag("Database", "ADDRESS", "A Dask scheduler, to do the large counts.")] = None

    def reading(self, model: str | None = None, catch_up: bool = True) -> rsdb.Database:
        """Connect read-only. Connect for writing if the format is old, or the model (by default, any) is stale."""
        try:
            db = self._connect(read_only=True)
        except ReadOnlyError:
            return self.writing()
        if not catch_up or _is_current(db, model):
            return db
        db.close()
        return self.writing()

    def writing(self) -> rsdb.Database:
        return self._connect()

    @contextmanager
    def creating(self) -> Iterator[rsdb.Database]:
        """Connect for writing. If the block fails and leaves a new file without a table, the file is removed."""
        is_new = not self._file.exists()
        with self._connect(may_create=True) as db:
            try:
                yield db
            except BaseException:
                roll_back(db)
                if is_new and not db.execute("SHOW ALL TABLES"):
                    db.close()
                    self._file.unlink(missing_ok=True)
                raise

    @property
    def _file(self) -> Path:
        return self.path.expanduser()

    def _connect(self, read_only: bool = False, may_create: bool = False) -> rsdb.Database:
        if not (may_create or self._file.exists()):
            raise rsdb.Error(f'There is no database "{self.path}".\nCheck the path, or make one with `rsdb load`.')
        timeout = TIMEOUT if self.timeout is None else self.timeout
        db = rsdb.connect(self._file, read_only=read_only, timeout=timeout, cluster=self.cluster)
        interrupts.databases.add(db)
        return db


@dataclass(frozen=True, kw_only=True)
class ModelLocation(Location):
    """The arguments `DB MODEL`."""

    model: Annotated[str, typer.Argument(metavar="MODEL", help="The model's name.")]

    @contextmanager
    def open_model(self, write: bool = False) -> Iterator[rsdb.Model]:
        with self.writing() if write else self.reading(self.model) as db:
            yield db.model(self.model)


def roll_back(db: rsdb.Database) -> bool:
    """Roll back the open transaction, and return whether there was one."""
    try:
        db.execute("ROLLBACK")
    except rsdb.Error:
        return False
    return True


def table_name(db: rsdb.Database, model: rsdb.Model) -> Sql:
    """Return the quoted name of a model's table."""
    schema, table = model.definition.schema, model.definition.table
    if schema == "main":
        return name(table)
    ((catalog,),) = db.execute("SELECT current_database()")  # A schema named like the file would be ambiguous.
    return name(catalog, schema, table)


def _is_current(db: rsdb.Database, model: str | None) -> bool:
    for each in db.models() if model is None else [model]:
        try:
            db.refresh(each)
        except ReadOnlyError:
            return False
        except rsdb.Error:  # Writing would not help. The command meets it again, if it matters.
            continue
    return True
