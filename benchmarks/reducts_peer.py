"""Times scikit-rough's greedy reduct on a CSV file. Run by `reducts.py`, in that library's own environment."""

import sys
import time

import pandas as pd
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.dataprep import prepare_factorized_data
from skrough.disorder_measures import conflicts_count, entropy, gini_impurity


def main(path: str) -> None:
    """Print the seconds and the size of its quickest measure's reduct. It starts from a frame in memory."""
    frame = pd.read_csv(path).drop(columns="id")
    runs = []
    for measure in (conflicts_count, entropy, gini_impurity):
        for _ in range(3):  # The first compiles.
            start = time.perf_counter()
            x, _, y, _ = prepare_factorized_data(frame, "class")
            (reduct,) = get_approx_reduct_greedy_heuristic(x, y, measure, epsilon=0, seed=0)
            runs.append((time.perf_counter() - start, len(reduct.attrs)))
    print(*min(runs))


if __name__ == "__main__":
    main(sys.argv[1])
