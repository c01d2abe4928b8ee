"""A held result gives its own rows, or an error."""

import duckdb
import pytest
from jobs import fill, row, watch

import rsdb


@pytest.fixture
def model(db):
    fill(db)
    return watch(db, keep_changes=3)


def test_held_changes_outlive_their_versions(model):
    change = model.delete([0, 3])
    flips, since, summary = change.flips, model.changes(since=1), model.summary()
    held = [relation.fetchall() for relation in (flips, since, summary)]
    assert held[0] == held[1] != []
    for key in range(20, 40):
        model.insert([row(key)])
    assert [relation.fetchall() for relation in (flips, since, summary)] == held
    with pytest.raises(rsdb.Error, match="are gone"):
        change.flips.fetchall()


def test_nothing_held_shows_a_later_model_of_the_same_name(db, model):
    change, regions = model.delete([0, 3]), model.regions()
    db.drop_model("t")
    watch(db).delete([6])
    with pytest.raises(rsdb.Error, match="dropped"):
        change.flips.fetchall()
    with pytest.raises(duckdb.Error):
        regions.fetchall()


def test_a_change_that_was_rolled_back_does_not_show_the_next_one(db, model):
    with pytest.raises(KeyError), db.transaction():
        change = model.delete([0, 3])
        assert change.flips.fetchall()
        raise KeyError
    assert model.delete([6]).version == change.version
    with pytest.raises(rsdb.Error, match="rolled back"):
        change.flips.fetchall()
