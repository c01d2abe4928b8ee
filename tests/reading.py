"""What the tests of reading and writing rows share."""

import duckdb

from rsdb import io
from rsdb.db import tables
from rsdb.db.session import Session
from rsdb.io.write import TableWriter


class Scratch:
    """A database in memory, with one table `t`, and a folder for files."""

    def __init__(self, folder, database=":memory:", padding=0):
        self.folder, self.padding = folder, padding
        self.connection = duckdb.connect(database)
        self.session = Session(self.connection)

    def file(self, content, name="rows.csv"):
        """Write a file. If it ends in a line end, `padding` empty lines follow, which change only its size."""
        path, content = self.folder / name, content if isinstance(content, bytes) else content.encode()
        path.write_bytes(content + b"\n" * self.padding * content.endswith(b"\n"))
        return path

    def load(self, given, key=None, **options):
        with self.session.transaction():
            io.load(self.session, "t", given, key, io.ReadOptions(**options))
        return self.rows()

    def create(self, columns):
        self.connection.execute(f"CREATE TABLE t ({columns})")
        return self.table

    def conform(self, given, required=(), wanted=None, check_spelling=None, **options):
        checks = {"required": required, "wanted": wanted, "check_spelling": check_spelling}
        return io.conform(self.session, given, self.table, options=io.ReadOptions(**options), **checks)

    def insert(self, given, **options):
        self.session.run(t"INSERT INTO {self.table.sql} BY NAME FROM {self.conform(given, **options)}")
        return self.rows()

    def write(self, query, format=None, output=None):
        with TableWriter(format, output, filter(None, [self.session.path])) as writer:
            writer.write(self.connection.sql(query))

    def rows(self):
        return self.connection.execute("FROM t").fetchall()

    @property
    def table(self):
        return tables.require(self.session, "t")

    @property
    def types(self):
        return {column.name: column.type for column in self.table.columns}
