"""How long small commands take, whole, against importing the libraries that any such tool needs."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import harness

import rsdb

ROWS, RUNS = 20_000, 12


def main() -> None:
    harness.heading(f"Small commands, on {ROWS:,} rows, against `import duckdb, numpy, typer`")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loans.duckdb")
        with rsdb.connect(path) as db:
            db.load("loans", rsdb.datasets.loans(ROWS))
            db.create_model("loans", "defaulted", thresholds=rsdb.Thresholds(0.8, 0.2))
            db.load("new", rsdb.datasets.loans(10 * RUNS, seed=1, first_id=ROWS + 1))
            for run in range(RUNS):
                db.sql(f"FROM new LIMIT 10 OFFSET {10 * run}").write_csv(f"{folder}/{run}.csv")

        # With its bytecode cached, as pip installs it. The first round fills the cache, and is not counted.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}

        def python(*arguments: object) -> float:
            command = [sys.executable, *map(str, arguments)]
            return harness.seconds(lambda: subprocess.run(command, check=True, capture_output=True, env=environment))

        rounds = [  # In turns, so that a busy moment slows all three.
            (
                python("-c", "import duckdb, numpy, typer"),
                python("-m", "rsdb", "summary", path, "loans"),
                python("-m", "rsdb", "insert", path, "loans", f"{folder}/{run}.csv"),
            )
            for run in range(RUNS)
        ]
    imports, summary, insert = map(statistics.median, zip(*rounds[1:], strict=True))
    harness.within("`rsdb summary`", summary, imports, 1.5)
    harness.within("`rsdb insert`, ten rows", insert, imports, 3)


if __name__ == "__main__":
    main()
