"""Generated tables, for the demo and for trying things out. They describe no real people."""

import numpy as np
import pyarrow as pa

from rsdb.arguments import whole
from rsdb.db import arrow

_HOUSING = {"rent": (0.45, 0.5), "mortgage": (0.40, -0.1), "own": (0.15, -0.7)}  # Each one's share, and its risk.
_PURPOSE = {"car": (0.35, -0.3), "home": (0.25, -0.2), "debt": (0.40, 0.5)}


def loans(rows: int = 10_000, seed: int = 0, first_id: int = 1) -> pa.Table:
    """Generate consumer loans, of which about a quarter `defaulted`. The same arguments give the same rows.

    The columns are `id`, `income`, `amount`, `credit_score`, `years_employed`, `housing`, `purpose` and
    `defaulted`. Some incomes and years are missing. Default is drawn with a probability that follows
    from the other columns, so the classes overlap.

    Args:
        rows: The number of loans.
        seed: The seed of the random numbers. Another seed gives other loans.
        first_id: The first `id`. The others count up from it.

    >>> rsdb.datasets.loans(3, first_id=101)["id"].to_pylist()
    [101, 102, 103]
    """
    size, random = whole(rows, "rows", 0), np.random.default_rng(whole(seed, "seed", 0))
    standing = random.normal(size=size)  # The borrower's hidden creditworthiness, with which the columns correlate.

    def hint(strength: float) -> np.ndarray:
        return np.clip(strength * standing + np.sqrt(1 - strength**2) * random.normal(size=size), -3, 3)

    def category(kinds: dict[str, tuple[float, float]]) -> tuple[pa.Array, np.ndarray]:
        names, (shares, risks) = list(kinds), np.array(list(kinds.values())).T
        picked = random.choice(len(names), size, p=shares)
        return arrow.from_texts([names[kind] for kind in picked]), risks[picked]

    income = np.round(52_000 * np.exp(0.35 * hint(0.5)), -2)
    amount = np.round(np.clip(income * 0.22 * np.exp(0.5 * hint(-0.3)), 1_000, 40_000), -2)
    score = np.clip(np.round(680 + 60 * hint(0.85)), 300, 850)
    years = np.clip(np.round(5 * np.exp(0.7 * hint(0.4)) - 1), 0, 35)
    (housing, housing_risk), (purpose, purpose_risk) = category(_HOUSING), category(_PURPOSE)
    risk = -2.6 - (score - 680) / 24 + 9 * (amount / income - 0.25) - 0.06 * (years - 5) + housing_risk + purpose_risk
    defaulted = random.random(size) < 1 / (1 + np.exp(-risk))
    return arrow.table(
        id=np.arange(size, dtype=np.int64) + first_id,
        income=arrow.from_numpy(income.astype(np.int64), missing=random.random(size) < 0.02),
        amount=amount.astype(np.int64),
        credit_score=score.astype(np.int64),
        years_employed=arrow.from_numpy(years.astype(np.int64), missing=random.random(size) < 0.04),
        housing=housing,
        purpose=purpose,
        defaulted=pa.Array.from_buffers(
            pa.bool_(), size, [None, pa.py_buffer(np.packbits(defaulted, bitorder="little"))]
        ),
    )
