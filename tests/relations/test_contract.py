"""The laws that every relation obeys, with and without a window."""

import zlib
from contextlib import suppress

import pytest
from worlds import RELATIONS, WINDOWS, World, as_dict

pytestmark = [pytest.mark.parametrize("window", WINDOWS), pytest.mark.parametrize("relation", RELATIONS)]


@pytest.fixture
def seed(request):
    return zlib.crc32(request.node.name.encode())


class Abandon(Exception):
    pass


def test_every_step_equals_brute_force(relation, window, path, seed):
    world = World(relation, window, seed, max_stored_pairs=[10**6, 120, 0][seed % 3])
    world.check()
    for step in range(8):
        before, version = world.expected(), world.model.version
        if step % 4 == 3:
            rows = dict(world.rows)
            with suppress(Abandon), world.db.transaction():
                world.random_write()
                world.check(in_transaction=True)
                raise Abandon
            world.rows = rows
        else:
            world.random_write()
        world.check()
        after = world.expected()
        flips = {(*cell, before[cell][0], after[cell][0]) for cell in before.keys() & after.keys()}
        recorded = [row[2:] for row in world.model.changes(since=version).fetchall()]
        assert sorted(recorded) == sorted(flip for flip in flips if flip[2] != flip[3])
    assert world.model.verify()


def test_a_batch_equals_its_rows_one_by_one(relation, window, seed):
    world = World(relation, window, seed, boolean=seed % 5 == 0)
    batch, expected = world.new_rows(25), {}
    if seed % 2:  # In order, and starting just before the latest row or just after it.
        batch = [row | {"seen": row["id"] - 15 + seed % 4} for row in batch]
    for row in batch:
        world.rows[row["id"]] = row
        rows = list(world.rows.values())
        if row in world.reference.objects(rows):
            expected |= world.reference.regions(rows, of=[row])
    assert as_dict(world.model.stream(batch)) == expected
    world.check()


def test_a_long_batch_equals_short_ones(relation, window, seed):
    """A long batch is halved, and is not sorted if it is in order. The test above checks short ones."""
    whole, parts = (World(relation, window, seed) for _ in range(2))
    batch = whole.new_rows(2_100 if window == "rows" else 600)
    if seed % 2:
        batch = [row | {"seen": row["id"] - 15 + seed % 4} for row in batch]
    expected = {}
    for start in range(0, len(batch), 250):
        expected |= as_dict(parts.model.stream(batch[start : start + 250]))
    assert as_dict(whole.model.stream(batch)) == expected
    assert whole.model.verify()


def test_undoing_restores_and_reopening_changes_nothing(relation, window, seed, tmp_path):
    world = World(relation, window, seed, path=tmp_path / "world.duckdb")
    before, added = world.model.regions().fetchall(), world.new_rows(9)
    removed = [world.rows[key] for key in world.some_keys(8)]
    world.insert(added)
    world.delete([row["id"] for row in removed])
    world.insert(removed)
    world.delete([row["id"] for row in added])
    version = world.model.version
    world.reopen()
    assert (world.model.regions().fetchall(), world.model.version) == (before, version)
    world.db.close()
