"""What SQL costs on a large model while another connection is open, so that each call has to scan the table."""

import itertools

import harness
import numpy as np
import pyarrow as pa

import rsdb

ROWS, ATTRIBUTES = 1_000_000, 10


def main() -> None:
    random = np.random.default_rng(0)
    columns = {f"x{number}": random.random(ROWS) for number in range(ATTRIBUTES)}
    rows = pa.table({"id": np.arange(ROWS), **columns, "class": random.integers(0, 2, ROWS)})
    new_keys, old_keys = itertools.count(ROWS), itertools.count()

    def statement(kind: str, table: str) -> str:
        if kind == "INSERT":
            return f"INSERT INTO {table} VALUES ({next(new_keys)}, {', '.join(map(str, random.random(ATTRIBUTES)))}, 1)"
        start = f"UPDATE {table} SET class = 1 - class" if kind == "UPDATE" else f"DELETE FROM {table}"
        return f"{start} WHERE id = {next(old_keys)}"

    with harness.database(rows) as db:
        db.load("plain", rows)
        db.create_model("t", "class", relation=rsdb.Neighborhood(0.15))
        db.execute("CHECKPOINT")
        client = db._session.connection.cursor()
        harness.heading(f"One row of {ROWS:,} x {ATTRIBUTES} beside another connection, against a write with no model")
        for kind in ("INSERT", "UPDATE", "DELETE"):
            ours = harness.timed(lambda kind=kind: db.execute(statement(kind, "t")), runs=15)
            plain = harness.timed(lambda kind=kind: client.execute(statement(kind, "plain")), runs=15)
            harness.within(f"`execute` of one {kind}", ours, plain)

        def refresh() -> float:
            client.execute(statement("UPDATE", "t"))
            return harness.seconds(db.refresh)

        scan = harness.timed(lambda: client.execute("SELECT sum(hash(*COLUMNS(*))) FROM plain").fetchall())
        harness.within("`refresh` after one outside UPDATE, against a hash scan", harness.typical(refresh), scan)
        query = "SELECT * FROM t_regions WHERE id = 77777"
        ours, bare = (harness.timed(work) for work in (lambda: db.execute(query), lambda: client.sql(query).fetchall()))
        harness.within("`execute` of a query on a view, against any client", ours, bare)


if __name__ == "__main__":
    main()
