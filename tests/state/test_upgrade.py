"""A model of format 0001 keeps its regions, and its status names the step that makes it safe.

`formats/0001-booleans.duckdb.gz` holds `rsdb.datasets.loans(300)` and the models below, as version 0.1.0 stored them.
"""

import gzip

import duckdb
import pytest
from store_format import FOLDER

import rsdb

POSITIVE = {"costs": None, "even": "true", "precision": None, "two_way": None, "ordered": "true", "own": "true"}


@pytest.fixture
def old_file(tmp_path):
    path = tmp_path / "old.duckdb"
    path.write_bytes(gzip.decompress((FOLDER / "0001-booleans.duckdb.gz").read_bytes()))
    return path


def test_regions_stay_as_they_were(old_file):
    with duckdb.connect(old_file) as client:
        before = {name: sorted(client.sql(f"FROM {name}_regions").fetchall()) for name in POSITIVE}
    with rsdb.connect(old_file) as db:
        for name, positive in POSITIVE.items():
            model = db.model(name)
            assert (model.positive, model.min_neighbors, model.verify()) == (positive, 10, True)
            model.rebuild()
            assert sorted(model.regions().fetchall()) == before[name]


def test_status_names_the_step_for_lopsided_costs(old_file):
    with rsdb.connect(old_file) as db:
        model, rows = db.model("costs"), rsdb.datasets.loans(300, seed=1)

        def least_sure_approval():
            return model.decide(rows).filter("decision = 'false'").aggregate("min(probability)").fetchall()[0][0]

        assert "rsdb configure --positive" in str(model.status())
        assert "--positive" not in str(db.model("even").status())
        assert least_sure_approval() < 0.9
        model.configure(positive=True)
        assert "--positive" not in str(model.status())
        assert (least_sure_approval() >= 0.95, model.min_neighbors) == (True, 40)
