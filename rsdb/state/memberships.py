"""The table `memberships`: the related pairs of granules, while a model has few enough pairs.

The pairs of a granule that has vanished stay until `compact` runs. They mislead nobody, since no
object is in that granule and its id is never used again.
"""

import numpy as np

from rsdb.db import arrow
from rsdb.db.batch import Batch
from rsdb.db.sql_text import Sql, render
from rsdb.state.granules import among
from rsdb.state.model_state import ModelState

_SLACK = 10_000  # Rows. A table this small is not worth compacting.


def read(state: ModelState, ids: np.ndarray, cone: int) -> np.ndarray:
    """Return the stored pairs of granule ids (x, y) in which `y` is among the ids, and in that cone of `x`."""
    is_symmetric = state.definition.relation.targets.cones == 1
    x, y = map(Sql, ("neighbor", "granule") if cone or is_symmetric else ("granule", "neighbor"))
    return np.column_stack(
        state.session.arrays(t"SELECT {x}, {y} FROM {state.table('memberships')} WHERE {among(y, ids)}")
    )


def append(state: ModelState, batch: Batch, pairs: np.ndarray) -> None:
    if len(pairs):
        batch.append(state.table("memberships"), arrow.table(granule=pairs[:, 0], neighbor=pairs[:, 1]))
        state.totals.membership_rows += len(pairs)


def clear(state: ModelState) -> None:
    state.session.run(t"DELETE FROM {state.table('memberships')}")
    state.totals.membership_rows = 0


def needs_compacting(state: ModelState) -> bool:
    return state.totals.membership_rows > 2 * state.totals.pairs + _SLACK


def compact(state: ModelState) -> None:
    """Delete the pairs of vanished granules."""
    ((deleted,),) = state.session.rows(t"DELETE FROM {state.table('memberships')} WHERE NOT ({_is_living(state)})")
    state.totals.membership_rows -= deleted


def living_sql(state: ModelState) -> Sql:
    """Return a subquery without the pairs of vanished granules."""
    return render(t"(FROM {state.table('memberships')} WHERE {_is_living(state)})")


def _is_living(state: ModelState) -> Sql:
    ids = t"SELECT granule FROM {state.table('granules')}"
    return render(t"granule IN ({ids}) AND neighbor IN ({ids})")
