"""Regions that were computed in Python, in the columns of the view `_regions`."""

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.state.regions import NAMES, Regions, as_seen


def regions_table(
    keys: pa.ChunkedArray, labelled: np.ndarray, regions: Regions, rows: np.ndarray, targets: np.ndarray
) -> pa.Table:
    """One row for each of `rows` and the target beside it. `keys` and `labelled` go by row of `regions`."""
    support, size, region = regions.at(rows, targets)
    return arrow.table(
        id=arrow.take(keys, rows),
        **{"class": arrow.take(arrow.from_texts(regions.names), targets)},
        region=arrow.take(arrow.from_texts(NAMES), as_seen(region, labelled[rows]) - 1),
        probability=arrow.from_numpy(support / np.maximum(size, 1), size == 0),
        support=support,
        size=size,
    )
