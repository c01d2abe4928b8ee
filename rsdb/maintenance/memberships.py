"""Keeping the memberships table while a model has few enough pairs."""

import numpy as np

from rsdb.kernels.job import Cloud
from rsdb.kernels.search import search
from rsdb.kernels.tally import EMPTY
from rsdb.maintenance.step import Step
from rsdb.state import granules, views
from rsdb.state.store import Store


def follow(store: Store, step: Step, vanished: np.ndarray) -> None:
    """Call once the step's granules and totals are written."""
    totals, most = store.totals, store.definition.max_stored_pairs
    if store.definition.relation.partitions:  # An object's granule is its neighbourhood.
        return
    if not totals.stores_memberships:
        if totals.pairs <= most // 2:  # Not at the limit itself, where every other write would cross it.
            _restore(store)
    elif totals.pairs > most or step.new_pairs is None:
        store.session.run("tables/delete_all", table=store.table("memberships"))
        _switch(store, stored=False)
        if totals.pairs <= most:  # What overflowed was the pairs of new granules with vanished ones.
            _restore(store)
    else:
        granules.remove(store, "memberships", vanished, "granule")
        granules.remove(store, "memberships", vanished, "neighbor")
        granules.write_memberships(store, step.granules.ids[step.new_pairs])


def _restore(store: Store) -> None:
    space, everything = store.definition.space, granules.read_all(store)
    cloud = Cloud(space.rule.place(space.comparable(everything.points)))
    pairs = search(space.rule, cloud, cloud, EMPTY, room=store.totals.pairs).pairs
    granules.write_memberships(store, everything.ids[pairs])
    _switch(store, stored=True)


def _switch(store: Store, stored: bool) -> None:
    store.totals.stores_memberships = stored
    if store.version > 1:  # A first build creates its views at the end.
        views.create(store, "neighbors")
