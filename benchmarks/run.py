"""Run every benchmark, or those named, each in a process of its own, and print the results as Markdown."""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
SHARED = {"contest", "feature_peers", "generated", "harness", "peers", "reducts_peer", "run"}


def main(names):
    # Some machines pin an older BLAS kernel, which would flatter rsdb beside the matrix product.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    names = names or sorted({path.stem for path in FOLDER.glob("*.py")} - SHARED)
    results = [subprocess.run([sys.executable, FOLDER / f"{name}.py"], env=environment) for name in names]
    return max(result.returncode for result in results)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
